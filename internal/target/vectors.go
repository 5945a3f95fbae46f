package target

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"strconv"

	"trino2es/internal/document"
	"trino2es/internal/index"
	"trino2es/internal/job"
	"trino2es/internal/run"
)

// Only a model can say how many dimensions it has, and to ask it costs a text. So the field of an embedding is mapped
// when an index gets its first vector, unless the job or a template has mapped it before.

const (
	denseVector = "dense_vector"
	knnVector   = "knn_vector"
	// knnSetting must be on for OpenSearch to search vectors, and can be set only when an index is created.
	knnSetting = "index.knn"
)

// dimensionsOption names the option for the dimensions, in each type of field for vectors.
var dimensionsOption = map[string]string{denseVector: "dims", knnVector: "dimension"}

func isVector(field document.Mapping) bool { return dimensionsOption[field.Type()] != "" }

// dimensionsOf is zero if a field does not say.
func dimensionsOf(field document.Mapping) int {
	dimensions, _ := strconv.Atoi(shown(field[dimensionsOption[field.Type()]]))
	return dimensions
}

func isOpenSearch(settings index.Settings) bool {
	created, _ := strconv.Atoi(settings.Text("index.version.created"))
	return created >= openSearchVersions || settings[knnSetting] != nil
}

// ownMapping is that of the job, whose mistakes have been reported by now.
func (sp spec) ownMapping() document.Mapping {
	own, _ := ownDefinition(sp.Job)
	return own.Mapping
}

func (sp spec) setsKNN() bool { return index.FlatSettings(sp.Job.Settings)[knnSetting] != nil }

// AskedDimensions returns those that the job's own mappings give an embedding's field, or zero.
func (s *Set) AskedDimensions(e job.Embedding) int {
	return dimensionsOf(s.ownMapping().Find(e.Path()))
}

// withoutVectors returns a live index as the next generation inherits it: the model may have changed, so its fields
// for vectors are mapped anew. live may be nil.
func (sp spec) withoutVectors(live *Index) *Index {
	if live == nil || len(sp.Job.Embeddings) == 0 {
		return live
	}
	fields := live.Mapping.Properties()
	for _, e := range sp.Job.Embeddings {
		if chunks := fields[e.Into]; e.Chunks != nil && chunks.Type() == "nested" {
			inner := chunks.Properties()
			delete(inner, job.ChunkVector)
			fields[e.Into] = merged(chunks, document.Object(inner))
		} else {
			delete(fields, e.Into)
		}
	}
	info := *live.Info
	info.Mapping = merged(live.Mapping, document.Object(fields))
	return &Index{Info: &info, Record: live.Record}
}

// prepareForVectors gives a new index what cannot be added along with its first vector.
func (sp spec) prepareForVectors(ctx context.Context, d *design) error {
	for _, e := range sp.Job.Embeddings {
		if chunks := d.Mapping.Find(e.Into); e.Chunks != nil && chunks != nil && chunks["type"] == nil {
			d.Mapping = withField(d.Mapping, e.Into, merged(chunks, document.Mapping{"type": "nested"}))
		}
		field := d.Mapping.Find(e.Path())
		needsKNN := field.Type() == knnVector
		if field == nil {
			var err error
			if needsKNN, err = sp.Indices.IsOpenSearch(ctx, sp.Job.Index); err != nil {
				return err
			}
		}
		if needsKNN && !sp.setsKNN() {
			d.Settings = layered(d.Settings, index.Settings{knnSetting: []byte("true")})
		}
	}
	return nil
}

func errNoPlugin() error {
	return job.Mistakef("", "the server lacks OpenSearch's k-NN plugin, and so the setting index.knn; install opensearch-knn or, "+
		"only to store vectors, give their field {type: float, index: false} in mappings")
}

// vectorField returns what an index that lacks it gets as an embedding's field. before is the mapping of the index
// that it replaces, or nil.
func (sp spec) vectorField(x index.Definition, before document.Mapping, e job.Embedding, dimensions int) document.Mapping {
	field := document.Mapping{"type": denseVector}
	if isOpenSearch(x.Settings) {
		method := map[string]any{"name": "hnsw", "engine": "lucene", "space_type": "cosinesimil"}
		field = document.Mapping{"type": knnVector, "method": method}
	}
	if old := before.Find(e.Path()); old.Type() == field.Type() {
		field = maps.Clone(old)
		if dimensionsOf(old) != dimensions { // the server chose them to suit the dimensions
			delete(field, "index_options")
		}
	}
	field[dimensionsOption[field.Type()]] = dimensions
	if e.Chunks != nil {
		chunk := document.Object(map[string]document.Mapping{job.ChunkText: {"type": "text"}, job.ChunkVector: field})
		field = merged(chunk, document.Mapping{"type": "nested"})
	}
	return overlay(field, sp.ownMapping().Find(e.Into))
}

// lackingVectors returns what to put into an index's mapping so that it takes an embedding's vectors, or nil.
// It fails if only a rebuild can do that. dimensions is zero while it is unknown.
func (sp spec) lackingVectors(
	name string, x index.Definition, before document.Mapping, e job.Embedding, dimensions int,
) (document.Mapping, error) {
	wanted := sp.vectorField(x, before, e, dimensions)
	fields := map[string]document.Mapping{
		e.Into:              lacking(x.Mapping.Find(e.Into), wanted),
		document.StampField: lacking(x.Mapping.Find(document.StampField), document.VectorStampMapping()),
	}
	maps.DeleteFunc(fields, func(_ string, field document.Mapping) bool { return field == nil })
	var more document.Mapping
	if len(fields) > 0 {
		more = document.Object(fields)
	}

	own, after := sp.ownMapping(), overlay(x.Mapping, more)
	outer, field := after.Find(e.Into), after.Find(e.Path())
	isAsked := func(path string) bool { return own.Find(path)["type"] == after.Find(path).Type() }
	remedy := rebuildChangesIt
	if own.Find(e.Into) != nil {
		remedy = "; see that mappings agrees, and run `trino2es backfill --rebuild`"
	}
	switch mapped := dimensionsOf(field); {
	case e.Chunks != nil && (field == nil || (outer.Type() != "nested" && !isAsked(e.Into))):
		return nil, job.Mistakef("embeddings", "%s maps %s as %s, and chunks need nested%s", name, e.Into, outer.Type(), remedy)
	case !isVector(field) && !isAsked(e.Path()):
		return nil, job.Mistakef("embeddings", "%s maps %s as %s, in which vectors cannot be searched%s",
			name, e.Path(), field.Type(), remedy)
	case field.Type() == knnVector && !sp.setsKNN() && x.Settings.Text(knnSetting) != "true":
		return nil, job.Mistakef("embeddings", "%s was made without %s, and cannot search vectors%s", name, knnSetting, remedy)
	case mapped == 0 || dimensions == 0 || mapped == dimensions:
		return more, nil
	case dimensionsOf(before.Find(e.Path())) == mapped && own.Find(e.Path()) == nil:
		remedy = fmt.Sprintf("; if the model behind that name has changed, give the field {type: %s, %s: %d} in mappings, "+
			"and run `trino2es backfill --rebuild`", field.Type(), dimensionsOption[field.Type()], dimensions)
	}
	return nil, job.Mistakef("embeddings", "the model %s gives %d dimensions, but %s maps %s with %d%s",
		e.Model, dimensions, name, e.Path(), dimensionsOf(field), remedy)
}

// CheckVectors refuses a job whose embeddings an index cannot take, whatever their dimensions. It warns of those
// that the index will not give back.
func (s *Set) CheckVectors(x *Index) (warnings []string, err error) {
	source, _ := x.Mapping["_source"].(map[string]any)
	excludes, includes := textsOf(source["excludes"]), textsOf(source["includes"])
	for _, e := range s.Job.Embeddings {
		if _, err := s.lackingVectors(x.Name, x.Definition, nil, e, 0); err != nil {
			return nil, err
		}
		lists := func(patterns []string) bool {
			return document.MatchesAny(patterns, e.Into) || document.MatchesAny(patterns, e.Path())
		}
		if shown(source["enabled"]) == "false" || lists(excludes) || (len(includes) > 0 && !lists(includes)) {
			warnings = append(warnings, fmt.Sprintf("the mapping leaves %s out of _source, so a text is embedded again "+
				"whenever its row is written", e.Path()))
		}
	}
	return warnings, nil
}

// PlanVectors returns the mapping that an index has once it has got an embedding's vectors.
func (s *Set) PlanVectors(x index.Definition, e job.Embedding, dimensions int) (document.Mapping, error) {
	more, err := s.lackingVectors(s.name, x, nil, e, dimensions)
	return overlay(x.Mapping, more), err
}

// MapVectors makes an index of a run take an embedding's vectors. member is what rows call it, and empty in a set of one.
func (s *Set) MapVectors(ctx context.Context, began run.Index, member string, e job.Embedding, dimensions int) error {
	name := began.Name
	if member != soleMember {
		name = WriteAlias(began.Name, member)
	}
	x, err := Find(ctx, s.Indices, name)
	if err != nil || x == nil { // the write reports an index that is gone
		return err
	}
	live, err := Find(ctx, s.Indices, cmp.Or(member, s.Job.Index))
	if err != nil {
		return err
	}
	var before document.Mapping
	if live != nil && live.Name != x.Name {
		before = live.Mapping
	}
	more, err := s.lackingVectors(x.Name, x.Definition, before, e, dimensions)
	if err != nil || more == nil {
		return err
	}
	if room := roomFor(overlay(x.Mapping, more), x.Settings); room != nil && x.Record.Created {
		if err := s.Indices.PutSettings(ctx, x.Name, room); err != nil {
			return err
		}
	}
	return s.Indices.PutMapping(ctx, x.Name, more)
}
