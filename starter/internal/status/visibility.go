package status

import (
	"context"
	"fmt"
	"strings"

	"go.temporal.io/api/workflow/v1"
	"go.temporal.io/api/workflowservice/v1"

	"trino2es/starter/internal/runs"
	"trino2es/workflows"
)

const (
	pageSize = 100
	// maxPages bounds the search for one job's runs among those of others that write its index.
	maxPages = 20
)

type execution = workflow.WorkflowExecutionInfo

// eachWriter visits the jobs that have written an index, with the workflow ids that they used.
// Each request leaves out the ids seen so far, so a day of minute runs is not paged through.
func (r *reader) eachWriter(ctx context.Context, taskQueue string, enough func() bool, visit func(name, writerID string)) error {
	query := "WorkflowId STARTS_WITH " + runs.Literal(workflows.WriterPrefix)
	if taskQueue != "" {
		query += " AND TaskQueue = " + runs.Literal(taskQueue)
	}
	seen := map[string]bool{}
	var excluded []string
	for !enough() {
		request := &workflowservice.ListWorkflowExecutionsRequest{Query: query, PageSize: pageSize}
		if len(excluded) > 0 {
			request.Query += " AND WorkflowId NOT IN (" + strings.Join(excluded, ", ") + ")"
		}
		page, err := r.client.ListWorkflow(ctx, request)
		if err != nil {
			return fmt.Errorf("listing Temporal's workflows: %w", err)
		}
		before := len(excluded)
		for _, e := range page.GetExecutions() {
			if runs.Memo(e, workflows.MemoKind) == string(workflows.HoldKind) { // it says nothing of whose the index is
				continue
			}
			id := e.GetExecution().GetWorkflowId()
			if name := runs.Memo(e, workflows.MemoJob); name != "" {
				visit(name, id)
			}
			if !seen[id] {
				seen[id], excluded = true, append(excluded, runs.Literal(id))
			}
		}
		if len(page.GetNextPageToken()) == 0 || len(excluded) == before {
			break
		}
	}
	return nil
}

// newest returns the last run to end that matches a query and is wanted, or nil.
func (r *reader) newest(ctx context.Context, query string, wanted func(*execution) (bool, error)) (*execution, error) {
	// The first one is nearly always it.
	request := &workflowservice.ListWorkflowExecutionsRequest{Query: query, PageSize: 5}
	for range maxPages {
		page, err := r.client.ListWorkflow(ctx, request)
		if err != nil {
			return nil, err
		}
		for _, e := range page.GetExecutions() {
			if ok, err := wanted(e); ok || err != nil {
				return e, err
			}
		}
		if request.NextPageToken, request.PageSize = page.GetNextPageToken(), pageSize; len(request.NextPageToken) == 0 {
			break
		}
	}
	return nil, nil
}

func refOf(e *execution) Ref {
	return Ref{e.GetExecution().GetWorkflowId(), e.GetExecution().GetRunId()}
}
