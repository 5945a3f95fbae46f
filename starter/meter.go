package main

import (
	"fmt"
	"io"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"trino2es/internal/run"
)

const plainInterval = 5 * time.Second

// meter shows a run's progress: as a bar on a terminal, and elsewhere as a line now and then.
type meter struct {
	out      io.Writer
	terminal bool
	bar      *progressbar.ProgressBar
	lastLine time.Time
	// The rate is measured from the first report that has rows left, as the rows that the survey found unchanged took no time.
	since     time.Time
	sinceRows int64
}

func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

func newMeter(out io.Writer) *meter {
	return &meter{out: out, terminal: isTerminal(out), lastLine: time.Now()}
}

func (m *meter) show(p run.Progress) {
	text := m.describe(p)
	if !m.terminal {
		if time.Since(m.lastLine) >= plainInterval {
			m.lastLine = time.Now()
			fmt.Fprintln(m.out, text)
		}
		return
	}
	if m.bar == nil {
		m.bar = progressbar.NewOptions(1000, progressbar.OptionSetWriter(m.out), progressbar.OptionSetWidth(20),
			progressbar.OptionSetPredictTime(false), progressbar.OptionSetElapsedTime(false), progressbar.OptionShowDescriptionAtLineEnd())
	}
	m.bar.Describe(text)
	// A full bar takes no more updates, and the run is not over with its last row.
	_ = m.bar.Set64(min(1000*p.Rows/max(p.TotalRows, 1), 999))
}

func (m *meter) describe(p run.Progress) string {
	if p.TotalRows == 0 || p.Rows >= p.TotalRows {
		return p.Phase
	}
	text := fmt.Sprintf("%s of %s rows", run.Number(p.Rows), run.Number(p.TotalRows))
	if p.Embedded > 0 {
		text += ", " + run.Number(p.Embedded) + " embedded"
	}
	if m.since.IsZero() {
		m.since = time.Now()
		m.sinceRows = p.Rows
	}
	if rate := float64(p.Rows-m.sinceRows) / time.Since(m.since).Seconds(); rate > 0 {
		left := time.Duration(float64(p.TotalRows-p.Rows)/rate+1) * time.Second
		text += fmt.Sprintf(", %s a second, %s left", run.Number(int64(rate)), left)
	}
	return text
}

func (m *meter) say(format string, args ...any) {
	m.close()
	fmt.Fprintf(m.out, format+"\n", args...)
}

func (m *meter) close() {
	if m.bar != nil {
		_ = m.bar.Clear() // a terminal that takes no output has nothing to clear
	}
}
