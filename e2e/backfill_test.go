package e2e

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/api/enums/v1"
)

func TestPageBySplitsSkewedValuesAndIncludesNulls(t *testing.T) {
	onBothServers(t, func(t *testing.T, e *env) {
		search := e.ProxySearch()
		e.Worker()
		// Half of the rows share one day, a tenth have none, and one is far from the rest.
		const day = "CASE WHEN id % 10 = 1 THEN NULL WHEN id % 2 = 0 THEN DATE '2024-01-15' WHEN id = 3 THEN DATE '1901-01-01' ELSE date_add('day', id / 20, DATE '2024-01-01') END AS day"
		source := e.View(numbered(1200, day, "0 AS v"))
		job := e.Job(source.Query, object{"page_by": "day", "page_rows": 200})

		require.Equal(t, tally{Rows: 1200, Written: 1200}, e.Run(0, "backfill", job).tally)
		e.RequireIndexEquals(source.Query)
		for _, request := range search.Take() {
			require.Less(t, len(request.IDs), 400, "a page is far above page_rows")
		}
		unchanged := e.Sync(job)
		require.Equal(t, unchanged.Pages, unchanged.PagesSkipped)

		source.Set(numbered(1200, day, "IF(id IN (11, 12), 1, 0) AS v"))
		changed := e.Sync(job)
		require.Equal(t, tally{Rows: 1200, Written: 2, Unchanged: 1198}, changed.tally)
		require.Positive(t, changed.PagesSkipped)
		e.RequireIndexEquals(source.Query)
	})
}

func TestPageByTakesTextDecimalsAndTimestamps(t *testing.T) {
	t.Parallel()
	for name, value := range map[string]string{
		"varchar":   "'it''s ' || chr(id * 400)",
		"decimal":   "CAST(id AS decimal(20,4)) / 7",
		"timestamp": "date_add('millisecond', id * 61001, TIMESTAMP '2024-03-31 01:30:00.000123')",
	} {
		t.Run(name, func(t *testing.T) {
			e := newEnv(t)
			e.Worker()
			// The timestamps cross the hour that Berlin skips.
			job := e.Job(numbered(120, value+" AS at"), deletesFreely, object{"page_by": "at", "page_rows": 40, "time_zone": "Europe/Berlin"})
			first := e.Sync(job)
			require.Equal(t, tally{Rows: 120, Written: 120}, first.tally)
			require.Greater(t, first.Pages, 1)
			require.Equal(t, tally{Rows: 120, Unchanged: 120}, e.Sync(job).tally)
			require.Equal(t, 120, e.Count())
		})
	}
}

// rowsReadToFindAValue returns Trino's count for the statement that picks a value of page_by, or zero if there was none.
func (e *env) rowsReadToFindAValue(trino *httpProxy) int {
	for _, request := range trino.Take() {
		if request.QueryID != "" && strings.HasSuffix(request.SQL, "IS NOT NULL LIMIT 1") {
			return e.TrinoQuery(request.QueryID).QueryStats.RawInputPositions
		}
	}
	return 0
}

func TestPageByReadsRangesOnlyWhereTrinoPrunesThem(t *testing.T) {
	t.Parallel()
	const rows = 1200
	for name, c := range map[string]struct {
		layout string
		paging object
		pages  int
		// loadReads leaves out the search for a value to try, which ends whenever Trino has met one.
		loadReads int
		isWarned  bool
	}{
		"one page is enough": {paging: object{}, pages: 1, loadReads: 2 * rows},
		"it cannot prune":    {paging: object{"page_rows": 100, "max_scans": 1}, pages: 1, loadReads: 3 * rows, isWarned: true},
		"it prunes": {
			layout: "WITH (partitioning = ARRAY['day']) ", paging: object{"page_rows": 100}, pages: 12, loadReads: 5*rows + rows/12,
		},
	} {
		t.Run(name, func(t *testing.T) {
			e := newEnv(t)
			trino := e.ProxyTrino()
			e.Worker()
			table := e.Table(c.layout + "AS " + numbered(rows, "date_add('day', id % 12, DATE '2024-01-01') AS day"))
			job := e.Job("SELECT * FROM "+table, c.paging, object{"page_by": "day", "compare_all_every": "always"})

			load := e.Sync(job)
			e.RequireIndexEquals("SELECT * FROM " + table)
			require.Equal(t, c.pages, load.Pages)
			searched := e.rowsReadToFindAValue(trino)
			require.LessOrEqual(t, searched, rows)
			require.Equal(t, c.loadReads, load.RowsRead-searched)
			require.Equal(t, c.isWarned, strings.Contains(fmt.Sprint(load.Warnings), "page_by day was not used"))

			compared := e.Sync(job)
			require.Equal(t, tally{Rows: rows, Unchanged: rows}, compared.tally)
			require.EqualValues(t, rows, compared.RowsRead)
		})
	}
}

func TestPageByCostsNothingInARunThatMakesNoRanges(t *testing.T) {
	e := newEnv(t)
	trino := e.ProxyTrino()
	e.Worker()
	table := e.Table("WITH (partitioning = ARRAY['day']) AS " + numbered(60, "id % 6 AS day, 'a' AS shop"))
	costs := func(name string, paging object) (statements, rowsRead []int) {
		e.Index = e.Name + "_" + name
		for _, shop := range []string{"shop", "shop || 'b'"} {
			query := "SELECT id, day, " + shop + " AS shop FROM " + table
			result := e.Sync(e.Job(query, paging, object{"routing": "shop", "compare_all_every": "always"}))
			require.Equal(t, tally{Rows: 60, Written: 60}, result.tally)
			e.RequireIndexEquals(query)
			sent, _ := trino.TakeQueries()
			statements = append(statements, len(slices.DeleteFunc(sent, func(sql string) bool { return !strings.Contains(sql, table) })))
			rowsRead = append(rowsRead, result.RowsRead)
		}
		return statements, rowsRead
	}
	statements, rowsRead := costs("plain", object{})
	pagedStatements, pagedRowsRead := costs("paged", object{"page_by": "day"})
	require.Equal(t, statements, pagedStatements)
	require.Equal(t, rowsRead, pagedRowsRead)
}

func TestARangedBackfillReadsOnlyItsPartitions(t *testing.T) {
	e := newEnv(t)
	trino := e.ProxyTrino()
	e.Worker()
	table := e.Table("WITH (partitioning = ARRAY['day']) AS " + numbered(600, "IF(id % 6 > 0, date_add('day', id % 6, DATE '2024-01-31')) AS day"))
	job := e.Job("SELECT * FROM "+table, object{"page_by": "day", "page_rows": 100})

	require.Contains(t, e.CLI(2, "backfill", job, "--from", "yesterday").Stderr(), "yesterday")
	trino.Take()
	require.Equal(t, tally{Rows: 200, Written: 200}, e.Run(0, "backfill", job, "--from", "2024-02-02", "--to", "2024-02-04").tally)
	e.RequireIndexEquals("SELECT * FROM " + table + " WHERE day IN (DATE '2024-02-02', DATE '2024-02-03')")

	scanned := 0
	for _, request := range slices.CompactFunc(trino.Take(), func(a, b proxyRecord) bool { return a.QueryID == b.QueryID }) {
		if request.QueryID != "" && request.ReadsRows() {
			rows := e.TrinoQuery(request.QueryID).QueryStats.PhysicalInputPositions
			require.LessOrEqual(t, rows, 200, "Trino did not prune:\n%s", request.SQL)
			scanned += rows
		}
	}
	require.Positive(t, scanned)

	require.Contains(t, e.CLI(2, "backfill", e.Job("SELECT * FROM "+table), "--from", "2024-02-02").Stderr(), "page_by")
}

func TestABackfillKeepsToItsLimits(t *testing.T) {
	e := newEnv(t)
	var mu sync.Mutex
	var arrivals []time.Time
	var inFlight, mostInFlight int
	e.ProxySearch().Intercept(func(r *proxyRequest) *proxyReply {
		if !r.IsBulk() {
			return nil
		}
		mu.Lock()
		arrivals, inFlight = append(arrivals, time.Now()), inFlight+1
		mostInFlight = max(mostInFlight, inFlight)
		mu.Unlock()
		time.Sleep(300 * time.Millisecond) // time for another page to overlap, if one is running
		mu.Lock()
		defer mu.Unlock()
		inFlight--
		return nil
	})
	e.Worker()

	e.Run(0, "backfill", e.Job(numbered(40), hashPages(40, 4)), "--pages-at-once", "1")
	mu.Lock()
	most := mostInFlight
	arrivals = nil
	mu.Unlock()
	require.Equal(t, 1, most)

	require.Equal(t, 500, e.Run(0, "backfill", e.Job(numbered(540), hashPages(540, 4)), "--docs-per-second", "100").Written)
	mu.Lock()
	defer mu.Unlock()
	require.Greater(t, arrivals[len(arrivals)-1].Sub(arrivals[0]), 2*time.Second, "the limit is over all pages")
}

// Each page's input holds the query, so a long one fills a history in far fewer pages.
func TestALongBackfillContinuesAsNew(t *testing.T) {
	const rows = 18
	e := newEnv(t)
	e.FastWorker()
	query := "/*" + strings.Repeat(" long", 70_000) + " */ " + numbered(rows)
	result := e.Run(0, "backfill", e.Job(query, object{"page_by": "id", "page_rows": 1, "pages_at_once": 2}))

	require.Equal(t, tally{Rows: rows, Written: rows}, result.tally)
	e.RequireIndexEquals(numbered(rows))
	require.Equal(t, rows, e.Writes())
	before := e.History(result.WorkflowID, "")[0].GetWorkflowExecutionStartedEventAttributes().GetContinuedExecutionRunId()
	require.NotEmpty(t, before, fmt.Sprint(result.Pages, " pages ran in one history"))
	history := e.History(result.WorkflowID, before)
	require.Equal(t, enums.EVENT_TYPE_WORKFLOW_EXECUTION_CONTINUED_AS_NEW, history[len(history)-1].GetEventType())
}
