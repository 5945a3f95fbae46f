package workflows

import (
	"errors"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"trino2es/activities"
	"trino2es/internal/run"
)

// During an upgrade, old and new workers share a task queue. An old one leaves a newer plan alone, both as
// a workflow and as a step, and the run goes on when a new one takes the task.

// requireKnown keeps this worker from passing a plan on without the fields that it does not know.
// A panic fails only the workflow task, which Temporal then offers to the workers again.
func requireKnown(plan *run.Plan) {
	if plan.Version > run.PlanVersion {
		panic(run.ErrNewerPlan)
	}
}

// wasLeft reports whether a step's last attempt went to a worker that is too old for it.
func wasLeft(err error) bool {
	failure, ok := errors.AsType[*temporal.ApplicationError](err)
	return ok && failure.Type() == activities.NewerPlan
}

// execute carries out a step that works from the plan, however often old workers leave it.
func (r *runner) execute(ctx workflow.Context, step, input, output any) error {
	for {
		if err := workflow.ExecuteActivity(ctx, step, input).Get(ctx, output); !wasLeft(err) {
			r.countFailed(err)
			return err
		}
	}
}
