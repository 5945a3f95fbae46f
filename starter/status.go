package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"trino2es/host"
	"trino2es/internal/job"
	"trino2es/starter/internal/status"
)

func statusCommand(a *app) *cobra.Command {
	var all bool
	var maxAge string
	command := &cobra.Command{
		Use:   "status [NAME...]",
		Short: "Show each job's last success, progress, last error and next run",
		Long: `Show each job's last success, progress, last error and next run.

Without a name, it lists the jobs on this task queue that have a schedule, whoever made it, or
that have run by hand. NAME is a job's name or its file. Only Temporal is asked.

With --max-age the exit status is 3 if a job has not succeeded within that time.`,
		Example: `  trino2es status
  trino2es status orders
  trino2es status --max-age 15m --json`,
		RunE: func(command *cobra.Command, args []string) error {
			limit, err := job.Scalar(maxAge).Duration()
			if err != nil || (command.Flags().Changed("max-age") && limit == 0) {
				return usagef("--max-age is a duration above zero, such as 90s, 15m or 1d, not %q", maxAge)
			}
			report, err := readStatus(command.Context(), a, args, all)
			if err != nil {
				return err
			}
			var stale []string
			if limit > 0 {
				if len(report.Jobs) == 0 {
					return errors.New("there is no job to check; is TEMPORAL_TASK_QUEUE right? --all looks at every task queue")
				}
				stale = report.MarkStale(limit, len(args) > 0)
			}
			if err := printStatus(a, report, len(args) > 0); err != nil || len(stale) == 0 {
				return err
			}
			fmt.Fprintf(a.errOut, "No success within %s: %s\n", maxAge, strings.Join(stale, ", "))
			return errAttention
		},
	}
	command.Flags().BoolVar(&all, "all", false, "list the jobs of every task queue")
	command.Flags().StringVar(&maxAge, "max-age", "", "exit with 3 if a job's last success is older than this `duration`")
	return command
}

func readStatus(ctx context.Context, a *app, args []string, all bool) (status.Report, error) {
	var query status.Query
	for _, name := range args {
		if _, err := os.Stat(name); err == nil && job.IsFileName(name) {
			file, err := job.Load(name)
			if err != nil {
				return status.Report{}, err
			}
			name = file.Job.Name
		}
		query.Names = append(query.Names, name)
	}
	cfg, err := a.config()
	if err != nil {
		return status.Report{}, err
	}
	if !all && len(args) == 0 {
		query.TaskQueue = cfg.TaskQueue
	}
	c, err := a.temporal(ctx)
	if err != nil {
		return status.Report{}, err
	}
	return status.Read(ctx, c, host.Namespace(), query)
}

func printStatus(a *app, report status.Report, inFull bool) error {
	if len(report.OtherQueues) > 0 {
		defer fmt.Fprintf(a.errOut, "Other task queues have scheduled jobs too (%s); --all shows them.\n", strings.Join(report.OtherQueues, ", "))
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
