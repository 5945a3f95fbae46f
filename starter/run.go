package main

import (
	"github.com/spf13/cobra"

	"trino2es/internal/run"
)

func runCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use:   "run JOB",
		Short: "Sync a job once, writing only what changed",
		Example: `  trino2es run orders.yaml --with-worker
  trino2es run orders.yaml --dry-run
  trino2es run orders.yaml --allow-deletes 50000`,
		Args: cobra.ExactArgs(1),
	}
	l := newLaunch(a, command, run.Sync)
	l.dryRunFlag(command)
	l.allowDeletesFlag(command)
	command.RunE = func(command *cobra.Command, args []string) error {
		if err := l.load(args[0]); err != nil {
			return err
		}
		return l.start(command.Context())
	}
	return command
}
