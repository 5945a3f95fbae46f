package runs

import (
	"cmp"
	"context"
	"encoding/json/v2"
	"errors"
	"fmt"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflow/v1"

	"trino2es/internal/job"
	"trino2es/internal/run"
	"trino2es/workflows"
)

// LookupPages is how many pages of runs a search for a job's name reads before Writers begins to skip the indices it has seen.
const LookupPages = 10

// Execution is a run as Temporal lists it.
type Execution struct {
	Ref
	// Job and Kind are empty for a run from tctl or a schedule that no worker has begun.
	Job       string
	Kind      run.Kind
	TaskQueue string
	Status    enums.WorkflowExecutionStatus
	// Schedule is the id of the schedule that started the run. ParentRunID is set if the run is the child
	// of a tick, which is a run that a schedule started.
	Schedule, ParentRunID string
	Started, Ended        time.Time
}

// Running reports whether the run has yet to end.
func (e *Execution) Running() bool { return e.Status == enums.WORKFLOW_EXECUTION_STATUS_RUNNING }

func (e *Execution) completed() bool { return e.Status == enums.WORKFLOW_EXECUTION_STATUS_COMPLETED }

// ExecutionOf reads what Temporal says of a run.
func ExecutionOf(info *workflow.WorkflowExecutionInfo) *Execution {
	memo := info.GetMemo().GetFields()
	return &Execution{
		Ref:         Ref{info.GetExecution().GetWorkflowId(), info.GetExecution().GetRunId()},
		Job:         text(memo[workflows.MemoJob].GetData()),
		Kind:        run.Kind(text(memo[workflows.MemoKind].GetData())),
		TaskQueue:   info.GetTaskQueue(),
		Status:      info.GetStatus(),
		Schedule:    text(info.GetSearchAttributes().GetIndexedFields()[ScheduledBy].GetData()),
		ParentRunID: info.GetParentExecution().GetRunId(),
		Started:     info.GetStartTime().AsTime(),
		Ended:       info.GetCloseTime().AsTime(),
	}
}

// Latest asks for a workflow by its id, which unlike a listing is never behind. It may return nil.
func (r *Runs) Latest(ctx context.Context, workflowID string) (*Execution, error) {
	return r.describe(ctx, Ref{WorkflowID: workflowID})
}

func (r *Runs) describe(ctx context.Context, ref Ref) (*Execution, error) {
	described, err := r.Client.DescribeWorkflow(ctx, ref.WorkflowID, ref.RunID)
	if _, none := errors.AsType[*serviceerror.NotFound](err); none {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("Temporal did not describe the workflow %s: %w", ref.WorkflowID, err)
	}
	return ExecutionOf(described.RawResponse.GetWorkflowExecutionInfo()), nil
}

// Writer returns the run that is writing a job's index, or nil.
func (r *Runs) Writer(ctx context.Context, j job.Job) (*Execution, error) {
	e, err := r.Latest(ctx, workflows.WriterID(j))
	if e == nil || !e.Running() {
		return nil, err
	}
	return e, nil
}

// Job returns a job as it last ran on a task queue, or with "" on any. It returns nil if none has.
func (r *Runs) Job(ctx context.Context, name, taskQueue string) (*job.Job, error) {
	for e, err := range r.Writers(ctx, taskQueue, LookupPages) {
		if err != nil {
			return nil, err
		}
		if e.Job == name {
			request, err := r.Request(ctx, e)
			return &request.Job, err
		}
	}
	return nil, nil
}

// Request reads what a run was started with.
func (r *Runs) Request(ctx context.Context, e *Execution) (run.Request, error) {
	first, err := r.Client.GetWorkflowHistory(ctx, e.WorkflowID, e.RunID, false, enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT).Next()
	if err != nil {
		return run.Request{}, fmt.Errorf("Temporal did not give the history of %s: %w", e.WorkflowID, err)
	}
	started := first.GetWorkflowExecutionStartedEventAttributes()
	inputs := started.GetInput().GetPayloads()
	if len(inputs) != 1 {
		return run.Request{}, fmt.Errorf("the workflow %s was not started with a job", e.WorkflowID)
	}
	if started.GetWorkflowType().GetName() == workflows.SyncType {
		j, err := job.FromJSON(inputs[0].GetData())
		return run.Request{Job: j, Kind: run.Sync}, err
	}
	var in workflows.RunInput
	err = json.Unmarshal(inputs[0].GetData(), &in)
	in.Kind = cmp.Or(in.Kind, e.Kind)
	return in.Request, err
}
