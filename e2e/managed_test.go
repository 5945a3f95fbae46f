package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
)

func refusal(status int, kind, reason string) *proxyReply {
	return jsonReply(status, fmt.Sprintf(`{"error":{"type":%q,"reason":%q},"status":%d}`, kind, reason, status))
}

var (
	placementSettings = regexp.MustCompile(`"index\.(number_of_shards|number_of_replicas|auto_expand_replicas|write\.wait_for_active_shards|routing\.[\w.]+)":("[^"]*"|\w+),?`)
	notServerless     = regexp.MustCompile(`^/_cluster/|^/_template|/_clone/`)
	fewCopies         = regexp.MustCompile(`"index.number_of_replicas":"0"|"index.auto_expand_replicas":"0-1"`)
)

// services imitate what managed services refuse, by their documentation.
var services = map[string]func(*proxyRequest) *proxyReply{
	"serverless": func(r *proxyRequest) *proxyReply {
		switch {
		case notServerless.MatchString(r.Path):
			return refusal(http.StatusGone, "api_not_available_exception", "it is not available when running in serverless mode")
		case placementSettings.Match(r.Body):
			return refusal(http.StatusBadRequest, "illegal_argument_exception", "Settings are not available when running in serverless mode")
		}
		reply := r.Forward()
		reply.Body = bytes.ReplaceAll(placementSettings.ReplaceAll(reply.Body, nil), []byte(",}"), []byte("}"))
		return reply
	},
	"zones": func(r *proxyRequest) *proxyReply {
		if fewCopies.Match(r.Body) {
			return refusal(http.StatusBadRequest, "validation_exception", "expected total copies needs to be a multiple of total awareness attributes [3]")
		}
		return nil
	},
}

func TestAServiceThatChoosesShardsAndReplicasItself(t *testing.T) {
	t.Parallel()
	for name, service := range services {
		t.Run(name, func(t *testing.T) {
			e := newEnv(t)
			e.ProxySearch().Intercept(service)
			e.Worker()
			view := e.View(numbered(4, "IF(id = 2, 'x', '1') AS n", "id % 2 AS half"))
			plain := e.Job(view.Query, countIsLong)
			split := e.Job(view.Query, countIsLong, object{"name": e.Name + "s", "index": e.Name + "s-{half}"})
			for _, job := range []string{plain, split} {
				e.CLI(0, "check", job)
				require.Equal(t, tally{Rows: 4, Written: 3, Rejected: 1}, e.Run(3, "run", job).tally)
			}
			require.Len(t, e.DeadLetters(), 1)

			view.Set(numbered(4, "'1' AS n", "id % 2 AS half"))
			for _, job := range []string{plain, split, plain} {
				require.Equal(t, tally{Rows: 4, Written: 4}, e.Run(0, "backfill", job, "--rebuild", "--yes").tally)
			}
			e.CLI(0, "rollback", plain)
			require.Equal(t, tally{Rows: 4, Unchanged: 4}, e.Sync(plain).tally)
			serving, settings := e.Settings()
			require.Equal(t, []any{e.Index + "-v1", "1", nil}, []any{serving, settings["index.number_of_replicas"], settings["index.refresh_interval"]})
		})
	}
}

func TestAnIndexWhoseCompanionsWouldBeDataStreams(t *testing.T) {
	e := newEnv(t)
	e.Index = "metrics-" + e.Name
	e.Search("PUT", "_index_template/"+e.Name, `{"index_patterns":["`+e.Index+`-*"],"priority":900,"data_stream":{}}`)
	t.Cleanup(func() {
		e.TrySearch("DELETE", "_index_template/"+e.Name, "")
		for _, suffix := range []string{"", "_rejects", "_v0", "_v1", "_v2"} {
			e.TrySearch("DELETE", e.Index+suffix, "")
		}
	})
	e.Worker()
	job := e.Job(numbered(3, "IF(id = 2, 'x', '1') AS n"), countIsLong)
	e.Run(3, "run", job)
	require.Len(t, e.DeadLetters(), 1)
	for _, generation := range []string{"_v1", "_v2"} {
		e.Run(3, "backfill", job, "--rebuild", "--yes")
		serving, _ := e.Settings()
		require.Equal(t, e.Index+generation, serving)
	}
	require.Contains(t, e.CLI(0, "rollback", job).Stdout(), "to "+e.Index+"_v1")
}

func TestARoleForTheUsualNamesKeepsThem(t *testing.T) {
	e := newEnv(t)
	e.Index = "metrics-" + e.Name
	t.Cleanup(func() { e.TrySearch("DELETE", e.Index+"-v1", "") })
	e.ProxySearch().Intercept(func(r *proxyRequest) *proxyReply {
		if strings.Contains(r.Path, "_template") || strings.HasPrefix(r.Path, "/"+e.Index+"_") {
			return refusal(http.StatusForbidden, "security_exception", "no permissions")
		}
		return nil
	})
	e.Worker()
	e.Run(0, "backfill", e.Job(numbered(1)), "--rebuild")
	serving, _ := e.Settings()
	require.Equal(t, e.Index+"-v1", serving)
}

func TestARowThatAPipelineCannotDissectIsRejected(t *testing.T) {
	e := newEnv(t)
	e.Worker()
	job := e.Job(numbered(3, "IF(id = 2, 'whole', 'a-b') AS line"), oneAttempt, object{"pipeline": e.Pipeline(`{"dissect":{"field":"line","pattern":"%{left}-%{right}"}}`)})
	require.Equal(t, tally{Rows: 3, Written: 2, Rejected: 1}, e.Run(3, "run", job).tally)
	require.Contains(t, e.DeadLetters()[0].Reason, "dissect pattern")
}

func TestVerifyAllowsForWhatAnIndexDoesNotGiveBack(t *testing.T) {
	query := numbered(3, "ARRAY[0.5e0, 0.25e0] AS v", "ARRAY['b', NULL, 'a'] AS tags", "CAST(ROW(1, 2) AS ROW(x int, y int)) AS r")
	mapped := func(mappings string) object { return object{"mappings": json.RawMessage(mappings)} }
	requireOnlyRealDifferences := func(e *env, job string) {
		e.Worker()
		e.Sync(job)
		require.Zero(e.t, e.Run(0, "verify", job).Different)
		e.Search("PUT", e.Index+"/_doc/2", `{"id":7}`)
		require.Equal(e.t, 1, e.Run(3, "verify", job).Different)
	}
	t.Parallel()
	t.Run("excludes", func(t *testing.T) {
		e := newEnv(t)
		requireOnlyRealDifferences(e, e.Job(query, plainIDs, mapped(`{"_source":{"excludes":["v","r.*"]}}`)))
		require.Contains(t, e.CLI(2, "check", e.Job(numbered(3), plainIDs, object{"merge": true})).Stderr(), "would destroy v")
	})
	// These make an index look as Elasticsearch 9.2 shows it, or as one with synthetic source.
	for name, c := range map[string]struct{ setting, from, to string }{
		"vectors":   {`"index.mapping.exclude_source_vectors":"true"`, `"v":[0.5,0.25],`, ""},
		"synthetic": {`"index.mapping.source.mode":"synthetic"`, `["b",null,"a"]`, `["a","b"]`},
	} {
		t.Run(name, func(t *testing.T) {
			e := newEnv(t)
			e.ProxySearch().Intercept(func(r *proxyRequest) *proxyReply {
				reply := r.Forward()
				reply.Body = []byte(strings.NewReplacer(c.from, c.to, `"index.uuid":`, c.setting+`,"index.uuid":`, `"v":{"type":"double"}`, `"v":{"type":"dense_vector"}`).Replace(string(reply.Body)))
				return reply
			})
			e.Search("PUT", e.Index, `{"mappings":{"properties":{"v":{"type":"double"}}}}`)
			requireOnlyRealDifferences(e, e.Job(query, plainIDs))
			if name == "vectors" {
				require.Contains(t, e.CLI(2, "check", e.Job(numbered(3), plainIDs, object{"merge": true})).Stderr(), "would lose the vectors in v")
			}
		})
	}
}

// A proxy gives two columns the names of the types that a newer Trino has, and that it casts in the same way.
func TestNumbersAndVariants(t *testing.T) {
	e := newEnv(t)
	e.ProxyTrino().Intercept(func(r *proxyRequest) *proxyReply {
		reply := r.Forward()
		if strings.HasSuffix(r.SQL, "LIMIT 0") {
			reply.Body = []byte(strings.NewReplacer(`"rawType":"varchar"`, `"rawType":"number"`, `"rawType":"json"`, `"rawType":"variant"`).Replace(string(reply.Body)))
		}
		return reply
	})
	e.Worker()
	result := e.Sync(e.Job(`SELECT * FROM (VALUES (1, '1.2345678901234567890123456789012345678901E+79', JSON '{"a":[1]}'), (2, '-Infinity', NULL)) t(id, n, v)`, plainIDs))
	require.Equal(t, 1, result.NonFinite)
	require.Equal(t, map[string]object{
		"1": {"id": json.Number("1"), "n": json.Number("1.2345678901234567890123456789012345678901E+79"), "v": object{"a": []any{json.Number("1")}}},
		"2": {"id": json.Number("2"), "n": nil, "v": nil},
	}, e.Docs())
	require.Equal(t, "double", e.FieldTypes()["n"])
}

func TestAQueryRunsIntoItsQuotaOnceAndIsNeverSpooled(t *testing.T) {
	e := newEnv(t)
	trino, spooled := e.ProxyTrino(), atomic.Bool{}
	trino.Intercept(func(r *proxyRequest) *proxyReply {
		if r.original.Header.Get("X-Trino-Query-Data-Encoding") != "" {
			spooled.Store(true)
		}
		return nil
	})
	e.Setenv("TRINO_SESSION", "query_max_cpu_time=1ms")
	e.Worker()
	result := e.Run(1, "run", e.Job("SELECT orderkey AS id, comment FROM tpch.sf1.orders"))
	require.Contains(t, result.Error, "EXCEEDED_CPU_LIMIT")
	for _, event := range e.History(result.WorkflowID, result.RunID) {
		require.LessOrEqual(t, event.GetActivityTaskStartedEventAttributes().GetAttempt(), int32(1))
	}
	require.False(t, spooled.Load())
}

func TestAWorkerLeavesANewerPlanToAnother(t *testing.T) {
	e := newEnv(t)
	e.Worker()
	job := object{"name": e.Name, "index": e.Index, "key": []string{"id"}, "query": numbered(1)}
	started := e.StartWorkflow("Backfill", object{"job": job, "kind": "backfill", "state": object{"plan": object{"version": 999}}})
	e.Eventually("the worker to give the workflow task back", func() bool {
		for _, event := range e.History(started.GetID(), "") {
			if strings.Contains(event.GetWorkflowTaskFailedEventAttributes().GetFailure().GetMessage(), "finish the upgrade") {
				return true
			}
		}
		return false
	})
	require.True(t, e.IsRunning())
}
