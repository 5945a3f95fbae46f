package reconcile

import (
	"context"
	"fmt"

	"trino2es/internal/run"
	"trino2es/internal/target"
)

// markDigest is a digest of the job's settings that a mark depends on. A mark with another digest is not used.
func markDigest(k target.Keeper, plan run.Plan) string {
	j := k.Job
	return k.Digest(fmt.Appendf(nil, "%t %q %+v", plan.LooksForMissing(), j.PageBy, j.Cursor))
}

// newMark returns the mark that a run may leave, or nil. It asks for the query's version again, as the run may
// have read any version between its start and now.
func (e *Env) newMark(ctx context.Context, s *Sides, plan run.Plan, counts run.Counts) *run.Mark {
	// A row that a pipeline dropped is sent in every run, as the pipeline may have changed.
	if plan.Source == nil || counts.Dropped > 0 {
		return nil
	}
	now, err := e.Servers.Explain(ctx, plan.Job)
	if err != nil || now.Plan != plan.Source.Plan {
		return nil
	}
	mark := &run.Mark{Job: markDigest(s.Keeper, plan), From: *plan.Source, To: now.Version, Rows: counts.Rows - counts.Rejected}
	if mark.To.Equal(mark.From) && counts.Written+counts.Deleted > 0 {
		mark.To = s.Source.Furthest(ctx, mark.To)
	}
	return mark
}

// recheck returns the mark that a run may leave, or nil, and the origin of its cursor.
func (e *Env) recheck(ctx context.Context, s *Sides, plan run.Plan, counts run.Counts) (*run.Mark, run.Origin) {
	return e.newMark(ctx, s, plan, counts), plan.Origin
}
