package run

import (
	"cmp"
	"slices"

	"trino2es/internal/bucket"
	"trino2es/internal/sqltype"
)

// PlanVersion is the format of a Plan and of the steps' other inputs.
const PlanVersion = 1

// Plan is what every step after the first works from.
type Plan struct {
	Version int `json:"version"`
	Request
	// RunID names the run in dead letters. It lasts across continue-as-new.
	RunID   string           `json:"run_id"`
	Columns []sqltype.Column `json:"columns"`
	// Target is the index itself, behind any alias. It is empty in a dry run on a missing index.
	Target string `json:"target,omitzero"`
	// TargetUUID shows when the index has been dropped or replaced under the run.
	TargetUUID string `json:"target_uuid,omitzero"`
	// Empty means the index had no documents, so there is nothing to compare with.
	Empty bool `json:"empty,omitzero"`
	// HasLetters means earlier runs left dead letters that this one may clear.
	HasLetters bool  `json:"has_letters,omitzero"`
	Scope      Scope `json:"scope,omitzero"`
	// Fields maps page_by and the cursor's column to fields that can be searched by range.
	Fields map[string]string `json:"fields,omitzero"`
	// NextCursor is where the cursor moves once everything is acknowledged. Nil leaves it.
	NextCursor *string  `json:"next_cursor,omitzero"`
	Warnings   []string `json:"warnings,omitzero"`
}

// Sweeps reports whether the run deletes, or in a dry run counts, documents that have no row.
func (p Plan) Sweeps() bool { return p.Kind == Rebuild || (p.Job.DeleteMissing && p.LooksForExtras()) }

// LooksForExtras reports whether the run needs to know of documents that have no row.
// A run that read only what is new, or cannot tell which documents are in its range, must not guess.
func (p Plan) LooksForExtras() bool {
	if p.Kind == Retry || (p.Kind == Sync && len(p.Scope) > 0) {
		return false
	}
	return p.CanFilter(p.Scope) && (p.Job.DeleteMissing || p.Kind == Verify || p.Kind == Rebuild)
}

// CanFilter reports whether the index can find the documents of a scope.
func (p Plan) CanFilter(scope Scope) bool {
	return !slices.ContainsFunc(scope, func(r Range) bool { return p.Fields[r.Column] == "" })
}

// Scope is the rows that are in all of its ranges. With none it is every row.
type Scope []Range

// And returns the scope narrowed by a range, if there is one.
func (s Scope) And(r *Range) Scope {
	if r == nil {
		return s
	}
	return append(slices.Clip(s), *r)
}

// Nulls says what a Range does with NULL.
type Nulls string

// The ways to treat NULL. The zero value leaves it out.
const (
	AndNulls  Nulls = "also"
	OnlyNulls Nulls = "only"
)

// Range is the values of a column from From up to, but not including, To. Nil is no bound.
// Bounds are written as package sqltype writes values.
type Range struct {
	Column string  `json:"column"`
	From   *string `json:"from,omitzero"`
	To     *string `json:"to,omitzero"`
	Nulls  Nulls   `json:"nulls,omitzero"`
}

// String writes the range for people to read.
func (r Range) String() string {
	if r.Nulls == OnlyNulls {
		return r.Column + " is NULL"
	}
	start, end := "the start", "the end"
	return r.Column + " from " + *cmp.Or(r.From, &start) + " to " + *cmp.Or(r.To, &end)
}

// Page is the work of one activity: the rows in some buckets of some range.
type Page struct {
	Range   *Range     `json:"range,omitzero"`
	Buckets bucket.Set `json:"buckets,omitzero"`
	// Rows is how many the survey expects.
	Rows int64 `json:"rows"`
	// Narrow means that part of the page may match the index, and its buckets are yet to be compared.
	Narrow bool `json:"narrow,omitzero"`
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
	Later    []Range  `json:"later,omitzero"`
	Warnings []string `json:"warnings,omitzero"`
}

// IsLarge reports whether there is so much to fetch that the run should be treated as a load.
func (s Survey) IsLarge() bool { return s.Rows-s.Unchanged > 250_000 }

// Checkpoint is how far a page has got. It is the page activity's heartbeat.
type Checkpoint struct {
	// After is the key hash up to which every row is acknowledged. Nil is the page's start.
	After *int32 `json:"after,omitzero"`
	// Buckets are those left after narrowing. Nil until that is done.
	Buckets *bucket.Set `json:"buckets,omitzero"`
	Counts  Counts      `json:"counts"`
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
}

// Extras are the documents that trino2es wrote and that have no row any more.
type Extras struct {
	Count   int64      `json:"count,omitzero"`
	Samples []string   `json:"samples,omitzero"`
	Buckets bucket.Set `json:"buckets,omitzero"`
	// Documents is how many of ours the scope held, the extras among them.
	Documents int64 `json:"documents,omitzero"`
	// Limit is how many may be deleted.
	Limit int64 `json:"limit,omitzero"`
}

// Closing is what the last step found and did.
type Closing struct {
	// Foreign documents are those that trino2es did not write.
	Foreign        int64    `json:"foreign,omitzero"`
	ForeignSamples []string `json:"foreign_samples,omitzero"`
	Warnings       []string `json:"warnings,omitzero"`
}
