package e2e

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

// elsewhere returns the environment with the other search cluster.
func (e *env) elsewhere() *env {
	other := e.With(e.t)
	other.SearchURL = secondSearchURL()
	other.Setenv("ELASTICSEARCH_URL", other.SearchURL)
	e.t.Cleanup(other.dropIndices)
	return other
}

// bare returns an address without its credentials.
func (e *env) bare(address string) string {
	parsed, err := url.Parse(address)
	require.NoError(e.t, err)
	return parsed.Scheme + "://" + parsed.Host
}

// requireServers checks that a result names Trino and e's search cluster.
func (e *env) requireServers(result string) {
	e.t.Helper()
	want := map[string]string{"trino": e.bare(trinoURL), "elasticsearch": e.bare(e.SearchURL)}
	require.Equal(e.t, want, decodeJSON[struct{ Servers map[string]string }](e.t, []byte(result)).Servers)
}

func TestACommandForOtherServersThanTheWorkersIsRefused(t *testing.T) {
	e := newEnv(t)
	other := e.elsewhere()
	e.Worker()
	job := e.Job(numbered(25), oneAttempt, object{"cursor": object{"column": "id"}})
	refused := func(args ...string) *process {
		p := other.CLI(1, args...)
		require.Contains(t, p.Stderr(), e.bare(e.SearchURL))
		require.Contains(t, p.Stderr(), other.bare(other.SearchURL))
		return p
	}
	e.requireServers(refused("run", job, "--json").Stdout())
	refused("rollback", job)
	refused("cursor", "reset", job)
	refused("adopt", job)
	lost := e.With(t)
	lost.Setenv("TRINO_URL", "http://127.0.0.1:1")
	require.Contains(t, lost.Run(1, "run", job).Error, "Trino at http://127.0.0.1:1")
	require.Empty(t, e.Indices())
	require.Empty(t, other.Indices())

	proxied := e.With(t)
	proxied.ProxySearch()
	proxied.ProxyTrino()
	require.Equal(t, 25, proxied.Sync(job).Written, "other addresses of the same servers will do")
	proxied.CLI(0, "cursor", "reset", job)

	silent := e.With(t)
	silent.Setenv("TRINO_URL", "")
	silent.Setenv("ELASTICSEARCH_URL", "")
	require.Contains(t, silent.CLI(0, "run", job).Stdout(), "Elasticsearch at "+e.bare(e.SearchURL))
}

func TestEveryResultNamesItsServers(t *testing.T) {
	e := newEnv(t)
	e.Worker()
	job := e.Job("SELECT * FROM " + e.Table("AS "+numbered(3)))
	for _, args := range [][]string{{"run", "--dry-run"}, {"run"}, {"backfill", "--rebuild", "--yes"}, {"rollback"}, {"run"}} {
		e.requireServers(e.CLI(0, append(args, job, "--json")...).Stdout())
	}
	var tick object
	require.NoError(t, e.StartSync(e.Name+"-tick", job).Get(t.Context(), &tick))
	require.Equal(t, "nothing", tick["compared"])
	e.requireServers(encodeJSON(t, tick))
	e.requireServers(e.CLI(2, "run", e.Job("SELECT nothing"), "--json").Stdout())
}

func TestARunNeverTouchesTwoClusters(t *testing.T) {
	e := newEnv(t)
	other := e.elsewhere()
	other.Worker()
	job := e.Job(numbered(60), hashPages(60, 6), object{"max_attempts": 20})
	require.Equal(t, 60, e.Run(0, "run", job, "--with-worker").Written)
	require.Equal(t, 60, e.Count())
	require.Empty(t, other.Indices())

	both := e.With(t)
	both.Setenv("ELASTICSEARCH_URL", e.SearchURL+","+other.SearchURL)
	both.Index += "_both"
	require.Contains(t, both.Run(1, "run", both.Job(numbered(1)), "--with-worker").Error, "nodes of two clusters")

	// A tick expects no servers, so either worker may begin it.
	e.Worker()
	e.Index, other.Index = e.Name+"_tick", e.Name+"_tick"
	var tick object
	job = e.Job(numbered(60), hashPages(60, 6), object{"max_attempts": 20})
	require.NoError(t, e.StartSync(e.Name+"-tick", job).Get(t.Context(), &tick))
	used, spared := e, other
	if strings.Contains(fmt.Sprint(tick["servers"]), other.bare(other.SearchURL)) {
		used, spared = other, e
	}
	require.Equal(t, 60, used.Count())
	require.NotContains(t, spared.Indices(), e.Index)
}

func TestAFirstStepThatHasWrittenGoesOnWithNoOtherCluster(t *testing.T) {
	e := newEnv(t)
	other := e.elsewhere()
	gate := e.ProxySearch().Hold(func(r *proxyRequest) bool { return r.Method == http.MethodPut && r.Path == "/"+e.Index })
	first := e.Worker()
	started := e.StartSync(e.WorkflowID(), e.Job(numbered(3), object{"max_attempts": 2}))
	first.Await(gate)
	first.Kill()
	other.Worker()
	require.ErrorContains(t, started.Get(t.Context(), nil), "the run began on")
	require.Empty(t, other.Indices())
}

func TestApplyNeedsAYesToMoveSchedulesOrPruneThemAll(t *testing.T) {
	e := newEnv(t)
	e.schedule("trino2es-" + e.Name)
	job := e.Job(numbered(1), object{"schedule": "@yearly"})
	e.apply(job)
	require.Contains(t, e.CLI(2, "apply", t.TempDir(), "--prune").Stderr(), "delete every schedule")

	staging := e.With(t)
	staging.Setenv("TEMPORAL_TASK_QUEUE", e.Name+"_staging")
	require.Contains(t, staging.CLI(2, "apply", job).Stderr(), fmt.Sprintf("from the task queue %q", e.Name))
	require.Contains(t, staging.CLI(0, "apply", job, "--dry-run").Stderr(), "needs --yes")
	require.Equal(t, map[string]string{"": "unchanged"}, e.apply(job))

	require.Equal(t, map[string]string{"": "update"}, staging.apply(job, "--yes"))
	require.Equal(t, map[string]string{"": "delete"}, staging.apply(t.TempDir(), "--prune", "--yes"))
}

func TestARunThatLeavesTheIndexWrongNeedsAttentionEverywhere(t *testing.T) {
	e := newEnv(t)
	worker := e.Worker()
	e.Search("PUT", e.Index, "{}")
	e.Sync(e.Job(numbered(3)))
	require.Equal(t, 1, e.Run(3, "run", e.Job(numbered(2))).Extra)
	require.Contains(t, e.CLI(3, "status", "--check").Stdout(), "needs attention")
	require.Contains(t, e.CLI(0, "history", e.Name).Stdout(), "attention")
	require.Contains(t, worker.Stderr(), "needs attention")

	e.Sync(e.Job(numbered(3)))
	e.CLI(0, "status", "--check")
}

func TestARunThatOnlyItsCommandCanServeEndsWithTheCommand(t *testing.T) {
	t.Parallel()
	for name, signal := range map[string]syscall.Signal{"interrupted": syscall.SIGINT, "killed": syscall.SIGKILL} {
		t.Run(name, func(t *testing.T) {
			e := newEnv(t)
			other := e.elsewhere()
			other.Worker()
			job := e.Job(numbered(20))
			proxied := e.With(t)
			gate := proxied.ProxySearch().Hold(bulksAfter(0))
			command := proxied.Start("run", job, "--with-worker")
			command.Await(gate)
			command.Signal(signal)
			command.Wait()
			e.Eventually("the run to free the index", func() bool { return !e.IsRunning() })
			e.Run(0, "resume", job, "--with-worker")
			require.Equal(t, 20, e.Count())
			require.Empty(t, other.Indices())
		})
	}
}
