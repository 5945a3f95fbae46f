package config

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAFileMayHaveAThousandConnectionsOfAKind(t *testing.T) {
	read := func(connections int) error {
		text := []byte("trino:\n")
		for i := range connections {
			text = fmt.Appendf(text, "  c%d: {url: 'http://127.0.0.1'}\n", i)
		}
		path := filepath.Join(t.TempDir(), "config.yaml")
		require.NoError(t, os.WriteFile(path, text, 0o600))
		_, err := readFile(path)
		return err
	}
	require.NoError(t, read(1000))
	require.ErrorContains(t, read(1001), "limit of 1000")
}
