package reconcile

import (
	"context"
	"slices"
	"time"

	"trino2es/internal/bucket"
	"trino2es/internal/job"
	"trino2es/internal/run"
	"trino2es/internal/target"
)

// ending is how a run left the index.
type ending struct {
	effect run.Effect
	after  bucket.Fingerprint
	owed   []int32
	mark   *run.Mark
	// left counts the documents that should not be there.
	left int64
	// fields are those that the job writes now.
	fields []string
}

// record stores the cursor, the mark and the witness, which let the job's next run take a shortcut.
func (end ending) record(r *target.Record, plan run.Plan, digest string) {
	// Anything else that wrote meanwhile, such as a worker that woke late, must not become part of a witness.
	undisturbed := plan.Witnessed && bucket.Sum([]bucket.Fingerprint{*plan.Before, end.effect.Sums}) == end.after
	if undisturbed {
		r.CarryWitnesses(*plan.Before, end.after)
	}
	r.Edit(plan.Job.Name, func(owner *target.Owner) {
		j := plan.Job
		moveCursor(owner, plan, digest)
		hasShortcut := j.Cursor != nil || end.mark != nil
		owner.Extras = end.left
		// No row's document has a former field any more, so others may use its name.
		if plan.ReadsEveryRow() && len(end.owed) == 0 {
			owner.Fields = slices.Compact(slices.Sorted(slices.Values(end.fields)))
		}
		owner.Keeps = !plan.LooksForMissing() || (owner.Keeps && !plan.ReadsEveryRow())
		// A comparison whose deletes are still to come has not made the index right.
		if hasShortcut && plan.ReadsEveryRow() && (end.left == 0 || plan.ReportsMissing()) {
			owner.ComparedAll = plan.Began
		}
		owner.Witness, owner.Mark = target.Witness{}, end.mark
		if undisturbed && (hasShortcut || plan.RowsMove()) && (plan.Intact || plan.ReadsEveryRow()) {
			owner.Witness = target.NewWitness(end.after, end.owed)
		}
	})
}

// noteLeft records that documents should not be in the index, so that no run takes a shortcut past them.
func noteLeft(ctx context.Context, s *Sides, plan run.Plan, left int64) error {
	x, err := target.FindAgain(ctx, s.Cluster.Indices, plan.Target, plan.TargetUUID)
	if err != nil {
		return err
	}
	x.Record.Edit(plan.Job.Name, func(owner *target.Owner) { owner.Extras = left })
	return x.Save(ctx)
}

// Recall returns the last success that a job's index has on record, or zero, and counts the job's dead letters.
func (e *Env) Recall(ctx context.Context, j job.Job) (succeeded time.Time, owed int64, err error) {
	cluster, _, err := e.Connect(ctx, j)
	if err != nil {
		return succeeded, 0, err
	}
	defer cluster.Close()
	x, err := target.Find(ctx, cluster.Indices, cluster.Home(j))
	if x == nil {
		return succeeded, 0, err
	}
	owed, err = cluster.DeadLetters(j).Count(ctx)
	return x.Record.Jobs[j.Name].Succeeded, owed, err
}
