//go:build promtool

package metrics

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/stretchr/testify/require"

	"trino2es/internal/run"
)

type object = map[string]any

// tenMinutes returns what a worker serves after one minute's work, as series in which it does the same every minute.
func tenMinutes(t *testing.T) (series []object) {
	m := New()
	m.Version("1")
	m.Rows("orders", run.Counts{Written: 600, Unchanged: 7, Deleted: 120})
	m.Bulk("orders", 30*time.Millisecond)
	m.Retry("orders", "activity")
	m.RowsRead("orders", 3000)
	m.RunEnded(run.Result{
		Job: "orders", Kind: run.Sync, Status: run.Completed, Seconds: 4, Counts: run.Counts{Rejected: 3},
		Freshness: run.Freshness{AsOf: time.Unix(420, 0), IndexUUID: "v1"},
	})
	m.RunEnded(run.Result{Job: "orders", Kind: run.Sync, Status: run.Completed, DryRun: true})
	m.RunEnded(run.Result{Job: "parts", Kind: run.Sync, Status: run.Failed})

	scrape := httptest.NewRecorder()
	promhttp.HandlerFor(m.Registry, promhttp.HandlerOpts{}).ServeHTTP(scrape, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	for line := range strings.Lines(scrape.Body.String()) {
		name, text, _ := strings.Cut(strings.TrimSpace(line), " ")
		if !strings.HasPrefix(name, "trino2es_") {
			continue
		}
		value, err := strconv.ParseFloat(text, 64)
		require.NoError(t, err)
		values := fmt.Sprintf("0+%gx10", value)
		switch {
		case strings.Contains(name, "_timestamp_") && value <= 600:
			values = fmt.Sprintf("%g+0x10", value)
		case strings.Contains(name, "_timestamp_"): // promtool's clock begins at zero
			values = "500+0x10"
		case strings.Contains(name, "_last_") || strings.Contains(name, "_info"):
			values = fmt.Sprintf("%g+0x10", value)
		}
		series = append(series, object{"series": name, "values": values})
	}
	return series
}

// dev/check-alerts runs this, with Prometheus's promtool on the PATH.
func TestTheDashboardShowsWhatAWorkerDid(t *testing.T) {
	want := map[string]float64{
		"Workers": 1, "Failing jobs": 1, "Rejected rows": 3, "Time since the last success": 100, "Runs a minute": 2,
		"Rows written a second": 10, "Documents deleted a second": 2, "Mean time of a run": 4,
		"Bulk requests, 95th percentile": 0.039, "Retries a minute": 1, "Lag": 180, "Rows that Trino read a second": 50,
	}
	var dashboard struct {
		Panels []struct {
			Title   string
			Targets []struct{ Expr string }
		}
	}
	text, err := os.ReadFile("../../examples/grafana/dashboard.json")
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(text, &dashboard))
	require.Len(t, dashboard.Panels, len(want))

	var queries []object
	variables := strings.NewReplacer("$job", ".*", "$__rate_interval", "5m")
	for _, panel := range dashboard.Panels {
		require.Contains(t, want, panel.Title)
		require.Len(t, panel.Targets, 1)
		queries = append(queries, object{
			"expr": "round(sum(" + variables.Replace(panel.Targets[0].Expr) + "), 0.001)", "eval_time": "10m",
			"exp_samples": []object{{"labels": "{}", "value": want[panel.Title]}},
		})
	}
	text, err = json.Marshal(object{"tests": []object{{"interval": "1m", "input_series": tenMinutes(t), "promql_expr_test": queries}}})
	require.NoError(t, err)
	path := filepath.Join(t.TempDir(), "dashboard.yml")
	require.NoError(t, os.WriteFile(path, text, 0o600))
	output, err := exec.Command("promtool", "test", "rules", path).CombinedOutput()
	require.NoError(t, err, "%s", output)
}
