//go:build !short

package host

import (
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"trino2es/internal/metrics"
)

func TestDialSaysWhatToPutRight(t *testing.T) {
	closed, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, closed.Close())
	for _, c := range []struct{ variable, value, want string }{
		{"TEMPORAL_ADDRESS", closed.Addr().String(), "cannot be reached"},
		{"TEMPORAL_ADDRESS", "https://" + localTemporal, "is host:port, not a URL"},
		{"TEMPORAL_NAMESPACE", "no-such-namespace", `has no namespace "no-such-namespace"`},
		{"TEMPORAL_TLS", "true", "does not agree on TLS"},
		{"TEMPORAL_API_KEY_FILE", "absent", "TEMPORAL_API_KEY_FILE names cannot be read"},
		{"TEMPORAL_API_KEY_FILE", os.DevNull, "TEMPORAL_API_KEY_FILE names is empty"},
	} {
		t.Run(c.want, func(t *testing.T) {
			t.Setenv(c.variable, c.value)
			_, err := Dial(t.Context(), slog.New(slog.DiscardHandler), nil)
			require.ErrorContains(t, err, c.want)
		})
	}
}

func TestDialTakesEmptyVariablesAsUnset(t *testing.T) {
	t.Setenv("TEMPORAL_TLS_CLIENT_CERT_PATH", "")
	t.Setenv("TEMPORAL_NAMESPACE", "default\r")
	c, err := Dial(t.Context(), slog.New(slog.DiscardHandler), nil)
	require.NoError(t, err)
	defer c.Close()
	require.NoError(t, Ping(t.Context(), c))
}

func TestWebURL(t *testing.T) {
	t.Setenv("TEMPORAL_CONFIG_FILE", filepath.Join(t.TempDir(), "none.toml"))
	t.Setenv("TEMPORAL_NAMESPACE", "ns")
	const page = "/namespaces/ns/workflows/trino2es%2Fa%3Fb/run/history"
	for _, c := range []struct{ address, ui, want string }{
		{"", "", "http://127.0.0.1:8233" + page},
		{"ns.account.tmprl.cloud:7233", "", "https://cloud.temporal.io" + page},
		{"temporal.example:7233", "https://ui.example/", "https://ui.example" + page},
		{"temporal.example:7233", "", ""},
	} {
		t.Setenv("TEMPORAL_ADDRESS", c.address)
		t.Setenv("TEMPORAL_UI_URL", c.ui)
		require.Equal(t, c.want, WebURL("trino2es/a?b", "run"))
	}
}

func TestSDKMetricsMayDifferInTheirTags(t *testing.T) {
	registry := metrics.New().Registry
	plain := newSDKMetrics(registry)
	tagged := plain.WithTags(map[string]string{"operation": "Poll"})
	plain.Counter("temporal_request").Inc(1)
	tagged.Counter("temporal_request").Inc(2)
	tagged.Counter("temporal_request").Inc(3)
	tagged.Gauge("temporal_slots").Update(7)
	tagged.Timer("temporal_latency").Record(time.Second / 2)

	families, err := registry.Gather()
	require.NoError(t, err)
	got := map[string][]float64{}
	for _, family := range families {
		for _, m := range family.GetMetric() {
			if family.GetHelp() == sdkHelp {
				got[family.GetName()] = append(got[family.GetName()], m.GetCounter().GetValue()+m.GetGauge().GetValue()+m.GetHistogram().GetSampleSum())
			}
		}
	}
	require.Equal(t, map[string][]float64{"temporal_request_total": {1, 5}, "temporal_slots": {7}, "temporal_latency_seconds": {0.5}}, got)
}
