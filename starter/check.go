package main

import (
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"slices"
	"strings"
	"sync"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"trino2es/internal/check"
	"trino2es/internal/job"
	"trino2es/internal/run"
	"trino2es/starter/internal/status"
)

func checkCommand(a *app) *cobra.Command {
	var readOnly bool
	command := &cobra.Command{
		Use:   "check JOB...",
		Short: "Try a job against the servers, and write nothing",
		Long: `Try a job against the servers, and write nothing.

It shows the columns, the mapping and a sample document. A file needs neither Temporal nor a worker.
Given a folder or several jobs, it shows a line for each, and their warnings.`,
		Example: `  trino2es check orders.yaml
  trino2es check jobs/`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			env := sync.OnceValues(a.env)
			return a.forEachJob(command.Context(), args, func(j job.Job, file *job.File) error {
				env, err := env()
				if err != nil {
					return err
				}
				report, err := check.Job(command.Context(), env, j, readOnly)
				switch {
				case err != nil:
					return locate(file, err)
				case a.json:
					return a.printJSON(report)
				case isBatch(args):
					printVerdict(a, report)
					return nil
				}
				return printReport(a, report)
			})
		},
	}
	command.Flags().BoolVar(&readOnly, "read-only", false, "do not require the privileges to write, as for a pull request's credentials")
	return command
}

func printVerdict(a *app, report *check.Report) {
	a.line("%s is valid.", report.Job)
	for _, warning := range report.Warnings {
		a.line("  warning: %s", warning)
	}
}

func printReport(a *app, report *check.Report) error {
	state := "does not exist; the first run creates it"
	if report.Indices > 0 {
		state = fmt.Sprintf("stands for %d, with %s documents; their mappings are kept", report.Indices, run.Number(report.Documents))
	} else if report.Exists {
		state = fmt.Sprintf("exists, with %s documents; its mapping is kept", run.Number(report.Documents))
	}
	fmt.Fprintf(a.out, "%s is valid. The index %s %s.\n\n", report.Job, report.Index, state)

	table := tabwriter.NewWriter(a.out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "COLUMN\tTRINO TYPE\tFIELD\tMAPPING")
	for _, c := range report.Columns {
		if slices.Contains(report.Key, c.Name) {
			c.Name += " (key)"
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\n",
			status.Printable(c.Name),
			status.Printable(run.Clip(c.Type, 60)),
			status.Printable(cmp.Or(c.Field, "-")),
			cmp.Or(c.MappedAs, "-"))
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
		fmt.Fprintf(a.out, "\nA sample document, with the id %s:\n%s\n", status.Printable(report.Sample.ID), run.Clip(string(body), 10_000))
	}
	printReading(a, report.Reading)
	for _, note := range report.Notes {
		fmt.Fprintln(a.out, status.Printable(note))
	}
	for _, warning := range report.Warnings {
		fmt.Fprintln(a.out, "warning:", status.Printable(warning))
	}
	return nil
}

func printReading(a *app, reading check.Reading) {
	a.line("")
	a.line("What a run reads: %s.", reading.Because)
	for _, follow := range reading.Follows {
		switch {
		case follow.By != nil:
			a.line("  %s: traced by %s; %s.", follow.Table, *follow.By, follow.Because)
		case follow.Because != reading.Because:
			a.line("  %s: not traced; %s.", follow.Table, follow.Because)
		}
		if follow.Gives != "" {
			a.line("    It is %s.", follow.Gives)
		}
	}
	// Where single tables are not traced, their own lines have the advice.
	isSaid := slices.ContainsFunc(reading.Follows, func(f check.Follow) bool { return strings.HasSuffix(f.Because, reading.Better) })
	if reading.Better != "" && !isSaid {
		a.line("To read less: %s.", reading.Better)
	}
}
