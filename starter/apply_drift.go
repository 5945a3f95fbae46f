package main

import (
	"context"
	"errors"
	"slices"
	"time"

	"trino2es/internal/connect"
	"trino2es/internal/job"
	"trino2es/internal/target"
	"trino2es/starter/internal/schedules"
	"trino2es/starter/internal/status"
)

// driftPatience is how long apply waits for a cluster. It is short, as apply needs the cluster only for warnings.
const driftPatience = 10 * time.Second

// warnOfDrift adds a warning to a job's step for each way in which the index differs from the job's mappings and analysis.
func warnOfDrift(ctx context.Context, a *app, jobs []job.Job, steps []schedules.Step) {
	unreachable := map[string]bool{}
	for _, j := range jobs {
		at := slices.IndexFunc(steps, func(step schedules.Step) bool { return step.Job == j.Name })
		if at < 0 || len(j.Mappings)+len(j.Settings) == 0 || unreachable[j.Elasticsearch] {
			continue
		}
		ctx, cancel := context.WithTimeoutCause(ctx, driftPatience, errors.New("the cluster did not answer in time"))
		err := a.withCluster(ctx, j, func(cluster connect.Cluster) error {
			drift, err := target.Drift(ctx, cluster.Indices, j)
			steps[at].Warnings = append(steps[at].Warnings, drift...)
			return err
		})
		cancel()
		if err != nil {
			a.say("The mappings of %s were not compared with its index: %s", j.Name, status.Printable(err.Error()))
			unreachable[j.Elasticsearch] = !errors.As(err, new(*job.Mistake))
		}
	}
}
