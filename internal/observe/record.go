package observe

import (
	"context"

	"trino2es/internal/connect"
	"trino2es/internal/job"
	"trino2es/internal/run"
	"trino2es/internal/target"
)

// Recorded returns a job's entry in its index's record, which is zero if there is none. It asks Trino nothing.
func Recorded(ctx context.Context, cluster connect.Cluster, j job.Job) (target.Owner, error) {
	home, err := target.Find(ctx, cluster.Indices, cluster.Home(j))
	if err != nil || home == nil {
		return target.Owner{}, err
	}
	return home.Record.Jobs[j.Name], nil
}

// Recall returns what a job's index has on record of its last runs, and counts the job's dead letters.
func Recall(ctx context.Context, env *connect.Env, j job.Job) (recalled run.Recalled, err error) {
	cluster, _, err := env.Cluster(ctx, j)
	if err != nil {
		return recalled, err
	}
	defer cluster.Close()
	home, err := target.Find(ctx, cluster.Indices, cluster.Home(j))
	if err != nil {
		return recalled, err
	}
	if home != nil {
		recalled.Freshness = home.Freshness(j.Name)
		recalled.Succeeded = home.Record.Jobs[j.Name].Succeeded
	}
	recalled.Rejected, err = cluster.DeadLetters(j).Count(ctx)
	return recalled, err
}
