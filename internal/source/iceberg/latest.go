package iceberg

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"trino2es/internal/fault"
	"trino2es/internal/source/statement"
	"trino2es/internal/source/versioned"
)

// unknownSnapshot is in no table's history, so the next run compares everything.
const unknownSnapshot = "unknown"

// Latest moves each table's snapshot on to the last that descends from it, even if that one was rolled back.
func Latest(ctx context.Context, trino versioned.Trino, snapshots map[string]string) (map[string]string, error) {
	latest := maps.Clone(snapshots)
	names := slices.Sorted(maps.Keys(snapshots))
	logs, err := parents(ctx, trino, names)
	switch {
	case err == nil:
		for i, name := range names {
			if descendants := logs[i].descendants(snapshots[name]); len(descendants) > 0 {
				latest[name] = descendants[len(descendants)-1].id
			}
		}
	case !statement.Refused(err):
		return nil, err
	case len(names) > 1: // one table must not hide the others' histories
		for _, name := range names {
			alone, err := Latest(ctx, trino, map[string]string{name: snapshots[name]})
			if err != nil {
				return nil, err
			}
			latest[name] = alone[name]
		}
	case fault.IsPermanent(err): // a user who may not read the metadata must still get the runs that read nothing
	default:
		latest[names[0]] = unknownSnapshot
	}
	return latest, nil
}

// parents returns some tables' logs, by one statement. Each snapshot has only its id, its parent and its time.
func parents(ctx context.Context, trino versioned.Trino, tables []string) ([]log, error) {
	if len(tables) == 0 {
		return nil, nil
	}
	selects := make([]string, len(tables))
	for i, name := range tables {
		selects[i] = fmt.Sprintf("SELECT %d, CAST(snapshot_id AS varchar), CAST(parent_id AS varchar), %s FROM %s",
			i, committedSQL, NewTable(trino, name).sql("$snapshots"))
	}
	logs := make([]log, len(tables))
	err := trino.Query(ctx, strings.Join(selects, " UNION ALL "), func(values []any) error {
		var s snapshot
		table, _ := values[0].(int64)
		s.id, _ = values[1].(string)
		s.parent, _ = values[2].(string)
		s.committed, _ = values[3].(int64)
		logs[table] = append(logs[table], s)
		return nil
	})
	for _, l := range logs {
		l.sort()
	}
	return logs, err
}
