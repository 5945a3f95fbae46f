package e2e

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestARejectedRowIsKeptAndRetriedAlone(t *testing.T) {
	onBothServers(t, func(t *testing.T, e *env) {
		e.Worker()
		source := e.View("SELECT * FROM (VALUES (1, '1'), (2, 'xyzzy'), (3, '3')) t(id, n)")
		job := e.Job(source.Query, plainIDs, countIsLong)
		require.Equal(t, tally{Rows: 3, Written: 2, Rejected: 1}, e.Run(3, "run", job).tally)
		again := e.Run(3, "run", job)
		require.Equal(t, tally{Rows: 3, Unchanged: 2, Rejected: 1}, again.tally)

		letters := e.DeadLetters()
		require.Len(t, letters, 1, "one letter however often the row fails")
		require.Equal(t, "2", letters[0].ID)
		require.Contains(t, encodeJSON(t, letters[0].Row), "xyzzy")
		require.Contains(t, letters[0].Reason, "long")
		require.Equal(t, again.RunID, letters[0].RunID)
		require.Equal(t, tally{Rows: 1, Rejected: 1}, e.Run(3, "rejects", "retry", e.Name).tally)

		source.Set("SELECT * FROM (VALUES (1, '10'), (2, '20'), (3, '30')) t(id, n)")
		require.Equal(t, tally{Rows: 1, Written: 1}, e.Run(0, "rejects", "retry", e.Name).tally)
		e.RequireIndexEquals("SELECT * FROM (VALUES (1, '1'), (2, '20'), (3, '3')) t(id, n)")
		require.Empty(t, e.DeadLetters())
	})
}

func TestARunClearsTheLettersOfRowsThatAreRightOrGone(t *testing.T) {
	e := newEnv(t)
	e.Worker()
	job := func(values string) string {
		return e.Job("SELECT * FROM (VALUES "+values+") t(id, n)", plainIDs, countIsLong)
	}
	e.Sync(job("(1, '1')"))
	require.Equal(t, 4, e.Run(3, "run", job("(1, 'x'), (2, 'x'), (3, 'x'), (4, 'x')")).Rejected)

	// Row 1 goes back to what the index still has, 2 is put right, 3 stays wrong and 4 is deleted.
	require.Equal(t, tally{Rows: 3, Written: 1, Unchanged: 1, Rejected: 1}, e.Run(3, "run", job("(1, '1'), (2, '2'), (3, 'x')")).tally)
	letters := e.DeadLetters()
	require.Len(t, letters, 1)
	require.Equal(t, "3", letters[0].ID)
}

func TestTooManyRejectedRowsFailTheRun(t *testing.T) {
	e := newEnv(t)
	e.Worker()
	query := numbered(80, "IF(id % 10 = 0, 'x', '1') AS n")
	job := func(limit int) string {
		return e.Job(query, countIsLong, hashPages(80, 4), object{"max_rejected": limit})
	}
	require.Contains(t, e.Run(1, "run", job(7)).Error, "max_rejected", "the limit is over all pages")
	require.Equal(t, 8, e.Run(3, "run", job(8)).Rejected)
}
