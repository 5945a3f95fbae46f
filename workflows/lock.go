package workflows

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"trino2es/activities"
	"trino2es/internal/run"
)

// turnWait is how long a run waits for other jobs' syncs of the same index.
const turnWait = 10 * time.Minute

// delegate takes the index's lock by running the request as a child under the writer's id.
func (r *runner) delegate(ctx workflow.Context) (run.Result, error) {
	j, id := r.request.Job, WriterID(r.request.Job)
	r.phase = "running as " + id
	if err := r.introduce(ctx); err != nil {
		return r.end(ctx, err)
	}
	workflow.SetCurrentDetails(ctx, "The work and its progress are in the child workflow "+escape(id)+".")
	asChild := workflow.WithChildOptions(ctx, workflow.ChildWorkflowOptions{
		WorkflowID:          id,
		WaitForCancellation: true,
		StaticSummary:       Summary(j),
		StaticDetails:       Details(j),
		Memo:                r.childMemo(),
	})
	for pause := time.Second; ; pause = min(pause*3/2, 15*time.Second) {
		var result run.Result
		in := RunInput{Request: r.request, Observed: r.observed}
		r.observed = nil // whoever holds the lock may move the job past it
		err := workflow.ExecuteChildWorkflow(asChild, TypeOf(r.request.Kind), in).Get(ctx, &result)
		if err == nil {
			workflow.SetCurrentDetails(ctx, describeEnd(result))
			return result, nil
		}
		// The child has reported its end. Its own error goes first, in place of "child workflow failed".
		if failure, ok := errors.AsType[*temporal.ApplicationError](err); ok {
			return result, failure
		}
		if _, busy := errors.AsType[*temporal.ChildWorkflowExecutionAlreadyStartedError](err); !busy {
			return r.end(ctx, err)
		}
		if reason := r.reasonToSkip(ctx, id); reason != "" {
			r.state.Result.Skipped = reason
			return r.end(ctx, nil)
		}
		if err := workflow.Sleep(ctx, pause); err != nil {
			return r.end(ctx, err)
		}
	}
}

// reasonToSkip is empty if the lock is worth waiting for. Jobs that share an index and a schedule
// meet at every tick, and skipping could shut the same one out for good.
func (r *runner) reasonToSkip(ctx workflow.Context, id string) string {
	var holder activities.Holder
	err := workflow.ExecuteLocalActivity(forLocal(ctx, "See who writes the index"), "FindHolder", id).Get(ctx, &holder)
	brief := holder.Kind == HoldKind || (holder.Kind == run.Sync && holder.Job != r.request.Job.Name)
	if err == nil && brief && workflow.Now(ctx).Sub(r.state.Started) < turnWait {
		return ""
	}
	return fmt.Sprintf("another run (a %s of %s) is writing %s, as the workflow %s",
		cmp.Or(holder.Kind, "run"), cmp.Or(holder.Job, "some job"), r.request.Job.Index, id)
}
