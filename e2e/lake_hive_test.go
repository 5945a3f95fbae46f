//go:build lake

package e2e

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// callHive calls a procedure that takes a table's schema and name, and then some more arguments.
func (e *env) callHive(procedure string, h hiveTable, arguments string) {
	e.t.Helper()
	e.SQLf("CALL hive.system.%s('e2e', '%s', %s)", procedure, lastPart(h.Name), arguments)
}

// syncAfresh runs a job into a new index.
func (e *env) syncAfresh(job string) {
	e.t.Helper()
	e.dropIndices()
	e.Sync(job)
}

func gzipped(t *testing.T, text string) []byte {
	t.Helper()
	var packed bytes.Buffer
	w, err := gzip.NewWriterLevel(&packed, gzip.NoCompression)
	require.NoError(t, err)
	_, err = w.Write([]byte(text))
	require.NoError(t, err)
	require.NoError(t, w.Close())
	return packed.Bytes()
}

func TestLakeHiveIsFollowedByPartition(t *testing.T) {
	e := newEnv(t)
	e.Worker()
	h := e.HiveTable("WITH (partitioned_by = ARRAY['day']) AS " +
		numbered(40, "id AS n", "IF(id % 4 > 0, date_add('day', id % 4 * 2, DATE '2024-01-01')) AS day"))
	query := "SELECT * FROM " + h.Name
	job := e.Job(query, deletesFreely)
	e.Sync(job)
	e.requireCompared(job, query, "nothing", h.Name)
	require.Contains(t, e.CLI(0, "check", job).Stdout(), "traced by day")

	e.SQLf("INSERT INTO %s VALUES (100, 0, DATE '2024-02-01')", h.Name)
	require.Equal(t, 1, e.requireCompared(job, query, "ranges", "day from 2024-02-01 to 2024-02-02").Written)
	h.Overwrite("VALUES (1, 0, DATE '2024-01-03')")
	require.Equal(t, 9, e.requireCompared(job, query, "ranges", "day from 2024-01-03 to 2024-01-04").Deleted)
	e.SQLf("DELETE FROM %s WHERE day = DATE '2024-01-05'", h.Name)
	require.Equal(t, 10, e.requireCompared(job, query, "ranges", "day from 2024-01-05 to 2024-01-06").Deleted)
	h.Overwrite("VALUES (4, 0, CAST(NULL AS date))")
	require.Equal(t, 9, e.requireCompared(job, query, "keys", "day is NULL").Deleted)
	h.Overwrite("VALUES (4, 0, DATE '2024-01-03'), (1, 0, NULL)")
	require.Equal(t, 2, e.requireCompared(job, query, "ranges", "day from").Written, "two rows have changed partitions")
	e.requireCompared(job, query, "nothing", "")
}

func TestLakeHiveIsListedTwiceByARunThatDeletesNothing(t *testing.T) {
	e := newEnv(t)
	trino := e.ProxyTrino()
	e.Worker()
	h := e.HiveTable("AS " + numbered(6, "id % 3 AS p"))
	query := "SELECT * FROM " + h.Name
	job := e.Job(query, deletesFreely, object{"page_by": "p"})
	e.Sync(job)
	e.SQLf("INSERT INTO %s VALUES (100, 1)", h.Name)
	trino.Take()
	require.Equal(t, 1, e.requireCompared(job, query, "everything", "").Written)
	listings := 0
	for _, request := range trino.Take() {
		if request.StartsQuery() && strings.Contains(request.SQL, `"$path" AS path`) {
			listings++
		}
	}
	require.Equal(t, 2, listings)
}

func TestLakeHivePartitionsMayHaveAnyValues(t *testing.T) {
	e := newEnv(t)
	e.Worker()
	const odd = `'it''s a/b=c%20 [x], :: "y"'`
	h := e.HiveTable("WITH (partitioned_by = ARRAY['region', 'n', 'open']) AS SELECT * FROM " +
		"(VALUES (1, " + odd + ", -1, true), (2, 'plain', 10, false), (3, NULL, 9, NULL), (4, 'plain', 9, true)) t(id, region, n, open)")
	query := "SELECT * FROM " + h.Name
	job := e.Job(query, deletesFreely)
	e.Sync(job)
	h.Overwrite("VALUES (5, " + odd + ", -1, true), (6, NULL, 9, NULL)")
	require.Equal(t, tally{Rows: 4, Written: 2, Unchanged: 2, Deleted: 2}, e.requireCompared(job, query, "keys", "it's a/b").tally)
	e.requireCompared(job, query, "nothing", "")
}

func TestLakeHiveSeesOtherWritersAndDefinitions(t *testing.T) {
	e := newEnv(t)
	trino := e.ProxyTrino()
	e.Worker()
	folder := filepath.Join(stackPath(t, "lake"), e.Name)
	require.NoError(t, os.MkdirAll(folder, 0o777))
	t.Cleanup(func() { require.NoError(t, os.RemoveAll(folder)) })
	definition := "(id integer, name varchar) WITH (format = 'TEXTFILE', textfile_field_separator = ',', " +
		"external_location = 'file://" + folder + "'%s)"
	h := e.HiveTable(fmt.Sprintf(definition, ""))
	file := filepath.Join(folder, "rows.csv")
	h.ReplaceFile(file, []byte("1,a\n2,b\n"))
	query := "SELECT * FROM " + h.Name
	job := e.Job(query, deletesFreely)
	e.Sync(job)
	e.requireCompared(job, query, "nothing", "")

	h.ReplaceFile(file, []byte("1,a\n2,c\n"))
	require.Equal(t, 1, e.requireCompared(job, query, "everything", "it has no partitions").Written)

	e.SQL("DROP TABLE " + h.Name)
	e.SQL("CREATE TABLE " + h.Name + " " + fmt.Sprintf(definition, ", skip_header_line_count = 1"))
	require.Equal(t, 1, e.requireCompared(job, query, "everything", "its definition is not what it was").Deleted)
	e.SQLf("ALTER TABLE %s ADD COLUMN more varchar", h.Name)
	e.requireCompared(job, query, "everything", "")
	e.requireCompared(job, query, "nothing", "")

	// The file metastore has no transactions, so the property is put in Trino's answer.
	trino.Intercept(func(r *proxyRequest) *proxyReply {
		if r.StartsQuery() && strings.HasPrefix(r.SQL, "SHOW CREATE TABLE") {
			r.Body = []byte("SELECT 'WITH (\n   transactional = true\n)'")
		}
		return nil
	})
	e.Sync(job)
	e.requireCompared(job, query, "everything", "transactional")

	// Nor has this Trino access control.
	trino.Intercept(func(r *proxyRequest) *proxyReply {
		if !strings.HasPrefix(r.Path, "/v1/query/") {
			return nil
		}
		reply := r.Forward()
		reply.Body = bytes.ReplaceAll(reply.Body, []byte(`"column":"$path"`), []byte(`"column":"$path","mask":"''"`))
		return reply
	})
	e.requireCompared(job, query, "everything", "has a mask")
}

func TestLakeHiveFollowsAReplacedFileAndACachedListing(t *testing.T) {
	e := newEnv(t)
	e.Worker()
	h := e.HiveTable("WITH (format = 'TEXTFILE', partitioned_by = ARRAY['p']) AS SELECT * FROM (VALUES (1, 1), (2, 2)) t(id, p)")
	file := h.Files("p = 1")[0]
	h.ReplaceFile(file, gzipped(t, "100\n"))
	query := "SELECT * FROM " + h.Name
	job := e.Job(query, deletesFreely)
	e.Sync(job)
	h.ReplaceFile(file, gzipped(t, "300\n"))
	require.Equal(t, tally{Rows: 2, Written: 1, Unchanged: 1, Deleted: 1}, e.requireCompared(job, query, "keys", "p 1").tally)

	// The index holds what the query gives, by the old listing and then by the new one.
	cached := "SELECT * FROM " + h.Cached
	job = e.Job(cached, deletesFreely)
	e.Sync(job)
	e.SQLf("INSERT INTO %s VALUES (4, 2)", h.Name)
	require.Equal(t, 2, e.requireCompared(job, cached, "nothing", "").Rows)
	e.SQLf("INSERT INTO %s VALUES (5, 2)", h.Cached) // which drops that partition's listing
	require.Equal(t, 2, e.requireCompared(job, cached, "keys", "p 2").Written)

	// A file that is replaced behind the cache shows at once in its number of rows, or else when the listing goes.
	h.ReplaceFile(file, gzipped(t, "7\n8\n"))
	require.Equal(t, 2, e.requireCompared(job, cached, "keys", "p 1").Written)
	h.ReplaceFile(file, gzipped(t, "7\n9\n"))
	e.Sync(job)
	e.SQLf("INSERT INTO %s VALUES (6, 1)", h.Cached)
	e.requireCompared(job, cached, "keys", "p 1")
}

func TestLakeHiveListsOnlyThePartitionsThatTheQueryReads(t *testing.T) {
	e := newEnv(t)
	e.Setenv("TRINO_SESSION", "hive.query_partition_filter_required=true")
	e.Worker()
	h := e.HiveTable("WITH (partitioned_by = ARRAY['p']) AS " + numbered(12, "id % 6 AS p"))
	query := "SELECT * FROM " + h.Name + " WHERE p > 1 AND p % 2 = 0"
	job := e.Job(query, deletesFreely)
	h.ReplaceFile(h.Files("p = 3")[0], []byte("a listing that opened this file would fail"))
	e.Sync(job)
	e.SQLf("INSERT INTO %s VALUES (100, 5)", h.Name)
	e.requireCompared(job, query, "nothing", "")
	e.SQLf("INSERT INTO %s VALUES (101, 8)", h.Name)
	e.requireCompared(job, query, "keys", "p 8")
	e.SQLf("DELETE FROM %s WHERE p = 2", h.Name)
	require.Equal(t, 2, e.requireCompared(job, query, "keys", "p 2").Deleted)
}

func TestLakeAHivePartitionBearsOnAllThatItsOldRowsDid(t *testing.T) {
	e := newEnv(t)
	e.Worker()
	h := e.HiveTable("WITH (partitioned_by = ARRAY['p']) AS " + numbered(12, "id % 4 AS customer", "id % 3 AS p"))
	for i, c := range []struct{ name, query, compared string }{
		{"the column is not selected", "SELECT id, customer FROM %s", "everything"},
		{"an aggregate spans partitions", "SELECT customer AS id, sum(id) AS total, max(p) AS p FROM %s GROUP BY 1", "everything"},
		{"another scan reads no column", "SELECT id, p, (SELECT count(*) FROM %s) AS n FROM %[1]s", "everything"},
		{"an aggregate keeps to them", "SELECT p AS id, sum(id) AS total FROM %s GROUP BY 1", "keys"},
	} {
		t.Run(c.name, func(t *testing.T) {
			e := e.With(t)
			query := fmt.Sprintf(c.query, h.Name)
			job := e.Job(query, deletesFreely)
			e.syncAfresh(job)
			h.Overwrite(fmt.Sprintf("SELECT id + %d, id, 1 FROM (%s)", 100*(i+1), numbered(i+1)))
			e.requireCompared(job, query, c.compared, h.Name)
		})
	}
}

func TestLakeAHivePartitionThatGoesAndComesBackDuringARun(t *testing.T) {
	e := newEnv(t)
	trino := e.ProxyTrino()
	e.Worker()
	h := e.HiveTable("WITH (partitioned_by = ARRAY['p']) AS " + numbered(6, "id % 3 AS p"))
	query := "SELECT * FROM " + h.Name
	job := e.Job(query, deletesFreely)
	e.Sync(job)
	e.SQLf("INSERT INTO %s VALUES (100, 7)", h.Name)
	const partition = "ARRAY['p'], ARRAY['7']"
	misled := e.syncAround(trino, job,
		func() { e.callHive("unregister_partition", h, partition) }, func() { e.callHive("register_partition", h, partition) })
	require.Zero(t, misled.Written)
	require.Equal(t, 1, e.requireCompared(job, query, "everything", unconfirmed).Written)
}
