package e2e

import (
	"encoding/json"
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

var merges = object{"merge": true}

func TestNewIDsOnALoadedJobNeedARebuild(t *testing.T) {
	e := newEnv(t)
	e.Worker()
	query := numbered(200, "id + 1000 AS other")
	e.Sync(e.Job(query))
	for _, edit := range []object{plainIDs, {"key": "other"}} {
		require.Contains(t, e.CLI(2, "run", e.Job(query, edit)).Stderr(), "--rebuild")
		require.Equal(t, 200, e.Count())
	}
	e.Run(0, "backfill", e.Job(query, plainIDs), "--rebuild", "--yes")

	sameIDs := object{"id": object{"logstash": object{"document_id": "%{id}"}}}
	require.Equal(t, 200, e.Sync(e.Job(query, sameIDs)).Written, "another way to write the same ids is no change")
	require.Equal(t, 200, e.Count())
}

func TestJobsThatShareAnIndexLeaveEachOthersDocumentsAlone(t *testing.T) {
	onBothServers(t, func(t *testing.T, e *env) {
		e.Worker()
		ours := numbered(100, "'first' AS v")
		first, second := e.Job(ours, cursorOn("id")), e.Job(numbered(110, "'second' AS v"), object{"name": "second"})
		e.Sync(first)
		clash := e.Run(3, "run", second)
		require.Equal(t, tally{Rows: 110, Written: 10, Rejected: 100}, clash.tally)
		require.Contains(t, clash.Samples[0].Reason, `the job "`+e.Name+`"`)
		e.RequireIndexEquals(numbered(110, "IF(id <= 100, 'first', 'second') AS v"))

		require.Equal(t, "cursor", e.Sync(first).Compared, "the other job's writes keep the witness")
		e.Run(0, "verify", first)
		require.Equal(t, 1, e.Run(3, "run", e.Job(numbered(101, "'first' AS v"))).Rejected)

		e.CLI(0, "adopt", second)
		require.Equal(t, 100, e.Sync(second).Written)
	})
}

func TestJobsMayMergeDifferentFieldsIntoOneDocument(t *testing.T) {
	e := newEnv(t)
	e.Worker()
	e.Sync(e.Job(numbered(5, "1 AS price"), merges))
	e.Sync(e.Job(numbered(5, "2 AS stock"), merges, object{"name": "stock"}))
	require.Equal(t, 5, e.Run(3, "run", e.Job(numbered(5, "3 AS price", "3 AS stock"), merges, object{"name": "both"})).Rejected)
	e.RequireIndexEquals(numbered(5, "1 AS price", "2 AS stock"))
}

func TestMergeReplacesAColumnsValueWhole(t *testing.T) {
	onBothServers(t, func(t *testing.T, e *env) {
		e.Worker()
		source := e.View(numbered(1, "MAP(ARRAY['a', 'b'], ARRAY[1, 2]) AS tags"))
		job := e.Job(source.Query, plainIDs, merges)
		e.Sync(job)
		e.Search("POST", e.Index+"/_update/1", `{"doc":{"stars":4}}`)
		source.Set(numbered(1, "MAP(ARRAY['a'], ARRAY[1]) AS tags"))
		e.Sync(job)
		require.JSONEq(t, `{"id":1,"tags":{"a":1},"stars":4}`, encodeJSON(t, e.Docs()["1"]))

		e.Search("POST", e.Index+"/_update/1", `{"doc":{"tags":{"b":2}}}`)
		require.Equal(t, 1, e.Run(3, "verify", job).Different)
	})
}

func TestARowThatChangesItsRouting(t *testing.T) {
	onBothServers(t, func(t *testing.T, e *env) {
		e.Worker()
		rows := func(shift int, n string) string {
			return numbered(20, fmt.Sprintf("CAST(id + %d AS varchar) AS shop", shift), n+" AS n")
		}
		source := e.View(rows(0, "'1'"))
		job := e.Job(source.Query, plainIDs, merges, countIsLong, threeShards, deletesFreely, object{"routing": "shop"})
		e.Sync(job)
		for _, doc := range e.Hits() {
			e.Search("POST", e.Index+"/_update/"+doc.ID+"?routing="+doc.Routing, `{"doc":{"stars":4}}`)
		}

		source.Set(rows(1, "'x'"))
		require.Equal(t, tally{Rows: 20, Rejected: 20}, e.Run(3, "run", job).tally)
		e.RequireIndexEquals("SELECT *, 4 AS stars FROM (" + rows(0, "'1'") + ")") // a rejected row keeps its old document

		source.Set(rows(1, "'2'"))
		require.Equal(t, tally{Rows: 20, Written: 20}, e.Sync(job).tally)
		e.RequireIndexEquals("SELECT *, 4 AS stars FROM (" + rows(1, "'2'") + ")") // others' fields move with it
		require.Equal(t, 20, e.Count())
	})
}

func TestAnAdoptedIndexMayBeRoutedOtherwiseThanTheJob(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		routing string
		fields  object
	}{"the job routes": {"", object{"routing": "shop"}}, "the index was routed": {`,"routing":"x"`, nil}} {
		t.Run(name, func(t *testing.T) {
			e := newEnv(t)
			e.Worker()
			e.Search("PUT", e.Index, `{"settings":{"number_of_shards":3}}`)
			var bulk strings.Builder
			for id := 1; id <= 200; id++ {
				fmt.Fprintf(&bulk, "{\"index\":{\"_id\":\"%d\"%s}}\n{\"id\":%[1]d}\n", id, c.routing)
			}
			e.Search("POST", e.Index+"/_bulk", bulk.String())

			require.Zero(t, e.Sync(e.Job(numbered(200, "CAST(id % 7 AS varchar) AS shop"), plainIDs, c.fields)).Foreign)
			require.Equal(t, 200, e.Count())
		})
	}
}

func TestRowsThatAPipelineDropsAreCountedAndLoseTheirDocuments(t *testing.T) {
	e := newEnv(t)
	e.Worker()
	source := e.View(numbered(20, "id <= 3 AS hide"))
	job := e.Job(source.Query, deletesFreely, object{"pipeline": e.Pipeline(`{"drop":{"if":"ctx.hide"}}`)})
	require.Equal(t, 3, e.Sync(job).Dropped)

	source.Set(numbered(17, "id <= 3 AS hide"))
	swept := e.Sync(job)
	require.Equal(t, tally{Rows: 17, Unchanged: 14, Deleted: 3}, swept.tally)
	require.Equal(t, 3, swept.Dropped)

	source.Set(numbered(17, "id <= 4 AS hide"))
	require.Equal(t, tally{Rows: 17, Unchanged: 13, Deleted: 1}, e.Sync(job).tally)
	e.RequireIndexEquals(source.Query + " WHERE NOT hide")
}

func TestAPipelineThatMovesDocumentsIsRefused(t *testing.T) {
	e := newEnv(t)
	e.Worker()
	elsewhere := e.Index + "_elsewhere"
	setsIndex := e.Pipeline(`{"set":{"field":"_index","value":"` + elsewhere + `"}}`)
	for _, pipeline := range []string{setsIndex, e.Pipeline(`{"pipeline":{"name":"` + setsIndex + `"}}`), e.Pipeline(`{"script":{"source":"ctx._index += '_elsewhere'"}}`)} {
		require.Contains(t, e.CLI(2, "run", e.Job(numbered(3), object{"pipeline": pipeline})).Stderr(), "sets _index")
		require.Empty(t, e.Indices())
	}
	require.Contains(t, e.CLI(2, "run", e.Job(numbered(3), object{"settings": object{"default_pipeline": setsIndex}})).Stderr(), "sets _index")

	renames := object{"index": e.Index + "_merged", "settings": object{"default_pipeline": e.Pipeline(`{"rename":{"field":"a","target_field":"b"}}`)}}
	require.Contains(t, e.CLI(2, "run", e.Job(numbered(3), merges, renames)).Stderr(), "its own earlier output")

	// What cannot be seen in the pipeline shows in the server's answer.
	hidden := e.Pipeline(`{"script":{"source":"ctx.put('_in' + 'dex', '` + elsewhere + `')"}}`)
	require.Contains(t, e.CLI(2, "run", e.Job(numbered(3), object{"pipeline": hidden})).Stderr(), "must leave _index and _id alone")
}

func TestAMergedDocumentForgetsAnEntryThatItNoLongerUses(t *testing.T) {
	e := newEnv(t)
	topic := e.Topic("o1", "Oslo")
	e.Worker()
	source := e.View(numbered(50, "'o1' AS owner"))
	job := e.Job(source.Query, merges, addressFrom(topic))
	e.Sync(job)
	source.Set(numbered(50, "CAST(NULL AS varchar(2)) AS owner"))
	require.Equal(t, 50, e.Sync(job).Written)

	topic.Put("o1", "Lima")
	require.Equal(t, tally{Rows: 50, Unchanged: 50}, e.Sync(job).tally)
}

func TestChangesToTheRecordTakeTheIndexsLock(t *testing.T) {
	e := newEnv(t)
	e.Worker()
	job := e.Job(numbered(10), cursorOn("id"))
	e.Sync(e.Job(numbered(10), cursorOn("id"), object{"name": "former"}))
	e.Sync(job)
	search := e.ProxySearch() // only the commands go through it

	for i, command := range [][]string{{"adopt", job}, {"cursor", "reset", job}} {
		held := search.Hold(func(r *proxyRequest) bool { return strings.HasSuffix(r.Path, "/_mapping") })
		change := e.Start(command...)
		change.Await(held)
		require.True(t, e.IsRunning(), "%s holds the lock", command[0])
		tick := e.StartSync(fmt.Sprint(e.Name, "-tick-", i), job)
		held.Release()
		change.Exits(0)

		var result runResult
		require.NoError(t, tick.Get(t.Context(), &result))
		require.Equal(t, "everything", result.Compared, "the tick waited, and saw the change")
	}
	require.Contains(t, e.CLI(0, "adopt", job).Stdout(), "no other owner")
	require.Contains(t, e.CLI(0, "adopt", e.Job(numbered(10), object{"index": e.Index + "_absent"})).Stdout(), "does not exist")
}

func TestAWorkflowsInputIsReadAsStrictlyAsAJobFile(t *testing.T) {
	e := newEnv(t)
	e.Worker()
	job := `{"name":"` + e.Name + `","index":"` + e.Index + `","key":"id","query":"SELECT 1 AS id"`
	for input, named := range map[string]string{
		`{"job":` + job + `},"kind":"sync","dryRun":true}`:        "dryRun",
		`{"job":` + job + `},"kind":"verfy"}`:                     "verfy",
		`{"job":` + job + `,"delete_mising":true},"kind":"sync"}`: "delete_mising",
	} {
		require.ErrorContains(t, e.StartWorkflow("Run", json.RawMessage(input)).Get(t.Context(), nil), named)
	}
	require.Empty(t, e.Indices())
}

func TestAWorkerLogsNoWritesForARunThatMadeNone(t *testing.T) {
	e := newEnv(t)
	worker := e.Worker()
	job := e.Job(numbered(2))
	e.Run(0, "run", job, "--dry-run")
	e.Run(3, "verify", job)
	worker.Signal(syscall.SIGTERM)
	worker.Exits(0) // only now has all of its log been read
	require.Regexp(t, `(?s)would_write\W+2.*missing\W+2`, worker.Stderr())
	require.NotContains(t, worker.Stderr(), "written")
}

func TestAnIndexWhoseStampsWereMappedByGuessIsTakenAsItIs(t *testing.T) {
	e := newEnv(t)
	e.Worker()
	job := e.Job(numbered(3))
	e.Sync(job)
	copied := e.Hits()
	e.Search("DELETE", e.Index, "")
	for _, doc := range copied {
		e.Search("PUT", e.Index+"/_doc/"+doc.ID, encodeJSON(t, doc.Source))
	}
	require.Equal(t, tally{Rows: 3, Unchanged: 3}, e.Sync(job).tally)
}
