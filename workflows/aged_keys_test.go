package workflows

import (
	"testing"

	"github.com/stretchr/testify/require"

	"trino2es/internal/index"
	"trino2es/internal/run"
	"trino2es/internal/sqltype"
)

func TestANewerRowLeavesNoSecondDocumentInAClosedIndex(t *testing.T) {
	for name, staysBlocked := range map[string]bool{"opened": false, "opened with a block": true} {
		t.Run(name, func(t *testing.T) {
			l, own := newLab(t), split(fields{"cursor": fields{"column": "v"}})
			l.months(in("old", 1, 1), in("new", 2, 2))
			l.run(own, nil)
			if staysBlocked {
				l.set("x-old", index.WriteBlock, "true")
			}
			l.SetClosed("x-old", true)
			l.months(in("old", 1, 1), in("new", 2, 2), in("new", 1, 3))
			require.EqualValues(t, 1, l.run(own, nil).Written)

			l.SetClosed("x-old", false)
			if staysBlocked {
				l.requireBehind(run.Blocked, own, nil)
				l.requireBehind(run.Blocked, split(fields{"cursor": own["cursor"], "compare_all_every": "always"}), nil)
				l.set("x-old", index.WriteBlock, "false")
			}
			l.requireRight(own, nil)
			require.Equal(t, map[string][]int{"x-new": {1, 2}}, l.keysIn("all"))
		})
	}
}

func TestAClosedIndexWithAReplacedRowIsBehind(t *testing.T) {
	l, own := newLab(t), split(fields{"cursor": fields{"column": "v"}})
	l.months(in("old", 1, 1), in("new", 2, 2))
	l.run(own, nil)
	l.SetClosed("x-old", true)
	l.months(in("old", 1, 1), in("new", 2, 2), in("new", 1, 3))
	l.run(own, nil)
	own["compare_all_every"] = "always"
	require.EqualValues(t, 1, l.requireBehind(run.Closed, own, nil).Superseded)
}

func TestAKeyThatWasDoubledBesideAClosedIndexEndsWithOneDocument(t *testing.T) {
	l, own := newLab(t), split(nil)
	var rows, strays [][]any
	for k := range int64(8) { // some stray comes first among its key's rows
		rows = append(rows, in("old", k, k))
		strays = append(strays, in("new", k, k))
	}
	l.months(rows...)
	l.run(own, nil)
	l.SetClosed("x-old", true)
	l.months(append(rows, strays...)...)
	require.EqualValues(t, 8, l.run(own, nil).Duplicates)

	l.SetClosed("x-old", false)
	require.EqualValues(t, 8, l.run(own, nil).Duplicates)
	require.Equal(t, map[string][]int{"x-old": {0, 1, 2, 3, 4, 5, 6, 7}}, l.keysIn("all"))
}

func TestAClosedIndexWhoseRowsAreAllMarkedIsBehind(t *testing.T) {
	l, own := newLab(t), split(fields{"delete_missing": false, "deleted_when": "gone"})
	commit := func(rows ...[]any) {
		result := tenants()
		result.Columns = append(result.Columns, sqltype.Column{Name: "gone", Type: sqltype.Type{Kind: sqltype.Boolean}})
		result.Table, result.Rows = "t", rows
		l.SetResult(theQuery, result)
	}
	kept := append(in("new", 2, 2), false)
	commit(append(in("old", 1, 1), false), kept)
	l.run(own, nil)
	l.SetClosed("x-old", true)
	commit(kept)
	l.requireRight(own, nil)
	commit(append(in("old", 1, 1), true), kept)
	l.requireBehind(run.Closed, own, nil)

	l.SetClosed("x-old", false)
	require.EqualValues(t, 1, l.requireRight(own, nil).Deleted)
	l.SetClosed("x-old", true)
	l.requireRight(own, backfilling)
}
