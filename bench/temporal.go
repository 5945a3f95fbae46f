package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"time"

	"go.temporal.io/sdk/client"
	sdklog "go.temporal.io/sdk/log"

	"trino2es/internal/job"
	"trino2es/internal/run"
	"trino2es/workflows"
)

// tickTimeout ends a run that a stopped benchmark has left without a worker.
const tickTimeout = 10 * time.Minute

func dialTemporal(ctx context.Context, address string) (client.Client, error) {
	silent := sdklog.NewStructuredLogger(slog.New(slog.DiscardHandler))
	return client.DialContext(ctx, client.Options{HostPort: address, Logger: silent})
}

// tick runs a job as a schedule does: as a Sync whose id is not the lock on the index.
func (ps programs) tick(ctx context.Context, temporal client.Client, j job.Job) (run.Comparison, error) {
	options := client.StartWorkflowOptions{ID: j.Name + "-" + rand.Text(), TaskQueue: ps.prefix, WorkflowExecutionTimeout: tickTimeout}
	started, err := temporal.ExecuteWorkflow(ctx, options, workflows.SyncType, j)
	if err != nil {
		return run.Comparison{}, err
	}
	var result run.Result
	if err := started.Get(ctx, &result); err != nil {
		return run.Comparison{}, err
	}
	if result.Status != run.Completed || result.Skipped != "" {
		return run.Comparison{}, fmt.Errorf("the run of %s did not sync: %s%s", j.Name, result.Error, result.Skipped)
	}
	return result.Comparison, nil
}
