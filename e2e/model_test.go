package e2e

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"trino2es/e2e/model"
)

// usualSeeds are played by default. The second and the third have joins.
const usualSeeds = 3

var (
	firstSeed = flag.Uint64("model.first", 1, "the first seed of the model-based test")
	seedCount = flag.Uint64("model.count", usualSeeds, "how many seeds it plays")
	modelLog  = flag.String("model.log", "", "a `file` that lists the seeds that have passed, which are then not played again")
	shrinking = flag.Int("model.shrink", 30, "how many smaller sequences to try after a failure")
)

// drawFor plays even seeds on the second server, which has no ingest processors. Odd ones go to the first, but for
// one in five of them, which goes to the cluster of two nodes.
func drawFor(seed uint64, joins bool) (model.Sequence, venue) {
	at := venue{url: searchURL, pipelines: true}
	switch {
	case seed%2 == 0:
		at = venue{url: secondSearchURL()}
	case seed%10 == 5:
		at.url, at.replicas = twoNodesURL, 1
	}
	return model.Draw(seed, model.Abilities{LosesWorkers: true, Pipelines: at.pipelines, Joins: joins}), at
}

// playOn plays a sequence in a subtest, so that its workers and indices go as soon as it ends.
func playOn(t *testing.T, at venue, worker func() (string, error), sequence model.Sequence) (seen model.Seen, err error) {
	t.Run("play", func(t *testing.T) {
		seen, err = model.Play(newRealWorld(t, at, worker, sequence), sequence)
	})
	return seen, err
}

func shrinkOn(t *testing.T, at venue, worker func() (string, error), sequence model.Sequence) model.Sequence {
	return model.Shrink(sequence, *shrinking, func(smaller model.Sequence) bool {
		_, err := playOn(t, at, worker, smaller)
		return err != nil
	})
}

func TestTheModelOnRealServers(t *testing.T) {
	t.Parallel()
	draw := func(seed uint64) (model.Sequence, venue) { return drawFor(seed, true) }
	playSeeds(t, draw, func(lines []string) { requireKeys(t, lines) })
}

// playSeeds plays those that the flags name and the log lacks. At the end, sumUp gets the log's line of each that has passed.
func playSeeds(t *testing.T, draw func(seed uint64) (model.Sequence, venue), sumUp func(lines []string)) {
	passed, _ := os.ReadFile(*modelLog) // there is none at first
	var mu sync.Mutex
	var lines []string
	count := func(line string) {
		mu.Lock()
		defer mu.Unlock()
		lines = append(lines, line)
	}
	t.Cleanup(func() { sumUp(lines) })
	for seed := *firstSeed; seed < *firstSeed+*seedCount; seed++ {
		label := fmt.Sprintf("seed %d:", seed)
		if line := regexp.MustCompile(label + ".*").Find(passed); line != nil {
			count(string(line))
			continue
		}
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			sequence, at := draw(seed)
			t.Log(sequence)
			seen, err := playOn(t, at, workerBinary, sequence)
			if err != nil {
				t.Fatalf("%v\n\nThe shortest that was found to fail too is\n%v", err, shrinkOn(t, at, workerBinary, sequence))
			}
			if t.Failed() {
				return
			}
			line := fmt.Sprintf("%s %d steps, keys %t, shape %q, %v",
				label, len(sequence.Steps), seen[model.Keys] > 0, sequence.Job.Shape(), seen)
			t.Log(line)
			count(line)
			if *modelLog != "" {
				log, err := os.OpenFile(*modelLog, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
				require.NoError(t, err)
				fmt.Fprintln(log, line)
				require.NoError(t, log.Close())
			}
		})
	}
}

// requireKeys counts the sequences in which runs followed keys. A run that compares everything is always right, so
// without it the test would pass if nothing were ever followed.
func requireKeys(t *testing.T, lines []string) {
	var keys, throughJoin int
	for _, line := range lines {
		if strings.Contains(line, model.Keys) {
			keys++
		}
		if strings.Contains(line, model.KeysThroughJoin) {
			throughJoin++
		}
	}
	passed := len(lines)
	t.Logf("%d sequences passed; %d followed keys, and %d of those through a join", passed, keys, throughJoin)
	// Seeds that were picked by hand may meet neither.
	if *firstSeed == 1 && uint64(passed) == *seedCount && passed >= usualSeeds {
		require.GreaterOrEqual(t, 3*keys, passed, "fewer than a third of the sequences followed keys")
		require.Positive(t, throughJoin, "no sequence followed keys through a join")
	}
}
