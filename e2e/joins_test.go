package e2e

import (
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

// joined is a job over some tables, which its SQL names in braces.
type joined struct {
	*env
	names      *strings.Replacer
	job, query string
}

// join creates tables from pairs of a name and a query, and loads the index from a query of them.
func (e *env) join(query string, tables ...string) joined {
	e.t.Helper()
	for i := 0; i < len(tables); i += 2 {
		tables[i+1] = e.Table("AS " + tables[i+1])
	}
	j := joined{env: e, names: strings.NewReplacer(tables...)}
	j.query = j.names.Replace(query)
	j.job = e.Job(j.query, object{"max_deletes": "50%"})
	e.requireCompared(j.job, j.query, "everything", "the index is empty")
	return j
}

func (j joined) commit(statements ...string) {
	j.t.Helper()
	for _, statement := range statements {
		j.SQL(j.names.Replace(statement))
	}
}

// requireFollowed commits some statements. The next run must cover just some rows, and leave the index right.
func (j joined) requireFollowed(covers string, statements ...string) {
	j.t.Helper()
	j.commit(statements...)
	result := j.requireCompared(j.job, j.query, "keys", "")
	_, covered, _ := strings.Cut(result.Because, "the run covers ")
	require.Equal(j.t, covers, covered, statements)
}

func TestChangesAreFollowedThroughJoins(t *testing.T) {
	e := newEnv(t)
	e.Worker()
	j := e.join(`SELECT o.id, c.name AS customer, n.name AS nation, parts
		FROM {orders} o JOIN {customers} c ON o.customer = c.id LEFT JOIN {nations} n ON c.nation = n.id
		LEFT JOIN (SELECT l.sale, array_join(array_agg(p.name ORDER BY p.name), ' ') AS parts
			FROM {items} l JOIN {parts} p ON l.part = p.id GROUP BY 1) l ON l.sale = o.id`,
		"{orders}", numbered(20, "(id + 1) / 2 AS customer"),
		"{customers}", numbered(11, "format('c%d', id) AS name", "id AS nation", "0 AS unread"),
		"{nations}", numbered(9, "format('n%d', id) AS name"),
		"{items}", numbered(10, "id AS sale", "(id + 1) / 2 AS part"),
		"{parts}", numbered(5, "format('p%d', id) AS name"))

	j.requireFollowed("id 3, 4", "UPDATE {customers} SET name = 'renamed' WHERE id = 2")
	j.requireFollowed("id 19, 20", "INSERT INTO {nations} VALUES (10, 'new')")
	j.requireFollowed("id 5, 6", "DELETE FROM {parts} WHERE id = 3")
	j.requireFollowed("id 1, 15", "UPDATE {items} SET sale = 15 WHERE id = 1") // one order's last item is another's first
	j.requireFollowed("id 7, 8, 9", "DELETE FROM {customers} WHERE id = 4", "UPDATE {orders} SET customer = NULL WHERE id = 9")

	j.commit("UPDATE {customers} SET unread = 1")
	e.requireCompared(j.job, j.query, "nothing", "changed no row in the columns that the query reads")
	j.commit("UPDATE {customers} SET name = 'no orders' WHERE id = 11")
	e.requireCompared(j.job, j.query, "nothing", "lead to no document")
	e.requireCompared(j.job, j.query, "nothing", "none of the query's 5 tables has a new commit")

	// As dbt makes a table again.
	j.requireFollowed("id 1, 2", "CREATE OR REPLACE TABLE {nations} AS SELECT id, IF(id = 1, 'first', name) AS name FROM {nations}")

	report := decodeJSON[struct {
		Follows []struct{ Table, By, Because string }
	}](t, []byte(e.CLI(0, "check", j.job, "--json").Stdout()))
	require.Len(t, report.Follows, 5)
	nations := report.Follows[2]
	require.Equal(t, j.names.Replace("{nations} id: its changed rows lead through {customers} and {orders} to the documents' id"),
		nations.Table+" "+nations.By+": "+nations.Because)
}

func TestCompositeLinksUnionsAndATableUsedTwice(t *testing.T) {
	e := newEnv(t)
	e.Worker()
	j := e.join(`SELECT a.id, b.name AS boss FROM {staff} a LEFT JOIN {staff} b ON a.firm = b.firm AND a.boss = b.badge
		UNION ALL SELECT id, name FROM {guests}`,
		"{staff}", numbered(8, "id % 2 AS firm", "(id + 1) / 2 AS badge", "nullif((id - 1) / 2, 0) AS boss", "format('s%d', id) AS name"),
		"{guests}", "SELECT BIGINT '100' AS id, 'guest' AS name")

	j.requireFollowed("id 3, 5", "UPDATE {staff} SET name = 'renamed' WHERE id = 3")
	j.requireFollowed("id 2, 4, 100", "UPDATE {staff} SET badge = NULL WHERE id = 2", "DELETE FROM {guests}")
}

func TestATableThatFailsTheProofLeavesTheOthersFollowed(t *testing.T) {
	e := newEnv(t)
	e.Worker()
	j := e.join("SELECT id, n, (SELECT max(n) FROM {limits}) AS most FROM {rows}",
		"{rows}", numbered(5, "id AS n"),
		"{limits}", numbered(5, "id AS n"))

	j.requireFollowed("id 6", "INSERT INTO {rows} VALUES (6, 6)")
	j.commit("INSERT INTO {limits} VALUES (6, 6)")
	require.Equal(t, 6, e.requireCompared(j.job, j.query, "everything", "pass through an aggregate").Written)
	j.commit("UPDATE {limits} SET id = 0 WHERE id = 1")
	e.requireCompared(j.job, j.query, "nothing", "changed no row in the columns that the query reads")
}

func TestTheRowsThatALargeFileLostAreFollowed(t *testing.T) {
	e := newEnv(t)
	e.Worker()
	j := e.join("SELECT id, sum(n) AS total FROM {items} GROUP BY id",
		"{items}", "SELECT a % 10 AS id, a, b, 1 AS n FROM UNNEST(sequence(1, 400)) x(a), UNNEST(sequence(1, 300)) y(b)")
	j.requireFollowed("id 3, 7", "UPDATE {items} SET n = 2 WHERE a = 3 AND b = 1", "DELETE FROM {items} WHERE a = 7 AND b = 1")
	j.commit("UPDATE {items} SET b = 0 WHERE a = 5 AND b = 1")
	e.requireCompared(j.job, j.query, "nothing", "changed no row in the columns that the query reads")
}

func TestACommitToAnotherTableDuringARunIsNotLost(t *testing.T) {
	e := newEnv(t)
	trino := e.ProxyTrino()
	e.Worker()
	j := e.join("SELECT o.id, name FROM {orders} o JOIN {customers} c ON customer = c.id",
		"{orders}", numbered(4, "id AS customer"),
		"{customers}", numbered(4, "format('c%d', id) AS name"))
	var once sync.Once
	trino.Intercept(func(r *proxyRequest) *proxyReply {
		if r.Method == http.MethodPost && strings.Contains(r.SQL, "ORDER BY k") {
			once.Do(func() { j.commit("UPDATE {customers} SET name = 'for a moment' WHERE id = 2") })
		}
		return nil
	})

	j.commit("UPDATE {orders} SET customer = 2 WHERE id = 1")
	require.Equal(t, 1, e.Sync(j.job).Written)
	// The customer is as before that run, and the order's document is not.
	j.requireFollowed("id 1, 2", "UPDATE {customers} SET name = 'c2' WHERE id = 2")
}

func TestAFieldThatFindsOtherDocumentsIsNotFollowedBy(t *testing.T) {
	e := newEnv(t)
	e.Worker()
	table := e.Table("AS " + numbered(10, "id - 1 AS earlier"))
	query := "SELECT id, ARRAY[earlier] AS earlier FROM " + table
	job := e.Job(query, object{"mappings": object{"properties": object{"earlier": object{"type": "long", "copy_to": "id"}}}})
	e.Sync(job)
	e.SQLf("UPDATE %s SET earlier = 0 WHERE id = 5", table)
	require.Zero(t, e.requireCompared(job, query, "everything", "").Deleted)
}

func TestAFullQueueFailsTheStepAndKeepsThePosition(t *testing.T) {
	e := newEnv(t)
	trino := e.ProxyTrino()
	e.Worker()
	table := e.Table("AS " + numbered(3))
	query := "SELECT id, trim(CAST(id * 10 AS varchar), '0') AS trimmed FROM " + table
	job := e.Job(query, oneAttempt)
	e.Sync(job)
	trino.Intercept(func(r *proxyRequest) *proxyReply {
		if strings.HasPrefix(r.SQL, "EXPLAIN") {
			return trinoFailure("QUERY_QUEUE_FULL", "INSUFFICIENT_RESOURCES", "Too many queued queries")
		}
		return nil
	})
	trino.Take()
	require.Contains(t, e.Run(1, "run", job).Error, "Too many queued queries")
	require.Zero(t, e.rowsReadThrough(trino))
	trino.Restore()
	e.requireCompared(job, query, "nothing", "has no new commit")
}

func TestAJobIsIdleWhereTrinoRequiresAFilterOnPartitions(t *testing.T) {
	e := newEnv(t)
	e.Setenv("TRINO_SESSION", "iceberg.query_partition_filter_required=true")
	e.Worker()
	table := e.Table("WITH (partitioning = ARRAY['shard']) AS " + numbered(6, "id % 2 AS shard"))
	query := "SELECT * FROM " + table + " WHERE shard = 1"
	job := e.Job(query)
	e.Sync(job)
	e.requireCompared(job, query, "nothing", "has no new commit")
	e.SQLf("INSERT INTO %s VALUES (7, 1)", table)
	require.Equal(t, 1, e.Sync(job).Written)
}
