package target

import (
	"cmp"
	"context"
	"encoding/json/jsontext"
	"maps"

	"trino2es/internal/index"
	"trino2es/internal/job"
)

// designFor returns the definition of a new index, which replaces live unless that is nil. It goes
// by the index templates of the first of names that has any.
func (sp spec) designFor(ctx context.Context, live *Index, names ...string) (design, error) {
	var found index.Templates
	for _, name := range names {
		templates, err := sp.Indices.Templates(ctx, name)
		if err != nil {
			return design{}, err
		}
		// Only the last name becomes an index. An earlier one becomes an alias, which a template for data streams does not forbid.
		if templates.StreamsOnly != "" && name == names[len(names)-1] {
			return design{}, errStreamsOnly(name, templates.StreamsOnly)
		}
		if found.Layers == nil {
			found = templates
		}
	}
	var template index.Definition
	for _, layer := range found.Layers {
		template.Mapping = overlay(template.Mapping, layer.Mapping)
		template.Settings = layered(template.Settings, layer.Settings)
	}
	maps.DeleteFunc(template.Settings, func(name string, _ jsontext.Value) bool { return bound.MatchString(name) })
	d, err := sp.design(ctx, template, live)
	if found.Forbidden {
		d.warnings = []string{"the credentials may not read index templates, " +
			"so the columns' own mappings win over a template's; grant manage_index_templates to change that"}
	}
	return d, err
}

// design is newDesign for the job's columns and pipelines. live may be nil.
func (sp spec) design(ctx context.Context, template index.Definition, live *Index) (design, error) {
	live = sp.withoutVectors(live)
	// The settings say which pipelines run, and those what the fields are.
	bare, err := newDesign(sp.Job, nil, template, live)
	if err != nil {
		return design{}, err
	}
	in, err := sp.ingestInto(ctx, bare.Settings)
	if err != nil {
		return design{}, err
	}
	derived := sp.columnFields(in)
	d, err := newDesign(sp.Job, derived, template, live)
	if err != nil {
		return design{}, err
	}
	d.ingest = in
	if err := sp.prepareForVectors(ctx, &d); err != nil {
		return design{}, err
	}
	more := sp.pinGuessable(d.Mapping, in)
	d.Mapping = overlay(d.Mapping, more)
	return d, cmp.Or(d.checkNames(derived), sp.checkCase(d.Mapping, d.own, live, in))
}

func errStreamsOnly(name, template string) error {
	return job.Mistakef("index", "%s matches the index template %q, which allows only data streams, "+
		"and their documents cannot be replaced; "+
		"choose a name that it does not match, or add a template of higher priority without data_stream", name, template)
}

// nextDesign returns the definition of the job's next generation. live may be nil.
func (sp spec) nextDesign(ctx context.Context, live *Index) (design, error) {
	first, err := Beside(ctx, sp.Indices, sp.Job.Index, "v1")
	if err != nil {
		return design{}, err
	}
	d, err := sp.designFor(ctx, live, sp.Job.Index, first)
	if err != nil {
		return d, err
	}
	err = sp.widen(ctx, &d)
	return d, err
}
