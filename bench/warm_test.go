package main

import (
	"errors"
	"testing"
)

func TestWarmingUpEndsOnceTwoRoundsInARowAgree(t *testing.T) {
	for _, c := range []struct {
		name           string
		ceiling, spark []float64
		want           int
	}{
		{"warm servers", []float64{10, 10.5}, []float64{20, 19}, 2},
		{"cold servers", []float64{15, 12, 10, 9.5}, []float64{20, 20, 20, 20}, 4},
		{"one contender slows down", []float64{10, 10, 10}, []float64{20, 25, 24}, 3},
		{"no two neighbours agree", []float64{10, 12, 10, 12, 10, 12}, []float64{20, 20, 20, 20, 20, 20}, maxWarmRounds},
	} {
		made := 0
		err := settle(func() (results, error) {
			round := results{ceilingLoad: timed(c.ceiling[made]), sparkLoad: timed(c.spark[made])}
			made++
			return round, nil
		})
		if err != nil || made != c.want {
			t.Errorf("%s: %d rounds (%v), want %d", c.name, made, err, c.want)
		}
	}
}

func TestAFailedRoundEndsTheWarmingUp(t *testing.T) {
	failure := errors.New("stopped")
	err := settle(func() (results, error) { return nil, failure })
	if !errors.Is(err, failure) {
		t.Errorf("got %v, want %v", err, failure)
	}
}

func TestTheStandardSuiteRepeatsEachContenderFiveTimes(t *testing.T) {
	s, err := pickSuite(choice{})
	if err != nil || !s.comparesLoads() {
		t.Fatalf("the suite does not wait for the times to settle (%v)", err)
	}
	steps := map[string]int{}
	for _, step := range s.steps {
		steps[step.name]++
	}
	repeats := [3]int{steps["ceiling"], steps["load"] + steps["rewrite"] + steps["overwrite"], steps["spark"] + steps["spark-twice"]}
	if repeats != [3]int{5, 5, 5} {
		t.Errorf("the ceiling, the load and Spark have %v repeats", repeats)
	}
}
