package e2e

import (
	"encoding/json"
	"maps"
	"testing"

	"github.com/stretchr/testify/require"
)

// upgradeChecks restore what a release stored, and let the present programs go on from there.
type upgradeChecks map[string]func(*pinnedCase)

func TestUpgradeFromTheRelease(t *testing.T) {
	recordIfAsked(t)
	t.Parallel()
	for _, r := range releases {
		t.Run(string(r), func(t *testing.T) {
			onBothServers(t, func(t *testing.T, e *env) {
				broker := e.pinnedServers()
				broker.DisguiseStoredTopic()
				broker.Fill()
				e.Worker()

				checks := r.checksOfIndices()
				if e.SearchURL == searchURL { // these would ask the second server nothing new
					maps.Copy(checks, r.otherChecks(broker))
				}
				checks.run(e, r)
			})
		})
	}
}

func (checks upgradeChecks) run(e *env, r release) {
	for name, check := range checks {
		e.t.Run(name, func(t *testing.T) {
			t.Parallel()
			check(e.pinnedCase(t, r, name))
		})
	}
}

func (r release) checksOfIndices() upgradeChecks {
	checks := upgradeChecks{
		"plain": checkCreated, "merge": checkUnchanged, "lookups": checkUnchanged, "routing": checkRouting,
		"cursor": checkCursor, "delete_missing": checkDeletes, "adopted": checkAdopted,
		"rebuilt": checkRebuilt, "unfinished": checkUnfinished,
	}
	maps.Copy(checks, map[release]upgradeChecks{
		release1: {"page_by": checkRowGoneSince, "rejects": checkRejects},
		release2: {"latest": checkLatest, "placed": checkPlaced, "gone": checkRowGone, "gone_cursor": checkRowGoneBehindCursor},
	}[r])
	return checks
}

func (r release) otherChecks(broker *pinnedBroker) upgradeChecks {
	checks := upgradeChecks{"shared": checkShared, "table": broker.checkStore}
	maps.Copy(checks, map[release]upgradeChecks{
		release1: {
			"template": checkUnchanged, "logstash": checkUnchanged, "pipeline": checkUnchanged, "types": checkVerified,
			"cron": checkSchedule, "interval": checkSchedule, "running": checkRunningTooOld,
		},
		release2: {"cron_latest": checkScheduleThatLostFalse, "running": checkRunning},
	}[r])
	return checks
}

func allUnchanged(rows int) tally { return tally{Rows: rows, Unchanged: rows} }

// syncUntouched runs the case's job, which must find every document of an index as it should be.
func (e *pinnedCase) syncUntouched(index restoredIndex) {
	e.t.Helper()
	require.Equal(e.t, allUnchanged(len(index.Documents)), e.Sync(e.pinnedJob(e.name)).tally)
	index.RequireUntouched()
}

func checkUnchanged(e *pinnedCase) { e.syncUntouched(e.restoreIndices()[""]) }

// A verify compares bodies, so it must accept each value in the form that the release gave it.
func checkVerified(e *pinnedCase) {
	index := e.restoreIndices()[""]
	e.syncUntouched(index)
	e.Run(0, "verify", e.pinnedJob(e.name), "--repair")
	index.RequireUntouched()
}

// An index that the release created still gains a mapping for a new column. The query has no rows,
// so the server cannot have guessed it.
func checkCreated(e *pinnedCase) {
	index := e.restoreIndices()[""]
	e.syncUntouched(index)
	e.Sync(e.pinnedJob("plain", "SELECT id,", "SELECT id, true AS added,", "t(id)", "t(id) WHERE false", "key:", "delete_missing: false\nkey:"))
	require.Equal(e.t, "boolean", e.FieldTypes()["added"])
	index.RequireOnly(0, 0)
}

func checkAdopted(e *pinnedCase) {
	index := e.restoreIndices()[""]
	require.Equal(e.t, 1, e.Run(3, "run", e.pinnedJob("adopted")).Extra, "the document that someone else wrote has no row")
	result := e.Sync(e.pinnedJob("adopted", "key:", "delete_missing: false\nkey:"))
	require.Equal(e.t, 1, result.Foreign)
	require.Equal(e.t, allUnchanged(len(index.Documents)-1), result.tally)
	index.RequireUntouched()
}

func checkRouting(e *pinnedCase) {
	index := e.restoreIndices()[""]
	require.Contains(e.t, e.CLI(2, "run", e.pinnedJob("routing", "routing: Region", "")).Stderr(), "are routed")
	e.syncUntouched(index)
}

func checkDeletes(e *pinnedCase) {
	index := e.restoreIndices()[""]
	intruder := e.pinnedJob("delete_missing", "delete_missing: true\nmax_deletes: 1", "name: intruder")
	require.Contains(e.t, e.CLI(2, "run", intruder).Stderr(), `belongs to the job "delete_missing"`)

	rows := len(index.Documents) - 1
	result := e.Sync(e.pinnedJob("delete_missing", "t(id)", "t(id) WHERE id <> 2"))
	require.Equal(e.t, tally{Rows: rows, Unchanged: rows, Deleted: 1}, result.tally)
	index.RequireOnly(0, 1)
	for _, doc := range e.Docs() {
		require.NotEqual(e.t, json.Number("2"), doc["id"])
	}
}

func (e *env) cursorOf(job string) string {
	e.t.Helper()
	return decodeJSON[struct{ Value string }](e.t, []byte(e.CLI(0, "cursor", "show", job, "--json").Stdout())).Value
}

// followCursor checks that a job has its stored cursor, and reads only so many rows from it on.
// The first run after an upgrade may compare all rows.
func (e *env) followCursor(index restoredIndex, name string, rows int, edits ...string) {
	e.t.Helper()
	job, stored := e.pinnedJob(name, edits...), index.Meta().Jobs[name].Cursor.Value
	require.NotEmpty(e.t, stored)
	require.Equal(e.t, stored, e.cursorOf(job))

	first := e.Sync(job)
	require.Equal(e.t, allUnchanged(first.Rows), first.tally)
	later := e.Sync(job)
	require.Equal(e.t, allUnchanged(rows), later.tally)
	require.Equal(e.t, &stored, later.Cursor)
}

func checkCursor(e *pinnedCase) {
	index := e.restoreIndices()[""]
	e.followCursor(index, "cursor", 2) // the last row, and one within the lookback
	index.RequireUntouched()
}

func checkShared(e *pinnedCase) {
	index := e.restoreIndices()[""]
	var edits []string
	if e.release == release1 { // its documents do not say which job wrote them, so each job finds the other's with no row
		require.Equal(e.t, 3, e.Run(3, "run", e.pinnedJob("shared_a")).Extra)
		edits = []string{"key:", "delete_missing: false\nkey:"}
	}
	e.followCursor(index, "shared_a", 1, edits...)
	e.followCursor(index, "shared_b", 1, edits...)
	index.RequireUntouched()
}

func checkLatest(e *pinnedCase) {
	index := e.restoreIndices()[""]
	e.followCursor(index, "latest", 1)
	index.RequireUntouched()
}

func checkRebuilt(e *pinnedCase) {
	indices := e.restoreIndices()
	e.syncUntouched(indices["-v2"])
	indices["-v1"].RequireUntouched()
}

func checkUnfinished(e *pinnedCase) {
	indices := e.restoreIndices()
	serving, next := indices["-v1"], indices["-v2"]
	rows, loaded := len(serving.Documents), len(next.Documents)

	result := e.Run(0, "backfill", e.pinnedJob("unfinished"), "--rebuild")
	require.Equal(e.t, tally{Rows: rows, Written: rows - loaded, Unchanged: loaded}, result.tally)
	next.RequireOnly(rows-loaded, 0)
	serving.RequireOnly(0, 0)
	require.Equal(e.t, goldenValues(e.t, serving.Documents), goldenValues(e.t, e.storedDocuments(e.Index)))

	behindAlias, settings := e.Settings()
	require.Equal(e.t, next.env.Index, behindAlias)
	require.NotEmpty(e.t, next.Meta().Restore)
	for name, value := range next.Meta().Restore {
		require.Equal(e.t, value, settings[name], "%s is as it was before the load", name)
	}
}

func checkRejects(e *pinnedCase) {
	indices := e.restoreIndices()
	var want []deadLetter
	for _, doc := range indices["-rejects"].Documents {
		letter := decodeJSON[deadLetter](e.t, doc.Source)
		// These two are stored as text.
		letter.Key, letter.Row = decodeJSON[any](e.t, []byte(letter.Key.(string))), decodeJSON[any](e.t, []byte(letter.Row.(string)))
		want = append(want, letter)
	}
	listed := e.CLI(0, "rejects", "list", e.pinnedJob("rejects"), "--json").Stdout()
	require.ElementsMatch(e.t, want, decodeJSON[[]deadLetter](e.t, []byte(listed)))

	// The refused row goes in, and the duplicate's twin is there already.
	require.Equal(e.t, tally{Rows: 2, Written: 1, Unchanged: 1}, e.Run(0, "rejects", "retry", e.pinnedJob("rejects_mended")).tally)
	indices[""].RequireOnly(1, 0)
	e.RequireIndexEquals("SELECT id, CAST(id AS varchar) AS n FROM (VALUES 1, 2, 3) t(id)")
	require.Empty(e.t, e.storedDocuments(e.Index+"-rejects"))
}

// The rows are still owed after the upgrade, and go in once they are mended.
func checkPlaced(e *pinnedCase) {
	index := e.restoreIndices()[""]
	listed := e.CLI(0, "rejects", "list", e.pinnedJob("placed"), "--json").Stdout()
	require.Len(e.t, decodeJSON[[]deadLetter](e.t, []byte(listed)), 2)

	mended := e.pinnedJob("placed", "'many'", "'2'", "'few'", "'3'")
	require.Equal(e.t, tally{Rows: 2, Written: 2}, e.Run(0, "rejects", "retry", mended).tally)
	index.RequireOnly(2, 0)
	require.Empty(e.t, e.storedDocuments(e.Index+"-rejects"))
}
