package e2e

import (
	"fmt"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/client"
)

func (e *env) countEvents(workflowID string, kind enums.EventType) (n int) {
	for _, event := range e.History(workflowID, "") {
		if event.GetEventType() == kind {
			n++
		}
	}
	return n
}

func TestIdleTicksWaitForTheirTurnAndOutlastTheirWorker(t *testing.T) {
	e := newEnv(t)
	trino := e.ProxyTrino()
	worker := e.Worker()
	job := e.Job("SELECT * FROM " + e.Table("AS "+numbered(3)))
	e.Sync(job)

	const turns = 6
	held := &trino.Hold(func(r *proxyRequest) bool { return r.StartsQuery() }).waiting
	ticks := make([]client.WorkflowRun, 10)
	for i := range ticks {
		ticks[i] = e.StartSync(fmt.Sprint(e.Name, "-tick-", i), job)
	}
	e.Eventually("the last tick to outlast a workflow task", func() bool {
		return e.countEvents(ticks[len(ticks)-1].GetID(), enums.EVENT_TYPE_WORKFLOW_TASK_COMPLETED) > 0 && held.Load() >= turns
	})
	require.EqualValues(t, turns, held.Load(), "the idle checks that have asked Trino")

	worker.Signal(syscall.SIGTERM)
	require.NotContains(t, worker.Exits(0).Stderr(), "TMPRL1104", "waiting is no cause for a warning")
	trino.Restore()
	e.Worker()
	for _, tick := range ticks {
		var result runResult
		require.NoError(t, tick.Get(t.Context(), &result))
		require.Equal(t, "nothing", result.Compared)
		require.Zero(t, e.countEvents(tick.GetID(), enums.EVENT_TYPE_START_CHILD_WORKFLOW_EXECUTION_INITIATED), "it stayed an idle tick")
	}
}
