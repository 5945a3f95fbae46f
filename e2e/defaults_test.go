package e2e

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

var keepsMissing = object{"delete_missing": false}

// requireLeft runs a job that must exit with 3, as it leaves so many documents that have no row.
func (e *env) requireLeft(extra int, advice string, args ...string) runResult {
	e.t.Helper()
	result := e.Run(3, args...)
	require.Equal(e.t, []int{extra, 0}, []int{result.Extra, result.Deleted})
	require.Len(e.t, result.Flaws, 1)
	require.Contains(e.t, result.Flaws[0], advice)
	return result
}

func TestAJobWithNoOptionSetDeletesWhatLeftItsQuery(t *testing.T) {
	onBothServers(t, func(t *testing.T, e *env) {
		e.Worker()
		source := e.View(numbered(20))
		job := e.Job(source.Query)
		e.Sync(job)

		source.Set(numbered(9))
		refused := e.Run(1, "run", job).Error
		require.Contains(t, refused, "11 of 20 documents have no row, and max_deletes allows 10")
		require.Contains(t, refused, "delete_missing: false")

		source.Set(numbered(10))
		require.Equal(t, tally{Rows: 10, Unchanged: 10, Deleted: 10}, e.Sync(job).tally)
		e.RequireIndexEquals(source.Query)

		source.Set(numbered(8))
		require.Equal(t, tally{Rows: 8, Unchanged: 8}, e.Sync(e.Job(source.Query, keepsMissing)).tally)
		require.Equal(t, 10, e.Count())
	})
}

func TestInAnIndexThatOthersMadeDocumentsWithNoRowWaitForTheJobsWord(t *testing.T) {
	e := newEnv(t)
	e.Worker()
	e.Search("PUT", e.Index, "")
	table := e.Table("AS " + numbered(5))
	query := "SELECT * FROM " + table
	job := e.Job(query, plainIDs)
	e.Sync(job)

	e.SQLf("DELETE FROM %s WHERE id = 2", table)
	require.Equal(t, map[string][]string{"extra": {"2"}}, e.requireLeft(1, "delete_missing", "run", job).SampleIDs())
	require.Equal(t, "nothing", e.requireLeft(1, "delete_missing", "run", job).Compared)
	e.requireLeft(1, "delete_missing", "rejects", "retry", job)
	e.Search("PUT", e.Index+"/_doc/theirs", `{"id":99}`)
	e.requireLeft(2, "the 1 that trino2es did not write", "run", job)
	require.Equal(t, 6, e.Count())

	require.Zero(t, e.Sync(e.Job(query, plainIDs, keepsMissing)).Extra)
	e.requireLeft(2, "delete_missing", "run", e.Job(query, plainIDs))
	require.Equal(t, 1, e.Sync(e.Job(query, plainIDs, object{"delete_missing": true})).Deleted)
	require.Equal(t, 5, e.Count())
}

func TestAJobStopsDeletingByDefaultOnceItHasCompany(t *testing.T) {
	e := newEnv(t)
	e.Worker()
	e.Sync(e.Job(numbered(3)))
	e.Sync(e.Job(numbered(6)+" WHERE id > 3", object{"name": "second"}))
	e.requireLeft(1, "delete_missing", "run", e.Job(numbered(2)))
	require.Equal(t, 6, e.Count())
}

func TestAnAdoptedMonthKeepsAJobFromDeletingByDefault(t *testing.T) {
	e := newEnv(t)
	e.Worker()
	split := object{"index": e.Name + "-{part}"}
	e.Index = e.Name + "-*"
	e.Sync(e.Job(numbered(4, "id % 2 AS part"), split))
	require.Equal(t, 1, e.Sync(e.Job(numbered(3, "id % 2 AS part"), split)).Deleted)

	e.Search("PUT", e.Name+"-2", "")
	job := e.Job(numbered(2, "id AS part"), split)
	require.Contains(t, e.Run(1, "run", job).Error, "has just adopted an index")
	e.requireLeft(1, "delete_missing", "run", job)
	require.Equal(t, 3, e.Count())
}

func TestARangedRunSaysWhatItCannotDelete(t *testing.T) {
	e := newEnv(t)
	e.Worker()
	unsearchable := object{"page_by": "day", "mappings": object{"properties": object{"day": object{"type": "text"}}}}
	job := func(rows int) string { return e.Job(numbered(rows, "CAST(id AS varchar) AS day"), unsearchable) }
	e.Sync(job(5))
	e.Run(0, "backfill", job(5), "--from", "3")
	e.requireLeft(1, "still to be deleted", "backfill", job(4), "--from", "3")
	require.Equal(t, 1, e.Sync(job(4)).Deleted)
}

func TestARangedRunThatIsLetPastTheGuardLeavesNothing(t *testing.T) {
	e := newEnv(t)
	e.Worker()
	byID := object{"page_by": "id"}
	e.Sync(e.Job(numbered(20), byID))
	e.Run(1, "backfill", e.Job(numbered(5), byID), "--from", "3")
	require.Equal(t, 15, e.Run(0, "resume", e.Name, "--allow-deletes", "15").Deleted)
}

func TestACursorJobThatCannotDeleteSaysSoInEveryRun(t *testing.T) {
	e := newEnv(t)
	e.Worker()
	table := e.Table("AS " + numbered(40))
	job := e.Job("SELECT * FROM "+table, object{"cursor": object{"column": "id"}})
	e.Sync(job)

	e.SQLf("DELETE FROM %s WHERE id <= 20", table)
	e.Run(1, "backfill", job)
	e.requireLeft(20, "--allow-deletes 20", "run", job)
	e.requireLeft(20, "--allow-deletes 20", "run", job)
	require.Equal(t, 20, e.Run(0, "backfill", job, "--allow-deletes", "20").Deleted)
	require.Equal(t, "nothing", e.Sync(job).Compared)
}

func TestDeletedWhenRemovesWhatAnotherWriterLeftAtTheRowsID(t *testing.T) {
	onBothServers(t, func(t *testing.T, e *env) {
		e.Worker()
		for id := 1; id <= 5; id++ {
			e.Search("PUT", fmt.Sprintf("%s/_doc/%d", e.Index, id), fmt.Sprintf(`{"id":%d}`, id))
		}
		query := numbered(4, "id > 2 AS gone")
		marks := object{"deleted_when": "gone", "max_deletes": 1}
		require.Contains(t, e.Run(1, "run", e.Job(query, plainIDs, keepsMissing, marks)).Error, "--allow-deletes 2")
		require.Equal(t, 5, e.Count())

		result := e.Run(0, "resume", e.Name, "--allow-deletes", "2")
		require.Equal(t, []int{2, 1}, []int{result.Deleted, result.Foreign})
		require.ElementsMatch(t, []string{"1", "2", "5"}, slices.Collect(maps.Keys(e.Docs())))
	})
}
