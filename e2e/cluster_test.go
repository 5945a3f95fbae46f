package e2e

import (
	"cmp"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// twoNodesURL is a node of an OpenSearch cluster that has room for one replica of each shard.
var twoNodesURL = cmp.Or(os.Getenv("CLUSTER_URL"), "http://127.0.0.1:9202")

// onTwoNodes runs a test with each kind of replication, which a template gives to all of the test's indices.
func onTwoNodes(t *testing.T, test func(t *testing.T, e *env)) {
	t.Parallel()
	for _, replication := range []string{"DOCUMENT", "SEGMENT"} {
		t.Run(replication, func(t *testing.T) {
			t.Parallel()
			e := newEnvOn(t, twoNodesURL)
			e.SettingsTemplate(object{"index.replication.type": replication, "index.number_of_replicas": 1})
			if replication == "SEGMENT" {
				e.ProxySearch().Intercept(func(r *proxyRequest) *proxyReply {
					// A replica lags only at times, so a read that could reach one is a failure already.
					if strings.HasSuffix(r.Path, "/_search") || strings.HasSuffix(r.Path, "/_mget") {
						reply := r.Forward()
						if reply.Status == 200 {
							assert.Equal(t, "_primary", r.original.URL.Query().Get("preference"), r.Path)
						}
						return reply
					}
					return nil
				})
			}
			e.Worker()
			test(t, e)
		})
	}
}

// SettingsTemplate gives settings to the indices that the test makes from now on.
func (e *env) SettingsTemplate(settings object) {
	e.t.Helper()
	template := object{"index_patterns": []string{e.Name + "*"}, "template": object{"settings": settings}}
	e.Search("PUT", "_index_template/"+e.Name, encodeJSON(e.t, template))
	e.t.Cleanup(func() { e.TrySearch("DELETE", "_index_template/"+e.Name, "") })
}

// RequireCopiesEqual checks that a name finds a query's rows once each: on the primaries now, and on the replicas
// when the server has brought them up to date.
func (e *env) RequireCopiesEqual(name, query string) {
	e.t.Helper()
	var want []string
	for _, row := range e.SQL(query + " ORDER BY id") {
		want = append(want, encodeJSON(e.t, row))
	}
	found := func(preference string) (docs []string) {
		path := name + "/_search?size=1000&sort=id&_source_excludes=trino2es&preference=" + preference
		for _, hit := range decodeJSON[struct{ Hits struct{ Hits []hit } }](e.t, e.Search("GET", path, "")).Hits.Hits {
			docs = append(docs, encodeJSON(e.t, hit.Source))
		}
		return docs
	}
	require.Equal(e.t, want, found("_primary"))
	e.Search("GET", "_cluster/health/"+name+"?wait_for_status=green&timeout=2m", "")
	e.Eventually("the replicas to catch up", func() bool { return assert.ObjectsAreEqual(want, found("_replica")) })
}

func TestInsertsAndDeletesOnTwoNodes(t *testing.T) {
	onTwoNodes(t, func(t *testing.T, e *env) {
		source := e.View(numbered(200))
		job := e.Job(source.Query, oneAttempt, object{"delete_missing": true, "settings": object{"number_of_shards": 2}})
		require.Equal(t, tally{Rows: 200, Written: 200}, e.Sync(job).tally)
		e.RequireCopiesEqual(e.Index, source.Query)

		// The count is the same before and after, so a stale one hides the document that has no row.
		for last := 201; last <= 203; last++ {
			source.Set(numbered(last) + " WHERE id > " + encodeJSON(t, last-200))
			require.Equal(t, tally{Rows: 200, Written: 1, Unchanged: 199, Deleted: 1}, e.Sync(job).tally)
		}
		e.RequireCopiesEqual(e.Index, source.Query)
		require.Equal(t, tally{Rows: 200, Unchanged: 200}, e.Sync(job).tally)

		e.Search("POST", e.Index+"/_update_by_query?refresh&preference=_primary&q=id:9", `{"script":"ctx._source.id = -9"}`)
		require.Equal(t, 1, e.Run(3, "verify", job).Different)
		e.Run(0, "verify", job, "--repair")
		e.Run(0, "verify", job)
		e.RequireCopiesEqual(e.Index, source.Query)
	})
}

func TestCursorsAndRejectedRowsOnTwoNodes(t *testing.T) {
	onTwoNodes(t, func(t *testing.T, e *env) {
		table := e.Table("AS " + numbered(20, "CAST('1' AS varchar) AS n"))
		query := "SELECT * FROM " + table
		job := e.Job(query, oneAttempt, countIsLong, object{"cursor": object{"column": "id"}})
		require.Equal(t, 20, e.Sync(job).Written)
		require.Equal(t, "nothing", e.Sync(job).Compared)

		e.SQLf("INSERT INTO %s VALUES (21, '2'), (22, 'many')", table)
		result := e.Run(3, "run", job)
		require.Equal(t, []int{1, 1, 1}, []int{result.Written, result.Rejected, result.Owed})
		require.NotEqual(t, "everything", result.Compared, result.Because)
		require.Len(t, e.DeadLetters(), 1)
		require.Equal(t, "22", e.Cursor())

		e.SQLf("UPDATE %s SET n = '3' WHERE id = 22", table)
		require.Equal(t, 1, e.Sync(job).Written)
		require.Empty(t, e.DeadLetters())
		e.RequireCopiesEqual(e.Index, query)
	})
}

func TestRebuildAndRollbackOnTwoNodes(t *testing.T) {
	onTwoNodes(t, func(t *testing.T, e *env) {
		e.Sync(e.Job(numbered(30), oneAttempt))
		_, before := e.Settings()
		requireServes := func(query string) {
			t.Helper()
			e.RequireCopiesEqual(e.Index+"*", query)
			_, now := e.Settings()
			for _, name := range []string{"index.number_of_replicas", "index.replication.type", "index.hidden"} {
				require.Equal(t, before[name], now[name], name)
			}
		}
		rebuilt := numbered(31, "'new' AS more")
		e.Run(0, "backfill", e.Job(rebuilt, oneAttempt), "--rebuild", "--yes")
		requireServes(rebuilt)
		e.Run(0, "rollback", e.Name)
		requireServes(numbered(30))
		require.Equal(t, tally{Rows: 32, Written: 2, Unchanged: 30}, e.Sync(e.Job(numbered(32), oneAttempt)).tally)
		requireServes(numbered(32))
	})
}

func TestAnIndexForEachValueOnTwoNodes(t *testing.T) {
	onTwoNodes(t, func(t *testing.T, e *env) {
		source := e.View(tenantRows("'a'", "'a'", "'b'", "'b'"))
		job := e.Job(source.Query, e.byTenant(), oneAttempt, object{"delete_missing": true, "max_deletes": 1})
		e.Sync(job)
		source.Set(tenantRows("'a'", "'b'", "'b'", "'b'", "'c'") + " WHERE id <> 3")
		require.Equal(t, tally{Rows: 4, Written: 2, Unchanged: 2, Deleted: 1}, e.Sync(job).tally)
		e.RequireCopiesEqual(e.Index, source.Query)

		e.Run(0, "backfill", job, "--rebuild", "--yes")
		e.RequireCopiesEqual(e.Index+"-*", source.Query)
		e.Run(0, "rollback", e.Name)
		e.Run(0, "verify", job)
		e.RequireCopiesEqual(e.Index+"-*", source.Query)
	})
}
