package source

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"trino2es/internal/sqltype"
)

// Continues fails unless each table has come from its snapshot in before to that in now by commits alone.
func (r *Relation) Continues(ctx context.Context, before, now map[string]string) error {
	for _, name := range slices.Sorted(maps.Keys(before)) {
		if before[name] == now[name] {
			continue
		}
		table := icebergTable{r.client, name}
		descends, err := table.descends(ctx, before[name], now[name])
		if err != nil {
			return err
		}
		if !descends {
			return fmt.Errorf("the history of %s does not lead from the last run's snapshot to its current one: "+
				"it was rolled back or made again, or nothing is left of that snapshot", name)
		}
	}
	return nil
}

// descends reports whether the table's current snapshot is known to descend from an earlier one.
func (t icebergTable) descends(ctx context.Context, earlier, current string) (found bool, err error) {
	commits, err := t.after(ctx, earlier)
	if err != nil || slices.ContainsFunc(commits, func(c commit) bool { return c.id == current }) {
		return err == nil, err
	}
	// The snapshots in between may have expired. A snapshot has no manifests but its own and its ancestors'.
	sql := "SELECT 1 FROM " + t.sql("$manifests") + " WHERE CAST(added_snapshot_id AS varchar) = " + sqltype.Quote(earlier)
	err = t.client.query(ctx, sql+" LIMIT 1", func([]any) error {
		found = true
		return nil
	})
	if err != nil {
		return false, t.unreadable(err)
	}
	return found, nil
}
