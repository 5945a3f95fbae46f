package e2e

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const dropsClosed = `{"drop":{"if":"ctx.status == 'closed'"}}`

// countFound counts the documents of Index that a query string matches.
func (e *env) countFound(search string) int {
	e.t.Helper()
	e.Search("POST", e.Index+"/_refresh", "")
	body := encodeJSON(e.t, object{"query": object{"query_string": object{"query": search}}})
	return decodeJSON[struct{ Count int }](e.t, e.Search("POST", e.Index+"/_count", body)).Count
}

func TestWhatAPipelineDropsPassesTheRunsGuardAndIsCounted(t *testing.T) {
	for name, suffix := range map[string]string{"one index": "", "an index for each value": "-{status}"} {
		t.Run(name, func(t *testing.T) {
			e := newEnv(t)
			e.Worker()
			fields := object{"index": e.Name + suffix, "pipeline": e.Pipeline(dropsClosed)}
			e.Index = strings.ReplaceAll(e.Name+suffix, "{status}", "*")
			job := func(rows int, closed string) string {
				return e.Job(numbered(rows, "IF("+closed+", 'closed', 'opened') AS status"), fields, hashPages(60, 4))
			}
			e.Sync(job(60, "false"))

			require.Contains(t, e.Run(1, "run", job(60, "true")).Error, "--allow-deletes 60")
			// Neither the dropped rows nor those that are gone are too many by themselves.
			require.Contains(t, e.Run(1, "run", job(54, "id <= 6")).Error, "--allow-deletes 12")
			require.Equal(t, 60, e.Count())

			result := e.Sync(job(56, "id <= 6"))
			require.Equal(t, tally{Rows: 56, Unchanged: 50, Deleted: 10}, result.tally)
			require.Equal(t, 6, result.Dropped)
			e.RequireIndexEquals(numbered(56, "'opened' AS status") + " WHERE id > 6")
		})
	}
}

func TestAnEditOfAPipelineRewritesTheDocumentsOnce(t *testing.T) {
	e := newEnv(t)
	e.Worker()
	const keeps, redacts = `{"set":{"field":"seen","value":true}}`, `{"remove":{"field":"ssn"}}`
	inner := e.Pipeline(keeps)
	outer := e.Pipeline(`{"pipeline":{"name":"` + inner + `{{{none}}}"}}`)
	edit := func(body string) { e.Search("PUT", "_ingest/pipeline/"+inner, body) }
	table := e.Table("AS " + numbered(5, "'secret' AS ssn"))
	job := e.Job("SELECT * FROM "+table, object{"pipeline": outer, "cursor": object{"column": "id"}})
	e.Sync(job)

	edit(`{"description":"only words","processors":[` + keeps + `]}`)
	require.Equal(t, "nothing", e.Sync(job).Compared)

	edit(`{"processors":[` + keeps + `,` + redacts + `]}`)
	require.Equal(t, 5, e.Run(3, "verify", job).Different)
	require.Equal(t, 5, e.Sync(job).Written)
	require.Zero(t, e.countFound("ssn:secret"))
	require.Equal(t, "nothing", e.Sync(job).Compared)
	require.Zero(t, e.Run(0, "backfill", job).Written)

	edit(`{"processors":[` + keeps + `]}`)
	require.Equal(t, 5, e.Sync(job).Written)
	require.Equal(t, 5, e.countFound("ssn:secret"))

	e.Search("PUT", e.Index+"/_settings", `{"index.final_pipeline":"`+e.Pipeline(redacts)+`"}`)
	require.Equal(t, 5, e.Sync(job).Written)
	require.Zero(t, e.countFound("ssn:secret"))
}

func TestAnEditOfAStoredScriptOrOfOnFailureIsOneOfThePipeline(t *testing.T) {
	e := newEnv(t)
	search := e.ProxySearch()
	e.Worker()
	store := func(source string) {
		e.Search("PUT", "_scripts/"+e.Name, `{"script":{"lang":"painless","source":"`+source+`"}}`)
	}
	store("ctx.n = 1")
	t.Cleanup(func() { e.TrySearch("DELETE", "_scripts/"+e.Name, "") })
	runsScript := `{"script":{"id":"` + e.Name + `"}}`
	pipeline := e.Pipeline(runsScript)
	job := e.Job(numbered(3), object{"pipeline": pipeline})
	e.Sync(job)

	store("ctx.n = 2")
	require.Equal(t, 3, e.Sync(job).Written)
	require.Equal(t, 3, e.countFound("n:2"))
	e.Search("PUT", "_ingest/pipeline/"+pipeline, `{"processors":[`+runsScript+`],"on_failure":[{"set":{"field":"failed","value":true}}]}`)
	require.Equal(t, 3, e.Sync(job).Written)
	require.Zero(t, e.Sync(job).Written)

	search.Intercept(func(r *proxyRequest) *proxyReply {
		if strings.HasPrefix(r.Path, "/_ingest/") {
			return refusal(http.StatusForbidden, "security_exception", "no permissions")
		}
		return nil
	})
	require.Contains(t, e.Run(1, "run", job).Error, "cluster:admin/ingest/pipeline/get")
}

func TestAPipelineThatIsEditedDuringARunLeavesNoDocumentOfTheOtherSteps(t *testing.T) {
	e := newEnv(t)
	search := e.ProxySearch()
	e.Worker()
	const redacts = `{"remove":{"field":"ssn"}}`
	pipeline := e.Pipeline(redacts)
	job := e.Job(numbered(5, "'secret' AS ssn"), object{"pipeline": pipeline, "max_rejected": 0})
	held := search.Hold(func(r *proxyRequest) bool { return r.IsBulk() })
	run := e.Start("run", job, "--json")
	run.Await(held)
	// The row that these steps refuse keeps the run from its last step.
	e.Search("PUT", "_ingest/pipeline/"+pipeline, `{"processors":[{"fail":{"if":"ctx.id == 1","message":"no"}}]}`)
	held.Release()
	require.Contains(t, run.Result(1).Error, "changed during the run")

	e.Search("PUT", "_ingest/pipeline/"+pipeline, `{"processors":[`+redacts+`]}`)
	require.Equal(t, 5, e.Sync(job).Written)
	require.Zero(t, e.countFound("ssn:secret"))
}

func TestEachIndexOfAJobHasItsOwnPipelines(t *testing.T) {
	e := newEnv(t)
	e.Worker()
	redacts := `{"index.default_pipeline":"` + e.Pipeline(`{"remove":{"field":"ssn"}}`) + `"}`
	job := func(rows int) string {
		return e.Job(numbered(rows, "'secret' AS ssn"), object{"index": e.Name + "-{id}"})
	}
	e.Index = e.Name + "-*"
	e.Sync(job(3))

	e.Search("PUT", e.Name+"-4", `{"settings":`+redacts+`}`)
	require.Equal(t, 1, e.Sync(job(4)).Written)
	require.Zero(t, e.Sync(job(4)).Written)

	e.Search("PUT", e.Name+"-1/_settings", redacts)
	e.Sync(job(4))
	require.Equal(t, 2, e.countFound("ssn:secret"))
}

func TestRowsThatAPipelineDropsOrFailsAreToldApartAcrossIndices(t *testing.T) {
	e := newEnv(t)
	e.Worker()
	pipeline := e.Pipeline(`{"drop":{"if":"ctx.id % 3 == 0"}}`, `{"fail":{"if":"ctx.id % 3 == 1","message":"row {{id}}"}}`)
	job := e.Job(numbered(60, "id % 4 AS part"), plainIDs, object{"index": e.Name + "-{part}", "pipeline": pipeline})
	result := e.Run(3, "run", job)
	require.Equal(t, []int{20, 20, 20}, []int{result.Written, result.Dropped, result.Rejected})
	letters := e.DeadLetters()
	require.Len(t, letters, 20)
	for _, letter := range letters {
		require.Regexp(t, `row `+letter.ID+`\b`, letter.Reason)
	}
}

func TestADroppedRowLeavesAnotherWritersDocument(t *testing.T) {
	e := newEnv(t)
	e.Worker()
	e.Search("PUT", e.Index+"/_doc/1", `{"theirs":"kept"}`)
	job := e.Job(numbered(1, "'closed' AS status"), plainIDs, keepsMissing, object{"pipeline": e.Pipeline(dropsClosed)})
	require.Zero(t, e.Sync(job).Deleted)
	require.Equal(t, 1, e.countFound("theirs:kept"))
}

func TestAnEditedPageByDoesNotGetALiveRowsDocumentDeleted(t *testing.T) {
	e := newEnv(t)
	trino := e.ProxyTrino()
	e.Worker()
	table := e.Table(monthly + numbered(300, dayOfRow, "CAST(id AS decimal(12, 2)) / 4 AS price", "id / 3e0 AS ratio",
		"CAST('it''s' AS varchar) AS note", "TIMESTAMP '2024-03-31 02:30:00.123456' AS at", "ARRAY[id, NULL] AS list"))
	job := e.Job("SELECT * FROM "+table, plainIDs, object{"page_by": "day"})
	e.Sync(job)

	e.Search("POST", e.Index+"/_update/1", `{"doc":{"day":"2024-06-01"}}`)
	e.SQLf("INSERT INTO %s (id, day) VALUES (1000, DATE '2024-06-01')", table)
	require.Zero(t, e.Sync(job).Deleted)
	require.Contains(t, e.Docs(), "1")

	// Documents that nobody edited are deleted without a look at the other ranges.
	e.Sync(job)
	e.SQLf("DELETE FROM %s WHERE day = DATE '2024-02-03'", table)
	trino.Take()
	result := e.Sync(job)
	require.Equal(t, 3, result.Deleted)
	require.Equal(t, "keys", result.Compared)
	require.Less(t, e.rowsReadThrough(trino), 1000)
}

func TestMergeIsRefusedWhereTheIndexWouldNotGiveOthersFieldsBack(t *testing.T) {
	for name, source := range map[string]string{"excludes": `{"excludes":["theirs"]}`, "includes": `{"includes":["id","trino2es"]}`} {
		t.Run(name, func(t *testing.T) {
			e := newEnv(t)
			e.Worker()
			mappings := decodeJSON[object](t, []byte(`{"_source":`+source+`}`))
			require.Contains(t, e.CLI(2, "run", e.Job(numbered(1), merges, object{"mappings": mappings})).Stderr(), "_source."+name)
			require.Empty(t, e.Indices())

			e.Search("PUT", e.Index, encodeJSON(t, object{"mappings": mappings}))
			e.Search("PUT", e.Index+"/_doc/1", `{"id":1,"theirs":"kept"}`)
			require.Contains(t, e.CLI(2, "run", e.Job(numbered(1), plainIDs, merges)).Stderr(), "_source."+name)
			require.Equal(t, 1, e.countFound("theirs:kept"))
			require.NotContains(t, string(e.Search("GET", e.Index+"/_mapping", "")), "_meta")
		})
	}
}

func TestMergeTakesOutTheFieldOfAColumnThatIsDropped(t *testing.T) {
	e := newEnv(t)
	e.Worker()
	e.Sync(e.Job(numbered(3, "1 AS n", "'secret' AS ssn"), plainIDs, merges))
	e.Search("POST", e.Index+"/_update/1", `{"doc":{"theirs":"kept"}}`)

	job := e.Job(numbered(3, "1 AS n"), plainIDs, merges)
	require.Equal(t, 3, e.Run(3, "verify", job).Different)
	require.Equal(t, 3, e.Sync(job).Written)
	require.Equal(t, []int{0, 1}, []int{e.countFound("ssn:secret"), e.countFound("theirs:kept")})

	// The name is now free for another writer.
	e.Search("POST", e.Index+"/_update/1", `{"doc":{"ssn":"theirs"}}`)
	require.Equal(t, 3, e.Sync(e.Job(numbered(3, "2 AS n"), plainIDs, merges)).Written)
	require.Equal(t, 1, e.countFound("ssn:theirs"))
}

func TestAThrottledLoadTakesKeysThatShareAHash(t *testing.T) {
	e := newEnv(t)
	e.Worker()
	job := e.Job("SELECT * FROM (VALUES 8556, 77545) t(id)", oneAttempt, object{"docs_per_second": 4})
	require.Equal(t, 2, e.Sync(job).Written)
	hits := e.Hits()
	require.Equal(t, hits[0].Source["trino2es"].(object)["key"], hits[1].Source["trino2es"].(object)["key"])
}
