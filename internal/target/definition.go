package target

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"trino2es/internal/document"
	"trino2es/internal/index"
	"trino2es/internal/job"
)

const (
	fieldLimit = "index.mapping.total_fields.limit"
	// defaultFieldLimit is the server's. An index that needs more gets spareFields beyond what it maps.
	defaultFieldLimit = 1000
	spareFields       = 100
)

var (
	// bound matches the settings that belong to one index, and that a new one must not or cannot be given.
	bound = regexp.MustCompile(`^(archived\.|index\.(uuid|creation_date|provided_name|version|history|resize|shrink|` +
		`blocks|frozen|verified_before_close|verified_read_only|routing\.allocation\.initial_recovery|` +
		`lifecycle\.indexing_complete|remote_store|store\.snapshot)(\.|$))`)
	// component matches the name of an analyzer, a filter or the like, whose options make sense only together.
	component = regexp.MustCompile(`^index\.(analysis\.[^.]+|similarity)\.[^.]+\.`)
)

// design is an index's definition in the making.
type design struct {
	index.Definition
	// derived becomes Record.Derived, and created Record.Created.
	derived map[string]string
	created bool
	// own is the job's mappings, and template that of the index templates.
	own, template document.Mapping
	// dynamic holds the dynamic templates, in the order in which they are tried.
	dynamic []any
	// ingest is what the index's pipelines do.
	ingest   ingest
	warnings []string
}

// newDesign lays the job's mappings and settings over those of the live index, those over the index
// templates', and all of them over what follows from the columns. live may be nil.
func newDesign(j job.Job, derived document.Mapping, template index.Definition, live *Index) (design, error) {
	own, err := ownDefinition(j)
	if err != nil {
		return design{}, err
	}
	d := design{Definition: template, derived: map[string]string{}, created: true, own: own.Mapping, template: template.Mapping}
	if live != nil {
		carried := withoutOwnTemplates(live.Mapping)
		d.Mapping = overlay(d.Mapping, carried)
		d.Settings = laidOver(d.Settings, carriedSettings(live))
		maps.Copy(d.derived, live.Record.Derived)
		// In an index that someone else made, dynamic templates say how to map new fields, so leave those to the server.
		d.created = live.Record.Created || carried["dynamic_templates"] == nil || live.Mapping["dynamic"] == "strict"
	}
	d.dynamic, _ = overlay(d.Mapping, own.Mapping)["dynamic_templates"].([]any)
	d.Mapping = overlay(overlay(d.derive(d.Mapping, derived, ""), own.Mapping), document.StampMapping(false))
	maps.DeleteFunc(d.derived, func(path, _ string) bool {
		return own.Mapping.Find(path)["type"] != nil || d.template.Find(path) != nil
	})
	d.Settings = laidOver(d.Settings, own.Settings)
	if own.Settings[fieldLimit] == nil {
		maps.Copy(d.Settings, roomFor(d.Mapping, d.Settings))
	}
	return d, nil
}

// columnFields returns the mapping that follows from the columns, as the pipelines leave them. A text that they
// parse is there to be searched, so it is an object that maps its own fields.
func (sp spec) columnFields(in ingest) document.Mapping {
	derived := sp.Encoder.Derived()
	for _, path := range in.parsed() {
		if derived.Find(path).Type() == "keyword" {
			derived = withField(derived, path, document.Mapping{"type": "object"})
		}
	}
	return derived
}

// checkNames refuses a field whose dotted name puts it inside another that holds no fields.
func (d *design) checkNames(derived document.Mapping) error {
	if shown(d.Mapping["subobjects"]) == "false" {
		return nil
	}
	for _, path := range slices.Sorted(maps.Keys(maps.Collect(fieldsOf(derived)))) {
		for i, c := range path {
			if c != '.' || derived.Find(path) == nil {
				continue
			}
			column, outer := derived.Find(path[:i]), d.Mapping.Find(path[:i])
			areTwoColumns := column != nil && column.Find(path[i+1:]) == nil
			outerIsLeaf := outer != nil && outer.Type() != "object" && outer.Type() != "nested"
			if areTwoColumns && outerIsLeaf {
				return job.Mistakef("query", "the columns %q and %q cannot both be fields, "+
					"as the dot puts the second inside the first, which is a %s; rename one with AS", path[:i], path, outer.Type())
			}
		}
	}
	return nil
}

// ownDefinition reads the job's mappings and settings.
func ownDefinition(j job.Job) (own index.Definition, err error) {
	if len(j.Mappings) > 0 {
		if err := json.Unmarshal(j.Mappings, &own.Mapping); err != nil {
			return own, job.Mistakef("mappings", "%v", err)
		}
	}
	own.Settings = index.FlatSettings(j.Settings)
	return own, nil
}

func carriedSettings(live *Index) index.Settings {
	carried := withoutAgeing(live)
	maps.DeleteFunc(carried, func(name string, _ jsontext.Value) bool { return bound.MatchString(name) })
	return carried
}

// laidOver is layered, but leaves out those of base's settings that do not go with top's.
func laidOver(base, top index.Settings) index.Settings {
	replaced := []string{}
	for name := range top {
		replaced = append(replaced, component.FindString(name))
	}
	base = maps.Clone(base)
	maps.DeleteFunc(base, func(name string, _ jsontext.Value) bool {
		part := component.FindString(name)
		isReplaced := part != "" && slices.Contains(replaced, part)
		suitsOldShards := name == "index.number_of_routing_shards" && top["index.number_of_shards"] != nil
		return isReplaced || suitsOldShards
	})
	return layered(base, top)
}

// roomFor returns the setting that a mapping needs if it has more fields than settings allow.
func roomFor(mapping document.Mapping, settings index.Settings) index.Settings {
	limit, err := strconv.Atoi(settings.Text(fieldLimit))
	if err != nil {
		limit = defaultFieldLimit
	}
	// Each part of a dotted name becomes an object of its own.
	fields := map[string]bool{}
	for path := range fieldsOf(mapping) {
		for i, c := range path + "." {
			if c == '.' {
				fields[path[:i]] = true
			}
		}
	}
	if len(fields) < limit {
		return nil
	}
	return index.Settings{fieldLimit: jsontext.Value(strconv.Itoa(len(fields) + spareFields))}
}

// derive maps the columns that a mapping lacks, and maps again the derived fields that a template
// now maps, or whose column has changed type.
func (d *design) derive(mapping, derived document.Mapping, prefix string) document.Mapping {
	for name, want := range derived.Properties() {
		path, have := prefix+name, mapping.Find(name)
		own := d.own.Find(path)
		mappedByJob := own != nil && !holdsFields(own)
		leftToServer := have == nil && !d.created
		if mappedByJob || leftToServer {
			continue
		}
		if have == nil || d.derived[path] == kindOf(have) {
			have = d.choose(path, have, want)
		}
		if kindOf(want) == rowKind && holdsFields(have) {
			have = d.derive(have, want, path+".")
		}
		mapping = withField(mapping, name, have)
	}
	return mapping
}

// choose maps a field that nobody has chosen a mapping for. It leaves a row's fields to derive. have may be nil.
func (d *design) choose(path string, have, want document.Mapping) document.Mapping {
	field := d.template.Find(path)
	if field == nil {
		field = dynamicField(d.dynamic, path, want)
	}
	templated := field != nil
	switch {
	case templated:
	case have != nil && kindOf(have) == kindOf(want):
		return have
	case kindOf(want) == rowKind:
		field = document.Object(nil)
	default:
		field = want
	}
	if have != nil && holdsFields(have) && holdsFields(field) {
		field = merged(field, document.Object(have.Properties())) // keep the inner fields; derive visits each of them next
	} else {
		maps.DeleteFunc(d.derived, func(inner, _ string) bool { return strings.HasPrefix(inner, path+".") })
	}
	if templated {
		delete(d.derived, path)
	} else {
		d.derived[path] = kindOf(field)
	}
	return retyped(have, field)
}
