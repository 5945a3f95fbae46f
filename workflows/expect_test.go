package workflows

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	row "trino2es/internal/explain"
	"trino2es/internal/index"
	"trino2es/internal/job"
	"trino2es/internal/rejects"
	"trino2es/internal/run"
	"trino2es/internal/sqltype"
	"trino2es/internal/twin"
)

// item is a row of a shelf, or the fields of its document.
type item struct {
	K     int64 `json:"k"`
	Seq   int64 `json:"seq"`
	Day   int64 `json:"day"`
	Price int64 `json:"price"`
	Gone  bool  `json:"gone"`
}

// shelf is a job over items, whose commits can be followed.
type shelf struct {
	*lab
	own  fields
	rows []item
}

var positivePrices = fields{"expect": []string{"price > 0"}}

// newShelf has run a job once, over rows with the keys from 1.
func newShelf(t *testing.T, rows int64, own ...fields) *shelf {
	s := &shelf{lab: newLab(t), own: fields{"alias": "all"}}
	for _, more := range own {
		maps.Copy(s.own, more)
	}
	for k := int64(1); k <= rows; k++ {
		s.rows = append(s.rows, item{K: k, Seq: k, Day: k % 4, Price: 100 + k})
	}
	require.Equal(t, rows, s.sync(nil).Written)
	return s
}

func (s *shelf) publish() {
	columns := append(bigints("k", "seq", "day", "price"), sqltype.Column{Name: "gone", Type: sqltype.Type{Kind: sqltype.Boolean}})
	result := twin.Result{Table: "t", Columns: columns}
	for _, r := range s.rows {
		result.Rows = append(result.Rows, []any{r.K, r.Seq, r.Day, r.Price, r.Gone})
	}
	s.SetResult(theQuery, result)
}

// sync commits the rows, and runs the job. The run must account for each row that it counts.
func (s *shelf) sync(request fields) run.Result {
	s.t.Helper()
	s.publish()
	result := s.run(s.own, request)
	require.Equal(s.t, result.Rows, result.Written+result.Unchanged+result.Rejected+result.Dropped)
	require.Zero(s.t, result.Deferred)
	return result
}

func (s *shelf) fails(request fields) string {
	s.t.Helper()
	s.publish()
	result, err := s.try(s.own, request)
	require.Error(s.t, err)
	return result.Error
}

// breakHalf zeroes the price of every second row, and moves it to another day.
func (s *shelf) breakHalf() {
	for i := 0; i < len(s.rows); i += 2 {
		r := &s.rows[i]
		r.Seq += 10_000
		r.Day += 10
		r.Price = 0
	}
}

// served returns what a search finds, in the order of the keys.
func (s *shelf) served() (all []item) {
	require.NoError(s.t, s.Documents("all").Refresh(s.t.Context()))
	for hit, err := range s.Documents("all").Scan(s.t.Context(), index.All(), true, "k") {
		require.NoError(s.t, err)
		var doc item
		require.NoError(s.t, json.Unmarshal(hit.Source, &doc))
		all = append(all, doc)
	}
	return all
}

// causes counts the dead letters by cause.
func (s *shelf) causes() map[string]int {
	causes := map[string]int{}
	require.NoError(s.t, s.DeadLetters(job.Job{Name: "a", Index: "x"}).Each(s.t.Context(), func(letter rejects.DeadLetter) error {
		causes[letter.Cause]++
		return nil
	}))
	return causes
}

var shelfOptions = map[string]fields{
	"no option":             {},
	"always comparing":      {"compare_all_every": "always"},
	"a cursor":              {"cursor": fields{"column": "seq"}},
	"page_by":               {"page_by": "day", "page_rows": 5},
	"routing":               {"routing": "day", "settings": fields{"number_of_shards": 3}},
	"an id outside the key": {"id": fields{"template": "{k}-{day}"}},
	"that id and page_by":   {"id": fields{"template": "{k}-{day}"}, "page_by": "day"},
	"an index for each day": {"index": "x-{day}", "max_indices": 4},
	"latest_by":             {"latest_by": "seq"},
	"deleted_when":          {"deleted_when": "gone"},
	"merge":                 {"merge": true, "delete_missing": true},
	"embeddings and lookups": {
		"embeddings": []fields{{"from": []string{"price"}, "into": "vector", "model": "test-4"}},
		"lookups":    []fields{{"topic": "t", "column": "day", "into": "found"}},
	},
}

func TestAFailingRowKeepsItsLastGoodDocumentOnEveryPath(t *testing.T) {
	for name, option := range shelfOptions {
		t.Run(name, func(t *testing.T) {
			s := newShelf(t, 20, positivePrices, option, fields{"max_deletes": "100%"})
			good := slices.Clone(s.rows)
			s.breakHalf()
			s.Model().Reset()
			for _, request := range []fields{{"dry_run": true}, nil, nil, backfilling, verifying, repairing, {"kind": "retry"}, nil} {
				result := s.sync(request)
				require.Equal(t, []int64{10, 10, 0, 0, 0}, []int64{result.Rejected, result.Unmet, result.Written, result.Deleted, result.Extra}, request)
				require.True(t, result.NeedsAttention())
				require.Equal(t, good, s.served())
			}
			require.Zero(t, s.Model().Count())

			require.Contains(t, s.fails(rebuilding), "the last good documents of rejected rows, of which")
			require.Equal(t, good, s.served())
			s.sync(nil)

			s.rows = slices.Clone(good)
			s.rows[0].Price = 7 // the others are back at what their documents hold
			mended := s.sync(nil)
			require.Equal(t, []int64{1, 0, 0}, []int64{mended.Written, mended.Rejected, mended.Owed})
			require.False(t, mended.NeedsAttention())
			require.Equal(t, s.rows, s.served())
		})
	}
}

func TestAMendedRowsOldDocumentGoesWhereverItIs(t *testing.T) {
	for _, name := range []string{"routing", "an id outside the key", "that id and page_by"} {
		s := newShelf(t, 20, positivePrices, shelfOptions[name])
		s.rows[0].Day, s.rows[0].Price = 9, 0
		s.sync(nil)
		s.rows[0].Price = 7
		require.False(t, new(s.sync(nil)).NeedsAttention(), name)
		require.Equal(t, s.rows, s.served(), name)
	}
}

func TestAnEditOfExpectTakesEffectAndRewritesNothing(t *testing.T) {
	for _, name := range []string{"no option", "a cursor", "page_by"} {
		s := newShelf(t, 20, shelfOptions[name])
		for _, c := range []struct {
			expect []string
			causes map[string]int
		}{
			{[]string{"price > 0"}, map[string]int{}},
			{[]string{"price > 103", "k < 20"}, map[string]int{"expectation not met: price > 103": 3, "expectation not met: k < 20": 1}},
			{[]string{"price > 101"}, map[string]int{"expectation not met: price > 101": 1}},
			{nil, map[string]int{}},
		} {
			s.own["expect"] = c.expect
			result := s.sync(nil)
			require.Zero(t, result.Written+result.Deleted, name)
			require.Equal(t, c.causes, s.causes(), name)
			require.Equal(t, len(c.causes) > 0, result.NeedsAttention(), name)
			require.Equal(t, s.rows, s.served(), name)
		}
	}
}

func TestAJobWithExpectationsKeepsItsShortcuts(t *testing.T) {
	for name, shortcut := range map[string]run.Compared{"no option": run.ComparedKeys, "a cursor": run.ComparedCursor} {
		s := newShelf(t, 20, positivePrices, shelfOptions[name])
		require.Equal(t, run.ComparedNothing, s.sync(nil).Compared)

		s.rows[4].Seq, s.rows[4].Price = 1_000_000, 0
		broken := s.sync(nil)
		require.Equal(t, []any{shortcut, int64(1)}, []any{broken.Compared, broken.Rejected})
		idle := s.sync(nil)
		require.Equal(t, []any{run.ComparedNothing, int64(1), int64(1)}, []any{idle.Compared, idle.Rejected, idle.Owed})

		// The failing row's value has not taken the cursor past this one.
		s.rows[5].Seq, s.rows[5].Price = 21, 8
		beside := s.sync(nil)
		require.Equal(t, []any{shortcut, int64(1), int64(1)}, []any{beside.Compared, beside.Written, beside.Rejected})

		s.rows[4].Seq, s.rows[4].Price = 5, 105
		mended := s.sync(nil)
		require.Equal(t, []any{shortcut, int64(0), false}, []any{mended.Compared, mended.Written, mended.NeedsAttention()})
		require.Empty(t, s.causes())
		require.Equal(t, run.ComparedNothing, s.sync(nil).Compared)
	}
}

func TestManyFailingRowsStopTheRunOrCostNothingBetweenCommits(t *testing.T) {
	s := newShelf(t, 2400, positivePrices)
	good := slices.Clone(s.rows)
	s.breakHalf()
	require.Contains(t, s.fails(nil), "the 1,000 that max_rejected allows; the first: expectation not met: price > 0")

	s.own["max_rejected"] = 1200
	require.EqualValues(t, 1200, s.sync(nil).Owed)
	s.Intercept(func(name string, _ []*index.Op, _ func() error) error {
		return fmt.Errorf("an idle run wrote to %s", name)
	})
	idle := s.sync(nil)
	require.Equal(t, []any{run.ComparedNothing, int64(2400), int64(1200)}, []any{idle.Compared, idle.Rows, idle.Rejected})
	s.Intercept(nil)

	s.own["max_rejected"] = 1199
	require.Contains(t, s.fails(nil), "max_rejected allows")
	require.Equal(t, good, s.served())
	s.rows = good
	require.False(t, new(s.sync(nil)).NeedsAttention())
	require.Empty(t, s.causes())
}

func TestOnlyTheRowThatCountsIsHeldToExpectations(t *testing.T) {
	s := newShelf(t, 3, positivePrices, fields{"latest_by": "seq", "deleted_when": "gone"})
	first := s.rows[0]
	s.rows = append(s.rows,
		item{K: 1, Seq: 10, Price: 5}, item{K: 1, Seq: 11}, // an older row does not stand in for the latest
		item{K: 2, Seq: 12}, item{K: 2, Seq: 13, Price: 6},
		item{K: 3, Seq: 14, Gone: true},
	)
	result := s.sync(nil)
	require.Equal(t, []int64{1, 1, 1}, []int64{result.Rejected, result.Written, result.Deleted})
	require.Equal(t, []item{first, {K: 2, Seq: 13, Price: 6}}, s.served())
}

func TestAFailingRowThatLeavesTakesItsDocumentAndItsDeadLetter(t *testing.T) {
	s := newShelf(t, 20, positivePrices)
	s.rows[0].Price = 0
	s.sync(nil)
	s.rows = s.rows[1:]
	require.EqualValues(t, 1, s.sync(nil).Deleted)
	require.Equal(t, s.rows, s.served())
	require.Empty(t, s.causes())
}

func TestARebuildLosesALastGoodDocumentOnlyIfAllowed(t *testing.T) {
	for name, edit := range map[string]fields{"the same key": {}, "another key": {"key": []string{"k", "seq"}}} {
		s := newShelf(t, 20, positivePrices)
		s.rows[0].Price = 0
		maps.Copy(s.own, edit)
		require.Contains(t, s.fails(rebuilding), "The old index keeps serving; if the loss is meant, pass --allow-deletes 1", name)
		require.Len(t, s.served(), 20)
		require.EqualValues(t, 1, s.sync(fields{"kind": "rebuild", "replace_index": true, "allow_deletes": 1}).Rejected)
		require.Equal(t, s.rows[1:], s.served())
	}
}

func TestAFailingRowWithNoDocumentDoesNotHoldARebuildBack(t *testing.T) {
	s := newShelf(t, 20, positivePrices)
	s.rows = append(s.rows, item{K: 21})
	require.EqualValues(t, 1, s.sync(rebuilding).Rejected)
	require.Equal(t, s.rows[:20], s.served())
}

func TestExplainNamesTheExpectation(t *testing.T) {
	s := newShelf(t, 20, positivePrices, fields{"id": fields{"template": "{k}"}})
	s.rows[6].Price = 0
	s.publish()
	report := (&inquiry{lab: s.lab, own: s.own}).ask()
	require.Equal(t, row.Rejected, report.State)
	require.Contains(t, report.Why, "expectation not met: price > 0. The document that it had stays.")
}
