package run

import (
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"slices"
	"time"

	"trino2es/internal/bucket"
	"trino2es/internal/sqltype"
)

// PlanVersion is the format of a Plan and of the steps' other inputs. Version 1 lacks the fields
// from Before on, and a step does without what they give. Version 2 lacks Naming, and version 3 Missing.
const PlanVersion = 4

// ErrNewerPlan is what a worker says of a step that it must leave to a newer one.
var ErrNewerPlan = errors.New("the run was planned by a newer trino2es, and waits for a worker of that version; finish the upgrade")

// Plan is what every step after the first works from.
type Plan struct {
	Version int `json:"version"`
	Request
	// RunID names the run in dead letters. It lasts across continue-as-new.
	RunID   string           `json:"run_id"`
	Columns []sqltype.Column `json:"columns"`
	// Servers are those that the run was planned on. No step may use others.
	Servers ServerSet `json:"used_servers,omitempty"`
	Naming
	// Target is the index itself, behind any alias. It is empty in a dry run on a missing index.
	Target string `json:"target,omitzero"`
	// TargetUUID shows when the index has been dropped or replaced under the run.
	TargetUUID string `json:"target_uuid,omitzero"`
	// Empty means the index had no documents, so there is nothing to compare with.
	Empty bool `json:"empty,omitzero"`
	// HasDeadLetters means that earlier runs left dead letters, which this run may clear.
	HasDeadLetters bool  `json:"has_letters,omitzero"`
	Scope          Scope `json:"scope,omitzero"`
	// Fields maps page_by and the cursor's column to fields that can be searched by range.
	Fields map[string]string `json:"fields,omitzero"`
	// NextCursor is where the cursor moves once everything is acknowledged. Nil leaves it.
	NextCursor *string  `json:"next_cursor,omitzero"`
	Warnings   []string `json:"warnings,omitzero"`
	// Flaws are the ways in which searches get the rows wrong, whatever the run writes.
	Flaws []string `json:"flaws,omitzero"`

	// Before counts our documents as the run found them. It has their sums only if Witnessed is set.
	Before *bucket.Fingerprint `json:"before,omitzero"`
	// Witnessed means that the run must leave a witness, and so know what each write replaces.
	Witnessed bool `json:"witnessed,omitzero"`
	// Intact means that the index matched the job's witness.
	Intact bool `json:"intact,omitzero"`
	// InDoubt means that the stored cursor fits the job as it is now, but the run could not trust it and compares
	// everything.
	InDoubt bool `json:"in_doubt,omitzero"`
	// Comparison is what the result will say of the rows that the run read.
	Comparison
	// Missing is what the run does about documents whose rows are gone.
	Missing Missing `json:"missing,omitzero"`
	// LeftBefore counts such documents that the last run had to leave.
	LeftBefore int64 `json:"left_before,omitzero"`
	// Foreign counts the documents that trino2es did not write, as the run found them.
	Foreign int64 `json:"foreign,omitzero"`
	// Former are the fields that a job with merge once wrote, and now takes out of its documents.
	Former []string `json:"former,omitzero"`
	// PipelineEdit joins the salt once the steps of an ingest pipeline have changed.
	PipelineEdit string `json:"pipeline_edit,omitzero"`
	// Sharing is nil unless other jobs write the index too.
	Sharing *Sharing `json:"sharing,omitzero"`
	// Piped means that documents pass through an ingest pipeline, the job's or the index's.
	Piped bool `json:"piped,omitzero"`
	// Withheld has patterns of the fields that the index does not give back, and Synthetic means that it gives back other text than it was sent.
	Withheld  []string `json:"withheld,omitempty"`
	Synthetic bool     `json:"synthetic,omitzero"`
	// MostPages, if set, is how many pages may be in progress, in place of the job's own limit.
	MostPages int `json:"most_pages,omitzero"`
	// ForeignCopies means that a row's document may be in the index under another routing, from another writer.
	ForeignCopies bool `json:"foreign_copies,omitzero"`
	// Formats is a document.IndexFormats: how dates are written where a field does not take their usual text.
	Formats map[string]map[string]string `json:"formats,omitempty"`
	// Lenient are the fields that drop a malformed value and keep the document.
	Lenient []string `json:"lenient,omitempty"`
	// Rebuild says what a rebuild changes and loses.
	Rebuild *Preview `json:"rebuild,omitzero"`

	// Began is when the run was planned, and Source the version of the query's result then, if it has one.
	Began  time.Time `json:"began,omitzero"`
	Source *Version  `json:"source,omitzero"`
	// Origin is what a cursor that the run stores will depend on.
	Origin Origin `json:"origin,omitzero"`
	// Due means that the run compares everything because compare_all_every says so.
	Due bool `json:"due,omitzero"`
	// Idle is set if the run has nothing to do, and ends with this plan.
	Idle *Idle `json:"idle,omitzero"`
	// Untouched is set if Scope is what the new commits touched.
	Untouched *Untouched `json:"untouched,omitzero"`
}

// FitPages sets MostPages where the job's own limit is too high.
func (p *Plan) FitPages() {
	// Trino holds the rows of every page in progress, and these pages may have millions. Two keep the index busy.
	if p.Job.LeavesPaging() {
		p.MostPages = 2
	}
	// Temporal takes 4 MiB for all the steps that a workflow starts at one moment, and each has a copy of the plan.
	const room, pageBytes = 3 << 20, 2 << 10
	// Temporal's converter writes <, > and & as six bytes each.
	text, _ := json.Marshal(p, jsontext.EscapeForHTML(true)) // it holds only what JSON can
	if most := max(room/(len(text)+pageBytes), 1); most < p.PagesAtOnce() {
		p.MostPages = most
	}
}

// PagesAtOnce returns how many pages may be in progress.
func (p Plan) PagesAtOnce() int { return cmp.Or(p.MostPages, p.Job.Limits().PagesAtOnce) }

// FollowsCursor reports whether Scope is the rows past the job's cursor.
func (p Plan) FollowsCursor() bool {
	return p.Kind == Sync && len(p.Scope) > 0 && p.Untouched == nil
}

// MayHaveCopies reports whether rows may have left documents at earlier addresses, which
// no page has met: something went wrong before this run, or a row moved between two of its pages.
func (p Plan) MayHaveCopies(counts Counts) bool {
	disturbed := !p.Intact && !p.Empty && len(p.Scope) == 0 && p.Kind != Retry
	return p.Witnessed && p.RowsMove() && (disturbed || (p.Job.PageBy != "" && counts.Written > 0))
}

// RowsMove reports whether a row's document may be at another address than the row gives: under
// another routing value, or in another of the job's indices.
func (p Plan) RowsMove() bool { return p.Job.Routing != "" || p.Split }

// ReadsEveryRow reports whether the run leaves out no row.
func (p Plan) ReadsEveryRow() bool { return len(p.Scope) == 0 && p.Kind != Retry }

// ReadsOwedRows reports whether the run reads every row that has a dead letter.
func (p Plan) ReadsOwedRows() bool {
	return len(p.Scope) == 0 || p.Untouched != nil || len(p.Scope[0].AndKeys) > 0
}

// CanFilter reports whether the index can find the documents of a scope.
func (p Plan) CanFilter(scope Scope) bool { return scope.IsWithin(p.Fields) }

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

// Scope is the rows that are in all of its ranges. With none it is every row.
type Scope []Range

// IsWithin reports whether fields, which is keyed by column, has a field for each of the scope's columns.
func (s Scope) IsWithin(fields map[string]string) bool {
	return !slices.ContainsFunc(s, func(r Range) bool { return fields[r.Column] == "" })
}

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
	// Among, if set, takes the place of From and To.
	Among []Span `json:"among,omitzero"`
	Nulls Nulls  `json:"nulls,omitzero"`
	// ByKey includes a key's latest row if any of the key's rows is in the range.
	ByKey bool `json:"by_key,omitzero"`
	// AndKeys adds the rows with these key hashes, whatever their values.
	AndKeys []int32 `json:"and_keys,omitzero"`
}

// Span is the values from From up to, but not including, To. Nil is no bound.
type Span struct {
	From *string `json:"from,omitzero"`
	To   *string `json:"to,omitzero"`
}

// Spans returns the range's values other than NULL.
func (r Range) Spans() []Span {
	if r.Among != nil {
		return r.Among
	}
	return []Span{{r.From, r.To}}
}

// String writes the range for people to read.
func (r Range) String() string {
	if r.Nulls == OnlyNulls {
		return r.Column + " is NULL"
	}
	start, end := "the start", "the end"
	spans := r.Spans()
	text := r.Column + " from " + *cmp.Or(spans[0].From, &start) + " to " + *cmp.Or(spans[len(spans)-1].To, &end)
	if len(spans) > 1 {
		text = fmt.Sprintf("%d ranges of %s", len(spans), text)
	}
	return text
}
