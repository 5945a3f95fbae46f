package status

import (
	"cmp"
	"context"
	"errors"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/temporal"

	"trino2es/internal/run"
	"trino2es/workflows"
)

func (r *reader) keepLater(ctx context.Context, kept **Ended, e *execution) (err error) {
	if e != nil && (*kept == nil || e.GetCloseTime().AsTime().After((*kept).Time)) {
		*kept, err = r.outcome(ctx, e)
	}
	return err
}

// outcome says how a run ended. It asks Temporal once for each run.
func (r *reader) outcome(ctx context.Context, e *execution) (*Ended, error) {
	if known, ok := r.outcomes.Load(refOf(e)); ok {
		return known.(*Ended), nil
	}
	ended, err := r.fetchOutcome(ctx, e)
	if err == nil {
		r.outcomes.Store(ended.Ref, ended)
	}
	return ended, err
}

func (r *reader) fetchOutcome(ctx context.Context, e *execution) (*Ended, error) {
	ended := &Ended{Ref: refOf(e), Time: e.GetCloseTime().AsTime()}
	var result run.Result
	err := r.client.GetWorkflow(ctx, ended.WorkflowID, ended.RunID).Get(ctx, &result)
	if err == nil {
		ended.Result = &result
		return ended, nil
	}
	if _, ok := errors.AsType[*temporal.WorkflowExecutionError](err); !ok {
		return ended, unlessGone(err)
	}
	if result, ok := workflows.ResultOf(err); ok {
		ended.Result = &result
		ended.Error = result.Error
	}
	ended.Error = cmp.Or(ended.Error, causeOf(err))
	return ended, nil
}

func causeOf(err error) string {
	if failure, ok := errors.AsType[*temporal.ApplicationError](err); ok {
		return failure.Message()
	}
	switch {
	case temporal.IsCanceledError(err):
		return "the run was cancelled"
	case temporal.IsTerminatedError(err):
		return "the run was terminated"
	case temporal.IsTimeoutError(err):
		return "the run timed out"
	}
	return errors.Unwrap(err).Error()
}

// unlessGone drops the error for a run that has passed the namespace's retention.
func unlessGone(err error) error {
	if _, gone := errors.AsType[*serviceerror.NotFound](err); gone {
		return nil
	}
	return err
}
