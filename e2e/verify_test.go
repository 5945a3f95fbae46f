package e2e

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestVerifyComparesBodiesAndRepairs(t *testing.T) {
	onBothServers(t, func(t *testing.T, e *env) {
		e.Worker()
		source := e.View(numbered(100, "'right' AS title"))
		job := e.Job(source.Query, plainIDs, deletesFreely, hashPages(100, 2))
		e.Sync(job)

		// The edit leaves the document's hashes as they were, so only its body gives it away.
		e.Search("POST", e.Index+"/_update/7", `{"doc":{"title":"wrong"}}`)
		e.Search("DELETE", e.Index+"/_doc/8", "")
		source.Set(numbered(99, "'right' AS title"))
		writes := e.Writes()

		found := e.Run(3, "verify", job)
		require.Equal(t, [3]int{1, 1, 1}, [3]int{found.Different, found.Missing, found.Extra})
		require.Subset(t, found.SampleIDs(), map[string][]string{"different": {"7"}, "missing": {"8"}, "extra": {"100"}})
		require.Equal(t, writes, e.Writes())

		repaired := e.Run(0, "verify", job, "--repair")
		require.Equal(t, tally{Rows: 99, Written: 2, Unchanged: 97, Deleted: 1}, repaired.tally)
		e.RequireIndexEquals(source.Query)
		e.Run(0, "verify", job)
	})
}

func TestRepairDeletesNothingThatTheJobKeeps(t *testing.T) {
	e := newEnv(t)
	e.Worker()
	e.Sync(e.Job(numbered(20)))

	repair := e.Start("verify", e.Job(numbered(19), keepsMissing), "--repair", "--json")
	repair.Wait()
	result := decodeJSON[runResult](t, []byte(repair.Stdout()))
	require.Equal(t, 1, result.Extra)
	require.Equal(t, 20, e.Count())
}
