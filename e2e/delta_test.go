//go:build lake

package e2e

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

var (
	freeDeletes = object{"delete_missing": true, "max_deletes": "100%"}
	byPart      = deltaLayout{PartitionBy: []string{"part"}}
)

// partedRows gives the ids from one to another, in partitions of ten.
func partedRows(from, to int) string {
	return fmt.Sprintf("SELECT id, id AS n, id / 10 AS part FROM UNNEST(sequence(%d, %d)) t(id)", from, to)
}

// beforeStatement calls a function once, before Trino gets the first statement that has some text.
func beforeStatement(trino *httpProxy, text string, do func()) {
	var once sync.Once
	trino.Intercept(func(r *proxyRequest) *proxyReply {
		if r.Method == http.MethodPost && strings.Contains(r.SQL, text) {
			once.Do(do)
		}
		return nil
	})
}

// loadDelta makes a table of the ids 0 to 49, and syncs a job of all its rows.
func (e *env) loadDelta(layout deltaLayout) (d *deltaTable, job, query string) {
	e.t.Helper()
	e.Worker()
	d = e.DeltaTable(partedRows(0, 49), layout)
	query = "SELECT * FROM " + d.Name
	job = e.Job(query, freeDeletes)
	e.requireCompared(job, query, "everything", "the index is empty")
	return d, job, query
}

func TestLakeDeltaFollowsItsChangeFeed(t *testing.T) {
	e := newEnv(t)
	trino := e.ProxyTrino()
	d, job, query := e.loadDelta(deltaLayout{PartitionBy: []string{"part"}, Properties: changeFeed})
	require.Contains(t, e.CLI(0, "check", job).Stdout(), "its changes by its change feed")

	trino.Take()
	e.requireCompared(job, query, "nothing", d.Name+" has no new commit")
	for _, request := range trino.Take() {
		if request.QueryID != "" && !strings.Contains(request.SQL, "$history") && !strings.Contains(request.SQL, "system.metadata") {
			require.Zero(t, e.TrinoQuery(request.QueryID).QueryStats.PhysicalInputPositions, request.SQL)
		}
	}

	d.Append(partedRows(50, 51))
	d.Update("part", "0", "id = 33")
	d.Delete("id = 12")
	result := e.requireCompared(job, query, "keys", "id 12, 33, 50 and 1 more, with part")
	require.Equal(t, []int{3, 1}, []int{result.Written, result.Deleted})

	d.Optimize()
	d.Vacuum()
	e.requireCompared(job, query, "nothing", "changed no row")
	e.requireCompared(job, query, "nothing", "has no new commit")

	// The feed's files for this append are gone before the run, and the listing serves.
	d.Append(partedRows(52, 52))
	d.Optimize()
	vacuumed := d.Vacuum()
	require.Equal(t, 1, e.requireCompared(job, query, "keys", "part").Written)

	// RESTORE writes no change files.
	d.Update("n", "-1", "id = 21")
	e.requireCompared(job, query, "keys", "21")
	d.Restore(vacuumed)
	require.Equal(t, 1, e.requireCompared(job, query, "keys", "part").Written)
}

func TestLakeDeltaWithoutAChangeFeedFollowsAppendsAndPartitions(t *testing.T) {
	e := newEnv(t)
	d, job, query := e.loadDelta(byPart)
	require.Contains(t, e.CLI(0, "check", job).Stdout(), "traced by part")

	d.Append(partedRows(50, 51))
	e.requireCompared(job, query, "keys", "50, 51")
	d.Update("n", "-1", "id = 21")
	require.Equal(t, 1, e.requireCompared(job, query, "keys", "covers part").Written)
	d.Update("part", "NULL", "id = 22")
	require.Equal(t, 1, e.requireCompared(job, query, "keys", "covers part").Written)
	d.Delete("part = 3")
	require.Equal(t, 10, e.requireCompared(job, query, "keys", "covers part").Deleted)

	unselected := "SELECT id, n FROM " + d.Name
	job = e.Job(unselected, freeDeletes)
	e.Sync(job)
	require.Contains(t, e.CLI(0, "check", job).Stdout(), "turn on the table's change feed")
	d.Update("n", "-2", "id = 21")
	e.requireCompared(job, unselected, "everything", "known only by partition")
}

func TestLakeDeltaThatIsMadeAgainOrAlteredIsComparedWhole(t *testing.T) {
	e := newEnv(t)
	d, job, query := e.loadDelta(deltaLayout{})
	d.Remake(partedRows(5, 54))
	e.requireCompared(job, query, "everything", "dropped and made again")
	d.Remake(partedRows(6, 55))
	d.Append(partedRows(60, 60))
	e.requireCompared(job, query, "everything", "dropped and made again")
	d.Delete("id = 7")
	e.requireCompared(job, query, "everything", "see delta.enableChangeDataFeed")

	// A folder that is restored from a backup keeps the table's id, and may reach the same number by other commits.
	backup := t.TempDir()
	require.NoError(t, os.CopyFS(backup, os.DirFS(d.Folder)))
	d.Append(partedRows(61, 61))
	e.requireCompared(job, query, "keys", "61")
	e.SQL("DROP TABLE " + d.Name)
	require.NoError(t, os.RemoveAll(d.Folder))
	require.NoError(t, os.CopyFS(d.Folder, os.DirFS(backup)))
	d.Append(partedRows(62, 62))
	d.register()
	e.requireCompared(job, query, "everything", "the log was replaced")

	query = "SELECT id, n FROM " + d.Name
	job = e.Job(query, freeDeletes)
	e.Sync(job)
	d.DoWith("SELECT *, 'x' AS more FROM ("+partedRows(63, 63)+")", "write(rows, mode='append', schema_mode='merge')")
	e.requireCompared(job, query, "everything", "its columns or its partitioning have changed")
}

func TestLakeDeltaIsComparedAgainOnceTrinoDropsItsCache(t *testing.T) {
	e := newEnv(t)
	d, job, query := e.loadDelta(deltaLayout{})
	require.NoError(t, os.RemoveAll(filepath.Join(d.Folder, "_delta_log")))
	d.create(e.deltaRows(partedRows(5, 54)))
	require.Zero(t, e.requireCompared(job, query, "everything", "").Written, "Trino still gives the old table")
	e.SQLf("CALL delta.system.flush_metadata_cache(schema_name => 'e2e', table_name => '%s')", lastPart(d.Name))
	require.Equal(t, 5, e.requireCompared(job, query, "everything", "dropped and made again").Written)
}

func TestLakeDeltaIsNotIdleOnTheCachedFilesOfAnotherLog(t *testing.T) {
	e := newEnv(t)
	d, job, query := e.loadDelta(deltaLayout{})
	require.NoError(t, os.RemoveAll(filepath.Join(d.Folder, "_delta_log")))
	d.create(e.deltaRows(partedRows(5, 54)))
	d.SetProperties(changeFeed) // Trino takes the new id from this commit, and keeps the old files
	require.Zero(t, e.requireCompared(job, query, "everything", "dropped and made again").Written)
	d.Append(partedRows(60, 60))
	e.requireCompared(job, query, "keys", "60")
	e.requireCompared(job, query, "nothing", "has no new commit")
	e.SQLf("CALL delta.system.flush_metadata_cache(schema_name => 'e2e', table_name => '%s')", lastPart(d.Name))
	require.Equal(t, 5, e.requireCompared(job, query, "everything", "from Trino's cache").Written)
	e.requireCompared(job, query, "nothing", "has no new commit")
}

func TestLakeDeltaIsNotIdleOnCachedFilesThatItsFirstRunRead(t *testing.T) {
	e := newEnv(t)
	e.Worker()
	d := e.DeltaTable(partedRows(0, 49), deltaLayout{})
	query := "SELECT * FROM " + d.Name
	e.SQL(query)
	require.NoError(t, os.RemoveAll(filepath.Join(d.Folder, "_delta_log")))
	d.create(e.deltaRows(partedRows(5, 54)))
	d.SetProperties(changeFeed)
	job := e.Job(query, freeDeletes)
	e.Sync(job)
	e.SQLf("CALL delta.system.flush_metadata_cache(schema_name => 'e2e', table_name => '%s')", lastPart(d.Name))
	require.Equal(t, 5, e.requireCompared(job, query, "everything", "from Trino's cache").Written)
}

func TestLakeDeltaCommitThatIsUndoneIsNotLost(t *testing.T) {
	e := newEnv(t)
	trino := e.ProxyTrino()
	d, job, query := e.loadDelta(byPart)
	before := d.Update("n", "-1", "id = 21")
	beforeStatement(trino, "ORDER BY k", func() { d.Update("n", "-5", "id = 21") })
	require.Equal(t, 1, e.Sync(job).Written)
	d.Restore(before)
	require.Equal(t, 1, e.requireCompared(job, query, "everything", "another during the last run").Written)

	d.Update("n", "-2", "id = 21")
	beforeStatement(trino, "ORDER BY k", func() { d.Update("n", "-1", "id = 33") })
	require.Equal(t, 1, e.Sync(job).Written)
	require.Equal(t, 1, e.requireCompared(job, query, "keys", "covers part").Written)
}

func TestLakeCursorAsksForNoVersionOfDelta(t *testing.T) {
	e := newEnv(t)
	trino := e.ProxyTrino()
	e.Worker()
	d := e.DeltaTable(partedRows(0, 49), byPart)
	query := "SELECT * FROM " + d.Name
	job := e.Job(query, object{"cursor": object{"column": "id"}})
	e.Sync(job)
	d.Append(partedRows(50, 51))
	require.Equal(t, "cursor", e.Sync(job).Compared)
	require.Equal(t, "cursor", e.Sync(job).Compared)
	e.RequireIndexEquals(query)
	for _, request := range trino.Take() {
		require.NotContains(t, request.SQL, `"$path"`)
	}
}

func TestLakeQueryMixesAllKinds(t *testing.T) {
	e := newEnv(t)
	trino := e.ProxyTrino()
	e.Worker()
	rows := func(count int, columns string) string {
		return fmt.Sprintf("SELECT %s FROM UNNEST(sequence(0, %d)) t(i)", columns, count-1)
	}
	orders := e.DeltaTable(rows(60, "i AS id, i % 20 AS customer, i % 6 AS shop, i AS total"), deltaLayout{Properties: changeFeed})
	customers := e.PostgresTable("AS " + rows(20, "i AS customer, i % 10 AS nation, CAST('c' AS varchar) AS customer_name"))
	nations := e.Table("AS " + rows(10, "i AS nation, CAST('n' AS varchar) AS nation_name"))
	shops := e.HiveTable("WITH (partitioned_by = ARRAY['shop']) AS " + rows(6, "CAST('s' AS varchar) AS shop_name, i AS shop"))
	view := e.objectName("iceberg.e2e")
	e.SQLf("CREATE VIEW %s AS SELECT id, total, customer_name, nation_name, shop_name FROM %s "+
		"JOIN %s USING (customer) JOIN %s USING (nation) JOIN %s USING (shop)", view, orders.Name, customers, nations, shops.Name)
	t.Cleanup(func() { e.SQL("DROP VIEW " + view) })
	query := "SELECT * FROM " + view
	job := e.Job(query, freeDeletes)
	e.requireCompared(job, query, "everything", "the index is empty")
	e.requireCompared(job, query, "nothing", "none of the query's 4 tables has a new commit")
	checked := e.CLI(0, "check", job).Stdout()
	for _, version := range []string{"its commits", "a checksum", "its snapshots", "its files"} {
		require.Contains(t, checked, "known by "+version)
	}

	e.SQLf("UPDATE %s SET nation_name = 'x' WHERE nation = 3", nations)
	require.Equal(t, 6, e.requireCompared(job, query, "keys", nations+" has a new commit").Written)
	shops.Overwrite("VALUES ('x', 2)")
	orders.Update("total", "-1", "id = 1")
	require.Equal(t, 11, e.requireCompared(job, query, "keys", "have new commits").Written)
	e.SQLf("UPDATE %s SET customer_name = 'x' WHERE customer = 4", customers)
	require.Equal(t, 3, e.requireCompared(job, query, "everything", customers).Written)
	e.requireCompared(job, query, "nothing", "new commit")

	// The hop would miss the order that this commit takes from its customer.
	const hop = `"customer" IN (`
	e.SQLf("UPDATE %s SET nation_name = 'y' WHERE nation = 3", nations)
	beforeStatement(trino, hop, func() { orders.Update("customer", "4", "id = 3") })
	e.requireCompared(job, query, "everything", "changed while the rows were followed through it")
	e.Sync(job)

	// The table is emptied and loaded again around the hop through it.
	e.SQLf("UPDATE %s SET nation_name = 'z' WHERE nation = 3", nations)
	kept := e.PostgresTable("AS TABLE " + customers)
	beforeStatement(trino, `"nation" IN (`, func() {
		e.SQL("DELETE FROM " + customers)
		beforeStatement(trino, "SELECT", func() { e.SQLf("INSERT INTO %s TABLE %s", customers, kept) })
	})
	require.Equal(t, 5, e.requireCompared(job, query, "keys", nations).Written)
}

// The local Trino has no access control, so the filter is put in its replies.
func TestLakeRowFilterHidesNoChange(t *testing.T) {
	e := newEnv(t)
	e.ProxyTrino().Intercept(func(r *proxyRequest) *proxyReply {
		if !strings.HasPrefix(r.Path, "/v1/query/") {
			return nil
		}
		reply := r.Forward()
		return jsonReply(reply.Status, string(bytes.ReplaceAll(reply.Body, []byte(`"filters":[]`), []byte(`"filters":["true"]`))))
	})
	d := e.DeltaTable(partedRows(0, 9), deltaLayout{Properties: changeFeed})
	names := e.Table("AS SELECT BIGINT '0' AS part, 'a' AS name")
	query := fmt.Sprintf("SELECT id, name FROM %s JOIN %s USING (part)", d.Name, names)
	checked := e.CLI(0, "check", e.Job(query, nil)).Stdout()
	require.Contains(t, checked, names+": not traced; a change makes a run compare every row, as a row filter")

	view := e.objectName("iceberg.e2e")
	e.SQLf("CREATE VIEW %s AS %s", view, query)
	t.Cleanup(func() { e.SQL("DROP VIEW " + view) })
	require.Contains(t, e.CLI(0, "check", e.Job("TABLE "+view, nil)).Stdout(), "every run compares every row, as a row filter")
}
