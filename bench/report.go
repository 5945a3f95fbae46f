package main

import (
	"fmt"
	"math"
	"runtime"
	"slices"
	"strings"

	"trino2es/internal/run"
)

// report is Markdown: the runs, and then the targets.
func (r results) report() string {
	if len(r) == 0 {
		return ""
	}
	var tables []string
	if r.hasAny(runs) {
		tables = append(tables, r.runsTable())
	}
	if names := slices.Concat(joinRuns(), lakeRuns()); r.hasAny(names) {
		tables = append(tables, r.costsTable(names))
	}
	if r.hasAny(latencyRuns) {
		tables = append(tables, r.latencyTable())
	}
	return strings.Join(append(tables, r.targetsTable()), "\n")
}

func (r results) hasAny(names []string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return len(r[name]) > 0 })
}

// spread is empty for a run that was made once.
func (r results) spread(name string) string {
	times := r.sorted(name, seconds)
	if len(times) == 1 {
		return ""
	}
	return figure(times[0]) + " to " + figure(times[len(times)-1])
}

// table has a row for each of the runs that was made: its name, its rows, its repeats, and then its cells.
// heading and alignment are for all of those columns.
func (r results) table(names []string, heading, alignment string, cells func(name string) []string) string {
	var t strings.Builder
	fmt.Fprintf(&t, "| %s |\n|%s|\n", heading, alignment)
	for _, name := range names {
		if samples := r[name]; len(samples) > 0 {
			fmt.Fprintf(&t, "| %s | %s | %d | %s |\n", name, run.Number(samples[0].Rows), len(samples), strings.Join(cells(name), " | "))
		}
	}
	return t.String()
}

func (r results) medians(name string, columns ...func(sample) float64) (cells []string) {
	for _, column := range columns {
		cells = append(cells, figure(r.median(name, column)))
	}
	return cells
}

func (r results) runsTable() string {
	const heading = "Run | Rows | Repeats | Seconds | Spread | Documents written | Rows Trino read | Processor, s | Peak MB"
	return r.table(runs, heading, "---|--:|--:|--:|--:|--:|--:|--:|--:", func(name string) []string {
		var read string
		// Trino is asked only about the queries of a worker that had nothing else to do.
		if strings.HasPrefix(name, "trino2es") && name != crowdedLoad {
			read = figure(r.median(name, rowsRead))
		}
		return []string{
			figure(r.seconds(name)), r.spread(name), figure(r.highest(name, writes)), read,
			optional(r.median(name, cpuSeconds)), optional(r.megabytes(name)),
		}
	})
}

// costsTable says what some runs cost Trino.
func (r results) costsTable(names []string) string {
	const heading = "Run | Rows | Repeats | Compared | Seconds | Spread | Documents written | Rows Trino read | " +
		"Statements | Their processor time, s | All of Trino's, s"
	return r.table(names, heading, "---|--:|--:|---|--:|--:|--:|--:|--:|--:|--:", func(name string) []string {
		var compared []string
		for _, s := range r[name] {
			compared = append(compared, string(s.Comparison.Compared))
		}
		slices.Sort(compared)
		cells := []string{strings.Join(slices.Compact(compared), ", "), figure(r.seconds(name)), r.spread(name)}
		return append(cells, r.medians(name, writes, rowsRead, statements, statementSeconds, trinoSeconds)...)
	})
}

// latencyTable says how long commits took to reach a search.
func (r results) latencyTable() string {
	const heading = "Commit | Rows | Repeats | Seconds until found | 95th percentile | Seconds until the run ended | " +
		"Documents written | Rows Trino read | Statements"
	return r.table(latencyRuns, heading, "---|--:|--:|--:|--:|--:|--:|--:|--:", func(name string) []string {
		cells := []string{figure(r.seconds(name)), figure(r.percentile(name, seconds, 95))}
		return append(cells, r.medians(name, runSeconds, writes, rowsRead, statements)...)
	})
}

func (r results) targetsTable() string {
	var t strings.Builder
	t.WriteString("| Measure | Result | Target | Met |\n|---|--:|---|---|\n")
	for _, f := range r.findings() {
		met := "**no**"
		if f.target.holds(f.value) {
			met = "yes"
		}
		fmt.Fprintf(&t, "| %s | %s | %s %g | %s |\n", f.measure, figure(f.value), f.target.words, f.target.bound, met)
	}
	return t.String()
}

// processorTable says which process the time of each full load went to.
func (r results) processorTable() string {
	var t strings.Builder
	fmt.Fprintf(&t, "| Processor seconds, on %d cores | Elasticsearch | Trino | Temporal | The contender |\n", runtime.NumCPU())
	t.WriteString("|---|--:|--:|--:|--:|\n")
	for _, name := range []string{ceilingLoad, fullLoad, sparkLoad, bentoLoad} {
		t.WriteString("| " + name)
		for _, server := range serverNames {
			fmt.Fprintf(&t, " | %.1f", r.median(name, func(s sample) float64 { return s.Servers[server] }))
		}
		fmt.Fprintf(&t, " | %s |\n", optional(r.median(name, cpuSeconds)))
	}
	return t.String()
}

// headline is the README's table.
func (r results) headline() string {
	row := func(contender, load, few, idle string) string {
		took := func(name string) string {
			if len(r[name]) == 0 {
				return "not measured"
			}
			return figure(r.seconds(name)) + " s"
		}
		peak := figure(math.Round(r.megabytes(load)))
		return fmt.Sprintf("| %s | %s | %s | %s | %s MB |\n", contender, took(load), took(few), took(idle), peak)
	}
	return "| | Full load | 0.1% of the rows changed | Nothing was committed | Peak memory |\n|---|--:|--:|--:|--:|\n" +
		row("trino2es", fullLoad, changedRun(fewChanged), idleRun) +
		row("Spark with elasticsearch-hadoop", sparkLoad, "", sparkRerun) +
		row("Bento", bentoLoad, "", "")
}

// figure keeps three digits, or all of those before the point.
func figure(value float64) string {
	if value >= 100 {
		return run.Number(int64(math.Round(value)))
	}
	return fmt.Sprintf("%.3g", value)
}

func optional(value float64) string {
	if value > 0 {
		return figure(value)
	}
	return ""
}
