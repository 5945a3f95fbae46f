package changes

import (
	"context"
	"math/big"
	"strings"
	"time"

	"trino2es/internal/job"
	"trino2es/internal/run"
	"trino2es/internal/sqltype"
)

const timestampLayout = "2006-01-02 15:04:05.999999999"

// pastCursor returns the rows that a cursor leaves to read.
func (q Query) pastCursor(ctx context.Context, position run.Position, rejected Rejected) (run.Changes, error) {
	if err := q.checkCursor(ctx, position); err != nil {
		return run.Changes{}, err
	}
	bounds, err := q.cursorRange(position, rejected.Keys)
	if err != nil {
		return run.Changes{}, err
	}
	// Trino must rank all of a key's rows to know whether one with NULL is the latest. If the column has no NULLs, it
	// need rank only the rows past the cursor.
	if strings.EqualFold(q.Job.LatestBy, bounds.Column) {
		hasNulls, err := q.Source.HasNulls(ctx, q.column(bounds.Column))
		if err != nil {
			return run.Changes{}, err
		}
		if !hasNulls {
			bounds.Nulls = ""
		}
	}
	because := "the index is as the last run left it; the cursor on " + bounds.Column + " was at " + *position.Cursor.Value
	return run.Changes{Scope: run.Scope{bounds}, Because: because}, nil
}

// checkCursor returns a doubt unless the rows behind a cursor still come from where they did.
func (q Query) checkCursor(ctx context.Context, position run.Position) error {
	switch {
	case q.Now.Definitions == "":
		return doubt(q.NoVersion)
	case position.CursorValue() == nil || position.Cursor.Void:
		return errUnrecorded
	}
	return continues(ctx, q.Source, position.AfterRead, q.Now.Version)
}

func (q Query) cursorRange(position run.Position, rejectedKeys []int32) (run.Range, error) {
	column := q.column(q.Job.Cursor.Column)
	from, err := stepBack(*position.Cursor.Value, column.Type, q.Job.Cursor.Lookback)
	// Neither a row whose cursor column is NULL nor a rejected one would otherwise be read again.
	return run.Range{
		Column:  column.Name,
		From:    &from,
		Nulls:   run.AndNulls,
		AndKeys: rejectedKeys,
		ByKey:   q.Job.LatestBy != "",
	}, err
}

// highest returns the cursor column's highest value among some rows, or nil.
func (q Query) highest(ctx context.Context, rows run.Scope) (*string, error) {
	var scope run.Scope
	for _, bounds := range rows {
		bounds.AndKeys = nil // a rejected row would take the cursor back
		scope = append(scope, bounds)
	}
	column := q.column(q.Job.Cursor.Column)
	return q.Source.Max(ctx, scope.And(untilNow(column, q.Job.TimeZone)), column)
}

// untilNow keeps one row dated in the future from taking the cursor past all that come before it.
func untilNow(column sqltype.Column, timeZone string) *run.Range {
	zone, _ := sqltype.LoadZone(timeZone) // the job is valid
	now := time.Now().In(zone)
	switch column.Type.Kind {
	case sqltype.Date:
		return &run.Range{Column: column.Name, To: new(now.AddDate(0, 0, 1).Format(time.DateOnly))}
	case sqltype.Timestamp:
		return &run.Range{Column: column.Name, To: new(now.Format(timestampLayout))}
	case sqltype.TimestampTZ:
		return &run.Range{Column: column.Name, To: new(now.UTC().Format(timestampLayout))}
	}
	return nil
}

// CheckLookback returns a *job.Mistake if a lookback does not suit the type of the cursor's column.
func CheckLookback(t sqltype.Type, lookback job.Scalar) error {
	example := "0"
	if t.Kind.IsTemporal() {
		example = "2000-01-01"
	}
	_, err := stepBack(example, t, lookback)
	return err
}

// stepBack returns a value that is lookback below another.
func stepBack(value string, t sqltype.Type, lookback job.Scalar) (string, error) {
	if lookback == "" || lookback == "0" {
		return value, nil
	}
	if !t.Kind.IsTemporal() {
		step, ok := new(big.Rat).SetString(string(lookback))
		if !ok || step.Sign() < 0 {
			return "", job.Mistakef("cursor.lookback", "must be a number of zero or more, as the column has the type %s", t)
		}
		from, ok := new(big.Rat).SetString(value)
		if !ok {
			return "", job.Mistakef("cursor", "the stored value %q is not a number; run `trino2es cursor reset`", value)
		}
		return from.Sub(from, step).FloatString(t.Scale), nil
	}
	step, err := lookback.Duration()
	if err != nil {
		return "", job.Mistakef("cursor.lookback", "%v", err)
	}
	from, err := sqltype.ParseTime(value)
	if err != nil {
		return "", job.Mistakef("cursor", "the stored value %v; run `trino2es cursor reset`", err)
	}
	if t.Kind == sqltype.Date {
		return from.Add(-step).Format(time.DateOnly), nil
	}
	return from.Add(-step).Format(timestampLayout), nil
}
