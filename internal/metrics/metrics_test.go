package metrics

import (
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"trino2es/internal/run"
)

// values gives each of our series as name/label/label, in the order of the labels' names.
func values(t *testing.T, m *Metrics) map[string]float64 {
	families, err := m.Registry.Gather()
	require.NoError(t, err)
	found := map[string]float64{}
	for _, family := range families {
		for _, series := range family.GetMetric() {
			key := family.GetName()
			for _, label := range series.GetLabel() {
				key += "/" + label.GetValue()
			}
			if key, ours := strings.CutPrefix(key, "trino2es_"); ours {
				found[key] = series.GetCounter().GetValue() + series.GetGauge().GetValue() + series.GetHistogram().GetSampleSum()
			}
		}
	}
	return found
}

func useAll(m *Metrics) *Metrics {
	m.Rows("a", run.Counts{Written: 3, Unchanged: 2, Rejected: 1, Deleted: 4})
	m.Rows("a", run.Counts{Written: 1, Rejected: -1})
	m.Bulk("a", 250*time.Millisecond)
	m.Retry("a", "trino")
	m.RowsRead("a", 70)
	m.RunEnded(run.Result{Job: "a", Kind: run.Sync, Status: run.Completed, Seconds: 2, Counts: run.Counts{Rejected: 1},
		Flaws:      []string{"searches see whole numbers"},
		Comparison: run.Comparison{Compared: run.ComparedRanges, Because: "t has a new commit; the run covers k from 1 to 2"}})
	m.RunEnded(run.Result{Job: "b", Kind: run.Sync, Status: run.Failed})
	return m
}

func TestMetrics(t *testing.T) {
	require.NotPanics(t, func() { useAll(nil) })
	began := float64(time.Now().Unix())
	got := values(t, useAll(New()))
	for _, key := range []string{"last_success_timestamp_seconds/a", "last_failure_timestamp_seconds/b"} {
		require.GreaterOrEqual(t, got[key], began, key)
		delete(got, key)
	}
	require.Equal(t, map[string]float64{
		"rows_total/a/written": 4, "rows_total/a/unchanged": 2, "rows_total/a/rejected": 1, "deleted_documents_total/a": 4,
		"bulk_duration_seconds/a": 0.25, "retries_total/a/trino": 1, "run_duration_seconds/a": 2, "last_run_rejected_rows/a": 1,
		"last_run_flaws/a": 1, "runs_compared_total/ranges/a": 1, "last_run_compared_info/ranges/t has a new commit/a": 1,
		"runs_total/false/a/sync/completed": 1, "runs_total/false/b/sync/failed": 1, "rows_read_total/a": 70,
		"as_of_timestamp_seconds/a": 0, "as_of_reported_timestamp_seconds/a": 0,
		"as_of_timestamp_seconds/b": 0, "as_of_reported_timestamp_seconds/b": 0,
	}, got)
}

func TestRunsThatLeaveTheIndexBehindAreNoSuccess(t *testing.T) {
	m := New()
	m.RunEnded(run.Result{Job: "a", Kind: run.Sync, Status: run.Completed, DryRun: true})
	m.RunEnded(run.Result{Job: "a", Kind: run.Sync, Status: run.Completed, Skipped: "busy"})
	m.RunEnded(run.Result{Job: "a", Kind: run.Retry, Status: run.Completed})
	m.RunEnded(run.Result{Job: "a", Kind: run.Backfill, Status: run.Completed, Ranged: true})
	require.Equal(t, map[string]float64{
		"runs_total/true/a/sync/completed": 1, "runs_total/false/a/sync/skipped": 1, "runs_total/false/a/retry/completed": 1,
		"runs_total/false/a/backfill/completed": 1, "as_of_timestamp_seconds/a": 0, "as_of_reported_timestamp_seconds/a": 0,
	}, values(t, m))
}

func TestAsOfIsThatOfTheLastRunThatSawTheIndex(t *testing.T) {
	m := New()
	for _, step := range []struct {
		result run.Result
		want   float64
	}{
		{run.Result{Freshness: run.Freshness{AsOf: time.UnixMilli(9500), IndexUUID: "v2"}}, 9.5},
		{run.Result{Status: run.Failed}, 9.5},
		{run.Result{DryRun: true, Freshness: run.Freshness{AsOf: time.Unix(5, 0), IndexUUID: "v2"}}, 9.5},
		{run.Result{Kind: run.Rollback, Freshness: run.Freshness{AsOf: time.Unix(3, 0), IndexUUID: "v1"}}, 3},
		{run.Result{Kind: run.Rebuild, Freshness: run.Freshness{IndexUUID: "v3"}}, 0},
	} {
		step.result.Job = "a"
		m.RunEnded(step.result)
		require.InDelta(t, step.want, values(t, m)["as_of_timestamp_seconds/a"], 1e-6)
		require.Positive(t, values(t, m)["as_of_reported_timestamp_seconds/a"])
	}
}

func TestAlertsAndTheManualNameRealMetrics(t *testing.T) {
	m := useAll(New())
	m.Version("v1")
	m.Rows("a", run.Counts{Embedded: 1})
	names := map[string]bool{}
	for key := range values(t, m) {
		name, _, _ := strings.Cut(key, "/")
		names[name] = true
	}
	named := func(path string) map[string]bool {
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		found := map[string]bool{}
		for _, match := range regexp.MustCompile(`trino2es_(\w+)`).FindAllStringSubmatch(string(text), -1) {
			found[strings.TrimSuffix(match[1], "_bucket")] = true
		}
		return found
	}
	require.Equal(t, names, named("../../docs/reference/metrics.md"))
	require.Subset(t, names, named("../../examples/prometheus/alerts.yml"))
}
