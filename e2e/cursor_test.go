package e2e

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestACursorFindsTiesAndLateRowsWithinItsLookback(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ kind, last, late, old, lookback, shown string }{
		{"BIGINT", "9007199254740993", "9007199254740990", "9007199254740980", "5", "9007199254740993"},
		{"DECIMAL", "100.25", "100.00", "099.70", "0.5", "100.25"},
		{"DATE", "2024-03-01", "2024-02-29", "2024-02-20", "48h", "2024-03-01"},
		{"TIMESTAMP", "2024-03-10 12:00:00", "2024-03-10 11:59:50", "2024-03-10 11:59:29", "30s", "12:00:00"},
		{"TIMESTAMP", "2024-03-10 12:00:00.000001 +02:00", "2024-03-10 09:59:50.000000 UTC", "2024-03-10 11:59:29.000000 +02:00", "30s", "10:00:00.000001"},
	} {
		t.Run(c.kind+" "+c.last, func(t *testing.T) {
			e := newEnv(t)
			e.Worker()
			rows := fmt.Sprintf("SELECT * FROM (VALUES (1, %[1]s '%[2]s'), (2, %[1]s '%[2]s'), (3, %[1]s '%[3]s'), (4, %[1]s '%[4]s')) t(id, at)", c.kind, c.last, c.late, c.old)
			source := e.MemoryTable(rows + " WHERE id = 1")
			job := e.Job(source.Query, plainIDs, object{"cursor": object{"column": "at", "lookback": c.lookback}})
			require.Contains(t, *e.Sync(job).Cursor, c.shown)

			source.Set(rows)
			require.Equal(t, tally{Rows: 3, Written: 2, Unchanged: 1}, e.Sync(job).tally)
			require.Equal(t, 3, e.Count())
			require.NotContains(t, e.Docs(), "4")
		})
	}
}

func TestTheCursorLivesWithTheIndex(t *testing.T) {
	onBothServers(t, func(t *testing.T, e *env) {
		e.Worker()
		source := e.MemoryTable(numbered(10))
		job := e.Job(source.Query, deletesFreely, object{"cursor": object{"column": "id"}})
		e.Sync(job)
		require.Equal(t, "10", e.Cursor())

		source.Set(numbered(12) + " WHERE id <> 2")
		require.Equal(t, tally{Rows: 3, Written: 2, Unchanged: 1}, e.Sync(job).tally, "what was not read is not deleted")
		require.Equal(t, 12, e.Count())

		e.CLI(0, "cursor", "reset", e.Name)
		require.Empty(t, e.Cursor())
		require.Equal(t, tally{Rows: 11, Unchanged: 11, Deleted: 1}, e.Sync(job).tally)

		e.Search("DELETE", e.Index, "")
		require.Equal(t, tally{Rows: 11, Written: 11}, e.Sync(job).tally)
	})
}

func TestTheCursorMovesOnlyWhenEverythingIsAcknowledged(t *testing.T) {
	e := newEnv(t)
	search := e.ProxySearch()
	e.Worker()
	source := e.MemoryTable(numbered(10))
	job := e.Job(source.Query, oneAttempt, hashPages(100, 4), object{"cursor": object{"column": "id"}, "pages_at_once": 1})
	e.Sync(job)
	source.Set(numbered(100))

	require.Equal(t, 90, e.Run(0, "run", job, "--dry-run").Written)
	require.Equal(t, "10", e.Cursor())

	down, isLate := false, bulksAfter(1)
	search.FailWhen(func(r *proxyRequest) bool {
		down = down || isLate(r)
		return down
	})
	e.Run(1, "run", job)
	search.Restore()
	require.Greater(t, e.Count(), 10, "the server went down after the first page")
	require.Equal(t, "10", e.Cursor())

	e.Sync(job)
	require.Equal(t, "100", e.Cursor())
	e.RequireIndexEquals(source.Query)
}

func TestARangedBackfillLeavesTheCursor(t *testing.T) {
	e := newEnv(t)
	e.Worker()
	fields := object{"cursor": object{"column": "id"}, "page_by": "id"}
	e.Sync(e.Job(numbered(10), fields))

	job := e.Job(numbered(30), fields)
	require.Equal(t, 11, e.Run(0, "backfill", job, "--from", "20").Written)
	require.Equal(t, "10", e.Cursor(), "rows 11 to 19 are yet to be read")
}
