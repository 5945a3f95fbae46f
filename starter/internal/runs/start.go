// Package runs starts, follows and finds a job's workflows in Temporal.
package runs

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"

	"trino2es/internal/job"
	"trino2es/internal/run"
	"trino2es/starter/internal/schedules"
	"trino2es/workflows"
)

const (
	// pollerWait allows for a worker that was started a moment ago.
	pollerWait = 5 * time.Second
	// pollerAge is how long ago a live worker may have polled. One poll stays open for a minute.
	pollerAge = 90 * time.Second
)

// Runs are the workflows of one task queue.
type Runs struct {
	Client    client.Client
	TaskQueue string
	// Say tells the user what is being waited for.
	Say func(format string, args ...any)
}

// Ref names one execution of a workflow.
type Ref struct {
	WorkflowID string `json:"workflow_id"`
	RunID      string `json:"run_id"`
}

// Start begins a run. It waits for a sync that is writing the index, but not for a longer run.
func (r *Runs) Start(ctx context.Context, request run.Request, launch run.Launch) (Ref, error) {
	options := client.StartWorkflowOptions{
		ID: workflows.WriterID(request.Job), TaskQueue: r.TaskQueue,
		StaticSummary: workflows.Summary(request.Job), StaticDetails: workflows.Details(request.Job), Memo: workflows.Memo(request),
	}
	options.Memo[workflows.MemoLaunch] = launch
	options.Memo[workflows.MemoPrior] = r.prior(ctx, request.Job)
	if request.DryRun { // it writes nothing, so it needs no lock
		options.ID = fmt.Sprintf("%s-%s-dry-run-%s", request.Job.Name, request.Kind, time.Now().UTC().Format("2006-01-02T15:04:05.000Z"))
	}
	workflowType, input := workflows.TypeOf(request.Kind), any(workflows.RunInput{Request: request})
	if request.Kind == run.Sync && !request.DryRun && request.AllowDeletes == 0 {
		workflowType, input = workflows.SyncType, request.Job
	}
	started, err := r.startInTurn(ctx, request.Job, options, workflowType, input)
	if err != nil {
		return Ref{}, err
	}
	return Ref{started.GetID(), started.GetRunID()}, nil
}

// prior returns what the last run under a job's lock knew. A run can do without it.
func (r *Runs) prior(ctx context.Context, j job.Job) (prior run.Prior) {
	last, _ := r.Outcome(ctx, Ref{WorkflowID: workflows.WriterID(j)})
	if last != nil && last.Result != nil && last.Result.Job == j.Name {
		prior.Freshness = last.Result.Freshness
	}
	return prior
}

func (r *Runs) startInTurn(
	ctx context.Context, j job.Job, options client.StartWorkflowOptions, workflowType string, input ...any,
) (client.WorkflowRun, error) {
	options.WorkflowExecutionErrorWhenAlreadyStarted = true
	for {
		started, err := r.Client.ExecuteWorkflow(ctx, options, workflowType, input...)
		if err == nil {
			return started, nil
		}
		if _, busy := errors.AsType[*serviceerror.WorkflowExecutionAlreadyStarted](err); !busy {
			return nil, fmt.Errorf("Temporal did not start the run: %w", err)
		}
		if err := r.awaitTurn(ctx, j); err != nil {
			return nil, err
		}
	}
}

// awaitTurn returns once no run is writing a job's index. It fails if a long one is.
func (r *Runs) awaitTurn(ctx context.Context, j job.Job) error {
	for said := false; ; said = true {
		writer, err := r.Writer(ctx, j)
		if err != nil || writer == nil {
			return err
		}
		if writer.Kind != run.Sync && writer.Kind != workflows.HoldKind && writer.Kind != "" {
			resume := schedules.Quote([]string{"trino2es", "resume", writer.Job})
			cancel := schedules.Quote([]string{"trino2es", "cancel", writer.Job})
			return fmt.Errorf("a %s of %s is already writing %s; follow it with `%s`, or end it with `%s`",
				writer.Kind, writer.Job, j.Index, resume, cancel)
		}
		if writer.TaskQueue != r.TaskQueue && writer.Kind != workflows.HoldKind {
			if err := r.requireWorkerOn(ctx, writer.TaskQueue); err != nil {
				return fmt.Errorf("the run %s is already writing %s, but %w", writer.WorkflowID, j.Index, err)
			}
		}
		if !said {
			r.Say("Waiting for the run that is already writing %s.", j.Index)
		}
		if err := sleep(ctx, 500*time.Millisecond); err != nil {
			return err
		}
	}
}

// RequireWorker fails if no worker has asked for work lately.
func (r *Runs) RequireWorker(ctx context.Context) error { return r.requireWorkerOn(ctx, r.TaskQueue) }

func (r *Runs) requireWorkerOn(ctx context.Context, queue string) error {
	for began := time.Now(); time.Since(began) < pollerWait; {
		if polled, err := r.IsPolled(ctx, queue); polled || err != nil {
			return err
		}
		if err := sleep(ctx, 250*time.Millisecond); err != nil {
			return err
		}
	}
	return noWorker(queue)
}

// IsPolled reports whether a worker has asked a task queue for work lately.
func (r *Runs) IsPolled(ctx context.Context, queue string) (bool, error) {
	pollers, err := r.Pollers(ctx, queue)
	return len(pollers) > 0, err
}

// Pollers returns the identities of the workers that have asked a task queue for work lately.
func (r *Runs) Pollers(ctx context.Context, queue string) (identities []string, err error) {
	described, err := r.Client.DescribeTaskQueue(ctx, queue, enums.TASK_QUEUE_TYPE_WORKFLOW)
	if err != nil {
		return nil, fmt.Errorf("Temporal did not describe the task queue: %w", err)
	}
	for _, poller := range described.GetPollers() {
		if time.Since(poller.GetLastAccessTime().AsTime()) < pollerAge {
			identities = append(identities, poller.GetIdentity())
		}
	}
	return identities, nil
}

func noWorker(queue string) error {
	return fmt.Errorf("no worker is polling the task queue %q; start trino2es-worker, or add --with-worker", queue)
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}
