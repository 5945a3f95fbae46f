package e2e

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
)

// Two keys that have the same key hash.
const (
	oneKey     = 20442
	sharingKey = 85497
)

// sharedKeyHashes counts the key hashes that several of Index's documents have.
func (e *env) sharedKeyHashes() int {
	e.t.Helper()
	type reply struct {
		Aggregations struct{ Shared struct{ Buckets []object } }
	}
	const search = `{"size":0,"aggs":{"shared":{"terms":{"field":"trino2es.key","min_doc_count":2}}}}`
	return len(decodeJSON[reply](e.t, e.Search("POST", e.Index+"/_search", search)).Aggregations.Shared.Buckets)
}

// A large page does not get the documents that it replaces. It must still know which they were, or the run stores no checksum.
func TestTheRunAfterALargeCommitReadsOnlyWhatIsNew(t *testing.T) {
	t.Parallel()
	const inserted = 10_500
	row := func(id, seq int, n string) string { return fmt.Sprintf(" UNION ALL VALUES (%d, %d, '%s')", id, seq, n) }
	for name, c := range map[string]struct {
		before, after          string
		exit, rejected, shared int
	}{
		"a new row has the key hash of an old one": {
			before: row(oneKey, 1, "1"),
			after:  row(oneKey, 1, "1") + row(sharingKey, 3, "1"),
			shared: 1,
		},
		"a new row has the key hash of a changed one": {
			before: row(oneKey, 1, "1"),
			after:  row(oneKey, 3, "2") + row(sharingKey, 3, "1"),
			shared: 1,
		},
		"a changed row has the key hash of an old one": {
			before: row(oneKey, 1, "1") + row(sharingKey, 1, "1"),
			after:  row(oneKey, 1, "1") + row(sharingKey, 3, "2"),
			shared: 1,
		},
		"a changed row is rejected": {
			before:   row(oneKey, 1, "1"),
			after:    row(oneKey, 3, "xyzzy"),
			exit:     3,
			rejected: 1,
		},
	} {
		t.Run(name, func(t *testing.T) {
			e := newEnv(t)
			e.Worker()
			// The cursor stops at the last row of each commit, so that the next run reads no other again.
			const first = "SELECT BIGINT '0' AS id, 2 AS seq, CAST('1' AS varchar) AS n"
			source := e.MemoryTable(first + c.before)
			job := e.Job(source.Query, cursorOn("seq"), countIsLong)
			e.Sync(job)

			source.Set(first + c.after + " UNION ALL " + numbered(inserted, "3", "'1'") + row(-1, 4, "1"))
			large := e.Run(c.exit, "run", job)
			require.Equal(t, "cursor", large.Compared, large.Because)
			require.Greater(t, large.Written, inserted)
			require.Equal(t, c.rejected, large.Rejected)
			require.Equal(t, c.shared, e.sharedKeyHashes())

			next := e.Run(c.exit, "run", job)
			require.Equal(t, "cursor", next.Compared, next.Because)
			require.Zero(t, next.Written)
		})
	}
}
