package e2e

import (
	"crypto/rand"
	"slices"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
	"go.temporal.io/api/common/v1"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/workflowservice/v1"
)

func TestAWorkerKilledInPageSevenOfTenLosesNoFinishedPage(t *testing.T) {
	e := newEnv(t)
	trino := e.ProxyTrino()
	pages := 0
	held := e.ProxySearch().Hold(func(r *proxyRequest) bool {
		if r.IsBulk() {
			pages++
		}
		return r.IsBulk() && pages == 7
	})
	worker := e.Worker()
	run := e.Start("run", e.Job(numbered(1000), hashPages(1000, 10), object{"pages_at_once": 1}), "--json")
	run.Await(held)
	worker.Kill()
	_, before := trino.TakeQueries()
	require.Len(t, before, 7)
	e.Worker()

	result := run.Result(0)
	require.Equal(t, tally{Rows: 1000, Written: 1000}, result.tally)
	require.Equal(t, 10, result.Pages)
	_, after := trino.TakeQueries()
	require.Len(t, after, 4)
	require.Equal(t, 1000, e.Writes())
	e.RequireIndexEquals(numbered(1000))
}

func TestResumeKeepsTheRangeHoweverTheRunEnded(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]func(*env, *httpProxy, *gate){
		"failed": func(_ *env, search *httpProxy, held *gate) {
			search.Cut()
			held.Release()
		},
		"cancelled": func(e *env, _ *httpProxy, _ *gate) { e.CLI(0, "cancel", e.Name) },
		"terminated": func(e *env, _ *httpProxy, _ *gate) {
			require.NoError(e.t, e.Temporal().TerminateWorkflow(e.t.Context(), e.WorkflowID(), "", "by the test"))
		},
	} {
		t.Run(name, func(t *testing.T) {
			e := newEnv(t)
			search := e.ProxySearch()
			held := search.Hold(bulksAfter(1))
			e.Worker()
			job := e.Job(numbered(200), object{"page_by": "id", "page_rows": 25, "max_attempts": 2})
			run := e.Start("backfill", job, "--from", "51", "--to", "151", "--pages-at-once", "1", "--json")
			run.Await(held)
			end(e, search, held)
			require.Contains(t, run.Result(1).Error, "trino2es resume "+e.Name)
			search.Restore()

			// Another machine has nothing but the job's name.
			elsewhere := e.With(t)
			elsewhere.Dir = t.TempDir()
			e.File(e.Name+".json", "")
			resumed := elsewhere.Run(0, "resume", e.Name)
			require.Equal(t, 100, resumed.Rows)
			require.Positive(t, resumed.Unchanged)
			e.RequireIndexEquals(numbered(150) + " WHERE id > 50")
		})
	}
}

func TestTemporalsResetEndsInTheRightIndex(t *testing.T) {
	e := newEnv(t)
	search := e.ProxySearch()
	search.FailWhen(bulksAfter(40))
	e.Worker()
	query := numbered(100)
	failed := e.Run(1, "backfill", e.Job(query, oneAttempt, deletesFreely, hashPages(100, 4), object{"pages_at_once": 1}))
	search.Restore()

	// The points to go back to: before the page that failed, and before the first step.
	var decisions []int64
	for _, event := range e.History(failed.WorkflowID, failed.RunID) {
		if scheduled := event.GetActivityTaskScheduledEventAttributes(); scheduled != nil {
			decisions = append(decisions, scheduled.GetWorkflowTaskCompletedEventId())
		}
	}
	for _, decision := range []int64{slices.Max(decisions), decisions[0]} {
		reset, err := e.Temporal().ResetWorkflowExecution(t.Context(), &workflowservice.ResetWorkflowExecutionRequest{
			Namespace:                 temporalNamespace,
			WorkflowExecution:         &common.WorkflowExecution{WorkflowId: failed.WorkflowID, RunId: failed.RunID},
			WorkflowTaskFinishEventId: decision,
			RequestId:                 rand.Text(),
			Reason:                    "by the test",
		})
		require.NoError(t, err)
		var result runResult
		require.NoError(t, e.Temporal().GetWorkflow(t.Context(), failed.WorkflowID, reset.GetRunId()).Get(t.Context(), &result))
		require.Equal(t, 100, result.Rows)
		require.Equal(t, 100, result.Written+result.Unchanged)
		e.RequireIndexEquals(query)
	}
}

func TestCtrlCLeavesTheRunGoingAndSaysHowToCancel(t *testing.T) {
	e := newEnv(t)
	held := e.ProxySearch().Hold(bulksAfter(0))
	e.Worker()
	run := e.Start("run", e.Job(numbered(10)))
	run.Await(held)

	run.Signal(syscall.SIGINT)
	require.NotZero(t, run.Wait())
	require.Contains(t, run.Stderr(), "trino2es cancel "+e.Name)
	held.Release()
	require.NoError(t, e.Temporal().GetWorkflow(t.Context(), e.WorkflowID(), "").Get(t.Context(), nil))
	require.Equal(t, 10, e.Count())
}

func TestSIGTERMDrainsTheWorker(t *testing.T) {
	e := newEnv(t)
	held := e.ProxySearch().Hold(bulksAfter(1))
	worker := e.Worker()
	run := e.Start("run", e.Job(numbered(400), hashPages(400, 4), object{"pages_at_once": 1}), "--json")
	run.Await(held)

	worker.Signal(syscall.SIGTERM)
	held.Release()
	worker.Exits(0)
	e.Worker()

	require.Equal(t, tally{Rows: 400, Written: 400}, run.Result(0).tally)
	require.Equal(t, 400, e.Writes(), "what was in flight was not written again")
	for _, event := range e.History(e.WorkflowID(), "") {
		require.Nil(t, event.GetActivityTaskStartedEventAttributes().GetLastFailure().GetTimeoutFailureInfo(), "a page waited for its heartbeat to time out")
	}
}

func TestAnIndexHasOneWriterAtATime(t *testing.T) {
	e := newEnv(t)
	held := e.ProxySearch().Hold(bulksAfter(0))
	e.Worker()
	job := e.Job(numbered(10))
	backfill := e.Start("backfill", job, "--json")
	backfill.Await(held)

	var scheduled runResult
	require.NoError(t, e.StartSync(e.Name+"-tick", job).Get(t.Context(), &scheduled))
	require.Contains(t, scheduled.Skipped, e.WorkflowID())
	require.Zero(t, scheduled.Rows)

	other := e.Job(numbered(20), object{"name": "other"})
	require.Contains(t, e.CLI(1, "run", other).Stderr(), "a backfill of "+e.Name+" is already writing")
	require.Equal(t, 20, e.Run(0, "run", other, "--dry-run").Rows, "a dry run needs no turn")
	require.Equal(t, enums.WORKFLOW_EXECUTION_STATUS_RUNNING, e.WorkflowStatus())

	held.Release()
	require.Equal(t, tally{Rows: 10, Written: 10}, backfill.Result(0).tally)
	require.Equal(t, 10, e.Writes())
}
