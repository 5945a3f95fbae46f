package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/http/pprof"
	"os"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

const (
	loopback      = "127.0.0.1"
	defaultListen = loopback + ":9464"
	listenOff     = "off"
	probeTimeout  = 3 * time.Second
)

// monitor serves metrics, health and readiness.
type monitor struct {
	address        string
	server         http.Server
	healthy, ready probe
}

func startMonitor(address string, registry prometheus.Gatherer, logger *slog.Logger) (*monitor, error) {
	m := &monitor{address: listenOff}
	m.healthy.set(func(context.Context) error { return nil })
	m.ready.set(func(context.Context) error { return errors.New("starting") })
	if strings.EqualFold(address, listenOff) {
		return m, nil
	}
	listener, err := listen(address, logger)
	if err != nil {
		return nil, fmt.Errorf("metrics and health cannot be served (%w); set TRINO2ES_LISTEN to a free host:port, or to off", err)
	}
	m.address = listener.Addr().String()

	errorLog := slog.NewLogLogger(logger.Handler(), slog.LevelWarn)
	mux := http.NewServeMux()
	options := promhttp.HandlerOpts{ErrorLog: errorLog, ErrorHandling: promhttp.ContinueOnError}
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, options))
	mux.Handle("GET /healthz", &m.healthy)
	mux.Handle("GET /readyz", &m.ready)
	if os.Getenv("TRINO2ES_PPROF") == "1" {
		mux.HandleFunc("GET /debug/pprof/", pprof.Index)
		mux.HandleFunc("GET /debug/pprof/profile", pprof.Profile)
		mux.HandleFunc("GET /debug/pprof/trace", pprof.Trace)
	}
	m.server.Handler = mux
	m.server.ErrorLog = errorLog
	m.server.ReadHeaderTimeout = 10 * time.Second
	go func() {
		if err := m.server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			logger.Error("metrics and health are no longer served", "error", err)
		}
	}()
	return m, nil
}

// listen keeps to loopback unless the address names another host.
func listen(address string, logger *slog.Logger) (net.Listener, error) {
	host, port, err := net.SplitHostPort(cmp.Or(address, defaultListen))
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(cmp.Or(host, loopback), port))
	if address == "" && errors.Is(err, syscall.EADDRINUSE) {
		// A second worker on one machine should need no setting.
		logger.Warn("the default port for metrics is taken, so a free one is used; choose one with TRINO2ES_LISTEN", "taken", defaultListen)
		return net.Listen("tcp", loopback+":0")
	}
	return listener, err
}

// probe answers 200 while its check passes, and otherwise 503 with the reason.
type probe struct {
	check atomic.Pointer[func(context.Context) error]
}

func (p *probe) set(check func(context.Context) error) { p.check.Store(&check) }

func (p *probe) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), probeTimeout)
	defer cancel()
	if err := (*p.check.Load())(ctx); err != nil {
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
		return
	}
	fmt.Fprintln(w, "ok")
}

func (m *monitor) close() { _ = m.server.Close() }
