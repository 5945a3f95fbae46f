package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"trino2es/host"
	"trino2es/internal/job"
	"trino2es/internal/observe"
	"trino2es/internal/run"
	"trino2es/starter/internal/status"
)

func statusCommand(a *app) *cobra.Command {
	var all bool
	var checks statusChecks
	command := &cobra.Command{
		Use:   "status [JOB...]",
		Short: "Show each job's lag, last success, progress, last error and next run",
		Long: `Show each job's lag, last success, progress, last error and next run.

Without a job, it lists those on this task queue that have a schedule, whoever made it, or
that have run by hand.

For monitors, the exit status is 3 with --check if a job is failing or needs attention,
with --max-age if a job has not succeeded within that time, and with --max-lag if its index
is not known to hold every change that is older than that.`,
		Example: `  trino2es status
  trino2es status orders
  trino2es status --max-lag 5m
  trino2es status --check --max-age 15m --json`,
		RunE: func(command *cobra.Command, args []string) error {
			var err error
			if checks.maxAge, err = durationFlag(command, "max-age"); err != nil {
				return err
			}
			if checks.maxLag, err = durationFlag(command, "max-lag"); err != nil {
				return err
			}
			return showStatus(command.Context(), a, args, all, checks)
		},
	}
	command.Flags().BoolVar(&all, "all", false, "list the jobs of every task queue")
	command.Flags().BoolVar(&checks.health, "check", false, "exit with 3 if a job is failing, or its index differs from its query")
	command.Flags().StringVar(&checks.maxAgeText, "max-age", "", "exit with 3 if a job's last success is older than this `duration`")
	command.Flags().StringVar(&checks.maxLagText, "max-lag", "",
		"exit with 3 if a job's as_of is older than this `duration`, or is unknown")
	return command
}

// statusChecks are the flags that make status exit with 3. A limit that was not given is zero.
type statusChecks struct {
	health         bool
	maxAge, maxLag time.Duration
	// The limits are quoted as they were typed.
	maxAgeText, maxLagText string
}

func showStatus(ctx context.Context, a *app, args []string, all bool, checks statusChecks) error {
	report, err := readStatus(ctx, a, args, all)
	if err != nil {
		return err
	}
	named := len(args) > 0
	judges := checks.health || checks.maxAge > 0 || checks.maxLag > 0
	if judges && len(report.Jobs) == 0 {
		return errors.New("there is no job to check; is TEMPORAL_TASK_QUEUE right? --all looks at every task queue")
	}
	var stale, lagging, failing, rejecting, flawed, unread []string
	if checks.maxAge > 0 {
		stale = report.MarkStale(checks.maxAge, named)
	}
	if checks.maxLag > 0 {
		lagging = report.MarkLagging(checks.maxLag, named)
	}
	if checks.health {
		failing, rejecting, flawed = report.Troubled()
	}
	if judges && !named {
		unread = report.Unread
	}
	if err := printStatus(a, report, named); err != nil {
		return err
	}
	// Every alarm is printed, not only the first.
	return cmp.Or(
		a.alarm("No success within "+checks.maxAgeText, stale),
		a.alarm("Not known to be right as of "+checks.maxLagText+" ago", lagging),
		a.alarm("Failing", failing),
		a.alarm("With rejected rows", rejecting),
		a.alarm("With an index that differs from the query", flawed),
		a.alarm("Schedules that could not be read", unread),
	)
}

// durationFlag returns zero for a flag that was not given.
func durationFlag(command *cobra.Command, name string) (time.Duration, error) {
	flag := command.Flags().Lookup(name)
	d, err := job.Scalar(flag.Value.String()).Duration()
	if err != nil || (flag.Changed && d == 0) {
		return 0, usagef("--%s is a duration above zero, such as 90s, 15m or 1d, not %q", name, flag.Value)
	}
	return d, nil
}

func (a *app) statusReader(ctx context.Context) (*status.Reader, error) {
	r, err := a.runs(ctx)
	if err != nil {
		return nil, err
	}
	store, err := a.schedules(ctx)
	if err != nil {
		return nil, err
	}
	env := sync.OnceValues(a.env)
	recall := func(ctx context.Context, j job.Job) (recalled run.Recalled) {
		if env, err := env(); err == nil {
			recalled, _ = observe.Recall(ctx, env, j) // status must work where only Temporal can be reached
		}
		return recalled
	}
	return &status.Reader{Runs: r, Schedules: store, Recall: recall}, nil
}

// statusQuery asks for the jobs of some files, folders and names, in their order.
func statusQuery(a *app, args []string) (query status.Query, files []*job.File, err error) {
	var paths []string
	for _, arg := range args {
		if _, err := os.Stat(arg); err == nil && isPath(arg) {
			paths = append(paths, arg)
		} else if err := a.refuseVars(arg); err != nil {
			return query, nil, err
		}
	}
	if len(args) == 0 && len(a.vars) > 0 {
		return query, nil, usagef("--var fills in a job's files; give those, or their folder")
	}
	set := a.loadJobs(paths)
	if err := set.Mistakes.Err(); err != nil {
		return query, nil, err
	}
	if len(paths) > 0 && len(set.Files) == 0 {
		return query, nil, noJobFile(paths)
	}
	rest := set.Files
	for _, arg := range args {
		if !slices.Contains(paths, arg) {
			query.Names = append(query.Names, arg)
		}
		for len(rest) > 0 && isWithin(rest[0].Path, arg) {
			query.Names = append(query.Names, rest[0].Job.Name)
			query.Files = append(query.Files, rest[0].Job)
			rest = rest[1:]
		}
	}
	return query, set.Files, nil
}

// isWithin reports whether a path is another, or is in that folder.
func isWithin(path, other string) bool {
	below, err := filepath.Rel(other, path)
	return err == nil && filepath.IsLocal(below)
}

func readStatus(ctx context.Context, a *app, args []string, all bool) (status.Report, error) {
	query, files, err := statusQuery(a, args)
	if err != nil {
		return status.Report{}, err
	}
	reader, err := a.statusReader(ctx)
	if err != nil {
		return status.Report{}, err
	}
	if !all && len(args) == 0 {
		query.TaskQueue = reader.Runs.TaskQueue
	}
	if err := a.jobs().compareWithSchedules(ctx, anyOtherVars, files...); err != nil {
		return status.Report{}, err
	}
	report, err := reader.Read(ctx, query)
	for _, j := range report.Jobs {
		isFromFile := slices.ContainsFunc(query.Files, func(given job.Job) bool { return given.Name == j.Name })
		if isFromFile && j.State == status.Waiting && len(j.Schedules) == 0 {
			return report, fmt.Errorf("no job named %q has a schedule or a run on record", j.Name)
		}
	}
	return report, err
}

func printStatus(a *app, report status.Report, inFull bool) error {
	if len(report.OtherQueues) > 0 {
		defer fmt.Fprintf(a.errOut, "Other task queues have scheduled jobs too (%s); --all shows them.\n",
			strings.Join(report.OtherQueues, ", "))
	}
	switch {
	case a.json:
		return a.printJSON(report.Jobs)
	case len(report.Jobs) == 0:
		fmt.Fprintln(a.out, "No job has a schedule or a run on record. `trino2es apply PATH` schedules jobs.")
		return nil
	case !inFull:
		return status.PrintTable(a.out, report.Jobs, time.Now())
	}
	for i, j := range report.Jobs {
		if i > 0 {
			fmt.Fprintln(a.out)
		}
		if err := status.PrintJob(a.out, j, time.Now(), host.WebURL); err != nil {
			return err
		}
	}
	return nil
}
