package workflows

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"go.temporal.io/sdk/workflow"

	"trino2es/activities"
	"trino2es/internal/run"
)

// steps gives the activities' names; it is never called.
var steps *activities.Activities

var errContinue = errors.New("continue as new")

// State is what a run carries across continue-as-new.
type State struct {
	// Plan is nil until the job has been prepared. Its request is left out, as RunInput has it.
	Plan    *run.Plan  `json:"plan,omitzero"`
	Result  run.Result `json:"result"`
	Started time.Time  `json:"started"`
	// Pages are those yet to start, and Later the ranges yet to survey.
	Pages []run.Page  `json:"pages,omitzero"`
	Later []run.Range `json:"later,omitzero"`
	// Dropping are the pages to read again if the guard allows it, to delete the documents of their dropped rows.
	Dropping []run.Page `json:"dropping,omitzero"`
	// Guarded means that the guard has decided, and Refused that it said no. Left counts the extras that must stay.
	Guarded bool  `json:"guarded,omitzero"`
	Refused bool  `json:"refused,omitzero"`
	Left    int64 `json:"left,omitzero"`

	TotalRows    int64 `json:"total_rows"`
	PagesStarted int   `json:"pages_started"`
	PagesDone    int   `json:"pages_done"`
	// Fetching is when the first page began, and Fetched the rows that pages have read since.
	Fetching time.Time `json:"fetching,omitzero"`
	Fetched  int64     `json:"fetched,omitzero"`
	// Large sends the pages to the queue for large runs.
	Large bool `json:"large,omitzero"`
	// Effect is what the run's writes have done to the index.
	Effect run.Effect `json:"effect,omitzero"`
	// WrittenBefore counts the rows that the run wrote before it found that it must compare everything.
	WrittenBefore int64 `json:"written_before,omitzero"`
}

type runner struct {
	request run.Request
	state   State
	phase   string
	// running are the pages in progress.
	running []*runningPage
	// pagesHere counts the pages started since the last continue-as-new.
	pagesHere int
	// now is the time of the last event, for queries, which have no clock.
	now time.Time
}

func newRunner(ctx workflow.Context, in RunInput) *runner {
	r := &runner{request: in.Request, now: workflow.Now(ctx)}
	if in.State != nil {
		r.state = *in.State
		requireKnown(r.state.Plan)
		r.state.Plan.Request = in.Request
		return r
	}
	execution := workflow.GetInfo(ctx).WorkflowExecution
	r.state.Started = r.now
	r.state.Result = run.Result{
		Job: in.Job.Name, Index: in.Job.Index, Kind: in.Kind, DryRun: in.DryRun, Ranged: in.IsRanged(),
		WorkflowID: execution.ID, RunID: execution.RunID,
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
	err := r.introduce(ctx)
	if err != nil {
		return r.end(ctx, err)
	}
	if r.request.Kind == run.Rollback {
		return r.end(ctx, r.rollBack(ctx))
	}
	for _, step := range []func(workflow.Context) error{r.prepare, r.syncPages, r.sweep, r.syncPages, r.finish} {
		if err = step(ctx); err != nil || r.endsWithPlan() {
			break
		}
	}
	if errors.Is(err, errContinue) {
		r.state.Plan.Request = run.Request{}
		return run.Result{}, workflow.NewContinueAsNewError(ctx, TypeOf(r.request.Kind), RunInput{Request: r.request, State: &r.state})
	}
	return r.end(ctx, err)
}

func (r *runner) endsWithPlan() bool {
	return r.state.Plan != nil && (r.request.PreviewOnly || r.state.Plan.Idle != nil)
}

// take stores a plan in the run's state. An idle run's plan also holds its whole result.
func (r *runner) take(plan *run.Plan) {
	requireKnown(plan)
	result := &r.state.Result
	r.state.Plan, result.Comparison, result.Rebuild = plan, plan.Comparison, plan.Rebuild
	result.Flaws = plan.Flaws
	r.nameServers(plan.Servers)
	r.warn(plan.Warnings...)
	if plan.Idle != nil {
		result.Rows, result.Unchanged, result.Foreign, result.Cursor = plan.Idle.Rows, plan.Idle.Rows, plan.Idle.Foreign, plan.NextCursor
		r.reportLeft(plan.LeftBefore)
		r.warnOfCounts()
	}
}

func (r *runner) prepare(ctx workflow.Context) error {
	if r.state.Plan != nil {
		return nil
	}
	var plan run.Plan
	r.enter(ctx, "preparing")
	in := activities.PrepareInput{Request: r.request, RunID: r.state.Result.RunID, Expected: launchOf(ctx).Expected}
	if err := workflow.ExecuteActivity(forPrepare(ctx, r.request.Job), steps.Prepare, in).Get(ctx, &plan); err != nil {
		return r.failedToPlan(err)
	}
	if r.take(&plan); r.endsWithPlan() {
		return nil
	}
	return r.survey(ctx, nil)
}

func (r *runner) survey(ctx workflow.Context, within *run.Range) error {
	summary := "Compare fingerprints"
	if within != nil {
		summary += ": " + codeSpan(run.Clip(within.String(), 120))
	}
	var survey run.Survey
	r.enter(ctx, "surveying")
	in := activities.SurveyInput{Plan: *r.state.Plan, Within: within}
	if err := execute(forStep(ctx, r.request.Job, summary), steps.Survey, in, &survey); err != nil {
		return err
	}
	s := &r.state
	if within == nil {
		s.TotalRows = survey.Rows
		s.Large = survey.IsLarge() || r.request.Job.DocsPerSecond > 0
	}
	s.Pages, s.Later = append(s.Pages, survey.Pages...), append(survey.Later, s.Later...)
	s.Result.Add(run.Counts{Rows: survey.Unchanged, Unchanged: survey.Unchanged})
	s.Result.Pages += len(survey.Pages) + survey.Skipped
	s.Result.PagesSkipped += survey.Skipped
	r.warn(survey.Warnings...)
	return nil
}

func (r *runner) finish(ctx workflow.Context) error {
	var closing run.Closing
	r.enter(ctx, "finishing")
	if err := execute(forStep(ctx, r.request.Job, "Refresh and conclude"), steps.Finish, r.counted(), &closing); err != nil {
		return err
	}
	result := &r.state.Result
	result.Cursor, result.Foreign, result.Owed = r.state.Plan.NextCursor, closing.Foreign, closing.Owed
	result.Add(run.Counts{Rows: closing.Untouched, Unchanged: closing.Untouched})
	r.warn(closing.Warnings...)
	result.Flaws = append(result.Flaws, closing.Flaws...)
	r.reportLeft(closing.Left)
	// Until a repair stamps them, rows' own documents are among the foreign ones.
	switch {
	case r.request.Kind != run.Verify:
	case r.request.DryRun && result.Unclaimed > 0:
		result.Extra += max(closing.Foreign-result.Unclaimed, 0)
	default:
		result.Extra += closing.Foreign
		r.keep(run.SampleExtra, closing.ForeignSamples)
	}
	r.warnOfCounts()
	return nil
}

func (r *runner) warnOfCounts() {
	result := r.state.Result
	for _, warning := range []struct {
		count int64
		text  string
	}{
		{result.Duplicates, "rows that share a key or an id with another: %s; their pages differ in every run until the key is unique, or latest_by picks one"},
		{result.Rejected - result.Duplicates, "rows that were refused: %s; their pages differ in every run until they go in"},
		{result.Owed - result.Rejected, "rows that an earlier run rejected, and that this one did not read: %s"},
		{result.Superseded, "rows that a newer row of their key has replaced: %s; latest_by says so, and spares reading them"},
		{result.NonFinite, "NaN or infinite values written as null: %s"},
		{result.Foreign, "documents that trino2es did not write, and never deletes: %s"},
	} {
		if warning.count > 0 {
			r.warn(fmt.Sprintf(warning.text, run.Number(warning.count)))
		}
	}
}

func (r *runner) counted() activities.CountedInput {
	in := activities.CountedInput{Plan: *r.state.Plan, Counts: r.state.Result.Counts, Effect: r.state.Effect}
	in.Counts.Extra = r.state.Left
	in.Counts.Samples = nil
	return in
}

func (r *runner) keep(sort string, ids []string) {
	for _, id := range ids {
		r.state.Result.Keep(run.Sample{Sort: sort, ID: id})
	}
}

func (r *runner) warn(warnings ...string) {
	for _, warning := range warnings {
		if !slices.Contains(r.state.Result.Warnings, warning) {
			r.state.Result.Warnings = append(r.state.Result.Warnings, warning)
		}
	}
}
