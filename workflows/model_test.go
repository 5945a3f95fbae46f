package workflows

import (
	"cmp"
	"flag"
	"testing"

	"github.com/stretchr/testify/require"

	"trino2es/e2e/model"
)

var (
	firstSeed = flag.Uint64("model.first", 1, "the first seed of the model-based test on twins")
	seedCount = flag.Uint64("model.count", 40, "how many seeds it plays")
	shrinking = flag.Int("model.shrink", 200, "how many smaller sequences to try after a failure")

	twinsAreAble = model.Abilities{Pipelines: true, LosesWorkers: true}
)

func TestTheModelOnTwins(t *testing.T) {
	total := model.Seen{}
	newWorld := func() model.World { return newTwinWorld(t) }
	for seed := *firstSeed; seed < *firstSeed+*seedCount; seed++ {
		sequence := model.Draw(seed, twinsAreAble)
		seen, err := model.Play(newWorld(), sequence)
		if err != nil {
			sequence = shrink(sequence, newWorld)
			_, shrunk := model.Play(newWorld(), sequence)
			t.Errorf("%v\n%v", sequence, cmp.Or(shrunk, err))
		}
		for what, times := range seen {
			total[what] += times
		}
	}
	t.Log(total)
	if *seedCount < 40 { // too few to meet everything
		return
	}
	for _, what := range []string{
		"exit 0", "exit 2", "exit 3", "sync compared cursor", "sync compared nothing", "sync compared keys",
		"as_of moved, comparing nothing", "as_of moved, comparing keys", "as_of stayed",
		"cancel", "kill", "freeze", "rollback", "alias", "split compared everything", "split compared keys",
		"deleted with no option", "extra", "guard", "embedded", "rebuilt with stored vectors",
		"unmet, and compared nothing", "unmet, and compared keys", "unmet, and compared cursor",
		"held a swap back", "kept a document from a stray row", "left an aged index behind", "right beside an aged index",
	} {
		require.Positive(t, total[what], what)
	}
}

func shrink(s model.Sequence, newWorld func() model.World) model.Sequence {
	return model.Shrink(s, *shrinking, func(smaller model.Sequence) bool {
		_, err := model.Play(newWorld(), smaller)
		return err != nil
	})
}
