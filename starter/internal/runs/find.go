package runs

import (
	"cmp"
	"context"
	"encoding/json/v2"
	"errors"
	"fmt"
	"iter"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflow/v1"
	"go.temporal.io/api/workflowservice/v1"

	"trino2es/internal/job"
	"trino2es/internal/run"
	"trino2es/workflows"
)

// Execution is a run as Temporal lists it.
type Execution struct {
	Ref
	Job       string
	Kind      run.Kind
	TaskQueue string
	Status    enums.WorkflowExecutionStatus
}

// Running reports whether the run has yet to end.
func (e *Execution) Running() bool { return e.Status == enums.WORKFLOW_EXECUTION_STATUS_RUNNING }

func (e *Execution) completed() bool { return e.Status == enums.WORKFLOW_EXECUTION_STATUS_COMPLETED }

func executionOf(info *workflow.WorkflowExecutionInfo) *Execution {
	return &Execution{
		Ref: Ref{info.GetExecution().GetWorkflowId(), info.GetExecution().GetRunId()},
		Job: Memo(info, workflows.MemoJob), Kind: run.Kind(Memo(info, workflows.MemoKind)),
		TaskQueue: info.GetTaskQueue(), Status: info.GetStatus(),
	}
}

// Memo returns a field of a run's memo. It is empty for a run from tctl that no worker has begun.
func Memo(info *workflow.WorkflowExecutionInfo, key string) (value string) {
	_ = json.Unmarshal(info.GetMemo().GetFields()[key].GetData(), &value)
	return value
}

// latest asks for a workflow by its id, which unlike a listing is never behind. It may return nil.
func (r *Runs) latest(ctx context.Context, workflowID string) (*Execution, error) {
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
	return executionOf(described.RawResponse.GetWorkflowExecutionInfo()), nil
}

// Writer returns the run that is writing a job's index, or nil.
func (r *Runs) Writer(ctx context.Context, j job.Job) (*Execution, error) {
	e, err := r.latest(ctx, workflows.WriterID(j))
	if e == nil || !e.Running() {
		return nil, err
	}
	return e, nil
}

// list yields a job's runs that match a query, the newest first.
func (r *Runs) list(ctx context.Context, name, query string) iter.Seq2[*Execution, error] {
	return func(yield func(*Execution, error) bool) {
		request := &workflowservice.ListWorkflowExecutionsRequest{Query: query + " AND ExecutionStatus != 'ContinuedAsNew'", PageSize: 500}
		for {
			page, err := r.Client.ListWorkflow(ctx, request)
			if err != nil {
				yield(nil, fmt.Errorf("Temporal did not list its workflows: %w", err))
				return
			}
			for _, info := range page.GetExecutions() {
				if e := executionOf(info); e.Job == name && !yield(e, nil) {
					return
				}
			}
			if request.NextPageToken = page.GetNextPageToken(); len(request.NextPageToken) == 0 {
				return
			}
		}
	}
}

// Job returns a job as it last ran, on this task queue or else on any.
func (r *Runs) Job(ctx context.Context, name string) (job.Job, error) {
	writers := "WorkflowId STARTS_WITH " + Literal(workflows.WriterPrefix)
	for _, query := range []string{writers + " AND TaskQueue = " + Literal(r.TaskQueue), writers} {
		for e, err := range r.list(ctx, name, query) {
			if err != nil {
				return job.Job{}, err
			}
			request, err := r.request(ctx, e)
			return request.Job, err
		}
	}
	return job.Job{}, fmt.Errorf("Temporal knows no run of a job named %q; check the name with `trino2es status`, or give the job's file", name)
}

// request reads what a run was started with.
func (r *Runs) request(ctx context.Context, e *Execution) (run.Request, error) {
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
