package reconcile

import (
	"context"
	"fmt"
	"slices"

	"trino2es/internal/run"
	"trino2es/internal/source"
)

// reader encodes rows into batches, and marks those whose key has been seen before.
type reader struct {
	*pager
	send func(*batch) error
	free <-chan *batch
	open *batch
	// key is the last row's key hash, and seen the keys that have it.
	key  int32
	seen [][keyIDBytes]byte
}

const keyIDBytes = 22

func (r *reader) read(ctx context.Context, selection source.Selection) error {
	if err := r.relation.Rows(ctx, selection, r.add); err != nil || r.open == nil {
		return err
	}
	return r.flush(true)
}

func (r *reader) add(in source.Row) error {
	if r.plan.Kind == run.Retry {
		if _, wanted := slices.BinarySearch(r.only, in.Key); !wanted {
			return nil
		}
	}
	newKey := in.Key != r.key
	if b := r.open; b != nil && (len(b.buf) >= batchBytes || len(b.rows) >= r.limiter.Burst()) {
		if err := r.flush(newKey); err != nil {
			return err
		}
	}
	if r.open == nil {
		r.open = nextBatch(r.free)
	}
	buf, doc, err := r.encoder.Append(r.open.buf, in.Key, in.Hash, in.Values)
	if err != nil {
		return err
	}
	if newKey {
		r.key, r.seen = in.Key, r.seen[:0]
	}
	// Rows of one key come in the order of their hashes, so the same one is first in every run.
	keyID := [keyIDBytes]byte(doc.KeyID)
	duplicate := slices.Contains(r.seen, keyID)
	if duplicate {
		doc.Refusal = fmt.Sprintf("duplicate key %s: another row has it and is kept", doc.KeyJSON)
	} else {
		r.seen = append(r.seen, keyID)
	}
	r.open.buf, r.open.rows = buf, append(r.open.rows, row{Document: doc, duplicate: duplicate})
	return nil
}

func (r *reader) flush(endsKey bool) error {
	b := r.open
	r.open, b.endsKey = nil, endsKey
	return r.send(b)
}
