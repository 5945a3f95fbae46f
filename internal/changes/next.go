package changes

import (
	"context"
	"maps"

	"trino2es/internal/run"
	"trino2es/internal/source"
	"trino2es/internal/sqltype"
)

// MoveCursor finds where a run will leave the job's cursor. It is asked before any row is read, so that a row which
// arrives during the run is never behind the cursor.
func (q Query) MoveCursor(ctx context.Context, read run.Reading) (next run.NextPosition, err error) {
	next.Cursor, err = q.highest(ctx, read.Scope)
	if err != nil {
		return next, err
	}
	followsCursor := read.Rows == run.CursorRows
	next.CursorHolds = q.Now.Definitions != "" && (next.Cursor != nil || followsCursor)
	// This may be the run after a rollback, which must not take the undone commits for ones that it has read.
	if next.CursorHolds && !followsCursor {
		next.Newest, err = q.Source.Furthest(ctx, q.Now.Tables)
	}
	return next, err
}

// KeepCursor lets a cursor outlast a run that writes but may not move it, provided that the cursor holds.
func (q Query) KeepCursor(ctx context.Context, position run.Position) run.NextPosition {
	return run.NextPosition{CursorHolds: q.checkCursor(ctx, position) == nil}
}

// Ending is a run whose writes are all acknowledged.
type Ending struct {
	Source Source
	Plan   run.Plan
	Counts run.Counts
	// JobDigest is that of the job as it ran.
	JobDigest string
	// Explain returns the query's version now.
	Explain func(context.Context) (source.Explained, error)
}

// Position returns how far the run has got, without the index's checksum. stored is where the run began.
func (e Ending) Position(ctx context.Context, stored run.Position) (run.Position, error) {
	began := e.Plan.Next
	position := run.Position{Job: e.JobDigest, Cursor: e.cursor(stored), ComparedAll: stored.ComparedAll}
	// A cursor from before an edit of the job is of no job, so that it is not trusted again when the edit is undone.
	keepsCursor := began.Cursor == nil && position.CursorValue() != nil
	if keepsCursor && !stored.IsOf(e.Plan.Job, e.JobDigest) {
		position.Job = ""
	}
	// A row that a pipeline dropped is sent in every run, as the pipeline may have changed.
	holdsCommits := began.Version.FixesRows() && e.Counts.Dropped == 0
	if !holdsCommits && !began.CursorHolds {
		return position, nil
	}

	now, furthest, err := e.lastRead(ctx)
	if err != nil {
		return run.Position{}, err
	}
	position.AfterRead = now
	position.AfterRead.Tables = furthest
	if holdsCommits && now.Result == began.Version.Result {
		position.BeforeRead = began.Version
		position.Rows = e.Counts.Rows - e.Counts.Rejected
		if e.Counts.Unmet == e.Counts.Refused() {
			position.Unmet = e.Counts.Unmet
		}
	}
	if !began.CursorHolds {
		return position, nil
	}
	err = continues(ctx, e.Source, began.Version, now)
	if source.IsBusy(err) {
		return run.Position{}, err
	}
	position.Cursor.Void = err != nil
	return position, nil
}

// lastRead returns the last version that the run may have read, and the last snapshots. Unless each read has shown its
// own, that is any up to the current one. A version that cannot be had matches none.
func (e Ending) lastRead(ctx context.Context) (_ run.Version, furthest map[string]string, err error) {
	if began := e.Plan.Next; began.AtVersion {
		return began.Version, began.Version.Tables, nil
	}
	now, err := e.Explain(ctx)
	if source.IsBusy(err) {
		return run.Version{}, nil, err
	}
	furthest, err = e.furthestRead(ctx, now.Tables)
	return now.Version, furthest, err
}

// cursor returns the job's cursor after the run, which is void until it is shown to hold.
func (e Ending) cursor(stored run.Position) *run.Cursor {
	j, columns := e.Plan.Job, e.Plan.Columns
	if j.Cursor == nil {
		return nil
	}
	cursor := &run.Cursor{
		Column:   columns[sqltype.Find(columns, j.Cursor.Column)].Name,
		Lookback: j.Cursor.Lookback,
		Value:    e.Plan.Next.Cursor,
		Void:     true,
	}
	cursor.ComparedAll = e.Plan.Read.Rows == run.AllRows
	if cursor.Value == nil && stored.Cursor != nil && stored.Cursor.Column == cursor.Column {
		cursor.Value = stored.Cursor.Value
	}
	return cursor
}

// furthestRead returns the last snapshots that the run may have read. A table that seems unchanged may have had a
// commit during the run that was rolled back.
func (e Ending) furthestRead(ctx context.Context, now map[string]string) (map[string]string, error) {
	began := e.Plan.Next
	if changedIndex := e.Counts.Written+e.Counts.Deleted > 0; !changedIndex {
		return now, nil
	}
	unchanged := maps.Clone(now)
	maps.DeleteFunc(unchanged, func(table, snapshot string) bool { return began.Version.Tables[table] != snapshot })
	latest, err := e.Source.Furthest(ctx, unchanged)
	if err != nil {
		return nil, err
	}
	furthest := maps.Clone(now)
	for table, newest := range latest {
		if newest != began.Newest[table] {
			furthest[table] = newest
		}
	}
	return furthest, nil
}
