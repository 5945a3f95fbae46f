package e2e

import (
	"flag"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

var (
	releaseDir = flag.String("record", "", "record "+pinnedDir+" anew, with the trino2es and trino2es-worker in this `folder`")
	isRecorded bool
)

// recordIfAsked must come before t.Parallel, so that no test reads the files as they are written.
// The tests then run the release's programs too, which shows that the recording is sound.
func recordIfAsked(t *testing.T) {
	if *releaseDir == "" || isRecorded {
		return
	}
	isRecorded = true
	program := func(name string) func() (string, error) {
		return func() (string, error) { return filepath.Abs(filepath.Join(*releaseDir, name)) }
	}
	cliBinary, workerBinary = program("trino2es"), program("trino2es-worker")
	require.True(t, t.Run("record", recordRelease))
}

func recordRelease(t *testing.T) {
	e := newEnvOn(t, searchURL)
	e.Name = pinnedName
	e.Setenv("TEMPORAL_TASK_QUEUE", pinnedName)
	e.dropIndices() // those of a recording that was killed
	broker, search := e.pinnedServers(), e.ProxySearch()
	broker.recordStore(e)
	broker.Fill()
	e.Worker()

	record := func(name string, store func(e *env)) {
		t.Run(name, func(t *testing.T) {
			e := e.pinnedCase(t, name)
			store(e)
			e.recordIndices()
		})
	}
	for _, name := range slices.Concat(goldenJobs, []string{"plain", "page_by", "cursor", "delete_missing", "table"}) {
		record(name, func(e *env) { e.Sync(e.pinnedJob(name)) })
	}
	record("cron", recordSchedule)
	record("interval", recordSchedule)
	record("shared", func(e *env) {
		e.Sync(e.pinnedJob("shared_a"))
		e.Sync(e.pinnedJob("shared_b"))
	})
	record("adopted", func(e *env) {
		e.Search("PUT", e.Index, `{"mappings":{"dynamic":false,"_meta":{"team":"search"},"properties":{"id":{"type":"keyword"}}}}`)
		e.Search("PUT", e.Index+"/_doc/by-hand", `{"id":"by-hand"}`)
		e.Sync(e.pinnedJob("adopted"))
	})
	record("rebuilt", func(e *env) {
		e.Run(0, "backfill", e.pinnedJob("rebuilt", "'row '", "'old '"), "--rebuild")
		e.Run(0, "backfill", e.pinnedJob("rebuilt"), "--rebuild")
	})
	record("unfinished", func(e *env) {
		e.Run(0, "backfill", e.pinnedJob("unfinished"), "--rebuild")
		search.FailWhen(bulksAfter(1))
		defer search.Restore()
		e.Run(1, "backfill", e.pinnedJob("unfinished"), "--rebuild")
	})
	record("rejects", func(e *env) { e.Run(3, "run", e.pinnedJob("rejects")) })
	t.Run("running", func(t *testing.T) { recordRunning(e.pinnedCase(t, "running"), search) })
}
