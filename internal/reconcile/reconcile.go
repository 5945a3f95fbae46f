// Package reconcile is where a run begins: it observes, decides, and makes the changes that come before any document.
// The later steps are in package apply. docs/architecture.md has the glossary.
package reconcile

import (
	"context"

	"trino2es/internal/apply"
	"trino2es/internal/connect"
	"trino2es/internal/decide"
	"trino2es/internal/job"
	"trino2es/internal/observe"
	"trino2es/internal/run"
)

// Prepare is the first step of a run. It finds the mistakes in the job, sets up its indices, and returns the plan.
// earlier is nil unless a tick has started the run.
func Prepare(ctx context.Context, env *connect.Env, request run.Request, earlier *run.Observed) (run.Plan, error) {
	if request.DryRun {
		return Plan(ctx, env, request)
	}
	o, err := observe.Start(ctx, env, request, earlier)
	if err != nil {
		return run.Plan{}, err
	}
	defer o.Close()

	if err := setUp(ctx, o); err != nil {
		return run.Plan{}, err
	}
	if err := o.Changes(ctx); err != nil {
		return run.Plan{}, err
	}
	plan := decide.Plan(request, o.Facts)
	return plan, apply.Begin(ctx, o.Conn, plan, o.Layout.Home)
}

// setUp makes the changes that a job's indices need, and observes them again: what a run reads depends on what is in
// them. That may show further indices to adopt, which a second round does.
func setUp(ctx context.Context, o *observe.Observer) error {
	var made []string
	for o.Layout.HasChanges() {
		made = append(made, o.Facts.Setup...)
		layout, err := o.Conn.Set.Apply(ctx, o.Layout)
		if err != nil {
			return err
		}
		if err := o.Index(ctx, layout); err != nil {
			return err
		}
	}
	o.Facts.Setup = append(made, o.Facts.Setup...)
	return nil
}

// Plan returns what a run would do, and changes nothing. A dry run, check and explain go by it.
func Plan(ctx context.Context, env *connect.Env, request run.Request) (run.Plan, error) {
	o, err := observe.Start(ctx, env, request, nil)
	if err != nil {
		return run.Plan{}, err
	}
	defer o.Close()
	return PlanFrom(ctx, o)
}

// PlanFrom is Plan for a caller that has more to ask of the observer.
func PlanFrom(ctx context.Context, o *observe.Observer) (run.Plan, error) {
	if err := o.Layout.Validate(ctx); err != nil {
		return run.Plan{}, err
	}
	if err := o.Changes(ctx); err != nil {
		return run.Plan{}, err
	}
	return decide.Plan(o.Request(), o.Facts), nil
}

// PlanIfIdle returns the plan of a job's sync if that has nothing to do. Otherwise it may return what it has observed,
// for Prepare. It changes nothing, so it needs no lock, and it reads no row.
func PlanIfIdle(ctx context.Context, env *connect.Env, j job.Job) (*run.Plan, *run.Observed, error) {
	position, err := recordedPosition(ctx, env, j)
	if err != nil || !position.BeforeRead.FixesRows() { // Trino is spared the question for a job that is never idle
		return nil, nil, err
	}
	request := run.Request{Job: j, Kind: run.Sync, DryRun: true, PreviewOnly: true}
	o, err := observe.StartWithQuery(ctx, env, request, nil)
	if err != nil {
		return nil, nil, err
	}
	defer o.Close()
	observed := o.Observed()
	if !position.IsAt(j, o.Facts.Version) {
		return nil, observed, nil
	}
	if err := o.Inspect(ctx); err != nil || !decide.MayBeIdle(request, o.Facts) {
		return nil, observed, err
	}
	if err := o.Changes(ctx); err != nil {
		return nil, nil, err
	}
	plan := decide.Plan(request, o.Facts)
	if plan.Read.Rows != run.NoRows {
		return nil, observed, nil
	}
	env.Metrics.Rows(j.Name, run.Counts{Unchanged: plan.Read.Unread, Rejected: plan.Read.Unmet})
	return &plan, nil, nil
}

func recordedPosition(ctx context.Context, env *connect.Env, j job.Job) (run.Position, error) {
	cluster, _, err := env.Cluster(ctx, j)
	if err != nil {
		return run.Position{}, err
	}
	defer cluster.Close()
	owner, err := observe.Recorded(ctx, cluster, j)
	return owner.Position, err
}
