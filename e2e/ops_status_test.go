package e2e

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// jobStatus is one element of what `status --json` prints.
type jobStatus struct {
	Job, State string
	Problems   []string
	Schedules  []struct {
		SkippedTicks int `json:"skipped_ticks"`
	}
	NextRun     time.Time `json:"next_run"`
	AsOf        time.Time `json:"as_of"`
	LagSeconds  float64   `json:"lag_seconds"`
	LastSuccess *endedRun `json:"last_success"`
	LastFailure *endedRun `json:"last_failure"`
	Running     *struct {
		Retrying string
		Progress *struct {
			TotalRows int `json:"total_rows"`
		}
	}
}

type endedRun struct {
	WorkflowID string `json:"workflow_id"`
	RunID      string `json:"run_id"`
	Result     runResult
	Error      string
}

func (e *env) statuses() map[string]jobStatus {
	e.t.Helper()
	byName := map[string]jobStatus{}
	for _, s := range decodeJSON[[]jobStatus](e.t, []byte(e.CLI(0, "status", "--json").Stdout())) {
		byName[s.Job] = s
	}
	return byName
}

// awaitStatus waits until the status of the job called Name is as wanted.
func (e *env) awaitStatus(what string, wanted func(jobStatus) bool) (s jobStatus) {
	e.t.Helper()
	e.Eventually(what, func() (found bool) {
		s, found = e.statuses()[e.Name]
		return found && wanted(s)
	})
	return s
}

func TestStatusOfAJobRunByHand(t *testing.T) {
	e := newEnv(t)
	e.Index += "'s" // a quote must not end the literal in a query to Temporal
	search := e.ProxySearch()
	e.Worker()
	require.Contains(t, e.CLI(1, "status", "--max-age", "1h").Stderr(), "no job to check")
	require.Contains(t, e.CLI(2, "status", "--max-age", "soon").Stderr(), "such as 90s")

	search.Intercept(func(r *proxyRequest) *proxyReply {
		if r.IsBulk() {
			return resetConnection
		}
		return nil
	})
	job := e.Job(numbered(7), object{"page_by": "id", "max_attempts": 100})
	first := e.Start("run", job, "--json")
	running := e.awaitStatus("a step to be tried again", func(s jobStatus) bool {
		return s.Running != nil && s.Running.Retrying != "" && s.Running.Progress != nil
	})
	require.Equal(t, 7, running.Running.Progress.TotalRows)
	require.Contains(t, running.Running.Retrying, "Elasticsearch")
	search.Restore()
	success := first.Result(0)
	require.Regexp(t, e.Name+` +ok +\S+ ago +7 +7 +0 +0`, e.CLI(0, "status", "--max-age", "1h").Stdout())
	require.Contains(t, e.CLI(3, "status", job, "--max-age", "1ms").Stdout(), "ok, stale")

	e.Run(0, "backfill", job, "--from", "1", "--to", "3")
	e.Run(0, "run", job, "--dry-run")
	e.Start("run", e.Job("SELECT * FROM tpch.tiny.absent")).Wait()
	failing := e.awaitStatus("the failure", func(s jobStatus) bool { return s.State == "failing" })
	require.Equal(t, success.RunID, failing.LastSuccess.RunID, "neither a part of the index nor a dry run makes it fresh")
	require.Contains(t, e.CLI(0, "status", e.Name).Stdout(), "tpch.tiny.absent")
	require.Contains(t, e.CLI(1, "status", e.Name+"x").Stderr(), "did you mean")
}

func TestOnlyABackfillOfTheSameRangeMendsAFailedOne(t *testing.T) {
	e := newEnv(t)
	e.Worker()
	e.Start("backfill", e.Job("SELECT * FROM tpch.tiny.absent", object{"page_by": "id"}), "--from", "1", "--to", "5").Wait()
	e.awaitStatus("the failure", func(s jobStatus) bool { return s.State == "failing" })

	job := e.Job(numbered(7), object{"page_by": "id"})
	e.Run(0, "backfill", job, "--from", "1", "--to", "3")
	require.Equal(t, "failing", e.statuses()[e.Name].State)
	e.Run(0, "backfill", job, "--from", "1", "--to", "5")
	e.awaitStatus("the mend", func(s jobStatus) bool { return s.State != "failing" })
}
