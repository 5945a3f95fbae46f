package apply

import (
	"context"
	"errors"
	"slices"

	"trino2es/internal/index"
)

func isDropped(r *row) bool { return r.op.Outcome == index.Dropped }

// dropper is the stage for the documents of rows that an ingest pipeline dropped. When a page is first read its
// deleter has no allowance, so they are only counted. If the guard allows it the page is read again, and they go.
type dropper struct {
	deleter *deleter
	// again means that an earlier try may have deleted some past its checkpoint.
	again bool
}

func (d dropper) drop(ctx context.Context, b *batch) error {
	var outdated []index.Stamped
	for _, r := range b.where(isDropped) {
		hits := r.copies
		// A copy on the row's own shard is also the document that is found at its address.
		isExisting := func(hit *index.Hit) bool { return hit.Address() == r.existing.Address() }
		if r.existing != nil && !slices.ContainsFunc(hits, isExisting) {
			hits = append(hits, r.existing)
		}
		if len(hits) == 0 && d.again {
			b.effect.Net--
		}
		for _, hit := range hits {
			doc, _ := stampedOf(hit)
			outdated = append(outdated, doc)
		}
	}
	deleted, err := d.deleter.delete(ctx, outdated, &b.effect)
	b.counts.Deleted += deleted
	b.counts.Outdated += int64(len(outdated)) - deleted
	if errors.Is(err, errPastAllowance) {
		return nil
	}
	return err
}
