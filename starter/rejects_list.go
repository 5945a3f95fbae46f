package main

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"trino2es/internal/connect"
	"trino2es/internal/job"
	"trino2es/internal/rejects"
	"trino2es/internal/run"
)

// errEnough ends a listing at its limit.
var errEnough = errors.New("enough")

// rejectList prints dead letters as they are read, since there may be millions.
type rejectList struct {
	*app
	byCause bool
	cause   string
	limit   int64

	job   job.Job
	store *rejects.Store
}

func rejectsListCommand(a *app) *cobra.Command {
	l := &rejectList{app: a}
	command := &cobra.Command{
		Use:   "list JOB",
		Short: "List a job's rejected rows, and count them by cause",
		Example: `  trino2es rejects list orders --by-cause
  trino2es rejects list orders --cause 'field [price]' --limit 10
  trino2es rejects list orders --json > rejected.json`,
		Args: cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) (err error) {
			if l.limit < 0 {
				return usagef("--limit must be zero or more")
			}
			if l.job, _, err = a.jobs().findAsRun(command.Context(), args[0]); err != nil {
				return err
			}
			if err := a.requireWorkersCluster(command.Context(), l.job, reading); err != nil {
				return err
			}
			return a.withCluster(command.Context(), l.job, func(cluster connect.Cluster) error {
				l.store = cluster.DeadLetters(l.job)
				if a.json && !l.byCause {
					return l.streamJSON(command.Context())
				}
				return l.print(command.Context())
			})
		},
	}
	command.Flags().BoolVar(&l.byCause, "by-cause", false, "show each cause with its count and one row, in place of every row")
	command.Flags().StringVar(&l.cause, "cause", "", "take only the rows whose cause or reason has this `text` in it")
	command.Flags().Int64Var(&l.limit, "limit", 0, "list at most `N` rows; the counts still cover all")
	return command
}

func (l *rejectList) each(ctx context.Context, visit func(rejects.DeadLetter) error) error {
	wanted := strings.ToLower(l.cause)
	return l.store.Each(ctx, func(letter rejects.DeadLetter) error {
		if strings.Contains(strings.ToLower(letter.Cause+"\n"+letter.Reason), wanted) {
			return visit(letter)
		}
		return nil
	})
}

func (l *rejectList) streamJSON(ctx context.Context) error {
	out := jsontext.NewEncoder(l.out, jsontext.WithIndent("  "))
	if err := out.WriteToken(jsontext.BeginArray); err != nil {
		return err
	}
	var count int64
	err := l.each(ctx, func(letter rejects.DeadLetter) error {
		if count++; l.limit > 0 && count > l.limit {
			return errEnough
		}
		l.printed = true
		return json.MarshalEncode(out, letter)
	})
	if err != nil && !errors.Is(err, errEnough) {
		return err
	}
	return out.WriteToken(jsontext.EndArray)
}

func (l *rejectList) print(ctx context.Context) error {
	var count int64
	groups := rejects.Groups{}
	err := l.each(ctx, func(letter rejects.DeadLetter) error {
		groups.Add(letter)
		if count++; !l.byCause && (l.limit == 0 || count <= l.limit) {
			l.printLetter("", letter)
		}
		return nil
	})
	if err != nil {
		return err
	}
	if l.json {
		return l.printJSON(groups.Sorted())
	}
	for _, group := range groups.Sorted() {
		if l.line("%s: %s", counted(group.Count, "row"), group.Cause); l.byCause {
			l.printLetter("  ", group.Example)
		}
	}
	l.line("%s: dead letters: %s", l.job.Name, run.Number(count))
	return nil
}

func (l *rejectList) printLetter(indent string, letter rejects.DeadLetter) {
	l.line("%s%s  %s", indent, letter.ID, letter.Key)
	l.line("%s  %s", indent, letter.Reason)
	l.line("%s  %s", indent, run.Clip(string(letter.Row), 1000))
	l.line("%s  %s in run %s", indent, letter.Time.Format(time.RFC3339), letter.RunID)
}
