package source

import (
	"context"
	"fmt"
	"maps"
	"slices"
)

// Continues fails unless each table has come from its snapshot in before to that in now by commits alone.
func (r *Relation) Continues(ctx context.Context, before, now map[string]string) error {
	for _, name := range slices.Sorted(maps.Keys(before)) {
		if before[name] == now[name] {
			continue
		}
		descends, err := r.client.table(name).Descends(ctx, before[name], now[name])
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
