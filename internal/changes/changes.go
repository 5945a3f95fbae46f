// Package changes says what has happened in a source since a job's position, and what a run's new position is.
// A position is followed in one of two ways: by a cursor, or by the tables' commits.
package changes

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"trino2es/internal/job"
	"trino2es/internal/run"
	"trino2es/internal/source"
	"trino2es/internal/sqltype"
)

// Source is a query's tables, as source.Relation describes them.
type Source interface {
	Touched(ctx context.Context, since source.Since) (source.Touched, error)
	Follows(ctx context.Context, since source.Since) []source.Following
	Listings(ctx context.Context, now, earlier run.Version) (map[string]string, error)
	Watches(ctx context.Context, now, earlier run.Version) (map[string]run.Watch, error)
	Furthest(ctx context.Context, snapshots map[string]string) (map[string]string, error)
	Continues(ctx context.Context, before, now map[string]string) error
	HasNulls(ctx context.Context, column sqltype.Column) (bool, error)
	Max(ctx context.Context, scope run.Scope, column sqltype.Column) (*string, error)
}

// Query is a job's query as it is now.
type Query struct {
	Source  Source
	Job     job.Job
	Columns []sqltype.Column
	Now     source.Explained
	// NoVersion says why Now does not fix the query's rows.
	NoVersion string
	// Searchable are the columns by which the index can find documents. If there are none, NotSearchable says why.
	Searchable    []source.Searchable
	NotSearchable error
	// Documents counts those in the index.
	Documents int64
}

// Rejected are the rows that have dead letters. They are read again, whether or not they have changed.
type Rejected struct {
	Keys []int32
	// Values are those that they have in the columns for which that is known of them all. A cursor does not need them.
	Values map[string]source.Values
}

// doubt is why changes cannot be told, so that a run compares everything. It is no failure.
type doubt string

func (d doubt) Error() string { return string(d) }

const (
	errUnrecorded doubt = "no run has recorded which definitions and commits the documents came from"
	errRedefined  doubt = "a view, a row filter, a mask, a function or a table's columns have changed since the last run"
)

// asDoubt keeps an error from failing the run. A cancellation stays an error, and so does a full queue in Trino,
// where to compare everything would only add to the load.
func asDoubt(ctx context.Context, err error) error {
	if err == nil || ctx.Err() != nil || source.IsBusy(err) {
		return err
	}
	return doubt(run.Clip(err.Error(), 500))
}

// Since returns the rows that may have changed since a position, which the job must have left.
func (q Query) Since(ctx context.Context, position run.Position, rejected Rejected) (changes run.Changes, err error) {
	switch {
	case position.IsAt(q.Job, q.Now.Version) && len(rejected.Keys) == 0:
		changes, err = q.none(position)
	case q.Job.Cursor != nil:
		changes, err = q.pastCursor(ctx, position, rejected)
	default:
		changes, err = q.touched(ctx, position, rejected)
	}
	if why, isDoubt := errors.AsType[doubt](err); isDoubt {
		return run.Changes{Doubt: string(why)}, nil
	}
	return changes, err
}

// none describes a source that is still at a position.
func (q Query) none(position run.Position) (run.Changes, error) {
	tables := slices.Sorted(maps.Keys(q.Now.Tables))
	changes := run.Changes{None: true, Because: fmt.Sprintf("none of the query's %d tables has a new commit", len(tables))}
	if len(tables) == 1 {
		changes.Because = tables[0] + " has no new commit"
	}
	if position.CursorValue() == nil {
		return changes, nil
	}
	bounds, err := q.cursorRange(position, nil)
	changes.Scope = run.Scope{bounds}
	return changes, err
}

// continues returns a doubt unless only commits lie between two versions.
func continues(ctx context.Context, tables Source, before, now run.Version) error {
	switch {
	case before.Definitions == "":
		return errUnrecorded
	case before.Definitions != now.Definitions:
		return errRedefined
	}
	return asDoubt(ctx, tables.Continues(ctx, before.Tables, now.Tables))
}

func (q Query) column(name string) sqltype.Column { return q.Columns[sqltype.Find(q.Columns, name)] }
