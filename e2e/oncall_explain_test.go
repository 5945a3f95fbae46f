package e2e

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.temporal.io/api/common/v1"
	"go.temporal.io/api/workflowservice/v1"
)

// explanation is what `explain --json` prints.
type explanation struct {
	State, ID, Index, Cause, Why string
	Fields                       []object
	Next                         []string
}

func (e *env) explain(status int, args ...string) explanation {
	e.t.Helper()
	return decodeJSON[explanation](e.t, []byte(e.CLI(status, append([]string{"explain", "--json"}, args...)...).Stdout()))
}

// workflows/explain_test.go has every state and cause. This is the command, on real servers.
func TestExplainAndASuccessThatTemporalHasForgotten(t *testing.T) {
	e := newEnv(t)
	trino, search := e.ProxyTrino(), e.ProxySearch()
	e.Worker()
	const shop = `it's a=b, "c"; --`
	rows := func(values string) string {
		return `SELECT shop, TIMESTAMP '2024-03-01 10:00:00.123' AS at, X'00FF' AS tag, ARRAY[1, NULL] AS list, CAST(NULL AS date) AS day, n
FROM (VALUES ` + values + `) t(shop, n)`
	}
	key := func(shop string) []string {
		return []string{"--key", "SHOP=" + shop, "at=2024-03-01T10:00:00.123Z", "--key", "tag=AP8=", "--key", "list=[1,null]", "--null", "day"}
	}
	ask := func(status int, job, shop string) explanation {
		return e.explain(status, append([]string{job}, key(shop)...)...)
	}
	source := e.View(rows(`('it''s a=b, "c"; --', '1'), ('gone', '1'), ('wrong', 'x')`))
	job := e.Job(source.Query, countIsLong, object{"key": []string{"shop", "at", "tag", "list", "day"}, "max_deletes": 0})
	first := e.Run(3, "run", job)
	source.Set(rows(`('it''s a=b, "c"; --', '2'), ('wrong', 'x')`))

	trino.Take()
	search.Take()
	stale := ask(3, job, shop)
	require.Equal(t, []any{"stale", "not_run", e.Index, []string{"trino2es run " + job}}, []any{stale.State, stale.Cause, stale.Index, stale.Next})
	require.Equal(t, []object{{"name": "n", "source": "2", "index": "1"}}, stale.Fields)
	require.Contains(t, e.Docs(), stale.ID)
	statements, _ := trino.TakeQueries()
	for _, sql := range statements {
		if strings.Contains(sql, source.Query) && !strings.Contains(sql, "LIMIT 0") {
			require.Contains(t, sql, `"shop" = 'it''s a=b, "c"; --'`, "Trino is asked for that key alone")
		}
	}
	for _, request := range search.Take() {
		require.True(t, request.Method == http.MethodGet || strings.HasSuffix(request.Path, "/_search") || strings.HasSuffix(request.Path, "/_refresh"), "%+v", request)
	}
	require.Regexp(t, `(?s): stale\n.*\nn +"2" +"1"\n.*last succeeded.*Type:\n  trino2es run `+e.Name+`\n$`, e.CLI(3, append([]string{"explain", e.Name}, key(shop)...)...).Stdout())
	require.Contains(t, ask(3, job, "wrong").Why, "field [n] of type [long]")
	require.Equal(t, "absent", ask(0, job, "never").State)
	require.Contains(t, e.CLI(2, "explain", job, "--key", "shop=a").Stderr(), "--key at=VALUE")
	require.Contains(t, e.CLI(2, "explain", job, "--key", "shop=a", "tag=!", "list=[]", "--null", "at", "--null", "day").Stderr(), "is not of its column's type")

	e.Run(1, "run", job)
	held := ask(3, job, "gone")
	require.Equal(t, []string{"extra", "delete_guard", "trino2es resume " + job + " --allow-deletes 1"}, []string{held.State, held.Cause, held.Next[1]})

	_, err := e.Temporal().WorkflowService().DeleteWorkflowExecution(t.Context(), &workflowservice.DeleteWorkflowExecutionRequest{
		Namespace: temporalNamespace, WorkflowExecution: &common.WorkflowExecution{WorkflowId: first.WorkflowID, RunId: first.RunID},
	})
	require.NoError(t, err)
	forgotten := e.awaitStatus("the run to be forgotten", func(s jobStatus) bool { return s.LastSuccess == nil || s.LastSuccess.RunID == "" })
	require.NotNil(t, forgotten.LastSuccess)
	require.Equal(t, "failing", forgotten.State)
	require.Contains(t, e.CLI(0, "status", job, "--max-age", "1h").Stdout(), "by the index's record")
}
