package main

import (
	"context"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"strings"
	"text/tabwriter"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"trino2es/internal/explain"
	"trino2es/internal/job"
	"trino2es/internal/run"
	"trino2es/starter/internal/schedules"
	"trino2es/starter/internal/status"
)

// shownBytes is how much of a value the text shows. JSON has all of it.
const shownBytes = 200

func explainCommand(a *app) *cobra.Command {
	var keys, nulls, ids []string
	command := &cobra.Command{
		Use:   "explain JOB {--key COLUMN=VALUE... | --id ID}",
		Short: "Say why one row is stale, missing or still there, and what to type",
		Long: `Compare one row with its document, and say why they differ and what to type.

It writes nothing, asks Trino for that key alone, and needs no worker. With --id, it takes the key from the
document or its dead letter; if there is neither, Trino may have to read every key.
The exit status is 0 if the row is in sync or on neither side, and otherwise 3.`,
		Example: `  trino2es explain orders --key orderkey=7
  trino2es explain orders --id 3q2-7wAAAAAAAAAAAAAAAA
  trino2es explain sales.yaml --key chain=north --key day=2024-03-01
  trino2es explain sales --key chain=north --null day`,
		Args: cobra.MinimumNArgs(1),
	}
	command.Flags().StringArrayVar(&keys, "key", nil, "a column of the key and its value, as `COLUMN=VALUE`; give it once for each")
	command.Flags().StringArrayVar(&nulls, "null", nil, "a `column` of the key whose value is NULL")
	command.Flags().StringArrayVar(&ids, "id", nil, "a document's `ID`, in place of the key")
	command.RunE = func(command *cobra.Command, args []string) error {
		q := explain.Question{Given: args[0], Key: keyValues(append(keys, args[1:]...), nulls), Flags: a.vars.words(), Say: a.say}
		switch {
		case len(ids)+len(keys)+len(nulls) == 0:
			return usagef("name the row with --key COLUMN=VALUE, or its document with --id ID")
		case len(ids) == 0:
		case len(ids) > 1 || len(q.Key) > 0:
			return usagef("one row is explained at a time; give one --id, or else --key")
		case ids[0] == "" || !utf8.ValidString(ids[0]):
			return usagef("--id is a document's _id, which is UTF-8 text and never empty")
		default:
			q.ID = ids[0]
		}
		return explainRow(command.Context(), a, q)
	}
	return command
}

func keyValues(pairs, nulls []string) (values []explain.Value) {
	for _, pair := range pairs {
		column, text, named := strings.Cut(pair, "=")
		if !named {
			column, text = "", pair
		}
		values = append(values, explain.Value{Column: column, Text: &text})
	}
	for _, column := range nulls {
		values = append(values, explain.Value{Column: column})
	}
	return values
}

func explainRow(ctx context.Context, a *app, q explain.Question) error {
	j, file, err := a.jobs().find(ctx, q.Given)
	if err != nil {
		return err
	}
	if err := a.requireWorkersCluster(ctx, j, reading); err != nil {
		return err
	}
	env, err := a.env()
	if err != nil {
		return err
	}
	if q.Runs, err = runsOf(ctx, a, j); err != nil {
		a.say("warning: the job's runs are left out: %v", err)
	}
	q.Job = j
	report, err := explain.Row(ctx, env, q)
	if mistake, ok := errors.AsType[*job.Mistake](err); ok && mistake.Field == "" { // it is in the key that was typed
		return usageError{err}
	}
	if err != nil {
		return locate(file, err)
	}
	if err := printExplanation(a, report); err != nil || report.State.IsRight() {
		return err
	}
	return errAttention
}

func runsOf(ctx context.Context, a *app, j job.Job) (*explain.Runs, error) {
	ctx, cancel := context.WithTimeout(ctx, longTimeout)
	defer cancel()
	reader, err := a.statusReader(ctx)
	if err != nil {
		return nil, err
	}
	s, err := reader.Of(ctx, j)
	if err != nil {
		return nil, err
	}
	runs := &explain.Runs{Running: s.Running != nil, Problems: s.Problems}
	if s.LastSuccess != nil {
		runs.Succeeded = s.LastSuccess.Time
		runs.Success = s.LastSuccess.Result
	}
	if s.NextRun != nil {
		runs.Next = *s.NextRun
	}
	switch s.State {
	case status.Failing:
		runs.Failure = s.LastFailure.Error
	case status.Paused:
		runs.Paused = s.Schedules[0].ID
	}
	return runs, nil
}

func printExplanation(a *app, report *explain.Report) error {
	var next []string
	for _, words := range report.Next {
		next = append(next, schedules.Quote(words))
	}
	if a.json {
		return a.printJSON(struct {
			*explain.Report
			Commands []string `json:"next"`
		}{report, next})
	}
	subject := string(report.Key)
	if report.Key == nil {
		subject = report.ID
	}
	a.line("%s %s: %s", report.Job, subject, strings.ReplaceAll(string(report.State), "_", " "))
	if report.ID != "" && (report.Key != nil || report.State != explain.Absent) {
		a.line("Its id in %s is %s.", report.Index, report.ID)
	}
	if len(report.Fields) > 0 {
		table := tabwriter.NewWriter(a.out, 0, 0, 2, ' ', 0)
		fmt.Fprintln(table, "\nFIELD\tSOURCE\tINDEX")
		for _, field := range report.Fields {
			fmt.Fprintf(table, "%s\t%s\t%s\n", status.Printable(field.Name), shownValue(field.Source), shownValue(field.Index))
		}
		if err := table.Flush(); err != nil {
			return err
		}
	}
	a.line("")
	a.line("%s", report.Why)
	if len(next) > 0 {
		a.line("Type:")
	}
	for _, command := range next {
		a.line("  %s", command)
	}
	return nil
}

func shownValue(value jsontext.Value) string {
	if value == nil {
		return "(no such field)"
	}
	return status.Printable(run.Clip(string(value), shownBytes))
}
