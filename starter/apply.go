package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"trino2es/internal/job"
	"trino2es/starter/internal/schedules"
)

func applyCommand(a *app) *cobra.Command {
	var options schedules.Options
	var dryRun, yes bool
	command := &cobra.Command{
		Use:   "apply PATH...",
		Short: "Make Temporal's schedules equal to job files",
		Long: `Make Temporal's schedules equal to job files, or to folders of them.

Every file is validated before anything changes, and a paused schedule stays paused.
--prune deletes only schedules that apply made, on this task queue, in this group and with these vars.
Without --yes it takes no schedule from another task queue or other vars, and does not prune them all.
No index is ever deleted. It warns of mappings and analysis that a job's index does not have.`,
		Example: `  trino2es apply orders.yaml
  trino2es apply jobs/ --prune --dry-run
  trino2es apply jobs/ --prune --var env=prod
  trino2es apply billing/ --prune --group billing`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(command *cobra.Command, paths []string) error {
			return applyJobs(command.Context(), a, paths, options, dryRun, yes)
		},
	}
	command.Flags().BoolVar(&options.Prune, "prune", false, "delete the schedules whose jobs are gone, or have no schedule now")
	command.Flags().BoolVar(&dryRun, "dry-run", false, "show what would change, and change nothing")
	command.Flags().BoolVarP(&yes, "yes", "y", false, "allow taking schedules from another task queue or other vars, and pruning them all")
	command.Flags().StringVar(&options.Group, "group", "", "a `name` that keeps folders on one task queue from pruning each other")
	return command
}

func applyJobs(ctx context.Context, a *app, paths []string, options schedules.Options, dryRun, yes bool) error {
	set := a.loadJobs(paths)
	if err := set.Mistakes.Err(); err != nil {
		return fmt.Errorf("%w\nNo schedule was changed.", err)
	}
	if len(set.Files) == 0 && !options.Prune {
		return noJobFile(paths)
	}
	for _, hazard := range set.Hazards() {
		a.say("warning: %v", hazard)
	}
	options.GivenVars = a.vars
	options.JobVars = map[string]job.Vars{}
	var jobs []job.Job
	for _, file := range set.Files {
		jobs = append(jobs, file.Job)
		options.JobVars[file.Job.Name] = file.Vars
	}
	cfg, err := a.config()
	if err != nil {
		return err
	}
	store, err := a.schedules(ctx)
	if err != nil {
		return err
	}
	options.TaskQueue = cfg.TaskQueue
	steps, err := store.Plan(ctx, jobs, options)
	if err != nil {
		return fmt.Errorf("%w\nNo schedule was changed.", err)
	}
	if hazards := strings.Join(hazardsOf(set, steps), ", and "); hazards != "" && !yes {
		if !dryRun {
			return usagef("this would %s. If you mean that, add --yes.\nNo schedule was changed.", hazards)
		}
		a.say("warning: this needs --yes, as it would %s", hazards)
	}
	warnOfDrift(ctx, a, jobs, steps)
	show := func(step schedules.Step) {
		if !a.json {
			fmt.Fprint(a.out, step)
		}
	}
	if dryRun {
		for _, step := range steps {
			show(step)
		}
	} else if err := store.Apply(ctx, steps, options, show); err != nil {
		return err
	}
	if err := printApplied(a, steps, dryRun); err != nil {
		return err
	}
	unpruned, err := schedules.LeftUndone(steps)
	return cmp.Or(err, a.alarm("Not read, and so not pruned", unpruned))
}

func printApplied(a *app, steps []schedules.Step, dryRun bool) error {
	if a.json {
		return a.printJSON(struct {
			DryRun bool             `json:"dry_run"`
			Steps  []schedules.Step `json:"steps"`
		}{dryRun, steps})
	}
	_, err := fmt.Fprintf(a.out, "\n%s\n", schedules.Tally(steps, dryRun))
	return err
}

// hazardsOf says what a plan does that needs --yes.
func hazardsOf(set job.Set, steps []schedules.Step) []string {
	hazards := schedules.Hazards(steps)
	alters := func(step schedules.Step) bool {
		return step.Action == schedules.Update || step.Action == schedules.Delete
	}
	if len(set.LeftOut) > 0 && slices.ContainsFunc(steps, alters) {
		hazards = append(hazards, "change schedules without the defaults in "+strings.Join(set.LeftOut, ", "))
	}
	return hazards
}
