package e2e

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/client"
)

// actionsIn counts what Temporal Cloud bills of a run's history and its children's, but for the start of the run itself.
// It leaves out the signals of progress, which go by time. TestTheDocsCountAPagesSignals has those.
func (e *env) actionsIn(workflowID, runID string) (actions int) {
	marked := false
	for _, event := range e.History(workflowID, runID) {
		switch event.GetEventType() {
		case enums.EVENT_TYPE_WORKFLOW_TASK_COMPLETED:
			marked = false
		case enums.EVENT_TYPE_MARKER_RECORDED: // those of one workflow task count as one
			if !marked {
				actions, marked = actions+1, true
			}
		case enums.EVENT_TYPE_ACTIVITY_TASK_STARTED:
			actions += int(event.GetActivityTaskStartedEventAttributes().GetAttempt())
		case enums.EVENT_TYPE_TIMER_STARTED:
			actions++
		case enums.EVENT_TYPE_CHILD_WORKFLOW_EXECUTION_STARTED:
			child := event.GetChildWorkflowExecutionStartedEventAttributes().GetWorkflowExecution()
			actions += 2 + e.actionsIn(child.GetWorkflowId(), child.GetRunId())
		}
	}
	return actions
}

// Heartbeats are in no history, and their number goes by how long a run takes, so they are only logged.
func TestTheBilledActionsAreThoseInTheDocs(t *testing.T) {
	e := newEnv(t)
	var heartbeats atomic.Int32
	ca, behind := e.newPrivateCA(), e.With(t)
	front := e.newTemporalFront(ca, frontRules{admits: func(r *http.Request) bool {
		if strings.HasSuffix(r.URL.Path, "/RecordActivityTaskHeartbeat") {
			heartbeats.Add(1)
		}
		return true
	}})
	behind.Setenv("TEMPORAL_ADDRESS", front.Address)
	behind.Setenv("TEMPORAL_TLS_SERVER_CA_CERT_PATH", ca.certFile)
	behind.FastWorker()
	ticks := e.schedule("trino2es-" + e.Name)
	query := "SELECT * FROM " + e.Table("AS "+numbered(1000))
	docs, err := os.ReadFile("../docs/guides/deployment.md")
	require.NoError(t, err)

	for i, name := range []string{"A load of one page", "An idle tick, [on Iceberg](../reference/commits.md)", "A tick that compares, and finds nothing"} {
		e.apply(e.Job(query, object{"schedule": "@yearly", "compare_all_every": []string{"24h", "24h", "always"}[i]}))
		heartbeats.Store(0)
		require.NoError(t, ticks.Trigger(t.Context(), client.ScheduleTriggerOptions{Overlap: enums.SCHEDULE_OVERLAP_POLICY_BUFFER_ONE}))
		result := e.pastRuns(i + 1)[0]
		described, err := ticks.Describe(t.Context())
		require.NoError(t, err)
		tick := described.Info.RecentActions[i].StartWorkflowResult
		require.NoError(t, e.Temporal().GetWorkflow(t.Context(), tick.WorkflowID, tick.FirstExecutionRunID).Get(t.Context(), nil))
		const ofSchedule = 3
		actions := ofSchedule + e.actionsIn(tick.WorkflowID, tick.FirstExecutionRunID)
		t.Logf("%s: %d actions and %d heartbeats, for %d pages", name, actions, heartbeats.Load(), result.Pages)
		require.True(t, strings.Contains(string(docs), fmt.Sprintf("| %s | %d |", name, actions)))
		require.True(t, result.Compared != "nothing" || heartbeats.Load() == 0)
	}
}
