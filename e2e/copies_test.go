package e2e

import (
	"encoding/json"
	"maps"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// FoundIDs returns the field "id" of each document that a search of Index and a suffix finds, in order.
func (e *env) FoundIDs(suffix string) (ids []int) {
	e.t.Helper()
	type found struct {
		Source struct{ ID int } `json:"_source"`
	}
	reply := e.Search("POST", e.Index+suffix+"/_search", `{"size":100,"sort":{"id":{"unmapped_type":"long"}}}`)
	for _, doc := range decodeJSON[struct{ Hits struct{ Hits []found } }](e.t, reply).Hits.Hits {
		ids = append(ids, doc.Source.ID)
	}
	return ids
}

// requireFound checks what a search finds under Index with each of some suffixes.
func (e *env) requireFound(ids []int, suffixes ...string) {
	e.t.Helper()
	for _, suffix := range suffixes {
		require.Equal(e.t, ids, e.FoundIDs(suffix), "in %s", e.Index+suffix)
	}
}

func TestAPatternFindsEachRowOnceAtEveryStepOfASwap(t *testing.T) {
	onBothServers(t, func(t *testing.T, e *env) {
		search := e.ProxySearch()
		e.Worker()
		query := tenantRows("'a'", "'a'", "'b'")
		for suffix, fields := range map[string]object{"-*": e.byTenant(), "_one*": {"index": e.Index + "_one", "name": e.Name + "_one"}} {
			job := e.Job(query, fields)
			e.Sync(job)
			// Each change is made alone, and followed by a search: a run may die after any of them.
			var one sync.Mutex
			changes := 0
			search.Intercept(func(r *proxyRequest) *proxyReply {
				if r.Method == http.MethodGet || strings.HasSuffix(r.Path, "/_search") {
					return nil
				}
				one.Lock()
				defer one.Unlock()
				reply := r.Forward()
				changes++
				_, counted, err := roundTrip("GET", e.SearchURL+"/"+e.Index+suffix+"/_count", "", http.Header{})
				var found struct{ Count int }
				if assert.NoError(t, err) && assert.NoError(t, json.Unmarshal(counted, &found)) {
					assert.Equal(t, 3, found.Count, "in %s after %s %s %.300s", suffix, r.Method, r.Path, r.Body)
				}
				return reply
			})
			e.Run(0, "backfill", job, "--rebuild", "--yes")
			e.Run(0, "backfill", job, "--rebuild", "--yes")
			e.Run(0, "rollback", job)
			search.Restore()
			require.Greater(t, changes, 20)
			e.requireFound([]int{1, 2, 3}, suffix)
		}
	})
}

func TestARebuildThatIsKilledAtItsFirstCloneDoublesNoRow(t *testing.T) {
	onBothServers(t, func(t *testing.T, e *env) {
		search, worker := e.ProxySearch(), e.Worker()
		source := e.View(tenantRows("'a'", "'b'", "'b'"))
		job := e.Job(source.Query, e.byTenant(), oneAttempt, object{"delete_missing": true, "max_deletes": 1})
		e.Sync(job)
		held := search.Hold(func(r *proxyRequest) bool { return strings.Contains(r.Path, "/_clone/") })
		rebuild := e.Start("backfill", job, "--rebuild", "--yes")
		rebuild.Await(held)
		worker.Kill()
		require.NoError(t, e.Temporal().TerminateWorkflow(t.Context(), e.WorkflowID()+"-{tenant}", "", "by the test"))
		rebuild.Wait()
		search.Restore()
		e.requireFound([]int{1, 2, 3}, "", "-*")

		// Earlier versions showed a generation before its swap.
		e.Search("PUT", e.Index+"-b-v1/_settings", `{"index.hidden":null}`)
		e.Worker()
		require.Contains(t, e.CLI(3, "verify", job).Output(), e.Index+"-b-v1")
		source.Set(tenantRows("'a'", "'b'"))
		require.Equal(t, 1, e.Sync(job).Deleted)
		e.Run(0, "verify", job)
		e.requireFound([]int{1, 2}, "", "-*")

		e.Run(0, "backfill", job, "--rebuild", "--yes")
		e.requireFound([]int{1, 2}, "", "-*")
		e.Run(0, "rollback", e.Name)
		e.requireFound([]int{1, 2}, "", "-*")
	})
}

func TestARollbackServesWithTheReplicasThatTheIndexHad(t *testing.T) {
	onBothServers(t, func(t *testing.T, e *env) {
		e.Worker()
		job := e.Job(numbered(3), object{"settings": object{"number_of_replicas": 3, "refresh_interval": "7s"}})
		e.Sync(job)
		_, before := e.Settings()
		e.Run(0, "backfill", job, "--rebuild", "--yes")
		e.Run(0, "rollback", e.Name)
		_, after := e.Settings()
		for _, own := range []string{"index.uuid", "index.creation_date", "index.provided_name"} {
			delete(before, own)
		}
		require.Subset(t, after, before)
		require.NotContains(t, after, "index.hidden")
	})
}

var twoShards = object{"settings": object{"number_of_shards": 2, "number_of_replicas": 0}}

// shrink makes a copy of an index that has one shard and takes writes. It returns the actions that give the copy
// the index's aliases, and those that take them off the index.
func (e *env) shrink(from, to string) (adds, removes []object) {
	e.t.Helper()
	e.Search("PUT", from+"/_settings", `{"index.blocks.write":true}`)
	e.Search("POST", from+"/_shrink/"+to, `{"settings":{"index.number_of_shards":1,"index.blocks.write":null}}`)
	e.Search("GET", "_cluster/health/"+to+"?wait_for_status=yellow&wait_for_no_initializing_shards&timeout=2m", "")
	e.Search("PUT", from+"/_settings", `{"index.blocks.write":null}`)
	for alias, options := range decodeJSON[map[string]struct{ Aliases map[string]object }](e.t, e.Search("GET", from, ""))[from].Aliases {
		add := object{"index": to, "alias": alias}
		maps.Copy(add, options)
		adds = append(adds, object{"add": add})
		removes = append(removes, object{"remove": object{"index": from, "alias": alias}})
	}
	return adds, removes
}

// shrinkAsISM does what ISM's shrink does with switch_aliases: the index stays, and loses its aliases.
func (e *env) shrinkAsISM(from, to string) {
	e.t.Helper()
	adds, removes := e.shrink(from, to)
	e.Search("POST", "_aliases", encodeJSON(e.t, object{"actions": append(removes, adds...)}))
}

// shrinkAsILM does what ILM's shrink does: the index is deleted, and its name becomes an alias.
func (e *env) shrinkAsILM(from string) {
	e.t.Helper()
	to := "e2e_shrink-" + from
	e.t.Cleanup(func() { e.TrySearch("DELETE", to, "") })
	adds, _ := e.shrink(from, to)
	adds = append(adds, object{"remove_index": object{"index": from}}, object{"add": object{"index": to, "alias": from}})
	e.Search("POST", "_aliases", encodeJSON(e.t, object{"actions": adds}))
}

func TestISMShrinksSomeOfAJobsIndices(t *testing.T) {
	e := newEnv(t)
	e.Worker()
	source := e.View(tenantRows("'a'", "'b'", "'c'"))
	job := e.Job(source.Query, e.byTenant(), twoShards, object{"delete_missing": false})
	e.Sync(job)
	e.shrinkAsISM(e.Index+"-a", e.Index+"-a_shrunken")
	e.shrinkAsISM(e.Index+"-b", e.Index+"-small-b")
	e.shrink(e.Index+"-c", e.Index+"-c_shrunken")
	shrunken := e.Index + "-*_shrunken," + e.Index + "-small-b"
	e.Search("PUT", shrunken+"/_settings", `{"index.blocks.write":true}`) // as ISM leaves them
	e.Run(3, "verify", job)

	// The query has moved on from b, whose documents stay.
	source.Set(tenantRows("'a'", "'b'", "'c'", "'a'") + " WHERE id <> 2")
	result := e.Sync(job)
	require.Equal(t, tally{Rows: 3, Written: 1, Unchanged: 2}, result.tally)
	require.Contains(t, strings.Join(result.Warnings, " "), "a second time: 3")
	e.requireFound([]int{1, 2, 3, 4}, "", "-*")
	e.requireFound([]int{1, 4}, "-a")
	require.Empty(t, e.Sync(job).Warnings)

	// The policy goes on to delete the indices that it has shrunk.
	e.Search("DELETE", e.Index+"-a,"+e.Index+"-b", "")
	require.Contains(t, strings.Join(e.Run(3, "run", job).Flaws, " "), "lift the block")
	e.Search("PUT", e.Index+"-a/_settings", `{"index.blocks.write":null}`)
	require.Equal(t, 1, e.Sync(job).Written)
	require.Equal(t, []string{"a_shrunken:1", "a_shrunken:4", "c:3", "small-b:2"}, e.Placed(""))
	e.requireFound([]int{1, 2, 3, 4}, "-*")
	e.requireFound([]int{2}, "-b")
}

func TestISMShrinksASingleIndex(t *testing.T) {
	e := newEnv(t)
	e.Worker()
	job := func(rows int) string { return e.Job(numbered(rows), twoShards, object{"alias": e.Index + "-all"}) }
	e.Sync(job(2))
	e.Search("PUT", e.Index+"/_alias/"+e.Index+"-high", `{"filter":{"range":{"id":{"gt":1}}}}`)
	e.shrinkAsISM(e.Index, e.Index+"_shrunken")
	e.Sync(job(3))
	e.requireFound([]int{1, 2, 3}, "", "-all", "*")
	e.requireFound([]int{2, 3}, "-high")

	// A generation's name is an alias, so that moves too.
	e.Run(0, "backfill", job(3), "--rebuild", "--yes")
	e.shrinkAsISM(e.Index+"-v1", e.Index+"-v1_shrunken")
	require.Equal(t, 1, e.Sync(job(4)).Written)
	e.requireFound([]int{1, 2, 3, 4}, "", "-all", "*")
}

func TestILMShrinksGenerations(t *testing.T) {
	onBothServers(t, func(t *testing.T, e *env) {
		e.Worker()
		for name, fields := range map[string]object{"-a": e.byTenant(), "_one": {"index": e.Index + "_one", "name": e.Name + "_one"}} {
			job := e.Job(tenantRows("'a'", "'a'"), fields, twoShards)
			e.Sync(job)
			e.Run(0, "backfill", job, "--rebuild", "--yes")
			e.shrinkAsILM(e.Index + name + "-v0")
			e.shrinkAsILM(e.Index + name + "-v1")
			job = e.Job(tenantRows("'a'", "'a'", "'a'"), fields, twoShards)
			require.Equal(t, 1, e.Sync(job).Written)
			e.requireFound([]int{1, 2, 3}, name, name+"*")

			e.Run(0, "backfill", job, "--rebuild", "--yes")
			e.requireFound([]int{1, 2, 3}, name, name+"*")
			e.Run(0, "rollback", job)
			e.Run(0, "rollback", job)
			e.requireFound([]int{1, 2}, name, name+"*")
		}
	})
}

func TestIndicesThatAnEditLeavesUnderTheAliasAreNoSuccess(t *testing.T) {
	e := newEnv(t)
	e.Worker()
	query, alias := tenantRows("'a'", "'b'"), object{"alias": e.Index + "_all"}
	e.Sync(e.Job(query, alias))
	for _, edit := range []struct{ index, left string }{{"-{tenant}", ""}, {"-n{id}", "-a," + e.Index + "-b"}} {
		job := e.Job(query, alias, object{"index": e.Index + edit.index})
		for range 2 {
			require.Contains(t, e.CLI(3, "run", job).Output(), "no longer writes")
		}
		e.Search("DELETE", e.Index+edit.left+"/_alias/"+e.Index+"_all", "")
		e.Sync(job)
		e.requireFound([]int{1, 2}, "_all")
	}
	e.Sync(e.Job(query, alias, object{"index": e.Index + "_next", "delete_missing": false}))
}
