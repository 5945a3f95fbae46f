package runs

import (
	"context"
	"crypto/rand"
	"fmt"
	"time"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"trino2es/internal/job"
	"trino2es/workflows"
)

const (
	holdType = "Hold"
	// holdTime frees the lock if the command dies. The change itself gets half of it.
	holdTime = time.Minute
)

// Hold makes a short change under the lock of a job's index, so that no run can undo it.
// It needs no worker: the workflow that holds the lock waits on a task queue of its own.
func (r *Runs) Hold(ctx context.Context, j job.Job, change func(context.Context) error) error {
	options := client.StartWorkflowOptions{
		ID: workflows.WriterID(j), TaskQueue: r.TaskQueue + "-hold-" + rand.Text(), WorkflowExecutionTimeout: holdTime,
		StaticSummary: workflows.Summary(j), Memo: map[string]any{workflows.MemoKind: workflows.HoldKind},
	}
	lock, err := r.startInTurn(ctx, j, options, holdType)
	if err != nil {
		return err
	}
	brief, cancel := context.WithTimeout(ctx, holdTime/2)
	defer cancel()
	changeErr := change(brief)

	release := worker.New(r.Client, options.TaskQueue, worker.Options{LocalActivityWorkerOnly: true})
	release.RegisterWorkflowWithOptions(func(workflow.Context) error { return nil }, workflow.RegisterOptions{Name: holdType})
	if err = release.Start(); err == nil {
		defer release.Stop()
		err = lock.Get(context.WithoutCancel(ctx), nil)
	}
	if changeErr == nil && err != nil {
		return fmt.Errorf("the change was made, but the lock on %s may have run out before it: %w", j.Index, err)
	}
	return changeErr
}
