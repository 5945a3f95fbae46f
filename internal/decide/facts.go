package decide

import (
	"time"

	"trino2es/internal/job"
	"trino2es/internal/run"
	"trino2es/internal/sqltype"
)

// Facts are all that is known of a job's source and index when its run is planned. Package observe gathers them.
type Facts struct {
	// Now was taken before any server was asked anything.
	Now time.Time

	// Of the query.
	Columns []sqltype.Column
	Version run.Version
	// NoVersion says why Version does not fix the query's rows. It is empty if it does.
	NoVersion string
	// NeedsNoEstimates means that it joins nothing, and that Trino's user may turn off statistics.
	NeedsNoEstimates bool
	// GivenRange is --from and --to, as values of page_by.
	GivenRange run.Scope
	// IDsMayChange means that ids use a column outside the key.
	IDsMayChange bool

	// Of the index.
	Index    run.Index
	Encoding run.Encoding
	Record   Record
	// Rejected are the key hashes of the rows that have dead letters.
	Rejected []int32
	// Setup lists what the indices' definitions lack, and Rebuild what a rebuild would change and lose.
	Setup   []string
	Rebuild *run.Preview
	// Clones are other indices in which searches find the job's rows a second time.
	Clones []string
	// Abandoned are the indices that the job's alias finds, and that the job no longer writes.
	Abandoned []string
	// Refusals says, by the name that rows give an index, why they may not go there.
	Refusals map[string]string
	// Closed are the job's closed indices, in order.
	Closed []Closed
	// Flaws are what is wrong with the indices' aliases and settings, and cannot be mended.
	Flaws []string
	// Losses describe the fields in which searches see other values than the query holds.
	Losses []string
	// LossesUnknown means that some field's values have yet to be tested for that.
	LossesUnknown bool
	Warnings      []string

	// Of what has happened since the job's position. These are gathered only if TrustsPosition says so.
	Changes run.Changes
	// Unread and Kept are as in run.Reading.
	Unread, Kept int64

	// Next has what Trino said of the cursor before any row was read.
	Next run.NextPosition
}

// Record is what the index remembers of the job.
type Record struct {
	Position run.Position
	// JobDigest is that of the job as it is now, to compare with the position's.
	JobDigest string
	// Extras counts the documents with no row that the last run had to leave.
	Extras int64
	// Keeps means that a run since the last search for such documents had delete_missing: false.
	Keeps bool
	// Exclusive means that the job created the index and writes it alone.
	Exclusive bool
	// HasChecksums means that some job, this or another, relies on the index staying as it was left.
	HasChecksums bool
	// Unrestored means that a run which failed has left settings to restore.
	Unrestored bool
	// Behind and Closed are as in target.Ageing.
	Behind, Closed []string
}

// hasCursor reports whether the index has a cursor's value for the job as it is now.
func (f Facts) hasCursor(j job.Job) bool {
	position := f.Record.Position
	return position.IsOf(j, f.Record.JobDigest) && position.CursorValue() != nil
}

// isUpToDate reports whether the last run left no row to read in the source as it is now.
func (f Facts) isUpToDate(j job.Job) bool {
	return f.isAtPosition(j) && (len(f.Rejected) == 0 || f.StillUnmet(j) > 0)
}

func (f Facts) isAtPosition(j job.Job) bool {
	position := f.Record.Position
	return position.IsOf(j, f.Record.JobDigest) && position.IsAt(j, f.Version)
}

// StillUnmet counts the rejected rows if none of them need be tried again: each failed an expectation, and neither the job
// nor its source has changed since. It is zero if they are more than max_rejected now allows, so that the run fails.
func (f Facts) StillUnmet(j job.Job) int64 {
	unmet := f.Record.Position.Unmet
	if !f.isAtPosition(j) || unmet > j.Limits().MaxRejected {
		return 0
	}
	return unmet
}

// isDue reports whether compare_all_every asks for a full comparison. If the last one is dated in the future, that
// distance counts as its age.
func (f Facts) isDue(j job.Job) bool {
	interval, _ := j.ShortcutsLast() // the job is valid
	age := f.Now.Sub(f.Record.Position.ComparedAll).Abs()
	return interval != job.Forever && age >= interval
}
