package e2e

import (
	"fmt"
	"sync/atomic"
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

	const turns, statements = 6, 8
	var begun, held atomic.Int32
	allBegun := make(chan struct{})
	// A check first asks for the query's columns, and then sends two statements side by side. Those are held.
	trino.Intercept(func(r *proxyRequest) *proxyReply {
		if !r.StartsQuery() {
			return nil
		}
		release := allBegun
		switch n := begun.Add(1); {
		case n == turns:
			close(allBegun)
		case n > turns:
			held.Add(1)
			release = nil
		}
		select {
		case <-release:
			return nil
		case <-r.Ctx.Done():
			return resetConnection
		}
	})
	ticks := make([]client.WorkflowRun, 10)
	for i := range ticks {
		ticks[i] = e.StartSync(fmt.Sprint(e.Name, "-tick-", i), job)
	}
	e.Eventually("the last tick to outlast a workflow task", func() bool {
		return e.countEvents(ticks[len(ticks)-1].GetID(), enums.EVENT_TYPE_WORKFLOW_TASK_COMPLETED) > 0 && held.Load() >= statements
	})
	require.EqualValues(t, statements, held.Load(), "the queries of idle checks that are in Trino at once")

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
