// Package model is the model-based test. It draws a job and a sequence of steps from a seed, plays
// them in a World, and after each command holds the index to what a simple model says. It imports
// nothing of the product. One World is the real programs on real servers, and one the core on twins.
package model

import (
	"fmt"
	"slices"
)

// World is where a sequence is played. It has one table, one topic and one index.
type World interface {
	SetRows(rows []Row)
	// SetCity changes the topic's entry for a shop.
	SetCity(shop, city string)
	// CreateIndex makes the index by hand.
	CreateIndex(mapping map[string]any, shards int)
	Documents() []Document
	Put(documents []Document)
	Delete(documents []Document)
	Run(job Job, command Command, fault Fault) Outcome
	// Wake lets a frozen worker go on, and delivers the request that it had sent.
	Wake()
}

// Row is one row of the table. Every change to a row raises its Seq.
type Row struct {
	ID, Seq int
	// Day is NULL if it is zero, and Shop if it is empty.
	Day  int
	Shop string
	// N is mapped as a number, so the index rejects Bad.
	N string
	// Tag is the one key of a map.
	Tag string
	// Hide makes the pipeline drop the row.
	Hide bool
}

// Bad is a value of N that the index rejects.
const Bad = "x"

// Document is one that the index holds.
type Document struct {
	ID, Routing string
	Source      map[string]any
}

// Command is what a user types.
type Command string

// The commands. Ranged is a backfill of the days from RangeFrom up to RangeTo.
const (
	Sync     Command = "run"
	Backfill Command = "backfill"
	Ranged   Command = "backfill a range"
	Repair   Command = "repair"
	Retry    Command = "retry"
	Rebuild  Command = "rebuild"
	Resume   Command = "resume"

	RangeFrom, RangeTo = 2, 4
)

// Fault befalls a command at its second write, if it gets that far.
type Fault string

// The faults. A run outlives Kill and Freeze on another worker.
const (
	NoFault Fault = ""
	Cancel  Fault = "cancel"
	// Kill lets the write land, unanswered.
	Kill Fault = "kill"
	// Freeze keeps the write back until Wake.
	Freeze Fault = "freeze"
)

// Outcome is how a command ended.
type Outcome struct {
	Status            int
	Kind, Error       string
	Compared          string
	Because           string `json:"compared_because"`
	Written, Rejected int
	// Struck means that the fault came about.
	Struck bool
}

// Option is something that a job has or has not.
type Option string

// The options. Filter and Label change the query, and the others are job fields.
const (
	Template      Option = "id"
	Routing       Option = "routing"
	Merge         Option = "merge"
	Pipeline      Option = "pipeline"
	Cursor        Option = "cursor"
	PageBy        Option = "page_by"
	DeleteMissing Option = "delete_missing"
	Lookups       Option = "lookups"
	LatestBy      Option = "latest_by"
	Filter        Option = "filter"
	Label         Option = "label"
	// Other makes the job a second one, which reads a few of the same keys.
	Other Option = "other"
)

// Job is the options that it has, in order.
type Job []Option

// Has reports whether the job has an option.
func (j Job) Has(option Option) bool { return slices.Contains(j, option) }

// toggled adds or removes an option. A job cannot have both merge and a pipeline.
func (j Job) toggled(option Option) Job {
	clashes := map[Option]Option{Merge: Pipeline, Pipeline: Merge}
	next := slices.DeleteFunc(slices.Clone(j), func(other Option) bool { return other == option || other == clashes[option] })
	if !j.Has(option) {
		next = append(next, option)
	}
	slices.Sort(next)
	return next
}

// Names are a world's own.
type Names struct{ Job, Index, Table, Topic, Pipeline string }

// Shards is how many the index has, so that routing matters.
const Shards = 3

// Fields returns the job's file.
func (j Job) Fields(names Names) map[string]any {
	type object = map[string]any
	fields := object{
		"name": names.Job, "index": names.Index, "key": []string{"id"}, "query": j.Query(names.Table),
		"mappings": object{"properties": object{"n": object{"type": "long"}}}, "settings": object{"number_of_shards": Shards, "number_of_replicas": 0},
		"page_rows": 8, "max_scans": 2, "pages_at_once": 2, "max_deletes": "100%",
	}
	values := map[Option]any{
		Template: object{"template": "{id}"}, Routing: "shop", Merge: true, Pipeline: names.Pipeline, Cursor: object{"column": "seq"},
		PageBy: "day", DeleteMissing: true, LatestBy: "seq", Lookups: []object{{"topic": names.Topic, "column": "shop", "into": "city"}},
	}
	for _, option := range j {
		if value, isField := values[option]; isField {
			fields[string(option)] = value
		}
	}
	if j.Has(Other) {
		fields["name"] = names.Job + "_other"
	}
	return fields
}

// Query returns the job's SQL.
func (j Job) Query(table string) string {
	columns, where := "*", ""
	if label := j.Label(); label != "" {
		columns += fmt.Sprintf(", '%s' AS label", label)
	}
	switch {
	case j.Has(Other):
		where = " WHERE id % 6 = 0"
	case j.Has(Filter):
		where = " WHERE id % 5 <> 0"
	}
	return "SELECT " + columns + " FROM " + table + where
}

// Label returns the value of the query's last column, or "" if it has no such column.
func (j Job) Label() string {
	switch {
	case j.Has(Other):
		return "theirs"
	case j.Has(Label):
		return "ours"
	}
	return ""
}

// Select returns the rows that the query gives.
func (j Job) Select(rows []Row) []Row {
	return slices.DeleteFunc(slices.Clone(rows), func(r Row) bool {
		return (j.Has(Other) && r.ID%6 != 0) || (!j.Has(Other) && j.Has(Filter) && r.ID%5 == 0)
	})
}

// SQL returns a query of the rows. They are one JSON text, as Trino plans a VALUES list row by row.
func SQL(rows []Row) string {
	values := make([][]any, len(rows))
	for i, r := range rows {
		values[i] = []any{r.ID, r.Seq, nil, nil, r.N, map[string]int{r.Tag: 1}, r.Hide}
		if r.Day != 0 {
			values[i][2] = r.Day
		}
		if r.Shop != "" {
			values[i][3] = r.Shop
		}
	}
	return "SELECT * FROM UNNEST(CAST(JSON '" + text(values) + "' AS array(row(" +
		"id bigint, seq bigint, day bigint, shop varchar, n varchar, tags map(varchar, bigint), hide boolean))))"
}
