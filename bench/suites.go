package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// scenario is a piece of the benchmark that needs nothing from an earlier one.
type scenario struct {
	name, about string
	run         func(*bench, context.Context) error
}

var scenarios = []scenario{
	{"ceiling", "replay ready-made bulk bodies", (*bench).ceiling},
	{"load", "a full load", (*bench).load},
	{"rewrite", "a full load, idle runs, and runs in which none, 0.1% and all of the rows changed", (*bench).rewrite},
	{"overwrite", "a full load, and then every row written again without comparing", (*bench).overwrite},
	{"spark", "Spark's load", (*bench).sparkOnce},
	{"spark-twice", "Spark's load and its rerun", (*bench).sparkTwice},
	{"bento", "Bento's load", (*bench).bento},
	{"hour", "60 runs, with a small commit before every tenth", (*bench).hour},
	{"tenfold", "a full load of ten times the rows", (*bench).tenfold},
	{"tenfold-spark", "Spark's load of ten times the rows", (*bench).sparkTenfold},
	{"page-by", "a full load of 80 partitions, with page_by", (*bench).loadByRange},
	{"tenfold-page-by", "the same with ten times the rows", (*bench).tenfoldByRange},
	{"unpruned", "a full load and a full comparison, with a page_by that Trino cannot prune by", (*bench).unpruned},
	{"unpruned-larger", "the same with half as many rows again", (*bench).unprunedLarger},
	{"changes", "runs in which 1%, 10% and 50% of the rows changed", (*bench).changes},
	{"commits", "runs after a day's update or delete", (*bench).commits},
	{"appends", "runs after 1,000 rows were appended", (*bench).appends},
	{"split", "a full load into 80 monthly indices and into one", (*bench).split},
	{"large", "100 KB documents", (*bench).large},
	{"crowd", "30 scheduled jobs beside a backfill", (*bench).crowd},
	{"status", "status of 50 scheduled jobs, and of 500", (*bench).status},
	{"ticks", "100 idle jobs that run every minute, for ten minutes", (*bench).ticks},
	{"joins-tables", "only make the tables that the scenarios of joins keep", (*bench).makeJoinTables},
	{"joins-small", "five joined tables: runs after one customer, part or line item changed", (*bench).joinsSmall},
	{"joins-wide", "runs after a nation's name or every order changed, beside runs that follow nothing", (*bench).joinsWide},
	{"joins-ranged", "the small changes, in tables with partitions by ranges of their keys", (*bench).joinsRanged},
	{"joins-tenfold", "the same with ten times the data", (*bench).joinsTenfold},
	{"joins-history", "runs after one customer changed, with 10 earlier commits and with 1,000", (*bench).joinsHistory},
	{"latency-table", "from a day's update until a search finds it, beside release " + earlierRelease, (*bench).latencyOfTable},
	{"latency-join", "the same after one customer of the five joined tables changed", (*bench).latencyOfJoin},
	{"lake-hive", "80 partitions in Hive: idle runs, and runs after one partition changed", (*bench).lakeHive},
	{"lake-delta", "the same in Delta, with its change feed and without", (*bench).lakeDelta},
	{"lake-postgres", "Iceberg joined to 1,000 rows of PostgreSQL: idle runs, and runs after each changed", (*bench).lakePostgres},
	{"embeddings-rate", "a real model alone, and a load that it embeds", (*bench).modelRate},
	{"embeddings-wide", "a load with vectors of 1,536 dimensions, from a stand-in", (*bench).wideVectors},
}

// The contenders take turns, in changing order, so that a slow spell of the machine does not fall on one of them.
// rewrite and overwrite begin with a load, which counts as their round's.
const standardSteps = `
	ceiling, load, spark,
	rewrite, spark, ceiling,
	spark-twice, ceiling, overwrite,
	ceiling, spark, rewrite,
	spark, load, ceiling,
	bento, hour, unpruned`

const (
	tenfoldSteps = "load,spark,tenfold,tenfold-spark,load,spark, page-by,tenfold-page-by,page-by"
	moreSteps    = "changes,commits,appends,unpruned-larger,split,large,crowd,status"
	joinsSteps   = "joins-small,joins-wide,joins-ranged,joins-tenfold,joins-history"
	latencySteps = "latency-table,latency-join"
	lakeSteps    = "lake-hive,lake-delta,lake-postgres"
	vectorSteps  = "embeddings-rate,embeddings-wide"
)

// suite is scenarios whose figures are compared with each other.
type suite struct {
	name  string
	steps []scenario
	// publish writes the figures into the docs. It is nil for scenarios that were picked by hand.
	publish func(results) error
}

// onLake reports whether the scenario needs the Trino that has Delta, Hive and PostgreSQL.
func (s scenario) onLake() bool { return strings.HasPrefix(s.name, "lake-") }

func (s suite) onLake() bool { return s.steps[0].onLake() }

func (s suite) onlyLatency() bool {
	return !slices.ContainsFunc(s.steps, func(step scenario) bool { return !strings.HasPrefix(step.name, "latency-") })
}

// comparesLoads reports whether the suite has the ceiling or Spark, whose times must settle first.
func (s suite) comparesLoads() bool {
	return slices.ContainsFunc(s.steps, func(step scenario) bool {
		return step.name == "ceiling" || strings.Contains(step.name, "spark")
	})
}

// choice is what the flags ask for. The zero value is the standard suite.
type choice struct {
	tenfold, more, ticks, joins, latency, lake, embeddings bool
	only                                                   string
}

func pickSuite(c choice) (suite, error) {
	s, steps := suite{name: "standard", publish: publishStandard}, standardSteps
	switch c {
	case choice{}:
	case choice{tenfold: true}:
		s, steps = suite{name: "tenfold", publish: publishAs("tenfold")}, tenfoldSteps
	case choice{more: true}:
		s, steps = suite{name: "more", publish: publishAs("more")}, moreSteps
	case choice{ticks: true}:
		s, steps = suite{name: "ticks", publish: publishAs("ticks")}, "ticks"
	case choice{joins: true}:
		s, steps = suite{name: "joins", publish: publishAs("joins")}, joinsSteps
	case choice{latency: true}:
		s, steps = suite{name: "latency", publish: publishAs("latency")}, latencySteps
	case choice{lake: true}:
		s, steps = suite{name: "lake", publish: publishAs("lake")}, lakeSteps
	case choice{embeddings: true}:
		s, steps = suite{name: "embeddings", publish: publishAs("embeddings")}, vectorSteps
	case choice{only: c.only}:
		s, steps = suite{name: "picked"}, c.only
	default:
		return s, errors.New("give only one of -tenfold, -more, -ticks, -joins, -latency, -lake, -embeddings and -run")
	}
	for name := range strings.SplitSeq(steps, ",") {
		i := slices.IndexFunc(scenarios, func(s scenario) bool { return s.name == strings.TrimSpace(name) })
		if i < 0 {
			return s, fmt.Errorf("no scenario is called %q; -help lists them", name)
		}
		s.steps = append(s.steps, scenarios[i])
		if scenarios[i].onLake() != s.onLake() {
			return s, errors.New("the scenarios whose names begin with lake- need another Trino, so run them by themselves")
		}
	}
	return s, nil
}
