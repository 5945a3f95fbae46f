package source

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"trino2es/internal/source/iceberg"
)

// Furthest moves each Iceberg table's snapshot on to the last commit that followed it, if there is one. A table that seems
// unchanged during a run may have had a commit that was rolled back.
func (r *Relation) Furthest(ctx context.Context, snapshots map[string]string) (map[string]string, error) {
	ofIceberg := maps.Clone(snapshots)
	maps.DeleteFunc(ofIceberg, func(_, version string) bool { return kindOfVersion(version) != "" })
	latest, err := iceberg.Latest(ctx, r.client.trino, ofIceberg)
	furthest := maps.Clone(snapshots)
	maps.Copy(furthest, latest)
	return furthest, err
}

// Continues fails unless each table has come from its snapshot in before to that in now by commits alone.
// It serves cursors, under which only Iceberg tables have versions.
func (r *Relation) Continues(ctx context.Context, before, now map[string]string) error {
	for _, name := range slices.Sorted(maps.Keys(before)) {
		if before[name] == now[name] {
			continue
		}
		descends, err := iceberg.NewTable(r.client.trino, name).Descends(ctx, before[name], now[name])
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
