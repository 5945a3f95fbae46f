//go:build large

package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestLargeLoadGoesOnAfterItsWorkerIsKilled(t *testing.T) {
	const rows = 500_000
	e := newEnv(t)
	worker := e.FastWorker()
	run := e.Start("backfill", e.Job(numbered(rows, "id % 1000 AS n")), "--json")
	e.Eventually("half of the rows", func() bool { return run.Exited() || (len(e.Indices()) > 0 && e.Writes() >= rows/2) })
	worker.Kill()
	require.Less(t, e.Writes(), rows, "the kill came too late")
	_, settings := e.Settings()
	require.Equal(t, "5s", settings["index.refresh_interval"])
	e.FastWorker()

	result := run.Result(0)
	require.Equal(t, rows, result.Rows)
	require.Zero(t, result.Rejected)
	require.Equal(t, rows, e.Count())
	_, settings = e.Settings()
	require.NotContains(t, settings, "index.refresh_interval")
	t.Logf("%d rows were written twice", e.Writes()-rows)
	require.LessOrEqual(t, e.Writes()-rows, rows/10)
}

func TestLargeNumbersOfRejectedRowsLeaveASmallResultAndHistory(t *testing.T) {
	const rows = 50_000
	e := newEnv(t)
	refusal := `{"index":{"status":400,"error":{"type":"mapper_parsing_exception","reason":"` + strings.Repeat("long ", 200) + `"}}}`
	e.ProxySearch().Intercept(func(r *proxyRequest) *proxyReply {
		if !r.IsBulk() {
			return nil
		}
		return jsonReply(http.StatusOK, `{"errors":true,"items":[`+strings.Repeat(refusal+",", len(r.IDs)-1)+refusal+`]}`)
	})
	e.FastWorker()

	run := e.Start("run", e.Job(numbered(rows), object{"max_rejected": rows}), "--json")
	result := run.Result(3)
	require.Equal(t, tally{Rows: rows, Rejected: rows}, result.tally)
	require.NotEmpty(t, result.Samples)
	require.Less(t, len(run.Stdout()), 8<<10)
	historyBytes := 0
	for _, event := range e.History(result.WorkflowID, "") {
		historyBytes += event.Size()
	}
	require.Less(t, historyBytes, 64<<10)

	e.Index += "-rejects"
	require.Equal(t, rows, e.Count())
}

func TestLargestNumberOfColumnsLoads(t *testing.T) {
	e := newEnv(t)
	e.FastWorker()
	query := func(count int) string {
		columns := make([]string, count-1)
		for i := range columns {
			columns[i] = fmt.Sprintf("%d AS c%[1]d", i)
		}
		return numbered(2, columns...)
	}
	require.Equal(t, tally{Rows: 2, Written: 2}, e.Sync(e.Job(query(1000))).tally)
	require.Contains(t, e.CLI(2, "check", e.Job(query(1001))).Stderr(), "the limit is 1000")
}

func TestLargestNamesAndQueryLoad(t *testing.T) {
	onBothServers(t, func(t *testing.T, e *env) {
		e.Worker()
		e.Index += strings.Repeat("i", 240-len(e.Index))
		// The second row is refused, so the longest of the names that are made from the index's is used too.
		query := "SELECT * FROM (VALUES (1, '1'), (2, 'x')) t(id, n) WHERE n <> ''"
		query = query[:len(query)-1] + strings.Repeat("x", 500_000-len(query)) + "'"
		name := object{"name": e.Name + strings.Repeat("n", 128-len(e.Name))}

		require.Equal(t, tally{Rows: 2, Written: 1, Rejected: 1}, e.Run(3, "run", e.Job(query, countIsLong, name)).tally)
		require.Equal(t, 1, e.Count())
		require.Contains(t, e.CLI(2, "run", e.Job(query+" ")).Stderr(), "is 500001 bytes long; the limit is 500000")
		require.Contains(t, e.CLI(2, "run", e.Job(numbered(1), object{"index": e.Index + "i"})).Stderr(), "is 241 bytes long; the limit is 240")
	})
}

func TestLargestKeyHas63Columns(t *testing.T) {
	e := newEnv(t)
	e.Worker()
	keyOf := func(size int) string {
		var key, columns []string
		for i := range size {
			key, columns = append(key, fmt.Sprint("k", i)), append(columns, fmt.Sprintf("id + %d AS k%[1]d", i))
		}
		return e.Job(numbered(2, columns...), object{"key": key})
	}
	require.Equal(t, tally{Rows: 2, Written: 2}, e.Sync(keyOf(63)).tally)
	require.Contains(t, e.CLI(2, "run", keyOf(64)).Stderr(), "key: has 64 entries; the limit is 63")
}

func TestLargestStdinHolds64MiBOfKeys(t *testing.T) {
	e := newEnv(t)
	// A doubtful first line shows that the input was within the limit, and keeps anything from being deleted.
	keys := "a \n" + strings.Repeat("\n", 64<<20-3)
	require.Contains(t, e.CLIWithInput(2, keys, "table", "delete", e.Name).Stderr(), `line 1, "a ", has white space`)
	require.Contains(t, e.CLIWithInput(2, keys+"\n", "table", "delete", e.Name).Stderr(), "more than 64 MiB of keys")
}
