package activities

import (
	"context"
	"errors"
	"time"

	"go.temporal.io/sdk/temporal"

	"trino2es/internal/fault"
	"trino2es/internal/job"
	"trino2es/internal/run"
)

// The types of the activities' errors.
const (
	// InvalidJob has a job.Mistake as its first detail. The others have a run.Checkpoint, if the step keeps one.
	// A run's first step adds its servers.
	InvalidJob = "InvalidJob"
	Permanent  = "Permanent"
	Transient  = "Transient"
	// NewerPlan is no failure of the step: this worker leaves it to another.
	NewerPlan = "NewerPlan"
)

const maxMessageBytes = 2000

func classify(ctx context.Context, err error, details ...any) error {
	if err == nil {
		return nil
	}
	if ctx.Err() != nil {
		return temporal.NewCanceledError(details...)
	}
	message := run.Clip(err.Error(), maxMessageBytes)
	if mistake, ok := errors.AsType[*job.Mistake](err); ok {
		rest := details[min(1, len(details)):]
		return temporal.NewNonRetryableApplicationError(message, InvalidJob, nil, append([]any{mistake}, rest...)...)
	}
	if errors.Is(err, run.ErrNewerPlan) {
		time.Sleep(time.Second) // the workflow starts the step again at once when its attempts are used up
		return temporal.NewApplicationError(message, NewerPlan, details...)
	}
	if fault.IsPermanent(err) {
		return temporal.NewNonRetryableApplicationError(message, Permanent, nil, details...)
	}
	return temporal.NewApplicationError(message, Transient, details...)
}
