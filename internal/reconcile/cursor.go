package reconcile

import (
	"context"
	"math/big"
	"time"

	"trino2es/internal/index"
	"trino2es/internal/job"
	"trino2es/internal/run"
	"trino2es/internal/sqltype"
)

const timestampLayout = "2006-01-02 15:04:05.999999999"

func (s *session) checkCursor(context.Context) error {
	if s.job.Cursor == nil {
		return nil
	}
	column, err := s.orderedColumn("cursor.column", s.job.Cursor.Column, false)
	if err != nil {
		return err
	}
	example := "0"
	if column.Type.Kind.IsTemporal() {
		example = "2000-01-01"
	}
	_, err = stepBack(example, column.Type, s.job.Cursor.Lookback)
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

// prepareCursor narrows a sync to what is new. It finds the cursor's next value before any row is
// read, so that a row which arrives during the run is never behind it.
func (s *session) prepareCursor(ctx context.Context, info *index.Info) error {
	if s.job.Cursor == nil || s.plan.IsRanged() || s.plan.Kind == run.Verify || s.plan.Kind == run.Retry {
		return nil
	}
	column := s.column(s.job.Cursor.Column)
	if s.plan.Kind == run.Sync && !s.plan.Empty {
		if err := s.followCursor(ctx, info.Meta.Jobs[s.job.Name].Cursor, column); err != nil {
			return err
		}
	}
	if s.plan.DryRun {
		return nil
	}
	var err error
	s.plan.NextCursor, err = s.relation.Max(ctx, s.plan.Scope.And(s.untilNow(column)), column)
	return err
}

func (s *session) followCursor(ctx context.Context, cursor *index.Cursor, column sqltype.Column) error {
	if cursor == nil || cursor.Column != column.Name || cursor.Digest != s.digest() {
		return nil
	}
	// A changed lookup entry affects rows of any age.
	if stale, err := s.staleTokens(ctx, index.Ours(), 1); err != nil || len(stale) > 0 {
		return err
	}
	from, err := stepBack(cursor.Value, column.Type, s.job.Cursor.Lookback)
	// A row whose cursor column is NULL would otherwise never be read.
	s.plan.Scope = run.Scope{{Column: column.Name, From: &from, Nulls: run.AndNulls}}
	return err
}

// untilNow keeps one row dated in the future from taking the cursor past all that come before it.
func (s *session) untilNow(column sqltype.Column) *run.Range {
	zone, _ := sqltype.LoadZone(s.job.TimeZone) // the job is valid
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

func (s *session) moveCursor(ctx context.Context, info *index.Info) error {
	if s.plan.NextCursor == nil {
		return nil
	}
	return s.saveOwner(ctx, info, &index.Cursor{Column: s.column(s.job.Cursor.Column).Name, Value: *s.plan.NextCursor, Digest: s.digest()})
}

// Cursor returns where a job's cursor stands, or nil.
func (e *Env) Cursor(ctx context.Context, j job.Job) (*index.Cursor, error) {
	client, err := e.Index(j)
	if err != nil {
		return nil, err
	}
	defer client.Close()
	info, err := client.Inspect(ctx, j.Index)
	if err != nil || info == nil {
		return nil, err
	}
	return info.Meta.Jobs[j.Name].Cursor, nil
}

// ResetCursor makes a job's next run read every row.
func (e *Env) ResetCursor(ctx context.Context, j job.Job) error {
	return e.editMeta(ctx, j, func(meta *index.Meta) {
		if owner, ok := meta.Jobs[j.Name]; ok {
			owner.Cursor = nil
			meta.Jobs[j.Name] = owner
		}
	})
}
