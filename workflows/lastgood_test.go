package workflows

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

// refuseZeroPrices has the job's pipeline turn them into what the index refuses.
func (s *shelf) refuseZeroPrices(refuses bool) {
	s.SetPipeline("p", func(doc map[string]any) bool {
		if refuses && doc["price"] == 0.0 {
			doc["price"] = "none"
		}
		return false
	})
}

func TestARefusedRowKeepsItsDocumentUntilItGoesIn(t *testing.T) {
	for _, name := range []string{"routing", "an id outside the key", "that id and page_by"} {
		for mend, requests := range map[string][]fields{"a sync": {nil}, "a retry": {{"kind": "retry"}, nil}} {
			t.Run(name+", "+mend, func(t *testing.T) {
				s := newShelf(t, 20, shelfOptions[name])
				s.refuseZeroPrices(true)
				s.own["pipeline"] = "p"
				s.sync(nil)
				good := slices.Clone(s.rows)
				s.rows[0].Day, s.rows[0].Price = 9, 0
				for _, request := range []fields{nil, backfilling, repairing, nil} {
					result := s.sync(request)
					require.Equal(t, []int64{1, 0, 0}, []int64{result.Rejected, result.Deleted, result.Extra}, request)
					require.Equal(t, good, s.served())
				}

				s.refuseZeroPrices(false)
				for _, request := range requests {
					require.False(t, new(s.run(s.own, request)).NeedsAttention())
				}
				require.Equal(t, s.rows, s.served())
			})
		}
	}
}

func TestAFailingStrayKeepsNoOldDocumentOfAKeyThatWasWritten(t *testing.T) {
	s := newShelf(t, 20, positivePrices, shelfOptions["an id outside the key"])
	s.rows[0].Day = 9
	s.rows = append(s.rows, item{K: 1, Day: 8})
	result := s.sync(nil)
	require.Equal(t, []int64{1, 1, 1}, []int64{result.Written, result.Rejected, result.Deleted})
	require.Equal(t, s.rows[:20], s.served())
}
