package workflows

import (
	"maps"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"trino2es/internal/run"
	"trino2es/internal/sqltype"
	"trino2es/internal/target"
	"trino2es/internal/twin"
)

// commit gives the query's table rows of k, v and gone.
func (l *lab) commit(rows ...[]any) {
	columns := append(bigints("k", "v"), sqltype.Column{Name: "gone", Type: sqltype.Type{Kind: sqltype.Boolean}})
	l.SetResult(theQuery, twin.Result{Table: "t", Columns: columns, Rows: rows})
}

func live(k, v int64) []any { return []any{k, v, false} }
func gone(k, v int64) []any { return []any{k, v, true} }

func liveFrom(first, last int64, more ...[]any) (rows [][]any) {
	for n := first; n <= last; n++ {
		rows = append(rows, live(n, n))
	}
	return append(rows, more...)
}

func (l *lab) age(by time.Duration) {
	l.editRecord(func(r *target.Record) {
		r.Edit("a", func(o *target.Owner) { o.Position.ComparedAll = o.Position.ComparedAll.Add(-by) })
	})
}

func TestCompareAllEveryEndsEveryShortcut(t *testing.T) {
	for name, c := range map[string]struct {
		job  fields
		want run.Compared
	}{
		"a day by default":  {fields{}, run.ComparedEverything},
		"with a cursor too": {fields{"cursor": fields{"column": "v"}}, run.ComparedEverything},
		"a cursor's own":    {fields{"cursor": fields{"column": "v"}, "compare_all_every": "1d"}, run.ComparedEverything},
		"longer":            {fields{"compare_all_every": "26h"}, run.ComparedNothing},
		"never":             {fields{"compare_all_every": "Never"}, run.ComparedNothing},
	} {
		l := newLab(t)
		l.commit(liveFrom(1, 5)...)
		l.run(c.job, nil)
		l.age(25 * time.Hour)
		require.Equal(t, c.want, l.run(c.job, nil).Compared, name)
		require.Equal(t, run.ComparedNothing, l.run(c.job, nil).Compared, name)
		c.job["compare_all_every"] = "always"
		require.Equal(t, run.ComparedEverything, l.run(c.job, nil).Compared, name)
	}
}

func TestTheGuardCoversACursorJobsFullComparison(t *testing.T) {
	l, j := newLab(t), fields{"cursor": fields{"column": "v"}, "compare_all_every": "1h", "delete_missing": true}
	l.commit(liveFrom(1, 20)...)
	l.run(j, nil)
	l.commit(liveFrom(16, 20)...)
	require.Zero(t, l.run(j, nil).Deleted)
	l.age(time.Hour)
	_, err := l.try(j, nil)
	require.ErrorContains(t, err, "--allow-deletes 15")
	require.EqualValues(t, 15, l.run(j, fields{"allow_deletes": 15}).Deleted)
}

func TestACursorJobThatStopsKeepingDocumentsDeletesThemAtOnce(t *testing.T) {
	l, j := newLab(t), fields{"cursor": fields{"column": "v"}, "delete_missing": false}
	l.commit(liveFrom(1, 5)...)
	l.run(j, nil)
	l.commit(liveFrom(2, 6)...)
	require.Equal(t, run.ComparedCursor, l.run(j, nil).Compared)
	delete(j, "delete_missing")
	require.EqualValues(t, 1, l.run(j, nil).Deleted)
	require.Equal(t, run.ComparedNothing, l.run(j, nil).Compared)
}

func TestTheGuardOfTouchedRowsIsTheWholeIndexs(t *testing.T) {
	l, j := newLab(t), fields{"page_by": "v", "delete_missing": true}
	l.commit(liveFrom(1, 100)...)
	l.run(j, nil)
	l.commit(liveFrom(11, 100)...)
	result := l.run(j, nil)
	require.Equal(t, []any{run.ComparedKeys, run.Counts{Rows: 90, Unchanged: 90, Deleted: 10}}, []any{result.Compared, result.Counts})
	l.commit(liveFrom(22, 100)...)
	_, err := l.try(j, nil)
	require.ErrorContains(t, err, "11 of 90 documents have no row")
	l.commit()
	j["max_deletes"] = "100%"
	_, err = l.try(j, nil)
	require.ErrorContains(t, err, "returned no rows")
}

func TestRowsAreCountedBesideDocumentsThatOutliveTheirs(t *testing.T) {
	l, j := newLab(t), fields{"page_by": "v", "delete_missing": false}
	for _, rows := range [][][]any{liveFrom(1, 100), liveFrom(11, 100), liveFrom(11, 101), liveFrom(11, 101)} {
		l.commit(rows...)
		require.EqualValues(t, len(rows), l.run(j, nil).Rows)
	}
	require.Len(t, l.hits(), 101)
}

func TestARejectedRowCostsOnlyItsOwnKey(t *testing.T) {
	l, j := newLab(t), fields{"page_by": "k", "mappings": fields{"properties": fields{"v": fields{"type": "long"}}}}
	result := twin.Result{Table: "t", Columns: append(bigints("k"), sqltype.Column{Name: "v", Type: sqltype.Type{Kind: sqltype.Varchar}})}
	result.Rows = [][]any{{int64(1), "1"}, {int64(2), "two"}, {int64(3), "3"}}
	l.SetResult(theQuery, result)
	l.run(j, nil)
	again := l.run(j, nil)
	require.Equal(t, run.Comparison{Compared: run.ComparedKeys, Because: "rejected rows are tried again; the run covers k 2"}, again.Comparison)
	require.Equal(t, []int64{3, 1, 1}, []int64{again.Rows, again.Rejected, again.Owed})
}

func TestWhichRowOfAKeyDecidesWhetherItIsDeleted(t *testing.T) {
	for name, c := range map[string]struct {
		job  fields
		kept int
	}{
		"a live one":          {fields{}, 3},
		"a live one, in part": {fields{"page_by": "v"}, 3},
		"the latest":          {fields{"latest_by": "v"}, 2},
		"the cursor's newest": {fields{"cursor": fields{"column": "v"}}, 2},
	} {
		l, j := newLab(t), fields{"deleted_when": "gone", "max_deletes": 2, "delete_missing": false}
		maps.Copy(j, c.job)
		l.commit(liveFrom(1, 4)...)
		l.run(j, nil)
		l.commit(live(1, 1), gone(1, 10), gone(2, 11), live(2, 12), gone(3, 13))
		l.run(j, nil)
		require.Len(t, l.hits(), c.kept, name+"; 4 has no row, and stays")
		require.Zero(t, l.run(j, fields{"kind": "backfill"}).Written, name)
		require.Len(t, l.hits(), c.kept, name)
	}
}
