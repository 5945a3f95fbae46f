//go:build embeddings

package e2e

import (
	"testing"

	"github.com/stretchr/testify/require"

	"trino2es/internal/embed/embedtest"
)

// knnURL is the local stack's OpenSearch that has the k-NN plugin.
const knnURL = "http://127.0.0.1:9204"

func TestRealModelFindsProductsByTheirMeaning(t *testing.T) {
	for server, url := range map[string]string{"elasticsearch": secondSearchURL(), "opensearch": knnURL} {
		t.Run(server, func(t *testing.T) {
			t.Parallel()
			e := newEnvOn(t, url)
			e.Setenv("EMBEDDINGS_URL", embedtest.RealURL)
			h := loadHybridExample(e, server)
			findsByMeaning := func(words, want string) {
				anyWord := object{"query": object{"multi_match": object{"query": words, "fields": []string{"title", "description"}}}}
				require.Empty(t, h.Found(h.Index, encodeJSON(t, anyWord)), "no product has one of the words")
				require.Equal(t, want, h.search(words)[0], words)
			}
			findsByMeaning("making hot tea", "k1 Electric kettle")
			findsByMeaning("rain protection", "u1 Folding umbrella")
			findsByMeaning("listening to music", "h1 Wireless headphones")
			findsByMeaning("walking my dog", "l1 Leather leash")

			// The vector of a document that was written again is still searched, and a new text has a new one.
			h.SQL("UPDATE " + h.table + " SET price = price + 1")
			h.SQL("UPDATE " + h.table + " SET title = 'Acoustic guitar', description = 'Six steel strings.' WHERE sku = 't1'")
			result := h.Sync(h.job)
			require.Equal(t, 7, result.Written)
			require.Equal(t, 1, result.Embedded)
			findsByMeaning("making hot tea", "k1 Electric kettle")
			findsByMeaning("musical instrument", "t1 Acoustic guitar")

			require.Zero(t, h.Run(0, "backfill", "--rebuild", "--yes", h.job).Embedded)
			findsByMeaning("musical instrument", "t1 Acoustic guitar")
			verified := h.Run(0, "verify", h.job)
			require.Zero(t, verified.Written+verified.Embedded)
			require.Equal(t, "b1 Fjällsko XR-7", h.search("XR-7")[0])
		})
	}
}
