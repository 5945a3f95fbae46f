package status

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"trino2es/internal/run"
)

func TestMarkStale(t *testing.T) {
	scheduled := []Schedule{{}}
	jobs := []Job{
		{Name: "by hand", AgeSeconds: new(90.0)},
		{Name: "fresh", Schedules: scheduled, AgeSeconds: new(30.0)},
		{Name: "old", Schedules: scheduled, AgeSeconds: new(61.0)},
		{Name: "never", Schedules: scheduled},
	}
	require.Equal(t, []string{"old", "never"}, Report{Jobs: jobs}.MarkStale(time.Minute, false))
	require.Equal(t, []string{"by hand", "old", "never"}, Report{Jobs: jobs}.MarkStale(time.Minute, true))
	require.Equal(t, []string{"by hand"}, Report{Jobs: jobs[:1]}.MarkStale(time.Minute, false))
}

func TestTable(t *testing.T) {
	now := time.Now()
	success := &Ended{Time: now.Add(-26 * time.Hour), Result: &run.Result{Counts: run.Counts{Rows: 15000, Written: 2, Rejected: 1}}}
	success.Result.Comparison = run.Comparison{Compared: run.ComparedNothing, Because: "no table has changed"}
	jobs := []Job{
		{Name: "a", LastSuccess: success, LastFailure: &Ended{Time: now.Add(-time.Minute), Error: "no\n\x1b[2Jtable"}},
		{Name: "b", LastSuccess: success, LastFailure: &Ended{Time: now.Add(-30 * time.Hour)}, NextRun: new(now.Add(time.Second)),
			Schedules: []Schedule{{SkippedTicks: 2, MissedTicks: 1}}, freshness: run.Freshness{AsOf: now.Add(-27 * time.Hour)}},
		{Name: "c", Running: &Current{Started: now, Progress: &run.Progress{Kind: run.Sync, Phase: "writing", TotalRows: 9, Pages: 3, SecondsLeft: 4000}}},
	}
	for i := range jobs {
		jobs[i].conclude(now)
	}
	var out strings.Builder
	require.NoError(t, PrintTable(&out, jobs, now))
	require.Equal(t, `JOB  STATE    LAST SUCCESS  ROWS    WRITTEN  DELETED  REJECTED  LAG      SKIPPED TICKS  NEXT RUN  COMPARED
a    failing  1d02h ago     15,000  2        0        1         unknown  -              -         -
b    ok       1d02h ago     15,000  2        0        1         1d03h    3              in 1s     nothing: no table has changed
c    running  none          -       -        -        -         unknown  -              -         -

a: failed 1m00s ago: no  [2Jtable
c: running for 0s (sync, writing): 0 of 9 rows, 0 of 3 pages, about 1h06m left
`, out.String())
}
