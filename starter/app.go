package main

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"strings"
	"time"

	"go.temporal.io/sdk/client"

	"trino2es/host"
	"trino2es/internal/config"
	"trino2es/internal/connect"
	"trino2es/internal/job"
	"trino2es/internal/servers"
	"trino2es/internal/table"
	"trino2es/starter/internal/runs"
	"trino2es/starter/internal/schedules"
	"trino2es/starter/internal/status"
)

// These bound the questions to Temporal that a command can do without.
const (
	// shortTimeout is for an answer that gives only a hint or a warning.
	shortTimeout = 2 * time.Second
	// longTimeout is for one that may change the outcome. It allows for a query of a run's progress that no worker answers.
	longTimeout = 15 * time.Second
)

// app is what the commands share. Connections are made on first use.
type app struct {
	out, errOut io.Writer
	json        bool
	configPath  string
	vars        varFlags

	parsed  bool // the command line was understood
	printed bool // stdout has its one JSON value
	loaded  *config.Config
	client  *host.Client
	closers []func()
	// abort ends the command, with a cause.
	abort context.CancelCauseFunc
}

func (a *app) printJSON(value any) error {
	a.printed = true
	err := json.MarshalWrite(a.out, value, jsontext.WithIndent("  "), jsontext.AllowInvalidUTF8(true), json.Deterministic(true))
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(a.out)
	return err
}

func (a *app) config() (_ *config.Config, err error) {
	if a.loaded == nil {
		a.loaded, err = config.Load(a.configPath)
	}
	return a.loaded, err
}

// logger discards everything: commands print their own messages, which the SDK's log of each retry would bury.
func (a *app) logger() *slog.Logger {
	return slog.New(slog.DiscardHandler)
}

func (a *app) temporal(ctx context.Context) (client.Client, error) {
	if a.client == nil {
		c, err := host.Dial(ctx, a.logger(), nil)
		if err != nil {
			return nil, err
		}
		a.client = c
		a.atExit(c.Close)
	}
	return a.client.Client, nil // the SDK makes workers only of its own client
}

func (a *app) atExit(f func()) { a.closers = append(a.closers, f) }

func (a *app) close() {
	for _, f := range slices.Backward(a.closers) {
		f()
	}
}

func (a *app) runs(ctx context.Context) (*runs.Runs, error) {
	cfg, err := a.config()
	if err != nil {
		return nil, err
	}
	c, err := a.temporal(ctx)
	return &runs.Runs{Client: c, TaskQueue: cfg.TaskQueue, Say: a.say}, err
}

func (a *app) schedules(ctx context.Context) (schedules.Store, error) {
	c, err := a.temporal(ctx)
	if err != nil {
		return schedules.Store{}, err
	}
	return schedules.Store{Service: c.WorkflowService(), Namespace: host.Namespace()}, nil
}

func (a *app) jobs() finder { return finder{a} }

// env lets a command use the servers directly, without a workflow.
func (a *app) env() (*connect.Env, error) {
	cfg, err := a.config()
	if err != nil {
		return nil, err
	}
	views := table.NewViews(cfg.DataDir, a.logger())
	a.atExit(views.Close)
	return servers.Env(cfg, views, nil), nil
}

func (a *app) say(format string, args ...any) { fmt.Fprintf(a.errOut, format+"\n", args...) }

// line writes one line to stdout, with control characters replaced so that data cannot steer the terminal.
func (a *app) line(format string, args ...any) {
	fmt.Fprintln(a.out, status.Printable(fmt.Sprintf(format, args...)))
}

// alarm names some jobs and calls for attention, if there are any.
func (a *app) alarm(heading string, jobs []string) error {
	if len(jobs) == 0 {
		return nil
	}
	a.say("%s: %s", heading, status.Printable(strings.Join(jobs, ", ")))
	return errAttention
}

// withCluster lends a connection to a job's cluster.
func (a *app) withCluster(ctx context.Context, j job.Job, use func(connect.Cluster) error) error {
	env, err := a.env()
	if err != nil {
		return err
	}
	cluster, _, err := env.Cluster(ctx, j)
	if err != nil {
		return err
	}
	defer cluster.Close()
	return use(cluster)
}
