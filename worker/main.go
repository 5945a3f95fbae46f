// Command trino2es-worker runs the jobs that Temporal hands it, and reports on itself over HTTP.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"runtime/debug"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"trino2es/host"
	"trino2es/internal/config"
	"trino2es/internal/metrics"
)

const (
	exitFailed = 1
	exitUsage  = 2
)

type options struct {
	config, listen, logLevel, logFormat string
}

func main() {
	// A worker's heap is mostly buffers, which are cheap to collect, so collecting sooner saves memory for little time.
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(40)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// A second signal ends the process without draining.
	context.AfterFunc(ctx, stop)
	status := execute(ctx, os.Args[1:], os.Stdout, os.Stderr)
	stop()
	os.Exit(status)
}

func execute(ctx context.Context, args []string, out, errOut io.Writer) (status int) {
	var o options
	command := &cobra.Command{
		Use:   "trino2es-worker",
		Short: "Run trino2es jobs",
		Long: `Run the jobs that trino2es and Temporal's schedules start. To scale out, start more workers.

Servers are found through TRINO_URL, ELASTICSEARCH_URL, TEMPORAL_ADDRESS and KAFKA_BROKERS.
Unset, they point at the local stack. The worker serves /metrics, /healthz and /readyz.
On SIGTERM it takes no more work, and hands back what it cannot finish.`,
		Example: `  trino2es-worker
  trino2es-worker --config connections.yaml --log-format json
  TEMPORAL_TASK_QUEUE=reports trino2es-worker --listen off`,
		Version:       host.Version,
		Args:          cobra.NoArgs,
		SilenceErrors: true,
		SilenceUsage:  true,
		RunE: func(*cobra.Command, []string) error {
			logger, err := newLogger(errOut, o.logLevel, o.logFormat)
			if err != nil {
				return err
			}
			if err := work(ctx, o, logger); err != nil {
				logger.Error("the worker cannot work", "error", err)
				status = exitFailed
			}
			return nil
		},
	}
	flag := func(value *string, name, fallback, usage string) {
		variable := "TRINO2ES_" + strings.ToUpper(strings.ReplaceAll(name, "-", "_"))
		command.Flags().StringVar(value, name, cmp.Or(strings.TrimSpace(os.Getenv(variable)), fallback), usage+" [$"+variable+"]")
	}
	flag(&o.config, "config", "", "`file` of named connections")
	flag(&o.listen, "listen", "", "`host:port` for metrics and health, or off; "+defaultListen+" unless given")
	flag(&o.logLevel, "log-level", "info", "debug, info, warn or error")
	flag(&o.logFormat, "log-format", "text", "text or json")
	command.SetArgs(args)
	command.SetOut(out)
	if err := command.Execute(); err != nil {
		fmt.Fprintf(errOut, "trino2es-worker: %v\nSee `trino2es-worker --help`.\n", err)
		return exitUsage
	}
	return status
}

func newLogger(to io.Writer, levelName, format string) (*slog.Logger, error) {
	var level slog.Level
	if level.UnmarshalText([]byte(levelName)) != nil {
		return nil, fmt.Errorf("the log level is debug, info, warn or error, not %q", levelName)
	}
	switch strings.ToLower(format) {
	case "text":
		return slog.New(slog.NewTextHandler(to, &slog.HandlerOptions{Level: level})), nil
	case "json":
		return slog.New(slog.NewJSONHandler(to, &slog.HandlerOptions{Level: level})), nil
	}
	return nil, fmt.Errorf("the log format is text or json, not %q", format)
}

// work runs a worker until ctx ends or the worker gets no more work, and the worker has drained.
func work(ctx context.Context, o options, logger *slog.Logger) error {
	cfg, err := config.Load(o.config)
	if err != nil {
		return err
	}
	if err := cfg.Check(); err != nil {
		return err
	}
	m := metrics.New()
	m.Version(host.Version)
	monitor, err := startMonitor(o.listen, m.Registry, logger)
	if err != nil {
		return err
	}
	defer monitor.close()

	c, err := host.Dial(ctx, logger, m)
	if ctx.Err() != nil && err != nil {
		return nil
	}
	if err != nil {
		return err
	}
	defer c.Close()
	worker, err := host.StartWorker(c, cfg, host.Role{}, m, logger)
	if err != nil {
		return err
	}
	monitor.healthy.set(func(context.Context) error { return worker.Healthy() })
	monitor.ready.set(worker.Ready)
	logger.Info("the worker is ready", "version", host.Version, "temporal", host.Address(),
		"namespace", host.Namespace(), "task_queue", cfg.TaskQueue, "listen", monitor.address)

	select {
	case <-worker.Working().Done():
		worker.Stop()
		return context.Cause(worker.Working())
	case <-ctx.Done():
	}
	monitor.ready.set(func(context.Context) error { return errors.New("draining") })
	logger.Info("the worker is draining; a second signal ends it at once")
	worker.Stop()
	logger.Info("the worker has stopped")
	return nil
}
