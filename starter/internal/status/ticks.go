package status

import (
	"context"
	"errors"
	"slices"

	"trino2es/starter/internal/runs"
	"trino2es/starter/internal/schedules"
)

// addTicks reads a schedule's recent ticks, the runs that it started. Only they show the runs that were idle
// or failed before taking the index's lock, and successes older than the namespace's retention.
// It reports whether the last success may be older than the ten ticks that a schedule remembers.
func (r *Reader) addTicks(ctx context.Context, s *subject, schedule schedules.Schedule) (older bool, err error) {
	ticks := schedule.GetInfo().GetRecentActions()
	for _, tick := range slices.Backward(ticks) {
		began := tick.GetActualTime().AsTime()
		if s.success.isAfter(began) {
			return false, nil
		}
		ref := Ref{WorkflowID: tick.GetStartWorkflowResult().GetWorkflowId(), RunID: tick.GetStartWorkflowResult().GetRunId()}
		ended, err := r.outcome(ctx, ref)
		switch {
		case errors.Is(err, runs.ErrForgotten):
			if tick.GetStartWorkflowStatus() == completed {
				s.success.keepLater(&runs.Execution{Ref: ref, Ended: began})
				return false, nil
			}
		case err != nil:
			return false, err
		case ended == nil:
		case ended.isSuccess():
			s.success.keepLater(&runs.Execution{Ref: ref, Ended: ended.Time})
			return false, nil
		case ended.Error != "" && !s.failure.isAfter(began): // a later failure is its child's, which the tick only passed on
			s.failure.keepLater(&runs.Execution{Ref: ref, Ended: ended.Time})
		}
	}
	return schedule.GetInfo().GetActionCount() > int64(len(ticks)), nil
}

func (e *Ended) isSuccess() bool { return e.Error == "" && e.Result != nil && e.Result.Skipped == "" }

// addOlderTicks finds the last idle tick of the jobs whose recent ticks have all failed or been skipped.
func (r *Reader) addOlderTicks(ctx context.Context, subjects []*subject) error {
	var sources []runSource
	owners := map[string]*subject{}
	for _, s := range subjects {
		for _, id := range s.olderTicks {
			sources = append(sources, runSource{id: id})
			owners[id] = s
		}
	}
	// The search for a job ends at its first success, or at the one that is known.
	endsSearch := func(ctx context.Context, e *runs.Execution) (bool, error) {
		s := owners[e.Schedule]
		if s.success.isAfter(e.Started) {
			return true, nil
		}
		ended, err := r.listedOutcome(ctx, e)
		if err != nil || !ended.isSuccess() {
			return false, err
		}
		s.success.keepLater(e)
		return true, nil
	}
	bySchedule := func(e *runs.Execution) runSource { return runSource{id: e.Schedule} }
	return r.newest(ctx, search{runs.ScheduledBy, "ExecutionStatus = 'Completed'", bySchedule, endsSearch}, sources)
}
