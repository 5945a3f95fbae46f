package reconcile

import (
	"context"
	"fmt"
	"maps"

	"trino2es/internal/run"
	"trino2es/internal/target"
)

// markDigest is a digest of the job's settings that a mark depends on. A mark with another digest is not used.
func markDigest(k target.Keeper, plan run.Plan) string {
	j := k.Job
	return k.Digest(fmt.Appendf(nil, "%t %q %+v", plan.LooksForMissing(), j.PageBy, j.Cursor))
}

// recheck returns the mark that a run may leave, or nil, and the origin of its cursor, which is zero if the cursor
// must not be followed. It explains the query again, as the run may have read any version between its start and now.
func (e *Env) recheck(ctx context.Context, s *Sides, plan run.Plan, counts run.Counts) (mark *run.Mark, origin run.Origin) {
	// A row that a pipeline dropped is sent in every run, as the pipeline may have changed.
	mayMark := plan.Source != nil && counts.Dropped == 0
	if !mayMark && plan.Origin.IsZero() {
		return nil, origin
	}
	now, err := e.Servers.Explain(ctx, plan.Job)
	began := plan.Origin.Tables
	if plan.Source != nil {
		began = plan.Source.Tables
	}
	furthest := now.Origin.Tables
	if maps.Equal(began, furthest) && counts.Written+counts.Deleted > 0 {
		if newest := s.Source.Furthest(ctx, run.Version{Tables: began}).Tables; !maps.Equal(newest, plan.Origin.Newest) {
			furthest = newest
		}
	}
	if mayMark && err == nil && now.Digest == plan.Source.Digest {
		to := run.Version{Digest: now.Digest, Tables: furthest}
		mark = &run.Mark{Job: markDigest(s.Keeper, plan), From: *plan.Source, To: to, Rows: counts.Rows - counts.Rejected}
	}
	if continues(ctx, s.Source, plan.Origin, now.Origin) == nil {
		origin = run.Origin{Definitions: now.Origin.Definitions, Tables: furthest}
	}
	return mark, origin
}
