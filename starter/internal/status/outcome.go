package status

import (
	"context"
	"errors"
	"time"

	"trino2es/starter/internal/runs"
)

// outcome says how a run ended, and asks Temporal once for each. It returns nil for a run that goes on.
func (r *Reader) outcome(ctx context.Context, ref Ref) (*Ended, error) {
	if known, ok := r.outcomes.Load(ref); ok {
		return known.(*Ended), nil
	}
	o, err := r.Runs.Outcome(ctx, ref)
	if o == nil {
		return nil, err
	}
	ended := &Ended{Ref: ref, Time: o.Time, Result: o.Result, Error: o.Error}
	r.outcomes.Store(ref, ended)
	return ended, nil
}

// listedOutcome is outcome for a run that is known to have ended. If Temporal has forgotten it since, it has no result.
func (r *Reader) listedOutcome(ctx context.Context, e *runs.Execution) (*Ended, error) {
	ended, err := r.outcome(ctx, e.Ref)
	if ended == nil && (err == nil || errors.Is(err, runs.ErrForgotten)) {
		return &Ended{Ref: e.Ref, Time: e.Ended}, nil
	}
	return ended, err
}

// latestRun is a run that has ended, and whose outcome is read only if no later one turns up.
type latestRun struct{ *runs.Execution }

func (l latestRun) isAfter(t time.Time) bool { return l.Execution != nil && l.Ended.After(t) }

func (l *latestRun) keepLater(e *runs.Execution) {
	if e != nil && (l.Execution == nil || e.Ended.After(l.Ended)) {
		l.Execution = e
	}
}

func (r *Reader) read(ctx context.Context, l latestRun) (*Ended, error) {
	if l.Execution == nil {
		return nil, nil
	}
	return r.listedOutcome(ctx, l.Execution)
}
