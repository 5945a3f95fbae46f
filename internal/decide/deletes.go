package decide

import (
	"trino2es/internal/job"
	"trino2es/internal/run"
)

// Missing applies a job's delete_missing. exclusive means that the job created the index and writes it alone.
func Missing(j job.Job, exclusive bool) run.Missing {
	switch {
	case j.DeleteMissing == nil && exclusive:
		return run.DeleteMissing
	case j.DeleteMissing == nil:
		return run.ReportMissing
	case *j.DeleteMissing:
		return run.DeleteMissing
	}
	return run.KeepMissing
}

// deleting says what a run may delete, given how it reads and writes.
func deleting(plan run.Plan, facts Facts) run.Deleting {
	j, rows := plan.Job, plan.Read.Rows
	missing := Missing(j, facts.Record.Exclusive)
	// A cursor would not have noticed the rows that are gone. So they do not stop a run that compares everything
	// only because it cannot trust its cursor.
	onlyFellBack := plan.Read.FellBack && (!facts.isDue(j) || facts.Record.Extras > 0)
	return run.Deleting{
		Missing:         missing,
		Rowless:         rowless(plan, missing),
		Marked:          j.DeletedWhen != "" && rows != run.RejectedRows,
		Copies:          copies(plan, facts),
		TrustsCounts:    missing != run.KeepMissing && rows == run.AllRows && !plan.Write.ComparesBodies,
		OutlastsRefusal: onlyFellBack,
		LeftBefore:      facts.Record.Extras,
	}
}

func rowless(plan run.Plan, missing run.Missing) run.Action {
	// A run that cannot tell which documents are in its range must not guess.
	knowsItsDocuments := plan.Index.CanFilter(plan.Read.Scope)
	switch {
	case plan.Read.Rows == run.CursorRows || plan.Read.Rows == run.RejectedRows || plan.Read.Rows == run.NoRows:
		return run.Ignore
	case plan.Write.To == run.Generation:
		return run.Delete
	case missing == run.DeleteMissing && knowsItsDocuments:
		return run.Delete
	case missing != run.KeepMissing:
		return run.Count
	case plan.Write.ComparesBodies && knowsItsDocuments:
		return run.Count
	}
	return run.Ignore
}

func copies(plan run.Plan, facts Facts) run.Search {
	// A row may have left an index that could not give up its document then.
	wasAged := len(facts.Record.Behind)+len(facts.Record.Closed) > 0
	mayBeDisturbed := (!plan.Index.Intact || wasAged) && !plan.Index.Empty
	switch {
	case !plan.Writes() || !plan.RowsMove():
		return run.Never
	case mayBeDisturbed && plan.Read.Rows == run.AllRows:
		return run.Always
	case plan.Job.PageBy != "": // a row may move between two pages
		return run.AfterWrites
	}
	return run.Never
}

// Widen turns a plan for the rows that commits touched into one for every row.
func Widen(plan run.Plan, because string) run.Plan {
	plan.Read = run.Reading{Rows: run.AllRows, Because: because}
	plan.Next.AtVersion = false // the step that found the doubt did not check its reads, and the plan is from before it
	return plan
}

// MayHaveCopies reports whether a run with these counts must look for documents at rows' earlier addresses.
func MayHaveCopies(plan run.Plan, counts run.Counts) bool {
	when := plan.Delete.Copies
	return when == run.Always || (when == run.AfterWrites && counts.Written > 0 && plan.RowsCrossPages())
}

// MayHaveExtras reports whether a run with these counts must look for documents that should go.
func MayHaveExtras(plan run.Plan, counts run.Counts) bool {
	switch {
	case MayHaveCopies(plan, counts) || plan.Delete.Marked || counts.Outdated > 0:
		return true
	case plan.Read.Rows == run.TouchedRows: // the same step proves that the ranges were enough
		return true
	case plan.Delete.Rowless == run.Ignore:
		return false
	}
	// A row that moves between two ranges during a load may be written under two ids.
	isFirstLoad := plan.Index.Before.Rows == 0 && !plan.RowsCrossPages()
	allUnchanged := counts.Written == 0 && counts.Found() == plan.Index.Before.Rows
	eachDocumentHasARow := plan.Delete.TrustsCounts && (isFirstLoad || allUnchanged)
	return !eachDocumentHasARow
}
