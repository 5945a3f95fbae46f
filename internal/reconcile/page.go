package reconcile

import (
	"context"
	"errors"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
	"golang.org/x/time/rate"

	"trino2es/internal/bucket"
	"trino2es/internal/index"
	"trino2es/internal/run"
	"trino2es/internal/source"
)

const (
	batchBytes = 512 << 10
	// batchRows keeps narrow rows from taking more memory than wide ones: each has 300 bytes of bookkeeping.
	batchRows = 1500
	// batchesAtOnce bounds a page's requests in flight, and so its memory. The read waits for them.
	batchesAtOnce = 2
	// narrowRows is the size of page from which one more query costs less than comparing every row.
	narrowRows = 2000
)

// errPaused ends a page's read early, with all that was read acknowledged.
var errPaused = errors.New("paused")

// Attempt is one try at a page.
type Attempt struct {
	// From is where an earlier try got to. It is nil on the first.
	From *run.Checkpoint
	// Report is called with each new checkpoint.
	Report func(run.Checkpoint)
	// Stop, when closed, makes the try end after the batches in flight.
	Stop <-chan struct{}
}

// pager is the one pipeline that every kind of run sends its rows through.
type pager struct {
	*session
	page    run.Page
	attempt Attempt
	writer  *index.Writer
	limiter *rate.Limiter
	// only holds the key hashes that a Retry reads, in order.
	only []int32
	// blank means that the index can hold none of the page's documents.
	blank bool
	// allDiffered means that every row of the last batch had changed, so that those of the next likely have.
	allDiffered atomic.Bool
	at          run.Checkpoint
}

// Page reads a page's rows in key-hash order, and writes those that the index lacks.
// On failure the outcome still says how far it got.
func (e *Env) Page(ctx context.Context, task run.PageTask, attempt Attempt) (run.PageOutcome, error) {
	var outcome run.PageOutcome
	if attempt.From != nil {
		outcome.Checkpoint = *attempt.From
	}
	s, err := e.open(ctx, task.Plan)
	if err != nil {
		return outcome, err
	}
	defer s.close()
	p := &pager{
		session: s, page: task.Page, attempt: attempt, at: outcome.Checkpoint,
		writer:  s.index.Writer(s.plan.Target, s.job.Pipeline),
		limiter: rate.NewLimiter(rate.Inf, batchRows),
		blank:   s.plan.Empty && (attempt.From == nil || s.plan.DryRun),
	}
	if limit := task.DocsPerSecond; limit > 0 {
		// Batches of a quarter of a second's worth keep the load even.
		p.limiter = rate.NewLimiter(rate.Limit(limit), min(max(int(limit/4), 1), batchRows))
	}
	reading, pause := context.WithCancelCause(ctx)
	defer pause(nil)
	go func() {
		select {
		case <-attempt.Stop:
			pause(errPaused)
		case <-reading.Done():
		}
	}()
	if err = p.prepare(reading); err == nil {
		err = p.stream(ctx, reading)
	}
	if errors.Is(err, errPaused) {
		return run.PageOutcome{Checkpoint: p.at, Unfinished: true}, nil
	}
	return run.PageOutcome{Checkpoint: p.at}, err
}

func (p *pager) prepare(ctx context.Context) (err error) {
	if _, err := p.openTables(ctx); err != nil {
		return err
	}
	if p.plan.Target != "" {
		if _, err := p.target(ctx); err != nil {
			return err
		}
	}
	// The last try may have written past its checkpoint.
	if p.attempt.From != nil && !p.plan.DryRun {
		if err := p.index.Refresh(ctx, p.plan.Target); err != nil {
			return err
		}
	}
	if p.plan.Kind == run.Retry {
		p.only, err = p.letters.KeyHashes(ctx)
		return err
	}
	if p.page.Narrow && p.page.Rows >= narrowRows && p.at.Buckets == nil && p.at.After == nil {
		return p.narrow(ctx)
	}
	return nil
}

// narrow leaves out the buckets of a range that match the index.
func (p *pager) narrow(ctx context.Context) error {
	scope := p.plan.Scope.And(p.page.Range)
	stored, documents, err := p.current(ctx, scope)
	if err != nil || documents == 0 {
		return err
	}
	span, _ := p.page.Buckets.Hull()
	c, err := p.compare(ctx, comparing{scope: scope, span: span, stored: stored, documents: documents})
	if err != nil {
		return err
	}
	left := run.Page{Buckets: bucket.Set{Bits: c.bits}}
	if pages := c.pack(func(int64) int { return 1 }); len(pages) > 0 {
		left = pages[0]
	}
	p.at.Buckets = &left.Buckets
	p.advance(nil, run.Counts{Rows: c.rows - left.Rows, Unchanged: c.rows - left.Rows})
	return nil
}

// stream runs the read, the writes and the checkpoints side by side. Ending reading ends only the read.
func (p *pager) stream(ctx, reading context.Context) error {
	selection := source.Selection{Scope: p.plan.Scope.And(p.page.Range), Buckets: p.page.Buckets, After: p.at.After, Rows: p.page.Rows - p.at.Counts.Rows}
	if p.at.Buckets != nil {
		selection.Buckets = *p.at.Buckets
	}
	group, ctx := errgroup.WithContext(ctx)
	reading, stopReading := context.WithCancel(reading)
	defer context.AfterFunc(ctx, stopReading)()
	defer stopReading()
	// The batch that commit waits for is in flight too.
	inFlight := make(chan *batch, batchesAtOnce-1)
	free := make(chan *batch, batchesAtOnce+1)
	group.Go(func() error { return p.commit(ctx, inFlight, free) })

	r := reader{pager: p, free: free, send: func(b *batch) error {
		select {
		case inFlight <- b:
		case <-reading.Done():
			return context.Cause(reading)
		}
		group.Go(func() error {
			if err := p.settle(ctx, b); err != nil {
				return err
			}
			close(b.settled)
			return nil
		})
		return nil
	}}
	// A failed read lets the batches in flight finish, so that their work is kept.
	readErr := r.read(reading, selection)
	close(inFlight)
	if err := group.Wait(); err != nil {
		return err
	}
	return readErr
}

// commit moves the checkpoint over batches in their order, once they are acknowledged.
func (p *pager) commit(ctx context.Context, inFlight <-chan *batch, free chan<- *batch) error {
	var pending run.Counts
	for b := range inFlight {
		select {
		case <-b.settled:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		pending.Add(b.counts)
		tooMany := !p.plan.DryRun && p.at.Counts.Rejected+pending.Rejected > p.limits.MaxRejected
		// A checkpoint among the rows of one key hash would skip the rest of them.
		if b.endsKey || tooMany {
			p.advance(new(b.rows[len(b.rows)-1].Key), pending)
			pending = run.Counts{}
		}
		if tooMany {
			return errPaused
		}
		free <- b
	}
	return nil
}

func (p *pager) advance(after *int32, counts run.Counts) {
	p.at.After = after
	p.at.Counts.Add(counts)
	if !p.plan.DryRun {
		p.Metrics.Rows(p.job.Name, counts)
	}
	p.attempt.Report(p.at)
}
