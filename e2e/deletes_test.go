package e2e

import (
	"testing"

	"github.com/stretchr/testify/require"
)

var deletesFreely = object{"delete_missing": true, "max_deletes": "100%"}

func TestMissingRowsAreDeletedOnlyWhenAsked(t *testing.T) {
	onBothServers(t, func(t *testing.T, e *env) {
		e.Worker()
		e.Sync(e.Job(numbered(3), plainIDs))
		query := numbered(4) + " WHERE id <> 2"
		job := e.Job(query, plainIDs, deletesFreely)

		dry := e.Run(0, "run", job, "--dry-run")
		require.Equal(t, tally{Rows: 3, Written: 1, Unchanged: 2, Deleted: 1}, dry.tally)
		require.Equal(t, map[string][]string{"would_write": {"4"}, "would_delete": {"2"}}, dry.SampleIDs())
		require.Equal(t, 3, e.Writes())

		require.Equal(t, dry.tally, e.Sync(job).tally)
		e.RequireIndexEquals(query)

		empty := e.Job(numbered(3)+" WHERE false", plainIDs, deletesFreely)
		require.Contains(t, e.Run(1, "run", empty).Error, "--allow-deletes 3")
		require.Equal(t, 3, e.Count())
		require.Equal(t, tally{Deleted: 3}, e.Run(0, "run", empty, "--allow-deletes", "3").tally)
		require.Zero(t, e.Count())
	})
}

func TestTheDeleteGuardCountsTheWholeRun(t *testing.T) {
	e := newEnv(t)
	e.Worker()
	source := e.View(numbered(200))
	job := e.Job(source.Query, object{"delete_missing": true, "page_by": "id", "page_rows": 50})
	e.Sync(job)

	source.Set(numbered(200) + " WHERE id % 8 <> 0") // 25 rows, of which no page has more than the 20 allowed
	require.Contains(t, e.Run(1, "run", job).Error, "max_deletes")
	e.Run(1, "run", job, "--allow-deletes", "24")
	require.Equal(t, 200, e.Count())

	require.Equal(t, 25, e.Run(0, "resume", e.Name, "--allow-deletes", "25").Deleted)
	e.RequireIndexEquals(source.Query)
}

func TestARowThatComesBackBeforeTheDeleteIsSpared(t *testing.T) {
	e := newEnv(t)
	trino := e.ProxyTrino()
	e.Worker()
	source := e.View(numbered(10))
	job := e.Job(source.Query, deletesFreely)
	e.Sync(job)

	// A dry run asks all that it takes to know what is extra. The second look comes after that.
	source.Set(numbered(10) + " WHERE id <> 2")
	trino.Take()
	require.Equal(t, 1, e.Run(0, "run", job, "--dry-run").Deleted)
	toFindExtras, _ := trino.TakeQueries()
	started := 0
	held := trino.Hold(func(r *proxyRequest) bool {
		if r.StartsQuery() {
			started++
		}
		return started > len(toFindExtras)
	})
	run := e.Start("run", job, "--json")
	run.Await(held)
	source.Set(numbered(10))
	held.Release()

	require.Zero(t, run.Result(0).Deleted)
	e.RequireIndexEquals(source.Query)
}

func TestARangedRunDeletesOnlyRowsOfItsRangeThatAreGone(t *testing.T) {
	onBothServers(t, func(t *testing.T, e *env) {
		e.Worker()
		source := e.View(numbered(30, "id AS day"))
		job := e.Job(source.Query, deletesFreely, object{"page_by": "day"})
		e.Sync(job)

		// Row 12 moves out of the range, 15 goes from within it, and 5 and 20 go from outside it.
		source.Set(numbered(30, "IF(id = 12, 25, id) AS day") + " WHERE id NOT IN (5, 15, 20)")
		require.Equal(t, 1, e.Run(0, "backfill", job, "--from", "10", "--to", "20").Deleted)
		e.RequireIndexEquals(numbered(30, "id AS day") + " WHERE id <> 15")

		require.Equal(t, tally{Rows: 27, Written: 1, Unchanged: 26, Deleted: 2}, e.Sync(job).tally)
		e.RequireIndexEquals(source.Query)
	})
}

func TestTwoJobsMayNotSweepOneIndex(t *testing.T) {
	e := newEnv(t)
	e.Worker()
	e.Sync(e.Job(numbered(3), deletesFreely))

	second := e.Job(numbered(6)+" WHERE id > 3", deletesFreely, object{"name": "second"})
	require.Contains(t, e.CLI(2, "run", second).Stderr(), "job \""+e.Name)
	e.RequireIndexEquals(numbered(3))
}
