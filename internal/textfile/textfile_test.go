package textfile

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func read(t *testing.T, content string) (string, error) {
	path := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return Read(path)
}

func TestTextIsTheSameInEveryEncoding(t *testing.T) {
	for _, content := range []string{"é\r\n", "\ufeffé\r\n", "\xff\xfe\xe9\x00\r\x00\n\x00", "\xfe\xff\x00\xe9\x00\r\x00\n"} {
		text, err := read(t, content)
		require.NoError(t, err)
		require.Equal(t, "é\r\n", text)
	}
}

func TestOtherBytesAreRefusedAtTheirLine(t *testing.T) {
	for _, content := range []string{"a\ncaf\xe9\n", "\ufeffa\ncaf\xe9\n"} {
		_, err := read(t, content)
		require.ErrorContains(t, err, "cannot be read as UTF-8 text, at line 2")
	}
}

func TestAFileMayReachTheLimitButNotPassIt(t *testing.T) {
	_, err := read(t, strings.Repeat("a", MaxBytes))
	require.NoError(t, err)
	_, err = read(t, strings.Repeat("a", MaxBytes+1))
	require.EqualError(t, err, "is larger than the limit of 1048576 bytes")
}

func TestErrorsOmitThePath(t *testing.T) {
	folder := t.TempDir()
	for _, path := range []string{folder, filepath.Join(folder, "absent")} {
		_, err := Read(path)
		require.ErrorContains(t, err, "cannot be read: ")
		require.NotContains(t, err.Error(), folder)
	}
}
