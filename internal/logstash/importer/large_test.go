//go:build large

package importer

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestLargestImportsReachEachLimitButDoNotPassIt(t *testing.T) {
	input := "input { jdbc { " + localURL + everything + "} }\n"
	output := "output { elasticsearch { " + byID + "} }\n"
	padded := func(text string, size int) string { return text + strings.Repeat("#", size-len(text)) }
	type files = map[string]string
	for _, c := range []struct {
		limit   int
		files   func(n int) files
		refusal string
	}{
		{1 << 20, func(n int) files { return files{"a.conf": padded(input+output, n)} }, "a.conf: is larger than the limit of 1048576 bytes"},
		{1 << 20, func(n int) files {
			return files{"a.conf": padded(input, 1000), "b.conf": padded(output, n-1000)}
		}, "is larger than the limit of 1048576 bytes"},
		{1000, func(n int) files { return files{"a.conf": input + strings.Repeat(output, n)} }, "more jobs than the limit of 1000"},
		{(16 << 20) / 32, func(n int) files {
			return files{"a.conf": padded(strings.Repeat(input, 32)+output, n)}
		}, "inputs times bytes of configuration is past the limit of 16777216"},
	} {
		result, err := importFiles(t, c.files(c.limit))
		require.NoError(t, err, c.refusal)
		require.NotEmpty(t, result.Jobs)
		require.Empty(t, result.Problems)
		_, err = importFiles(t, c.files(c.limit+1))
		require.ErrorContains(t, err, c.refusal)
	}
}
