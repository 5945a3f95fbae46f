// Package workflows has the order of a run's steps, and their retries. It does no I/O and holds no rows. What a run
// does is for package decide to say, and what it reports for package report.
package workflows

import (
	"cmp"
	"encoding/json"
	"errors"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"trino2es/activities"
	"trino2es/internal/job"
	"trino2es/internal/run"
)

// The workflow types. Backfill is Run under a name that can be searched for among many syncs.
const (
	SyncType     = "Sync"
	RunType      = "Run"
	BackfillType = "Backfill"
)

// ProgressQuery answers with a run.Progress.
const ProgressQuery = "progress"

// The memo fields of every run. They need no search attribute in the namespace.
const (
	MemoJob  = activities.MemoJob
	MemoKind = activities.MemoKind
)

// HoldKind is the kind of a workflow that only holds an index's lock, for a command's short change. It names no job.
const HoldKind run.Kind = "change"

// WriterPrefix begins the id of every workflow that may write an index.
const WriterPrefix = "trino2es/"

// WriterID is the lock on a job's index: Temporal lets one workflow at a time have an id.
func WriterID(j job.Job) string {
	if j.Elasticsearch == "" || j.Elasticsearch == "default" {
		return WriterPrefix + j.Index
	}
	return WriterPrefix + j.Elasticsearch + "/" + j.Index
}

// TypeOf returns the workflow type that takes a RunInput of a kind.
func TypeOf(kind run.Kind) string {
	if kind == run.Backfill || kind == run.Rebuild {
		return BackfillType
	}
	return RunType
}

// Register adds the workflows to a worker or a replayer.
func Register(registry interface {
	RegisterWorkflowWithOptions(any, workflow.RegisterOptions)
}) {
	registry.RegisterWorkflowWithOptions(Sync, workflow.RegisterOptions{Name: SyncType})
	registry.RegisterWorkflowWithOptions(Run, workflow.RegisterOptions{Name: RunType})
	registry.RegisterWorkflowWithOptions(Backfill, workflow.RegisterOptions{Name: BackfillType})
}

// Sync makes a job's index equal to its query. The job stays JSON until here, so that a
// misspelt field fails the run with its name.
func Sync(ctx workflow.Context, input json.RawMessage) (run.Result, error) {
	j, err := job.FromJSON(input) //workflowcheck:ignore decoding has no side effects
	r := newRunner(ctx, RunInput{Request: run.Request{Job: j, Kind: run.Sync}})
	switch {
	case err != nil:
		return r.end(ctx, cmp.Or(r.introduce(ctx), err))
	case workflow.GetInfo(ctx).WorkflowExecution.ID == WriterID(j):
		return r.run(ctx)
	case r.isIdle(ctx):
		return r.end(ctx, nil)
	}
	return r.delegate(ctx)
}

// isIdle reports whether a scheduled sync has nothing to do. Such a sync needs neither the lock nor a child workflow.
// It ignores errors: the full run that follows meets them again, and reports them.
func (r *runner) isIdle(ctx workflow.Context) bool {
	r.phase = "looking for new commits"
	if r.introduce(ctx) != nil {
		return false
	}
	plan, err := r.planIfIdle(ctx)
	if err != nil || plan == nil {
		return false
	}
	if plan.Read.Rows != run.NoRows {
		r.state.Result.RowsRead += plan.RowsRead
		r.observed = plan.Observed
		return false
	}
	r.take(plan)
	return true
}

func (r *runner) planIfIdle(ctx workflow.Context) (plan *run.Plan, err error) {
	for {
		err = workflow.ExecuteLocalActivity(forIdleCheck(ctx), activities.PlanIfIdleType, r.request.Job).Get(ctx, &plan)
		if failure, ok := errors.AsType[*temporal.ApplicationError](err); !ok || failure.Type() != activities.WorkerStopping {
			return plan, err
		}
		// A timer ends the workflow task, and another worker gets the next.
		if err := workflow.Sleep(ctx, time.Second); err != nil {
			return nil, err
		}
	}
}

// Run carries out a request of any kind. One that names no kind is a sync.
func Run(ctx workflow.Context, in RunInput) (run.Result, error) { return carryOut(ctx, in, run.Sync) }

// Backfill is Run, for which a request that names no kind is a backfill.
func Backfill(ctx workflow.Context, in RunInput) (run.Result, error) {
	return carryOut(ctx, in, run.Backfill)
}

func carryOut(ctx workflow.Context, in RunInput, usual run.Kind) (run.Result, error) {
	in.Kind = cmp.Or(in.Kind, usual)
	r := newRunner(ctx, in)
	holdsLock := workflow.GetInfo(ctx).WorkflowExecution.ID == WriterID(in.Job)
	switch {
	case in.mistake != nil && in.State == nil:
		return r.end(ctx, cmp.Or(r.introduce(ctx), in.mistake))
	case holdsLock || in.DryRun:
		return r.run(ctx)
	}
	return r.delegate(ctx)
}

// Memo returns the memo of a request's workflow.
func Memo(request run.Request) map[string]any {
	return map[string]any{MemoJob: request.Job.Name, MemoKind: request.Kind}
}
