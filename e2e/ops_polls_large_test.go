//go:build large

package e2e

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// It takes the two minutes for which a worker bears with refusals.
func TestLargeAWorkerThatGetsNoWorkEnds(t *testing.T) {
	e := newEnv(t)
	ca, behind := e.newPrivateCA(), e.With(t)
	front := e.newTemporalFront(ca, frontRules{admits: func(r *http.Request) bool {
		return !strings.HasSuffix(r.URL.Path, "/PollActivityTaskQueue")
	}})
	behind.Setenv("TEMPORAL_ADDRESS", front.Address)
	behind.Setenv("TEMPORAL_TLS_SERVER_CA_CERT_PATH", ca.certFile)
	worker := behind.Worker()
	command := behind.Start("run", e.Job(numbered(3)), "--with-worker", "--json")

	require.Contains(t, worker.Exits(1).Stderr(), "the worker gets no more work")
	require.Contains(t, command.Result(1).Error, "the worker gets no more work")
}
