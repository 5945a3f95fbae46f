package schedules

import (
	"cmp"
	"fmt"
	"strings"

	"trino2es/internal/run"
)

const (
	maxShownLines = 20
	maxShownBytes = 200
)

// String gives the step as lines for a person.
func (s Step) String() string {
	detail := s.When
	if s.Paused {
		detail += ", paused"
	}
	switch s.Action {
	case Orphan:
		detail += "; no file asks for it, and --prune would delete it"
	case Kept:
		detail += "; it was applied with " + describeVars(s.otherVars)
	case Unread:
		detail = "it stays as it is"
	case Unscheduled:
		detail = "its file has no schedule"
	}
	var text strings.Builder
	fmt.Fprintf(&text, "%-11s %s (%s)\n", s.Action, s.Job, detail)
	for _, change := range s.Changes {
		for _, line := range change.lines() {
			fmt.Fprintf(&text, "%14s%s\n", "", line)
		}
	}
	for _, warning := range s.Warnings {
		fmt.Fprintf(&text, "%14swarning: %s\n", "", warning)
	}
	return text.String()
}

// lines shows a short value in place, and of a long one the part that differs.
func (c Change) lines() []string {
	if both := c.From + c.To; len(both) <= 80 && !strings.Contains(both, "\n") {
		return []string{fmt.Sprintf("%s: %s -> %s", c.Field, cmp.Or(c.From, "(none)"), cmp.Or(c.To, "(none)"))}
	}
	from, to := strings.Split(c.From, "\n"), strings.Split(c.To, "\n")
	for len(from) > 0 && len(to) > 0 && from[0] == to[0] {
		from, to = from[1:], to[1:]
	}
	for len(from) > 0 && len(to) > 0 && from[len(from)-1] == to[len(to)-1] {
		from, to = from[:len(from)-1], to[:len(to)-1]
	}
	lines := []string{c.Field + ":"}
	add := func(sign, whole string, side []string) {
		if whole == "" {
			return
		}
		for _, line := range side[:min(len(side), maxShownLines)] {
			lines = append(lines, sign+" "+run.Clip(line, maxShownBytes))
		}
		if more := len(side) - maxShownLines; more > 0 {
			lines = append(lines, fmt.Sprintf("%s … and %d more lines", sign, more))
		}
	}
	add("-", c.From, from)
	add("+", c.To, to)
	return lines
}

// Tally sums a plan up in one line.
func Tally(steps []Step, dryRun bool) string {
	count := map[Action]int{}
	for _, step := range steps {
		count[step.Action]++
	}
	format := "%d created, %d updated, %d deleted, %d unchanged."
	if dryRun {
		format = "Dry run: %d to create, %d to update, %d to delete, %d unchanged."
	}
	return fmt.Sprintf(format, count[Create], count[Update], count[Delete], count[Unchanged])
}
