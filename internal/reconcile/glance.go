package reconcile

import (
	"context"

	"trino2es/internal/job"
	"trino2es/internal/run"
	"trino2es/internal/target"
)

// Glance returns the plan of a job's sync if that has nothing to do, and otherwise nil. It changes
// nothing, so it needs no lock.
func (e *Env) Glance(ctx context.Context, j job.Job) (*run.Plan, error) {
	cluster, _, err := e.Connect(ctx, j)
	if err != nil {
		return nil, err
	}
	defer cluster.Close()
	if x, err := target.Find(ctx, cluster.Indices, cluster.Home(j)); err != nil || x == nil || x.Record.Jobs[j.Name].Mark == nil {
		return nil, err
	}
	request := run.Request{Job: j, Kind: run.Sync, DryRun: true, PreviewOnly: true}
	p := partsOf(request, nil)
	p.choose = chooser.noRows
	plan, err := e.prepare(ctx, request, p)
	if err != nil || plan.Idle == nil {
		return nil, err
	}
	e.Metrics.Rows(j.Name, run.Counts{Unchanged: plan.Idle.Rows})
	return &run.Plan{
		Version: plan.Version, Comparison: plan.Comparison, Idle: plan.Idle, NextCursor: plan.NextCursor,
		Warnings: plan.Warnings, Flaws: plan.Flaws, Missing: plan.Missing, LeftBefore: plan.LeftBefore,
	}, nil
}

// Foresee returns a plan for looking at single rows. If the next sync would follow a cursor, the plan's scope is
// the rows past it. Foresee changes nothing, and reads none of the query's rows.
func (e *Env) Foresee(ctx context.Context, j job.Job) (run.Plan, error) {
	request := run.Request{Job: j, Kind: run.Sync, DryRun: true, PreviewOnly: true}
	p := partsOf(request, nil)
	p.choose, p.versioned = chooser.cursorAlone, false
	return e.prepare(ctx, request, p)
}
