package apply

import (
	"context"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"trino2es/internal/connect"
	"trino2es/internal/document"
	"trino2es/internal/run"
	"trino2es/internal/source"
)

// maxPerKeyHash is how many rows with one key hash a full batch still waits for. More than that are duplicates.
const maxPerKeyHash = 4

// pipeline is the one way that every kind of run sends its rows: read, encode, then the stages.
type pipeline struct {
	source  connect.Source
	encoder *document.Encoder
	// picks, if set, says which key hashes are read.
	picks func(key int32) bool
	size  batchSize
	// pageBy is the position of the page_by column, and newestBy is Conn.NewestBy. Each is negative if the job has none.
	pageBy, newestBy int
	picker           *connect.Picker
	// superseded, if set, reports whether a key's older rows are skipped instead of rejected as duplicates.
	// Under a cursor, a newer row replaces an older one with the same key, so meeting the older one again is no error.
	superseded func(key int32) bool
	// ages has the indices that take no writes.
	ages map[string]run.Age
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
	// The receipt that commit waits for counts too.
	pending := make(chan chan receipt, p.size.atOnce+p.size.ahead-1)
	group.Go(func() error { return p.commit(ctx, pending) })

	slots := semaphore.NewWeighted(int64(p.size.atOnce))
	free := make(chan *batch, p.size.atOnce+1)
	// A failed read lets the batches in flight finish, so that their work is kept.
	readErr := p.read(reading, selection, free, func(b *batch) error {
		if slots.Acquire(reading, 1) != nil {
			return context.Cause(reading)
		}
		done := make(chan receipt, 1)
		select {
		case pending <- done:
		case <-reading.Done():
			return context.Cause(reading)
		}
		group.Go(func() error {
			if err := p.pass(ctx, b); err != nil {
				return err
			}
			done <- b.receipt()
			free <- b
			slots.Release(1)
			return nil
		})
		return nil
	})
	close(pending)
	if err := group.Wait(); err != nil {
		return err
	}
	return readErr
}

func (p *pipeline) pass(ctx context.Context, b *batch) error {
	for _, stage := range p.stages {
		if err := stage(ctx, b); err != nil {
			return err
		}
	}
	return nil
}

// read encodes rows into batches. Of the rows with one key, it rejects all but one.
func (p *pipeline) read(ctx context.Context, selection source.Selection, free <-chan *batch, send func(*batch) error) error {
	b := nextBatch(free)
	var recent recentKeys
	flush := func(endsKey bool) error {
		full := b
		full.lastKey = recent.hash
		full.endsKey = endsKey
		if err := pickAmongRivals(ctx, p.picker, full); err != nil {
			return err
		}
		b = nextBatch(free)
		if !endsKey {
			full.carryOver(b)
		}
		return send(full)
	}
	err := p.source.Rows(ctx, selection, func(in source.Row) error {
		if p.picks != nil && !p.picks(in.Key) {
			return nil
		}
		// Two keys that share a hash stay in one batch, as the index is asked for documents by that hash.
		isFull := len(b.buf) >= p.size.bytes || len(b.rows) >= p.size.rows || b.texts >= batchTexts
		isNewKey := in.Key != recent.hash
		if isFull && (isNewKey || recent.rows >= maxPerKeyHash) {
			if err := flush(isNewKey); err != nil {
				return err
			}
		}
		return p.add(b, &recent, in)
	})
	if err != nil || b.counts.Rows+int64(len(b.rows)) == 0 {
		return err
	}
	return flush(true)
}

// add encodes a row at the end of a batch.
func (p *pipeline) add(b *batch, recent *recentKeys, in source.Row) error {
	buf, doc, err := connect.Encode(p.encoder, b.buf, in)
	if err != nil {
		return err
	}
	r := row{Document: doc, unmet: in.Unmet != "", at: valueAt(in, p.pageBy)}
	repeated, older := recent.meet(&r.Document, valueAt(in, p.newestBy))
	switch {
	case older && p.superseded != nil && p.superseded(in.Key):
		b.counts.Add(run.Counts{Rows: 1, Unchanged: 1, Superseded: 1})
		// Either a closed index still has this row's document, or its sums differ from its rows' anyway.
		if name := string(r.Index); p.ages[name] == run.Closed {
			b.counts.NoteBehind(name)
		}
		return nil
	case older:
		r.unmet = false // it would lose even if it met the expectation
		r.lose()
	case repeated:
		b.hasRivals = true
	}
	b.buf = buf
	b.texts += len(doc.Texts)
	b.rows = append(b.rows, r)
	return nil
}

// valueAt returns nil for a negative position.
func valueAt(in source.Row, position int) any {
	if position < 0 {
		return nil
	}
	return in.Values[position]
}

func nextBatch(free <-chan *batch) *batch {
	b := &batch{}
	select {
	case used := <-free:
		clear(used.rows) // they hold on to their texts
		b.buf, b.rows = used.buf[:0], used.rows[:0]
	default:
	}
	return b
}

// commit moves the checkpoint over batches in their order, once they are acknowledged.
func (p *pipeline) commit(ctx context.Context, pending <-chan chan receipt) error {
	var counts run.Counts
	var effect run.Effect
	for done := range pending {
		var b receipt
		select {
		case b = <-done:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		counts.Add(b.counts)
		effect.Add(b.effect)
		p.rejected += b.counts.Refused()
		// A checkpoint among the rows of one key hash would skip the rest of them.
		if b.endsKey || p.rejected > p.maxRejected {
			p.advance(new(b.lastKey), counts, effect)
			counts, effect = run.Counts{}, run.Effect{}
		}
		if p.rejected > p.maxRejected {
			return errPaused
		}
	}
	return nil
}
