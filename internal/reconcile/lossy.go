package reconcile

import (
	"context"

	"trino2es/internal/run"
	"trino2es/internal/target"
)

// findLosses notes in the plan the fields in which searches see other values than the query holds. What Trino says
// of them is kept in the record, so that an idle run knows it without reading a row.
func findLosses(ctx context.Context, plan *run.Plan, s *Sides, x *target.Index) (err error) {
	excess := x.Record.Jobs[plan.Job.Name].Excess
	isKnown := s.narrow.IsMeasured(excess)
	switch {
	case plan.PreviewOnly && !isKnown:
		plan.Idle = nil // only a run can keep what it finds
	case plan.PreviewOnly || (plan.Idle != nil && isKnown):
	default:
		if excess, err = s.Keeper.Gauge.Measure(ctx, s.narrow, excess, plan.Scope); err != nil {
			return err
		}
		x.Record.Edit(plan.Job.Name, func(owner *target.Owner) { owner.Excess = excess })
		if err := x.Save(ctx); err != nil {
			return err
		}
	}
	plan.Flaws = append(plan.Flaws, s.narrow.Losses(excess)...)
	if plan.Idle == nil { // Finish looks, once the documents are written
		return nil
	}
	ignored, err := findIgnored(ctx, *plan, s)
	plan.Flaws = append(plan.Flaws, ignored...)
	return err
}

// findIgnored describes the fields from which the server has dropped values of the job's documents.
func findIgnored(ctx context.Context, plan run.Plan, s *Sides) ([]string, error) {
	documents := s.stored(plan)
	return target.Ignored(ctx, documents, documents.inside(nil), plan.Lenient)
}
