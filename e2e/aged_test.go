package e2e

import (
	"bytes"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"trino2es/e2e/model"
)

// SetAged closes or blocks an index as a policy does, or undoes that.
func (e *env) SetAged(name string, how model.Ageing, aged bool) {
	e.t.Helper()
	switch {
	case how != model.Closed:
		e.Search("PUT", name+"/_settings", fmt.Sprintf(`{%q:%t}`, how, aged))
	case aged:
		e.Search("POST", name+"/_close", "")
	default:
		e.Search("POST", name+"/_open", "")
	}
}

func TestAgedMonthsHoldUpNoOther(t *testing.T) {
	onBothServers(t, func(t *testing.T, e *env) {
		e.Worker()
		table := e.Table("AS SELECT id, DATE '2024-01-01' + (id % 4) * INTERVAL '1' MONTH AS month, 0 AS n FROM UNNEST(sequence(1, 8)) t(id)")
		query := "SELECT * FROM " + table
		job := e.Job(query, object{"index": e.Index + "-{month}", "alias": e.Index, "max_rejected": 1}, twoShards)
		closed, readOnly, shrunken := e.Index+"-2024-01-01", e.Index+"-2024-02-01", e.Index+"-2024-03-01"
		e.Sync(job)

		e.SetAged(closed, model.Closed, true)
		e.SetAged(readOnly, model.ReadOnly, true)
		t.Cleanup(func() { e.SetAged(readOnly, model.ReadOnly, false) })
		e.shrinkAsILM(shrunken)
		e.Search("PUT", "e2e_shrink-"+shrunken+"/_block/write", "")
		require.Equal(t, "nothing", e.Sync(job).Compared)

		e.SQLf("UPDATE %s SET n = 1 WHERE id = 3", table)
		require.Equal(t, tally{Rows: 8, Written: 1, Unchanged: 7}, e.Sync(job).tally)
		e.Run(0, "verify", job)

		e.SQLf("MERGE INTO %s t USING UNNEST(sequence(1, 5)) s(id) ON t.id = s.id "+
			"WHEN MATCHED AND t.id = 5 THEN DELETE WHEN MATCHED THEN UPDATE SET n = 2", table)
		result := e.Run(3, "run", job)
		require.Equal(t, []int{1, 1, 0}, []int{result.Written, result.Extra, result.Deleted})
		require.Contains(t, strings.Join(result.Flaws, " "), "are behind: 3")
		require.Equal(t, "nothing", e.Run(3, "run", job).Compared)

		e.SetAged(closed, model.Closed, false)
		e.SetAged(readOnly, model.ReadOnly, false)
		e.SetAged(shrunken, model.WriteBlock, false)
		require.Equal(t, tally{Rows: 7, Written: 3, Unchanged: 4, Deleted: 1}, e.Sync(job).tally)
		e.RequireIndexEquals(query)
	})
}

// The test's server has no ILM, so a proxy stands in for a template that gives every index a policy.
func TestAPolicyManagesOnlyTheIndicesThatHaveRows(t *testing.T) {
	const managed = `"index.lifecycle.name":"monthly",`
	e := newEnv(t)
	var released sync.Map
	e.ProxySearch().Intercept(func(r *proxyRequest) *proxyReply {
		name, rest, _ := strings.Cut(strings.TrimPrefix(r.Path, "/"), "/")
		if rest == "_settings" && string(r.Body) == `{"index.lifecycle.name":null}` {
			released.Store(name, true)
			return jsonReply(http.StatusOK, `{"acknowledged":true}`)
		}
		reply := r.Forward()
		const provided = `"index.provided_name":"`
		reply.Body = bytes.ReplaceAll(reply.Body, []byte(provided), []byte(managed+provided))
		released.Range(func(name, _ any) bool {
			own := fmt.Sprint(provided, name, `"`)
			reply.Body = bytes.ReplaceAll(reply.Body, []byte(managed+own), []byte(own))
			return true
		})
		return reply
	})
	e.Worker()
	job := e.Job(tenantRows("'a'", "NULL"), e.byTenant())
	for range 2 {
		e.Run(3, "run", job)
		require.Len(t, e.Indices(), 3)
		for _, name := range e.Indices() {
			_, isReleased := released.Load(name)
			require.Equal(t, name != e.Index+"-a", isReleased, name)
		}
		released.Clear() // as an earlier version left them
	}
}
