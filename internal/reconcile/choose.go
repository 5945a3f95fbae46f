package reconcile

import (
	"context"
	"errors"
	"math/big"
	"strings"
	"time"

	"trino2es/internal/job"
	"trino2es/internal/rejects"
	"trino2es/internal/run"
	"trino2es/internal/sqltype"
	"trino2es/internal/target"
)

const (
	timestampLayout = "2006-01-02 15:04:05.999999999"
	// maxOwedKeys bounds the key hashes that a plan lists, as every step's input holds the plan.
	maxOwedKeys = 1000
)

// chooser decides which rows a run reads, and says why.
type chooser struct {
	plan   *run.Plan
	source Source
	query  explained
	stored stored
	// owner is the job's entry in the index's record. The digests are of the job as it is now, to compare with the
	// stored ones.
	owner              target.Owner
	digest, markDigest string
	// owed are the key hashes of the rows that have dead letters.
	owed        []int32
	deadLetters *rejects.Store
	foreign     int64
	// untidy means that a run which failed has left settings to restore.
	untidy bool
	// redefines means that the run is a dry one, and that a real one would have changed a mapping or an alias.
	redefines bool
	// noRanges says why the run cannot be narrowed to ranges of page_by, or is nil. mayIgnore means that the index may
	// leave a value of page_by unindexed, so that it looks like NULL.
	noRanges  error
	mayIgnore bool
}

func (c chooser) say(compared run.Compared, because string) {
	c.plan.Comparison = run.Comparison{Compared: compared, Because: because}
}

func (c chooser) allRows(ctx context.Context) error {
	c.say(run.ComparedEverything, "a "+string(c.plan.Kind)+" takes no shortcut")
	c.carryOrigin(ctx)
	return nil
}

func (c chooser) owedRows(ctx context.Context) error {
	c.carryOrigin(ctx)
	c.say(run.ComparedRanges, "a retry reads only the rejected rows")
	return nil
}

func (c chooser) givenRange(ctx context.Context) error {
	c.carryOrigin(ctx)
	c.say(run.ComparedRanges, "the run was given a range of "+c.plan.Job.PageBy)
	return nil
}

// newRows takes the best shortcut that is safe. If none is, the run compares everything.
func (c chooser) newRows(ctx context.Context) error {
	err := c.shortcut(ctx)
	if d, ok := errors.AsType[doubt](err); ok {
		c.say(run.ComparedEverything, string(d))
		c.plan.InDoubt, c.plan.Due = c.hasCursor(), c.isDue()
		return nil
	}
	return err
}

func (c chooser) shortcut(ctx context.Context) error {
	switch err := c.checkIndex(ctx); {
	case err != nil:
		return err
	case c.isIdle():
		return c.nothing(ctx, noNewCommit(c.query.Version))
	case c.plan.Job.Cursor != nil:
		return c.cursorRows(ctx)
	}
	return c.touchedRows(ctx)
}

func (c chooser) isIdle() bool { return c.isUnchanged() && len(c.owed) == 0 && !c.untidy }

// noRows finds out only whether the run is an idle one.
func (c chooser) noRows(ctx context.Context) error {
	if !c.isIdle() || c.redefines {
		return nil
	}
	return c.newRows(ctx)
}

// cursorAlone is newRows without the shortcuts that read rows.
func (c chooser) cursorAlone(ctx context.Context) error {
	if c.plan.Job.Cursor == nil {
		return nil
	}
	err := c.checkIndex(ctx)
	if err == nil {
		err = c.checkOrigin(ctx)
	}
	if _, inDoubt := errors.AsType[doubt](err); inDoubt {
		return nil
	}
	if err != nil {
		return err
	}
	bounds, err := c.pastCursor()
	c.plan.Scope = run.Scope{bounds}
	return err
}

// pastCursor returns the rows that the job's stored cursor leaves to read.
func (c chooser) pastCursor() (run.Range, error) {
	j := c.plan.Job
	cursor := column(c.plan.Columns, j.Cursor.Column)
	from, err := stepBack(c.owner.Cursor.Value, cursor.Type, j.Cursor.Lookback)
	// Neither a row whose cursor column is NULL nor a rejected one would otherwise be read again.
	return run.Range{Column: cursor.Name, From: &from, Nulls: run.AndNulls, AndKeys: c.owed, ByKey: j.LatestBy != ""}, err
}

func (c chooser) cursorRows(ctx context.Context) error {
	if err := c.checkOrigin(ctx); err != nil {
		return err
	}
	j := c.plan.Job
	cursor := column(c.plan.Columns, j.Cursor.Column)
	bounds, err := c.pastCursor()
	if err != nil {
		return err
	}
	// Trino must rank all of a key's rows to know whether one with NULL is the latest. If the column has no NULLs, it
	// need rank only the rows past the cursor.
	if strings.EqualFold(j.LatestBy, cursor.Name) {
		nulls, err := c.source.HasNulls(ctx, cursor)
		if err != nil {
			return err
		}
		if !nulls {
			bounds.Nulls = ""
		}
	}
	c.plan.Scope = run.Scope{bounds}
	c.say(run.ComparedCursor, "the index is as the last run left it; the cursor on "+cursor.Name+" was at "+c.owner.Cursor.Value)
	return nil
}

// hasCursor reports whether the index has a cursor for the job as it is now.
func (c chooser) hasCursor() bool {
	wanted, stored := c.plan.Job.Cursor, c.owner.Cursor
	return wanted != nil && stored != nil && stored.Column == column(c.plan.Columns, wanted.Column).Name && stored.Digest == c.digest
}

// isDue reports whether compare_all_every asks for a full comparison. If the last one is dated in the future, that
// distance counts as its age.
func (c chooser) isDue() bool {
	lasts, _ := c.plan.Job.ShortcutsLast() // the job is valid
	return lasts != job.Forever && c.plan.Began.Sub(c.owner.ComparedAll).Abs() >= lasts
}

// checkIndex returns a doubt unless the index is right up to the job's cursor or its mark.
func (c chooser) checkIndex(ctx context.Context) error {
	j, witness := c.plan.Job, c.owner.Witness
	repeatsExtras := c.plan.ReportsMissing() && c.isIdle()
	switch lasts, _ := j.ShortcutsLast(); {
	case lasts == 0:
		return doubt("compare_all_every is always")
	case c.owner.Extras > 0 && !repeatsExtras:
		return doubt("the last run left documents that have no row")
	case c.owner.Keeps && c.plan.LooksForMissing():
		return doubt("the job no longer says delete_missing: false")
	case j.Cursor == nil && c.mark() == nil:
		return c.whyNoMark()
	case j.Cursor == nil || (c.isIdle() && c.owner.Cursor == nil): // a column with no value yet sets no cursor
	case c.plan.Empty:
		return doubt("the index is empty")
	case c.owner.Cursor == nil:
		return doubt("the cursor is not set")
	case !c.hasCursor():
		return doubt("the job or its query's columns have changed since the cursor was set")
	}
	switch {
	case witness == target.Witness{}:
		return doubt("no run has recorded the state in which it left the index")
	case witness.Documents != target.NewWitness(*c.plan.Before, nil).Documents:
		return doubt("the index is not as the last successful run left it")
	case !c.plan.Intact:
		return doubt("the dead letters are not as the last successful run left them")
	case c.isDue():
		return doubt("the last full comparison is older than compare_all_every")
	case len(j.Lookups) > 0 && c.plan.Sharing != nil && len(c.plan.Sharing.Partners) > 1:
		return doubt("another job merges into the same documents, which then do not say what this one looked up")
	case len(c.owed) > maxOwedKeys:
		return doubt("more than " + run.Number(maxOwedKeys) + " rejected rows are to be tried again")
	}
	stale, err := c.stored.staleTokens(ctx, c.stored.own, 1)
	if len(stale) > 0 {
		return doubt("an entry that documents looked up has changed, which affects rows of any age")
	}
	return err
}

// findNextCursor runs before any row is read, so that a row which arrives during the run is never behind the cursor.
func (c chooser) findNextCursor(ctx context.Context) (err error) {
	if j := c.plan.Job; j.Cursor != nil {
		cursor, scope := column(c.plan.Columns, j.Cursor.Column), run.Scope{}
		for _, bounds := range c.plan.Scope {
			bounds.AndKeys = nil // an owed row would take the cursor back
			scope = append(scope, bounds)
		}
		c.plan.NextCursor, err = c.source.Max(ctx, scope.And(untilNow(cursor, j.TimeZone)), cursor)
		if c.plan.NextCursor != nil || c.plan.FollowsCursor() {
			c.plan.Origin = c.query.Origin
		}
		// This may be the run after a rollback, which must not take the undone commits for ones that it has read.
		if !c.plan.FollowsCursor() {
			c.plan.Origin.Newest = c.source.Furthest(ctx, run.Version{Tables: c.plan.Origin.Tables}).Tables
		}
	}
	return err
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
