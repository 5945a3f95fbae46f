package status

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"

	"trino2es/internal/run"
	"trino2es/starter/internal/schedules"
)

const (
	none    = "-"
	unknown = "unknown"
)

// PrintTable writes a line for each job, and under them what is wrong with any.
func PrintTable(out io.Writer, jobs []Job, now time.Time) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "JOB\tSTATE\tLAST SUCCESS\tROWS\tWRITTEN\tDELETED\tREJECTED\tLAG\tSKIPPED TICKS\tNEXT RUN\tCOMPARED")
	var notes []string
	for _, j := range jobs {
		success := "none"
		counts := []string{none, none, none, none}
		lag := unknown
		skipped := none
		next := none
		if j.LastSuccess != nil {
			success = span(now.Sub(j.LastSuccess.Time)) + " ago"
			if r := j.LastSuccess.Result; r != nil {
				counts = []string{run.Number(r.Rows), run.Number(r.Written), run.Number(r.Deleted), run.Number(r.Rejected)}
			}
		}
		if j.AsOf != nil {
			lag = span(now.Sub(*j.AsOf))
		}
		if len(j.Schedules) > 0 {
			var ticks int64
			for _, s := range j.Schedules {
				ticks += s.SkippedTicks + s.MissedTicks
			}
			skipped = run.Number(ticks)
		}
		if j.NextRun != nil {
			next = "in " + span(j.NextRun.Sub(now))
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\t%s\t%s\n",
			Printable(j.Name), j.stateText(), success, strings.Join(counts, "\t"), lag, skipped, next, compared(j.Comparison))

		note := func(text string) { notes = append(notes, Printable(j.Name+": "+text)) }
		if j.State == Failing {
			note("failed " + span(now.Sub(j.LastFailure.Time)) + " ago: " + j.LastFailure.Error)
		}
		if j.Owed > 0 {
			note(j.rejectedText())
		}
		if j.Running != nil {
			note("running " + j.Running.text(now))
		}
		for _, problem := range slices.Concat(j.Flaws, j.Problems) {
			note(problem)
		}
	}
	if len(notes) > 0 {
		fmt.Fprintf(table, "\n%s\n", strings.Join(notes, "\n"))
	}
	return table.Flush()
}

// PrintJob writes all that is known of one job. link gives a run's page in the Web UI, or nothing.
func PrintJob(out io.Writer, j Job, now time.Time, link func(workflowID, runID string) string) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	line := func(label, text string) {
		if text != "" {
			fmt.Fprintf(table, "%s\t%s\n", label, Printable(text))
		}
	}
	ago := func(t time.Time) string { return span(now.Sub(t)) + " ago (" + timestamp(t) + ")" }

	line("Job", j.Name)
	line("State", j.stateText())
	asOf := unknown
	if j.AsOf != nil {
		asOf = ago(*j.AsOf)
	}
	line("Right as of", asOf)
	if j.Owed > 0 {
		line("Problem", j.rejectedText())
	}
	for _, problem := range slices.Concat(j.Flaws, j.Problems) {
		line("Problem", problem)
	}
	for _, s := range j.Schedules {
		line("Schedule", fmt.Sprintf("%s (id %s, task queue %s)", s.When, s.ID, s.TaskQueue))
		if s.Paused {
			line("Paused", cmp.Or(s.Note, "yes"))
		}
		line("Skipped ticks", fmt.Sprintf("%s while a run went on, %s while Temporal was down",
			run.Number(s.SkippedTicks), run.Number(s.MissedTicks)))
	}
	if j.NextRun != nil {
		line("Next run", "in "+span(j.NextRun.Sub(now))+" ("+timestamp(*j.NextRun)+")")
	}
	if current := j.Running; current != nil {
		line("Running", current.text(now))
		line("", link(current.WorkflowID, current.RunID))
	}
	success := j.LastSuccess
	switch {
	case success == nil:
		line("Last success", "none on record")
	case success.FromIndex:
		line("Last success", ago(success.Time))
		line("", "by the index's record, as Temporal has forgotten the run")
	case success.Result == nil:
		line("Last success", ago(success.Time))
	default:
		line("Last success", ago(success.Time))
		line("", success.Result.Summary())
		line("", success.Result.Servers.String())
		for _, warning := range success.Result.Warnings {
			line("", "warning: "+warning)
		}
		line("", link(success.WorkflowID, success.RunID))
	}
	if j.Compared != "" {
		line("Last compared", compared(j.Comparison))
	}
	if failure := j.LastFailure; failure != nil {
		line("Last error", ago(failure.Time))
		line("", failure.Error)
		line("", link(failure.WorkflowID, failure.RunID))
	}
	return table.Flush()
}

func compared(c run.Comparison) string {
	if c.Compared == "" {
		return none
	}
	return Printable(string(c.Compared) + ": " + c.Because)
}

func (j Job) rejectedText() string {
	list := schedules.Quote([]string{"trino2es", "rejects", "list", j.Name})
	return fmt.Sprintf("rejected rows that are out of the index: %s; see `%s`", run.Number(j.Owed), list)
}

func (j Job) stateText() string {
	text := string(j.State)
	if j.Owed > 0 || len(j.Flaws) > 0 {
		text += ", needs attention"
	}
	if j.Stale {
		text += ", stale"
	}
	if j.Lagging {
		text += ", lagging"
	}
	return text
}

func (c Current) text(now time.Time) string {
	text := "for " + span(now.Sub(c.Started))
	if p := c.Progress; p == nil {
		text += "; no worker reports its progress"
	} else {
		text += fmt.Sprintf(" (%s, %s)", p.Kind, p.Phase)
		if p.Pages > 0 {
			text += fmt.Sprintf(": %s of %s rows, %d of %d pages", run.Number(p.Rows), run.Number(p.TotalRows), p.PagesDone, p.Pages)
		}
		if p.SecondsLeft > 0 {
			text += ", about " + span(time.Duration(p.SecondsLeft)*time.Second) + " left"
		}
	}
	if c.Retrying != "" {
		text += "; trying again after: " + c.Retrying
	}
	return text
}

// span writes a duration in its two largest units.
func span(d time.Duration) string {
	s := int64(max(d, 0) / time.Second)
	switch {
	case s < 60:
		return fmt.Sprintf("%ds", s)
	case s < 60*60:
		return fmt.Sprintf("%dm%02ds", s/60, s%60)
	case s < 24*60*60:
		return fmt.Sprintf("%dh%02dm", s/3600, s/60%60)
	}
	return fmt.Sprintf("%dd%02dh", s/86400, s/3600%24)
}

func timestamp(t time.Time) string { return t.UTC().Format(time.RFC3339) }

// Printable keeps data and a server's words on one line, and from steering the terminal.
func Printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text)
}
