package reconcile

import (
	"context"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/time/rate"

	"trino2es/internal/bucket"
	"trino2es/internal/document"
	"trino2es/internal/fault"
	"trino2es/internal/index"
	"trino2es/internal/run"
)

// maxRounds is how often a row may find that its document changed between being read and being written.
const maxRounds = 5

// manyChanged is the number of changed rows in a batch from which their occupants are worth leaving unread.
const manyChanged = 100

// writer sends the rows that have changed, and gives each one that is refused its reason.
type writer struct {
	documents Documents
	ingest    index.Ingest
	pace      *rate.Limiter
	// looksFirst makes a row replace only the document that was just seen at its address, its
	// occupant. A request that arrives late then changes nothing.
	looksFirst bool
	// looksOnlyToCount means that the occupants are wanted only for the run's effect, and that there may be very many.
	looksOnlyToCount bool
	// vacant means that no occupants are expected, so the writer looks for them only after a conflict.
	vacant             bool
	merges, idsCollide bool
	sharing            *run.Sharing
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
	// To get the occupants takes as long as to write, and the comparison has already summed them up. If its sum
	// is wrong, the index does not end as the effect says. The run then leaves no witness, and the next compares everything.
	if w.looksOnlyToCount && b.outdated != nil && len(rows) >= manyChanged && b.outdated.Rows <= int64(len(rows)) {
		w.looksFirst = false
		b.effect.Sums.Remove(*b.outdated)
	}
	for round := 0; len(rows) > 0; round++ {
		if round == maxRounds {
			return errors.New("something else keeps changing the documents that this run writes")
		}
		occupants := make([]*index.Hit, len(rows))
		if w.looksFirst && (!w.vacant || round > 0) {
			if occupants, err = w.documents.Get(ctx, each(rows, (*row).address), w.merges || w.idsCollide); err != nil {
				return err
			}
		}
		ops := make([]*index.Op, 0, len(rows))
		for i, r := range rows {
			if w.aim(r, occupants[i]); r.Refusal == "" {
				ops = append(ops, &r.op)
			}
		}
		if err := w.documents.Write(ctx, w.ingest, ops); err != nil {
			return err
		}
		rows = settle(b, rows, occupants)
	}
	return nil
}

// aim gives a row its op, or else the reason why it may not replace its occupant.
func (w writer) aim(r *row, occupant *index.Hit) {
	r.op = index.Op{Action: index.Put, Index: string(r.Index), ID: r.ID, Routing: r.Routing, Body: r.Body}
	var sources []jsontext.Value
	switch {
	case occupant != nil:
		r.op.Version, sources = occupant.Version, append(sources, occupant.Source)
		w.checkOccupant(r, occupant)
	case w.looksFirst:
		r.op.Action = index.Create
	}
	for _, old := range r.copies {
		sources = append(sources, old.Source)
	}
	if w.merges && len(sources) > 0 {
		r.op.Body = r.MergeOver(w.former, sources...)
	}
}

func (w writer) checkOccupant(r *row, occupant *index.Hit) {
	stamp, ours := document.ReadStamp(occupant.Source)
	switch other := w.sharing.OtherOwner(stamp.Job); {
	case w.merges && len(occupant.Source) == 0:
		r.Refusal = "the index does not store _source, so there is nothing to merge into"
	case !ours:
	case other != "":
		r.Refusal = fmt.Sprintf("the document %s is the job %q's, and is kept; give the jobs ids that differ or, if this job replaces that one, run `trino2es adopt`", r.ID, other)
	// The hash of the same key differs after the job's key has gained or lost a column.
	case w.idsCollide && stamp.Key != r.Key:
		if key, same := r.KeyIn(occupant.Source); !same {
			r.collided = true
			r.Refusal = fmt.Sprintf("id collision: the keys %s and %s both give the id %s; the first is kept", key, r.KeyJSON, r.ID)
		}
	}
}

// settle records the server's answers, and returns the rows to write again because their occupants had changed.
func settle(b *batch, rows []*row, occupants []*index.Hit) (again []*row) {
	for i, r := range rows {
		old, ours := stampedOf(occupants[i])
		switch r.op.Outcome {
		case index.Rejected:
			r.Refusal = r.op.Reason
		case index.Conflict:
			again = append(again, r)
		case index.Created:
			b.effect.Add(run.Effect{Net: 1, Sums: bucket.One(r.Hash)})
		case index.Done:
			if b.effect.Sums.Add(bucket.One(r.Hash)); ours {
				b.effect.Sums.Remove(bucket.One(old.Hash))
			}
		case index.Dropped:
			if ours {
				r.occupant = occupants[i]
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

// remove deletes documents, each only if it is still the version that was seen. It returns how many went.
// A foreign document has no stamp.
func remove(ctx context.Context, documents Documents, doomed []index.Stamped, effect *run.Effect) (deleted int64, err error) {
	ops := make([]*index.Op, len(doomed))
	for i, doc := range doomed {
		ops[i] = &index.Op{Action: index.Delete, Index: doc.Index, ID: []byte(doc.ID), Routing: []byte(doc.Routing), Version: doc.Version}
	}
	// A delete that finds nothing may be one that was sent twice, so every one counts.
	effect.Net -= int64(len(ops))
	if err := documents.Write(ctx, index.Ingest{}, ops); err != nil {
		return 0, err
	}
	for i, op := range ops {
		if op.Outcome == index.Rejected {
			return deleted, fault.Permanentf("the document %q cannot be deleted: %s", op.ID, op.Reason)
		}
		if op.Outcome != index.Done {
			continue
		}
		deleted++
		if doomed[i].Stamp != (document.Stamp{}) {
			effect.Sums.Remove(bucket.One(doomed[i].Hash))
		}
	}
	return deleted, nil
}
