package reconcile

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"

	"golang.org/x/time/rate"

	"trino2es/internal/bucket"
	"trino2es/internal/index"
	"trino2es/internal/run"
	"trino2es/internal/source"
	"trino2es/internal/sqltype"
	"trino2es/internal/target"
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

// Page reads a page's rows in key-hash order, and writes those that the index lacks.
// On failure the outcome still says how far it got.
func (e *Env) Page(ctx context.Context, task run.PageTask, attempt Attempt) (run.PageOutcome, error) {
	var at run.Checkpoint
	if attempt.From != nil {
		at = *attempt.From
	}
	s, err := e.Open(task.Plan)
	if err != nil {
		return run.PageOutcome{Checkpoint: at}, err
	}
	defer s.Close()
	reading, pause := context.WithCancelCause(ctx)
	defer pause(nil)
	go func() {
		select {
		case <-attempt.Stop:
			pause(errPaused)
		case <-reading.Done():
		}
	}()

	p := newPipeline(s, task, at.Counts, attempt.From != nil)
	p.advance = func(after *int32, counts run.Counts, effect run.Effect) {
		at.After = after
		at.Counts.Add(counts)
		at.Effect.Add(effect)
		s.metrics.Rows(task.Plan.Job.Name, counts)
		attempt.Report(at)
	}
	err = e.beginPage(reading, s, task.Plan, attempt.From != nil)
	if err == nil && s.only != nil {
		p.only, err = s.only(s.Cluster.DeadLetters(task.Plan.Job), reading)
		p.picks = true
	}
	if err == nil && task.Plan.InDoubt && task.Plan.Job.LatestBy == "" {
		var owed []int32
		owed, err = s.Cluster.DeadLetters(task.Plan.Job).KeyHashes(reading)
		p.superseded = func(key int32) bool { _, isOwed := slices.BinarySearch(owed, key); return !isOwed }
	}
	if err == nil && task.Page.Narrow && task.Page.Rows >= narrowRows && at.Buckets == nil && at.After == nil {
		var matching int64
		if at.Buckets, matching, err = narrow(reading, s.Source, s.stored(task.Plan), task); at.Buckets != nil {
			p.advance(nil, run.Counts{Rows: matching, Unchanged: matching}, run.Effect{})
		}
	}
	if err == nil {
		selection := source.Selection{Scope: task.Plan.Scope.And(task.Page.Range), Buckets: task.Page.Buckets, After: at.After, Rows: task.Page.Rows - at.Counts.Rows}
		if at.Buckets != nil {
			selection.Buckets = *at.Buckets
		}
		err = p.run(ctx, reading, selection)
	}
	if errors.Is(err, errPaused) {
		return run.PageOutcome{Checkpoint: at, Unfinished: true}, nil
	}
	return run.PageOutcome{Checkpoint: at}, err
}

func (e *Env) beginPage(ctx context.Context, s *Sides, plan run.Plan, again bool) error {
	if _, err := e.OpenTables(ctx, plan.Job, s.Encoder); err != nil || plan.Target == "" {
		return err
	}
	if _, err := target.FindAgain(ctx, s.Cluster.Indices, plan.Target, plan.TargetUUID); err != nil || !again {
		return err
	}
	return s.Cluster.Documents(plan.Target).Refresh(ctx) // the last try may have written past its checkpoint
}

// narrow returns the buckets of a range that differ from the index, and how many rows the others
// hold. The buckets are nil where fingerprints can tell nothing.
func narrow(ctx context.Context, rows Source, documents stored, task run.PageTask) (differing *bucket.Set, matching int64, err error) {
	scope := task.Plan.Scope.And(task.Page.Range)
	current, count, err := documents.current(ctx, scope)
	if err != nil || count == 0 {
		return nil, 0, err
	}
	span, _ := task.Page.Buckets.Hull()
	c, err := compare(ctx, rows, documents, comparing{scope: scope, span: span, stored: current, documents: count})
	if err != nil {
		return nil, 0, err
	}
	left := run.Page{Buckets: bucket.Set{Bits: c.bits}}
	if pages := c.pack(func(int64) int { return 1 }); len(pages) > 0 {
		left = pages[0]
	}
	return &left.Buckets, c.rows - left.Rows, nil
}

// newPipeline picks the stages that the job and the kind of run call for.
func newPipeline(s *Sides, task run.PageTask, done run.Counts, again bool) *pipeline {
	plan, j := task.Plan, task.Plan.Job
	documents := s.Cluster.Documents(plan.Target)
	// In an index that began empty, only an earlier try can have put a document of this page.
	vacant := plan.Empty && !(again && s.writes)
	p := &pipeline{source: s.Source, encoder: s.Encoder, batchRows: batchRows, rejected: done.Rejected, maxRejected: j.Limits().MaxRejected}

	switch {
	case s.bodies:
		p.stages = append(p.stages, bodyComparer{documents, s.Encoder, vacant, plan.Piped, s.writes}.mark)
	case !vacant:
		// A changed lookup leaves the row's hash as it was, which is all that the quick test sees.
		p.stages = append(p.stages, (&hashComparer{documents: documents, mayTestQuickly: len(j.Lookups) == 0}).mark)
	}
	w := writer{
		documents: documents, ingest: index.Ingest{Pipeline: j.Pipeline, Runs: plan.Piped}, pace: rate.NewLimiter(rate.Inf, batchRows),
		vacant: vacant, merges: j.Merge, idsCollide: s.Encoder.IDs.AreCustom(), sharing: plan.Sharing, mayDelete: new(atomic.Int64), again: again,
	}
	if w.mayDelete.Store(noLimit); plan.Before != nil && !s.rebuilds {
		w.mayDelete.Store(max(plan.AllowDeletes, j.DeleteLimit(plan.Before.Rows)) - task.Deleted - done.Deleted)
	}
	w.looksFirst = w.merges || w.idsCollide || w.sharing != nil || plan.Piped || plan.Witnessed
	if limit := task.DocsPerSecond; limit > 0 && s.writes {
		p.batchRows = min(max(int(limit/4), 1), batchRows) // a quarter of a second's worth keeps the load even
		w.pace = rate.NewLimiter(rate.Limit(limit), p.batchRows)
	}
	if (j.Routing != "" || plan.ForeignCopies) && !vacant && s.writes {
		m := mover{
			documents: documents, sharing: plan.Sharing, merges: j.Merge, foreign: plan.ForeignCopies,
			routingIsKey: sqltype.Find(s.Encoder.Key(), j.Routing) >= 0,
		}
		p.stages = append(p.stages, m.findCopies, w.write, m.deleteCopies)
	} else {
		p.stages = append(p.stages, w.write)
	}
	a := accountant{runID: plan.RunID, beganEmpty: plan.Empty, clears: plan.HasDeadLetters, samplesWrites: !s.writes && !s.bodies}
	if p.stages = append(p.stages, a.count); s.writes {
		a.deadLetters = s.Cluster.DeadLetters(j)
		p.stages = append(p.stages, a.keepDeadLetters)
	} else {
		p.maxRejected = noLimit
	}
	return p
}
