package status

import (
	"context"
	"errors"
	"slices"
	"time"

	"trino2es/internal/run"
	"trino2es/starter/internal/runs"
)

// sighting is what a run reported of the live index. at orders the runs by when they saw which index that was.
type sighting struct {
	run.Freshness
	at time.Time
}

// sightingOf dates a run by its start, unless it ends by putting another index in place.
func sightingOf(e *Ended) sighting {
	if e.Result.Kind == run.Rebuild {
		return sighting{e.Result.Freshness, e.Time}
	}
	return sighting{e.Result.Freshness, e.began()}
}

func (e *Ended) began() time.Time {
	return e.Time.Add(-time.Duration(e.Result.Seconds * float64(time.Second)))
}

// hasMovedAsOf reports whether no earlier run can know more than this one. It allows for two machines' clocks.
func (e *Ended) hasMovedAsOf() bool {
	return e != nil && e.Result != nil && !e.Result.AsOf.Before(e.began().Add(-time.Second))
}

// readFreshness puts together what a job's last runs say of its index. Each run passes on what it was told, so the
// run that last moved as_of need not be among them.
func (r *Reader) readFreshness(ctx context.Context, s *subject, mended *Ended) error {
	ended := []*Ended{s.LastSuccess, s.LastFailure, mended}
	if !s.LastSuccess.hasMovedAsOf() { // a run by hand is not told of the idle ticks before it
		ticks, err := r.lastTicks(ctx, s)
		if err != nil {
			return err
		}
		ended = append(ended, ticks...)
	}
	var sightings []sighting
	for _, e := range ended {
		if e != nil && e.Result != nil {
			sightings = append(sightings, sightingOf(e))
		}
	}
	for _, e := range s.rollbacks {
		rollback, err := r.listedOutcome(ctx, e)
		switch {
		case err != nil:
			return err
		case rollback.Result == nil: // it may have put an index in place of which nothing is known
			sightings = append(sightings, sighting{run.Freshness{IndexUUID: "unknown"}, rollback.Time})
		default:
			sightings = append(sightings, sighting{rollback.Result.Freshness, rollback.Time})
		}
	}
	slices.SortStableFunc(sightings, func(a, b sighting) int { return a.at.Compare(b.at) })
	for _, seen := range sightings {
		s.freshness = s.freshness.Then(seen.Freshness)
	}
	return nil
}

// lastTicks returns, of each of a job's schedules, the last recent tick that saw the index.
func (r *Reader) lastTicks(ctx context.Context, s *subject) (ticks []*Ended, err error) {
	for _, schedule := range s.schedules {
		for _, tick := range slices.Backward(schedule.GetInfo().GetRecentActions()) {
			started := tick.GetStartWorkflowResult()
			ended, err := r.outcome(ctx, Ref{WorkflowID: started.GetWorkflowId(), RunID: started.GetRunId()})
			if errors.Is(err, runs.ErrForgotten) {
				break
			}
			if err != nil {
				return nil, err
			}
			if ended != nil && ended.Result != nil && ended.Result.IndexUUID != "" {
				ticks = append(ticks, ended)
				break
			}
		}
	}
	return ticks, nil
}
