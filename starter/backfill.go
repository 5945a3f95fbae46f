package main

import (
	"cmp"

	"github.com/spf13/cobra"

	"trino2es/internal/run"
)

func backfillCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use:   "backfill JOB",
		Short: "Load all of a job, or a range of it, whatever its cursor says",
		Example: `  trino2es backfill orders.yaml --from 2024-01-01 --to 2024-02-01
  trino2es backfill orders.yaml --docs-per-second 5000
  trino2es backfill orders.yaml --rebuild`,
		Args: cobra.ExactArgs(1),
	}
	l := newLaunch(a, command, run.Backfill)
	l.dryRunFlag(command)
	l.allowDeletesFlag(command)
	flags := command.Flags()
	from := flags.String("from", "", "the first `value` of page_by to load")
	to := flags.String("to", "", "the `value` of page_by to stop before")
	rebuild := flags.Bool("rebuild", false, "fill a new index, then move the job's index name to it as an alias")
	flags.BoolVarP(&l.request.ReplaceIndex, "yes", "y", false,
		"accept what --rebuild says will be lost, such as a plain index whose name the alias needs")
	pace := paceFlags(command)

	command.RunE = func(command *cobra.Command, args []string) error {
		if err := l.load(command.Context(), args[0]); err != nil {
			return err
		}
		if flags.Changed("from") {
			l.request.From = from
		}
		if flags.Changed("to") {
			l.request.To = to
		}
		if err := pace(&l.request); err != nil {
			return err
		}
		if *rebuild && l.request.IsRanged() {
			return usagef("--rebuild replaces the whole index, so it takes neither --from nor --to")
		}
		if *rebuild {
			l.request.Kind = run.Rebuild
			if err := l.confirmRebuild(command.Context()); err != nil {
				return err
			}
		}
		return l.start(command.Context())
	}
	return command
}

// paceFlags adds the flags that spare a live cluster, and returns what applies them.
func paceFlags(command *cobra.Command) func(*run.Request) error {
	pages := command.Flags().Int("pages-at-once", 0, "run at most `N` pages at a time (default: the job's)")
	rate := command.Flags().Int("docs-per-second", 0, "write at most `N` documents a second (default: the job's)")
	return func(request *run.Request) error {
		j := &request.Job
		j.PagesAtOnce = cmp.Or(*pages, j.PagesAtOnce)
		j.DocsPerSecond = cmp.Or(*rate, j.DocsPerSecond)
		return j.Validate()
	}
}
