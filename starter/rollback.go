package main

import (
	"github.com/spf13/cobra"

	"trino2es/internal/run"
)

func rollbackCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use:   "rollback JOB",
		Short: "Point a job's aliases back at the generation before its last rebuild",
		Long: `Point a job's aliases back at the generation before its last rebuild.

It deletes nothing. The next run brings that generation up to date, with the job as it is then.`,
		Example: "  trino2es rollback orders",
		Args:    cobra.ExactArgs(1),
	}
	l := newLaunch(a, command, run.Rollback)
	command.Flags().BoolVar(&l.request.DryRun, "dry-run", false, "show which generation would serve, and change nothing")
	command.RunE = func(command *cobra.Command, args []string) error {
		if err := l.load(command.Context(), args[0]); err != nil {
			return err
		}
		return l.start(command.Context())
	}
	return command
}

func printRollback(line func(format string, args ...any), result run.Result) {
	switch back := result.Rollback; {
	case back == nil:
	case result.DryRun:
		line("%s, dry run: %s would go back from %s to %s", result.Job, result.Index, back.From, back.To)
	default:
		line("%s: %s went back from %s to %s; nothing was deleted", result.Job, result.Index, back.From, back.To)
		line("  The next run writes the job as it is then. If an edit led to the rebuild, undo it and run `trino2es apply`.")
	}
	printServers(line, result.Servers)
	for _, warning := range result.Warnings {
		line("  warning: %s", warning)
	}
}
