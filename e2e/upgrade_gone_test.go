package e2e

import (
	"slices"
	"time"

	"github.com/stretchr/testify/require"
)

// requireKept checks a job with no delete_missing, whose indices hold one document with no row. An index that a
// release created may hold history that someone means to keep, so the document stays until the job says what to do.
func (e *pinnedCase) requireKept(indices map[string]restoredIndex, edits ...string) {
	e.t.Helper()
	saying := func(field string) string {
		return e.pinnedJob(e.name, slices.Concat(edits, []string{"\nkey:", "\n" + field + "\nkey:"})...)
	}
	documents := e.Count()
	for range 2 {
		result := e.Run(3, "run", saying(""))
		require.Equal(e.t, allUnchanged(result.Rows), result.tally)
		require.Equal(e.t, 1, result.Extra, result.Because)
	}
	kept := e.Sync(saying("delete_missing: false"))
	require.Equal(e.t, allUnchanged(kept.Rows), kept.tally)
	for _, index := range indices {
		index.RequireUntouched()
	}

	rows := documents - 1
	deleting := e.Run(0, "run", saying("delete_missing: true"))
	require.Equal(e.t, tally{Rows: rows, Unchanged: rows, Deleted: 1}, deleting.tally)
	require.Equal(e.t, rows, e.Count())
}

func checkRowGone(e *pinnedCase) { e.requireKept(e.restoreIndices()) }

// The row goes only after the upgrade.
func checkRowGoneSince(e *pinnedCase) {
	indices := e.restoreIndices()
	e.syncUntouched(indices[""])
	e.requireKept(indices, "t(id)", "t(id) WHERE id <> 2")
}

// A cursor cannot see that a row is gone, but the full comparison that the release never made does.
func checkRowGoneBehindCursor(e *pinnedCase) {
	e.sinceFullComparison = 25 * time.Hour
	checkRowGone(e)
}
