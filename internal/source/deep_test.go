//go:build !short

package source

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"trino2es/internal/job"
	"trino2es/internal/source/statement"
)

// nest wraps a value and what it is read as in so many arrays of maps.
func nest(sql string, value any, pairs int) (string, any) {
	for range pairs {
		sql = fmt.Sprintf("ARRAY[MAP(ARRAY['k'], ARRAY[%s]), NULL]", sql)
		value = []any{[]any{[]any{"k", value}}, nil}
	}
	return sql, value
}

func TestTheDeepestColumnIsReadWithoutDeepLambdas(t *testing.T) {
	t.Parallel()
	sql, want := nest("TIMESTAMP '2024-03-31 02:30:00.120'", "2024-03-31 02:30:00.120", statement.MaxTypeDepth/2)
	r := open(t, job.Job{Query: "SELECT 1 AS id, " + sql + " AS deep"})
	require.Equal(t, want, readRows(t, r, Selection{})[0].Values[1])

	column := r.shape.Columns[1]
	statement := r.client.declare("SELECT " + r.rowHash + ", " + wire("deep", column.Type, 0))
	// A lambda's argument is numbered by the lambdas around it.
	require.Contains(t, statement, "e0 ->")
	require.NotContains(t, statement, fmt.Sprintf("e%d ->", maxLambdaLevels+1))
}

// The hashes are those that indices already hold, which were made without functions.
func TestDeepColumnsKeepTheirHashes(t *testing.T) {
	t.Parallel()
	for leaf, want := range map[string]int64{
		`ROW(TIMESTAMP '2024-03-31 02:30:00', NULL, CAST(ROW(1.50, 'é') AS row("A b" decimal(3,2), c varchar(1))))`: 6762169399667913361,
		"ROW(X'00', ROW(1, 'unnamed'))": -5002620643665526065,
	} {
		sql, _ := nest("ARRAY["+leaf+"]", nil, 2)
		r := open(t, job.Job{Query: "SELECT 1 AS id, " + sql + " AS deep", TimeZone: "Europe/Berlin"})
		require.Equal(t, want, readRows(t, r, Selection{})[0].Hash, leaf)

		expanded := r.client.expand("SELECT " + r.rowHash + " FROM " + r.table)
		require.NotContains(t, expanded, inlinePrefix)
		require.NoError(t, r.client.query(t.Context(), expanded, func(values []any) error {
			require.Equal(t, want, values[0], leaf)
			return nil
		}))
	}
}
