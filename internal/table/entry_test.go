package table

import (
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestEntryRoundTrips(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		e := entry{rapid.Int32Min(0).Draw(t, "partition"), rapid.Int64().Draw(t, "millis"), rapid.Bool().Draw(t, "tombstone"),
			rapid.SliceOf(rapid.Byte()).Draw(t, "value")}
		require.Equal(t, e, parseEntry(e.append(nil)))
	})
}
