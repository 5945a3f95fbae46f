package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

var (
	byDay    = object{"page_by": "day", "delete_missing": true, "max_deletes": "50%"}
	dayOfRow = "IF(id % 50 > 0, date_add('day', id % 120, DATE '2024-01-01')) AS day"
)

const monthly = "WITH (partitioning = ARRAY['month(day)']) AS "

// requireCompared syncs a job, and checks what it compared, why, and that the index is right.
func (e *env) requireCompared(job, query, compared, because string) runResult {
	e.t.Helper()
	result := e.Sync(job)
	require.Equal(e.t, compared, result.Compared, result.Because)
	require.Contains(e.t, result.Because, because)
	e.RequireIndexEquals(query)
	require.Equal(e.t, e.Count(), result.Rows, "the rows that were passed over count too")
	return result
}

// rowsReadThrough returns how many rows Trino read for the requests since the last Take, its metadata aside.
func (e *env) rowsReadThrough(trino *httpProxy) (rows int) {
	seen := map[string]bool{"": true}
	for _, request := range trino.Take() {
		if !seen[request.QueryID] && !strings.Contains(request.SQL, "$") {
			seen[request.QueryID] = true
			rows += e.TrinoQuery(request.QueryID).QueryStats.PhysicalInputPositions
		}
	}
	return rows
}

func TestARunReadsWhatTheCommitsTouched(t *testing.T) {
	e := newEnv(t)
	trino := e.ProxyTrino()
	e.Worker()
	table := e.Table(monthly + numbered(1200, "id AS n", dayOfRow))
	query := "SELECT * FROM " + table
	job := e.Job(query, byDay)
	e.requireCompared(job, query, "everything", "the index is empty")
	require.Contains(t, e.CLI(0, "check", job).Stdout(), "traced by id")

	trino.Take()
	idle := e.requireCompared(job, query, "nothing", table+" has no new commit")
	require.Equal(t, tally{Rows: 1200, Unchanged: 1200}, idle.tally)
	require.Zero(t, e.rowsReadThrough(trino))
	require.LessOrEqual(t, len(e.History(idle.WorkflowID, idle.RunID)), 12)
	tick := e.StartSync(e.Name+"-tick", job)
	require.NoError(t, tick.Get(t.Context(), &idle))
	require.Equal(t, []any{"nothing", 1200, tick.GetID()}, []any{idle.Compared, idle.Rows, idle.WorkflowID}, "a tick starts no child")
	require.LessOrEqual(t, len(e.History(tick.GetID(), tick.GetRunID())), 12)

	aliased := e.Job(query, byDay, object{"alias": e.Index + "-alias"})
	require.NoError(t, e.StartSync(e.Name+"-edited", aliased).Get(t.Context(), &idle))
	require.Equal(t, "nothing", idle.Compared)
	e.Search("GET", e.Index+"-alias/_count", "") // an idle tick still does what an edit of the job asks for

	for _, commits := range []struct {
		statements       []string
		written, deleted int
	}{
		{[]string{"INSERT INTO %s VALUES (2000, 0, DATE '2024-06-01'), (2001, 0, NULL)"}, 2, 0},
		{[]string{"DELETE FROM %s WHERE day = DATE '2024-02-03' OR id = 50"}, 0, 11},
		{[]string{"UPDATE %s SET day = IF(id = 1, NULL, DATE '2024-06-02') WHERE id IN (1, 100)"}, 2, 0},
		{[]string{"DELETE FROM %s WHERE day >= DATE '2024-06-01'", "UPDATE %s SET n = 0 WHERE id = 2", "ALTER TABLE %s EXECUTE optimize"}, 1, 2},
	} {
		for _, statement := range commits.statements {
			e.SQLf(statement, table)
		}
		result := e.requireCompared(job, query, "keys", table+" has a new commit")
		require.Equal(t, []int{commits.written, commits.deleted}, []int{result.Written, result.Deleted}, commits.statements)
	}

	e.SQLf("UPDATE %s SET n = 0 WHERE id = 7", table)
	trino.Take()
	e.requireCompared(job, query, "keys", "the run covers id 7, with day from 2024-01-08 to 2024-01-09")
	require.Less(t, e.rowsReadThrough(trino), 8*310, "no query reads more than a month")

	e.SQLf("INSERT INTO %s VALUES (3, -1, DATE '2025-01-01')", table)
	twice := e.Run(3, "run", job)
	require.Equal(t, []any{"everything", 1}, []any{twice.Compared, twice.Duplicates}, "a key with a row in an untouched range")
	require.Contains(t, twice.Because, "has a document among those that they did not lead to")
}

func TestWhatCannotBeFollowedEndsInTheRightIndex(t *testing.T) {
	e := newEnv(t)
	trino := e.ProxyTrino()
	e.Worker()
	table := e.Table("AS " + numbered(40, "id AS n", dayOfRow))
	view := e.View("SELECT * FROM " + table)
	job := e.Job(view.Query, byDay)
	e.Sync(job)
	first := e.SQL("SELECT snapshot_id FROM " + metadataOf(table, "refs"))[0]["snapshot_id"]
	insert := func(id int) { e.SQLf("INSERT INTO %s (id, day) VALUES (%d, DATE '2024-01-01')", table, id) }

	insert(100)
	e.requireCompared(job, view.Query, "keys", "")
	e.RollBack(table, first)
	e.requireCompared(job, view.Query, "keys", "id 100")

	insert(101)
	insert(102)
	e.ExpireSnapshots(table)
	e.requireCompared(job, view.Query, "everything", "the snapshot has expired")
	// The one snapshot that is left names the last run's as its parent.
	e.SQLf("UPDATE %s SET n = -1 WHERE id = 101", table)
	e.ExpireSnapshots(table)
	e.requireCompared(job, view.Query, "everything", "the snapshot has expired")

	e.SQLf("ALTER TABLE %s EXECUTE optimize", table)
	e.requireCompared(job, view.Query, "nothing", "changed no row")

	e.SQLf("ALTER TABLE %s DROP COLUMN n", table)
	e.SQLf("ALTER TABLE %s ADD COLUMN n bigint", table)
	view.Set("SELECT id, n, day FROM " + table)
	e.requireCompared(job, view.Query, "everything", "columns have changed")
	e.SQLf("UPDATE %s SET n = 1 WHERE id = 1", table) // the last run's snapshot still has the column that was dropped
	e.requireCompared(job, view.Query, "everything", "are not those of its snapshots")

	trino.Intercept(func(r *proxyRequest) *proxyReply {
		if strings.Contains(r.SQL, "$snapshots") {
			return trinoFailure("PERMISSION_DENIED", "USER_ERROR", "Access Denied")
		}
		return nil
	})
	insert(103)
	e.requireCompared(job, view.Query, "keys", "id 103") // two snapshots can be compared without metadata
	e.requireCompared(job, view.Query, "nothing", "no new commit")
	trino.Restore()

	view.Set(`SELECT *, "$path" AS path FROM ` + table)
	e.Sync(job)
	e.SQLf("ALTER TABLE %s EXECUTE optimize", table)
	e.requireCompared(job, view.Query, "everything", "columns have changed")
	view.Set("SELECT id, n, day FROM " + table)
	e.Sync(job)

	e.deleteDocs(e.Hits()[:1])
	e.requireCompared(job, view.Query, "everything", "not as the last successful run left it")
	e.SQL("DROP TABLE " + table)
	e.SQLf("CREATE TABLE %s AS %s", table, numbered(30, "id * 2 AS n", dayOfRow))
	e.requireCompared(job, view.Query, "everything", "")
}

func TestACommitDuringARunIsNotLost(t *testing.T) {
	e := newEnv(t)
	trino := e.ProxyTrino()
	e.Worker()
	table := e.Table(monthly + numbered(100, "id AS n", "date_add('day', id, DATE '2024-01-01') AS day"))
	query := "SELECT * FROM " + table
	job := e.Job(query, byDay)
	e.Sync(job)
	// during runs a statement before the first query that has some text.
	during := func(text, statement string) {
		var once sync.Once
		trino.Intercept(func(r *proxyRequest) *proxyReply {
			if r.Method == http.MethodPost && strings.Contains(r.SQL, text) {
				once.Do(func() { e.SQLf(statement, table) })
			}
			return nil
		})
	}

	e.SQLf("DELETE FROM %s WHERE id = 1", table)
	e.SQLf("UPDATE %s SET n = 0 WHERE id = 2", table)
	during("ORDER BY k", "UPDATE %s SET day = DATE '2025-01-01' WHERE id = 2")
	require.Equal(t, 1, e.Sync(job).Deleted, "a row that has only left the touched range keeps its document")
	e.Sync(job)
	e.RequireIndexEquals(query)

	e.SQLf("UPDATE %s SET n = 0 WHERE id = 3", table)
	planned := e.SQL("SELECT snapshot_id FROM " + metadataOf(table, "refs"))[0]["snapshot_id"]
	during("ORDER BY k", "UPDATE %s SET n = -1 WHERE id = 3")
	require.Equal(t, 1, e.Sync(job).Written)
	e.RollBack(table, planned)
	require.Equal(t, 1, e.requireCompared(job, query, "keys", "").Written, "the table is at the snapshot that the run began with, and the index is not")
}

func TestCheckSaysWhatRunsRead(t *testing.T) {
	e := newEnv(t)
	table := e.Table(monthly + numbered(10, dayOfRow))
	names := e.Table("AS " + numbered(10, "'x' AS name"))
	for _, c := range []struct {
		query   string
		fields  object
		level   int
		because string
	}{
		{"SELECT nationkey AS id FROM tpch.tiny.nation", nil, 3, "tpch.tiny.nation is not an Iceberg, Delta or Hive table"},
		{"SELECT *, random() AS r FROM {t}", nil, 3, "calls random()"},
		{"SELECT * FROM {t}, TABLE(sequence(1, 1))", nil, 3, "table function sequence"},
		{"SELECT *, now() AS seen FROM {t}", nil, 3, "changes with the clock"},
		{"SELECT * FROM {t} WHERE day < date(now())", nil, 2, "that the changed rows lead to"},
		{"SELECT *, count(*) OVER () AS n FROM {t}", byDay, 1, "otherwise compares every row"},
		{"SELECT id, day AS sold, name FROM {t} JOIN {names} USING (id)", nil, 2, "that the changed rows lead to"},
	} {
		job := e.Job(strings.NewReplacer("{t}", table, "{names}", names).Replace(c.query), c.fields)
		report := decodeJSON[object](t, []byte(e.CLI(0, "check", job, "--json").Stdout()))
		require.Contains(t, report["level_because"], c.because, c.query)
		require.Equal(t, fmt.Sprint(c.level), fmt.Sprint(report["level"]), c.query)
		require.Equal(t, c.level != 2, report["level_advice"] != nil, c.query)
	}
}

func TestDeletedWhenGivesACursorJobItsDeletes(t *testing.T) {
	e := newEnv(t)
	e.Worker()
	source := e.MemoryTable(numbered(50, "id AS seq", "id = 50 AS gone"))
	soft := object{"deleted_when": "gone -- soft", "cursor": object{"column": "seq"}}
	job, live := e.Job(source.Query, soft), source.Query+" WHERE NOT gone"
	require.Equal(t, tally{Rows: 49, Written: 49}, e.Sync(job).tally)

	source.Set(numbered(50, "IF(id <= 2, 100, id) AS seq", "id <= 2 OR id = 50 AS gone"))
	result := e.Sync(job)
	require.Equal(t, []any{"cursor", 2}, []any{result.Compared, result.Deleted})
	e.RequireIndexEquals(live)

	source.Set(numbered(50, "IF(id <= 20, 200, id) AS seq", "id <= 20 OR id = 50 AS gone"))
	require.Contains(t, e.Run(1, "run", job).Error, "--allow-deletes 18")
	require.Equal(t, 47, e.Count())
	require.Equal(t, 18, e.Run(0, "run", job, "--allow-deletes", "18").Deleted)
	e.RequireIndexEquals(live)

	require.Contains(t, e.CLI(2, "check", e.Job(source.Query, object{"deleted_when": "seq"})).Stderr(), "deleted_when")
}
