package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestMistakesAreRefusedBeforeAnyWrite(t *testing.T) {
	e := newEnv(t)
	e.Worker()
	const query = "query: SELECT 1 AS userid, 'a' AS title\n"
	index := "index: " + e.Index + "\n"
	for _, c := range []struct {
		name, yaml string
		says       []string
	}{
		{"unknown field", index + query + "key: [userid]\ndelete_mising: true\n", []string{"job.yaml:4", "delete_missing"}},
		{"absent key", index + query + "key: [user_id]\n", []string{"job.yaml:3", "user_id", "userid", "title"}},
		{"absent cursor", index + query + "key: [userid]\ncursor: {column: changed}\n", []string{"job.yaml:4", "changed", "userid", "title"}},
		{"bad SQL", index + "key: [id]\nquery: |\n  SELECT nationkey AS id,\n    nation_name\n  FROM tpch.tiny.nation\n", []string{"job.yaml:5", "nation_name"}},
		{"bad index name", "index: " + strings.ToUpper(e.Index) + "\n" + query + "key: [userid]\n", []string{"job.yaml:1", e.Index}},
	} {
		t.Run(c.name, func(t *testing.T) {
			e := e.With(t)
			job := e.File("job.yaml", c.yaml)
			for _, command := range []string{"check", "run"} {
				message := e.CLI(2, command, job).Stderr()
				for _, words := range c.says {
					assert.Contains(t, message, words, command)
				}
			}
			require.Empty(t, e.Indices())
		})
	}
}

func TestAStatementThatWritesNeverReachesTrino(t *testing.T) {
	e := newEnv(t)
	trino := e.ProxyTrino()
	e.Worker()
	table := "memory.default." + e.Name
	for _, statement := range []string{
		"DELETE FROM " + table,
		"/* SELECT */ update " + table + " SET id = 2",
		"SELECT 1 AS id; DELETE FROM " + table,
	} {
		require.Contains(t, e.CLI(2, "run", e.Job(statement)).Stderr(), "query")

		// A schedule gives the job to a worker with no command line in between.
		started := e.StartSync(e.Name, e.Job(statement))
		require.ErrorContains(t, started.Get(t.Context(), nil), "query")
	}
	require.Empty(t, trino.Take())
	require.Empty(t, e.Indices())
}

func TestCheckAndDryRunShowWithoutWriting(t *testing.T) {
	e := newEnv(t)
	e.File("nations.sql", "SELECT nationkey, name FROM tpch.tiny.nation WHERE nationkey = 7;\n")
	job := e.File("nations.yaml", fmt.Sprintf("\ufeffquery_file: nations.sql\r\nkey: [nationkey]\r\nindex: %s\r\n", e.Index))

	shown := e.CLI(0, "check", job).Stdout()
	for _, words := range []string{"nationkey", "bigint", "long", "GERMANY"} {
		assert.Contains(t, shown, words)
	}
	dry := e.Run(0, "run", job, "--dry-run", "--with-worker")
	require.Equal(t, tally{Rows: 1, Written: 1}, dry.tally)
	require.Equal(t, "nations", dry.Job)
	require.Empty(t, e.Indices())

	plain := e.CLI(0, "run", job, "--with-worker").Output()
	require.Contains(t, plain, "1 written")
	require.NotContains(t, plain, "\x1b", "there is no terminal to draw on")
	require.NotContains(t, plain, "\r")
	require.Equal(t, 1, e.Count())
}

func TestAServerThatIsDownIsNamed(t *testing.T) {
	t.Parallel()
	for server, cut := range map[string]func(*env){
		"Trino":         func(e *env) { e.ProxyTrino().Cut() },
		"Elasticsearch": func(e *env) { e.ProxySearch().Cut() },
		"Temporal":      func(e *env) { e.ProxyTemporal().Cut() },
	} {
		t.Run(server, func(t *testing.T) {
			e := newEnv(t)
			cut(e)
			failure := e.Run(1, "run", e.Job(numbered(1)), "--with-worker").Error
			require.Contains(t, failure, server)
			require.Contains(t, failure, "127.0.0.1:")
		})
	}
}

func TestWithNoWorkerTheCommandSaysSo(t *testing.T) {
	e := newEnv(t)
	message := e.CLI(1, "run", e.Job(numbered(1))).Stderr()
	require.Contains(t, message, e.Name, "the task queue")
	require.Contains(t, message, "--with-worker")
	require.False(t, e.IsRunning(), "a run left waiting would hold the index")
}
