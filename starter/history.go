package main

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"trino2es/internal/job"
	"trino2es/starter/internal/status"
)

func historyCommand(a *app) *cobra.Command {
	var since string
	var limit int
	command := &cobra.Command{
		Use:   "history JOB",
		Short: "List a job's past runs: their counts, what they compared, and failures",
		Long: `List a job's past syncs, backfills and repairs, the newest first.

It goes back as far as Temporal's namespace retains runs. Dry runs are left out.`,
		Example: `  trino2es history orders
  trino2es history orders --since 12h
  trino2es history orders --limit 1 --json`,
		Args: cobra.ExactArgs(1),
	}
	command.Flags().StringVar(&since, "since", "", "list all the runs that ended within this `duration`")
	command.Flags().IntVar(&limit, "limit", 20, "list at most `N` runs; 0 is all")
	command.RunE = func(command *cobra.Command, args []string) error {
		ctx := command.Context()
		query := status.HistoryQuery{Limit: limit}
		age, err := durationFlag(command, "since")
		if err != nil {
			return err
		}
		if limit < 0 {
			return usagef("--limit must be zero or more")
		}
		if age > 0 {
			query.Since = time.Now().Add(-age)
			if !command.Flags().Changed("limit") {
				query.Limit = 0
			}
		}
		if query.Job, err = historyOf(ctx, a.jobs(), args[0]); err != nil {
			return err
		}
		reader, err := a.statusReader(ctx)
		if err != nil {
			return err
		}
		history, err := reader.History(ctx, query)
		if err != nil {
			return err
		}
		return printHistory(a, query.Job, history)
	}
	return command
}

// historyOf finds the job to list. It accepts one whose schedule is invalid, as its failed runs are what people then look for.
func historyOf(ctx context.Context, jobs finder, arg string) (job.Job, error) {
	j, _, err := jobs.find(ctx, arg)
	if _, invalid := errors.AsType[invalidSchedule](err); !invalid {
		return j, err
	}
	if j, err = jobs.named(ctx, arg, jobs.lastRun); errors.Is(err, errNoSuchJob) {
		return job.Job{Name: arg}, nil
	}
	return j, err
}

func printHistory(a *app, j job.Job, history status.History) error {
	if history.More {
		defer a.say("There are older runs; --since or --limit shows them.")
	}
	if history.Running {
		a.say("A run is under way; `trino2es status` shows its progress.")
	}
	switch {
	case a.json:
		return a.printJSON(history.Runs)
	case len(history.Runs) == 0:
		a.line("%s has no such run that Temporal remembers.", j.Name)
		return nil
	}
	return status.PrintHistory(a.out, history.Runs)
}
