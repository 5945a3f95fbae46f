package e2e

import (
	"fmt"
	"maps"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"trino2es/internal/embed/embedtest"
	"trino2es/internal/index"
)

// standInModel gives the processes that start from now on a server that counts texts.
func (e *env) standInModel() *embedtest.Server {
	server := embedtest.NewServer()
	e.t.Cleanup(server.Close)
	e.Setenv("EMBEDDINGS_URL", server.URL)
	return server
}

// withCredentials returns a local server's address as the environment gives it.
func withCredentials(local string) string {
	for _, given := range []string{searchURL, secondSearchURL()} {
		if strings.HasSuffix(given, "@"+strings.TrimPrefix(local, "http://")) {
			return given
		}
	}
	return local
}

// onElasticsearch is newEnv on the server whose vectors need no plugin.
func onElasticsearch(t *testing.T) *env {
	t.Parallel()
	return newEnvOn(t, withCredentials(localElasticsearch))
}

func embedding(more object) object {
	entry := object{"from": "title", "into": "vector", "model": "test-8"}
	maps.Copy(entry, more)
	return object{"embeddings": []object{entry}}
}

// titled returns a query of so many products. title is an expression of id.
func titled(rows, price int, title string) string {
	return numbered(rows, fmt.Sprint(price, " AS price"), title+" AS title")
}

const ownTitle = "'private ' || CAST(id AS varchar)"

// nearest returns the id of the row whose vector in a field is closest to that of a text.
func (e *env) nearest(field, model, text string) string {
	knn := object{"field": field, "query_vector": embedtest.Vector(model, text), "k": 1, "num_candidates": 1000}
	reply := decodeJSON[struct{ Hits struct{ Hits []hit } }](e.t, e.Search("POST", e.Index+"/_search", encodeJSON(e.t, object{"knn": knn})))
	require.Len(e.t, reply.Hits.Hits, 1)
	return fmt.Sprint(reply.Hits.Hits[0].Source["id"])
}

func TestEachTextIsPaidForOnceByTheModelServersCount(t *testing.T) {
	const rows = 300
	e := onElasticsearch(t)
	model := e.standInModel()
	e.Worker()
	sends := func(texts int, args ...string) runResult {
		t.Helper()
		model.Reset()
		result := e.Run(0, args...)
		require.Equal(t, []int{texts, texts}, []int{model.Count(), result.Embedded})
		return result
	}
	job := e.Job(titled(rows, 1, ownTitle), embedding(nil))
	require.Contains(t, e.CLI(0, "check", job).Stdout(), "is a dense_vector, for the 8 dimensions")
	require.Contains(t, e.CLI(0, "run", job, "--dry-run").Stdout(), "texts that would be embedded: 300")
	require.Zero(t, model.Count())
	sends(rows, "run", job)
	require.Equal(t, rows, sends(0, "run", e.Job(titled(rows, 2, ownTitle), embedding(nil))).Written)

	edited := titled(rows, 2, "IF(id = 7, 'another', "+ownTitle+")")
	job = e.Job(edited, embedding(nil))
	sends(1, "run", job)
	require.Equal(t, rows, sends(0, "backfill", job, "--rebuild", "--yes").Written)
	sends(0, "verify", job)
	require.Equal(t, "7", e.nearest("vector", "test-8", "another"))

	job = e.Job(edited, embedding(object{"model": "test-16"}))
	require.Contains(t, e.CLI(2, "check", job).Output(), "backfill --rebuild")
	require.Contains(t, e.CLI(2, "run", job).Output(), "backfill --rebuild")
	job = e.Job(edited, embedding(object{"model": "test-16", "chunks": object{"size": 100}}))
	sends(rows, "backfill", job, "--rebuild", "--yes")
	sends(0, "verify", job)
	require.Equal(t, "7", e.nearest("vector.vector", "test-16", "another"))

	// This server knows the option by which later ones are asked for the vectors that they withhold.
	client, err := index.NewClient(index.Connection{URLs: []string{e.SearchURL}}, index.Observer{})
	require.NoError(t, err)
	defer client.Close()
	key := decodeJSON[int32](t, []byte(fmt.Sprint(e.Hits()[0].Source["trino2es"].(object)["key"])))
	hits, err := client.Documents(e.Index).Sources(t.Context(), []int32{key}, true)
	require.NoError(t, err)
	require.Contains(t, string(hits[0].Source), `"vector":[`)
}

func TestAKilledWorkerRepeatsOnlyTheTextsInFlight(t *testing.T) {
	const rows, inFlight = 1200, 3 * 128
	e := onElasticsearch(t)
	model := e.standInModel()
	search := e.ProxySearch()
	held := search.Hold(bulksAfter(rows / 2))
	worker := e.Worker()
	run := e.Start("run", e.Job(titled(rows, 1, ownTitle), embedding(nil)), "--json")
	run.Await(held)
	worker.Kill()
	search.Restore() // and no Release: the held request is lost with its worker, so its texts must be sent again
	e.Worker()

	require.Equal(t, tally{Rows: rows, Written: rows}, run.Result(0).tally)
	require.Greater(t, model.Count(), rows)
	require.LessOrEqual(t, model.Count(), rows+inFlight)
	require.Equal(t, rows, e.Count())
}

func TestNoTextReachesHistoryWhenTheModelOrTheIndexRefusesOrFails(t *testing.T) {
	e := onElasticsearch(t)
	model := e.standInModel()
	var down atomic.Bool
	down.Store(true)
	model.Fault(func(w http.ResponseWriter, texts []string) bool {
		if down.Load() {
			http.Error(w, `{"error":{"message":"no key for `+strings.Join(texts, " ")+`"}}`, http.StatusUnauthorized)
		}
		return down.Load()
	})
	e.Worker()
	// The index refuses a title that is no number, and quotes it. The query has neither text in one piece.
	title := "CASE id WHEN 1 THEN 'priv' || 'ate " + embedtest.Refused + "' WHEN 2 THEN 'priv' || 'ate' ELSE CAST(id AS varchar) END"
	job := e.Job(titled(10, 1, title), embedding(nil), object{"mappings": object{"properties": object{"title": object{"type": "long"}}}})
	failed := e.Run(1, "run", job)
	require.Zero(t, e.Count())
	down.Store(false)
	resumed := e.Run(3, "resume", e.Name)
	require.Equal(t, tally{Rows: 10, Written: 8, Rejected: 2}, resumed.tally)
	for _, result := range []runResult{failed, resumed} {
		require.NotContains(t, fmt.Sprint(e.History(result.WorkflowID, result.RunID)), "private")
	}
	require.Contains(t, fmt.Sprint(e.DeadLetters()), "cannot be embedded")

	model.Reset()
	require.Equal(t, 2, e.Run(3, "run", job).Rejected)
	require.Zero(t, model.Count())
}

func TestOpenSearchMapsAVectorOrNamesThePluginThatItLacks(t *testing.T) {
	t.Parallel()
	e := newEnvOn(t, withCredentials(localOpenSearch))
	model := e.standInModel()
	e.Worker()
	query := titled(10, 1, ownTitle)
	job := e.Job(query, embedding(nil))
	if strings.Contains(string(e.Search("GET", "_cat/plugins", "")), "opensearch-knn") {
		require.Equal(t, 10, e.Sync(job).Embedded)
		require.Equal(t, "knn_vector", e.FieldTypes()["vector"])
		return
	}
	for _, command := range []string{"check", "run"} {
		require.Contains(t, e.CLI(2, command, job).Output(), "k-NN plugin")
	}
	require.Zero(t, model.Count())
	stored := object{"mappings": object{"properties": object{"vector": object{"type": "float", "index": false}}}}
	require.Equal(t, 10, e.Sync(e.Job(query, embedding(nil), stored)).Embedded)
}
