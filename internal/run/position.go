package run

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"strings"
	"time"

	"trino2es/internal/bucket"
	"trino2es/internal/job"
)

// Version identifies what a query reads at one moment.
type Version struct {
	// Definitions is a digest of the job's SQL, of the views, row filters, masks and functions that it uses, and of
	// the columns that it reads. It is empty if one of those cannot be had.
	Definitions string `json:"definitions,omitzero"`
	// Result is a digest of those, and of the clock if they read it. Equal results and tables give equal rows.
	// It is empty where nothing identifies the rows, as when a table has no versions.
	Result string `json:"result,omitzero"`
	// Tables gives the version of each that has one. A snapshot's id is text too, as JSON's readers may round large numbers.
	Tables map[string]string `json:"tables,omitempty"`
	// Listings describes the partitions of those whose versions say nothing of their rows. It was taken after Tables.
	Listings map[string]string `json:"listings,omitempty"`
	// MayRecur means that some table's version comes from what it holds. That table may change and change back unseen.
	MayRecur bool `json:"may_recur,omitzero"`
	// Watches has the tables of which Trino may have cached other files than their versions have.
	Watches map[string]Watch `json:"watches,omitempty"`
}

// Watch is kept on a table whose log was replaced, until Trino's cache of the old log must have expired.
type Watch struct {
	Began time.Time `json:"began"`
	Ends  time.Time `json:"ends"`
	// Files identifies those in Trino's scan that were written before it began. It is empty if they cannot be listed.
	Files string `json:"files,omitzero"`
}

// HasWatchedFilesOf reports whether Trino is seen to scan the same files as it did for an earlier version's watches.
func (v Version) HasWatchedFilesOf(earlier Version) bool {
	for table, watch := range earlier.Watches {
		if watch.Files == "" || watch.Files != v.Watches[table].Files {
			return false
		}
	}
	return true
}

// FixesRows reports whether the version identifies the query's rows.
func (v Version) FixesRows() bool { return v.Result != "" }

// HasSameRows reports whether two versions are known to give the same rows.
func (v Version) HasSameRows(other Version) bool {
	return v.FixesRows() && v.Result == other.Result && maps.Equal(v.Tables, other.Tables)
}

// Position says how far into its source an index is known to be right: up to some commits, or up to a cursor's value.
// It is kept in the index's record. The zero value knows nothing.
type Position struct {
	// Job is a digest of all in the job that decides what the index should hold.
	Job string `json:"job,omitzero"`
	// BeforeRead was taken before the last run read any row. It is zero unless the index holds every commit up to it.
	BeforeRead Version `json:"before_read,omitzero"`
	// AfterRead was taken after that run's last read. It differs if there were commits during the run.
	AfterRead Version `json:"after_read,omitzero"`
	// Unconfirmed means that the run may have read rows that no version shows, as they changed and changed back.
	Unconfirmed bool `json:"unconfirmed,omitzero"`
	// Rows is how many that run had, less the rejected ones. It goes with BeforeRead.
	Rows int64 `json:"rows,omitzero"`
	// Unmet is how many it rejected, if each of them failed an expectation. They fail again until the source changes.
	Unmet int64 `json:"unmet,omitzero"`
	// Cursor is nil unless the job has one.
	Cursor *Cursor `json:"cursor,omitzero"`
	// Checksum is the index as that run left it. The position holds only while the index still has it.
	Checksum Checksum `json:"checksum,omitzero"`
	// ComparedAll is when the last run that compared every row began.
	ComparedAll time.Time `json:"compared_all,omitzero"`
}

// Cursor is the highest value of a column up to which a job's rows are in the index.
type Cursor struct {
	Column   string     `json:"column"`
	Lookback job.Scalar `json:"lookback,omitzero"`
	// Value is nil while the column has had none.
	Value *string `json:"value,omitzero"`
	// Void means that the rows up to Value may have come from other definitions or commits than Position.AfterRead.
	Void bool `json:"void,omitzero"`
	// ComparedAll means that the run which left the cursor took no row behind it on trust.
	ComparedAll bool `json:"compared_all,omitzero"`
}

// CursorValue returns nil if there is no cursor, or it is not set.
func (p Position) CursorValue() *string {
	if p.Cursor == nil {
		return nil
	}
	return p.Cursor.Value
}

// IsOf reports whether a job, as it is now, left the position. digest is that job's.
func (p Position) IsOf(j job.Job, digest string) bool {
	if p.Cursor == nil || j.Cursor == nil {
		return p.Job == digest && p.Cursor == nil && j.Cursor == nil
	}
	return p.Job == digest && strings.EqualFold(p.Cursor.Column, j.Cursor.Column)
}

// IsAt reports whether the job that left the position would find no new row in a version.
func (p Position) IsAt(j job.Job, now Version) bool {
	if p.Cursor != nil && j.Cursor != nil && p.Cursor.Lookback != j.Cursor.Lookback {
		return false
	}
	return !p.Unconfirmed && p.BeforeRead.HasSameRows(now) && p.AfterRead.HasSameRows(now)
}

// NextPosition is what a run knows at its start of the position that it will store.
type NextPosition struct {
	// Version was taken before any row was read. It has a Result only if the run leaves every commit in the index.
	Version Version `json:"version,omitzero"`
	// AtVersion means that all the run's reads so far are known to have been of Version. While each step can say so,
	// the run need not ask at its end what was committed meanwhile.
	AtVersion bool `json:"at_version,omitzero"`
	// Cursor is where the cursor moves once everything is acknowledged. Nil leaves it.
	Cursor *string `json:"cursor,omitzero"`
	// CursorHolds means that the rows behind the cursor will have come from Version.
	CursorHolds bool `json:"cursor_holds,omitzero"`
	// Newest gives each table's last commit as the run began, which may be one that was rolled back.
	Newest map[string]string `json:"newest,omitempty"`
	// AsOf is the index's if the run leaves nothing wrong. It is zero unless the run answers for every row.
	AsOf time.Time `json:"as_of,omitzero"`
}

// Changes is what has happened in a source since a position.
type Changes struct {
	// Doubt, if set, says why that cannot be told, and the other fields are zero.
	Doubt string
	// None means that no row has changed.
	None bool
	// Scope holds every row that may have changed.
	Scope   Scope
	Because string
}

// Checksum describes an index at one moment. The zero value matches none.
type Checksum struct {
	// Documents is a digest of the count and the hash sums of our documents, whichever job wrote them.
	Documents string `json:"documents"`
	// Rejected is a digest of the keys of the job's dead letters.
	Rejected string `json:"owed"`
}

// NewChecksum describes an index with some documents, and dead letters for some key hashes.
func NewChecksum(documents bucket.Fingerprint, rejected []int32) Checksum {
	return Checksum{
		Documents: Digest(fmt.Sprint(documents.Rows, documents.High, documents.Low)),
		Rejected:  Digest(fmt.Sprint(rejected)),
	}
}

// Covers reports whether the checksum is of some documents, whatever the dead letters are.
func (c Checksum) Covers(documents bucket.Fingerprint) bool {
	return c.Documents == NewChecksum(documents, nil).Documents
}

// Digest returns a short hash of a text, which the record stores in place of the text.
func Digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return fmt.Sprintf("%x", sum[:8])
}
