package report

import (
	"time"

	"trino2es/internal/run"
)

// ForLastStep returns the plan by which a run concludes. That step stores as_of, and its counts do not show all that
// earlier steps have found wrong.
func (t *Totals) ForLastStep(plan run.Plan) run.Plan {
	if t.Result.NeedsAttention() {
		plan.Next.AsOf = time.Time{}
	}
	return plan
}

// AsOf returns the freshness with which a run will end, for its last step to store. counts and closing are final.
func AsOf(plan run.Plan, counts run.Counts, closing run.Closing) run.Freshness {
	counts.Deleted = 0 // counts.Extra has only the extras that are left, so the deleted ones must not offset others
	t := Totals{Result: run.Result{Kind: plan.Kind, Counts: counts}}
	t.AddPlan(plan)
	t.AddClosing(plan, closing)
	return t.Result.Freshness
}

// startFreshness reports what was known before the run. A rebuild's index is not yet the one that people search.
func (t *Totals) startFreshness(plan run.Plan) {
	if plan.Kind != run.Rebuild {
		t.Result.Freshness = plan.Index.Freshness()
	}
}

// endFreshness moves as_of only if the run answers for every row and leaves nothing wrong.
func (t *Totals) endFreshness(plan run.Plan) {
	result := &t.Result
	if result.DryRun {
		return
	}
	result.Freshness = plan.Index.Freshness()
	if !plan.Next.AsOf.IsZero() && !result.NeedsAttention() {
		result.AsOf = plan.Next.AsOf
	}
}
