package reconcile

import (
	"context"

	"trino2es/internal/run"
	"trino2es/internal/target"
)

const (
	errNoOrigin  doubt = "no run has recorded which definitions and commits the documents came from"
	errRedefined doubt = "a view, a row filter, a mask, a function or a table's columns have changed since the last run"
)

// checkOrigin returns a doubt unless the rows behind the job's cursor still come from where they did.
func (c chooser) checkOrigin(ctx context.Context) error {
	if c.query.Origin.IsZero() {
		return asDoubt(ctx, c.query.err)
	}
	return continues(ctx, c.source, c.owner.Cursor.Origin, c.query.Origin)
}

// continues returns a doubt unless only commits lie between two origins.
func continues(ctx context.Context, tables Commits, before, now run.Origin) error {
	switch {
	case before.IsZero():
		return errNoOrigin
	case before.Definitions != now.Definitions:
		return errRedefined
	}
	return asDoubt(ctx, tables.Continues(ctx, before.Tables, now.Tables))
}

// carryOrigin lets the job's cursor outlast a run that writes but may not move it, provided that the cursor holds.
func (c chooser) carryOrigin(ctx context.Context) {
	if !c.plan.DryRun && c.hasCursor() && c.checkOrigin(ctx) == nil {
		c.plan.Origin = c.query.Origin
	}
}

// moveCursor stores how far a run has read. digest is that of the job as it ran.
func moveCursor(owner *target.Owner, plan run.Plan, digest string) {
	if plan.NextCursor != nil {
		name := column(plan.Columns, plan.Job.Cursor.Column).Name
		owner.Cursor = &target.Cursor{Column: name, Value: *plan.NextCursor, Digest: digest}
	}
	if owner.Cursor == nil {
		return
	}
	// If the job or one of its definitions was edited, this run has written the index by the edit. The old cursor must
	// not be trusted again when that is undone.
	owner.Cursor.Origin = plan.Origin
	if owner.Cursor.Digest != digest {
		owner.Cursor.Digest = ""
	}
}
