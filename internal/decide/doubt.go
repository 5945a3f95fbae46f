package decide

import (
	"cmp"

	"trino2es/internal/job"
	"trino2es/internal/run"
)

// MaxRejectedKeys bounds the key hashes that a plan lists, as every step's input holds the plan.
const MaxRejectedKeys = 1000

// doubtOfPosition says why the index may not be right up to the job's position. It is empty if the index is.
func doubtOfPosition(request run.Request, facts Facts) string {
	j := request.Job
	return cmp.Or(doubtOfJob(request, facts), doubtOfRecord(j, facts), doubtOfIndex(j, facts), doubtOfAges(j, facts))
}

// doubtOfJob finds what the job wants done that only a full comparison does.
func doubtOfJob(request run.Request, facts Facts) string {
	j, record := request.Job, facts.Record
	// An idle run can report the same documents again without looking for them.
	repeatsReport := Missing(j, record.Exclusive) == run.ReportMissing && facts.isUpToDate(j)
	switch {
	case alwaysComparesAll(j):
		return "compare_all_every is always"
	case record.Extras > 0 && !repeatsReport:
		return "the last run left documents that have no row"
	case record.Keeps && !request.KeepsMissing():
		return "the job no longer says delete_missing: false"
	}
	return ""
}

// doubtOfRecord finds that the job, as it is now, has no position.
func doubtOfRecord(j job.Job, facts Facts) string {
	const noCommits = "no run has recorded which commits the index holds"
	position := facts.Record.Position
	hasCursor := j.Cursor != nil
	switch {
	case !hasCursor && facts.NoVersion != "":
		return facts.NoVersion + ", and the job has no cursor"
	case facts.isUpToDate(j) && position.CursorValue() == nil: // an empty result sets no cursor, and may stay idle
		return ""
	case facts.Index.Empty:
		return "the index is empty"
	case hasCursor && position.CursorValue() == nil:
		return "the cursor is not set"
	case !hasCursor && !position.BeforeRead.FixesRows() && facts.Index.Piped:
		return noCommits + ", which none does while a pipeline drops rows"
	case !hasCursor && !position.BeforeRead.FixesRows():
		return noCommits
	case !position.IsOf(j, facts.Record.JobDigest):
		return "the job or its query's columns have changed since the last run"
	}
	return ""
}

// doubtOfIndex finds that the index has moved on from the position, or may have.
func doubtOfIndex(j job.Job, facts Facts) string {
	checksum, sharing := facts.Record.Position.Checksum, facts.Index.Sharing
	sharesDocuments := sharing != nil && len(sharing.Partners) > 1
	switch {
	case checksum == run.Checksum{}:
		return "no run has recorded the state in which it left the index"
	case !checksum.Covers(facts.Index.Aged.With(facts.Index.Before)):
		return "the index is not as the last successful run left it"
	case !facts.Index.Intact:
		return "the dead letters are not as the last successful run left them"
	case facts.isDue(j):
		return "the last full comparison is older than compare_all_every"
	case facts.Record.Unrestored:
		return "the last run was cut short"
	case len(j.Lookups) > 0 && sharesDocuments:
		return "another job merges into the same documents, which then do not say what this one looked up"
	case len(facts.Rejected) > MaxRejectedKeys && facts.StillUnmet(j) == 0:
		return "more than " + run.Number(MaxRejectedKeys) + " rejected rows are to be tried again"
	}
	return ""
}

// manyDocuments is the size of index from which it matters how a run selects its rows.
const manyDocuments = 1000

// doubtOfGain finds that commits have led to so many documents that it is as cheap to compare them all.
func doubtOfGain(j job.Job, facts Facts) string {
	followsRows := j.Cursor == nil && len(facts.Changes.Scope) > 0
	documents := facts.Index.Before.Rows
	leadsToMost := documents >= manyDocuments && facts.Unread < documents/4
	isAllTheJobs := facts.Index.Sharing == nil // otherwise documents counts other jobs' too
	if followsRows && leadsToMost && isAllTheJobs {
		return "the new commits lead to most of the documents"
	}
	return ""
}
