package e2e

import (
	"bytes"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/api/enums/v1"
)

// breakResults puts fault in the place of the first page with rows, or else of the last page,
// in every query after the first so many. It reports whether that happened.
func breakResults(trino *httpProxy, after int, fault *proxyReply) (broke *atomic.Bool) {
	var started atomic.Int32
	broke = &atomic.Bool{}
	trino.Intercept(func(r *proxyRequest) *proxyReply {
		if r.StartsQuery() {
			started.Add(1)
		}
		reply := r.Forward()
		// Without its version or its definitions a run only loses a shortcut.
		readsNoRow := strings.HasPrefix(r.SQL, "EXPLAIN") || strings.HasSuffix(r.SQL, "LIMIT 0")
		if r.Method != http.MethodGet || readsNoRow || int(started.Load()) <= after ||
			(!bytes.Contains(reply.Body, []byte(`"data":`)) && bytes.Contains(reply.Body, []byte(`"nextUri":`))) {
			return reply
		}
		broke.Store(true)
		return fault
	})
	return broke
}

// Each of a run's queries is broken in turn, until a run has no more than those that were spared.
func TestABrokenResultDeletesNothingAndMovesNothing(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]*proxyReply{"reset": resetConnection, "empty object": jsonReply(http.StatusOK, "{}")} {
		for step, c := range map[string]struct {
			fields  object
			command []string
			intact  func(e *env)
		}{
			"delete": {deletesFreely, []string{"run"}, func(e *env) { require.Contains(e.t, e.Docs(), "2") }},
			"swap":   {nil, []string{"backfill", "--rebuild"}, func(e *env) { e.RequireIndexEquals(numbered(20)) }},
			"cursor": {object{"cursor": object{"column": "id"}}, []string{"run"}, func(e *env) { require.Equal(e.t, "20", e.Cursor()) }},
		} {
			t.Run(name+" before "+step, func(t *testing.T) {
				e := newEnv(t)
				trino := e.ProxyTrino()
				e.Worker()
				e.Run(0, append(c.command, e.Job(numbered(20), plainIDs, c.fields))...)
				job := e.Job(numbered(21)+" WHERE id <> 2", plainIDs, oneAttempt, c.fields)

				for spared := 1; ; spared++ {
					broke := breakResults(trino, spared, fault)
					run := e.Start(append(c.command, job, "--json")...)
					if run.Wait(); !broke.Load() {
						require.Greater(t, spared, 1)
						run.Result(0)
						break
					}
					require.Contains(t, run.Result(1).Error, "Trino")
					c.intact(e)
				}
				require.Contains(t, e.Docs(), "21")
			})
		}
	}
}

func TestAPartialSearchResultIsNotTakenForTheIndex(t *testing.T) {
	t.Parallel()
	for name, swap := range map[string][2]string{"timed out": {`"timed_out":false`, `"timed_out":true`}, "failed shard": {`"failed":0`, `"failed":1`}} {
		t.Run(name, func(t *testing.T) {
			e := newEnv(t)
			search := e.ProxySearch()
			e.Worker()
			e.Sync(e.Job(numbered(20), deletesFreely))

			search.Intercept(func(r *proxyRequest) *proxyReply {
				reply := r.Forward()
				if bytes.HasSuffix([]byte(r.Path), []byte("/_search")) {
					reply.Body = bytes.Replace(reply.Body, []byte(swap[0]), []byte(swap[1]), 1)
				}
				return reply
			})
			e.Run(1, "run", e.Job(numbered(19), deletesFreely, oneAttempt))
			require.Equal(t, 20, e.Count())
		})
	}
}

// Trino takes five minutes to abandon a query. Here it is told to end it, and the proxy renames the error.
func TestAnAbandonedQueryGoesOnFromItsCheckpoint(t *testing.T) {
	const rows = 12_000
	e := newEnv(t)
	trino := e.ProxyTrino()
	var abandoned atomic.Bool
	var reading atomic.Value
	trino.Intercept(func(r *proxyRequest) *proxyReply {
		if r.ReadsRows() && r.QueryID != "" {
			reading.Store(r.QueryID)
		}
		reply := r.Forward()
		if before, after, found := bytes.Cut(reply.Body, []byte(`"errorName":"ADMINISTRATIVELY_KILLED"`)); found {
			reply.Body = fmt.Appendf(nil, `%s"errorName":"ABANDONED_QUERY"%s`, before, after)
			abandoned.Store(true)
		}
		return reply
	})
	stalled := e.ProxySearch().Hold(bulksAfter(rows / 4))
	e.FastWorker()
	run := e.Start("run", e.Job(numbered(rows, "rpad('', 5000 + id % 2, 'x') AS pad"), unindexedPad), "--json")
	run.Await(stalled)
	e.SQLf("CALL system.runtime.kill_query('%s', 'not polled')", reading.Load())
	stalled.Release()

	require.Equal(t, tally{Rows: rows, Written: rows}, run.Result(0).tally)
	require.True(t, abandoned.Load())
	require.Equal(t, rows, e.Count())
	require.Less(t, e.Writes(), rows+rows/4, "the page started over")
}

func TestCancellingEndsTheQueryOnTrino(t *testing.T) {
	t.Parallel()
	for name, isStuck := range map[string]func(page []byte) bool{
		"queued":     func([]byte) bool { return true },
		"mid-result": func(page []byte) bool { return bytes.Contains(page, []byte(`"data":`)) },
	} {
		t.Run(name, func(t *testing.T) {
			e := newEnv(t)
			trino := e.ProxyTrino()
			// Once the query is stuck, the proxy answers each poll as Trino does when it has nothing new.
			var stuck atomic.Value
			var once sync.Once
			trino.Intercept(func(r *proxyRequest) *proxyReply {
				if !r.ReadsRows() || r.Method != http.MethodGet {
					return nil
				}
				if stuck.Load() == nil {
					reply := r.Forward()
					if isStuck(reply.Body) {
						once.Do(func() { stuck.Store(r.QueryID) })
					}
					if name != "queued" {
						return reply
					}
				}
				time.Sleep(200 * time.Millisecond)
				return jsonReply(http.StatusOK, fmt.Sprintf(`{"id":%q,"nextUri":%q,"stats":{"state":"QUEUED"}}`, r.QueryID, trino.URL+r.Path))
			})
			e.Worker()
			run := e.Start("run", e.Job(numbered(10_000, "rpad('', 5000 + id % 2, 'x') AS pad"), unindexedPad), "--json")
			e.Eventually("the query to be stuck", func() bool { return stuck.Load() != nil || run.Exited() })
			query := stuck.Load().(string)

			e.CLI(0, "cancel", e.Name)
			require.Contains(t, run.Result(1).Error, "cancel")
			require.Equal(t, enums.WORKFLOW_EXECUTION_STATUS_CANCELED, e.WorkflowStatus())
			e.Eventually("Trino to end the query", func() bool { return e.TrinoQuery(query).ErrorCode.Name == "USER_CANCELED" })
		})
	}
}
