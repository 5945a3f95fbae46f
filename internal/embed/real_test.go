//go:build embeddings

package embed_test

import (
	"testing"

	"trino2es/internal/embed"
	"trino2es/internal/embed/embedtest"
)

func TestRealModelKeepsTheContract(t *testing.T) {
	client := embed.NewClient(embed.Connection{URL: embedtest.RealURL}, func() {})
	defer client.Close()
	contract(t, client)
}
