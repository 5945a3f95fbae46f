package runs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/temporal"

	"trino2es/internal/run"
	"trino2es/workflows"
)

// ErrForgotten is the error for a run that has passed the namespace's retention.
var ErrForgotten = errors.New("Temporal no longer has the run")

// Outcome is how a run ended.
type Outcome struct {
	Time time.Time
	// Result is nil for a run that left none, such as one that was terminated.
	Result *run.Result
	// Error is empty for a run that completed.
	Error string
}

// Outcome reads a run's last event, which takes one request and does not wait. It returns nil for a
// run that is still going, or that has continued as new.
func (r *Runs) Outcome(ctx context.Context, ref Ref) (*Outcome, error) {
	events := r.Client.GetWorkflowHistory(ctx, ref.WorkflowID, ref.RunID, false, enums.HISTORY_EVENT_FILTER_TYPE_CLOSE_EVENT)
	if !events.HasNext() {
		return nil, nil
	}
	event, err := events.Next()
	if _, gone := errors.AsType[*serviceerror.NotFound](err); gone {
		return nil, ErrForgotten
	}
	if err != nil {
		return nil, fmt.Errorf("Temporal did not give the history of %s: %w", ref.WorkflowID, err)
	}
	o := &Outcome{Time: event.GetEventTime().AsTime()}
	result := run.Result{}
	payloads := converter.GetDefaultDataConverter()
	// A payload that is no result leaves Status empty.
	switch event.GetEventType() {
	case enums.EVENT_TYPE_WORKFLOW_EXECUTION_COMPLETED:
		_ = payloads.FromPayloads(event.GetWorkflowExecutionCompletedEventAttributes().GetResult(), &result)
	case enums.EVENT_TYPE_WORKFLOW_EXECUTION_FAILED:
		failure := event.GetWorkflowExecutionFailedEventAttributes().GetFailure()
		result, _ = workflows.ResultOf(temporal.GetDefaultFailureConverter().FailureToError(failure))
		o.Error = cmp.Or(failure.GetMessage(), "the run failed")
	case enums.EVENT_TYPE_WORKFLOW_EXECUTION_CANCELED:
		_ = payloads.FromPayloads(event.GetWorkflowExecutionCanceledEventAttributes().GetDetails(), &result)
		o.Error = "the run was cancelled"
	case enums.EVENT_TYPE_WORKFLOW_EXECUTION_TERMINATED:
		o.Error = "the run was terminated"
	case enums.EVENT_TYPE_WORKFLOW_EXECUTION_TIMED_OUT:
		o.Error = "the run timed out"
	default:
		return nil, nil
	}
	if result.Status != "" {
		o.Result = &result
		o.Error = cmp.Or(result.Error, o.Error)
	}
	return o, nil
}
