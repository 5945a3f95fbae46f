package decide

import (
	"fmt"
	"math"

	"trino2es/internal/run"
)

// Verdict is what the guard on deletes decides. It covers every delete that takes a row out of searches, whatever its
// cause. A row's old copy at another address may always go.
type Verdict struct {
	// Sweep are the extras to delete. If those with no row must stay, its Count is that of the marked ones alone.
	Sweep run.Extras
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

// DeleteLimit returns how many of so many documents a run may delete. counts are those of all its pages.
func DeleteLimit(plan run.Plan, counts run.Counts, documents int64) int64 {
	switch {
	case plan.Write.To == run.Generation: // nobody reads this index yet, and its swap has the same guard
		return math.MaxInt64
	case findsNoRows(plan, counts):
		return plan.AllowDeletes
	}
	return plan.MayDelete(documents)
}

// Guard holds a run's deletes to max_deletes. Past that it fails the run, and nothing goes. Only a plan that outlasts
// a refusal goes on: it keeps the documents with no row, and deletes the rest.
func Guard(plan run.Plan, counts run.Counts, extras run.Extras) Verdict {
	verdict := Verdict{Sweep: extras, Dropped: counts.Outdated}
	rowless := extras.Count - extras.Marked
	if plan.Delete.Rowless != run.Delete {
		verdict.Sweep.Count = extras.Marked
		if plan.Delete.Missing != run.KeepMissing {
			verdict.Left = rowless
		}
	}
	verdict.Sweep.Limit -= counts.Outdated
	if verdict.Sweep.Count <= verdict.Sweep.Limit {
		return verdict
	}

	verdict.Needed = verdict.Sweep.Count + counts.Outdated
	verdict.Refusal = refusal(plan, counts, extras, verdict.Needed)
	verdict.Fails = !plan.Delete.OutlastsRefusal || extras.Marked > verdict.Sweep.Limit
	if !verdict.Fails {
		verdict.Sweep.Count = extras.Marked
		verdict.Left = rowless
	}
	return verdict
}

// findsNoRows reports whether a run's counts mean that the query's result, or the given range of it, is empty.
func findsNoRows(plan run.Plan, counts run.Counts) bool {
	return counts.Rows == 0 && plan.Read.Rows != run.CursorRows && plan.Read.Unread == 0
}

func refusal(plan run.Plan, counts run.Counts, extras run.Extras, needed int64) string {
	if findsNoRows(plan, counts) {
		return fmt.Sprintf("the query returned no rows, which always trips max_deletes, "+
			"and the index has %s documents, so nothing was deleted", run.Number(needed))
	}
	cause := "have no row"
	if counts.Outdated > 0 {
		cause = "have no row, or one that the pipeline drops"
	}
	return fmt.Sprintf("%s of %s documents %s, and max_deletes allows %s, so nothing was deleted",
		run.Number(needed), run.Number(extras.Documents), cause, run.Number(extras.Limit))
}

// LeftWrong returns how many of our documents should not be in the index after a run, as far as any run has seen.
func LeftWrong(plan run.Plan, counts run.Counts) int64 {
	left := counts.Extra + counts.Outdated
	if plan.Read.Rows == run.AllRows {
		return left
	}
	return max(left, plan.Delete.LeftBefore-counts.Deleted)
}
