package observe

import (
	"context"
	"time"

	"trino2es/internal/connect"
	"trino2es/internal/job"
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

// LastSuccess returns the one that a job's index has on record, or zero, and counts the job's dead letters.
func LastSuccess(ctx context.Context, env *connect.Env, j job.Job) (succeeded time.Time, rejected int64, err error) {
	cluster, _, err := env.Cluster(ctx, j)
	if err != nil {
		return succeeded, 0, err
	}
	defer cluster.Close()
	owner, err := Recorded(ctx, cluster, j)
	if err != nil {
		return succeeded, 0, err
	}
	rejected, err = cluster.DeadLetters(j).Count(ctx)
	return owner.Succeeded, rejected, err
}
