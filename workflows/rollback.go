package workflows

import (
	"go.temporal.io/sdk/workflow"

	"trino2es/activities"
)

// rollBack is all of a rollback, which reads no rows.
func (r *runner) rollBack(ctx workflow.Context) error {
	j := r.request.Job
	var plan activities.RollbackPlan
	r.enter(ctx, "preparing")
	planning := workflow.ExecuteActivity(forPrepare(ctx, j), steps.PlanRollback, j, launchOf(ctx).Expected)
	if err := planning.Get(ctx, &plan); err != nil {
		return r.failedToPlan(err)
	}
	r.state.NameServers(plan.Servers)
	if r.request.DryRun {
		r.state.Result.Rollback = &plan.Generations
		return nil
	}
	// From here on the older generation may be the one that serves, even if the step fails.
	r.state.Result.Freshness = plan.Known
	var warnings []string
	r.enter(ctx, "rolling back")
	in := activities.RollBackInput{Job: j, Plan: plan.Generations, Servers: plan.Servers}
	if err := workflow.ExecuteActivity(forStep(ctx, j, "Move the aliases back"), steps.RollBack, in).Get(ctx, &warnings); err != nil {
		return err
	}
	r.state.Result.Rollback = &plan.Generations
	r.state.Warn(warnings...)
	return nil
}
