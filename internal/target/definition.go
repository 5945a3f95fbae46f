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
	bound = regexp.MustCompile(`^(archived\.|index\.(uuid|creation_date|provided_name|version|history|resize|shrink|blocks|frozen|` +
		`verified_before_close|verified_read_only|routing\.allocation\.initial_recovery|lifecycle\.indexing_complete|remote_store|store\.snapshot)(\.|$))`)
	// component matches the name of an analyzer, a filter or the like, whose options make sense only together.
	component = regexp.MustCompile(`^index\.(analysis\.[^.]+|similarity)\.[^.]+\.`)
)

// design is an index's definition in the making.
type design struct {
	index.Definition
	// derived becomes Record.Derived, and created Record.Created.
	derived map[string]string
	created bool
	// own is the job's mappings.
	own document.Mapping
}

// newDesign lays the job's mappings and settings over those of the live index, and both over what
// follows from the columns. live may be nil.
func newDesign(j job.Job, derived document.Mapping, live *Index) (design, error) {
	own, err := ownDefinition(j)
	if err != nil {
		return design{}, err
	}
	d := design{Definition: index.Definition{Mapping: document.Mapping{}}, derived: map[string]string{}, created: true, own: own.Mapping}
	if live != nil {
		d.Mapping, d.Settings = maps.Clone(live.Mapping), carriedSettings(live, own.Settings)
		maps.Copy(d.derived, derivedIn(live, own.Mapping))
		// An owner's dynamic templates say how new fields are to be mapped.
		d.created = live.Record.Created || live.Mapping["dynamic_templates"] == nil || live.Mapping["dynamic"] == "strict"
	}
	d.Mapping = overlay(overlay(d.derive(d.Mapping, derived, ""), own.Mapping), document.StampMapping(false))
	maps.DeleteFunc(d.derived, func(path, _ string) bool { return own.Mapping.Find(path)["type"] != nil })
	if d.Settings = layered(d.Settings, own.Settings); own.Settings[fieldLimit] == nil {
		maps.Copy(d.Settings, roomFor(d.Mapping, d.Settings))
	}
	return d, nil
}

// ownDefinition reads the job's mappings and settings.
func ownDefinition(j job.Job) (own index.Definition, err error) {
	if len(j.Mappings) > 0 {
		if err := json.Unmarshal(j.Mappings, &own.Mapping); err != nil {
			return own, job.Mistakef("mappings", "%v", err)
		}
	}
	own.Settings = index.Settings{}
	if j.Settings.Kind() == '{' {
		flatten(own.Settings, "", j.Settings)
	}
	return own, nil
}

// flatten gives settings their full names, however the job nests them.
func flatten(settings index.Settings, name string, value jsontext.Value) {
	var members map[string]jsontext.Value
	if value.Kind() != '{' || json.Unmarshal(value, &members) != nil {
		settings["index."+strings.TrimPrefix(name[1:], "index.")] = value
	}
	for member, inner := range members {
		flatten(settings, name+"."+member, inner)
	}
}

func carriedSettings(live *Index, own index.Settings) index.Settings {
	replaced := []string{}
	for name := range own {
		replaced = append(replaced, component.FindString(name))
	}
	carried := live.untuned()
	maps.DeleteFunc(carried, func(name string, _ jsontext.Value) bool {
		part := component.FindString(name)
		return bound.MatchString(name) || (part != "" && slices.Contains(replaced, part)) ||
			(name == "index.number_of_routing_shards" && own["index.number_of_shards"] != nil)
	})
	return carried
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

// derivedIn returns the live index's derived fields. Where they were not recorded, it goes by their looks.
func derivedIn(live *Index, own document.Mapping) map[string]string {
	if live.Record.Derived != nil || !live.Record.Created {
		return live.Record.Derived
	}
	derived := map[string]string{}
	for path, field := range fieldsOf(live.Mapping) {
		if field.LooksDerived() && own.Find(path)["type"] == nil && !isStamp(path) {
			derived[path] = kindOf(field)
		}
	}
	return derived
}

// derive adds the derived fields that a mapping lacks, and derives again those whose column has changed type.
func (d *design) derive(mapping, derived document.Mapping, prefix string) document.Mapping {
	for name, want := range derived.Properties() {
		path, have := prefix+name, mapping.Find(name)
		switch {
		case d.own.Find(path) != nil && !holdsFields(d.own.Find(path)): // the job gives it a type
		case have == nil && !d.created:
		case have == nil || (d.derived[path] == kindOf(have) && kindOf(have) != kindOf(want)):
			mapping = withField(mapping, name, retyped(have, want))
			maps.DeleteFunc(d.derived, func(inner, _ string) bool { return strings.HasPrefix(inner, path+".") })
			for inner, field := range fieldsOf(document.Object(map[string]document.Mapping{path: want})) {
				d.derived[inner] = kindOf(field)
			}
		case kindOf(want) == rowKind && holdsFields(have):
			mapping = withField(mapping, name, d.derive(have, want, path+"."))
		}
	}
	return mapping
}
