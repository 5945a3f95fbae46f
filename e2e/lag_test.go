package e2e

import (
	"net/http"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/client"
)

// tick triggers the schedule of the job called Name, and returns the tick's result.
func (e *env) tick() (result runResult) {
	e.t.Helper()
	ctx, ticks := e.t.Context(), e.schedule("trino2es-"+e.Name)
	recent := func() []client.ScheduleActionResult {
		described, err := ticks.Describe(ctx)
		require.NoError(e.t, err)
		return described.Info.RecentActions
	}
	before := len(recent())
	require.NoError(e.t, ticks.Trigger(ctx, client.ScheduleTriggerOptions{Overlap: enums.SCHEDULE_OVERLAP_POLICY_BUFFER_ONE}))
	e.Eventually("the tick to start", func() bool { return len(recent()) > before })
	started := recent()[before].StartWorkflowResult
	require.NoError(e.t, e.Temporal().GetWorkflow(ctx, started.WorkflowID, started.FirstExecutionRunID).Get(ctx, &result))
	e.awaitListed(started.WorkflowID)
	return result
}

// lag returns what status says of the job called Name.
func (e *env) lag(status int, maxLag string) jobStatus {
	e.t.Helper()
	return decodeJSON[[]jobStatus](e.t, []byte(e.CLI(status, "status", e.Name, "--max-lag", maxLag, "--json").Stdout()))[0]
}

func TestAsOfMovesWithIdleTicksAndStaysWhileARowIsRejected(t *testing.T) {
	e := newEnv(t)
	search := e.ProxySearch()
	worker := e.FastWorker()
	table := e.Table("AS " + priced(5, 0))
	job := e.Job("SELECT * FROM "+table, plainIDs, priceIsLong, object{"schedule": "@yearly"})
	e.apply(job)
	require.Zero(t, e.lag(3, "1h").AsOf, "an unknown lag is too long")

	loaded := e.tick()
	search.Take()
	began := time.Now().Truncate(time.Millisecond)
	idle := e.tick()
	require.Equal(t, "nothing", idle.Compared)
	require.WithinRange(t, idle.AsOf, began, time.Now())
	require.True(t, loaded.AsOf.Before(began))
	for _, request := range search.Take() {
		require.NotEqual(t, http.MethodPut, request.Method, "an idle tick stores nothing")
	}
	asked := time.Now()
	shown := e.lag(0, "1h")
	require.Equal(t, idle.AsOf, shown.AsOf)
	require.GreaterOrEqual(t, shown.LagSeconds, asked.Sub(idle.AsOf).Seconds()-0.001)

	// Neither the index nor the next worker knows of the idle tick.
	worker.Signal(syscall.SIGTERM)
	worker.Exits(0)
	e.FastWorker()
	e.SQLf("UPDATE %s SET price = 'free' WHERE id = 1", table)
	require.Equal(t, loaded.AsOf, e.Run(3, "run", job).AsOf)
	require.Equal(t, idle.AsOf, e.lag(3, "1ms").AsOf)
	require.Equal(t, idle.AsOf, e.tick().AsOf)
	require.Contains(t, string(e.Search("GET", e.Index+"/_mapping", "")), idle.AsOf.Format(time.RFC3339Nano))

	e.SQLf("UPDATE %s SET price = '2' WHERE id = 1", table)
	mended := e.tick()
	require.True(t, mended.AsOf.After(idle.AsOf))
	require.Equal(t, mended.AsOf, e.lag(0, "1h").AsOf)
}

// trinosCount adds up what Trino's own records say of the statements that have passed through a proxy since it was last asked.
func (e *env) trinosCount(trino *httpProxy) (rows int) {
	e.t.Helper()
	ids := map[string]bool{}
	for _, request := range trino.Take() {
		if request.QueryID != "" {
			ids[request.QueryID] = true
		}
	}
	require.NotEmpty(e.t, ids)
	for id := range ids {
		rows += e.TrinoQuery(id).QueryStats.RawInputPositions
	}
	return rows
}

func TestRowsReadAreTrinosOwnCount(t *testing.T) {
	e := newEnv(t)
	trino, search := e.ProxyTrino(), e.ProxySearch()
	e.FastWorker()
	table := e.Table("AS " + numbered(300, "1 AS n"))
	job := e.Job("SELECT * FROM "+table, plainIDs, hashPages(300, 3), object{"schedule": "@yearly"})
	e.apply(job)
	counts := func(what string, result runResult) int {
		require.Equal(t, e.trinosCount(trino), result.RowsRead, what)
		return result.RowsRead
	}

	require.Greater(t, counts("a load", e.tick()), 300)
	require.Zero(t, counts("an idle tick", e.tick()))
	e.SQLf("UPDATE %s SET n = 2 WHERE id = 1", table)
	e.SQLf("DELETE FROM %s WHERE id = 2", table)
	followed := e.tick()
	require.Equal(t, []any{"keys", 1, 1}, []any{followed.Compared, followed.Written, followed.Deleted})
	require.Positive(t, counts("changes that are followed, and swept", followed))

	e.SQLf("UPDATE %s SET n = 3 WHERE id = 3", table)
	var failed atomic.Bool
	search.Intercept(func(r *proxyRequest) *proxyReply {
		if r.IsBulk() && !failed.Swap(true) {
			return jsonReply(http.StatusOK, `{`)
		}
		return nil
	})
	require.Positive(t, counts("a page that is tried again", e.Run(0, "backfill", job)))
	require.True(t, failed.Load())

	e.SQLf("DELETE FROM %s WHERE id > 100", table)
	require.Positive(t, counts("a run that fails", e.Run(1, "run", job)))
}
