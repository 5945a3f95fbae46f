package run

import "trino2es/internal/bucket"

// Page is the work of one activity: the rows in some buckets of some range.
type Page struct {
	Range   *Range     `json:"range,omitzero"`
	Buckets bucket.Set `json:"buckets,omitzero"`
	// Rows is how many the survey expects.
	Rows int64 `json:"rows"`
	// Narrow means that part of the page may match the index, and its buckets are yet to be compared.
	Narrow bool `json:"narrow,omitzero"`
	// MayDelete is how many documents of dropped rows the page deletes. It is zero until the guard has allowed that.
	MayDelete int64 `json:"may_delete,omitzero"`
}

// Survey is the outcome of comparing fingerprints.
type Survey struct {
	// Rows is how many the source has in what was surveyed, Later included.
	Rows int64 `json:"rows"`
	// Unchanged rows are those in no page, because the index has them already.
	Unchanged int64  `json:"unchanged,omitzero"`
	Skipped   int    `json:"skipped,omitzero"`
	Pages     []Page `json:"pages,omitzero"`
	// Later are ranges to survey in their turn, as one payload cannot hold all their pages.
	Later []Range `json:"later,omitzero"`
	// ByHash means that no page is a range.
	ByHash   bool     `json:"by_hash,omitzero"`
	Warnings []string `json:"warnings,omitzero"`
	RowsRead int64    `json:"rows_read,omitzero"`
	// AtVersion is NextPosition.AtVersion after the step.
	AtVersion bool `json:"at_version,omitzero"`
}

// LargeRows is how many rows a run may fetch before it counts as a load.
const LargeRows = 250_000

// IsLarge reports whether there is so much to fetch that the run should be treated as a load.
func (s Survey) IsLarge() bool { return s.Rows-s.Unchanged > LargeRows }

// Checkpoint is how far a page has got. It is the page activity's heartbeat.
type Checkpoint struct {
	// After is the key hash up to which every row is acknowledged. Nil is the page's start.
	After *int32 `json:"after,omitzero"`
	// Buckets are those left after narrowing. Nil until that is done.
	Buckets *bucket.Set `json:"buckets,omitzero"`
	Counts  Counts      `json:"counts"`
	Effect  Effect      `json:"effect,omitzero"`
	// RowsRead counts the rows that Trino has read for all the step's attempts. Steps other than pages keep it too.
	RowsRead int64 `json:"rows_read,omitzero"`
}

// Effect is what acknowledged writes did to our documents. The index should end as it began, plus this.
type Effect struct {
	// Net is the documents created less those deleted. Where that is not known exactly, it is too low.
	Net int64 `json:"net"`
	// Sums is what the index's fingerprint gained. It holds only if the plan tracks the effect.
	Sums bucket.Fingerprint `json:"sums"`
}

// Add takes other in.
func (e *Effect) Add(other Effect) {
	e.Net += other.Net
	e.Sums.Add(other.Sums)
}

// PageTask is the input of the page activity.
type PageTask struct {
	Plan Plan `json:"plan"`
	Page Page `json:"page"`
	// Number tells the page from the run's others, from 1.
	Number int `json:"number"`
	// DocsPerSecond is the page's share of the job's limit. Zero is no limit.
	DocsPerSecond float64 `json:"docs_per_second,omitzero"`
	// From is where a worker that was stopped left the page.
	From *Checkpoint `json:"from,omitzero"`
}

// PageOutcome is how far the page activity got.
type PageOutcome struct {
	Checkpoint
	// Unfinished means that the worker is stopping, or that too many rows were rejected.
	Unfinished bool `json:"unfinished,omitzero"`
	// AtVersion is NextPosition.AtVersion after the step.
	AtVersion bool `json:"at_version,omitzero"`
}

// Extras are the documents that trino2es wrote and that no row calls for.
type Extras struct {
	// Count is how many have no row.
	Count int64 `json:"count,omitzero"`
	// Marked is how many of those have a row that deleted_when marks.
	Marked int64 `json:"marked,omitzero"`
	// Foreign is how many of the marked ones trino2es did not write.
	Foreign int64 `json:"foreign,omitzero"`
	// Copies is how many are a row's old document at another address. Deleting them loses nothing.
	Copies  int64      `json:"copies,omitzero"`
	Samples []string   `json:"samples,omitzero"`
	Buckets bucket.Set `json:"buckets,omitzero"`
	// Aged is how many more would go, were it not for their indices, which Behind names.
	Aged   int64    `json:"aged,omitzero"`
	Behind []string `json:"behind,omitempty"`
	// Doomed is the fingerprint of the extras that the run would delete.
	Doomed bucket.Fingerprint `json:"doomed,omitzero"`
	// Documents is how many of our documents the scope held, extras included, and the foreign ones of marked rows.
	Documents int64 `json:"documents,omitzero"`
	// Limit is how many may be deleted.
	Limit int64 `json:"limit,omitzero"`
	// Doubt, if set, says why the scope that the commits led to was not enough to compare.
	Doubt    string `json:"doubt,omitzero"`
	RowsRead int64  `json:"rows_read,omitzero"`
	// AtVersion is NextPosition.AtVersion after the step.
	AtVersion bool `json:"at_version,omitzero"`
}

// Total returns how many extras there are, of all kinds.
func (e Extras) Total() int64 { return e.Count + e.Copies }

// Closing is what the last step found and did.
type Closing struct {
	// Foreign documents are those that trino2es did not write.
	Foreign        int64    `json:"foreign,omitzero"`
	ForeignSamples []string `json:"foreign_samples,omitzero"`
	// Untouched counts the rows that the run passed over, as no commit had touched them.
	Untouched int64 `json:"untouched,omitzero"`
	// Left counts our documents that should not be in the index, whether or not this run looked at them.
	Left int64 `json:"left,omitzero"`
	// Flaws are those that show only in the written documents.
	Flaws []string `json:"flaws,omitzero"`
	// Owed counts the job's dead letters.
	Owed     int64    `json:"owed,omitzero"`
	RowsRead int64    `json:"rows_read,omitzero"`
	Warnings []string `json:"warnings,omitzero"`
}
