package e2e

import (
	"testing"

	"github.com/stretchr/testify/require"
)

// matching counts the documents under an index name that a query finds.
func (e *env) matching(name, query string) int {
	e.t.Helper()
	return decodeJSON[struct{ Count int }](e.t, e.Search("POST", name+"/_count", `{"query":`+query+`}`)).Count
}

func (e *env) mapping() object {
	e.t.Helper()
	for _, index := range decodeJSON[map[string]struct{ Mappings object }](e.t, e.Search("GET", e.Index+"/_mapping", "")) {
		return index.Mappings
	}
	return nil
}

func TestARebuildCarriesAHandMadeDefinitionOver(t *testing.T) {
	onBothServers(t, func(t *testing.T, e *env) {
		e.Worker()
		e.Search("PUT", e.Index, `{
			"settings":{"number_of_shards":3,"number_of_replicas":0,"max_result_window":50000,
				"analysis":{"analyzer":{"own":{"type":"standard","stopwords":["the"]}}}},
			"mappings":{"dynamic":"false","_meta":{"team":"search","ticket":9007199254740993},"properties":{
				"id":{"type":"long"},"title":{"type":"text","analyzer":"own"},"place":{"type":"geo_point"},"size":{"type":"integer"}}}}`)
		query := numbered(100, "'The Red Chair' AS title", "'52.5,13.4' AS place", "id AS size")
		e.Sync(e.Job(query))

		job := e.Job(query, object{"mappings": object{"properties": object{"size": object{"type": "long"}}}, "settings": object{"max_result_window": 20000}})
		listed := e.CLI(0, "backfill", job, "--rebuild", "--yes").Stderr()
		require.Regexp(t, `(?s)will differ.*the field size changes from \{"type":"integer"\} to \{"type":"long"\}\n`+
			`  the setting index.max_result_window changes from 50000 to 20000\nOnce.*plain index.*as the workflow`, listed)

		require.Equal(t, 100, e.matching(e.Index, `{"match":{"title":"chair"}}`))
		require.Equal(t, 100, e.matching(e.Index, `{"geo_distance":{"distance":"1km","place":"52.5,13.4"}}`))
		name, settings := e.Settings()
		require.Equal(t, e.Index+"-v1", name)
		require.Subset(t, settings, object{
			"index.number_of_shards": "3", "index.number_of_replicas": "0", "index.max_result_window": "20000", "index.analysis.analyzer.own.type": "standard",
		})
		mapping := encodeJSON(t, e.mapping())
		for _, kept := range []string{`"dynamic":"false"`, `"team":"search"`, `"ticket":9007199254740993`, `"analyzer":"own"`, `"size":{"type":"long"}`} {
			require.Contains(t, mapping, kept)
		}
	})
}

func TestARebuildKeepsWhatDynamicMappingMade(t *testing.T) {
	onBothServers(t, func(t *testing.T, e *env) {
		e.Worker()
		e.Search("PUT", e.Index+"/_doc/1", `{"id":1,"name":"Red Chair"}`)
		job := e.Job(numbered(10, "'Red Chair' AS name"), plainIDs)
		e.Sync(job)
		e.Run(0, "backfill", job, "--rebuild", "--yes")
		require.Equal(t, 10, e.matching(e.Index, `{"match":{"name":"chair"}}`))
		require.Equal(t, 10, e.matching(e.Index, `{"term":{"name.keyword":"Red Chair"}}`))
	})
}

func TestARebuildDerivesAgainOnlyADerivedFieldWhoseColumnChanged(t *testing.T) {
	e := newEnv(t)
	e.Worker()
	e.Sync(e.Job(numbered(5, "1 AS price", "'a' AS name")))
	e.Search("PUT", e.Index+"/_mapping", `{"properties":{"stock":{"type":"double"},"name":{"type":"keyword","ignore_above":8191,"fields":{"words":{"type":"text"}}}}}`)

	job := e.Job(numbered(5, "1.5E0 AS price", "'a b' AS name", "1 AS stock"))
	require.Len(t, e.requireLossy(job, "price").Warnings, 1, "only price is to change")
	e.Run(0, "backfill", job, "--rebuild", "--yes")
	require.Subset(t, e.FieldTypes(), map[string]string{"price": "double", "stock": "double"})
	require.Equal(t, 5, e.matching(e.Index, `{"match":{"name.words":"b"}}`))
}

func TestARebuildSaysWhatWouldBeLostAndAsks(t *testing.T) {
	e := newEnv(t)
	e.Worker()
	job := e.Job(numbered(5), plainIDs, object{"merge": true})
	e.Run(0, "backfill", job, "--rebuild")
	e.Search("PUT", e.Index+"/_doc/readme", `{"about":"not a row"}`)
	e.Search("POST", e.Index+"/_update/3", `{"doc":{"stars":4}}`)

	refusal := e.CLI(2, "backfill", job, "--rebuild").Stderr()
	require.Regexp(t, `documents that trino2es did not write will be lost: 1; fields that the job does not write will be lost: stars; allow that with --yes`, refusal)
	require.Equal(t, []string{e.Index + "-v1"}, e.Indices())
	require.Contains(t, e.CLI(0, "backfill", job, "--rebuild", "--dry-run").Stdout(), "will be lost: stars")

	e.Run(0, "backfill", job, "--rebuild", "--yes")
	e.RequireIndexEquals(numbered(5))
}

func TestARebuildThatLosesDocumentsLeavesTheOldIndexServing(t *testing.T) {
	e := newEnv(t)
	e.Worker()
	const n = "IF(id <= 95, 'x', '1') AS n"
	e.Sync(e.Job(numbered(100, n)))

	// In the second, new rows make up the count.
	for _, rows := range []int{100, 200} {
		failed := e.Run(1, "backfill", e.Job(numbered(rows, n), countIsLong), "--rebuild", "--yes")
		require.Regexp(t, `lacks 95 of the 100 documents.*old index keeps serving.*--allow-deletes 95`, failed.Error)
		e.RequireIndexEquals(numbered(100, n))
	}
	require.Equal(t, 95, e.Run(3, "resume", e.Name, "--allow-deletes", "95").Rejected)
	require.Equal(t, 105, e.Count())
}

func TestEveryAliasMovesInEveryRebuild(t *testing.T) {
	onBothServers(t, func(t *testing.T, e *env) {
		e.Worker()
		e.Sync(e.Job(numbered(10)))
		second := e.Name + "_few"
		e.Search("PUT", e.Index+"/_alias/"+second, `{"filter":{"range":{"id":{"gt":8}}},"routing":"x"}`)
		e.Run(0, "backfill", e.Job(numbered(11)), "--rebuild", "--yes")
		e.Run(0, "backfill", e.Job(numbered(12)), "--rebuild")

		aliases := decodeJSON[object](t, e.Search("GET", "_alias/"+second, ""))
		require.Len(t, aliases, 1)
		require.Contains(t, encodeJSON(t, aliases[e.Index+"-v2"]), `"search_routing":"x"`)
		require.Equal(t, 4, e.matching(second, `{"match_all":{}}`))
	})
}

func TestWhatTheLiveIndexGainsDuringARebuildIsNotLost(t *testing.T) {
	e := newEnv(t)
	search := e.ProxySearch()
	e.Worker()
	job := e.Job(numbered(10))
	e.Sync(job)
	during := func(status int, path, change string) runResult {
		held := search.Hold(bulksAfter(0))
		rebuild := e.Start("backfill", job, "--rebuild", "--yes", "--json")
		rebuild.Await(held)
		e.Search("PUT", e.Index+path, change)
		held.Release()
		return rebuild.Result(status)
	}
	require.Contains(t, during(1, "/_mapping", `{"properties":{"later":{"type":"ip"}}}`).Error, "gained the field later")
	during(0, "/_settings", `{"max_result_window":123}`)
	_, settings := e.Settings()
	require.Equal(t, "123", settings["index.max_result_window"])
	require.Equal(t, "ip", e.FieldTypes()["later"])
}

func TestResumeDoesNotReviveAnOvertakenRun(t *testing.T) {
	e := newEnv(t)
	search := e.ProxySearch()
	e.Worker()
	job := e.Job(numbered(10, "'old' AS v"))
	e.Sync(job)
	held := search.Hold(bulksAfter(0))
	rebuild := e.Start("backfill", job, "--rebuild", "--yes", "--json")
	rebuild.Await(held)
	e.CLI(0, "cancel", e.Name)
	rebuild.Result(1)
	search.Restore()

	edited := numbered(10, "'new' AS v")
	for _, command := range []string{"run", "backfill"} {
		e.Run(0, command, e.Job(edited))
		require.Contains(t, e.CLI(1, "resume", e.Name).Stderr(), "nothing to resume")
	}
	e.RequireIndexEquals(edited)
}

func TestARunWarnsOfAScheduleThatHoldsAnotherJob(t *testing.T) {
	e := newEnv(t)
	e.Worker()
	yearly := object{"schedule": "0 0 1 1 *"}
	job := e.Job(numbered(3), yearly)
	e.apply(job)
	require.Empty(t, e.Run(0, "backfill", job, "--pages-at-once", "1").Warnings)

	job = e.Job(numbered(3, "1 AS added"), yearly)
	require.Regexp(t, "schedule trino2es-"+e.Name+" holds another form of the job.*trino2es apply", e.Run(0, "backfill", job, "--rebuild", "--yes").Warnings)
	require.Len(t, e.Sync(job).Warnings, 1)
	e.apply(job)
	require.Empty(t, e.Sync(job).Warnings)
}

func TestARebuildCompletesThoughRowsMoveBetweenItsRanges(t *testing.T) {
	e := newEnv(t)
	held := e.ProxySearch().Hold(bulksAfter(0))
	e.Worker()
	source := e.View(numbered(100, "id AS day"))
	rebuild := e.Start("backfill", e.Job(source.Query, object{"page_by": "day", "page_rows": 40, "pages_at_once": 1}), "--rebuild", "--json")
	rebuild.Await(held)
	source.Set(numbered(100, "IF(id <= 10, 99, id) AS day"))
	held.Release()

	require.Equal(t, 110, rebuild.Result(0).Written, "ten rows were met in two ranges")
	e.RequireIndexEquals(source.Query)
}

func TestARebuildCopesWithAnIndexThatIsClosedOrWaitsForReplicas(t *testing.T) {
	onBothServers(t, func(t *testing.T, e *env) {
		e.Worker()
		job := e.Job(numbered(3))
		e.Run(0, "backfill", job, "--rebuild")
		e.Search("POST", e.Index+"-v1/_close", "")
		require.Contains(t, e.CLI(2, "backfill", job, "--rebuild").Stderr(), "is closed")
		e.Run(0, "backfill", job, "--rebuild", "--yes")

		e.Search("PUT", e.Index+"/_settings", `{"write.wait_for_active_shards":2}`)
		e.Run(0, "backfill", job, "--rebuild")
		_, settings := e.Settings()
		require.Equal(t, "2", settings["index.write.wait_for_active_shards"])
		e.RequireIndexEquals(numbered(3))
	})
}
