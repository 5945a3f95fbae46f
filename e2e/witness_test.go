package e2e

import (
	"fmt"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

func cursorOn(column string) object { return object{"cursor": object{"column": column}} }

var threeShards = object{"settings": object{"number_of_shards": 3}}

// deleteDocs deletes some of Index's documents behind the product's back.
func (e *env) deleteDocs(hits []hit) {
	e.t.Helper()
	var body strings.Builder
	for _, doc := range hits {
		fmt.Fprintf(&body, "{\"delete\":{\"_id\":%q}}\n", doc.ID)
	}
	e.Search("POST", e.Index+"/_bulk", body.String())
}

func TestACursorIsNotFollowedOverAnIndexThatWasLeftHalfFull(t *testing.T) {
	e := newEnv(t)
	search := e.ProxySearch()
	e.Worker()
	job := e.Job(numbered(2000), cursorOn("id"), hashPages(2000, 4), object{"pages_at_once": 1})
	e.Sync(job)
	require.Equal(t, "cursor", e.Sync(job).Compared)

	e.deleteDocs(e.Hits())
	held := search.Hold(bulksAfter(1))
	reload := e.Start("run", job, "--json")
	reload.Await(held)
	e.CLI(0, "cancel", e.Name)
	reload.Result(1)
	search.Restore()

	mended := e.Sync(job)
	require.Equal(t, 2000, e.Count())
	require.Equal(t, "everything", mended.Compared)
	require.Contains(t, mended.Because, "not as the last successful run left it")
	require.Equal(t, "cursor", e.Sync(job).Compared)
}

func TestAWorkerThatWakesLateLeavesNoStaleDocument(t *testing.T) {
	t.Parallel()
	for name, fields := range map[string]object{"plain": {}, "routed": {"routing": "shop"}} {
		t.Run(name, func(t *testing.T) {
			e := newEnv(t)
			search := e.ProxySearch()
			frozen := e.Worker()
			rows := func(version int) string {
				return numbered(600, fmt.Sprintf("id + %d AS seq", 1000*version), fmt.Sprintf("CAST((id + %d) %% 7 AS varchar) AS shop", version))
			}
			source := e.MemoryTable(rows(0))
			// The slow pace makes many small batches, of which the frozen worker has most still to send.
			job := e.Job(source.Query, fields, threeShards, cursorOn("seq"), object{"docs_per_second": 400})

			var bulks atomic.Int32
			held := search.Hold(func(r *proxyRequest) bool { return r.IsBulk() && bulks.Add(1) == 2 })
			first := e.Start("run", job, "--json")
			first.Await(held)
			frozen.Signal(syscall.SIGSTOP)
			e.Worker()
			first.Result(0)
			source.Set(rows(1))
			e.Sync(job)

			search.Take()
			frozen.Signal(syscall.SIGCONT)
			held.Release()
			frozen.Signal(syscall.SIGTERM)
			frozen.Wait()
			require.LessOrEqual(t, len(search.TakeIDs()), 100, "only a request that was on its way may still arrive")

			e.Sync(job)
			require.Equal(t, 600, e.Count())
			e.RequireIndexEquals(source.Query)
		})
	}
}

func TestOldCopiesUnderAnotherRoutingAreFoundInAnyRange(t *testing.T) {
	e := newEnv(t)
	e.Worker()
	rows := func(version int) string {
		return numbered(60, fmt.Sprintf("id + %d AS day", 100*version), fmt.Sprintf("CAST((id + %d) %% 7 AS varchar) AS shop", version))
	}
	source := e.View(rows(0))
	job := e.Job(source.Query, threeShards, object{"routing": "shop", "page_by": "day", "page_rows": 30})
	e.Sync(job)
	old := e.Hits()
	source.Set(rows(1))
	e.Sync(job)

	for _, command := range [][]string{{"run", job}, {"verify", job, "--repair"}} {
		for _, doc := range old[:20] {
			e.Search("PUT", e.Index+"/_doc/"+doc.ID+"?routing="+doc.Routing, encodeJSON(t, doc.Source))
		}
		require.Greater(t, e.Count(), 60)
		e.Run(0, command...)
		require.Equal(t, 60, e.Count())
		e.RequireIndexEquals(source.Query)
	}
}

func TestWhatBefallsTheIndexDuringARunIsNotTakenIntoTheWitness(t *testing.T) {
	e := newEnv(t)
	search := e.ProxySearch()
	e.Worker()
	source := e.MemoryTable(numbered(10, "'right' AS v"))
	job := e.Job(source.Query, plainIDs, cursorOn("id"), oneAttempt)
	e.Sync(job)
	during := func(rows, status int, meddle func()) runResult {
		source.Set(numbered(rows, "'right' AS v"))
		held := search.Hold(bulksAfter(0))
		run := e.Start("run", job, "--json")
		run.Await(held)
		meddle()
		held.Release()
		return run.Result(status)
	}

	during(11, 0, func() {
		old := e.Hits()[0]
		old.Source["v"], old.Source["trino2es"].(object)["low"] = "stale", 7
		e.Search("PUT", e.Index+"/_doc/"+old.ID, encodeJSON(t, old.Source))
	})
	require.Equal(t, tally{Rows: 11, Written: 1, Unchanged: 10}, e.Sync(job).tally)

	require.Contains(t, during(12, 1, func() { e.Search("DELETE", e.Index+"/_doc/3", "") }).Error, "11 of our documents where 12 were acknowledged")
	e.Run(0, "resume", e.Name)
	e.RequireIndexEquals(source.Query)
}

func TestRejectedRowsStayOwedBehindTheCursor(t *testing.T) {
	onBothServers(t, func(t *testing.T, e *env) {
		e.Worker()
		e.Search("PUT", e.Index, `{"mappings":{"dynamic":"strict","properties":{"id":{"type":"long"},"tags":{"properties":{"old":{"type":"long"}}}}}}`)
		query := numbered(20, "MAP(ARRAY[IF(id % 4 = 1, 'new', 'old')], ARRAY[1]) AS tags")
		job := e.Job(query, cursorOn("id"), object{"page_by": "id"})
		require.Equal(t, tally{Rows: 20, Written: 15, Rejected: 5}, e.Run(3, "run", job).tally)

		again := e.Run(3, "run", job)
		require.Equal(t, tally{Rows: 6, Unchanged: 1, Rejected: 5}, again.tally)
		require.Equal(t, []string{"cursor", "20"}, []string{again.Compared, e.Cursor()})
		require.Equal(t, 5, e.Run(3, "backfill", job, "--from", "19").Owed, "also a run that reads none of them")

		e.Search("DELETE", e.Index+"-rejects", "")
		require.Equal(t, 5, e.Run(3, "run", job).Rejected, "the debt outlives its dead letters")

		e.Search("PUT", e.Index+"/_mapping", `{"properties":{"tags":{"properties":{"new":{"type":"long"}}}}}`)
		require.Equal(t, tally{Rows: 6, Written: 5, Unchanged: 1}, e.Sync(job).tally)
		require.Equal(t, 20, e.Count())
		require.Empty(t, e.DeadLetters())
	})
}

func TestLatestByPicksTheRowOfAKey(t *testing.T) {
	e := newEnv(t)
	e.Worker()
	log := func(rows string) string { return "SELECT * FROM (VALUES " + rows + ") t(seq, sku, price)" }
	source := e.MemoryTable(log("(1, 'a', 10), (2, 'a', 20), (3, 'b', 30)"))
	fields := object{"key": "sku", "cursor": object{"column": "seq"}}
	job := e.Job(source.Query, fields)
	require.Equal(t, tally{Rows: 3, Written: 2, Rejected: 1}, e.Run(3, "run", job).tally)
	require.Contains(t, e.Run(3, "run", job).Warnings[0], "latest_by", "the duplicate is told of in every run")

	job = e.Job(source.Query, fields, object{"latest_by": "seq"})
	require.Equal(t, tally{Rows: 2, Unchanged: 2}, e.Sync(job).tally)
	e.RequireIndexEquals(log("(2, 'a', 20), (3, 'b', 30)"))

	source.Set(log("(1, 'a', 10), (2, 'a', 20), (3, 'b', 30), (NULL, 'a', 0), (4, 'b', 40), (5, 'b', 50), (NULL, 'c', 1)"))
	require.Equal(t, "cursor", e.Sync(job).Compared)
	e.RequireIndexEquals(log("(2, 'a', 20), (5, 'b', 50), (NULL, 'c', 1)"))

	require.Contains(t, e.CLI(2, "check", e.Job(source.Query, fields, object{"latest_by": "sku"})).Stderr(), "part of the key")
}

func TestRowsOutOfOrderDeleteNothing(t *testing.T) {
	e := newEnv(t)
	trino := e.ProxyTrino()
	e.Worker()
	source := e.View(numbered(300))
	job := e.Job(source.Query, deletesFreely)
	e.Sync(job)

	source.Set(numbered(200))
	trino.Intercept(func(r *proxyRequest) *proxyReply {
		if r.StartsQuery() && strings.Contains(r.SQL, "0 AS h") { // the read of keys alone, on which deletes rest
			r.Body = []byte(strings.Replace(r.SQL, "ORDER BY k", "ORDER BY k DESC", 1))
		}
		return nil
	})
	require.Contains(t, e.Run(1, "run", job).Error, "out of the order")
	require.Equal(t, 300, e.Count())
}
