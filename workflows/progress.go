package workflows

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"go.temporal.io/sdk/workflow"

	"trino2es/internal/job"
	"trino2es/internal/run"
)

// enter notes what the run is doing, for the query and the Web UI.
func (r *runner) enter(ctx workflow.Context, phase string) {
	r.phase = phase
	r.now = workflow.Now(ctx)
	workflow.SetCurrentDetails(ctx, describeProgress(r.progress()))
}

func (r *runner) progress() run.Progress {
	s := r.state
	p := run.Progress{
		Job:          s.Result.Job,
		Kind:         s.Result.Kind,
		Phase:        r.phase,
		Started:      s.Started,
		TotalRows:    s.TotalRows,
		Counts:       s.Result.Counts,
		SettledRows:  s.Result.Rows,
		Pages:        s.Result.Pages,
		PagesDone:    s.PagesDone,
		PagesSkipped: s.Result.PagesSkipped,
	}
	p.Samples = nil
	for _, page := range r.running {
		p.Add(page.counts)
	}
	if fetched := s.Fetched + p.Rows - p.SettledRows; fetched > 0 && len(r.running) > 0 && p.TotalRows > p.Rows {
		p.SecondsLeft = 1 + int64(r.now.Sub(s.Fetching).Seconds()*float64(p.TotalRows-p.Rows)/float64(fetched))
	}
	return p
}

// Summary is the line that the Web UI shows for a job's workflows.
func Summary(j job.Job) string {
	return escape(run.Clip(j.Name, 60)) + " → " + escape(run.Clip(j.Index, 60))
}

// Details shows a job's query in the Web UI. Indenting makes it code, whatever it holds.
func Details(j job.Job) string {
	lines := strings.FieldsFunc(run.Clip(j.Query, 1000), func(c rune) bool { return c == '\n' || c == '\r' })
	return "    " + strings.Join(lines, "\n    ")
}

func describeProgress(p run.Progress) string {
	text := "**" + strings.ToUpper(p.Phase[:1]) + p.Phase[1:] + "**"
	if p.TotalRows == 0 {
		return text
	}
	text += fmt.Sprintf(": %d%% of %s rows", min(100*p.Rows/p.TotalRows, 100), run.Number(p.TotalRows))
	if p.SecondsLeft > 0 {
		text += fmt.Sprintf(", about %s left", time.Duration(p.SecondsLeft)*time.Second)
	}
	return fmt.Sprintf("%s\n\n%s\n\nPages: %d done and %d skipped, of %d", text, p.Summary(), p.PagesDone, p.PagesSkipped, p.Pages)
}

func describeEnd(result run.Result) string {
	switch {
	case result.Skipped != "":
		return "**Skipped**: " + escape(result.Skipped)
	case result.Status == run.Failed:
		return "**Failed**: " + escape(result.Error) + "\n\n" + result.Summary()
	}
	text := "**Completed**\n\n" + result.Summary()
	if result.Compared != "" {
		text += "\n\n" + escape(result.Sentence())
	}
	for _, remark := range slices.Concat(result.Flaws, result.Warnings) {
		text += "\n\n" + escape(remark)
	}
	return text
}

// codeSpan takes the place of escape in a step's summary, where the Web UI's timeline would show escape's
// backslashes.
func codeSpan(text string) string {
	return "`" + strings.NewReplacer("`", "'", "\n", " ", "\r", " ").Replace(text) + "`"
}

// escape keeps users' text from being read as Markdown, HTML or a link.
func escape(text string) string {
	var out strings.Builder
	for _, c := range text {
		switch {
		case c < ' ':
			c = ' '
		case strings.ContainsRune("\\`*_[]()<>#!|~&:@.", c):
			out.WriteByte('\\')
		}
		out.WriteRune(c)
	}
	return out.String()
}
