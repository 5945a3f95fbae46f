package run

import (
	"slices"
	"time"

	"trino2es/internal/bucket"
)

// Index is what a run writes, as the run found it. For a job with an index for each value, it is all of them.
type Index struct {
	Naming
	// Name is the index itself, behind any alias. It is empty in a dry run on a missing index.
	Name string `json:"name,omitzero"`
	// UUID shows when the index has been dropped or replaced under the run.
	UUID string `json:"uuid,omitzero"`
	// AsOf is the latest that earlier runs are known to have reported for it.
	AsOf time.Time `json:"as_of,omitzero"`

	// Before counts our documents. It has their sums only if the plan tracks the run's effect.
	Before bucket.Fingerprint `json:"before"`
	// Foreign counts the documents that trino2es did not write.
	Foreign int64 `json:"foreign,omitzero"`
	// Empty means that there were no documents, so there is nothing to compare with.
	Empty bool `json:"empty,omitzero"`
	// Intact means that the index still had the checksum that the job's last run stored.
	Intact bool `json:"intact,omitzero"`
	// HasDeadLetters means that earlier runs left dead letters, which this run may clear.
	HasDeadLetters bool `json:"has_letters,omitzero"`
	// ForeignCopies means that another writer may have left a row's document under another routing value.
	ForeignCopies bool `json:"foreign_copies,omitzero"`
	// Sharing is nil unless other jobs write the index too.
	Sharing *Sharing `json:"sharing,omitzero"`
	// Aged is zero for a job with one index. The counts above leave out the closed indices.
	Aged Aged `json:"aged,omitzero"`

	// RangeFields maps page_by, the cursor's column and those of the run's scope to the fields that are searched for them.
	RangeFields map[string]string `json:"range_fields,omitempty"`
	// Lenient are the fields that drop a malformed value and keep the document.
	Lenient []string `json:"lenient,omitempty"`
	// Piped means that documents pass through an ingest pipeline, the job's or the index's.
	Piped bool `json:"piped,omitzero"`
}

// Freshness returns what was known of the index before the run.
func (x Index) Freshness() Freshness { return Freshness{AsOf: x.AsOf, IndexUUID: x.UUID} }

// CanFilter reports whether the index can find the documents of a scope.
func (x Index) CanFilter(scope Scope) bool {
	return !slices.ContainsFunc(scope, func(r Range) bool { return x.RangeFields[r.Column] == "" })
}

// Naming is what a job's index stands for. The zero value is the one index of just that name.
type Naming struct {
	// Home, if set, is the name of the index that has the job's record.
	Home string `json:"home,omitzero"`
	// Split means that there is an index for each value, and that Home has no documents of its own.
	Split bool `json:"split,omitzero"`
	// DeadLetters, if set, is the name of the index that holds the job's dead letters.
	DeadLetters string `json:"dead_letters,omitzero"`
}

// Generations are the index that served before a rollback, and the one that serves after it.
// For a job with an index for each value they are the hidden ones that have its records.
type Generations struct {
	From string `json:"from"`
	To   string `json:"to"`
}

// Sharing says whose the documents of a shared index are. Each names the job that wrote it.
type Sharing struct {
	// Others are the jobs whose documents this one must leave alone.
	Others []string `json:"others,omitzero"`
	// Partners are this job, and those that merge other fields into the same documents.
	Partners []string `json:"partners"`
	// First is the one of Others that had the index to itself, and so owns the documents that name no job.
	First string `json:"first,omitzero"`
}

// OtherOwner returns the other job that owns a document, given the job named in the document's stamp. It is empty
// if no other job does.
func (s *Sharing) OtherOwner(named string) string {
	switch {
	case s == nil || slices.Contains(s.Partners, named):
		return ""
	case slices.Contains(s.Others, named):
		return named
	}
	return s.First
}
