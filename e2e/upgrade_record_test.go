package e2e

import (
	"flag"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

// recordedRelease is the one that -record writes.
const recordedRelease = release2

var (
	releaseDir = flag.String("record", "", "record "+string(recordedRelease)+" anew, with the trino2es and trino2es-worker in this `folder`")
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
	require.True(t, t.Run("record fixed names", recordFixedNames))
}

func recordRelease(t *testing.T) {
	e := newEnvOn(t, searchURL)
	e.Name = pinnedName
	e.Setenv("TEMPORAL_TASK_QUEUE", pinnedName)
	e.dropIndices() // those of a recording that was killed
	broker, search := e.pinnedServers(), e.ProxySearch()
	broker.recordStore(e.pinnedCase(t, recordedRelease, "table"))
	broker.Fill()
	e.Worker()

	record := e.recordCase
	synced := []string{"plain", "merge", "lookups", "routing", "cursor", "delete_missing", "table"}
	for _, name := range slices.Concat(goldenJobs[recordedRelease], synced) {
		record(name, func(e *pinnedCase) { e.Sync(e.pinnedJob(name)) })
	}
	record("cron_latest", recordSchedule)
	record("gone", recordRowGone)
	record("gone_cursor", recordRowGone)
	record("shared", func(e *pinnedCase) {
		e.Sync(e.pinnedJob("shared_a"))
		e.Sync(e.pinnedJob("shared_b"))
	})
	record("adopted", func(e *pinnedCase) {
		e.Search("PUT", e.Index, `{"mappings":{"dynamic":false,"_meta":{"team":"search"},"properties":{"id":{"type":"keyword"}}}}`)
		e.Search("PUT", e.Index+"/_doc/by-hand", `{"id":"by-hand"}`)
		e.Sync(e.pinnedJob("adopted"))
	})
	record("rebuilt", func(e *pinnedCase) {
		e.Run(0, "backfill", e.pinnedJob("rebuilt", "'row '", "'old '"), "--rebuild")
		e.Run(0, "backfill", e.pinnedJob("rebuilt"), "--rebuild")
	})
	record("unfinished", func(e *pinnedCase) {
		e.Run(0, "backfill", e.pinnedJob("unfinished"), "--rebuild")
		search.FailWhen(bulksAfter(1))
		defer search.Restore()
		e.Run(1, "backfill", e.pinnedJob("unfinished"), "--rebuild")
	})
	record("placed", func(e *pinnedCase) { e.Run(3, "run", e.pinnedJob("placed")) })
	t.Run("running", func(t *testing.T) { recordRunning(e.pinnedCase(t, recordedRelease, "running"), search) })
}

func recordFixedNames(t *testing.T) {
	e := newEnvWithFixedName(t, searchURL)
	e.recordCase("split", func(e *pinnedCase) {
		e.Sync(e.pinnedJob("split", "'row'", "'old'"))
		e.Run(0, "backfill", e.pinnedJob("split"), "--rebuild", "--yes")
	})
	e.recordCase("gone_split", recordRowGone)
	e.recordCase("steps", func(e *pinnedCase) {
		e.pinnedPipeline("first")
		e.Sync(e.pinnedJob("steps"))
	})
	for _, name := range []string{"commits", "commits_cursor", "gone_commits"} {
		e.recordCase(name, func(e *pinnedCase) {
			job := e.pinnedJob(name)
			e.pinnedTable(func() { e.Sync(job) })
			e.Sync(job)
		})
	}
}

func (e *env) recordCase(name string, store func(e *pinnedCase)) {
	e.t.Run(name, func(t *testing.T) {
		e := e.pinnedCase(t, recordedRelease, name)
		store(e)
		e.recordIndices()
	})
}

// recordRowGone loads one more row than the job's query has, and then runs the job as it is.
func recordRowGone(e *pinnedCase) {
	e.Sync(e.pinnedJob(e.name, " WHERE id <> 2", ""))
	e.Sync(e.pinnedJob(e.name))
}
