package target

import (
	"context"
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"trino2es/internal/index"
)

// settingsLog has the names of the settings in each request.
type settingsLog struct {
	Indices
	requests [][]string
}

func (l *settingsLog) PutSettings(_ context.Context, _ string, settings index.Settings) error {
	l.requests = append(l.requests, slices.Sorted(maps.Keys(settings)))
	return nil
}

func TestOnlySettingsThatChangedAreRestored(t *testing.T) {
	const restore = `{"` + idFilter + `":null,"` + refreshInterval + `":"2s"}`
	for settings, want := range map[string][][]string{
		`{"` + refreshInterval + `":"5s","` + idFilter + `":"false"}`: {{idFilter, refreshInterval}},
		`{"` + refreshInterval + `":"5s"}`:                            {{refreshInterval}},
		`{"` + refreshInterval + `":"2s"}`:                            nil,
	} {
		x := liveIndex(t, `{"mappings":{"_meta":{"trino2es":{"restore":`+restore+`}}},"settings":`+settings+`}`)
		log := &settingsLog{}
		x.indices = log
		require.NoError(t, x.RestoreSettings(t.Context()))
		require.Equal(t, want, log.requests, settings)
		require.Nil(t, x.Record.Restore)
	}
}
