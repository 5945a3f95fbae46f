package run

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// MaxSamples is how many examples of each sort a result keeps.
const MaxSamples = 5

// Counts account for rows. Rows is always Written + Unchanged + Rejected + Dropped.
type Counts struct {
	Rows int64 `json:"rows"`
	// Written counts what Elasticsearch acknowledged, or in a dry run what would be sent.
	Written   int64 `json:"written"`
	Unchanged int64 `json:"unchanged"`
	Deleted   int64 `json:"deleted"`
	Rejected  int64 `json:"rejected"`
	// Embedded counts the texts that a model gave vectors for, or in a dry run those that would be sent.
	Embedded int64 `json:"embedded"`
	// Dropped counts the rows that an ingest pipeline kept out of the index.
	Dropped int64 `json:"dropped,omitzero"`

	// Outdated counts the documents of dropped rows that are still in the index.
	Outdated int64 `json:"outdated,omitzero"`

	// Duplicates are the rejected rows whose key or id another row has.
	Duplicates int64 `json:"duplicates,omitzero"`
	// Unmet are the rejected rows that fail an expectation.
	Unmet int64 `json:"unmet,omitzero"`
	// Deferred are rows that a run has left alone, and not counted, until it starts over with every row.
	Deferred int64 `json:"deferred,omitzero"`
	// Aged are the rejected rows that wait for an index to take writes again. They have no dead letters.
	Aged int64 `json:"aged,omitzero"`
	// Behind names the indices that rows or deletes wait for, in order.
	Behind []string `json:"behind,omitempty"`
	// Unseen are the unchanged rows whose index is closed.
	Unseen int64 `json:"unseen,omitzero"`
	// Superseded are the unchanged rows that a newer row of their key has replaced, under a cursor.
	Superseded int64 `json:"superseded,omitzero"`
	// NonFinite counts the NaNs and infinities that were written as null.
	NonFinite int64 `json:"non_finite,omitzero"`

	// Extra counts documents with no row: all that Verify found, and those that any other run had to leave.
	// The other three come from Verify. Unclaimed are rows' documents that trino2es did not write.
	Missing   int64 `json:"missing,omitzero"`
	Different int64 `json:"different,omitzero"`
	Extra     int64 `json:"extra,omitzero"`
	Unclaimed int64 `json:"unclaimed,omitzero"`

	Samples []Sample `json:"samples,omitzero"`
}

// The sorts of Sample.
const (
	SampleRejected  = "rejected"
	SampleMissing   = "missing"
	SampleDifferent = "different"
	SampleExtra     = "extra"
	SampleWrite     = "would_write"
	SampleDelete    = "would_delete"
)

// Sample points at one document behind a count.
type Sample struct {
	Sort   string `json:"sort"`
	ID     string `json:"id"`
	Key    string `json:"key,omitzero"`
	Reason string `json:"reason,omitzero"`
}

// Add takes other's counts in, and its samples while there is room.
func (c *Counts) Add(other Counts) {
	c.Rows += other.Rows
	c.Written += other.Written
	c.Unchanged += other.Unchanged
	c.Deleted += other.Deleted
	c.Rejected += other.Rejected
	c.Embedded += other.Embedded
	c.Dropped += other.Dropped
	c.Outdated += other.Outdated
	c.Duplicates += other.Duplicates
	c.Unmet += other.Unmet
	c.Deferred += other.Deferred
	c.Aged += other.Aged
	c.NoteBehind(other.Behind...)
	c.Unseen += other.Unseen
	c.Superseded += other.Superseded
	c.NonFinite += other.NonFinite
	c.Missing += other.Missing
	c.Different += other.Different
	c.Extra += other.Extra
	c.Unclaimed += other.Unclaimed
	for _, sample := range other.Samples {
		c.Keep(sample)
	}
}

// NoteBehind adds to Behind. It leaves a copy of the counts as it was.
func (c *Counts) NoteBehind(names ...string) {
	if slices.ContainsFunc(names, func(name string) bool { return !slices.Contains(c.Behind, name) }) {
		c.Behind = Union(c.Behind, names)
	}
}

// Refused counts the rejected rows that have dead letters, and that max_rejected limits.
func (c *Counts) Refused() int64 { return c.Rejected - c.Aged }

// Found counts the documents that searches find of the rows, once those are written.
func (c *Counts) Found() int64 { return c.Written + c.Unchanged - c.Superseded - c.Unseen }

// Wants reports whether there is room for another sample of a sort.
func (c *Counts) Wants(sort string) bool {
	kept := 0
	for _, sample := range c.Samples {
		if sample.Sort == sort {
			kept++
		}
	}
	return kept < MaxSamples
}

// Keep adds a sample, cut short, if there is room for it.
func (c *Counts) Keep(s Sample) {
	if c.Wants(s.Sort) {
		c.Samples = append(c.Samples, Sample{s.Sort, Clip(s.ID, 128), Clip(s.Key, 200), Clip(s.Reason, 500)})
	}
}

// Clip cuts text to about so many bytes.
func Clip(text string, bytes int) string {
	if len(text) <= bytes {
		return text
	}
	return strings.ToValidUTF8(text[:bytes], "") + "…"
}

// Summary gives the counts in one line.
func (c *Counts) Summary() string {
	dropped := ""
	if c.Dropped > 0 {
		dropped = ", " + Number(c.Dropped) + " dropped by the pipeline"
	}
	embedded := ""
	if c.Embedded > 0 {
		embedded = "; " + Number(c.Embedded) + " embedded"
	}
	return fmt.Sprintf("%s rows: %s written, %s unchanged, %s rejected%s; %s deleted%s",
		Number(c.Rows), Number(c.Written), Number(c.Unchanged), Number(c.Rejected), dropped, Number(c.Deleted), embedded)
}

// Number writes a count with its thousands set apart.
func Number(n int64) string {
	if n < 1000 {
		return fmt.Sprint(n)
	}
	return fmt.Sprintf("%s,%03d", Number(n/1000), n%1000)
}

// The values of Result.Status.
const (
	Completed = "completed"
	Failed    = "failed"
)

// Compared says which rows a run compared with the index.
type Compared string

// The values of Compared.
const (
	ComparedNothing    Compared = "nothing"
	ComparedKeys       Compared = "keys"
	ComparedRanges     Compared = "ranges"
	ComparedCursor     Compared = "cursor"
	ComparedEverything Compared = "everything"
)

// Comparison is which rows a run compared, and why those.
type Comparison struct {
	Compared Compared `json:"compared,omitzero"`
	Because  string   `json:"compared_because,omitzero"`
}

// Sentence says it for people.
func (c Comparison) Sentence() string {
	what := map[Compared]string{
		ComparedNothing:    "nothing",
		ComparedKeys:       "only what the changed rows lead to",
		ComparedRanges:     "some ranges",
		ComparedCursor:     "the rows past the cursor",
		ComparedEverything: "every row",
	}
	return "compared " + what[c.Compared] + ": " + c.Because
}

// Preview is what a rebuild does besides writing the rows again.
type Preview struct {
	// Changes are how the new index's definition differs from the live one's.
	Changes []string `json:"changes,omitzero"`
	// Losses are what is lost when the live index is replaced. If there are any, the rebuild needs
	// Request.ReplaceIndex.
	Losses []string `json:"losses,omitzero"`
}

// Result is how a run ended.
type Result struct {
	Job        string `json:"job"`
	Index      string `json:"index"`
	Kind       Kind   `json:"kind"`
	DryRun     bool   `json:"dry_run,omitzero"`
	Status     string `json:"status"`
	WorkflowID string `json:"workflow_id"`
	RunID      string `json:"run_id,omitzero"`
	// Servers are those that the run used.
	Servers Servers `json:"servers,omitzero"`
	// ClusterUUID tells the search cluster under any address. It is empty if the cluster did not say.
	ClusterUUID string `json:"cluster_uuid,omitzero"`
	// Ranged means that --from or --to left rows out.
	Ranged bool `json:"ranged,omitzero"`
	Counts
	Comparison
	Freshness
	// RowsRead counts the rows that Trino read for the run, by its own count.
	RowsRead int64 `json:"rows_read"`
	// Owed counts the job's rejected rows that are out of the index, whether or not this run read them.
	Owed     int64        `json:"owed,omitzero"`
	Rebuild  *Preview     `json:"rebuild,omitzero"`
	Rollback *Generations `json:"rollback,omitzero"`
	// Pages counts the skipped ones too.
	Pages        int `json:"pages"`
	PagesSkipped int `json:"pages_skipped"`
	// Foreign counts the index's documents that trino2es did not write, and so never deletes.
	Foreign int64   `json:"foreign,omitzero"`
	Cursor  *string `json:"cursor,omitzero"`
	Seconds float64 `json:"seconds"`
	// Skipped says why the run did nothing: another was writing the index.
	Skipped  string   `json:"skipped,omitzero"`
	Warnings []string `json:"warnings,omitzero"`
	// Flaws say what the run leaves wrong, and how to mend it.
	Flaws []string `json:"flaws,omitzero"`
	Error string   `json:"error,omitzero"`
}

// NeedsAttention reports whether a completed run leaves the index other than the query says.
func (r *Result) NeedsAttention() bool {
	unresolved := r.Extra - r.Deleted
	if r.DryRun {
		unresolved = r.Extra + r.Missing + r.Different
	}
	return r.Rejected+r.Owed > 0 || len(r.Flaws) > 0 || (r.Kind == Verify && unresolved > 0)
}

// Progress is where a run stands.
type Progress struct {
	Job   string `json:"job"`
	Kind  Kind   `json:"kind"`
	Phase string `json:"phase"`
	// TotalRows is zero until the survey has counted them.
	TotalRows int64 `json:"total_rows"`
	// Counts cover finished pages and what the running ones have reported.
	Counts
	// SettledRows are those of Rows that are in no running page.
	SettledRows  int64     `json:"settled_rows"`
	Pages        int       `json:"pages"`
	PagesDone    int       `json:"pages_done"`
	PagesSkipped int       `json:"pages_skipped"`
	Started      time.Time `json:"started"`
	// SecondsLeft is an estimate. Zero is unknown.
	SecondsLeft int64 `json:"seconds_left,omitzero"`
}

// LeftWrong says what a completed run leaves wrong, other than its rejected rows.
func (r *Result) LeftWrong() []string {
	// A verify counts other writers' documents as extra too, and gives no flaw for them.
	if left := r.Extra - r.Deleted; r.Kind == Verify && left > 0 && len(r.Flaws) == 0 {
		return []string{"documents that have no row: " + Number(left)}
	}
	return r.Flaws
}
