package workflows

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"trino2es/internal/fault"
	"trino2es/internal/index"
	"trino2es/internal/run"
	"trino2es/internal/target"
)

// movesAsOf runs a job, which must report an as_of from within the run.
func (l *lab) movesAsOf(own, request fields) run.Result {
	l.t.Helper()
	began := time.Now().Truncate(time.Millisecond)
	result := l.run(own, request)
	require.WithinRange(l.t, result.AsOf, began, time.Now())
	return result
}

func (l *lab) owner() target.Owner { return l.editRecord(func(*target.Record) {}).Record.Jobs["a"] }

func TestAsOfIsTakenBeforeTheFirstWrite(t *testing.T) {
	l := newLab(t)
	l.commit(liveFrom(1, 5)...)
	var written time.Time
	l.Intercept(func(_ string, _ []*index.Op, apply func() error) error {
		written = time.Now()
		time.Sleep(5 * time.Millisecond)
		return apply()
	})
	require.False(t, l.movesAsOf(nil, nil).AsOf.After(written))
}

func TestAsOfMovesWithNoChangeOfTheRecord(t *testing.T) {
	for _, j := range []fields{{}, {"compare_all_every": "always"}} {
		l := newLab(t)
		l.commit(liveFrom(1, 5)...)
		loaded := l.movesAsOf(j, nil)
		stored := l.owner()
		require.Equal(t, loaded.AsOf, stored.AsOf)
		l.movesAsOf(j, nil)
		require.Equal(t, stored, l.owner())
	}
}

func TestRunsThatDoNotMakeTheIndexRightReportTheEarlierAsOf(t *testing.T) {
	l, j := newLab(t), fields{"page_by": "k"}
	l.commit(liveFrom(1, 5)...)
	loaded := l.movesAsOf(j, nil).Freshness
	require.Equal(t, loaded, l.run(j, fields{"dry_run": true}).Freshness, "though it is idle")

	l.commit(liveFrom(1, 6)...)
	l.Intercept(func(string, []*index.Op, func() error) error { return fault.Permanentf("no") })
	failed, err := l.try(j, nil)
	require.Error(t, err)
	require.Equal(t, loaded, failed.Freshness)
	failed, err = l.try(j, rebuilding)
	require.Error(t, err)
	require.Zero(t, failed.Freshness, "it saw only the index that it was filling")
	l.Intercept(nil)

	for _, request := range []fields{
		{"dry_run": true}, {"kind": "verify", "dry_run": true}, {"kind": "retry"}, {"kind": "backfill", "from": "1", "to": "9"},
	} {
		require.Equal(t, loaded, l.run(j, request).Freshness, request)
	}
	l.commit(liveFrom(1, 6, live(1, 2))...)
	for _, request := range []fields{nil, {"kind": "backfill"}, {"kind": "verify"}} {
		require.Equal(t, loaded, l.run(j, request).Freshness, request)
	}
	l.commit(liveFrom(1, 6)...)
	l.movesAsOf(j, nil)
}

func TestARepairThatLeavesForeignDocumentsDoesNotMoveAsOf(t *testing.T) {
	l := newLab(t)
	l.commit(liveFrom(1, 20)...)
	loaded := l.movesAsOf(nil, nil)
	theirs := &index.Op{Action: index.Put, ID: []byte("theirs"), Body: []byte(`{"k":99}`)}
	require.NoError(t, l.Documents("x").Write(t.Context(), index.Ingest{}, []*index.Op{theirs}))
	l.commit(liveFrom(2, 20)...)
	repaired := l.run(nil, repairing)
	require.EqualValues(t, 1, repaired.Deleted)
	require.Equal(t, loaded.AsOf, repaired.AsOf)
	require.Equal(t, loaded.AsOf, l.owner().AsOf)
}

func TestARepairThatCountsKeptDocumentsDoesNotMoveAsOf(t *testing.T) {
	l, j := newLab(t), fields{"delete_missing": false}
	l.commit(liveFrom(1, 5)...)
	loaded := l.movesAsOf(j, nil)
	l.commit(liveFrom(2, 5)...)
	repaired := l.run(j, repairing)
	require.True(t, repaired.NeedsAttention())
	require.Equal(t, loaded.AsOf, repaired.AsOf)
	require.Equal(t, loaded.AsOf, l.owner().AsOf)
}

func TestAnIdleRunDoesNotMoveAsOfPastDocumentsWithNoRow(t *testing.T) {
	l, j := newLab(t), fields{"merge": true}
	l.commit(liveFrom(1, 5)...)
	loaded := l.movesAsOf(j, nil)
	l.commit(liveFrom(2, 5)...)
	require.Equal(t, loaded.AsOf, l.run(j, nil).AsOf)
	idle := l.run(j, nil)
	require.Equal(t, []any{run.ComparedNothing, loaded.AsOf}, []any{idle.Compared, idle.AsOf})
}

func TestACursorMovesAsOfOnlyWhileNothingCanBeBehindIt(t *testing.T) {
	l, j := newLab(t), fields{"cursor": fields{"column": "v"}}
	l.commit(liveFrom(1, 5)...)
	loaded := l.movesAsOf(j, nil)
	require.Equal(t, run.ComparedNothing, l.movesAsOf(j, nil).Compared)

	l.commit(liveFrom(2, 6)...)
	for _, compared := range []run.Compared{run.ComparedCursor, run.ComparedNothing} {
		result := l.run(j, nil)
		require.Equal(t, []any{compared, loaded.AsOf}, []any{result.Compared, result.AsOf})
	}
	l.age(25 * time.Hour)
	require.EqualValues(t, 1, l.movesAsOf(j, nil).Deleted)
	require.Equal(t, run.ComparedNothing, l.movesAsOf(j, nil).Compared)
}

func TestARollbackTakesAsOfBack(t *testing.T) {
	l := newLab(t)
	l.commit(liveFrom(1, 5)...)
	loaded := l.movesAsOf(nil, nil)
	l.commit(liveFrom(1, 6)...)
	rebuilt := l.movesAsOf(nil, rebuilding)
	back := l.run(nil, fields{"kind": "rollback"})
	require.Equal(t, loaded.AsOf, back.AsOf)
	require.Equal(t, back.Freshness, rebuilt.Then(back.Freshness))
	require.Equal(t, back.Freshness, l.run(nil, fields{"dry_run": true}).Freshness)
}
