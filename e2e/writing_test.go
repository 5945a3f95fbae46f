package e2e

import (
	"net/http"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestOnlyRefusedItemsAreSentAgain(t *testing.T) {
	const busy = `"error":{"type":"es_rejected_execution_exception","reason":"the queue is full"}`
	t.Parallel()
	for _, status := range []int{http.StatusTooManyRequests, http.StatusServiceUnavailable} {
		t.Run(http.StatusText(status), func(t *testing.T) {
			e := newEnv(t)
			search := e.ProxySearch()
			refusal := `{"status":` + encodeJSON(t, status) + `,` + busy + `}`
			var bulks atomic.Int32
			search.Intercept(func(r *proxyRequest) *proxyReply {
				if !r.IsBulk() {
					return nil
				}
				switch items := r.BulkItems(); bulks.Add(1) {
				case 1:
					return jsonReply(status, refusal)
				case 2:
					r.Body = slices.Concat(items[0].Lines, items[2].Lines)
					r.Forward()
					return jsonReply(http.StatusOK, `{"errors":true,"items":[{"index":{"status":201}},{"index":`+refusal+`},{"index":{"status":201}}]}`)
				}
				return nil
			})
			e.Worker()

			require.Equal(t, tally{Rows: 3, Written: 3}, e.Sync(e.Job(numbered(3))).tally)
			sent := search.TakeIDs()
			require.Equal(t, slices.Concat(sent[:3], sent[:3], sent[1:2]), sent)
			e.RequireIndexEquals(numbered(3))
		})
	}
}

func TestABatchThatIsTooLargeIsSplit(t *testing.T) {
	e := newEnv(t)
	e.ProxySearch().Intercept(func(r *proxyRequest) *proxyReply {
		if len(r.Body) > 10<<10 {
			return jsonReply(http.StatusRequestEntityTooLarge, "")
		}
		return nil
	})
	e.Worker()
	query := numbered(21, "rpad('', IF(id = 13, 20480, 1024), 'x') AS pad")

	require.Equal(t, tally{Rows: 21, Written: 20, Rejected: 1}, e.Run(3, "run", e.Job(query, plainIDs)).tally)
	e.RequireIndexEquals(query + " WHERE id <> 13")
	letters := e.DeadLetters()
	require.Len(t, letters, 1, "the limit holds for the dead letter too")
	require.Equal(t, "13", letters[0].ID)
}

func TestAnIDThatIsTooLongRejectsOnlyItsRow(t *testing.T) {
	onBothServers(t, func(t *testing.T, e *env) {
		e.Worker()
		// The last has 257 characters, but 513 bytes.
		query := "SELECT * FROM (VALUES 'short', rpad('', 512, 'x'), rpad('x', 257, 'é')) t(id)"

		result := e.Run(3, "run", e.Job(query, plainIDs))
		require.Equal(t, tally{Rows: 3, Written: 2, Rejected: 1}, result.tally)
		require.Contains(t, result.Samples[0].Reason, "512")
		e.RequireIndexEquals(query + " WHERE length(id) <> 257")
		require.Len(t, e.DeadLetters(), 1)
	})
}

func TestAWriteBlockFailsTheRunAndRejectsNothing(t *testing.T) {
	onBothServers(t, func(t *testing.T, e *env) {
		e.Worker()
		e.Sync(e.Job(numbered(2)))
		job := e.Job(numbered(5), oneAttempt)

		e.Search("PUT", e.Index+"/_settings", `{"index.blocks.write":true}`)
		blocked := e.Run(1, "run", job)
		require.Contains(t, blocked.Error, "block")
		require.Zero(t, blocked.Rejected)
		require.Empty(t, e.DeadLetters())

		e.Search("PUT", e.Index+"/_settings", `{"index.blocks.write":null}`)
		require.Equal(t, tally{Rows: 5, Written: 3, Unchanged: 2}, e.Sync(job).tally)
	})
}

// The server brings the index back, with a guessed mapping, for the write that is in flight.
func TestAnIndexDroppedUnderARunFailsItAndSaysWhatToDo(t *testing.T) {
	onBothServers(t, func(t *testing.T, e *env) {
		held := e.ProxySearch().Hold(bulksAfter(1))
		e.Worker()
		query := numbered(100, "CAST(id AS integer) AS small")
		job := e.Job(query, hashPages(100, 2), object{"pages_at_once": 1})
		run := e.Start("run", job, "--json")
		run.Await(held)
		e.Search("DELETE", e.Index, "")
		held.Release()
		require.Contains(t, run.Result(1).Error, "delete it once more")

		e.Search("DELETE", e.Index, "")
		e.Run(0, "resume", e.Name)
		e.RequireIndexEquals(query)
		require.Equal(t, "integer", e.FieldTypes()["small"])
	})
}

func TestAReplyLostAfterTheWriteIsCountedOnce(t *testing.T) {
	e := newEnv(t)
	var lost atomic.Bool
	e.ProxySearch().Intercept(func(r *proxyRequest) *proxyReply {
		if r.IsBulk() && !lost.Swap(true) {
			r.Forward()
			return resetConnection
		}
		return nil
	})
	e.Worker()

	require.Equal(t, tally{Rows: 50, Written: 50}, e.Sync(e.Job(numbered(50))).tally)
	require.True(t, lost.Load())
	e.RequireIndexEquals(numbered(50))
}
