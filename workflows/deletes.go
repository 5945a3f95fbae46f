package workflows

import (
	"fmt"

	"go.temporal.io/sdk/workflow"

	"trino2es/activities"
	"trino2es/internal/decide"
	"trino2es/internal/run"
)

// deleteExtras counts what should go, has the guard decide, and deletes it. It runs only after every page has
// succeeded, so that max_deletes applies to the run as a whole.
func (r *runner) deleteExtras(ctx workflow.Context) error {
	s, plan := &r.state, *r.state.Plan
	s.EndPages()
	if s.Guarded || !decide.MayHaveExtras(plan, s.Counts()) {
		return nil
	}
	var extras run.Extras
	r.enter(ctx, "looking for documents with no row")
	err := r.execute(forStep(ctx, plan.Job, "Find documents with no row"), steps.FindExtras, r.counted(), &extras)
	if err != nil {
		return err
	}
	s.Result.RowsRead += extras.RowsRead
	s.noteReads(extras.AtVersion)
	if extras.Doubt != "" {
		return r.startOver(ctx, decide.Widen(plan, extras.Doubt))
	}

	verdict := decide.Guard(plan, s.Counts(), extras)
	s.Guarded = true
	if err := s.AddVerdict(plan, extras, verdict); err != nil || !plan.Writes() {
		return err
	}
	s.Pages = s.Dropping
	s.Dropping = nil
	return r.sweep(ctx, verdict.Sweep)
}

func (r *runner) sweep(ctx workflow.Context, extras run.Extras) error {
	if extras.Total() == 0 {
		return nil
	}
	r.enter(ctx, "deleting")
	var swept run.Swept
	summary := fmt.Sprintf("Delete %s documents", run.Number(extras.Total()))
	in := activities.SweepInput{Plan: *r.state.Plan, Extras: extras}
	err := r.execute(forStep(ctx, r.request.Job, summary), steps.Sweep, in, &swept)
	if at, ok := checkpointOf(err); ok {
		swept.Deleted = at.Counts.Deleted
	}
	r.state.noteReads(false) // a sweep reads too often for the details to be worth fetching
	r.state.AddSweep(extras, swept.Deleted)
	r.state.Result.RowsRead += swept.RowsRead
	return err
}

// startOver takes the steps from the survey to the deletes again, by a wider plan.
func (r *runner) startOver(ctx workflow.Context, plan run.Plan) error {
	s := &r.state
	s.Plan = &plan
	s.PagesDone = 0
	s.Dropping = nil
	s.StartOver(plan)
	if err := r.survey(ctx, nil); err != nil {
		return err
	}
	if err := r.syncPages(ctx); err != nil {
		return err
	}
	return r.deleteExtras(ctx)
}
