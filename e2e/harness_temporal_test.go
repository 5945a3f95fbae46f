package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"sync"

	"github.com/stretchr/testify/require"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/history/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"
)

var dialTemporal = sync.OnceValues(func() (client.Client, error) {
	quiet := log.NewStructuredLogger(slog.New(slog.DiscardHandler))
	return client.Dial(client.Options{HostPort: temporalAddress, Namespace: temporalNamespace, Logger: quiet})
})

// Temporal returns the tests' own client.
func (e *env) Temporal() client.Client {
	e.t.Helper()
	c, err := dialTemporal()
	require.NoError(e.t, err, "Temporal does not answer; run `make up`")
	return c
}

// WorkflowID is that of the runs that write Index.
func (e *env) WorkflowID() string { return "trino2es/" + e.Index }

// WorkflowStatus is that of the last run that wrote Index, or zero if there was none.
func (e *env) WorkflowStatus() enums.WorkflowExecutionStatus {
	e.t.Helper()
	described, err := e.Temporal().DescribeWorkflow(e.t.Context(), e.WorkflowID(), "")
	if err != nil {
		return enums.WORKFLOW_EXECUTION_STATUS_UNSPECIFIED
	}
	return described.Status
}

// IsRunning reports whether a run is writing Index.
func (e *env) IsRunning() bool {
	e.t.Helper()
	return e.WorkflowStatus() == enums.WORKFLOW_EXECUTION_STATUS_RUNNING
}

// StartSync starts a JSON job file as a schedule would, with no command line involved.
func (e *env) StartSync(workflowID, job string) client.WorkflowRun {
	e.t.Helper()
	text, err := os.ReadFile(job)
	require.NoError(e.t, err)
	options := client.StartWorkflowOptions{ID: workflowID, TaskQueue: e.Name, WorkflowExecutionTimeout: patience}
	started, err := e.Temporal().ExecuteWorkflow(e.t.Context(), options, "Sync", json.RawMessage(text))
	require.NoError(e.t, err)
	return started
}

// History returns a run's events. An empty run id is the workflow's last run.
func (e *env) History(workflowID, runID string) (events []*history.HistoryEvent) {
	e.t.Helper()
	pages := e.Temporal().GetWorkflowHistory(e.t.Context(), workflowID, runID, false, enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT)
	for pages.HasNext() {
		event, err := pages.Next()
		require.NoError(e.t, err)
		events = append(events, event)
	}
	return events
}

// awaitListed waits until Temporal's list, which lags, shows a workflow's last run as it is, if there is one.
func (e *env) awaitListed(workflowID string) {
	e.t.Helper()
	e.Eventually("Temporal to list "+workflowID, func() bool {
		last, err := e.Temporal().DescribeWorkflow(e.t.Context(), workflowID, "")
		if err != nil {
			return true
		}
		listed, err := e.Temporal().ListWorkflow(e.t.Context(), &workflowservice.ListWorkflowExecutionsRequest{
			Query: fmt.Sprintf("RunId = '%s'", last.WorkflowExecution.RunID),
		})
		return err == nil && len(listed.GetExecutions()) > 0 && listed.GetExecutions()[0].GetStatus() == last.Status
	})
}

func (e *env) pollers() (identities []string) {
	e.t.Helper()
	queue, err := e.Temporal().DescribeTaskQueue(e.t.Context(), e.Name, enums.TASK_QUEUE_TYPE_WORKFLOW)
	require.NoError(e.t, err)
	for _, poller := range queue.GetPollers() {
		identities = append(identities, poller.GetIdentity())
	}
	return identities
}

func (e *env) terminateWorkflows() {
	ctx := context.Background() // the test's own has ended
	running, err := e.Temporal().ListWorkflow(ctx, &workflowservice.ListWorkflowExecutionsRequest{
		Query: fmt.Sprintf("TaskQueue = '%s' AND ExecutionStatus = 'Running'", e.Name),
	})
	require.NoError(e.t, err)
	for _, workflow := range running.GetExecutions() {
		// The list lags, so the workflow may have ended already.
		_ = e.Temporal().TerminateWorkflow(ctx, workflow.GetExecution().GetWorkflowId(), "", "the test ended")
	}
}

// StartWorkflow starts a workflow of any type under Index's lock, as a user of tctl would.
func (e *env) StartWorkflow(workflowType string, input any) client.WorkflowRun {
	e.t.Helper()
	options := client.StartWorkflowOptions{ID: e.WorkflowID(), TaskQueue: e.Name, WorkflowExecutionTimeout: patience}
	started, err := e.Temporal().ExecuteWorkflow(e.t.Context(), options, workflowType, input)
	require.NoError(e.t, err)
	return started
}
