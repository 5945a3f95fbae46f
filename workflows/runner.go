package workflows

import (
	"errors"
	"time"

	"go.temporal.io/sdk/workflow"

	"trino2es/activities"
	"trino2es/internal/report"
	"trino2es/internal/run"
)

// steps gives the activities' names; it is never called.
var steps *activities.Activities

var errContinue = errors.New("continue as new")

// State is what a run carries across continue-as-new.
type State struct {
	// Plan is nil until the job has been prepared. It is carried without its request, as RunInput has that.
	Plan *run.Plan `json:"plan,omitzero"`
	report.Totals
	Started time.Time `json:"started"`

	// Pages are those yet to start, and Later the ranges yet to survey.
	Pages []run.Page  `json:"pages,omitzero"`
	Later []run.Range `json:"later,omitzero"`
	// Dropping are the pages to read again if the guard allows it, to delete the documents of their dropped rows.
	Dropping []run.Page `json:"dropping,omitzero"`
	// Guarded means that the guard has decided on the run's deletes.
	Guarded bool `json:"guarded,omitzero"`
	// Large sends the pages to the queue for large runs.
	Large bool `json:"large,omitzero"`

	TotalRows    int64 `json:"total_rows"`
	PagesStarted int   `json:"pages_started"`
	PagesDone    int   `json:"pages_done"`
	// Fetching is when the first page began, and Fetched the rows that pages have read since.
	Fetching time.Time `json:"fetching,omitzero"`
	Fetched  int64     `json:"fetched,omitzero"`
}

// noteReads takes in whether a step's reads were all of the plan's version.
func (s *State) noteReads(atVersion bool) { s.Plan.Next.AtVersion = s.Plan.Next.AtVersion && atVersion }

type runner struct {
	request run.Request
	state   State
	phase   string
	// known is what the run was handed of the index's freshness.
	known run.Freshness
	// observed is what a tick has learnt of the query.
	observed *run.Observed
	// running are the pages in progress.
	running []*runningPage
	// pagesHere counts the pages started since the last continue-as-new.
	pagesHere int
	// now is the time of the last event, for queries, which have no clock.
	now time.Time
}

func newRunner(ctx workflow.Context, in RunInput) *runner {
	r := &runner{request: in.Request, observed: in.Observed, now: workflow.Now(ctx)}
	if in.State != nil {
		r.state = *in.State
		requireKnown(r.state.Plan)
		return r
	}
	execution := workflow.GetInfo(ctx).WorkflowExecution
	prior := priorOf(ctx, in.Job.Name)
	r.known = prior.Freshness
	r.state.Started = r.now
	r.state.Result = run.Result{
		Job:        in.Job.Name,
		Index:      in.Job.Index,
		Kind:       in.Kind,
		DryRun:     in.DryRun,
		Ranged:     in.IsRanged(),
		WorkflowID: execution.ID,
		RunID:      execution.RunID,
		RowsRead:   prior.RowsRead,
	}
	return r
}

// introduce sets the memo, so that the run can be found by its job's name however it was started. It also
// registers the progress query.
func (r *runner) introduce(ctx workflow.Context) error {
	if workflow.GetInfo(ctx).Memo.GetFields()[MemoKind] == nil {
		if err := workflow.UpsertMemo(ctx, Memo(r.request)); err != nil {
			return err
		}
	}
	return workflow.SetQueryHandler(ctx, ProgressQuery, func() (run.Progress, error) { return r.progress(), nil })
}

func (r *runner) run(ctx workflow.Context) (run.Result, error) {
	if err := r.introduce(ctx); err != nil {
		return r.end(ctx, err)
	}
	if r.request.Kind == run.Rollback {
		return r.end(ctx, r.rollBack(ctx))
	}
	err := r.takeSteps(ctx)
	if errors.Is(err, errContinue) {
		r.state.Plan.Request = run.Request{}
		next := RunInput{Request: r.request, State: &r.state}
		return run.Result{}, workflow.NewContinueAsNewError(ctx, TypeOf(r.request.Kind), next)
	}
	return r.end(ctx, err)
}

// takeSteps has the order of every run but a rollback. After continue-as-new it goes on with the pages.
func (r *runner) takeSteps(ctx workflow.Context) error {
	if r.state.Plan == nil {
		if err := r.prepare(ctx); err != nil {
			return err
		}
		if r.state.Plan.EndsRun() {
			return nil
		}
		if err := r.survey(ctx, nil); err != nil {
			return err
		}
	}
	if err := r.syncPages(ctx); err != nil {
		return err
	}
	if err := r.deleteExtras(ctx); err != nil {
		return err
	}
	// If an ingest pipeline dropped rows that have documents, deleteExtras has queued their pages again to delete those.
	if err := r.syncPages(ctx); err != nil {
		return err
	}
	return r.finish(ctx)
}

func (r *runner) prepare(ctx workflow.Context) error {
	var plan run.Plan
	r.enter(ctx, "preparing")
	in := activities.PrepareInput{Request: r.request, RunID: r.state.Result.RunID, Expected: launchOf(ctx).Expected, Observed: r.observed}
	if err := workflow.ExecuteActivity(forPrepare(ctx, r.request.Job), steps.Prepare, in).Get(ctx, &plan); err != nil {
		return r.failedToPlan(err)
	}
	r.take(&plan)
	return nil
}

func (r *runner) take(plan *run.Plan) {
	requireKnown(plan)
	if plan.Index.UUID != "" {
		plan.Index.AsOf = r.known.Then(plan.Index.Freshness()).AsOf
	}
	r.state.Plan = plan
	r.state.Result.RowsRead += plan.RowsRead
	r.state.AddPlan(*plan)
}

func (r *runner) survey(ctx workflow.Context, within *run.Range) error {
	s := &r.state
	summary := "Find the pages that differ"
	if within != nil {
		summary += ": " + codeSpan(run.Clip(within.String(), 120))
	}
	var survey run.Survey
	r.enter(ctx, "surveying")
	in := activities.SurveyInput{Plan: *s.Plan, Within: within}
	if err := r.execute(forStep(ctx, r.request.Job, summary), steps.Survey, in, &survey); err != nil {
		return err
	}
	if within == nil {
		s.TotalRows = survey.Rows
		s.Large = survey.IsLarge() || r.request.Job.DocsPerSecond > 0
	}
	if survey.ByHash {
		s.Plan.PageByHash()
	}
	s.Pages = append(s.Pages, survey.Pages...)
	s.Later = append(survey.Later, s.Later...)
	s.AddSurvey(survey)
	s.noteReads(survey.AtVersion)
	return nil
}

func (r *runner) finish(ctx workflow.Context) error {
	var closing run.Closing
	r.enter(ctx, "finishing")
	in := r.counted()
	in.Plan = r.state.ForLastStep(in.Plan)
	if err := r.execute(forStep(ctx, r.request.Job, "Refresh and conclude"), steps.Finish, in, &closing); err != nil {
		return err
	}
	r.state.AddClosing(*r.state.Plan, closing)
	return nil
}

// countFailed takes in the rows that were read for a step that failed, if it said so.
func (r *runner) countFailed(err error) {
	at, _ := checkpointOf(err)
	r.state.Result.RowsRead += at.RowsRead
}

func (r *runner) counted() activities.CountedInput {
	return activities.CountedInput{Plan: *r.state.Plan, Counts: r.state.Counts(), Effect: r.state.Effect}
}
