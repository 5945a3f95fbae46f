// Package run holds what the steps of a run tell each other through workflow history:
// decisions and counts, never rows. Every JSON name here is a stored format.
package run

import (
	jsonv1 "encoding/json"
	"encoding/json/jsontext"
	"slices"

	"trino2es/internal/job"
)

// Kind is what a run is for.
type Kind string

// The kinds of run. All that write documents go through the one page pipeline.
const (
	// Sync reads only what has changed, as far as the tables' commits or the job's cursor show that.
	Sync Kind = "sync"
	// Backfill ignores the cursor, and may cover only a range of page_by.
	Backfill Kind = "backfill"
	// Rebuild fills a new index and moves the job's index name to it.
	Rebuild Kind = "rebuild"
	// Verify compares documents' bodies rather than their hashes.
	Verify Kind = "verify"
	// Retry reads only the rows that have dead letters.
	Retry Kind = "retry"
	// Rollback reads no rows: it moves the job's index name back to the previous generation.
	Rollback Kind = "rollback"
)

// Request is a job and the options of one run of it.
type Request struct {
	Job  job.Job `json:"job"`
	Kind Kind    `json:"kind"`
	// DryRun counts what would change and changes nothing. A Verify without it repairs.
	DryRun bool `json:"dry_run,omitzero"`
	// From and To bound page_by as the user wrote them. Nil is no bound.
	From *string `json:"from,omitzero"`
	To   *string `json:"to,omitzero"`
	// AllowDeletes lets this many documents go, whatever max_deletes says.
	AllowDeletes int64 `json:"allow_deletes,omitzero"`
	// ReplaceIndex accepts the losses in a Rebuild's Preview, such as the plain index whose name the alias needs.
	ReplaceIndex bool `json:"replace_index,omitzero"`
	// PreviewOnly ends a dry run once it has a plan, before any row is read.
	PreviewOnly bool `json:"preview_only,omitzero"`
}

// RequestFromJSON reads and validates a workflow's input. Its errors are *job.Mistake.
func RequestFromJSON(data []byte) (Request, error) {
	var in struct {
		Request
		Job jsontext.Value `json:"job"`
		// The workflows themselves pass these on.
		State    jsontext.Value `json:"state"`
		Observed jsontext.Value `json:"observed"`
	}
	if jsontext.Value(data).Kind() != '{' {
		return Request{}, job.Mistakef("", "the input must be an object with the fields job and kind")
	}
	// Field names match in any letter case, as in a job, but underscores must match. Otherwise one worker could read
	// dryRun as dry_run while an older one did not know the field.
	if err := job.Decode(data, &in, jsonv1.MatchCaseSensitiveDelimiter(true)); err != nil {
		return Request{}, err
	}
	if len(in.Job) == 0 {
		return Request{}, job.Mistakef("job", "is missing; it holds what a job file does")
	}
	var err error
	if in.Request.Job, err = job.FromJSON(in.Job); err != nil {
		return Request{}, err
	}
	return in.Request, in.Validate()
}

// Validate returns the first *job.Mistake that can be seen without asking a server.
func (r Request) Validate() error {
	switch {
	case !slices.Contains([]Kind{"", Sync, Backfill, Rebuild, Verify, Retry, Rollback}, r.Kind):
		const kinds = "sync, backfill, rebuild, verify, retry and rollback"
		return job.Mistakef("kind", "is %q; the kinds are %s", Clip(string(r.Kind), 100), kinds)
	case r.AllowDeletes < 0:
		return job.Mistakef("allow_deletes", "must be zero or more")
	case r.PreviewOnly && !r.DryRun:
		return job.Mistakef("preview_only", "needs dry_run")
	case r.IsRanged() && (r.Kind == Rebuild || r.Kind == Rollback):
		return job.Mistakef("", "a %s replaces the whole index, so it takes no range", r.Kind)
	case r.IsRanged() && r.Job.PageBy == "":
		return job.Mistakef("page_by", "is missing; --from and --to are values of that column")
	}
	return r.Job.Validate()
}

// MayDelete returns how many of so many documents the run may delete.
func (r Request) MayDelete(documents int64) int64 {
	return max(r.AllowDeletes, r.Job.DeleteLimit(documents))
}

// IsRanged reports whether the user bounded the run.
func (r Request) IsRanged() bool { return r.From != nil || r.To != nil }

// KeepsMissing reports whether the job says that documents outlive their rows.
func (r Request) KeepsMissing() bool { return r.Job.DeleteMissing != nil && !*r.Job.DeleteMissing }
