package status

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"

	"trino2es/internal/run"
)

// PrintHistory writes a line for each run. Runs in a row that changed nothing, for one reason, share a line.
func PrintHistory(out io.Writer, history []Past) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "STARTED\tKIND\tOUTCOME\tTOOK\tROWS\tWRITTEN\tDELETED\tREJECTED\tCOMPARED, OR WHY IT FAILED")
	for len(history) > 0 {
		p := history[0]
		alike := 1
		for alike < len(history) && p.repeats(history[alike]) {
			alike++
		}
		outcome, note := p.outcome()
		if alike > 1 {
			note += fmt.Sprintf(" (and %s more like it, back to %s)", run.Number(int64(alike-1)), timestamp(history[alike-1].Started))
		}
		counts := []string{run.Number(p.Rows), run.Number(p.Written), run.Number(p.Deleted), run.Number(p.Rejected)}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\n",
			timestamp(p.Started), p.kind(), outcome, took(p.Seconds), strings.Join(counts, "\t"), Printable(note))
		history = history[alike:]
	}
	return table.Flush()
}

func (p Past) repeats(other Past) bool {
	outcome, note := p.outcome()
	otherOutcome, otherNote := other.outcome()
	return p.Written+p.Deleted+other.Written+other.Deleted == 0 &&
		p.kind() == other.kind() && outcome == otherOutcome && note == otherNote && p.Rows == other.Rows && p.Rejected == other.Rejected
}

func (p Past) kind() string {
	if p.Kind == run.Verify { // a verify without --repair is a dry run, and is not listed
		return "repair"
	}
	return Printable(string(cmp.Or(p.Kind, run.Sync)))
}

func (p Past) outcome() (word, note string) {
	switch {
	case p.Status == run.Failed:
		return "failed", p.Error
	case p.Skipped != "":
		return "skipped", p.Skipped
	case len(p.LeftWrong()) > 0:
		return "attention", strings.Join(p.LeftWrong(), "; ")
	case p.NeedsAttention():
		return "attention", compared(p.Comparison)
	}
	return "ok", compared(p.Comparison)
}

func took(seconds float64) string {
	if seconds < 60 {
		return fmt.Sprintf("%.1fs", seconds)
	}
	return span(time.Duration(seconds) * time.Second)
}
