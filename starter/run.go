package main

import (
	"github.com/spf13/cobra"

	"trino2es/internal/job"
	"trino2es/internal/run"
)

func runCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use:   "run JOB...",
		Short: "Sync a job once, writing only what changed",
		Long: `Sync a job once, writing only what changed.

Given a folder or several jobs, it runs one after another, and goes on past any that fails.`,
		Example: `  trino2es run orders.yaml --with-worker
  trino2es run orders --dry-run
  trino2es run orders --allow-deletes 50000
  trino2es run jobs/`,
		Args: cobra.MinimumNArgs(1),
	}
	l := newLaunch(a, command, run.Sync)
	l.dryRunFlag(command)
	l.allowDeletesFlag(command)
	command.RunE = func(command *cobra.Command, args []string) error {
		ctx := command.Context()
		if l.request.AllowDeletes < 0 {
			return errNegativeDeletes
		}
		if isBatch(args) && l.request.AllowDeletes != 0 {
			return usagef("--allow-deletes lifts the guard of one job; name that job alone")
		}
		var unattended error
		return a.forEachJob(ctx, args, func(j job.Job, file *job.File) error {
			l.request.Job = j
			l.file = file
			// Finding that there is no worker takes seconds, and once is enough.
			if unattended == nil {
				_, unattended = l.ensureWorker(ctx)
			}
			if unattended != nil {
				return unattended
			}
			return l.start(ctx)
		})
	}
	return command
}
