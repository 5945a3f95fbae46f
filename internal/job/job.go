// Package job defines what users write: a query, the index that must equal it, and how.
package job

import (
	"bytes"
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"math"
	"strings"
	"time"
)

// Forever is the duration that "never" stands for.
const Forever time.Duration = math.MaxInt64

// Job is the content of a job file, and the one argument of the Sync workflow.
// It travels in workflow history, so it names connections and secrets but never holds them.
type Job struct {
	Name  string `json:"name,omitzero"`
	Query string `json:"query,omitzero"`
	// QueryFile is relative to the job's file. Load reads it into Query; workers never open it.
	QueryFile string `json:"query_file,omitzero"`
	Key       Names  `json:"key,omitzero"`
	// Index is a name or, with columns in braces, a pattern that gives an index for each value; see IndexPattern.
	Index string `json:"index,omitzero"`
	// Alias is kept on every index of the job.
	Alias string `json:"alias,omitzero"`
	// MaxIndices bounds the indices that a pattern gives. Zero is 500.
	MaxIndices int `json:"max_indices,omitzero"`

	// Trino and Elasticsearch name connections in the worker's config file. Empty is the default one.
	Trino         string `json:"trino,omitzero"`
	Elasticsearch string `json:"elasticsearch,omitzero"`
	// Catalog and Schema resolve the query's short table names. Empty is the connection's.
	Catalog string `json:"catalog,omitzero"`
	Schema  string `json:"schema,omitzero"`

	Schedule string `json:"schedule,omitzero"`
	// TimeZone applies to the schedule, the Trino session and zoneless timestamps. Empty is UTC.
	TimeZone string  `json:"time_zone,omitzero"`
	PageBy   string  `json:"page_by,omitzero"`
	Cursor   *Cursor `json:"cursor,omitzero"`
	// LatestBy names the column whose highest value picks one of several rows with the same key.
	LatestBy string `json:"latest_by,omitzero"`
	// CompareAllEvery is how long runs may go on taking shortcuts: a duration, "always" or "never".
	CompareAllEvery Scalar `json:"compare_all_every,omitzero"`

	// DeleteMissing is a pointer because unset is neither: the index then decides.
	DeleteMissing *bool `json:"delete_missing,omitzero"`
	// DeletedWhen is SQL over the query's columns. A row for which it is true has its document removed.
	DeletedWhen string `json:"deleted_when,omitzero"`
	// MaxDeletes is a count, or a share of the documents that the run covers. Empty is 10%, and at least 10.
	MaxDeletes Scalar `json:"max_deletes,omitzero"`
	// Expect is SQL over the query's columns. A row for which one of them is not true is rejected.
	Expect []string `json:"expect,omitzero"`
	// MaxRejected is a pointer because zero is a limit too.
	MaxRejected *int64 `json:"max_rejected,omitzero"`

	ID *ID `json:"id,omitzero"`
	// Routing names the column whose value picks a document's shard.
	Routing  string `json:"routing,omitzero"`
	Pipeline string `json:"pipeline,omitzero"`
	// Merge keeps the top-level fields that others wrote, by copying them into each new document.
	Merge    bool           `json:"merge,omitzero"`
	Logstash *LogstashShape `json:"logstash,omitzero"`
	Mappings jsontext.Value `json:"mappings,omitzero"`
	Settings jsontext.Value `json:"settings,omitzero"`
	Lookups  []Lookup       `json:"lookups,omitzero"`

	Embeddings []Embedding `json:"embeddings,omitzero"`

	// Zero in any field below means its default; see Limits.
	PageRows      int64  `json:"page_rows,omitzero"`
	MaxScans      int    `json:"max_scans,omitzero"`
	PagesAtOnce   int    `json:"pages_at_once,omitzero"`
	DocsPerSecond int    `json:"docs_per_second,omitzero"`
	MaxAttempts   int    `json:"max_attempts,omitzero"`
	QueryTimeout  Scalar `json:"query_timeout,omitzero"`
}

// Cursor makes a run read only the rows at or past the highest value that the last run saw.
type Cursor struct {
	Column string `json:"column"`
	// Lookback is a duration for a date or timestamp column and a number for the others.
	Lookback Scalar `json:"lookback,omitzero"`
}

// ID replaces the default document id, the 128-bit murmur3 of the key. One field is set.
type ID struct {
	// Template is text with key columns in braces: "{chain}-{on_date}".
	Template string      `json:"template,omitzero"`
	Logstash *LogstashID `json:"logstash,omitzero"`
}

// Lookup copies the value that a Kafka topic holds for a column's value into a field.
type Lookup struct {
	Topic  string `json:"topic"`
	Column string `json:"column"`
	Into   string `json:"into"`
	// Format is "string", the default, "json" or "avro".
	Format string `json:"format,omitzero"`
	// Kafka names a connection. Empty is the default one.
	Kafka string `json:"kafka,omitzero"`
}

// IsJSON reports whether the topic's values go into documents as JSON rather than as strings.
func (l Lookup) IsJSON() bool { return l.Format == "json" || l.Format == "avro" }

// MakesSameIndex reports whether two jobs differ only in when they run, how fast and within what guards.
func (j Job) MakesSameIndex(other Job) bool {
	definition := func(j Job) jsontext.Value {
		j.Schedule, j.CompareAllEvery = "", ""
		j.MaxDeletes, j.MaxRejected, j.MaxIndices = "", nil, 0
		j.PageRows, j.MaxScans, j.PagesAtOnce, j.DocsPerSecond = 0, 0, 0, 0
		j.MaxAttempts, j.QueryTimeout = 0, ""
		text, _ := json.Marshal(j) // a job that was read from JSON can be written
		_ = (*jsontext.Value)(&text).Canonicalize()
		return text
	}
	return bytes.Equal(definition(j), definition(other))
}

// Limits are a job's bounds with the defaults filled in.
type Limits struct {
	// PageRows is the size that pages aim for.
	PageRows int64
	// maxScans is the most pages that may share one range of the source, each scanning all of it.
	maxScans int
	// autoPaging means that the job sets neither page_rows nor max_scans, so Scans may choose fewer, larger pages.
	autoPaging bool
	// leavesPaging means that it does not set pages_at_once either.
	leavesPaging bool
	PagesAtOnce  int
	// DocsPerSecond is over the whole run. Zero is no limit.
	DocsPerSecond int
	MaxAttempts   int
	MaxRejected   int64
	// QueryTimeout is the longest that Trino may take to give the next row.
	QueryTimeout time.Duration
}

// Limits returns the bounds of a valid job.
func (j Job) Limits() Limits {
	timeout, _ := j.QueryTimeout.Duration()
	limits := Limits{
		PageRows:      cmp.Or(j.PageRows, 100_000),
		maxScans:      cmp.Or(j.MaxScans, 4),
		autoPaging:    j.MaxScans == 0 && j.PageRows == 0,
		leavesPaging:  j.LeavesPaging(),
		PagesAtOnce:   cmp.Or(j.PagesAtOnce, 4),
		DocsPerSecond: j.DocsPerSecond,
		MaxAttempts:   cmp.Or(j.MaxAttempts, 8),
		MaxRejected:   1000,
		QueryTimeout:  cmp.Or(timeout, time.Hour),
	}
	if j.MaxRejected != nil {
		limits.MaxRejected = *j.MaxRejected
	}
	return limits
}

// One page scans the source once, and gives the index all its ids in order. More are worth their scans only when they
// spare Trino a very large sort.
const sortRows = 2_000_000

// loadRows is the most that a load's page of buckets sorts before ranges take its place. Ranges let a load skip nothing,
// and give the index its ids out of order, so all that they save is Trino's memory.
const loadRows = 4_000_000

// WorthRanges reports whether some rows to fetch are enough to divide into ranges. isLoad means that there are no documents
// to compare them with.
func (l Limits) WorthRanges(rows int64, isLoad bool) bool {
	switch {
	case !l.leavesPaging:
		return rows > l.PageRows
	case isLoad:
		return rows > int64(l.maxScans)*loadRows
	}
	return rows > sortRows
}

// Scans returns how many pages should share some rows, given that each runs the query again.
func (l Limits) Scans(rows int64) int {
	pages := min((rows+l.PageRows-1)/l.PageRows, int64(l.maxScans))
	if l.autoPaging {
		pages = min(pages, (rows+sortRows-1)/sortRows)
	}
	return int(pages)
}

// LeavesPaging reports whether the job sets none of the fields that size its pages. Unless they are ranges, it then gets few
// and large ones.
func (j Job) LeavesPaging() bool {
	return j.PageRows == 0 && j.MaxScans == 0 && j.PagesAtOnce == 0
}

// AsksToDeleteMissing reports whether the job says delete_missing: true.
func (j Job) AsksToDeleteMissing() bool { return j.DeleteMissing != nil && *j.DeleteMissing }

// Deletes reports whether the job asks for documents to be removed when their rows are gone, or marked as gone.
func (j Job) Deletes() bool { return j.AsksToDeleteMissing() || j.DeletedWhen != "" }

// ShortcutsLast returns how long after a full comparison a run may still take a shortcut.
func (j Job) ShortcutsLast() (time.Duration, error) {
	switch strings.ToLower(string(j.CompareAllEvery)) {
	case "always":
		return 0, nil
	case "never":
		return Forever, nil
	case "":
		return 24 * time.Hour, nil
	}
	return j.CompareAllEvery.Duration()
}

// DeleteLimit returns how many of so many documents one run may delete.
func (j Job) DeleteLimit(documents int64) int64 {
	if j.MaxDeletes == "" {
		// A tenth of a small index is nothing, and would stop the first row that anyone deletes.
		return max(documents/10, 10)
	}
	limit, _ := j.MaxDeletes.countOf(documents) // the job is valid
	return limit
}
