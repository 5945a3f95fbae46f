package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestExplainTakesOneKeyOrOneID(t *testing.T) {
	for flags, want := range map[string]string{
		"":                "name the row with --key",
		"--id a --key 1":  "give one --id, or else --key",
		"--id a --null b": "give one --id, or else --key",
		"--id a b":        "give one --id, or else --key",
		"--id a --id b":   "give one --id, or else --key",
		"--id=":           "never empty",
		"--id \xff":       "UTF-8",
	} {
		_, stderr := typed(t, 2, strings.Fields("explain job.yaml "+flags)...)
		require.Contains(t, stderr, want, flags)
	}
}
