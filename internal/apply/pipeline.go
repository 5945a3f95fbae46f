package apply

import (
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"trino2es/internal/connect"
	"trino2es/internal/document"
	"trino2es/internal/run"
	"trino2es/internal/source"
)

const (
	batchBytes = 512 << 10
	// batchRows keeps narrow rows from taking more memory than wide ones: each has 350 bytes of bookkeeping.
	batchRows = 1500
	// batchesAtOnce bounds a page's requests in flight, and so its memory. The read waits for them.
	batchesAtOnce = 2
	// maxSharing is how many rows with one key hash a full batch still waits for. More than that are duplicates.
	maxSharing = 4
	keyIDBytes = 22
)

// batchSize is when a batch is full, and how many may be in flight.
type batchSize struct{ rows, bytes, atOnce int }

// pipeline is the one way that every kind of run sends its rows: read, encode, then the stages.
type pipeline struct {
	source  connect.Source
	encoder *document.Encoder
	// picks, if set, says which key hashes are read.
	picks func(key int32) bool
	size  batchSize
	// pageBy is the position of the page_by column. It is negative if the job has none.
	pageBy int
	// superseded, if set, reports whether the rows after a key's first are skipped instead of rejected as duplicates.
	// Under a cursor, a newer row replaces an older one with the same key, so meeting the older one again is no error.
	superseded func(key int32) bool
	// stages compare, write and count a batch. Several batches pass through them at once.
	stages []stage
	// advance moves the checkpoint over rows that are acknowledged.
	advance func(after *int32, counts run.Counts, effect run.Effect)
	// The page pauses once rejected passes maxRejected.
	rejected, maxRejected int64
}

// run does the read, the stages and the checkpoints side by side. Cancelling the context reading stops only the
// read, so batches in flight still finish.
func (p *pipeline) run(ctx, reading context.Context, selection source.Selection) error {
	group, ctx := errgroup.WithContext(ctx)
	reading, stopReading := context.WithCancel(reading)
	defer context.AfterFunc(ctx, stopReading)()
	defer stopReading()
	// The batch that commit waits for is in flight too.
	inFlight := make(chan *batch, p.size.atOnce-1)
	free := make(chan *batch, p.size.atOnce+1)
	group.Go(func() error { return p.commit(ctx, inFlight, free) })

	// A failed read lets the batches in flight finish, so that their work is kept.
	readErr := p.read(reading, selection, free, func(b *batch) error {
		select {
		case inFlight <- b:
		case <-reading.Done():
			return context.Cause(reading)
		}
		group.Go(func() error {
			for _, stage := range p.stages {
				if err := stage(ctx, b); err != nil {
					return err
				}
			}
			close(b.settled)
			return nil
		})
		return nil
	})
	close(inFlight)
	if err := group.Wait(); err != nil {
		return err
	}
	return readErr
}

// read encodes rows into batches, and rejects those whose key it has seen before.
func (p *pipeline) read(ctx context.Context, selection source.Selection, free <-chan *batch, send func(*batch) error) error {
	b := nextBatch(free)
	// seen are the keys with the last row's key hash.
	var lastKey int32
	var seen [][keyIDBytes]byte
	var sharing int
	err := p.source.Rows(ctx, selection, func(in source.Row) error {
		if p.picks != nil && !p.picks(in.Key) {
			return nil
		}
		// Two keys that share a hash stay in one batch, as the index is asked for documents by that hash.
		isFull := len(b.buf) >= p.size.bytes || len(b.rows) >= p.size.rows || b.texts >= batchTexts
		isNewKey := in.Key != lastKey
		if isFull && (isNewKey || sharing >= maxSharing) {
			b.lastKey = lastKey
			b.endsKey = isNewKey
			if err := send(b); err != nil {
				return err
			}
			b = nextBatch(free)
		}
		buf, doc, err := p.encoder.Append(b.buf, in.Key, in.Hash, in.Values)
		if err != nil {
			return err
		}
		if isNewKey {
			lastKey = in.Key
			seen = seen[:0]
			sharing = 0
		}
		sharing++
		// The rows of one key come in a fixed order, so the same one is first in every run.
		duplicate := slices.Contains(seen, [keyIDBytes]byte(doc.KeyID))
		if duplicate && p.superseded != nil && p.superseded(in.Key) {
			b.counts.Add(run.Counts{Rows: 1, Unchanged: 1, Superseded: 1})
			return nil
		}
		if duplicate {
			doc.Refusal = fmt.Sprintf("duplicate key %s: another row has it and is kept; latest_by can pick one", doc.KeyJSON)
		} else {
			seen = append(seen, [keyIDBytes]byte(doc.KeyID))
		}
		b.buf = buf
		b.texts += len(doc.Texts)
		b.rows = append(b.rows, row{Document: doc, duplicate: duplicate})
		if p.pageBy >= 0 {
			b.rows[len(b.rows)-1].at = in.Values[p.pageBy]
		}
		return nil
	})
	if err != nil || b.counts.Rows+int64(len(b.rows)) == 0 {
		return err
	}
	b.lastKey = lastKey
	b.endsKey = true
	return send(b)
}

func nextBatch(free <-chan *batch) *batch {
	b := &batch{settled: make(chan struct{})}
	select {
	case used := <-free:
		clear(used.rows) // they hold on to their texts
		b.buf, b.rows = used.buf[:0], used.rows[:0]
	default:
	}
	return b
}

// commit moves the checkpoint over batches in their order, once they are acknowledged.
func (p *pipeline) commit(ctx context.Context, inFlight <-chan *batch, free chan<- *batch) error {
	var counts run.Counts
	var effect run.Effect
	for b := range inFlight {
		select {
		case <-b.settled:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		counts.Add(b.counts)
		effect.Add(b.effect)
		p.rejected += b.counts.Rejected
		// A checkpoint among the rows of one key hash would skip the rest of them.
		if b.endsKey || p.rejected > p.maxRejected {
			p.advance(new(b.lastKey), counts, effect)
			counts, effect = run.Counts{}, run.Effect{}
		}
		if p.rejected > p.maxRejected {
			return errPaused
		}
		free <- b
	}
	return nil
}
