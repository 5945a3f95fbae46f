package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

const (
	redefined = "have changed since the last run"
	rewritten = "rolled back or made again"
)

// requireCursor syncs a job, and checks that it followed its cursor to the right index.
func (e *env) requireCursor(job, query string) {
	e.t.Helper()
	result := e.Sync(job)
	require.Equal(e.t, "cursor", result.Compared, result.Because)
	e.RequireIndexEquals(query)
}

func TestACursorHoldsOnlyWhileItsViewsDo(t *testing.T) {
	e := newEnv(t)
	trino := e.ProxyTrino()
	e.Worker()
	table := e.MemoryTable(numbered(50, "id * 100 AS cents", "DATE '2024-01-01' AS day"))
	priced := func(divisor int) string {
		return fmt.Sprintf("SELECT id, cents / %d AS price FROM %s WHERE day < now() - INTERVAL '1' HOUR", divisor, table.Name)
	}
	inner := e.View(priced(10))
	query := e.View(inner.Query).Query
	job := e.Job(query, cursorOn("id"), object{"page_by": "id"})
	e.Sync(job)
	e.requireCursor(job, query)

	inner.Set(priced(100))
	require.Equal(t, 50, e.requireCompared(job, query, "everything", redefined).Written)
	e.Run(0, "backfill", job, "--from", "40")
	e.requireCursor(job, query)

	inner.Set(priced(10))
	e.Run(0, "backfill", job, "--to", "11")
	inner.Set(priced(100))
	require.Equal(t, 10, e.requireCompared(job, query, "everything", "").Written, "an edit that was run and undone")

	var once sync.Once
	trino.Intercept(func(r *proxyRequest) *proxyReply {
		if strings.Contains(r.SQL, "max(") {
			once.Do(func() { inner.Set(priced(10)) })
		}
		return nil
	})
	require.Equal(t, 1, e.Sync(job).Written)
	inner.Set(priced(100))
	require.Equal(t, 1, e.requireCompared(job, query, "everything", "").Written, "an edit during a run, and undone after it")
}

func TestACursorHoldsOnlyWhileItsTablesHistoryDoes(t *testing.T) {
	e := newEnv(t)
	e.Worker()
	table := e.Table("AS " + numbered(20, "id AS seq", "0 AS n"))
	query := "SELECT * FROM " + table
	job := e.Job(query, cursorOn("seq"))
	e.Sync(job)

	e.SQLf("INSERT INTO %s VALUES (21, 21, 0)", table)
	e.SQLf("INSERT INTO %s VALUES (22, 22, 0)", table)
	e.ExpireSnapshots(table)
	e.requireCursor(job, query)

	good := e.SQL("SELECT snapshot_id FROM " + metadataOf(table, "refs"))[0]["snapshot_id"]
	e.SQLf("UPDATE %s SET n = -1, seq = seq + 100", table)
	e.requireCursor(job, query)
	e.RollBack(table, good)
	require.Equal(t, 22, e.requireCompared(job, query, "everything", rewritten).Written)
	e.SQLf("INSERT INTO %s VALUES (23, 23, 0)", table)
	e.requireCursor(job, query)

	e.SQLf("CREATE OR REPLACE TABLE %s AS %s", table, numbered(23, "id AS seq", "1 AS n"))
	e.requireCompared(job, query, "everything", rewritten)
	e.SQL("DROP TABLE " + table)
	e.SQLf("CREATE TABLE %s AS %s", table, numbered(23, "id AS seq", "2 AS n"))
	e.requireCompared(job, query, "everything", rewritten)
	require.Equal(t, "nothing", e.Sync(job).Compared)
}

func TestAnEditThatThePlanDoesNotShowIsSeen(t *testing.T) {
	e := newEnv(t)
	e.Worker()
	table := e.Table("AS " + numbered(14, "IF(id = 1, 'DE, FR', 'DE') AS c", "IF(id % 2 = 0, id) AS x"))
	const template = `SELECT id, contains(ARRAY['DE, FR'], c) AS near, lead(x) OVER (ORDER BY id) AS next, label
FROM %s JOIN (VALUES %s (14, 'last')) v(id, label) USING (id)`
	var values string
	for id := 1; id < 14; id++ {
		values += fmt.Sprintf("(%d, 'same'), ", id)
	}
	definition := fmt.Sprintf(template, table, values)
	view := e.View(definition)
	query := view.Query + " AS leads"
	job := e.Job(query)
	e.Sync(job)
	e.requireCompared(job, query, "nothing", "no new commit")

	for _, edit := range [][2]string{{"'DE, FR'", "'DE', 'FR'"}, {"lead(x)", "lead(x) IGNORE NULLS"}, {"'last'", "'LAST'"}} {
		definition = strings.Replace(definition, edit[0], edit[1], 1)
		view.Set(definition)
		require.Positive(t, e.requireCompared(job, query, "everything", redefined).Written, edit)
	}
}

func TestAFieldThatIsDroppedAndAddedAgainIsSeen(t *testing.T) {
	e := newEnv(t)
	e.Worker()
	table := e.Table("AS " + numbered(3, "CAST(ROW(1, 'secret') AS ROW(a integer, b varchar)) AS r"))
	job := e.Job("SELECT * FROM "+table, cursorOn("id"))
	e.Sync(job)
	require.Equal(t, "nothing", e.Sync(job).Compared)

	e.SQLf("ALTER TABLE %s DROP COLUMN r.b", table)
	e.SQLf("ALTER TABLE %s ADD COLUMN r.b varchar", table)
	result := e.Sync(job)
	require.Contains(t, result.Because, redefined)
	require.Equal(t, 3, result.Written)
	require.NotContains(t, encodeJSON(t, e.Docs()), "secret")
}

func TestACommitThatCountsNoFilesIsNotTakenForEmpty(t *testing.T) {
	e := newEnv(t)
	trino := e.ProxyTrino()
	e.Worker()
	table := e.Table("AS " + numbered(3))
	query := "SELECT * FROM " + table
	job := e.Job(query)
	e.Sync(job)

	trino.Intercept(func(r *proxyRequest) *proxyReply {
		if r.StartsQuery() {
			r.Body = []byte(strings.ReplaceAll(r.SQL, "element_at(summary,", "element_at(map_filter(summary, (k, v) -> k = 'total-data-files'),"))
		}
		return nil
	})
	e.SQLf("INSERT INTO %s VALUES 4", table)
	require.Equal(t, 1, e.requireCompared(job, query, "keys", "the run covers id 4").Written)
}

func TestViewsAreFollowedWhereAQuerysDetailsAreNotAllowed(t *testing.T) {
	e := newEnv(t)
	trino := e.ProxyTrino()
	e.Worker()
	trino.Intercept(func(r *proxyRequest) *proxyReply {
		if strings.HasPrefix(r.Path, "/v1/query/") {
			return jsonReply(http.StatusForbidden, "{}")
		}
		return nil
	})
	table := e.Table("AS " + numbered(5, "IF(id % 2 = 0, id) AS x"))
	inner := e.View("SELECT id, lag(x) OVER (ORDER BY id) AS last FROM " + table)
	query := "WITH mine AS (" + e.View(inner.Query).Query + ") SELECT * FROM mine"
	job := e.Job(query)
	e.Sync(job)
	e.requireCompared(job, query, "nothing", "no new commit")

	inner.Set("SELECT id, lag(x) IGNORE NULLS OVER (ORDER BY id) AS last FROM " + table)
	require.Equal(t, 1, e.requireCompared(job, query, "everything", redefined).Written)

	trino.Intercept(func(r *proxyRequest) *proxyReply {
		if strings.HasPrefix(r.Path, "/v1/query/") || strings.HasPrefix(r.SQL, "SHOW CREATE") {
			return jsonReply(http.StatusForbidden, "{}")
		}
		return nil
	})
	e.requireCompared(job, query, "everything", "cannot be read")
}
