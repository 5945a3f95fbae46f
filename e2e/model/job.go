package model

import (
	"maps"
	"slices"
)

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
	DeleteMissing Option = "delete_missing: true"
	KeepMissing   Option = "delete_missing: false"
	FreeDeletes   Option = "max_deletes: 100%"
	Lookups       Option = "lookups"
	LatestBy      Option = "latest_by"
	DeletedWhen   Option = "deleted_when"
	CompareAll    Option = "compare_all_every: always"
	Filter        Option = "filter"
	Label         Option = "label"
	// Bare leaves out the mappings, the settings and the small pages that every other job has. It is never edited.
	Bare Option = "bare"
	// Other makes the job a second one, which reads a few of the same keys.
	Other Option = "other"
)

// Job is a sorted list of the options that a job has.
type Job []Option

// Has reports whether the job has an option.
func (j Job) Has(option Option) bool { return slices.Contains(j, option) }

func (j Job) leavesDeleteMissing() bool { return !j.Has(DeleteMissing) && !j.Has(KeepMissing) }

// toggled adds or removes an option, and removes one that a job cannot have beside it.
func (j Job) toggled(option Option) Job {
	clashes := map[Option]Option{Merge: Pipeline, Pipeline: Merge, DeleteMissing: KeepMissing, KeepMissing: DeleteMissing}
	if isShape(option) {
		clashes[option] = j.Shape()
	}
	next := slices.DeleteFunc(slices.Clone(j), func(other Option) bool { return other == option || other == clashes[option] })
	if !j.Has(option) {
		next = append(next, option)
	}
	slices.Sort(next)
	return next
}

// Names are the names that one world uses on its servers.
type Names struct {
	Job, Index, Table, Notes, View, JoinView, Topic, Pipeline string
	Linked                                                    map[Table]string
}

// PipelineSteps returns the ingest pipeline's processors, as JSON.
func PipelineSteps(redacts bool) string {
	if redacts {
		return `[{"drop":{"if":"ctx.hide == true"}},{"remove":{"field":"price"}}]`
	}
	return `[{"drop":{"if":"ctx.hide == true"}}]`
}

// Shards is the index's number of shards. There are several so that routing matters.
const Shards = 3

type object = map[string]any

// Fields returns the job's file.
func (j Job) Fields(names Names) map[string]any {
	fields := object{"name": names.Job, "index": names.Index, "key": []string{"id"}, "query": j.Query(names)}
	if !j.Has(Bare) {
		fields["mappings"] = object{"properties": object{"n": object{"type": "long"}}}
		fields["settings"] = object{"number_of_shards": Shards, "number_of_replicas": 0}
		fields["page_rows"], fields["max_scans"], fields["pages_at_once"] = 8, 2, 2
	}
	values := map[Option]object{
		Template:      {"id": object{"template": "{id}"}},
		Routing:       {"routing": "shop"},
		Merge:         {"merge": true},
		Pipeline:      {"pipeline": names.Pipeline},
		Cursor:        {"cursor": object{"column": "seq"}},
		PageBy:        {"page_by": "day"},
		DeleteMissing: {"delete_missing": true},
		KeepMissing:   {"delete_missing": false},
		FreeDeletes:   {"max_deletes": "100%"},
		Lookups:       {"lookups": []object{{"topic": names.Topic, "column": "shop", "into": "city"}}},
		Embeddings:    {"embeddings": []object{{"from": []string{"shop", "day"}, "into": VectorField, "model": EmbeddingModel}}},
		LatestBy:      {"latest_by": "seq"},
		DeletedWhen:   {"deleted_when": "hide"},
		Expect:        {"expect": []string{"price > 0"}},
		CompareAll:    {"compare_all_every": "always"},
		Other:         {"name": names.Job + "_other"},
	}
	for _, option := range j {
		maps.Copy(fields, values[option])
	}
	j.nameIndices(fields, names)
	return fields
}
