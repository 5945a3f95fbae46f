package target

import (
	"encoding/json/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"trino2es/internal/run"
)

func TestARecordOfTheReleaseIsMigratedAndNotStoredForThatAlone(t *testing.T) {
	x := liveIndex(t, `{"mappings":{"_meta":{"trino2es":{"version":1,"first":"a","jobs":{
		"a":{"cursor":{"column":"id","value":"9","digest":"d"},"witness":{"documents":"1","owed":"2"},"compared_all":"2030-01-02T03:04:05Z"},
		"b":{"sweeps":true,"mark":{"job":"m","from":{"digest":"p","tables":{"t":"1"}},"to":{"digest":"p","tables":{"t":"1"}}}}}}}}}`)
	require.Equal(t, "a", x.Record.First)
	require.Equal(t, map[string]Owner{
		"a": {Position: run.Position{
			Job:         "d",
			Cursor:      &run.Cursor{Column: "id", Value: new("9"), Void: true},
			Checksum:    run.Checksum{Documents: "1", Rejected: "2"},
			ComparedAll: time.Date(2030, 1, 2, 3, 4, 5, 0, time.UTC),
		}},
		"b": {Sweeps: true},
	}, x.Record.Jobs)
	require.False(t, x.isUnsaved())

	stored, err := json.Marshal(metaWith(nil, x.Record))
	require.NoError(t, err)
	again := liveIndex(t, `{"mappings":{"_meta":`+string(stored)+`}}`)
	require.Equal(t, recordVersion, again.Record.Version)
	require.Equal(t, x.Record.Jobs, again.Record.Jobs)
}
