package iceberg

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"trino2es/internal/source/versioned"
	"trino2es/internal/sqltype"
)

// snapshot is one commit to a table.
type snapshot struct {
	id, parent, operation string
	// files is how many files the commit's summary says it added and removed. It is negative if the summary does not
	// say.
	files int64
	// rank orders snapshots by their time.
	rank int
}

func (s snapshot) isCompaction() bool { return s.operation == "replace" }

func (s snapshot) changesRows() bool { return !s.isCompaction() && s.files != 0 }

func contains(snapshots []snapshot, id string) bool {
	return slices.ContainsFunc(snapshots, func(s snapshot) bool { return s.id == id })
}

// Changes returns the commits since history.From, or nil if none of them changed rows.
func (t Table) Changes(ctx context.Context, history versioned.History) (versioned.Changes, error) {
	if history.From == history.To && history.From == history.Now {
		return nil, nil
	}
	snapshots, err := t.descendants(ctx, history.From)
	if err != nil {
		return nil, err
	}
	follows := func(id string) bool { return id == history.From || contains(snapshots, id) }
	if !follows(history.To) || !follows(history.Now) {
		return nil, errors.New("its history does not lead there from the last run's snapshot: " +
			"it was rolled back or made again, or snapshots have expired")
	}
	if !slices.ContainsFunc(snapshots, snapshot.changesRows) {
		return nil, nil
	}
	return changes{table: t, history: history, snapshots: snapshots}, nil
}

// Latest returns the last snapshot that descends from one, or that one if none does.
func (t Table) Latest(ctx context.Context, id string) (string, error) {
	snapshots, err := t.descendants(ctx, id)
	if len(snapshots) == 0 {
		return id, err
	}
	return slices.MaxFunc(snapshots, func(a, b snapshot) int { return a.rank - b.rank }).id, nil
}

// Descends reports whether the table's current snapshot is known to descend from an earlier one.
func (t Table) Descends(ctx context.Context, earlier, current string) (found bool, err error) {
	snapshots, err := t.descendants(ctx, earlier)
	if err != nil {
		return false, err
	}
	if contains(snapshots, current) {
		return true, nil
	}
	// The snapshots in between may have expired. A snapshot has no manifests but its own and its ancestors'.
	sql := fmt.Sprintf("SELECT 1 FROM %s WHERE CAST(added_snapshot_id AS varchar) = %s LIMIT 1",
		t.sql("$manifests"), sqltype.Quote(earlier))
	err = t.trino.Query(ctx, sql, func([]any) error {
		found = true
		return nil
	})
	if err != nil {
		return false, t.unreadable(err)
	}
	return found, nil
}

// descendants returns every snapshot that descends from one. Those that were rolled back are among them,
// as a run may have read them.
func (t Table) descendants(ctx context.Context, id string) ([]snapshot, error) {
	sql := fmt.Sprintf("SELECT CAST(snapshot_id AS varchar), CAST(parent_id AS varchar), coalesce(operation, ''), %s "+
		"FROM %s WHERE parent_id IS NOT NULL ORDER BY committed_at", changedFilesSQL(), t.sql("$snapshots"))
	children := map[string][]snapshot{}
	rank := 0
	err := t.trino.Query(ctx, sql, func(values []any) error {
		rank++
		s := snapshot{rank: rank}
		s.id, _ = values[0].(string)
		s.parent, _ = values[1].(string)
		s.operation, _ = values[2].(string)
		s.files, _ = values[3].(int64)
		children[s.parent] = append(children[s.parent], s)
		return nil
	})
	if err != nil {
		return nil, t.unreadable(err)
	}
	found := children[id]
	for i := 0; i < len(found); i++ {
		found = append(found, children[found[i].id]...)
	}
	return found, nil
}

// changedFilesSQL gives snapshot.files from a row of $snapshots.
func changedFilesSQL() string {
	var counts []string
	for _, name := range []string{"added-data-files", "deleted-data-files", "added-delete-files", "removed-delete-files"} {
		counts = append(counts, fmt.Sprintf("coalesce(CAST(element_at(summary, '%s') AS bigint), 0)", name))
	}
	// A writer leaves out a count that is zero, or that it does not keep. So a commit is empty only if it says so.
	const uncounted = "IF(element_at(summary, 'changed-partition-count') = '0', 0, -1)"
	return fmt.Sprintf("coalesce(nullif(%s, 0), %s)", strings.Join(counts, " + "), uncounted)
}
