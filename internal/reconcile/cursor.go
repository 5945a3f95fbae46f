package reconcile

import (
	"trino2es/internal/run"
	"trino2es/internal/target"
)

// moveCursor stores how far a run has read. digest is that of the job as it ran.
func moveCursor(owner *target.Owner, plan run.Plan, digest string) {
	if plan.NextCursor != nil {
		name := column(plan.Columns, plan.Job.Cursor.Column).Name
		owner.Cursor = &target.Cursor{Column: name, Value: *plan.NextCursor, Digest: digest}
	}
	// The job was edited, and has now written the index. If the edit is undone, the old cursor must not be trusted
	// again.
	if owner.Cursor != nil && owner.Cursor.Digest != digest {
		owner.Cursor.Digest = ""
	}
}
