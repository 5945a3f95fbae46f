// Package explain says how one row stands between a query and its index, and why. It writes nothing.
package explain

import (
	"context"
	"encoding/json/jsontext"
	"time"

	"trino2es/internal/connect"
	"trino2es/internal/job"
	"trino2es/internal/run"
)

// State is how a row and its document compare.
type State string

// The states.
const (
	InSync   State = "in_sync"
	Missing  State = "missing"
	Stale    State = "stale"
	Rejected State = "rejected"
	// Extra is a document that no row calls for.
	Extra State = "extra"
	// Absent is a key with neither a row nor a document.
	Absent State = "absent"
)

// IsRight reports whether the index holds what the query says.
func (s State) IsRight() bool { return s == InSync || s == Absent }

// Cause is the reason for a state, in a word for scripts.
type Cause string

// The causes. docs/reference/explain.md says what each means.
const (
	NotRun       Cause = "not_run"
	Failing      Cause = "failing"
	Paused       Cause = "paused"
	Running      Cause = "running"
	Refused      Cause = "refused"
	Duplicate    Cause = "duplicate"
	BehindCursor Cause = "behind_cursor"
	DeleteGuard  Cause = "delete_guard"
	Kept         Cause = "kept"
	Foreign      Cause = "foreign"
	Lookup       Cause = "lookup"
	Edited       Cause = "edited"
	Pipeline     Cause = "pipeline"
	Marked       Cause = "marked"
	Aged         Cause = "aged"
)

// Report is the answer for one key. Every JSON name here is relied on by scripts.
type Report struct {
	Job string `json:"job"`
	// Key is nil if an id was asked for that leads to none.
	Key   jsontext.Value `json:"key"`
	State State          `json:"state"`
	// ID is empty if there is no document, and the key is not enough to give one.
	ID    string `json:"id"`
	Index string `json:"index"`
	// Fields are those that differ, if there is both a row and a document.
	Fields []Field `json:"fields"`
	// Cause is empty where nothing needs one.
	Cause Cause  `json:"cause,omitzero"`
	Why   string `json:"why"`
	// Next are the commands to type, each as its words.
	Next [][]string `json:"-"`
}

// Field is one field's two values. That of a side which lacks the field is nil.
type Field struct {
	Name   string         `json:"name"`
	Source jsontext.Value `json:"source"`
	Index  jsontext.Value `json:"index"`
}

// Question names a row.
type Question struct {
	Job job.Job
	// Given is the job's name or its file, for the commands to type.
	Given string
	// Key has each column as it was typed.
	Key []Value
	// ID is a document's id, in place of Key.
	ID string
	// Flags are those that each command to type needs, to read the same job.
	Flags []string
	// Say tells the person of a wait. It may be nil.
	Say func(format string, args ...any)
	// Runs is nil if Temporal could not be asked.
	Runs *Runs
}

// Value is one column of a key. Column may be empty if the key has only one, and Text is nil for NULL.
type Value struct {
	Column string
	Text   *string
}

// Runs is what Temporal knows of the job.
type Runs struct {
	// Succeeded is zero if no success is on record. Success may be nil even so.
	Succeeded time.Time
	Success   *run.Result
	// Failure is the error of the last run, if that failed.
	Failure string
	Running bool
	// Paused is the id of the job's schedule, if that is paused. Next is zero if no tick is due.
	Paused string
	Next   time.Time
	// Problems keep the job from running.
	Problems []string
}

// Row looks one key, or the key of one id, up on both sides.
func Row(ctx context.Context, env *connect.Env, q Question) (*Report, error) {
	e, err := gather(ctx, env, q)
	if err != nil {
		return nil, err
	}
	return e.judge(), nil
}
