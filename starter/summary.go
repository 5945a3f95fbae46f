package main

import (
	"fmt"
	"strings"

	"trino2es/internal/run"
	"trino2es/starter/internal/status"
)

// report prints a completed run's result, and decides whether a person should look at it.
func (l *launch) report(result run.Result) error {
	if err := l.print(result); err != nil {
		return err
	}
	if result.NeedsAttention() {
		return errAttention
	}
	return nil
}

func (l *launch) print(result run.Result) error {
	if l.app.json {
		return l.app.printJSON(result)
	}
	line := func(format string, args ...any) {
		fmt.Fprintln(l.app.out, status.Printable(fmt.Sprintf(format, args...)))
	}
	if result.Kind == run.Rollback {
		printRollback(line, result)
		return nil
	}
	n := run.Number
	if result.DryRun {
		printPreview(line, result.Rebuild)
	}
	if result.Kind == run.Verify {
		line("%s: %s rows compared: %s missing, %s different, %s extra",
			result.Job, n(result.Rows), n(result.Missing), n(result.Different), n(result.Extra))
	}
	switch {
	case !result.DryRun:
		line("%s: %s", result.Job, result.Summary())
	case result.Kind != run.Verify:
		line("%s, dry run: %s rows: %s would be written, %s unchanged, %s rejected; %s would be deleted",
			result.Job, n(result.Rows), n(result.Written), n(result.Unchanged), n(result.Rejected), n(result.Deleted))
	}
	if result.DryRun && result.Embedded > 0 {
		line("  texts that would be embedded: %s", n(result.Embedded))
	}
	line("  %.1f s; %d of %d pages skipped", result.Seconds, result.PagesSkipped, result.Pages)
	printServers(line, result.Servers)
	if result.Kind == run.Sync && result.Compared != "" {
		line("  %s", result.Sentence())
	}
	if result.Cursor != nil {
		line("  cursor: %s", *result.Cursor)
	}
	for _, s := range result.Samples {
		line("  %s: %s", strings.ReplaceAll(s.Sort, "_", " "), strings.TrimSpace(strings.Join([]string{s.ID, s.Key, s.Reason}, " ")))
	}
	for _, warning := range result.Warnings {
		line("  warning: %s", warning)
	}
	for _, flaw := range result.Flaws {
		line("  wrong: %s", flaw)
	}
	if result.Refused()+result.Owed > 0 && !result.DryRun {
		line("See the rejected rows with `trino2es rejects list %s`.", result.Job)
	}
	return nil
}
