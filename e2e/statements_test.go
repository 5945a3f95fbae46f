package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
)

// syncAsTick runs a job as a schedule does.
func (e *env) syncAsTick(job string) (result runResult) {
	e.t.Helper()
	require.NoError(e.t, e.StartSync(e.Name+"-tick", job).Get(e.t.Context(), &result))
	return result
}

// beforeRows runs some statements before the next query that fetches rows.
func (e *env) beforeRows(trino *httpProxy, change func()) {
	var once sync.Once
	trino.Intercept(func(r *proxyRequest) *proxyReply {
		if r.StartsQuery() && r.ReadsRows() {
			once.Do(change)
		}
		return nil
	})
}

// swapColumns gives a table's columns a and b each other's names.
func (e *env) swapColumns(table string) {
	for _, names := range []string{"a TO c", "b TO a", "c TO b"} {
		e.SQLf("ALTER TABLE %s RENAME COLUMN %s", table, names)
	}
}

func TestASmallCommitCostsSixStatements(t *testing.T) {
	e := newEnv(t)
	trino := e.ProxyTrino()
	e.Worker()
	table := e.Table("AS " + numbered(100, "id AS n"))
	query := "SELECT * FROM " + table
	job := e.Job(query, object{"expect": []string{"n >= 0"}})
	e.syncAsTick(job)
	for id := range 2 { // the worker keeps the proof when it needs it for the second time
		e.SQLf("UPDATE %s SET n = 0 WHERE id = %d", table, id+10)
		e.syncAsTick(job)
	}

	// A busy Trino forgets a statement's details within seconds, and the run then asks in other ways.
	for _, commit := range []string{"UPDATE %s SET n = n + 1 WHERE id = 2", "INSERT INTO %[1]s SELECT max(id) + 1, 0 FROM %[1]s"} {
		var statements []string
		for try := 0; try < 5 && len(statements) != 6; try++ {
			e.SQLf(commit, table)
			trino.Take()
			result := e.syncAsTick(job)
			require.Equal(t, []any{"keys", 1}, []any{result.Compared, result.Written})
			statements, _ = trino.TakeQueries()
		}
		require.Len(t, statements, 6, strings.Join(statements, "\n\n"))
	}
	e.RequireIndexEquals(query)
	require.Equal(t, "nothing", e.syncAsTick(job).Compared)
}

func TestARunSeesThatItsReadWasOfOtherDefinitions(t *testing.T) {
	e := newEnv(t)
	trino := e.ProxyTrino()
	e.Worker()
	table := e.Table("AS " + numbered(10, "id AS a", "-id AS b"))
	plain := "SELECT id, a FROM " + table
	view := e.View(plain)
	job := e.Job(view.Query)
	swap := func() { e.swapColumns(table) }
	e.syncAsTick(job)

	for _, change := range []struct{ apply, undo func() }{
		{func() { view.Set("SELECT id, a * 100 AS a FROM " + table) }, func() { view.Set(plain) }},
		{swap, swap},
	} {
		e.SQLf("UPDATE %s SET a = a + 1 WHERE id = 2", table)
		e.beforeRows(trino, change.apply)
		require.Equal(t, "keys", e.syncAsTick(job).Compared)
		change.undo()
		require.Equal(t, 1, e.requireCompared(job, view.Query, "everything", "").Written)
	}
}

func TestASnapshotWhoseColumnsHadOtherNamesIsNotCompared(t *testing.T) {
	e := newEnv(t)
	e.Worker()
	table := e.Table("AS " + numbered(10, "id AS a", "id AS b"))
	query := "SELECT id, a FROM " + table
	job := e.Job(query)
	e.syncAsTick(job)
	e.swapColumns(table)
	e.SQLf("UPDATE %s SET b = 0 WHERE id = 2", table)
	e.swapColumns(table)
	require.Equal(t, 1, e.requireCompared(job, query, "everything", "not those of its snapshots").Written)
}

func TestARunGoesOnWithoutItsStatementsDetails(t *testing.T) {
	e := newEnv(t)
	trino := e.ProxyTrino()
	e.Worker()
	table := e.Table("AS " + numbered(10, "id AS n"))
	query := "SELECT * FROM " + table
	job := e.Job(query)
	e.syncAsTick(job)
	e.SQLf("UPDATE %s SET n = 0 WHERE id = 3", table)
	planned := e.SQL("SELECT snapshot_id FROM " + metadataOf(table, "refs"))[0]["snapshot_id"]

	var once sync.Once
	trino.Intercept(func(r *proxyRequest) *proxyReply {
		if r.StartsQuery() && r.ReadsRows() {
			once.Do(func() { e.SQLf("UPDATE %s SET n = -1 WHERE id = 3", table) })
		}
		if strings.HasPrefix(r.Path, "/v1/query/") && !strings.HasSuffix(r.SQL, "LIMIT 0") {
			return jsonReply(http.StatusGone, "")
		}
		return nil
	})
	require.Equal(t, "keys", e.syncAsTick(job).Compared)
	e.RollBack(table, planned)
	require.Equal(t, 1, e.requireCompared(job, query, "keys", "").Written)
}

func TestChangesAreFollowedForAUserWhoMaySetNoSessionProperty(t *testing.T) {
	e := newEnv(t)
	e.ProxyTrino().Intercept(func(r *proxyRequest) *proxyReply {
		if r.StartsQuery() && r.original.Header.Get("X-Trino-Session") != "" {
			return trinoFailure("PERMISSION_DENIED", "USER_ERROR", "Access Denied: Cannot set system session property")
		}
		return nil
	})
	e.Worker()
	table := e.Table("AS " + numbered(10, "id AS n"))
	query := "SELECT * FROM " + table
	job := e.Job(query)
	e.Sync(job)
	e.SQLf("UPDATE %s SET n = 0 WHERE id = 3", table)
	require.Equal(t, 1, e.requireCompared(job, query, "keys", "").Written)
}

func TestFewRowsAreReadWithoutStatisticsUnlessTheyAreJoined(t *testing.T) {
	t.Parallel()
	for query, skips := range map[string]bool{
		"SELECT * FROM %s": true,
		"SELECT a.id, b.n FROM %[1]s a JOIN %[1]s b ON a.id = b.id": false,
	} {
		t.Run(fmt.Sprint(skips), func(t *testing.T) {
			e := newEnv(t)
			var session atomic.Value
			e.ProxyTrino().Intercept(func(r *proxyRequest) *proxyReply {
				if r.StartsQuery() && r.ReadsRows() {
					session.Store(strings.Join(r.original.Header.Values("X-Trino-Session"), ","))
				}
				return nil
			})
			e.Worker()
			table := e.Table("AS " + numbered(10, "id AS n"))
			query := fmt.Sprintf(query, table)
			job := e.Job(query)
			e.Sync(job)
			require.NotContains(t, session.Load(), "enable_stats_calculator")

			e.SQLf("UPDATE %s SET n = 0 WHERE id = 3", table)
			require.Equal(t, 1, e.requireCompared(job, query, "keys", "").Written)
			require.Equal(t, skips, strings.Contains(session.Load().(string), "enable_stats_calculator=false"))
		})
	}
}

func TestAFieldIsNotTakenForTheColumnOfItsName(t *testing.T) {
	e := newEnv(t)
	e.Worker()
	const row = "SELECT %d AS id, DATE '2024-01-01' AS day, CAST(ROW(DATE '2024-02-02') AS ROW(day date)) AS event"
	table := e.Table("AS " + fmt.Sprintf(row, 1))
	query := "SELECT id, day, event.day AS event_day FROM " + table
	job := e.Job(query)
	e.Sync(job)
	e.SQLf("INSERT INTO %s "+row, table, 2)
	require.Equal(t, 1, e.Sync(job).Written)
	e.RequireIndexEquals(query)
}

func TestAProofIsKeptOnlyForTheDefinitionsThatItWasMadeOf(t *testing.T) {
	e := newEnv(t)
	trino := e.ProxyTrino()
	e.Worker()
	table := e.Table("AS " + numbered(10, "id AS a", "-id AS b"))
	view := e.View("SELECT id, a AS n FROM " + table)
	job := e.Job(view.Query)
	e.Sync(job)
	e.SQLf("UPDATE %s SET a = 0 WHERE id = 3", table)
	e.Sync(job) // the next run would keep the proof

	var once sync.Once
	trino.Intercept(func(r *proxyRequest) *proxyReply {
		if r.StartsQuery() && strings.Contains(r.SQL, "$snapshots") {
			once.Do(func() { view.Set("SELECT id, b AS n FROM " + table) })
		}
		return nil
	})
	e.SQLf("UPDATE %s SET a = 0, b = 0 WHERE id = 1", table)
	e.Sync(job)
	view.Set("SELECT id, a AS n FROM " + table)
	e.requireCompared(job, view.Query, "everything", "")
	e.SQLf("UPDATE %s SET a = 0 WHERE id = 2", table)
	require.Equal(t, 1, e.requireCompared(job, view.Query, "keys", "").Written)
}
