package main

import (
	"encoding/xml"
	"math"
	"slices"
	"strings"
	"testing"
	"time"
)

func timed(seconds ...float64) (samples []sample) {
	for _, s := range seconds {
		samples = append(samples, sample{seconds: s, rows: 1000})
	}
	return samples
}

func TestTheReportJudgesOnlyWhatWasMeasured(t *testing.T) {
	r := results{ceilingLoad: timed(30), fullLoad: timed(50, 900, 40), changedRun(0): {{seconds: 5, rows: 1000, writes: 2}}}
	var out strings.Builder
	r.print(&out, 1, time.Minute)
	for _, want := range []string{"ceiling's | 0.6 | at least 0.65 | **no** |", "full load's | 10 | at least 8 | yes |", "writes | 2 | at most 0 | **no** |"} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("no %q in\n%s", want, &out)
		}
	}
	for _, unwanted := range []string{"Bento", "NaN", "Comparing", "memory"} {
		if strings.Contains(out.String(), unwanted) {
			t.Errorf("%q is in\n%s", unwanted, &out)
		}
	}
	var chart struct {
		Text []string `xml:"text"`
	}
	if err := xml.Unmarshal(r.chart(), &chart); err != nil || !slices.Equal(chart.Text[3:5], []string{fullLoad, "50.0"}) {
		t.Errorf("the chart says %q (%v)", chart.Text, err)
	}
}

func TestBreakEven(t *testing.T) {
	r := results{fullLoad: timed(50), changedRun(0.1): timed(20), changedRun(0.5): timed(60), changedRun(1): timed(70)}
	if got := r.breakEven(); math.Abs(got-0.4) > 1e-9 {
		t.Errorf("got %v, want 0.4", got)
	}
	if r[fullLoad] = timed(80); !math.IsInf(r.breakEven(), 1) {
		t.Errorf("got %v, though every run was quicker than a full load", r.breakEven())
	}
}

func TestRepeatsAreInterleaved(t *testing.T) {
	rounds, err := parsePlan("load:3, bento:1,ceiling", 2)
	var names []string
	for _, s := range slices.Concat(rounds...) {
		names = append(names, s.name)
	}
	if got := strings.Join(names, " "); err != nil || got != "ceiling load bento ceiling load load" {
		t.Errorf("got %q (%v)", got, err)
	}
	for _, plan := range []string{"", "lod", "load:0", "load:x"} {
		if _, err := parsePlan(plan, 1); err == nil {
			t.Errorf("%q was accepted", plan)
		}
	}
}
