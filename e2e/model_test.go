package e2e

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"trino2es/e2e/model"
)

var (
	firstSeed = flag.Uint64("model.first", 1, "the first seed of the model-based test")
	seedCount = flag.Uint64("model.count", 2, "how many seeds it plays")
	modelLog  = flag.String("model.log", "", "a `file` that lists the seeds that have passed, which are then not played again")
	shrinking = flag.Int("model.shrink", 30, "how many smaller sequences to try after a failure")
)

// drawFor plays even seeds on the second server, which has no ingest processors. Odd ones go to the first, but for
// one in five of them, which goes to the cluster of two nodes.
func drawFor(seed uint64) (model.Sequence, venue) {
	at := venue{url: searchURL, pipelines: true}
	switch {
	case seed%2 == 0:
		at = venue{url: secondSearchURL()}
	case seed%10 == 5:
		at.url, at.replicas = twoNodesURL, 1
	}
	return model.Draw(seed, model.Abilities{LosesWorkers: true, Pipelines: at.pipelines}), at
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
	passed, _ := os.ReadFile(*modelLog) // there is none at first
	for seed := *firstSeed; seed < *firstSeed+*seedCount; seed++ {
		label := fmt.Sprintf("seed %d:", seed)
		if strings.Contains(string(passed), label) {
			continue
		}
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			sequence, at := drawFor(seed)
			seen, err := playOn(t, at, workerBinary, sequence)
			if err != nil {
				t.Fatalf("%v\n%v\n\nThe shortest that was found to fail too is\n%v", sequence, err, shrinkOn(t, at, workerBinary, sequence))
			}
			if *modelLog != "" && !t.Failed() {
				log, err := os.OpenFile(*modelLog, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
				require.NoError(t, err)
				fmt.Fprintln(log, label, len(sequence.Steps), "steps", seen)
				require.NoError(t, log.Close())
			}
		})
	}
}
