package reconcile

import (
	"context"
	"slices"
	"sync"

	"trino2es/internal/index"
)

func isDropped(r *row) bool { return r.op.Outcome == index.Dropped }

// dropper is the stage for the documents of rows that an ingest pipeline dropped. When a page is first read, it
// only counts them for the guard. If the guard allows it the page is read again, and they are deleted.
type dropper struct {
	documents Documents

	mu sync.Mutex
	// mayDelete is how many more of them may go.
	mayDelete int64
	// again means that an earlier try may have deleted some past its checkpoint.
	again bool
}

func (d *dropper) drop(ctx context.Context, b *batch) error {
	var outdated []index.Stamped
	for _, r := range b.where(isDropped) {
		hits := r.copies
		// A copy on the row's own shard is its occupant too.
		isOccupant := func(hit *index.Hit) bool { return hit.Address() == r.occupant.Address() }
		if r.occupant != nil && !slices.ContainsFunc(hits, isOccupant) {
			hits = append(hits, r.occupant)
		}
		if len(hits) == 0 && d.again {
			b.effect.Net--
		}
		for _, hit := range hits {
			doc, _ := stampedOf(hit)
			outdated = append(outdated, doc)
		}
	}
	allowed := d.take(len(outdated))
	deleted, err := remove(ctx, d.documents, outdated[:allowed], &b.effect)
	b.counts.Deleted += deleted
	b.counts.Outdated += int64(len(outdated)) - deleted
	return err
}

// take returns how many of the wanted deletes are still allowed.
func (d *dropper) take(wanted int) int64 {
	d.mu.Lock()
	defer d.mu.Unlock()
	allowed := min(int64(wanted), d.mayDelete)
	d.mayDelete -= allowed
	return allowed
}
