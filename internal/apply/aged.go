package apply

import (
	"context"
	"fmt"
	"slices"

	"trino2es/internal/index"
	"trino2es/internal/run"
	"trino2es/internal/target"
)

// What should change in an index that takes no writes waits, and the run goes on with the other indices. There may be a
// month's worth of such rows, so they get no dead letters. The record names the index instead, and the first run that
// finds it writable compares everything.

// waitFor rejects a row until an index takes writes.
func (r *row) waitFor(name string, age run.Age) {
	r.waitsFor = name
	r.Refusal = fmt.Sprintf("it waits for the index %s, which is %s", name, age)
}

// agedIndices are those of a run's plan.
type agedIndices run.Aged

// passClosed is the stage that settles the rows of closed indices, by what the plan says of each as a whole.
func (a agedIndices) passClosed(_ context.Context, b *batch) error {
	for _, r := range b.where(func(r *row) bool { return a.Ages[string(r.Index)] == run.Closed }) {
		if name := string(r.Index); slices.Contains(a.Behind, name) {
			r.waitFor(name, run.Closed)
			continue
		}
		r.unchanged = true
		r.unseen = true
	}
	return nil
}

// holdBack is the stage for the changed rows of aged indices, and for those that would leave one. Such a row keeps its
// old document, so that searches do not find it twice.
func (a agedIndices) holdBack(_ context.Context, b *batch) error {
	for _, r := range b.where(anyRow) {
		leaves := slices.IndexFunc(r.copies, func(old *index.Hit) bool { return a.Ages[old.Index] != "" })
		switch name := string(r.Index); {
		case leaves >= 0:
			r.waitFor(r.copies[leaves].Index, a.Ages[r.copies[leaves].Index])
		case changed(r) && a.Ages[name] != "":
			r.waitFor(name, a.Ages[name])
		}
	}
	return nil
}

// noteAgeing stores in a home's record what later runs need to know of its members. It fails if one of them has been
// closed or opened during the run. A dry run does not save the record.
func (f *finisher) noteAgeing(ctx context.Context, home *target.Index) error {
	aged, record := f.plan.Index.Aged, &home.Record.Ageing
	members, err := home.RequireSameClosed(ctx, aged.Ages)
	if err != nil || !f.plan.Writes() {
		return err
	}
	if f.plan.Read.Rows == run.AllRows {
		record.Closed = nil
	}
	record.Closed = run.Union(record.Closed, target.ClosedAmong(aged.Ages))
	record.Behind = run.Union(aged.Behind, f.counts.Behind)
	if err := f.documents.Refresh(ctx); err != nil {
		return err
	}
	sums, err := f.documents.Fingerprints(ctx, index.All())
	if err != nil {
		return err
	}
	return f.conn.Set.NoteSums(ctx, home, members, sums)
}
