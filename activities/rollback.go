package activities

import (
	"context"

	"trino2es/internal/apply"
	"trino2es/internal/job"
	"trino2es/internal/run"
)

// RollbackPlan is the generations of a rollback, and the servers that have them.
type RollbackPlan struct {
	run.RollbackPlan
	Servers run.ServerSet `json:"used_servers,omitempty"`
}

// PlanRollback finds the generation to go back to.
func (a *Activities) PlanRollback(ctx context.Context, j job.Job, expected run.ServerSet) (plan RollbackPlan, err error) {
	plan.Servers, _, err = a.firstStep(ctx, j, expected, func(ctx context.Context) (err error) {
		plan.RollbackPlan, err = apply.PlanRollback(ctx, a.Env, j)
		return err
	})
	return plan, err
}

// RollBackInput is the input of RollBack.
type RollBackInput struct {
	Job     job.Job         `json:"job"`
	Plan    run.Generations `json:"plan"`
	Servers run.ServerSet   `json:"used_servers,omitempty"`
}

// RollBack moves the aliases back, and returns its warnings.
func (a *Activities) RollBack(ctx context.Context, in RollBackInput) ([]string, error) {
	ctx, h := a.begin(ctx, in.Job.Name, nil)
	defer h.end()
	if err := a.requirePinned(ctx, in.Job, in.Servers); err != nil {
		return nil, classify(ctx, err)
	}
	warnings, err := apply.RollBack(ctx, a.Env, in.Job, in.Plan)
	return warnings, classify(ctx, err)
}
