package main

import (
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"slices"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"trino2es/internal/check"
	"trino2es/internal/job"
	"trino2es/internal/run"
)

func checkCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use:   "check JOB",
		Short: "Try a job against the servers, and write nothing",
		Long: `Try a job against the servers, and write nothing.

It shows the columns, the mapping and a sample document. It needs neither Temporal nor a worker.`,
		Example: "  trino2es check orders.yaml",
		Args:    cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			file, err := job.Load(args[0])
			if err != nil {
				return err
			}
			env, err := a.env()
			if err != nil {
				return err
			}
			report, err := check.Job(command.Context(), env, file.Job)
			if err != nil {
				return file.Locate(err)
			}
			if a.json {
				return a.printJSON(report)
			}
			return printReport(a, report)
		},
	}
	// Accepted so that one line of flags suits check and run alike.
	command.Flags().Bool("with-worker", false, "")
	_ = command.Flags().MarkHidden("with-worker") // it was defined just above
	return command
}

func printReport(a *app, report *check.Report) error {
	state := "does not exist; the first run creates it"
	if report.Exists {
		state = fmt.Sprintf("exists, with %s documents; its mapping is kept", run.Number(report.Documents))
	}
	fmt.Fprintf(a.out, "%s is valid. The index %s %s.\n\n", report.Job, report.Index, state)

	table := tabwriter.NewWriter(a.out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "COLUMN\tTRINO TYPE\tFIELD\tMAPPING")
	for _, c := range report.Columns {
		if slices.Contains(report.Key, c.Name) {
			c.Name += " (key)"
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", printable(c.Name), printable(run.Clip(c.Type, 60)), printable(cmp.Or(c.Field, "-")), cmp.Or(c.MappedAs, "-"))
	}
	if err := table.Flush(); err != nil {
		return err
	}
	if report.Sample == nil {
		fmt.Fprintln(a.out, "\nThe query has no rows now.")
	} else {
		body, err := json.Marshal(report.Sample.Document, jsontext.WithIndent("  "), jsontext.AllowDuplicateNames(true))
		if err != nil {
			return err
		}
		fmt.Fprintf(a.out, "\nA sample document, with the id %s:\n%s\n", printable(report.Sample.ID), run.Clip(string(body), 10_000))
	}
	for _, note := range report.Notes {
		fmt.Fprintln(a.out, printable(note))
	}
	for _, warning := range report.Warnings {
		fmt.Fprintln(a.out, "warning:", printable(warning))
	}
	return nil
}
