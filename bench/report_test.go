package main

import (
	"encoding/xml"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"trino2es/internal/run"
)

func timed(seconds ...float64) (samples []sample) {
	for _, s := range seconds {
		samples = append(samples, sample{Seconds: s, Rows: 1000})
	}
	return samples
}

func write(t *testing.T, path, text string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func assertHas(t *testing.T, report string, texts ...string) {
	t.Helper()
	for _, text := range texts {
		assert.Contains(t, report, text)
	}
}

func assertLacks(t *testing.T, report string, texts ...string) {
	t.Helper()
	for _, text := range texts {
		assert.NotContains(t, report, text)
	}
}

func TestTheReportJudgesOnlyWhatWasMeasured(t *testing.T) {
	r := results{ceilingLoad: timed(30), fullLoad: timed(50, 900, 40), sparkLoad: timed(75), idleRun: {{Seconds: 1, Rows: 1000, RowsRead: 2}}}
	report := r.report()
	wanted := []string{
		"| 3 | 50 | 40 to 900 |",
		"ceiling's | 0.6 | at least 0.68 | **no** |",
		"Spark | 1.5 | at least 1.1 | yes |",
		"read | 2 | at most 0 | **no** |",
	}
	assertHas(t, report, wanted...)
	assertLacks(t, report, "Bento", "NaN", "rerun", "Ten times")
	var chart struct {
		Text []string `xml:"text"`
	}
	if err := xml.Unmarshal(r.chart(), &chart); err != nil || !slices.Equal(chart.Text[3:5], []string{fullLoad, "50.0"}) {
		t.Errorf("the chart says %q (%v)", chart.Text, err)
	}
}

func TestTheReportJudgesProcessorTimeAndReadsOfTheTable(t *testing.T) {
	report := results{
		fullLoad:           {{Seconds: 1, CPUSeconds: 3, Rows: 1000}},
		sparkLoad:          {{Seconds: 1, CPUSeconds: 12}},
		unprunedLoad:       {{Rows: 1000, RowsRead: 3001}},
		unprunedComparison: {{Rows: 1000, RowsRead: 2000}},
	}.report()
	wanted := []string{"Spark's | 0.25 | at most 0.4 | yes |", "table | 3 | at most 3.1 | yes |", "it | 2 | at most 1.1 | **no** |"}
	assertHas(t, report, wanted...)
}

func TestALoadIsHeldToBentoAndToItsProcessorTimeForAMillionRows(t *testing.T) {
	report := results{fullLoad: {{Seconds: 20, CPUSeconds: 6, Rows: 1_500_000}}, bentoLoad: timed(40)}.report()
	assertHas(t, report, "Bento | 2 | at least 2.2 | **no** |", "a million rows | 4 | at most 4.5 | yes |")
}

func TestTheReportOfJoinsJudgesTrinosProcessorTime(t *testing.T) {
	costing := func(compared run.Compared, inStatements, inAll float64) sample {
		servers := map[string]float64{"trino": inAll}
		return sample{Seconds: 1, StatementSeconds: inStatements, Servers: servers, Comparison: run.Comparison{Compared: compared}}
	}
	keys := costing(run.ComparedKeys, 1, 2)
	report := results{
		joinRun(plainLayout, allCompared):   {costing(run.ComparedEverything, 4, 5)},
		joinRun(plainLayout, onePart.words): {keys, costing(run.ComparedRanges, 9, 9), keys},
	}.report()
	wanted := []string{"| 3 | keys, ranges |", "statements | 0.25 | at most 0.35 | yes |", "Trino | 0.4 | at most 0.35 | **no** |"}
	assertHas(t, report, wanted...)
	assertLacks(t, report, "customer", "NaN", "Peak MB")
}

func TestTheReportOfTheLakeJudgesRowsAndWhatWasCompared(t *testing.T) {
	comparing := func(compared run.Compared) sample { return sample{Comparison: run.Comparison{Compared: compared}} }
	report := results{
		joinRun(deltaLayout, noChange):    {{RowsRead: 7, MetadataRows: 7}},
		joinRun(postgresLayout, noChange): {comparing(run.ComparedNothing), comparing(run.ComparedEverything)},
	}.report()
	assertHas(t, report, "aside | 0 | at most 0 | yes |", "compared nothing | 0.5 | at least 1 | **no** |")
	assertLacks(t, report, "Hive", "NaN")
}

func TestTheReportOfEmbeddingsJudgesRateAndMemory(t *testing.T) {
	report := results{modelCeiling: timed(40), modelLoad: timed(50), wideLoad: {{Megabytes: 150}}}.report()
	assertHas(t, report, "alone | 0.8 | at least 0.9 | **no** |", "MB | 150 | at most 200 | yes |")
}

func TestAPercentileIsOneOfTheSamples(t *testing.T) {
	for _, c := range []struct{ samples, percent, want int }{{20, 95, 19}, {20, 100, 20}, {21, 95, 20}, {5, 95, 5}, {5, 1, 1}, {1, 95, 1}} {
		r := results{}
		for n := c.samples; n > 0; n-- {
			r[joinLatency] = append(r[joinLatency], sample{Seconds: float64(n)})
		}
		if got := r.percentile(joinLatency, seconds, c.percent); got != float64(c.want) {
			t.Errorf("percentile %d of 1 to %d is %g, want %d", c.percent, c.samples, got, c.want)
		}
	}
}

func TestTheReportOfLatencyJudgesStatementsAndBothTimes(t *testing.T) {
	usual := sample{Seconds: 1, RunSeconds: 3, Statements: 6}
	report := results{
		tableLatency:        {usual, {Seconds: 9, RunSeconds: 9, Statements: 7}, usual},
		earlierTableLatency: {{Seconds: 4, RunSeconds: 5, Statements: 12}},
	}.report()
	wanted := []string{
		"| 3 | 1 | 9 | 3 | 0 | 0 | 6 |",
		"run | 7 | at most 6 | **no** |",
		"| 0.25 | at most 0.5 | yes |",
		"| 0.6 | at most 0.5 | **no** |",
	}
	assertHas(t, report, wanted...)
	assertLacks(t, report, joinLatency, "NaN")
}

func TestSuitesNameOnlyScenariosThatExist(t *testing.T) {
	choices := []choice{{}, {tenfold: true}, {more: true}, {ticks: true}, {joins: true}, {latency: true}, {lake: true}, {embeddings: true}}
	for _, c := range choices {
		if s, err := pickSuite(c); err != nil || s.publish == nil {
			t.Errorf("the suite %s: %v", s.name, err)
		}
	}
	if s, err := pickSuite(choice{only: "load, bento,load"}); err != nil || len(s.steps) != 3 || s.publish != nil {
		t.Errorf("got %+v (%v), want three scenarios that stay out of the docs", s, err)
	}
	if _, err := pickSuite(choice{only: "lod"}); err == nil {
		t.Error("an unknown scenario was accepted")
	}
	if _, err := pickSuite(choice{only: "load,lake-hive"}); err == nil {
		t.Error("scenarios of two Trinos were accepted together")
	}
	if _, err := pickSuite(choice{tenfold: true, only: "load"}); err == nil {
		t.Error("-tenfold was accepted beside -run")
	}
}

func TestAStoppedSuiteGoesOnWithTheScenarioThatWasCutOff(t *testing.T) {
	bin := t.TempDir()
	write(t, filepath.Join(bin, "trino2es-worker"), "one build")
	s, _ := pickSuite(choice{only: "ceiling,load,bento"})
	play := func(scale float64, again bool, failing string) (ran string, loads int) {
		t.Helper()
		p, err := loadProgress(bin, s, scale, again)
		if err != nil {
			t.Fatal(err)
		}
		err = p.advance(s, func(step scenario) (results, error) {
			if ran += step.name[:1]; step.name == failing {
				return results{step.name: timed(1)}, errors.New("stopped")
			}
			return results{step.name: timed(1)}, nil
		})
		if (err != nil) != (failing != "") {
			t.Fatal(err)
		}
		return ran, len(p.Results["load"])
	}
	expect := func(what, wantRan string, wantLoads int) func(string, int) {
		return func(ran string, loads int) {
			if ran != wantRan || loads != wantLoads {
				t.Errorf("%s ran %q and has %d loads; want %q and %d", what, ran, loads, wantRan, wantLoads)
			}
		}
	}
	expect("a run that is stopped", "cl", 0)(play(1, false, "load"))
	expect("the next", "lb", 1)(play(1, false, ""))
	expect("a complete one", "", 1)(play(1, false, ""))
	expect("-again", "clb", 1)(play(1, true, ""))
	expect("another scale", "clb", 1)(play(2, false, ""))
	write(t, filepath.Join(bin, "trino2es-worker"), "another build")
	expect("another build", "clb", 1)(play(2, false, ""))
}

func TestPublishingReplacesOnlyItsSection(t *testing.T) {
	const first, second = "<!-- make bench writes this: a -->", "<!-- make bench writes this: b -->"
	path := filepath.Join(t.TempDir(), "page.md")
	rest := endMark + "\nbetween\n" + second + "\nkept\n" + endMark + "\n"
	write(t, path, "top\n"+first+"\nold\n"+rest)
	err := errors.Join(publish(path, "a", "earlier\n"), publish(path, "a", "new\n"))
	if got, _ := os.ReadFile(path); err != nil || string(got) != "top\n"+first+"\n\nnew\n\n"+rest {
		t.Errorf("got %q (%v)", got, err)
	}
	write(t, path, first+"\nprose\n"+second+"\n"+endMark)
	if publish(path, "a", "new") == nil || publish(path, "c", "new") == nil {
		t.Error("a section with no end, or with no mark, was written")
	}
}
