package workflows

import (
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	row "trino2es/internal/explain"
	"trino2es/internal/index"
	"trino2es/internal/run"
	"trino2es/internal/twin"
)

// double gives each row some strays on other days, as a join would. One of them has the lowest hash of most keys.
func (s *shelf) double(strays int64) {
	for _, r := range slices.Clone(s.rows) {
		for n := range strays {
			s.rows = append(s.rows, item{K: r.K, Seq: r.Seq, Day: (r.Day + 1 + n%3) % 4, Price: 1000 + n})
		}
	}
}

func TestAStrayRowReplacesNoDocumentOnAnyPath(t *testing.T) {
	options := maps.Clone(shelfOptions)
	delete(options, "latest_by") // it picks a row by its own rule
	options["a batch for every row"] = fields{"docs_per_second": 7, "pages_at_once": 1}
	for name, option := range options {
		t.Run(name, func(t *testing.T) {
			s := newShelf(t, 6, option)
			good := slices.Clone(s.rows)
			s.double(7)
			for _, request := range []fields{{"dry_run": true}, nil, nil, backfilling, verifying, repairing, {"kind": "retry"}} {
				result := s.sync(request)
				require.Zero(t, result.Written+result.Deleted+result.Different+result.Missing, request)
				require.Positive(t, result.Duplicates, request)
				require.Equal(t, good, s.served())
			}
			rebuilt := s.sync(rebuilding)
			require.Equal(t, []int64{48, 6, 42}, []int64{rebuilt.Rows, rebuilt.Written, rebuilt.Duplicates})
			require.Equal(t, good, s.served())

			s.rows = good
			mended := s.sync(nil)
			require.Zero(t, mended.Written)
			require.False(t, mended.NeedsAttention())
		})
	}
}

func TestAKeyWithMoreRowsThanABatchKeepsItsDocument(t *testing.T) {
	s := newShelf(t, 2, fields{"max_rejected": 10_000})
	good := slices.Clone(s.rows)
	s.double(3100)
	result := s.sync(nil)
	require.Equal(t, []int64{6202, 2, 6200}, []int64{result.Rows, result.Unchanged, result.Duplicates})
	require.Equal(t, good, s.served())
}

func TestAStrayRowIsHeldBackUntilItsKeysOtherRowsAreRead(t *testing.T) {
	// The index cannot search the key, so commits are followed by day.
	s := newShelf(t, 20, fields{"page_by": "day", "mappings": fields{"properties": fields{"k": fields{"type": "long", "index": false}}}})
	good := slices.Clone(s.rows)
	s.rows[1].Price, good[1].Price = 5, 5
	require.Contains(t, s.sync(nil).Because, "the run covers day")

	s.rows = append(s.rows, item{K: 1, Seq: 1, Day: 3, Price: 9})
	result := s.sync(nil)
	require.Equal(t, run.ComparedEverything, result.Compared)
	require.Equal(t, []int64{21, 0, 1}, []int64{result.Rows, result.Written, result.Duplicates})
	require.Equal(t, good, s.served())
}

func TestTheRowClosestToTheDocumentCountsIfNoneMatches(t *testing.T) {
	s := newShelf(t, 20)
	s.double(3)
	for i := range s.rows {
		s.rows[i].Seq += 100
	}
	require.EqualValues(t, 20, s.sync(nil).Written)
	require.Equal(t, s.rows[:20], s.served())

	s.own["id"] = fields{"template": "{k}"} // and with it every hash
	s.sync(rebuilding)
	require.Equal(t, s.rows[:20], s.served())
}

func TestACursorThatIsNotTrustedStillReportsDoubledRows(t *testing.T) {
	s := newShelf(t, 20, shelfOptions["a cursor"])
	good := slices.Clone(s.rows)
	s.double(1)
	s.forgetChecksum()
	result := s.sync(nil)
	require.Equal(t, []int64{0, 20, 0}, []int64{result.Written, result.Duplicates, result.Superseded})
	require.Equal(t, good, s.served())
}

func TestACursorDoesNotGoOnFromARangeThatHadOnlyAKeysOlderRow(t *testing.T) {
	l, j := newLab(t), fields{"cursor": fields{"column": "seq"}, "page_by": "day"}
	oldDay := fields{"kind": "backfill", "from": "1", "to": "2"}
	log := twin.Result{Columns: bigints("k", "seq", "day"), Rows: [][]any{{int64(1), int64(1), int64(1)}}}
	l.SetResult(theQuery, log)
	l.run(j, nil)
	require.Zero(t, l.run(j, oldDay).Written)

	log.Rows = append(log.Rows, []any{int64(1), int64(2), int64(2)}, []any{int64(2), int64(3), int64(2)})
	l.SetResult(theQuery, log)
	require.Equal(t, run.ComparedCursor, l.run(j, nil).Compared, "after a range that changed nothing")
	newest := l.hits()

	require.EqualValues(t, 1, l.run(j, oldDay).Written)
	result := l.run(j, nil)
	require.False(t, result.NeedsAttention())
	sources := func(hits []index.Hit) (bodies []string) {
		for _, hit := range hits {
			bodies = append(bodies, string(hit.Source))
		}
		return bodies
	}
	require.ElementsMatch(t, sources(newest), sources(l.hits()))
}

func TestARowThatFailsAnExpectationYieldsToOneThatDoesNot(t *testing.T) {
	s := newShelf(t, 10, fields{"expect": []string{"price < 1000"}})
	for k := int64(11); k <= 20; k++ { // these have no document yet
		s.rows = append(s.rows, item{K: k, Seq: k, Price: 5})
	}
	good := slices.Clone(s.rows)
	s.double(2)
	result := s.sync(nil)
	require.Equal(t, []int64{60, 10, 40, 0}, []int64{result.Rows, result.Written, result.Unmet, result.Duplicates})
	require.Equal(t, good, s.served())
	require.Equal(t, map[string]int{"expectation not met: price < 1000": 40}, s.causes())

	s.rows = s.rows[20:]
	require.EqualValues(t, 40, s.sync(nil).Rejected)
	require.Equal(t, good, s.served(), "no row of any key passes")
}

func TestExplainGoesByTheRowThatARunKeeps(t *testing.T) {
	s := newShelf(t, 8)
	s.double(9)
	s.sync(nil)
	report := (&inquiry{lab: s.lab, own: s.own}).ask()
	require.Equal(t, []any{row.Rejected, row.Duplicate}, []any{report.State, report.Cause})
	require.Empty(t, report.Fields)
}
