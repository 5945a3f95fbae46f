package e2e

import (
	"fmt"
	"strings"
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
	const turns, statements = 6, 8
	t.Parallel()
	t.Run("checks", func(t *testing.T) {
		e := newEnv(t)
		e.requireTicksWait("SELECT * FROM "+e.Table("AS "+numbered(3)), "", turns)
	})
	// Each check asks for two checksums side by side, which would make twelve.
	t.Run("statements", func(t *testing.T) {
		e := newEnv(t)
		query := fmt.Sprintf("SELECT id FROM %s JOIN %s USING (id) JOIN %s USING (id)",
			e.Table("AS "+numbered(3)), e.MemoryTable(numbered(3)).Name, e.MemoryTable(numbered(3)).Name)
		e.requireTicksWait(query, "checksum(", statements)
	})
}

// requireTicksWait starts ten idle ticks, and holds the statements that have some text. Just so many may be sent.
func (e *env) requireTicksWait(query, text string, most int32) {
	t := e.t
	trino := e.ProxyTrino()
	worker := e.Worker()
	job := e.Job(query)
	e.Sync(job)

	held := &trino.Hold(func(r *proxyRequest) bool { return r.StartsQuery() && strings.Contains(r.SQL, text) }).waiting
	ticks := make([]client.WorkflowRun, 10)
	for i := range ticks {
		ticks[i] = e.StartSync(fmt.Sprint(e.Name, "-tick-", i), job)
	}
	e.Eventually("the last tick to outlast a workflow task", func() bool {
		return e.countEvents(ticks[len(ticks)-1].GetID(), enums.EVENT_TYPE_WORKFLOW_TASK_COMPLETED) > 0 && held.Load() >= most
	})
	require.Equal(t, most, held.Load(), "the statements of idle checks that are in Trino at once")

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
