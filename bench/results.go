package main

import (
	"fmt"
	"math"
	"slices"
)

// The names of runs, as the report shows them.
const (
	ceilingLoad = "Ceiling"
	bentoLoad   = "Bento, full load"
	bentoRerun  = "Bento, rerun"
	fullLoad    = "trino2es, full load"
	largeLoad   = "trino2es, 100 KB documents"
	crowdedLoad = "trino2es, backfill beside 30 jobs"
)

const growthPageBy = "shipdate"

func changedRun(share float64) string {
	if share == 0 {
		return "trino2es, nothing changed"
	}
	return fmt.Sprintf("trino2es, %g%% changed", 100*share)
}

func growthRuns(pageBy string) [2]string {
	name := "trino2es, line items"
	if pageBy != "" {
		name += " with page_by"
	}
	return [2]string{name, name + ", ten times as many"}
}

// sample is one run. A figure that does not apply to it is zero.
type sample struct {
	seconds, cpuSeconds, megabytes, worstDelay float64
	// writes are counted by the search server, and rowsRead by Trino.
	rows, changed, writes, rowsRead int64
}

// results are the samples by the name of the run.
type results map[string][]sample

// median is NaN for a run that was not made, and so is every ratio with it.
func (r results) median(name string, figure func(sample) float64) float64 {
	var values []float64
	for _, s := range r[name] {
		values = append(values, figure(s))
	}
	if len(values) == 0 {
		return math.NaN()
	}
	slices.Sort(values)
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}

func (r results) highest(name string, figure func(sample) float64) float64 {
	highest := math.NaN()
	for i, s := range r[name] {
		if i == 0 || figure(s) > highest {
			highest = figure(s)
		}
	}
	return highest
}

func (r results) seconds(name string) float64 {
	return r.median(name, func(s sample) float64 { return s.seconds })
}

func (r results) cpuPerMillion(name string) float64 {
	return r.median(name, func(s sample) float64 { return s.cpuSeconds / float64(s.rows) * 1e6 })
}

// megabytes is the highest of the repeats, as it is held against a bound. It is NaN where there is no /proc.
func (r results) megabytes(name string) float64 {
	if peak := r.highest(name, func(s sample) float64 { return s.megabytes }); peak > 0 {
		return peak
	}
	return math.NaN()
}

func (r results) needlessWrites(name string) float64 {
	return r.highest(name, func(s sample) float64 { return float64(s.writes - s.changed) })
}

// breakEven is the share of changed rows at which a run takes as long as a full load, on the line
// between the two nearest measurements. It is infinite if no run took that long.
func (r results) breakEven() float64 {
	full := r.seconds(fullLoad)
	var lastShare, lastSeconds float64
	for _, share := range changedShares {
		seconds := r.seconds(changedRun(share))
		switch {
		case math.IsNaN(seconds) && share < 1:
			continue
		case !(seconds < full):
			return lastShare + (share-lastShare)*(full-lastSeconds)/(seconds-lastSeconds)
		}
		lastShare, lastSeconds = share, seconds
	}
	return math.Inf(1)
}
