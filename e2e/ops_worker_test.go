package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestWorkerReportsOnItselfAndDrains(t *testing.T) {
	e := newEnv(t)
	search, temporal := e.ProxySearch(), e.ProxyTemporal()
	worker, address := e.listeningWorker()
	e.Setenv("TEMPORAL_ADDRESS", temporalAddress)
	require.Regexp(t, `^127\.0\.0\.1:\d+$`, address)
	get := func(path string) (int, string) {
		status, body, err := roundTrip("GET", "http://"+address+path, "", http.Header{})
		require.NoError(t, err)
		return status, string(body)
	}
	awaitReadiness := func(want string) {
		e.Eventually("/readyz to say "+want, func() bool {
			status, body := get("/readyz")
			return strings.Contains(body, want) && (status == http.StatusOK) == (want == "ok\n")
		})
		status, _ := get("/healthz")
		require.Equal(t, http.StatusOK, status)
	}

	var refuse sync.Once
	search.Intercept(func(r *proxyRequest) (reply *proxyReply) {
		if r.IsBulk() {
			refuse.Do(func() { reply = jsonReply(http.StatusTooManyRequests, `{}`) })
		}
		return reply
	})
	job := e.Job(numbered(5, "IF(id = 5, 'x', '1') AS n"), object{"mappings": object{"properties": object{"n": object{"type": "long"}}}})
	e.Run(3, "run", job)
	e.Run(3, "run", job)
	_, metrics := get("/metrics")
	for _, series := range []string{
		`trino2es_rows_total{job_name=%q,outcome="written"} 4` + "\n",
		`trino2es_rows_total{job_name=%q,outcome="unchanged"} 4` + "\n",
		`trino2es_rows_total{job_name=%q,outcome="rejected"} 2` + "\n",
		`trino2es_retries_total{job_name=%q,system="elasticsearch"} 1` + "\n",
		`trino2es_runs_total{dry_run="false",job_name=%q,kind="sync",status="completed"} 2` + "\n",
		`trino2es_last_run_rejected_rows{job_name=%q} 1` + "\n",
		`trino2es_last_success_timestamp_seconds{job_name=%q}`,
		`trino2es_rows_read_total{job_name=%q}`,
		`trino2es_as_of_timestamp_seconds{job_name=%q} 0` + "\n",
		`trino2es_bulk_duration_seconds_count{job_name=%q}`,
		`task_queue=%q`,
	} {
		require.True(t, strings.Contains(metrics, fmt.Sprintf(series, e.Name)), "no %s", series)
	}
	require.True(t, strings.Contains(metrics, "temporal_activity_execution_latency_seconds_count"))

	status, _ := get("/debug/pprof/")
	require.Equal(t, http.StatusNotFound, status, "profiles are served only when asked for")

	awaitReadiness("ok\n")
	temporal.Cut()
	awaitReadiness("Temporal does not answer")
	temporal.Restore()
	awaitReadiness("ok\n")

	arrived, release := make(chan struct{}, 100), make(chan struct{})
	search.Intercept(func(r *proxyRequest) *proxyReply {
		if r.IsBulk() {
			arrived <- struct{}{}
			select {
			case <-release:
			case <-r.Ctx.Done():
			}
		}
		return nil
	})
	query := numbered(9, "'2' AS n")
	run := e.Start("run", e.Job(query, object{"mappings": object{"properties": object{"n": object{"type": "long"}}}}), "--json")
	e.Eventually("a bulk request", func() bool { return len(arrived) > 0 })
	worker.Signal(syscall.SIGTERM)
	awaitReadiness("draining")
	close(release)
	worker.Exits(0)
	e.Worker()
	require.Equal(t, tally{Rows: 9, Written: 9}, run.Result(0).tally)
	e.RequireIndexEquals(query)
}

func TestVersionCompletionAndBadSettings(t *testing.T) {
	e := newEnv(t)
	require.Regexp(t, `^trino2es version \S+\n$`, e.CLI(0, "--version").Stdout())
	require.Regexp(t, `^trino2es-worker version \S+\n$`, e.start(workerBinary, "", "--version").Exits(0).Stdout())
	require.Contains(t, e.CLI(0, "completion", "bash").Stdout(), "__start_trino2es")
	require.Contains(t, e.CLI(0, "__complete", "run", "").Stdout(), "yaml\n")

	require.Contains(t, e.start(workerBinary, "", "--log-level", "loud").Exits(2).Stderr(), "debug, info, warn or error")
	require.Contains(t, e.start(workerBinary, "", "--listen", "9464").Exits(1).Stderr(), "TRINO2ES_LISTEN")
	e.Setenv("TRINO_URL", "trino:8080")
	require.Contains(t, e.start(workerBinary, "").Exits(1).Stderr(), "TRINO_URL must be a URL")
}
