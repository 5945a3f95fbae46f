package workflows

import (
	"cmp"
	"fmt"
	"slices"

	"go.temporal.io/sdk/workflow"

	"trino2es/activities"
	"trino2es/internal/run"
)

// pagesPerHistory keeps a history to a few thousand events, which the Web UI still opens quickly.
const pagesPerHistory = 250

// maxDroppingPages keeps the state small. What further pages would delete is left to the next run, as a flaw.
const maxDroppingPages = pagesPerHistory

type runningPage struct {
	task run.PageTask
	// counts are the last that the page reported.
	counts run.Counts
	effect run.Effect
}

// pageWindow keeps several pages running until all are done or one fails.
type pageWindow struct {
	runner   *runner
	ctx      workflow.Context
	cancel   workflow.CancelFunc
	selector workflow.Selector
	failure  error
}

func (r *runner) syncPages(ctx workflow.Context) error {
	for {
		if err := r.drainPages(ctx); err != nil {
			return err
		}
		s := &r.state
		if len(s.Pages) == 0 && len(s.Later) == 0 {
			return nil
		}
		if r.historyIsFull(ctx) {
			return errContinue
		}
		within := s.Later[0]
		s.Later = s.Later[1:]
		if err := r.survey(ctx, &within); err != nil {
			return err
		}
	}
}

func (r *runner) historyIsFull(ctx workflow.Context) bool {
	return r.pagesHere >= pagesPerHistory || (r.pagesHere > 0 && workflow.GetInfo(ctx).GetContinueAsNewSuggested())
}

// drainPages returns with no page running, even after a failure: the lock must outlast every write.
func (r *runner) drainPages(ctx workflow.Context) error {
	w := &pageWindow{runner: r, selector: workflow.NewSelector(ctx)}
	w.ctx, w.cancel = workflow.WithCancel(ctx)
	defer w.cancel()
	w.selector.AddReceive(workflow.GetSignalChannel(ctx, activities.ProgressSignal), w.receiveProgress)

	s, limits := &r.state, r.request.Job.Limits()
	limits.PagesAtOnce = cmp.Or(s.Plan.MostPages, limits.PagesAtOnce)
	for {
		for w.failure == nil && len(s.Pages) > 0 && len(r.running) < limits.PagesAtOnce && !r.historyIsFull(ctx) {
			sharing := min(limits.PagesAtOnce, len(r.running)+len(s.Pages))
			s.PagesStarted++
			r.pagesHere++
			page := &runningPage{task: run.PageTask{
				Plan: *s.Plan, Page: s.Pages[0], Number: s.PagesStarted, DocsPerSecond: float64(limits.DocsPerSecond) / float64(sharing),
			}}
			s.Pages, r.running = s.Pages[1:], append(r.running, page)
			w.start(page)
		}
		if len(r.running) == 0 {
			return w.failure
		}
		r.enter(ctx, "syncing pages")
		w.selector.Select(ctx)
	}
}

func (w *pageWindow) start(page *runningPage) {
	if w.runner.state.Fetching.IsZero() {
		w.runner.state.Fetching = workflow.Now(w.ctx)
	}
	future := workflow.ExecuteActivity(forPage(w.ctx, page.task, w.runner.state.Large), steps.SyncPage, page.task)
	w.selector.AddFuture(future, func(workflow.Future) {
		var outcome run.PageOutcome
		err := future.Get(w.ctx, &outcome)
		if at, ok := checkpointOf(err); ok {
			page.counts, outcome.Checkpoint = at.Counts, at
		}
		if err == nil {
			page.counts, page.effect = outcome.Counts, outcome.Effect
		}
		if err == nil && page.task.Page.MayDelete == 0 {
			err = w.checkRejected(outcome.Counts)
		}
		if (wasLeft(err) || (err == nil && outcome.Unfinished)) && w.failure == nil {
			// The page's worker is too old for the plan, or is stopping. Starting a new activity saves the retry attempts for
			// real faults.
			page.task.From = &outcome.Checkpoint
			w.start(page)
			return
		}
		w.settle(page, err)
	})
}

func (w *pageWindow) settle(page *runningPage, err error) {
	w.runner.running = slices.DeleteFunc(w.runner.running, func(other *runningPage) bool { return other == page })
	if err != nil && w.failure == nil {
		w.failure = err
		w.cancel()
	}
	s := &w.runner.state
	s.Effect.Add(page.effect)
	if allowed := page.task.Page.MayDelete; allowed > 0 {
		// The page's rows were counted when it was first read.
		s.Result.Deleted += page.counts.Deleted
		s.Result.Outdated += page.counts.Outdated - allowed
		return
	}
	s.Result.Add(page.counts)
	s.Fetched += page.counts.Rows
	if w.failure == nil {
		s.PagesDone++
	}
	if page.counts.Outdated > 0 && len(s.Dropping) < maxDroppingPages {
		again := page.task.Page
		again.MayDelete = page.counts.Outdated
		s.Dropping = append(s.Dropping, again)
	}
}

func (w *pageWindow) checkRejected(more run.Counts) error {
	all, limit := w.runner.state.Result.Counts, w.runner.request.Job.Limits().MaxRejected
	all.Samples = slices.Clone(all.Samples)
	if all.Add(more); all.Rejected <= limit || w.runner.request.DryRun {
		return nil
	}
	cause := fmt.Sprintf("more rows were rejected than the %s that max_rejected allows", run.Number(limit))
	if i := slices.IndexFunc(all.Samples, func(s run.Sample) bool { return s.Sort == run.SampleRejected }); i >= 0 {
		cause += "; the first: " + all.Samples[i].Reason
	}
	return &stop{cause, fmt.Sprintf("See them with `trino2es rejects list %s`, put that right, then run: %s", shellName(w.runner.request.Job), resumeCommand(w.runner.request.Job))}
}

func (w *pageWindow) receiveProgress(signals workflow.ReceiveChannel, _ bool) {
	var progress activities.PageProgress
	signals.ReceiveAsync(&progress)
	for _, page := range w.runner.running {
		if page.task.Number == progress.Number && page.task.Page.MayDelete == 0 {
			page.counts = progress.Counts
		}
	}
}
