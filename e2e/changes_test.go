package e2e

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestOnlyWhatDiffersIsWritten(t *testing.T) {
	onBothServers(t, func(t *testing.T, e *env) {
		const rows = 5000
		table := e.Table("AS SELECT row_number() OVER (ORDER BY orderkey) AS id, orderdate, clerk, comment FROM tpch.tiny.orders ORDER BY 1 LIMIT 5000")
		query := "SELECT * FROM " + table
		trino, search := e.ProxyTrino(), e.ProxySearch()
		e.Worker()
		job := e.Job(query, plainIDs, hashPages(rows, 4), object{"compare_all_every": "always"})

		require.Equal(t, tally{Rows: rows, Written: rows}, e.Sync(job).tally)
		_, reads := trino.TakeQueries()
		require.NotEmpty(t, reads)

		unchanged := e.Sync(job)
		require.Equal(t, tally{Rows: rows, Unchanged: rows}, unchanged.tally)
		require.Positive(t, unchanged.Pages)
		require.Equal(t, unchanged.Pages, unchanged.PagesSkipped)
		_, reads = trino.TakeQueries()
		require.Empty(t, reads)
		require.Equal(t, rows, e.Writes())

		search.Take()
		e.SQLf("UPDATE %s SET comment = IF(id = 7, NULL, '') WHERE id %% 1000 = 7", table)
		require.Equal(t, tally{Rows: rows, Written: 5, Unchanged: rows - 5}, e.Sync(job).tally)
		require.ElementsMatch(t, []string{"7", "1007", "2007", "3007", "4007"}, search.TakeIDs())

		e.Search("DELETE", e.Index+"/_doc/42", "")
		require.Equal(t, 1, e.Sync(job).Written)
		e.RequireIndexEquals(query)

		e.Search("DELETE", e.Index, "")
		require.Equal(t, tally{Rows: rows, Written: rows}, e.Sync(job).tally)
		require.Equal(t, rows, e.Count())
	})
}

func TestChangesThatCancelOutInASumAreSeen(t *testing.T) {
	e := newEnv(t)
	e.Worker()
	rows := func(values string) string { return "SELECT * FROM (VALUES " + values + ") t(id, a, b)" }
	e.Sync(e.Job(rows("(1, 'x', 'y'), (2, 'y', 'x'), (3, 'ab', 'c'), (4, '', NULL), (5, 'x', 'x')")))

	query := rows("(1, 'y', 'x'), (2, 'x', 'y'), (3, 'a', 'bc'), (4, NULL, ''), (5, 'x', 'x')")
	require.Equal(t, tally{Rows: 5, Written: 4, Unchanged: 1}, e.Sync(e.Job(query)).tally)
	e.RequireIndexEquals(query)
}

func TestAMovingWindowKeepsOlderDocumentsAndRewritesNone(t *testing.T) {
	t.Parallel()
	for name, paging := range map[string]object{"hash pages": hashPages(300, 2), "page_by": {"page_by": "id", "page_rows": 150}} {
		t.Run(name, func(t *testing.T) {
			e := newEnv(t)
			e.Worker()
			all := numbered(2100, "id * 2 AS twice")
			e.Sync(e.Job(all + " WHERE id <= 2000"))

			job := e.Job(all+" WHERE id > 1800", paging, keepsMissing)
			require.Equal(t, tally{Rows: 300, Written: 100, Unchanged: 200}, e.Sync(job).tally)
			again := e.Sync(job)
			require.Equal(t, tally{Rows: 300, Unchanged: 300}, again.tally)
			require.Equal(t, name == "page_by", again.PagesSkipped == again.Pages, "only page_by leaves the old documents out of the sums")
			require.Equal(t, 2100, e.Writes())
			e.RequireIndexEquals(all)
		})
	}
}

func TestAChangedJobRewritesWhatItAffects(t *testing.T) {
	e := newEnv(t)
	e.Worker()
	const at, label = "IF(id = 1, TIMESTAMP '2024-06-01 12:00:00.125') AS at", "'x' AS label"
	e.Sync(e.Job(numbered(3, at), plainIDs))

	require.Equal(t, 3, e.Sync(e.Job(numbered(3, at, label), plainIDs)).Written, "a new column")
	require.Equal(t, "x", e.Docs()["2"]["label"])

	harmless := object{"schedule": "@every 1h", "page_rows": 2}
	require.Zero(t, e.Sync(e.Job(numbered(3, label, at), plainIDs, harmless)).Written, "another schedule, paging and order of columns")

	berlin := object{"time_zone": "Europe/Berlin"}
	require.Equal(t, 1, e.Sync(e.Job(numbered(3, label, at), plainIDs, berlin)).Written, "another zone")
	require.Equal(t, "2024-06-01T10:00:00.125Z", e.Docs()["1"]["at"])

	query := numbered(3, "'x' AS renamed")
	require.Equal(t, 3, e.Sync(e.Job(query, plainIDs, berlin)).Written, "a column renamed and one dropped")
	e.RequireIndexEquals(query)
}

func TestAJoinIsExecutedNoMoreOftenAsItGrows(t *testing.T) {
	e := newEnv(t)
	trino := e.ProxyTrino()
	e.Worker()
	const mostStatements = 9 // on Trino 434; later ones need one fewer
	executions := func(customers int) int {
		e.Index = fmt.Sprint(e.Name, "_", customers)
		query := fmt.Sprintf(`SELECT c.custkey AS id, c.name, count(*) AS orders, max(o.orderdate) AS latest
			FROM tpch.tiny.customer c JOIN tpch.tiny.orders o ON o.custkey = c.custkey WHERE c.custkey <= %d GROUP BY 1, 2`, customers)
		e.Sync(e.Job(query, object{"page_rows": 10}))
		e.RequireIndexEquals(query)
		all, _ := trino.TakeQueries()
		require.LessOrEqual(t, len(all), mostStatements)
		return len(slices.DeleteFunc(all, func(sql string) bool {
			isOnlyPlanned := strings.HasPrefix(sql, "EXPLAIN") || strings.HasSuffix(sql, "LIMIT 0")
			return isOnlyPlanned || !strings.Contains(sql, query)
		}))
	}
	const countAndPages = 1 + 4
	require.Equal(t, []int{countAndPages, countAndPages}, []int{executions(150), executions(1500)})
}

func TestTwoWorkersShareOneRun(t *testing.T) {
	e := newEnv(t)
	one := e.ProxySearch()
	e.Worker()
	other := e.ProxySearch()
	e.Worker()
	job := e.Job(numbered(480), hashPages(480, 12), object{"pages_at_once": 12})

	// A quick worker could do every page. One that is held has too few slots to take them all.
	gates := []*gate{one.Hold(bulksAfter(0)), other.Hold(bulksAfter(0))}
	run := e.Start("run", job, "--json")
	for _, held := range gates {
		run.Await(held)
	}
	for _, held := range gates {
		held.Release()
	}
	require.Equal(t, tally{Rows: 480, Written: 480}, run.Result(0).tally)
	byOne, byOther := one.TakeIDs(), other.TakeIDs()
	require.NotEmpty(t, byOne)
	require.NotEmpty(t, byOther)
	require.ElementsMatch(t, slices.Collect(maps.Keys(e.Docs())), append(byOne, byOther...))
}

func TestAnExistingIndexIsAdoptedAsItIs(t *testing.T) {
	onBothServers(t, func(t *testing.T, e *env) {
		e.Worker()
		e.Search("PUT", e.Index, `{"settings":{"number_of_shards":2,"refresh_interval":"17s"},
			"mappings":{"dynamic":"strict","_meta":{"owner":"search team"},"properties":{"id":{"type":"integer"},"title":{"type":"text"}}}}`)
		e.Search("PUT", e.Index+"/_doc/1", `{"id":1,"title":"old"}`)
		e.Search("PUT", e.Index+"/_doc/theirs", `{"id":99,"title":"theirs"}`)
		query := numbered(3, "'new' AS title")
		job := e.Job(query, plainIDs, object{"delete_missing": true, "max_deletes": "100%"})

		first := e.Sync(job)
		require.Equal(t, tally{Rows: 3, Written: 3}, first.tally)
		require.Equal(t, 1, first.Foreign)
		require.Equal(t, tally{Rows: 3, Unchanged: 3}, e.Sync(job).tally)
		e.RequireIndexEquals(query + " UNION ALL VALUES (99, 'theirs')")

		require.Subset(t, e.FieldTypes(), map[string]string{"id": "integer", "title": "text"})
		_, settings := e.Settings()
		require.Equal(t, "17s", settings["index.refresh_interval"])
		require.Contains(t, string(e.Search("GET", e.Index+"/_mapping", "")), "search team")
	})
}

func TestAnUnchangedRowAmongChangedOnesIsNotWritten(t *testing.T) {
	onBothServers(t, func(t *testing.T, e *env) {
		const rows = 15_000
		var shortcuts atomic.Int32
		e.ProxySearch().Intercept(func(r *proxyRequest) *proxyReply {
			if bytes.Contains(r.Body, []byte(`"lows"`)) {
				shortcuts.Add(1)
			}
			return nil
		})
		e.Worker()
		e.Sync(e.Job(numbered(rows, "0 AS v"), plainIDs))

		changed := numbered(rows, "IF(id <= 4, 0, 1) AS v")
		require.Equal(t, tally{Rows: rows, Written: rows - 4, Unchanged: 4}, e.Sync(e.Job(changed, plainIDs)).tally)
		require.Positive(t, shortcuts.Load())
		e.RequireIndexEquals(changed)
	})
}
