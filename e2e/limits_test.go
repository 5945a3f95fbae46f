package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAColumnMayBeNestedSixteenLevelsAndNoMore(t *testing.T) {
	onBothServers(t, func(t *testing.T, e *env) {
		e.Worker()
		// Rows cost the index a level of its own limit each, which arrays do not.
		nested := func(levels int) string {
			return e.Job(numbered(1, strings.Repeat("ROW(", levels)+"id"+strings.Repeat(")", levels)+" AS deep"), plainIDs)
		}
		require.Equal(t, tally{Rows: 1, Written: 1}, e.Sync(nested(16)).tally)
		require.Equal(t, strings.Repeat(`{"field0":`, 16)+"1"+strings.Repeat("}", 16), encodeJSON(t, e.Docs()["1"]["deep"]))
		require.Contains(t, e.CLI(2, "run", nested(17)).Output(), `column "deep" is nested deeper than the limit of 16 levels`)
	})
}

func TestTextIsSearchableUpTo8191CharactersAndStoredBeyond(t *testing.T) {
	onBothServers(t, func(t *testing.T, e *env) {
		e.Worker()
		query := numbered(2, "rpad('', CAST(8190 + id AS integer), '語') AS text")
		require.Equal(t, tally{Rows: 2, Written: 2}, e.Sync(e.Job(query, plainIDs)).tally)
		e.RequireIndexEquals(query)
		found := e.Search("POST", e.Index+"/_search?filter_path=hits.hits._id", `{"query":{"exists":{"field":"text"}}}`)
		require.JSONEq(t, `{"hits":{"hits":[{"_id":"1"}]}}`, string(found))
	})
}

func TestADeadLetterKeepsUpTo256KiBOfItsDocument(t *testing.T) {
	e := newEnv(t)
	e.Worker()
	const limit, frame = 256 << 10, len(`{"id":1,"n":"x","pad":""}`)
	query := numbered(2, "'x' AS n", fmt.Sprintf("rpad('', CAST(%d + id AS integer), 'p') AS pad", limit-frame-1))
	require.Equal(t, 2, e.Run(3, "run", e.Job(query, plainIDs, countIsLong)).Rejected)

	rows := map[string]any{}
	for _, letter := range e.DeadLetters() {
		rows[letter.ID] = letter.Row
	}
	require.Len(t, encodeJSON(t, rows["1"]), limit)
	require.IsType(t, object{}, rows["1"])
	require.IsType(t, "", rows["2"], "a document that was cut is shown as text")
}

func TestAScheduleCommandHoldsAJobOfLessThan128KiB(t *testing.T) {
	e := newEnv(t)
	job := func(padding int) string {
		return e.Job("SELECT 1 AS id"+strings.Repeat(" ", padding), object{"schedule": "@daily"})
	}
	argument := func(command string) string {
		return command[strings.Index(command, "{") : strings.LastIndex(command, "}")+1]
	}
	room := 128<<10 - 1 - len(argument(e.CLI(0, "schedule-command", job(0)).Stdout()))

	require.Len(t, argument(e.CLI(0, "schedule-command", job(room)).Stdout()), 128<<10-1)
	require.Contains(t, e.CLI(2, "schedule-command", job(room+1)).Stderr(), "the job is 131072 bytes")
}
