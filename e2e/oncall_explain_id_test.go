package e2e

import (
	"testing"

	"github.com/stretchr/testify/require"
)

// workflows/explain_id_test.go has the other kinds of id, and every state.
func TestExplainFromAnID(t *testing.T) {
	e := newEnv(t)
	e.Worker()
	const shop = `it's a/b?c=%2F#"; --`
	rows := func(values string) string {
		return `SELECT shop, TIMESTAMP '2024-03-01 10:00:00.123' AS at, DATE '2024-03-01' AS day, region, n FROM (VALUES ` + values + `) t(shop, region, n)`
	}
	source := e.View(rows(`('it''s a/b?c=%2F#"; --', 'eu', '1'), ('gone', 'us', '1'), ('wrong', 'eu', 'x')`))
	named := e.Job(source.Query, countIsLong, object{
		"key": []string{"shop", "at"}, "id": object{"template": "{shop}@{at}"}, "routing": "n", "index": e.Index + "-{region}",
		"settings": object{"number_of_shards": 3},
	})
	// Its documents lack a column of the key, and have the other in Logstash's form.
	hashed := e.Job(source.Query, object{
		"name": e.Name + "_logstash", "index": e.Index + "_logstash", "key": []string{"shop", "day"},
		"id":       object{"logstash": object{"source": []string{"shop", "day"}, "concatenate_sources": true, "method": "MD5"}},
		"logstash": object{"remove_field": []string{"shop"}},
	})
	e.CLI(3, "run", named, hashed)
	source.Set(rows(`('it''s a/b?c=%2F#"; --', 'eu', '2'), ('wrong', 'eu', 'x'), ('new', 'eu', '1')`))

	const at = "@2024-03-01T10:00:00.123Z"
	stale := e.explain(3, named, "--id", shop+at)
	require.Equal(t, []any{"stale", e.Index + "-eu", []object{{"name": "n", "source": "2", "index": "1"}}}, []any{stale.State, stale.Index, stale.Fields})
	gone := e.CLI(3, "explain", named, "--id", "gone"+at)
	require.Contains(t, gone.Stdout(), ": extra\nIts id in "+e.Index+"-us is gone"+at)
	rejected := e.CLI(3, "explain", named, "--id", "wrong"+at)
	require.Contains(t, rejected.Stdout(), "field [n] of type [long]")
	require.NotContains(t, gone.Stderr()+rejected.Stderr(), "Trino is reading the query")
	require.Equal(t, "missing", e.explain(3, named, "--id", "new"+at).State)
	require.Contains(t, e.CLI(0, "explain", named, "--id", "' OR true --").Stdout(), "' OR true --: absent")

	ids := e.Found(e.Index+"_logstash", `{"query": {"bool": {"filter": [{"match": {"region": "eu"}}, {"match": {"n": "1"}}]}}}`)
	require.Len(t, ids, 1)
	byKey := e.explain(3, hashed, "--key", "shop="+shop, "day=2024-03-01")
	require.Equal(t, "stale", byKey.State)
	require.Equal(t, byKey, e.explain(3, hashed, "--id", ids[0]))
}
