package run

import "fmt"

// Missing is what becomes of documents whose rows are gone.
type Missing string

// The values of Missing. The zero value keeps them, unless the job says delete_missing: true.
const (
	DeleteMissing Missing = "delete"
	// ReportMissing keeps them, as a flaw: the job has not said whether they are history or are stale.
	ReportMissing Missing = "report"
)

// MissingFor applies a job's delete_missing. exclusive means that the job created the index and writes it alone.
func MissingFor(deleteMissing *bool, exclusive bool) Missing {
	switch {
	case deleteMissing == nil && exclusive:
		return DeleteMissing
	case deleteMissing == nil:
		return ReportMissing
	case *deleteMissing:
		return DeleteMissing
	}
	return ""
}

// DeletesMissing reports whether the job deletes the documents whose rows are gone.
func (p Plan) DeletesMissing() bool { return p.Missing == DeleteMissing || p.Job.AsksToDeleteMissing() }

// ReportsMissing reports whether the job keeps the documents whose rows are gone, as a flaw.
func (p Plan) ReportsMissing() bool { return p.Missing == ReportMissing }

// LooksForMissing reports whether the job minds documents whose rows are gone: it deletes them, or reports them.
func (p Plan) LooksForMissing() bool { return p.Job.DeleteMissing == nil || *p.Job.DeleteMissing }

// Sweeps reports whether the run deletes, or in a dry run counts, documents that have no row.
// If it cannot tell which documents are in its range, it must not guess.
func (p Plan) Sweeps() bool {
	return p.Kind == Rebuild || (p.DeletesMissing() && p.LooksForExtras() && p.CanFilter(p.Scope))
}

// LooksForExtras reports whether the run needs to know of documents that have no row.
func (p Plan) LooksForExtras() bool {
	switch {
	case p.Kind == Retry || p.FollowsCursor():
		return false
	case p.Missing != "":
		return true
	}
	return p.CanFilter(p.Scope) && (p.DeletesMissing() || p.Kind == Verify || p.Kind == Rebuild)
}

// RemovesMarked reports whether the run deletes the documents of the rows that deleted_when marks.
func (p Plan) RemovesMarked() bool { return p.Job.DeletedWhen != "" && p.Kind != Retry }

// FindsNoRows reports whether a run's counts mean that the query's result, or the given range of it, is empty.
func (p Plan) FindsNoRows(counts Counts) bool {
	return counts.Rows == 0 && !p.FollowsCursor() && (p.Untouched == nil || p.Untouched.Documents == 0)
}

// MayFindExtras reports whether a run with these counts must look for documents that should go.
func (p Plan) MayFindExtras(counts Counts) bool {
	if p.MayHaveCopies(counts) || p.RemovesMarked() || counts.Outdated > 0 || p.Untouched != nil {
		return true
	}
	return p.LooksForExtras() && !p.leavesNoRoom(counts)
}

// leavesNoRoom reports whether the counts alone show that each of our documents has a row, which spares the
// usual run a step.
func (p Plan) leavesNoRoom(counts Counts) bool {
	if p.Missing == "" || p.Before == nil || !p.ReadsEveryRow() || p.Kind == Verify {
		return false
	}
	// A row that moves between two ranges during a load may be written under two ids.
	isFirstLoad := p.Before.Rows == 0 && p.Job.PageBy == ""
	allUnchanged := counts.Written == 0 && counts.Unchanged-counts.Superseded == p.Before.Rows
	return isFirstLoad || allUnchanged
}

// Verdict is what the guard on deletes decides. Every delete of a run is under it, whatever its cause.
type Verdict struct {
	// Sweep are the extras to delete. Its counts leave out the kinds that must stay.
	Sweep Extras
	// Dropped is how many documents of rows that a pipeline dropped may go.
	Dropped int64
	// Left counts the documents that should not be in the index, and stay.
	Left int64
	// Refusal says why the guard refused, and Needed is the allowance with which it would not have.
	Refusal string
	Needed  int64
	// Fails means that the refusal ends the run.
	Fails bool
}

// Guard decides which documents a run may delete. counts are those of all the run's pages.
func (p Plan) Guard(counts Counts, extras Extras) Verdict {
	v := Verdict{Sweep: extras, Dropped: counts.Outdated}
	rowless := extras.Count - extras.Marked
	if !p.Sweeps() {
		v.Sweep.Count = extras.Marked
		if p.Missing != "" {
			v.Left = rowless
		}
	}
	v.Sweep.Limit -= counts.Outdated
	if v.Sweep.Count <= v.Sweep.Limit {
		return v
	}
	v.Needed = v.Sweep.Count + counts.Outdated
	v.Refusal = p.refusal(counts, extras, v.Needed)
	// A cursor would not have noticed the rows that are gone, so they do not stop a run that only fell back to
	// comparing everything.
	onlyFellBack := p.InDoubt && (!p.Due || p.LeftBefore > 0)
	v.Fails = !onlyFellBack || extras.Marked > v.Sweep.Limit
	if !v.Fails {
		v.Sweep.Count, v.Left = extras.Marked, rowless
	}
	return v
}

func (p Plan) refusal(counts Counts, extras Extras, needed int64) string {
	if p.FindsNoRows(counts) {
		return fmt.Sprintf("the query returned no rows, which always trips max_deletes, and the index has %s documents, so nothing was deleted",
			Number(needed))
	}
	cause := "have no row"
	if counts.Outdated > 0 {
		cause = "have no row, or one that the pipeline drops"
	}
	return fmt.Sprintf("%s of %s documents %s, and max_deletes allows %s, so nothing was deleted",
		Number(needed), Number(extras.Documents), cause, Number(extras.Limit))
}

// UndecidedFlaw is what to say of documents with no row, when the job has not said what becomes of them.
// foreign is how many of them trino2es did not write.
func UndecidedFlaw(documents, foreign int64) string {
	flaw := fmt.Sprintf("documents that have no row: %s. They are kept, as the index may hold history or another writer's data. "+
		"Say in the job what they are: delete_missing: false keeps them, and true deletes them", Number(documents))
	if foreign > 0 {
		flaw += fmt.Sprintf(", but for the %s that trino2es did not write", Number(foreign))
	}
	return flaw
}
