package activities

import (
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestTheDocsCountAPagesSignals(t *testing.T) {
	signalsIn := func(page time.Duration) (signals int) {
		for at := progressPause(0); at <= page; at += progressPause(at) {
			signals++
		}
		return signals
	}
	docs, err := os.ReadFile("../docs/guides/deployment.md")
	require.NoError(t, err)
	require.Contains(t, string(docs), fmt.Sprintf("none in a page's first %.0f seconds, up to %d in its first minute and %d in an hour",
		progressPause(0).Seconds(), signalsIn(time.Minute), signalsIn(time.Hour)))
}
