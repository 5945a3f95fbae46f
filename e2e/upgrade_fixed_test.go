package e2e

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
)

// pinnedSnapshot stands in a recorded mark for the table's last snapshot, whose id Trino picks.
const pinnedSnapshot = "SNAPSHOT-ID"

// The name of a pattern, a pipeline or a table is part of a stored hash, so these cases keep the names that
// they were recorded under. They take the two servers in turn, as an index's name is its lock in Temporal.
func TestUpgradeUnderFixedNames(t *testing.T) {
	recordIfAsked(t)
	t.Parallel()
	t.Run("first", func(t *testing.T) {
		upgradeChecks{
			"split": checkSplit, "gone_split": checkRowGone, "steps": checkSteps,
			"commits": checkCommits, "commits_cursor": checkCommitBeforeUpgrade, "gone_commits": checkRowGoneBehindMark,
		}.run(newEnvWithFixedName(t, searchURL), release2)
	})
	t.Run("second", func(t *testing.T) {
		upgradeChecks{"split": checkSplit}.run(newEnvWithFixedName(t, secondSearchURL()), release2)
	})
}

func newEnvWithFixedName(t *testing.T, server string) *env {
	e := newEnvOn(t, server)
	e.Worker()
	e.Name = fixedName
	e.dropIndices() // those of a test that was killed
	return e
}

func checkSplit(e *pinnedCase) {
	indices, job := e.restoreIndices(), e.pinnedJob("split")
	require.Equal(e.t, allUnchanged(3), e.Sync(job).tally)
	for _, index := range indices {
		index.RequireUntouched()
	}

	e.Run(0, "rollback", job)
	e.RequireIndexEquals(numbered(3, "IF(id < 3, 'left', 'right') AS side", "'old' AS v"))
	require.Equal(e.t, tally{Rows: 3, Written: 3}, e.Sync(job).tally)
	require.Equal(e.t, tally{Rows: 4, Written: 1, Unchanged: 3}, e.Sync(e.pinnedJob("split",
		"sequence(1, 3)", "sequence(1, 4)", "'right'", "IF(id = 3, 'right', 'new')")).tally)
	require.Equal(e.t, 4, e.Count())
}

// pinnedPipeline gives the case a pipeline that sets the field step.
func (e *pinnedCase) pinnedPipeline(step string) {
	e.t.Helper()
	path := "_ingest/pipeline/" + e.Index
	e.Search("PUT", path, fmt.Sprintf(`{"processors":[{"set":{"field":"step","value":%q}}]}`, step))
	e.t.Cleanup(func() { e.TrySearch("DELETE", path, "") })
}

// The release did not record a pipeline's steps. Those at the upgrade are taken as they are, and a later edit is seen.
func checkSteps(e *pinnedCase) {
	index := e.restoreIndices()[""]
	e.pinnedPipeline("first")
	e.syncUntouched(index)
	e.syncUntouched(index)

	e.pinnedPipeline("second")
	require.Equal(e.t, tally{Rows: 2, Written: 2}, e.Sync(e.pinnedJob("steps")).tally)
	e.RequireIndexEquals("SELECT *, 'second' AS step FROM (VALUES (1, 'a'), (2, NULL)) t(id, v)")
}

// pinnedTable creates the case's table with six rows, calls loaded, and deletes one row.
func (e *pinnedCase) pinnedTable(loaded func()) (table string) {
	e.t.Helper()
	table = "iceberg.e2e." + e.Index
	drop := func() { e.SQL("DROP TABLE IF EXISTS " + table) }
	icebergSchema.Do(func() { e.SQL("CREATE SCHEMA IF NOT EXISTS iceberg.e2e") })
	drop()
	e.SQL("CREATE TABLE " + table + " " + monthly + numbered(6, "date_add('day', 10 * id, DATE '2024-01-01') AS day"))
	e.t.Cleanup(drop)
	loaded()
	e.SQLf("DELETE FROM %s WHERE id = 2", table)
	e.standIns[pinnedSnapshot] = fmt.Sprint(e.SQL("SELECT snapshot_id FROM " + metadataOf(table, "refs"))[0]["snapshot_id"])
	return table
}

// The first run after an upgrade may compare all rows. From then on the job follows commits as it did.
func checkCommits(e *pinnedCase) {
	table, job := e.pinnedTable(func() {}), e.pinnedJob("commits")
	index := e.restoreIndices()[""]
	e.syncUntouched(index)
	e.requireCompared(job, "TABLE "+table, "nothing", "no new commit")

	e.SQLf("INSERT INTO %s VALUES (7, DATE '2024-06-01')", table)
	e.requireCompared(job, "TABLE "+table, "keys", "has a new commit")
	index.RequireOnly(1, 0)
}

func checkCommitBeforeUpgrade(e *pinnedCase) {
	table, job := e.pinnedTable(func() {}), e.pinnedJob("commits_cursor")
	index := e.restoreIndices()[""]
	e.SQLf("INSERT INTO %s VALUES (7, DATE '2024-06-01')", table)
	require.Equal(e.t, 1, e.Sync(job).Written)

	e.SQLf("INSERT INTO %s VALUES (8, DATE '2024-06-02')", table)
	require.Equal(e.t, "cursor", e.Sync(job).Compared)
	index.RequireOnly(2, 0)
}

// The release would find this run idle, and say nothing of the document.
func checkRowGoneBehindMark(e *pinnedCase) {
	e.pinnedTable(func() {})
	checkRowGone(e)
}
