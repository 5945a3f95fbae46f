package status

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"trino2es/internal/job"
	"trino2es/internal/run"
)

// now is when the namespace's next run begins.
func (n *namespace) now() time.Time { return time.Unix(int64(2*len(n.runs)), 0).UTC() }

func knowing(uuid string, asOf time.Time) run.Result {
	return run.Result{Job: "a", Seconds: 1, Freshness: run.Freshness{IndexUUID: uuid, AsOf: asOf}}
}

func (n *namespace) asOf(t *testing.T) time.Time {
	t.Helper()
	j := n.status(t)
	require.Equal(t, j.AsOf == nil, j.LagSeconds == nil)
	if j.AsOf == nil {
		return time.Time{}
	}
	require.InDelta(t, time.Since(*j.AsOf).Seconds(), *j.LagSeconds, 600)
	return *j.AsOf
}

func TestAsOfIsTheNewestThatIsKnownOfTheLiveIndex(t *testing.T) {
	n := newNamespace()
	n.tick(run.Result{Job: "a", Error: "terminated"})
	require.Zero(t, n.asOf(t))

	loaded := n.now()
	n.write(run.Sync, knowing("v1", loaded))
	n.write(run.Retry, knowing("v1", loaded))
	idle := n.now()
	n.tick(knowing("v1", idle))
	require.Equal(t, idle, n.asOf(t))

	n.tick(run.Result{Job: "a", Skipped: "busy"})
	n.tick(run.Result{Job: "a", Error: "terminated"})
	n.write(run.Sync, knowing("v1", loaded))
	require.Equal(t, idle, n.asOf(t), "a run by hand that leaves something wrong knows only the record")

	n.write(run.Rebuild, knowing("v2", time.Time{}))
	require.Zero(t, n.asOf(t), "the new index has never been right")
	mended := n.now()
	n.tick(knowing("v2", mended))
	n.write(run.Rollback, run.Result{})
	require.Equal(t, mended, n.asOf(t), "a rollback that was refused")

	n.write(run.Rollback, knowing("v1", loaded))
	n.write(run.Rollback, run.Result{})
	n.tick(run.Result{Job: "a", Error: "terminated"})
	require.Equal(t, loaded, n.asOf(t))

	n.write(run.Rollback, run.Result{Error: "terminated"})
	require.Zero(t, n.asOf(t), "which index serves is unknown")
	right := n.now()
	n.tick(knowing("v1", right))
	require.Equal(t, right, n.asOf(t))
}

func TestATickThatBeganBeforeARollbackEndedDoesNotHideIt(t *testing.T) {
	n := newNamespace()
	n.write(run.Sync, knowing("v1", n.now()))
	old := n.now()
	n.write(run.Rollback, knowing("v1", old))
	slow := knowing("v2", n.now().Add(-2*time.Second))
	slow.Seconds = 3
	n.tick(slow)
	require.Equal(t, old, n.asOf(t))
}

func TestTheIndexKnowsAsOfWhenTemporalHasForgottenTheRuns(t *testing.T) {
	n := newNamespace()
	n.tick(run.Result{Job: "a", Error: "terminated"})
	stored := time.Unix(9, 0)
	reader := n.reader()
	reader.Recall = func(context.Context, job.Job) run.Recalled {
		return run.Recalled{Freshness: run.Freshness{AsOf: stored, IndexUUID: "v1"}}
	}
	j, err := reader.Of(t.Context(), jobNamed("a"))
	require.NoError(t, err)
	require.Equal(t, &stored, j.AsOf)
}

func TestMarkLagging(t *testing.T) {
	scheduled := []Schedule{{}}
	jobs := []Job{
		{Name: "by hand", LagSeconds: new(90.0)},
		{Name: "fresh", Schedules: scheduled, LagSeconds: new(60.0)},
		{Name: "wrong", Schedules: scheduled, AgeSeconds: new(1.0), LagSeconds: new(61.0)},
		{Name: "unknown", Schedules: scheduled, AgeSeconds: new(1.0)},
	}
	require.Equal(t, []string{"wrong", "unknown"}, Report{Jobs: jobs}.MarkLagging(time.Minute, false))
	require.Equal(t, []bool{false, false, true, true}, []bool{jobs[0].Lagging, jobs[1].Lagging, jobs[2].Lagging, jobs[3].Lagging})
	require.Equal(t, []string{"by hand", "wrong", "unknown"}, Report{Jobs: jobs}.MarkLagging(time.Minute, true))
}
