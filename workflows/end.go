package workflows

import (
	"errors"
	"strings"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"trino2es/activities"
	"trino2es/internal/job"
	"trino2es/internal/report"
	"trino2es/internal/run"
)

// runFailed is the type of a failed run's error, unless that is activities.InvalidJob.
const runFailed = "RunFailed"

// end gives a run its result. A failure carries the result as its first detail, and leads with the cause.
func (r *runner) end(ctx workflow.Context, err error) (run.Result, error) {
	result := r.state.Result
	result.Status = run.Completed
	result.Seconds = float64(workflow.Now(ctx).Sub(r.state.Started).Milliseconds()) / 1000
	mistake := MistakeOf(err)
	cancelled := ctx.Err() != nil && temporal.IsCanceledError(err)
	if err != nil {
		result.Status = run.Failed
		result.Error = explain(r.request, err, mistake)
	}
	r.state.Result = result
	r.phase = result.Status
	workflow.SetCurrentDetails(ctx, describeEnd(result))

	reporting, _ := workflow.NewDisconnectedContext(ctx)
	reporting = forLocal(reporting, "Log and count the run")
	_ = workflow.ExecuteLocalActivity(reporting, "Report", result).Get(reporting, nil) // a lost metric is no reason to fail

	switch {
	case err == nil:
		return result, nil
	case cancelled:
		return result, temporal.NewCanceledError(result)
	case mistake != nil:
		return result, temporal.NewNonRetryableApplicationError(result.Error, activities.InvalidJob, nil, result, mistake)
	}
	return result, temporal.NewNonRetryableApplicationError(result.Error, runFailed, nil, result)
}

func explain(request run.Request, err error, mistake *job.Mistake) string {
	cause := err.Error()
	next := "To carry on, run: " + report.Command("resume", request.Job)
	failure, failed := errors.AsType[*temporal.ApplicationError](err)
	limit, stopped := errors.AsType[*report.Stop](err)
	switch {
	case mistake != nil:
		return mistake.Error() + ". Correct the job, and try it with `trino2es check`"
	case stopped:
		next = limit.Next
	case temporal.IsCanceledError(err):
		cause = "the run was cancelled"
	case temporal.IsTerminatedError(err):
		cause = "the run was terminated"
	case temporal.IsTimeoutError(err):
		cause = "a step's worker stopped answering, on its last attempt; see whether workers are being killed, or cannot reach Temporal"
	case failed:
		cause = failure.Message()
	}
	if request.DryRun || request.Kind == run.Rollback {
		return cause
	}
	return strings.TrimSuffix(cause, ".") + ". " + next
}

// checkpointOf returns how far a failed step got, if it said so.
func checkpointOf(err error) (at run.Checkpoint, ok bool) {
	if timeout, ok := errors.AsType[*temporal.TimeoutError](err); ok {
		ok = timeout.LastHeartbeatDetails(&at) == nil
		return at, ok
	}
	if cancel, ok := errors.AsType[*temporal.CanceledError](err); ok {
		ok = cancel.Details(&at) == nil
		return at, ok
	}
	failure, ok := errors.AsType[*temporal.ApplicationError](err)
	ok = ok && failure.Type() != activities.InvalidJob && failure.Details(&at) == nil
	return at, ok
}

// MistakeOf returns the mistake in the job that a step or a run failed of, or nil.
func MistakeOf(err error) *job.Mistake {
	if mistake, ok := errors.AsType[*job.Mistake](err); ok {
		return mistake
	}
	failure, ok := errors.AsType[*temporal.ApplicationError](err)
	if !ok || failure.Type() != activities.InvalidJob {
		return nil
	}
	var mistake job.Mistake
	details := []any{&mistake}
	if _, ofStep := errors.AsType[*temporal.ActivityError](err); !ofStep {
		details = []any{new(run.Result), &mistake}
	}
	if failure.Details(details...) != nil {
		return nil
	}
	return &mistake
}

// ResultOf returns the result in the error of a failed or cancelled run.
func ResultOf(err error) (result run.Result, ok bool) {
	if failure, failed := errors.AsType[*temporal.ApplicationError](err); failed {
		ok = failure.Details(&result) == nil
	} else if cancel, cancelled := errors.AsType[*temporal.CanceledError](err); cancelled {
		ok = cancel.Details(&result) == nil
	}
	return result, ok && result.Status != ""
}
