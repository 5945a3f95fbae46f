package main

import (
	"github.com/spf13/cobra"

	"trino2es/internal/run"
)

func verifyCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use:   "verify JOB",
		Short: "Compare the documents' real bodies with the source",
		Long: `Compare the documents' real bodies with the source, and count the missing, different and extra ones.

A sync goes by hashes, so it does not see a document that was edited by hand. This does.
The exit status is 3 if differences remain.`,
		Example: `  trino2es verify orders.yaml
  trino2es verify orders.yaml --repair`,
		Args: cobra.ExactArgs(1),
	}
	l := newLaunch(a, command, run.Verify)
	l.allowDeletesFlag(command)
	repair := command.Flags().Bool("repair", false, "write what is missing or different, and delete what is extra if the job deletes")
	command.RunE = func(command *cobra.Command, args []string) error {
		if err := l.load(command.Context(), args[0]); err != nil {
			return err
		}
		l.request.DryRun = !*repair
		return l.start(command.Context())
	}
	return command
}
