package main

import (
	"fmt"

	"github.com/spf13/cobra"
)

func resumeCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use:   "resume JOB",
		Short: "Carry on a job's failed, cancelled or terminated run",
		Long: `Carry on a job's failed, cancelled or terminated run, with its range and its options.

What the index already has is not fetched again. A run that is still going is followed.
A run is not carried on once the job has run in an edited form.
Give the job's file in place of its name to carry on with a corrected job.`,
		Example: `  trino2es resume orders
  trino2es resume orders.yaml --docs-per-second 2000`,
		Args: cobra.ExactArgs(1),
	}
	l := newLaunch(a, command, "")
	l.allowDeletesFlag(command)
	yes := command.Flags().BoolP("yes", "y", false, "accept what a rebuild says will be lost")
	pace := paceFlags(command)
	command.RunE = func(command *cobra.Command, args []string) error {
		ctx := command.Context()
		j, file, err := a.jobs().findAsRun(ctx, args[0])
		if err != nil {
			return err
		}
		r, err := a.runs(ctx)
		if err != nil {
			return err
		}
		last, request, err := r.Unfinished(ctx, j)
		if err != nil {
			return err
		}
		if last == nil {
			return fmt.Errorf("there is nothing to resume: "+
				"%s has no failed, cancelled or terminated run that a later one has not made good or overtaken with an edited job",
				j.Name)
		}
		l.file = file
		if file != nil {
			request.Job = j
		}
		request.AllowDeletes = max(request.AllowDeletes, l.request.AllowDeletes)
		request.ReplaceIndex = request.ReplaceIndex || *yes
		if err := pace(&request); err != nil {
			return err
		}
		l.request = request
		if !last.Running() {
			return l.start(ctx)
		}
		a.loaded.TaskQueue = last.TaskQueue
		l.joined = true
		if r, err = l.ensureWorker(ctx); err != nil {
			return err
		}
		return l.follow(ctx, r, last.Ref)
	}
	return command
}
