package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

// listeningWorker starts a worker that serves its metrics and probes on a free port.
func (e *env) listeningWorker() (worker *process, address string) {
	worker = e.Worker("--listen", ":0", "--log-format", "json")
	e.Eventually("the worker to say where it listens", func() bool {
		for line := range strings.Lines(worker.Stderr()) {
			if strings.HasSuffix(line, "\n") {
				address += decodeJSON[struct{ Listen string }](e.t, []byte(line)).Listen
			}
		}
		return address != ""
	})
	return worker, address
}

// probedWorker starts a worker, and returns a function that waits for one of its probes to answer with a status.
func (e *env) probedWorker() (worker *process, await func(path string, status int) string) {
	worker, address := e.listeningWorker()
	return worker, func(path string, want int) (answer string) {
		e.Eventually(fmt.Sprint(path, " to answer ", want), func() bool {
			status, body, err := roundTrip(http.MethodGet, "http://"+address+path, "", http.Header{})
			require.NoError(e.t, err)
			answer = string(body)
			return status == want
		})
		return answer
	}
}

func TestAWorkerOutlastsRefusedPollsAndRotatedSecrets(t *testing.T) {
	e := newEnv(t)
	var key atomic.Value
	var mayPoll atomic.Bool
	key.Store("first-key")
	mayPoll.Store(true)
	rules := frontRules{clientCert: true, admits: func(r *http.Request) bool {
		isPoll := strings.Contains(r.URL.Path, "/Poll")
		return r.Header.Get("Authorization") == fmt.Sprint("Bearer ", key.Load()) && (mayPoll.Load() || !isPoll)
	}}
	behind, ca := e.With(t), e.newPrivateCA()
	network := behind.ProxyTCP("TEMPORAL_ADDRESS", e.newTemporalFront(ca, rules).Address)
	behind.Setenv("TEMPORAL_TLS_SERVER_CA_CERT_PATH", ca.certFile)
	behind.Setenv("TEMPORAL_TLS_CLIENT_CERT_PATH", ca.certFile)
	behind.Setenv("TEMPORAL_TLS_CLIENT_KEY_PATH", ca.keyFile)
	behind.Setenv("TEMPORAL_API_KEY_FILE", e.File("api-key", "first-key\n"))
	worker, await := behind.probedWorker()
	await("/readyz", http.StatusOK)

	mayPoll.Store(false)
	network.Cut() // it ends the polls that are open
	network.Restore()
	require.Contains(t, await("/healthz", http.StatusServiceUnavailable), "Temporal refuses the worker's polls")
	await("/readyz", http.StatusServiceUnavailable)

	key.Store("second-key")
	e.File("api-key", "second-key\r\n")
	network.Redirect(e.newTemporalFront(e.newPrivateCA(), rules).Address) // the new CA is in the old one's files
	mayPoll.Store(true)
	await("/readyz", http.StatusOK)
	await("/healthz", http.StatusOK)
	require.Equal(t, 3, e.Sync(e.Job(numbered(3))).Written)
	worker.Signal(syscall.SIGTERM)
	require.NotContains(t, worker.Exits(0).Output(), "-key")
}
