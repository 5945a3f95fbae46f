package reconcile

import (
	"context"
	"slices"
	"strings"

	"trino2es/internal/document"
	"trino2es/internal/index"
	"trino2es/internal/rejects"
	"trino2es/internal/run"
)

// row is a document on its way through a batch.
type row struct {
	document.Document
	op index.Op
	// duplicate marks a row that lost to another of its key, and collided one whose id another key has.
	duplicate, collided bool
	unchanged           bool
}

func (r *row) address() index.Address {
	return index.Address{ID: string(r.ID), Routing: string(r.Routing)}
}

func (r *row) sample(sort, reason string) run.Sample {
	return run.Sample{Sort: sort, ID: string(r.ID), Key: string(r.KeyJSON), Reason: reason}
}

// batch is consecutive rows of a page.
type batch struct {
	buf  []byte
	rows []row
	// endsKey means that no later row has the last one's key hash.
	endsKey bool
	counts  run.Counts
	// settled is closed once every row is written, found unchanged or dead-lettered.
	settled chan struct{}
}

func nextBatch(free <-chan *batch) *batch {
	b := &batch{settled: make(chan struct{})}
	select {
	case used := <-free:
		b.buf, b.rows = used.buf[:0], used.rows[:0]
	default:
	}
	return b
}

// pending returns the rows that are neither refused nor known to be unchanged.
func (b *batch) pending() []*row {
	rows := make([]*row, 0, len(b.rows))
	for i := range b.rows {
		if r := &b.rows[i]; r.Refusal == "" && !r.unchanged {
			rows = append(rows, r)
		}
	}
	return rows
}

func (p *pager) settle(ctx context.Context, b *batch) error {
	compare := p.compareStamps
	if p.plan.Kind == run.Verify {
		compare = p.compareBodies
	}
	if err := compare(ctx, b); err != nil {
		return err
	}
	if err := p.write(ctx, b.pending()); err != nil {
		return err
	}
	return p.account(ctx, b)
}

// compareStamps marks the rows whose documents were made from the same values. A row hash covers
// the key and the scheme of ids, so the ids need not be read.
func (p *pager) compareStamps(ctx context.Context, b *batch) error {
	if p.blank {
		return nil
	}
	rows, routed := b.pending(), p.job.Routing != ""
	if !routed && len(rows) > 0 && p.allDiffered.Load() {
		if some, err := p.mayHold(ctx, rows); !some || err != nil {
			return err
		}
	}
	stored, err := p.stamps(ctx, rows, routed)
	if err != nil {
		return err
	}
	found := make(map[document.Stamp]bool, len(stored))
	for _, doc := range stored {
		found[doc.Stamp] = true
	}
	for _, r := range rows {
		r.unchanged = found[r.Stamp]
	}
	// A changed lookup leaves the row's hash as it was, which is all that mayHold sees.
	p.allDiffered.Store(len(stored) > 0 && len(p.job.Lookups) == 0 && !slices.ContainsFunc(rows, func(r *row) bool { return r.unchanged }))
	if !routed {
		return nil
	}
	return p.deleteMoved(ctx, b.pending(), stored)
}

func (p *pager) mayHold(ctx context.Context, rows []*row) (bool, error) {
	stamps := make([]document.Stamp, len(rows))
	for i, r := range rows {
		stamps[i] = r.Stamp
	}
	return p.index.MayHold(ctx, p.plan.Target, stamps)
}

func (p *pager) stamps(ctx context.Context, rows []*row, withAddresses bool) ([]index.Stamped, error) {
	if len(rows) == 0 {
		return nil, nil
	}
	keys := make([]int32, len(rows))
	for i, r := range rows {
		keys[i] = r.Key
	}
	return p.index.Stamps(ctx, p.plan.Target, keys, withAddresses)
}

// deleteMoved removes the old copies of rows whose routing value has changed. It must come before
// the write: both routings may lead to the same shard.
func (p *pager) deleteMoved(ctx context.Context, rows []*row, stored []index.Stamped) error {
	if p.plan.DryRun {
		return nil
	}
	byID := make(map[string]*row, len(rows))
	for _, r := range rows {
		byID[string(r.ID)] = r
	}
	var ops []*index.Op
	for _, doc := range stored {
		if r := byID[doc.ID]; r != nil && r.Key == doc.Key && string(r.Routing) != doc.Routing {
			ops = append(ops, &index.Op{Action: index.Delete, ID: r.ID, Routing: []byte(doc.Routing)})
		}
	}
	return p.writer.Write(ctx, ops)
}

func (p *pager) get(ctx context.Context, rows []*row) ([]*index.Hit, error) {
	addresses := make([]index.Address, len(rows))
	for i, r := range rows {
		addresses[i] = r.address()
	}
	return p.index.Get(ctx, p.plan.Target, addresses)
}

// compareBodies trusts no hash: it reads the documents themselves.
func (p *pager) compareBodies(ctx context.Context, b *batch) (err error) {
	rows := b.pending()
	hits := make([]*index.Hit, len(rows))
	if !p.blank {
		if hits, err = p.get(ctx, rows); err != nil {
			return err
		}
	}
	for i, r := range rows {
		if hits[i] == nil {
			b.counts.Missing++
			b.counts.Keep(r.sample(run.SampleMissing, ""))
			continue
		}
		stamp, ours := document.ReadStamp(hits[i].Source)
		if !ours {
			b.counts.Unclaimed++
		}
		if fields := p.encoder.Differences(&r.Document, hits[i].Source); len(fields) > 0 {
			b.counts.Different++
			b.counts.Keep(r.sample(run.SampleDifferent, "differs in "+strings.Join(fields, ", ")))
			continue
		}
		// A repair also puts a wrong stamp right, or the next sync would.
		r.unchanged = p.plan.DryRun || (ours && stamp == r.Stamp)
	}
	if p.job.Routing == "" || p.plan.DryRun {
		return nil
	}
	rows = b.pending()
	stored, err := p.stamps(ctx, rows, true)
	if err != nil {
		return err
	}
	return p.deleteMoved(ctx, rows, stored)
}

// account counts the batch's rows by what the server said, and brings their dead letters up to date.
func (p *pager) account(ctx context.Context, b *batch) error {
	c := &b.counts
	var rejections []rejects.Rejection
	for i := range b.rows {
		r := &b.rows[i]
		c.Rows++
		switch {
		case r.Refusal != "":
			c.Rejected++
			if r.duplicate || r.collided {
				c.Duplicates++
			}
			c.Keep(r.sample(run.SampleRejected, r.Refusal))
			rejections = append(rejections, rejects.Rejection{Document: &r.Document, Rival: r.duplicate})
		// What is found in an index that began empty was written by this run's earlier try.
		case r.unchanged && !p.plan.Empty:
			c.Unchanged++
		default:
			c.Written++
			c.NonFinite += r.NonFinite
			if p.plan.DryRun && p.plan.Kind != run.Verify && c.Wants(run.SampleWrite) {
				c.Keep(r.sample(run.SampleWrite, ""))
			}
		}
	}
	if p.plan.DryRun {
		return nil
	}
	if err := p.letters.Put(ctx, p.plan.RunID, rejections); err != nil || !p.plan.HasLetters {
		return err
	}
	keyIDs := make([]string, len(b.rows))
	for i := range b.rows {
		keyIDs[i] = string(b.rows[i].KeyID)
	}
	return p.letters.Clear(ctx, p.plan.RunID, keyIDs)
}
