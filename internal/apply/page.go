package apply

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"trino2es/internal/bucket"
	"trino2es/internal/connect"
	"trino2es/internal/run"
	"trino2es/internal/source"
	"trino2es/internal/sqltype"
)

// narrowRows is the size of page from which one more query costs less than comparing every row.
const narrowRows = 2000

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

// pageTry is one attempt at a page, and its checkpoint.
type pageTry struct {
	conn   *connect.Conn
	task   run.PageTask
	at     run.Checkpoint
	report func(run.Checkpoint)
	// again means that an earlier try may have written.
	again bool
	// embedder is nil unless the job has embeddings.
	embedder *embedder
}

// Page reads a page's rows in key-hash order, and writes those that the index lacks.
// On failure the outcome still says how far it got.
func Page(ctx context.Context, env *connect.Env, task run.PageTask, attempt Attempt) (_ run.PageOutcome, err error) {
	t := pageTry{task: task, report: attempt.Report, again: attempt.From != nil}
	if t.again {
		t.at = *attempt.From
	}
	if t.conn, err = env.Open(task.Plan); err != nil {
		return run.PageOutcome{Checkpoint: t.at}, err
	}
	defer t.conn.Close()
	reading, pause := context.WithCancelCause(ctx)
	defer pause(nil)
	go func() {
		select {
		case <-attempt.Stop:
			pause(errPaused)
		case <-reading.Done():
		}
	}()
	if _, err = t.conn.OpenLookups(reading); err == nil {
		err = t.checkPipelines(ctx, t.run(ctx, reading))
	}
	if errors.Is(err, errPaused) {
		return run.PageOutcome{Checkpoint: t.at, Unfinished: true}, nil
	}
	if err == nil && t.again { // an earlier try may have deleted past its checkpoint
		t.at.Counts.Deleted = max(t.at.Counts.Deleted, task.Page.MayDelete-t.at.Counts.Outdated)
	}
	atVersion := err == nil && !t.again && t.conn.StaysAtVersion(ctx, task.Plan) // nothing is known of an earlier try's reads
	return run.PageOutcome{Checkpoint: t.at, AtVersion: atVersion}, err
}

// run sends the page through the pipeline. Cancelling the context reading stops only the read, so batches in
// flight still finish.
func (t *pageTry) run(ctx, reading context.Context) (err error) {
	page := t.task.Page
	if err := t.checkIndex(reading); err != nil {
		return err
	}
	isAtStart := t.at.Buckets == nil && t.at.After == nil
	if page.Narrow && page.Rows >= narrowRows && isAtStart {
		if err := t.narrow(reading); err != nil {
			return err
		}
	}
	if t.embedder, err = t.newEmbedder(reading); err != nil {
		return err
	}
	if t.embedder != nil { // the texts of batches that failed were paid for too
		defer func() { t.advance(t.at.After, run.Counts{}, run.Effect{}) }()
	}
	p, err := t.newPipeline(reading)
	if err != nil {
		return err
	}
	return p.run(ctx, reading, source.Selection{
		Scope:   t.task.Plan.Read.Scope.And(page.Range),
		Buckets: *cmp.Or(t.at.Buckets, &page.Buckets),
		After:   t.at.After,
		Rows:    page.Rows - t.at.Counts.Rows,
	})
}

func (t *pageTry) newPipeline(ctx context.Context) (*pipeline, error) {
	plan, size := t.task.Plan, sizeFor(t.task)
	p := &pipeline{
		source:      t.conn.Source,
		encoder:     t.conn.Encoder,
		size:        size,
		pageBy:      -1,
		newestBy:    t.conn.NewestBy(),
		picker:      t.conn.Picker(plan),
		ages:        plan.Index.Aged.Ages,
		stages:      t.stages(size),
		advance:     t.advance,
		rejected:    t.at.Counts.Refused(),
		maxRejected: plan.MaxRejected(),
	}
	if plan.Job.PageBy != "" {
		p.pageBy = sqltype.Find(plan.Columns, plan.Job.PageBy)
	}
	onlyRejected := plan.Read.Rows == run.RejectedRows
	if !onlyRejected && !plan.Read.FellBack {
		return p, nil
	}
	rejected, err := t.conn.DeadLetters().KeyHashes(ctx)
	wasRejected := func(key int32) bool {
		_, found := slices.BinarySearch(rejected, key)
		return found
	}
	if onlyRejected {
		p.picks = wasRejected
	} else {
		p.superseded = func(key int32) bool { return !wasRejected(key) }
	}
	return p, err
}

func (t *pageTry) checkIndex(ctx context.Context) error {
	x := t.task.Plan.Index
	if x.Name == "" {
		return nil
	}
	if _, err := t.conn.Home(ctx, x); err != nil || !t.again {
		return err
	}
	return t.conn.Stored(x).Refresh(ctx) // the last try may have written past its checkpoint
}

// narrow leaves out the buckets of a range that match the index.
func (t *pageTry) narrow(ctx context.Context) error {
	documents := t.conn.Stored(t.task.Plan.Index)
	scope := t.task.Plan.Read.Scope.And(t.task.Page.Range)
	current, count, err := documents.Current(ctx, scope)
	if err != nil || count == 0 {
		return err
	}
	span, _ := t.task.Page.Buckets.Hull()
	c, err := compareBuckets(ctx, t.conn.Source, documents, comparing{scope: scope, span: span, stored: current, documents: count})
	if err != nil {
		return err
	}
	left := run.Page{Buckets: bucket.Set{Bits: c.bits}}
	if pages := c.pack(func(int64) int { return 1 }); len(pages) > 0 {
		left = pages[0]
	}
	t.at.Buckets = &left.Buckets
	t.advance(nil, run.Counts{Rows: c.rows - left.Rows, Unchanged: c.rows - left.Rows}, run.Effect{})
	return nil
}

func (t *pageTry) advance(after *int32, counts run.Counts, effect run.Effect) {
	if t.embedder != nil {
		counts.Embedded = t.embedder.sent.Swap(0)
	}
	t.at.After = after
	t.at.Counts.Add(counts)
	t.at.Effect.Add(effect)
	if t.task.Page.MayDelete > 0 { // the rows were counted when the page was first read
		counts = run.Counts{Deleted: counts.Deleted, Embedded: counts.Embedded}
	}
	t.conn.Metrics.Rows(t.task.Plan.Job.Name, counts)
	t.report(t.at)
}
