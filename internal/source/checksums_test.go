//go:build !short

package source

import (
	"bytes"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"trino2es/internal/job"
	"trino2es/internal/source/checksum"
	"trino2es/internal/source/versioned"
)

func TestAChecksumTellsTablesApart(t *testing.T) {
	s := newScratch(t)
	defer s.drop()
	client := connect(t, localTrino, job.Job{Query: "VALUES 1"})
	take := func(table string, names ...string) (string, error) {
		var read []versioned.Column
		for _, name := range names {
			read = append(read, versioned.Column{Name: name})
		}
		return client.checksumTable(s.names.Replace(table)).Version(t.Context(), read)
	}
	of := func(rows string, names ...string) string {
		s.run("CREATE OR REPLACE VIEW {s}.v AS SELECT * FROM (VALUES " + rows + ") t(id, n)")
		version, err := take("{s}.v", names...)
		require.NoError(t, err)
		return version
	}

	both := of("(1, 5), (2, 6)", "id", "n")
	require.Equal(t, both, of("(2, 6), (1, 5)", checksum.AllColumns, "n"))
	require.NotEqual(t, both, of("(1, 6), (2, 5)", "id", "n"), "two rows have swapped a value")
	require.NotEqual(t, both, of("(1, BIGINT '5'), (2, 6)", "id", "n"))
	require.NotEqual(t, of("(1, TIMESTAMP '2024-01-01 00:00 UTC')", "n"), of("(1, TIMESTAMP '2024-01-01 01:00 +01:00')", "n"))
	require.NotEqual(t, of("(1, 5)"), of("(1, 5), (1, 5)"))

	s.run("CREATE VIEW {s}.sketch AS SELECT approx_set(1) AS n")
	_, err := take("{s}.sketch", "n")
	require.ErrorContains(t, err, "HyperLogLog")
	_, err = take("tpch.sf1.orders", "orderkey")
	require.ErrorContains(t, err, "more than 100,000 rows")
}

// The local Trino has no access control, so the filter is put in its replies.
func TestATableThatAViewsOwnerMaySeeMoreOfHasNoChecksum(t *testing.T) {
	s := newScratch(t)
	defer s.drop()
	const join = "SELECT t.id FROM {t} t JOIN {s}.small s ON s.id = t.id"
	s.run("CREATE TABLE {s}.small AS SELECT 1 AS id, 1 AS n", "CREATE VIEW {s}.v AS "+join)
	filtered := intercept(t, nil, func(body []byte) (int, []byte) {
		return http.StatusOK, bytes.ReplaceAll(body, []byte(`"filters":[]`), []byte(`"filters":["n > 0"]`))
	})
	plain := s.version(localTrino, join)
	require.True(t, plain.MayRecur)
	require.NotEqual(t, plain.Tables, s.version(filtered, join).Tables, "the filter may read any column")
	_, err := s.explain(filtered, "TABLE {s}.v")
	require.ErrorIs(t, err, ErrHidden)
}
