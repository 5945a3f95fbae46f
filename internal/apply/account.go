package apply

import (
	"context"

	"trino2es/internal/index"
	"trino2es/internal/rejects"
	"trino2es/internal/run"
)

// accountant counts a batch's rows by what the server said, and brings their dead letters up to date.
type accountant struct {
	deadLetters *rejects.Store
	runID       string
	// clears means that earlier runs left dead letters, which this run may have to clear.
	clears        bool
	beganEmpty    bool
	samplesWrites bool
	pageBy        string
	// hidesValues keeps what the server quotes of a row out of the samples, which go into workflow history.
	hidesValues bool
}

func (a accountant) count(_ context.Context, b *batch) error {
	c := &b.counts
	for i := range b.rows {
		r := &b.rows[i]
		c.Rows++
		switch {
		case r.Refusal != "":
			c.Rejected++
			switch {
			case r.waitsFor != "":
				c.Aged++
				c.NoteBehind(r.waitsFor)
			case r.unmet:
				c.Unmet++
			case r.duplicate || r.collided:
				c.Duplicates++
			}
			reason := r.Refusal
			if a.hidesValues && r.op.Outcome == index.Rejected {
				reason = rejects.CauseOf(reason)
			}
			c.Keep(r.sample(run.SampleRejected, reason))
		case r.op.Outcome == index.Dropped:
			c.Dropped++
		case r.unseen:
			c.Unchanged++
			c.Unseen++
		// What is found in an index that began empty was written by this run's earlier try.
		case r.unchanged && !a.beganEmpty:
			c.Unchanged++
		default:
			c.Written++
			c.NonFinite += r.NonFinite
			if a.samplesWrites && c.Wants(run.SampleWrite) {
				c.Keep(r.sample(run.SampleWrite, ""))
			}
		}
	}
	return nil
}

func (a accountant) keepDeadLetters(ctx context.Context, b *batch) error {
	var rejections []rejects.Rejection
	var keyIDs []string
	for i := range b.rows {
		r := &b.rows[i]
		if r.Refusal != "" && r.waitsFor == "" {
			rejection := rejects.Rejection{Document: &r.Document, Duplicate: r.duplicate, Vectors: r.vectors}
			if a.pageBy != "" {
				rejection.Place = rejects.PlaceOf(a.pageBy, r.at)
			}
			rejections = append(rejections, rejection)
		}
		if a.clears {
			keyIDs = append(keyIDs, string(r.KeyID))
		}
	}
	if err := a.deadLetters.Put(ctx, a.runID, rejections); err != nil || len(keyIDs) == 0 {
		return err
	}
	return a.deadLetters.Clear(ctx, a.runID, keyIDs)
}
