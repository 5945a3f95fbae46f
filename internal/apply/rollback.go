package apply

import (
	"context"

	"trino2es/internal/connect"
	"trino2es/internal/job"
	"trino2es/internal/run"
	"trino2es/internal/target"
)

// PlanRollback finds the generation that a rollback leaves, and the one that it goes back to.
// It is a step of its own, so that RollBack can be tried again without going back twice.
func PlanRollback(ctx context.Context, env *connect.Env, j job.Job) (run.RollbackPlan, error) {
	cluster, _, err := env.Cluster(ctx, j)
	if err != nil {
		return run.RollbackPlan{}, err
	}
	defer cluster.Close()
	return rollbackOn(cluster, j).Plan(ctx)
}

// RollBack moves the aliases. It asks Trino nothing, so it works for a job whose query no longer does.
func RollBack(ctx context.Context, env *connect.Env, j job.Job, plan run.Generations) (warnings []string, err error) {
	cluster, _, err := env.Cluster(ctx, j)
	if err != nil {
		return nil, err
	}
	defer cluster.Close()
	return rollbackOn(cluster, j).Apply(ctx, plan)
}

func rollbackOn(cluster connect.Cluster, j job.Job) target.Rollback {
	return target.Rollback{Indices: cluster.Indices, Documents: cluster.Reader, Job: j, Home: cluster.Home(j)}
}
