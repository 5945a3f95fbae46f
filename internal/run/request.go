// Package run holds what the steps of a run tell each other through workflow history:
// decisions and counts, never rows. Every JSON name here is a stored format.
package run

import (
	"trino2es/internal/job"
)

// Kind is what a run is for.
type Kind string

// The kinds of run. All go through the one page pipeline.
const (
	// Sync follows the job's cursor, if it has one.
	Sync Kind = "sync"
	// Backfill ignores the cursor, and may cover only a range of page_by.
	Backfill Kind = "backfill"
	// Rebuild fills a new index and moves the job's index name to it.
	Rebuild Kind = "rebuild"
	// Verify compares documents' bodies rather than their hashes.
	Verify Kind = "verify"
	// Retry reads only the rows that have dead letters.
	Retry Kind = "retry"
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
	// ReplaceIndex lets a Rebuild delete the plain index whose name the alias needs.
	ReplaceIndex bool `json:"replace_index,omitzero"`
}

// IsRanged reports whether the user bounded the run.
func (r Request) IsRanged() bool { return r.From != nil || r.To != nil }
