package run

import (
	"fmt"
	"slices"
	"strings"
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
