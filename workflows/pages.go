package workflows

import (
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
	// rowsRead are those of all the page's activities and attempts.
	rowsRead int64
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
	for {
		for w.failure == nil && r.mayStartPage(ctx) {
			w.start(r.nextPage())
		}
		if len(r.running) == 0 {
			return w.failure
		}
		r.enter(ctx, "syncing pages")
		w.selector.Select(ctx)
	}
}

func (r *runner) mayStartPage(ctx workflow.Context) bool {
	return len(r.state.Pages) > 0 && len(r.running) < r.state.Plan.PagesAtOnce() && !r.historyIsFull(ctx)
}

// nextPage moves a page from those that wait to those that run.
func (r *runner) nextPage() *runningPage {
	s := &r.state
	sideBySide := min(s.Plan.PagesAtOnce(), len(r.running)+len(s.Pages))
	s.PagesStarted++
	r.pagesHere++
	page := &runningPage{task: run.PageTask{
		Plan:          *s.Plan,
		Page:          s.Pages[0],
		Number:        s.PagesStarted,
		DocsPerSecond: float64(r.request.Job.Limits().DocsPerSecond) / float64(sideBySide),
	}}
	s.Pages = s.Pages[1:]
	r.running = append(r.running, page)
	return page
}

func (w *pageWindow) start(page *runningPage) {
	s := &w.runner.state
	if s.Fetching.IsZero() {
		s.Fetching = workflow.Now(w.ctx)
	}
	future := workflow.ExecuteActivity(forPage(w.ctx, page.task, s.Large), steps.SyncPage, page.task)
	w.selector.AddFuture(future, func(workflow.Future) {
		var outcome run.PageOutcome
		err := future.Get(w.ctx, &outcome)
		if at, ok := checkpointOf(err); ok {
			page.counts = at.Counts
			outcome.Checkpoint = at
		}
		page.rowsRead = max(page.rowsRead, outcome.RowsRead)
		s.noteReads(outcome.AtVersion)
		if err == nil {
			page.counts = outcome.Counts
			page.effect = outcome.Effect
		}
		if err == nil && page.task.Page.MayDelete == 0 {
			err = s.CheckRejected(*s.Plan, outcome.Counts)
		}
		// The page's worker is too old for the plan, or is stopping. A new activity saves the attempts for real faults.
		wasHandedBack := wasLeft(err) || (err == nil && outcome.Unfinished)
		if wasHandedBack && w.failure == nil {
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
	s.AddPage(page.task.Page, page.counts, page.effect)
	s.Result.RowsRead += page.rowsRead
	if isSecondRead := page.task.Page.MayDelete > 0; isSecondRead {
		return
	}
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

func (w *pageWindow) receiveProgress(signals workflow.ReceiveChannel, _ bool) {
	var progress activities.PageProgress
	signals.ReceiveAsync(&progress)
	for _, page := range w.runner.running {
		if page.task.Number == progress.Number && page.task.Page.MayDelete == 0 {
			page.counts = progress.Counts
		}
	}
}
