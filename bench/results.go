package main

import (
	"fmt"
	"math"
	"slices"

	"trino2es/internal/run"
)

// The names of runs, as the report shows them.
const (
	ceilingLoad        = "Ceiling"
	sparkLoad          = "Spark, full load"
	sparkRerun         = "Spark, rerun"
	bentoLoad          = "Bento, full load"
	fullLoad           = "trino2es, full load"
	idleRun            = "trino2es, idle"
	blindRun           = "Overwriting every row without comparing"
	monthlyLoad        = "trino2es, full load of 80 partitions"
	pagedLoad          = "trino2es, full load of 80 partitions with `page_by`"
	hourRun            = "trino2es, an hour's 60 ticks"
	tenfoldLoad        = "trino2es, ten times the rows"
	tenfoldSparkLoad   = "Spark, ten times the rows"
	tenfoldMonthlyLoad = "trino2es, ten times the rows in 80 partitions"
	unpartitionedLoad  = "trino2es, no partitions, full load"
	appendRun          = "trino2es, no partitions, 1,000 rows appended"
	unsplitLoad        = "trino2es, orders with their month into one index"
	splitLoad          = "trino2es, the same into 80 monthly indices"
	splitIdle          = "trino2es, 80 monthly indices, idle"
	largeLoad          = "trino2es, 100 KB documents"
	crowdedLoad        = "trino2es, backfill beside 30 jobs"
	statusOfFew        = "`status` of some jobs"
	statusOfMany       = "`status` of ten times as many"
	idleFleet          = "Idle jobs that run every minute"
	modelCeiling       = "The model alone"
	modelLoad          = "trino2es, full load with that model"
	wideLoad           = "trino2es, full load with 1,536 dimensions"
)

// The runs of a job whose page_by Trino cannot prune by.
const (
	unprunedLoad             = "trino2es, `page_by` that cannot prune, full load"
	unprunedComparison       = "trino2es, `page_by` that cannot prune, all compared"
	largerUnprunedLoad       = "trino2es, `page_by` that cannot prune, more rows, full load"
	largerUnprunedComparison = "trino2es, `page_by` that cannot prune, more rows, all compared"
)

func changedRun(share float64) string {
	if share == 0 {
		return "trino2es, all compared, none changed"
	}
	return fmt.Sprintf("trino2es, %g%% changed", 100*share)
}

func dayRun(partitions int, change string) string {
	return fmt.Sprintf("trino2es, %d partitions, a day's %s", partitions, change)
}

// How the joined tables are laid out, as the report shows it.
const (
	plainLayout   = "Plain tables"
	rangedLayout  = "Partitions"
	tenfoldLayout = "Ten times the partitions"
	youngLayout   = "After 10 commits"
	agedLayout    = "After 1,000 commits"
)

// allCompared stands in the place of a change, for a full comparison that finds none.
const allCompared = "all compared, none changed"

func joinRun(layout, change string) string { return layout + ": " + change }

func unfollowedRun(change joinChange) string {
	return joinRun(plainLayout, change.words+", following nothing")
}

// joinRuns lists the runs of joins in the report's order.
func joinRuns() (names []string) {
	for _, layout := range []string{plainLayout, rangedLayout, tenfoldLayout, youngLayout, agedLayout} {
		names = append(names, joinRun(layout, allCompared))
		for _, change := range smallChanges {
			names = append(names, joinRun(layout, change.words))
		}
	}
	for _, change := range wideChanges {
		names = append(names, unfollowedRun(change), joinRun(plainLayout, change.words))
	}
	return names
}

// The tables of the suite lake, and what its runs come after.
const (
	hiveLayout     = "Hive"
	deltaLayout    = "Delta"
	feedLayout     = "Delta with its change feed"
	postgresLayout = "Iceberg and PostgreSQL"

	noChange        = "idle"
	partitionChange = "one partition changed"
	postgresChange  = "one row of PostgreSQL changed"
)

// lakeRuns lists the runs of the suite lake in the report's order.
func lakeRuns() (names []string) {
	for _, layout := range []string{deltaLayout, feedLayout, hiveLayout, postgresLayout} {
		for _, change := range []string{allCompared, noChange, partitionChange, postgresChange} {
			names = append(names, joinRun(layout, change))
		}
	}
	return names
}

// The runs of the suite latency.
const (
	tableLatency        = "One table: a day's orders"
	earlierTableLatency = "The same at " + earlierRelease + ", with `page_by`"
	joinLatency         = "The join: one customer"
)

var latencyRuns = []string{tableLatency, earlierTableLatency, joinLatency}

// runs lists all others in the report's order.
var runs = []string{
	ceilingLoad, fullLoad, sparkLoad, bentoLoad, sparkRerun, idleRun,
	changedRun(0), changedRun(fewChanged), changedRun(0.01), changedRun(0.1), changedRun(0.5), changedRun(1), blindRun,
	monthlyLoad, pagedLoad, hourRun, dayRun(80, "update"), dayRun(80, "delete"), dayRun(800, "update"), dayRun(800, "delete"),
	tenfoldLoad, tenfoldSparkLoad, tenfoldMonthlyLoad, unpartitionedLoad, appendRun,
	unprunedLoad, unprunedComparison, largerUnprunedLoad, largerUnprunedComparison,
	unsplitLoad, splitLoad, splitIdle, largeLoad, crowdedLoad, statusOfFew, statusOfMany,
	modelCeiling, modelLoad, wideLoad,
}

// sample is one run. A figure that does not apply to it is zero.
type sample struct {
	Seconds, CPUSeconds, Megabytes, WorstDelay float64
	// RunSeconds is the time until the run ended, where Seconds is that until a search found its change.
	RunSeconds float64
	// Writes are counted by the search server, and RowsRead by Trino.
	Rows, Writes, RowsRead int64
	// MetadataRows are those of RowsRead that came from metadata tables.
	MetadataRows int64
	// Statements are all that the run sent to Trino, and StatementSeconds their processor time.
	Statements       int
	StatementSeconds float64
	// Comparison is what the run says that it compared, and why.
	Comparison run.Comparison
	Ticks      tickFigures
	// Servers has each server's processor seconds.
	Servers map[string]float64
}

func (s sample) serverFigures() (seconds []float64) {
	for _, name := range serverNames {
		seconds = append(seconds, s.Servers[name])
	}
	return seconds
}

// The figures of a sample.
func seconds(s sample) float64    { return s.Seconds }
func runSeconds(s sample) float64 { return s.RunSeconds }
func cpuSeconds(s sample) float64 { return s.CPUSeconds }
func megabytes(s sample) float64  { return s.Megabytes }
func worstDelay(s sample) float64 { return s.WorstDelay }
func writes(s sample) float64     { return float64(s.Writes) }
func rowsRead(s sample) float64   { return float64(s.RowsRead) }

func cpuSecondsPerMillion(s sample) float64 { return s.CPUSeconds / float64(s.Rows) * 1e6 }

// tableReads is how many times over Trino read the run's rows.
func tableReads(s sample) float64 { return float64(s.RowsRead) / float64(s.Rows) }

func statements(s sample) float64       { return float64(s.Statements) }
func statementSeconds(s sample) float64 { return s.StatementSeconds }

// trinoSeconds is the processor time of Trino's process, which also plans, compiles and collects garbage.
func trinoSeconds(s sample) float64 { return s.Servers["trino"] }

// results are the samples by the name of the run.
type results map[string][]sample

// sorted has one NaN for a run that was not made, so that every ratio with it is NaN too.
func (r results) sorted(name string, figure func(sample) float64) (values []float64) {
	for _, s := range r[name] {
		values = append(values, figure(s))
	}
	if len(values) == 0 {
		return []float64{math.NaN()}
	}
	slices.Sort(values)
	return values
}

func (r results) median(name string, figure func(sample) float64) float64 {
	values := r.sorted(name, figure)
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}

// percentile is the lowest figure that so many in a hundred samples do not exceed.
func (r results) percentile(name string, figure func(sample) float64, percent int) float64 {
	values := r.sorted(name, figure)
	rank := (percent*len(values) + 99) / 100
	return values[rank-1]
}

func (r results) highest(name string, figure func(sample) float64) float64 {
	return slices.Max(r.sorted(name, figure))
}

// ratio divides one run's median by another's.
func (r results) ratio(name, other string, figure func(sample) float64) float64 {
	return r.median(name, figure) / r.median(other, figure)
}

func (r results) seconds(name string) float64 { return r.median(name, seconds) }

// megabytes is the highest of the repeats, as it is held against a bound.
func (r results) megabytes(name string) float64 { return r.highest(name, megabytes) }
