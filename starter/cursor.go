package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"trino2es/internal/connect"
	"trino2es/internal/job"
	"trino2es/internal/observe"
	"trino2es/internal/run"
	"trino2es/internal/target"
)

func cursorCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use:   "cursor",
		Short: "Show or reset where a job's next run begins",
		Example: `  trino2es cursor show orders
  trino2es cursor reset orders`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error { return usagef("say show or reset") },
	}
	action := func(use, short string, reset bool) *cobra.Command {
		return &cobra.Command{Use: use, Short: short, Args: cobra.ExactArgs(1), RunE: func(command *cobra.Command, args []string) error {
			return showOrResetCursor(command.Context(), a, args[0], reset)
		}}
	}
	command.AddCommand(action("show JOB", "Show a job's cursor", false), action("reset JOB", "Make a job's next run read every row", true))
	return command
}

func showOrResetCursor(ctx context.Context, a *app, name string, reset bool) error {
	j, _, err := a.jobs().findAsRun(ctx, name)
	if err != nil {
		return err
	}
	if j.Cursor == nil {
		return usagef("the job %s has no cursor", j.Name)
	}
	var position run.Position
	if reset {
		err = editRecord(ctx, a, j, func(record *target.Record) { record.ResetCursor(j.Name) })
	} else if err = a.requireWorkersCluster(ctx, j, reading); err == nil {
		err = a.withCluster(ctx, j, func(cluster connect.Cluster) error {
			owner, err := observe.Recorded(ctx, cluster, j)
			position = owner.Position
			return err
		})
	}
	if err != nil {
		return err
	}
	shown := struct {
		Job    string  `json:"job"`
		Column string  `json:"column"`
		Value  *string `json:"value"`
	}{Job: j.Name, Column: j.Cursor.Column, Value: position.CursorValue()}
	if shown.Value != nil {
		shown.Column = position.Cursor.Column
	}
	switch {
	case a.json:
		return a.printJSON(shown)
	case shown.Value == nil:
		fmt.Fprintf(a.out, "%s: the cursor is not set, so the next run reads every row\n", j.Name)
	default:
		fmt.Fprintf(a.out, "%s: %s is at %s\n", j.Name, shown.Column, *shown.Value)
	}
	return nil
}

// editRecord changes the record in a job's index under its lock, as a run in progress would undo the change.
func editRecord(ctx context.Context, a *app, j job.Job, edit func(*target.Record)) error {
	r, err := a.runs(ctx)
	if err != nil {
		return err
	}
	if err := a.requireWorkersCluster(ctx, j, writing); err != nil {
		return err
	}
	return a.withCluster(ctx, j, func(cluster connect.Cluster) error {
		return r.Hold(ctx, j, func(ctx context.Context) error {
			x, err := target.Find(ctx, cluster.Indices, cluster.Home(j))
			if x == nil {
				return err
			}
			edit(&x.Record)
			return x.Save(ctx)
		})
	})
}
