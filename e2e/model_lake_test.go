//go:build lake

package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"trino2es/e2e/model"
)

// enoughForEveryKind is a number of seeds that must meet shortcuts on each kind of table.
const enoughForEveryKind = 30

func TestLakeModel(t *testing.T) {
	t.Parallel()
	playSeeds(t, drawOnKinds, func(lines []string) {
		sequencesWith := func(kind model.Kind, shortcut string) (count int) {
			for _, line := range lines {
				if strings.Contains(line, kind.Shortcut(shortcut)) {
					count++
				}
			}
			return count
		}
		t.Logf("%d sequences passed", len(lines))
		for _, kind := range model.Kinds {
			nothing, keys, ranges := sequencesWith(kind, "nothing"), sequencesWith(kind, "keys"), sequencesWith(kind, "ranges")
			t.Logf("%s: runs compared nothing in %d, keys in %d and ranges in %d", kind, nothing, keys, ranges)
			if len(lines) >= enoughForEveryKind {
				assert.Positive(t, nothing, "no run was idle on %s", kind)
				assert.Positive(t, keys+ranges, "no run followed a change on %s", kind)
			}
		}
	})
}

// drawOnKinds plays odd seeds on the first server, and even ones on the second, which has no ingest processors.
func drawOnKinds(seed uint64) (model.Sequence, venue) {
	at := venue{url: searchURL, pipelines: true, source: newKindsSource}
	if seed%2 == 0 {
		at.url, at.pipelines = secondSearchURL(), false
	}
	return model.DrawOnKinds(seed, model.Abilities{Pipelines: at.pipelines}), at
}
