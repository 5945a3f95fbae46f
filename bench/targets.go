package main

import (
	"fmt"
	"math"
	"slices"

	"trino2es/internal/run"
)

// target is a bound on a figure.
type target struct {
	words string
	bound float64
	holds func(value float64) bool
}

func atLeast(n float64) target { return target{"at least", n, func(v float64) bool { return v >= n }} }
func atMost(n float64) target  { return target{"at most", n, func(v float64) bool { return v <= n }} }

type finding struct {
	measure string
	value   float64
	target  target
}

// findings holds the figures against their targets. It leaves out what needs a run that was not made.
func (r results) findings() []finding {
	all := slices.Concat(r.standardFindings(), r.unprunedFindings(), r.tenfoldFindings(), r.moreFindings(), r.tickFindings(),
		r.joinFindings(), r.latencyFindings(), r.lakeFindings(), r.vectorFindings())
	return slices.DeleteFunc(all, func(f finding) bool { return math.IsNaN(f.value) })
}

func (r results) standardFindings() []finding {
	full := r.seconds(fullLoad)
	return []finding{
		{"Full load: speed as a share of the ceiling's", r.seconds(ceilingLoad) / full, atLeast(0.68)},
		{"Full load: times as fast as Spark", r.seconds(sparkLoad) / full, atLeast(1.1)},
		{"Full load: times as fast as Bento", r.seconds(bentoLoad) / full, atLeast(2.2)},
		{"Full load: the worker's processor seconds for a million rows", r.median(fullLoad, cpuSecondsPerMillion), atMost(4.5)},
		{"Full load: the worker's processor time as a share of Spark's", r.ratio(fullLoad, sparkLoad, cpuSeconds), atMost(0.4)},
		{"Full load: the worker's peak memory, MB", r.megabytes(fullLoad), atMost(110)},
		{"Every row changed: times as long as overwriting without comparing", r.seconds(changedRun(1)) / r.seconds(blindRun), atMost(1.3)},
		{"Idle run: times as fast as Spark's rerun", r.seconds(sparkRerun) / r.seconds(idleRun), atLeast(100)},
		{"Idle run: rows that Trino read", r.highest(idleRun, rowsRead), atMost(0)},
		{"An hour's ticks: share of the time of 60 of Spark's reruns", r.seconds(hourRun) / (hourTicks * r.seconds(sparkRerun)),
			atMost(0.01)},
	}
}

func (r results) unprunedFindings() []finding {
	reads := func(title, load, comparison string) []finding {
		return []finding{
			{title + ": times that a load read the table", r.highest(load, tableReads), atMost(3.1)},
			{title + ": times that a full comparison read it", r.highest(comparison, tableReads), atMost(1.1)},
		}
	}
	return slices.Concat(
		reads("`page_by` that cannot prune", unprunedLoad, unprunedComparison),
		reads("`page_by` that cannot prune, more rows", largerUnprunedLoad, largerUnprunedComparison))
}

func (r results) tenfoldFindings() []finding {
	growth := func(title, small, large string) []finding {
		return []finding{
			{title + ": times as long", r.seconds(large) / r.seconds(small), atMost(11)},
			{title + ": times the memory", r.megabytes(large) / r.megabytes(small), atMost(1.3)},
		}
	}
	return slices.Concat(
		growth("Ten times the rows", fullLoad, tenfoldLoad),
		growth("Ten times the rows, with `page_by`", pagedLoad, tenfoldMonthlyLoad))
}

func (r results) moreFindings() (findings []finding) {
	const memoryBound = 190
	for _, change := range []string{"update", "delete"} {
		few, many := dayRun(80, change), dayRun(800, change)
		findings = append(findings,
			finding{"A day's " + change + ": share of the table that Trino read", r.highest(few, tableReads), atMost(0.1)},
			finding{"A day's " + change + " among ten times the partitions: times as long", r.seconds(many) / r.seconds(few), atMost(1.5)})
	}
	return append(findings, []finding{
		{"1,000 rows appended: share of the table that Trino read", r.highest(appendRun, tableReads), atMost(0.05)},
		{"80 indices: times as long as one index", r.seconds(splitLoad) / r.seconds(unsplitLoad), atMost(1.5)},
		{"80 indices: peak memory, MB", r.megabytes(splitLoad), atMost(memoryBound)},
		{"80 indices, idle: rows that Trino read", r.highest(splitIdle, rowsRead), atMost(0)},
		{"100 KB documents: peak memory, MB", r.megabytes(largeLoad), atMost(memoryBound)},
		{"Beside a backfill: seconds until a new row is searchable, at worst", r.highest(crowdedLoad, worstDelay),
			atMost(2 * crowdEvery.Seconds())},
		{"`status` of ten times the jobs: times as long", r.seconds(statusOfMany) / r.seconds(statusOfFew), atMost(10)},
	}...)
}

func (r results) tickFindings() (findings []finding) {
	for _, s := range r[idleFleet] {
		title := fmt.Sprintf("%d idle jobs for %g minutes: ", s.Rows, s.Seconds/60)
		findings = append(findings,
			finding{title + "ticks missed", float64(s.Ticks.Missed), atMost(0)},
			finding{title + "ticks that were not idle", float64(s.Ticks.NotIdle), atMost(0)},
			finding{title + "the most queries in Trino at once", float64(s.Ticks.MostQueries), atMost(statedQueries)},
			finding{title + "the worst lag, seconds", s.Ticks.WorstLag, atMost(120)})
	}
	return findings
}

func (r results) joinFindings() (findings []finding) {
	add := func(measure, name, other string, figure func(sample) float64, bound float64) {
		findings = append(findings, finding{measure, r.ratio(name, other, figure), atMost(bound)})
	}
	full := joinRun(plainLayout, allCompared)
	for _, change := range smallChanges {
		name := joinRun(plainLayout, change.words)
		add("After "+change.words+": share of a full comparison's processor time, in statements", name, full, statementSeconds, 0.35)
		add("After "+change.words+": the same in all of Trino", name, full, trinoSeconds, 0.35)
	}
	for _, change := range smallChanges {
		large, small := joinRun(tenfoldLayout, change.words), joinRun(rangedLayout, change.words)
		add("After "+change.words+", with ten times the data: times as long", large, small, seconds, 2)
	}
	aged, young := joinRun(agedLayout, oneCustomer.words), joinRun(youngLayout, oneCustomer.words)
	add("After 1,000 commits: times as long as after 10", aged, young, seconds, 1.3)
	add("After 1,000 commits: times the processor time in all of Trino", aged, young, trinoSeconds, 1.3)
	for _, change := range wideChanges {
		name, unfollowed := joinRun(plainLayout, change.words), unfollowedRun(change)
		add("After "+change.words+": times as long as following nothing", name, unfollowed, seconds, 1.3)
		add("After "+change.words+": times the processor time in all of Trino", name, unfollowed, trinoSeconds, 1.3)
	}
	return findings
}

func (r results) latencyFindings() []finding {
	const share = ", as a share of that at " + earlierRelease
	return []finding{
		{"One table: the most statements in a run", r.highest(tableLatency, statements), atMost(6)},
		{"One table: time until found" + share, r.ratio(tableLatency, earlierTableLatency, seconds), atMost(0.5)},
		{"One table: time until the run ended" + share, r.ratio(tableLatency, earlierTableLatency, runSeconds), atMost(0.5)},
	}
}

func (r results) lakeFindings() []finding {
	shares := func(layout, change, fullLayout string, bound float64) []finding {
		name, full := joinRun(layout, change), joinRun(fullLayout, allCompared)
		return []finding{
			{name + ": share of a full comparison's processor time, in statements", r.ratio(name, full, statementSeconds), atMost(bound)},
			{name + ": the same in all of Trino", r.ratio(name, full, trinoSeconds), atMost(bound)},
		}
	}
	always := func(change, words string, compared ...run.Compared) finding {
		name := joinRun(postgresLayout, change)
		var share float64
		for _, s := range r[name] {
			if slices.Contains(compared, s.Comparison.Compared) {
				share++
			}
		}
		return finding{name + ": share of the runs that compared " + words, share / float64(len(r[name])), atLeast(1)}
	}
	tableRows := func(s sample) float64 { return float64(s.RowsRead - s.MetadataRows) }
	idleDelta, changedPostgres := joinRun(deltaLayout, noChange), joinRun(postgresLayout, postgresChange)
	return slices.Concat(
		[]finding{{idleDelta + ": rows that Trino read, its metadata aside", r.highest(idleDelta, tableRows), atMost(0)}},
		shares(hiveLayout, noChange, hiveLayout, 0.15),
		shares(deltaLayout, partitionChange, deltaLayout, 0.35),
		shares(feedLayout, partitionChange, deltaLayout, 0.35),
		shares(hiveLayout, partitionChange, hiveLayout, 0.35),
		[]finding{
			always(noChange, "nothing", run.ComparedNothing),
			always(partitionChange, "keys or ranges", run.ComparedKeys, run.ComparedRanges),
			{changedPostgres + ": the fewest documents that the next run wrote", r.sorted(changedPostgres, writes)[0], atLeast(1)},
		})
}

func (r results) vectorFindings() []finding {
	return []finding{
		{"A load's rate as a share of the model's alone", r.ratio(modelCeiling, modelLoad, seconds), atLeast(0.9)},
		{"1,536 dimensions: the worker's peak memory, MB", r.megabytes(wideLoad), atMost(200)},
	}
}
