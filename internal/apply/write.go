package apply

import (
	"context"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/time/rate"

	"trino2es/internal/bucket"
	"trino2es/internal/connect"
	"trino2es/internal/document"
	"trino2es/internal/index"
	"trino2es/internal/run"
)

const (
	// maxRounds is how often a row may find that its document changed between being read and being written.
	maxRounds = 5
	// manyChanged is the number of changed rows in a batch from which the existing documents are worth leaving unread.
	manyChanged = 100
)

// inspector finds the documents that exist at rows' addresses, and rejects each row that may not replace its own.
type inspector struct {
	documents  connect.Reader
	merges     bool
	idsCollide bool
	sharing    *run.Sharing
}

// mayBeTaken reports whether a row's address may hold the document of another key, or of another job.
func (in inspector) mayBeTaken() bool { return in.idsCollide || in.sharing != nil }

// mayRefuse reports whether an existing document can keep a row out.
func (in inspector) mayRefuse() bool { return in.merges || in.mayBeTaken() }

// existing returns the document at each row's address, or nil.
func (in inspector) existing(ctx context.Context, rows []*row) ([]*index.Hit, error) {
	hits, err := in.documents.Get(ctx, each(rows, (*row).address), in.merges || in.idsCollide)
	if err != nil {
		return nil, err
	}
	for i, hit := range hits {
		if hit != nil {
			in.check(rows[i], hit)
		}
	}
	return hits, nil
}

// inspect is the stage that a dry run has in place of writing.
func (in inspector) inspect(ctx context.Context, b *batch) error {
	rows := b.where(changed)
	if len(rows) == 0 {
		return nil
	}
	_, err := in.existing(ctx, rows)
	return err
}

func (in inspector) check(r *row, existing *index.Hit) {
	stamp, ours := document.ReadStamp(existing.Source)
	otherJob := in.sharing.OtherOwner(stamp.Job)
	switch {
	case in.merges && len(existing.Source) == 0:
		r.Refusal = "the index does not store _source, so there is nothing to merge into"
	case !ours:
	case otherJob != "":
		r.Refusal = fmt.Sprintf("the document %s is the job %q's, and is kept; "+
			"give the jobs ids that differ or, if this job replaces that one, run `trino2es adopt`", r.ID, otherJob)
	// The hash of the same key differs after the job's key has gained or lost a column.
	case in.idsCollide && stamp.Key != r.Key:
		if key, same := r.KeyIn(existing.Source); !same {
			r.collided = true
			r.Refusal = fmt.Sprintf("id collision: the keys %s and %s both give the id %s; the first is kept", key, r.KeyJSON, r.ID)
		}
	}
}

// writer sends the rows that have changed, and gives each one that is refused its reason.
type writer struct {
	inspector
	to     connect.Documents
	ingest index.Ingest
	pace   *rate.Limiter
	// looksFirst makes a row replace only the document that was just seen at its address. A request that arrives late
	// then changes nothing.
	looksFirst bool
	// looksOnlyToCount means that those documents are wanted only for the run's effect, and that there may be very many.
	looksOnlyToCount bool
	// vacant means that no documents are expected, so the writer looks for them only after a conflict.
	vacant bool
	// former are the fields that a merge leaves out.
	former []string
}

func (w writer) write(ctx context.Context, b *batch) (err error) {
	rows := b.where(changed)
	// Rows that share a key hash stay in one batch, which may then have more than the limiter gives at once.
	for some := range slices.Chunk(rows, w.pace.Burst()) {
		if err := w.pace.WaitN(ctx, len(some)); err != nil {
			return err
		}
	}
	// To get the documents takes as long as to write, and the comparison has already summed them up. If its sum is wrong,
	// the index does not end as the effect says. The run then stores no checksum, and the next compares everything.
	hasSum := b.outdated != nil && b.outdated.Rows <= int64(len(rows))
	if w.looksOnlyToCount && hasSum && len(rows) >= manyChanged {
		w.looksFirst = false
		defer noteReplaced(b)
	}
	for round := 0; len(rows) > 0; round++ {
		if round == maxRounds {
			return errors.New("something else keeps changing the documents that this run writes")
		}
		existing := make([]*index.Hit, len(rows))
		if w.looksFirst && (!w.vacant || round > 0) {
			if existing, err = w.existing(ctx, rows); err != nil {
				return err
			}
		}
		ops := make([]*index.Op, 0, len(rows))
		for i, r := range rows {
			r.op = w.opFor(r, existing[i])
			if r.Refusal == "" {
				ops = append(ops, &r.op)
			}
		}
		if err := w.to.Write(ctx, w.ingest, ops); err != nil {
			return err
		}
		rows = noteAnswers(b, rows, existing)
	}
	return nil
}

// noteReplaced takes the outdated documents out of the effect. A row that was rejected has replaced none, and neither
// has a new row that only shares its key hash with a document.
func noteReplaced(b *batch) {
	b.effect.Sums.Remove(*b.outdated)
	for i := range b.rows {
		if r := &b.rows[i]; r.op.Outcome != index.Done {
			b.effect.Sums.Add(r.outdated)
		}
	}
}

// opFor returns the operation that writes a row. existing may be nil.
func (w writer) opFor(r *row, existing *index.Hit) index.Op {
	op := index.Op{Action: index.Put, Index: string(r.Index), ID: r.ID, Routing: r.Routing, Body: r.Body}
	var sources []jsontext.Value
	switch {
	case existing != nil:
		op.Version = existing.Version
		sources = append(sources, existing.Source)
	case w.looksFirst:
		op.Action = index.Create
	}
	for _, old := range r.copies {
		sources = append(sources, old.Source)
	}
	if w.merges && len(sources) > 0 {
		op.Body = r.MergeOver(w.former, sources...)
	}
	return op
}

// noteAnswers records the server's answers, and returns the rows to write again because their documents had changed.
func noteAnswers(b *batch, rows []*row, existing []*index.Hit) (again []*row) {
	for i, r := range rows {
		old, ours := stampedOf(existing[i])
		switch r.op.Outcome {
		case index.Rejected:
			r.Refusal = r.op.Reason
		case index.Conflict:
			again = append(again, r)
		case index.Created:
			b.effect.Add(run.Effect{Net: 1, Sums: bucket.One(r.Hash)})
		case index.Done:
			b.effect.Sums.Add(bucket.One(r.Hash))
			if ours {
				b.effect.Sums.Remove(bucket.One(old.Hash))
			}
		case index.Dropped:
			if ours {
				r.existing = existing[i]
			}
		}
	}
	return again
}

// stampedOf returns a document's stamp and place, and whether it is one of ours. hit may be nil.
func stampedOf(hit *index.Hit) (index.Stamped, bool) {
	if hit == nil {
		return index.Stamped{}, false
	}
	stamp, ours := document.ReadStamp(hit.Source)
	return index.Stamped{Stamp: stamp.Stamp, Address: hit.Address(), Version: hit.Version}, ours
}
