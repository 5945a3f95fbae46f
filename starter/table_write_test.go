package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestKeyLinesAsPeopleSaveThem(t *testing.T) {
	for _, text := range []string{"a\nb c\né\n", "a\nb c\né", "\ufeffa\r\n\ufeffb c\r\né\r\n", "\na\n \t\nb c\n\né\n\n"} {
		keys, err := readKeyLines(strings.NewReader(text))
		require.NoError(t, err)
		require.Equal(t, [][]byte{[]byte("a"), []byte("b c"), []byte("é")}, keys, "%q", text)
	}
}

func TestDoubtfulKeyLinesAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		"a\nb \n":             `line 2, "b ", has white space`,
		"a\n\nkey\tvalue\n":   `line 3, "key\tvalue", has a tab`,
		"\xff\xfea\x00\n\x00": "not plain UTF-8",
		"old\rMac\r":          "line 1",
	} {
		_, err := readKeyLines(strings.NewReader(text))
		require.ErrorContains(t, err, want)
	}
}
