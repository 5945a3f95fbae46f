package run

import (
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"math"
	"time"

	"trino2es/internal/sqltype"
)

// PlanVersion is the format of a Plan and of the steps' other inputs.
const PlanVersion = 4

// ErrNewerPlan is what a worker says of a step that it must leave to a newer one.
var ErrNewerPlan = errors.New("the run was planned by a newer trino2es, " +
	"and waits for a worker of that version; finish the upgrade")

// Plan is all that a run means to do, and why. Package decide makes it, and every later step works from it.
type Plan struct {
	Version int `json:"version"`
	Request
	// RunID names the run in dead letters. It lasts across continue-as-new.
	RunID string    `json:"run_id"`
	Began time.Time `json:"began,omitzero"`
	// Servers are those that the run was planned on. No step may use others.
	Servers ServerSet        `json:"used_servers,omitempty"`
	Columns []sqltype.Column `json:"columns"`
	Index   Index            `json:"into"`

	// Setup lists the changes to indices' definitions that come before the first document.
	Setup  []string     `json:"setup,omitempty"`
	Read   Reading      `json:"read"`
	Write  Writing      `json:"write"`
	Delete Deleting     `json:"delete"`
	Next   NextPosition `json:"next,omitzero"`

	// RowsRead counts the rows that Trino read for the plan.
	RowsRead int64 `json:"rows_read,omitzero"`

	// Observed is set only by a tick that is not idle, whose plan has nothing else but RowsRead.
	Observed *Observed `json:"observed,omitzero"`

	// MostPages, if set, is how many pages may be in progress, in place of the job's own limit.
	MostPages int `json:"most_pages,omitzero"`
	// Rebuild says what a rebuild changes and loses.
	Rebuild  *Preview `json:"rebuild,omitzero"`
	Warnings []string `json:"warnings,omitzero"`
	// Flaws are the ways in which searches get the rows wrong, whatever the run writes.
	Flaws []string `json:"flaws,omitzero"`
}

// Rows says which rows a run reads.
type Rows string

// The values of Rows.
const (
	// NoRows makes an idle run, which ends with its plan.
	NoRows Rows = "none"
	// TouchedRows are those that the rows which new commits changed lead to.
	TouchedRows Rows = "touched"
	// CursorRows are those past the job's cursor.
	CursorRows Rows = "cursor"
	// RejectedRows are those that have dead letters.
	RejectedRows Rows = "rejected"
	// GivenRows are those between --from and --to.
	GivenRows Rows = "given"
	AllRows   Rows = "all"
)

// Reading is which rows a run compares with the index, and why those.
type Reading struct {
	Rows    Rows   `json:"rows"`
	Because string `json:"because,omitzero"`
	// Scope bounds the rows. In an idle run of a job with a cursor, it is what a run that is not idle would read.
	Scope Scope `json:"scope,omitzero"`
	// FellBack means that the job has a cursor, but that the run cannot trust it and reads every row. It then meets
	// rows that the cursor has replaced with newer ones of their keys, and those are no duplicates.
	FellBack bool `json:"fell_back,omitzero"`
	// Unread counts the documents that NoRows or TouchedRows passes over, as no commit has touched their rows.
	Unread int64 `json:"unread,omitzero"`
	// Unmet counts the rows that NoRows passes over, and that still fail an expectation.
	Unmet int64 `json:"unmet,omitzero"`
	// Kept counts the documents in the whole index that have outlived their rows. It is set with TouchedRows.
	Kept int64 `json:"kept,omitzero"`
	// SkipsEstimates means that Trino plans the reads without the tables' statistics. Those would take it longer than
	// the few rows of TouchedRows, and serve only a join.
	SkipsEstimates bool `json:"skips_estimates,omitzero"`
	// ByHash means that the survey has made no page of a range.
	ByHash bool `json:"by_hash,omitzero"`
}

// Comparison returns what the result says of the reading.
func (r Reading) Comparison() Comparison {
	compared := ComparedRanges
	switch r.Rows {
	case NoRows:
		compared = ComparedNothing
	case TouchedRows:
		if r.Scope.ListsValues() {
			compared = ComparedKeys
		}
	case CursorRows:
		compared = ComparedCursor
	case AllRows:
		compared = ComparedEverything
	}
	return Comparison{Compared: compared, Because: r.Because}
}

// CoversRejected reports whether every row that has a dead letter is read.
func (r Reading) CoversRejected() bool {
	return len(r.Scope) == 0 || r.Rows == TouchedRows || len(r.Scope[0].AndKeys) > 0
}

// Destination is where a run's writes go.
type Destination string

// The values of Destination.
const (
	// Nowhere makes a dry run, which only counts.
	Nowhere Destination = ""
	// Live is the index that people search.
	Live Destination = "live"
	// Generation is a new index, which nobody reads until it takes the live one's place.
	Generation Destination = "generation"
)

// Writing is how a run finds the rows that differ, and writes them.
type Writing struct {
	To Destination `json:"to,omitzero"`
	// ComparesBodies means that documents themselves are compared with rows, and not their hashes.
	ComparesBodies bool `json:"compares_bodies,omitzero"`
	// TracksEffect means that the run stores a checksum of the index, and so must know what each write replaces.
	TracksEffect bool     `json:"tracks_effect,omitzero"`
	Encoding     Encoding `json:"encoding,omitzero"`
}

// Encoding is how the index wants its documents written, and how it gives them back.
type Encoding struct {
	// Formats is a document.IndexFormats: how dates are written where a field does not take their usual text.
	Formats map[string]map[string]string `json:"formats,omitempty"`
	// Former are the fields that a job with merge once wrote, and now takes out of its documents.
	Former []string `json:"former,omitempty"`
	// PipelineEdit joins the salt once the steps of an ingest pipeline have changed.
	PipelineEdit string `json:"pipeline_edit,omitzero"`
	// Withheld has patterns of the fields that the index does not give back.
	Withheld []string `json:"withheld,omitempty"`
	// Synthetic means that the index gives back other text than it was sent.
	Synthetic bool `json:"synthetic,omitzero"`
}

// Missing is what a job wants done with documents whose rows are gone.
type Missing string

// The values of Missing.
const (
	KeepMissing   Missing = ""
	DeleteMissing Missing = "delete"
	// ReportMissing keeps them, as a flaw: the job has not said whether they are history or are stale.
	ReportMissing Missing = "report"
)

// Action is what one run does about some documents.
type Action string

// The values of Action.
const (
	Ignore Action = ""
	Count  Action = "count"
	Delete Action = "delete"
)

// Search is when a run looks for some documents.
type Search string

// The values of Search.
const (
	Never       Search = ""
	AfterWrites Search = "after_writes"
	Always      Search = "always"
)

// Deleting is what a run may delete, if max_deletes allows it.
type Deleting struct {
	Missing Missing `json:"missing,omitzero"`
	// Rowless is what this run does about documents that have no row. Not every run can tell that a row is gone.
	Rowless Action `json:"rowless,omitzero"`
	// Marked means that the documents of the rows that deleted_when marks are deleted.
	Marked bool `json:"marked,omitzero"`
	// Copies says when to look for documents that rows have left at earlier addresses, and that no page has met.
	Copies Search `json:"copies,omitzero"`
	// TrustsCounts means that the search for extras is left out if the counts leave no room for one.
	TrustsCounts bool `json:"trusts_counts,omitzero"`
	// OutlastsRefusal means that too many rowless documents are a flaw, and do not fail the run.
	OutlastsRefusal bool `json:"outlasts_refusal,omitzero"`
	// LeftBefore counts the documents that the last run should have deleted, and had to leave.
	LeftBefore int64 `json:"left_before,omitzero"`
}

// EndsRun reports whether no step follows the plan.
func (p Plan) EndsRun() bool { return p.Read.Rows == NoRows || p.PreviewOnly }

// Writes reports whether the run changes anything.
func (p Plan) Writes() bool { return p.Write.To != Nowhere }

// RowsMove reports whether a row's document may be at another address than the row gives: under
// another routing value, or in another of the job's indices.
func (p Plan) RowsMove() bool { return p.Job.Routing != "" || p.Index.Split }

// PagesAtOnce returns how many pages may be in progress.
func (p Plan) PagesAtOnce() int { return cmp.Or(p.MostPages, p.Job.Limits().PagesAtOnce) }

// RowsCrossPages reports whether a row that changes during the run may be met by two pages, as it has moved from one range to another.
func (p Plan) RowsCrossPages() bool { return p.Job.PageBy != "" && !p.Read.ByHash }

// hugePagesAtOnce is for pages that may have millions of rows. Trino holds the rows of all that are in progress, and two
// keep the index busy.
const hugePagesAtOnce = 2

// PageByHash makes the rest of the run that of a job without page_by.
func (p *Plan) PageByHash() {
	p.Read.ByHash = true
	if p.Job.LeavesPaging() {
		p.MostPages = min(p.PagesAtOnce(), hugePagesAtOnce)
	}
}

// FitPages sets MostPages where the job's own limit is too high.
func (p *Plan) FitPages() {
	if p.Job.LeavesPaging() && p.Job.PageBy == "" {
		p.MostPages = hugePagesAtOnce
	}
	// Temporal takes 4 MiB for all the steps that a workflow starts at one moment, and each has a copy of the plan.
	const room, pageBytes = 3 << 20, 2 << 10
	// Temporal's converter writes <, > and & as six bytes each.
	text, _ := json.Marshal(p, jsontext.EscapeForHTML(true)) // it holds only what JSON can
	most := max(room/(len(text)+pageBytes), 1)
	if most < p.PagesAtOnce() {
		p.MostPages = most
	}
}

// MaxRejected returns how many rows may be rejected before the run stops. A dry run counts them all.
func (p Plan) MaxRejected() int64 {
	if p.DryRun {
		return math.MaxInt64
	}
	return p.Job.Limits().MaxRejected
}
