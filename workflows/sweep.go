package workflows

import (
	"fmt"

	"go.temporal.io/sdk/workflow"

	"trino2es/activities"
	"trino2es/internal/run"
)

// sweep has the guard decide on all of the run's deletes, and carries them out. It runs only after every page has
// succeeded, so that max_deletes applies to the run as a whole.
func (r *runner) sweep(ctx workflow.Context) error {
	s, plan, result := &r.state, *r.state.Plan, &r.state.Result
	// After widen, the second pass counts the rows that the first pass wrote as unchanged. Count them as written.
	again := min(s.WrittenBefore, result.Unchanged)
	result.Written, result.Unchanged, s.WrittenBefore = result.Written+again, result.Unchanged-again, 0

	if s.Guarded || !plan.MayFindExtras(result.Counts) {
		return nil
	}
	var extras run.Extras
	r.enter(ctx, "looking for documents with no row")
	err := execute(forStep(ctx, r.request.Job, "Find documents with no row"), steps.FindExtras, r.counted(), &extras)
	if err != nil {
		return err
	}
	if extras.Doubt != "" {
		return r.widen(ctx, extras.Doubt)
	}
	verdict := plan.Guard(result.Counts, extras)
	s.Guarded, s.Left = true, verdict.Left
	if plan.Kind == run.Verify {
		result.Extra += extras.Count + extras.Copies
	}
	if plan.Kind == run.Verify || verdict.Left > 0 {
		r.keep(run.SampleExtra, extras.Samples)
	}
	switch {
	case plan.Kind == run.Verify && plan.DryRun:
		result.Extra -= extras.Foreign // they stay, so Finish counts them
		return nil
	case plan.DryRun:
		r.previewDeletes(verdict)
		return nil
	case verdict.Fails:
		return &stop{verdict.Refusal, r.wayPastTheGuard(verdict, resumeCommand(plan.Job))}
	case verdict.Refusal != "":
		s.Refused = true
		r.flaw(verdict.Refusal + ". " + r.wayPastTheGuard(verdict, "trino2es backfill "+shellName(plan.Job)))
	}
	s.Pages, s.Dropping = s.Dropping, nil
	return r.deleteExtras(ctx, verdict.Sweep)
}

func (r *runner) previewDeletes(verdict run.Verdict) {
	doomed := max(verdict.Sweep.Count, verdict.Needed) + verdict.Sweep.Copies
	if doomed == 0 {
		return
	}
	r.state.Result.Deleted = doomed
	if r.state.Plan.Sweeps() { // what the guard would keep is among those
		r.state.Left = 0
	}
	r.keep(run.SampleDelete, verdict.Sweep.Samples)
	if verdict.Refusal != "" {
		r.warn("a real run would fail: " + verdict.Refusal)
	}
}

func (r *runner) wayPastTheGuard(verdict run.Verdict, command string) string {
	allow := fmt.Sprintf("the source is right, run: %s --allow-deletes %d", command, verdict.Needed)
	if r.state.Plan.DeletesMissing() && verdict.Needed > verdict.Sweep.Marked+verdict.Dropped {
		return "If documents should outlive their rows, as in a moving window, set delete_missing: false. If they should go and " + allow
	}
	return "If " + allow
}

func (r *runner) deleteExtras(ctx workflow.Context, extras run.Extras) error {
	doomed := extras.Count + extras.Copies
	if doomed == 0 {
		return nil
	}
	r.enter(ctx, "deleting")
	var deleted int64
	summary := fmt.Sprintf("Delete %s documents", run.Number(doomed))
	in := activities.SweepInput{Plan: *r.state.Plan, Extras: extras}
	err := execute(forStep(ctx, r.request.Job, summary), steps.Sweep, in, &deleted)
	if at, ok := checkpointOf(err); ok {
		deleted = at.Counts.Deleted
	}
	r.state.Result.Deleted += deleted
	r.state.Effect.Net -= max(deleted, doomed)
	// If the second look found other documents than the first, the sums will not add up, and no witness is left.
	r.state.Effect.Sums.Remove(extras.Doomed)
	return err
}

// widen goes through the pages again, over every row.
func (r *runner) widen(ctx workflow.Context, because string) error {
	s := &r.state
	s.Plan.Scope, s.Plan.Untouched, s.Plan.Comparison = nil, nil, run.Comparison{Compared: run.ComparedEverything, Because: because}
	s.WrittenBefore, s.PagesDone, s.Dropping = s.Result.Written, 0, nil
	s.Result.Counts, s.Result.Comparison, s.Result.Pages, s.Result.PagesSkipped = run.Counts{}, s.Plan.Comparison, 0, 0
	if err := r.survey(ctx, nil); err != nil {
		return err
	}
	if err := r.syncPages(ctx); err != nil {
		return err
	}
	return r.sweep(ctx)
}

// reportLeft counts in the result the documents that stay though they should not, and says what would remove them.
// left are ours; the result has the foreign ones already.
func (r *runner) reportLeft(left int64) {
	plan, result := r.state.Plan, &r.state.Result
	var foreign int64
	if plan.ReportsMissing() && !plan.DryRun { // a dry run has not replaced the foreign documents that do have rows
		foreign = result.Foreign
	}
	if plan.Kind != run.Verify {
		result.Extra = left + foreign
	}
	switch {
	case left+foreign == 0:
	case plan.ReportsMissing():
		r.flaw(run.UndecidedFlaw(left+foreign, foreign))
	case !r.state.Refused:
		r.flaw(fmt.Sprintf("documents that are still to be deleted: %s; run: trino2es backfill %s", run.Number(left), shellName(plan.Job)))
	}
}

func (r *runner) flaw(text string) { r.state.Result.Flaws = append(r.state.Result.Flaws, text) }
