package target

import (
	"iter"
	"maps"
	"slices"
	"strings"

	"trino2es/internal/document"
)

// rowKind is the kind of an object that maps its fields. One that only stores them has the kind "object".
const rowKind = "row"

func kindOf(field document.Mapping) string {
	if field.Type() == "object" && shown(field["enabled"]) != "false" {
		return rowKind
	}
	return field.Type()
}

func holdsFields(field document.Mapping) bool {
	return kindOf(field) == rowKind || field.Type() == "nested"
}

func isStamp(path string) bool { return strings.HasPrefix(path+".", document.StampField+".") }

func subfieldsOf(field document.Mapping) map[string]document.Mapping {
	return document.Mapping{"properties": field["fields"]}.Properties()
}

// fieldsOf yields every field inside a mapping by its dotted path, multi-fields too.
func fieldsOf(mapping document.Mapping) iter.Seq2[string, document.Mapping] {
	return func(yield func(string, document.Mapping) bool) {
		fields := mapping.Properties()
		maps.Copy(fields, subfieldsOf(mapping))
		for name, field := range fields {
			if !yield(name, field) {
				return
			}
			for path, inner := range fieldsOf(field) {
				if !yield(name+"."+path, inner) {
					return
				}
			}
		}
	}
}

// withField returns a mapping with one field set. The server stores a dotted name as an object
// with a field in it, so such a name goes into the object if that is there.
func withField(mapping document.Mapping, name string, field document.Mapping) document.Mapping {
	fields := mapping.Properties()
	parent, rest, dotted := strings.Cut(name, ".")
	parentIsObject := fields[parent] != nil && holdsFields(fields[parent])
	if dotted && fields[name] == nil && parentIsObject {
		field = withField(fields[parent], rest, field)
		name = parent
	}
	fields[name] = field
	return merged(mapping, document.Object(fields))
}

func merged(base, top document.Mapping) document.Mapping {
	all := document.Mapping{}
	maps.Copy(all, base)
	maps.Copy(all, top)
	return all
}

// lacking returns what must be put into a field's mapping to give it all the inner fields of wanted, or nil.
func lacking(actual, wanted document.Mapping) document.Mapping {
	if actual == nil {
		return wanted
	}
	fields := map[string]document.Mapping{}
	for name, inner := range wanted.Properties() {
		if part := lacking(actual.Find(name), inner); part != nil && holdsFields(actual) {
			fields[name] = part
		}
	}
	if len(fields) == 0 {
		return nil
	}
	return merged(document.Object(fields), document.Mapping{"type": actual.Type()})
}

// retyped gives a field another type. Most options suit only the old one; those that suit any stay.
func retyped(old, field document.Mapping) document.Mapping {
	kept := document.Mapping{}
	for _, option := range []string{"fields", "copy_to", "meta"} {
		if old[option] != nil && field.Type() != "object" && field.Type() != "nested" {
			kept[option] = old[option]
		}
	}
	return merged(kept, field)
}

// overlay lays one mapping over another, field by field and option by option.
func overlay(base, top document.Mapping) document.Mapping {
	_, typed := top["type"]
	_, hasFields := top["properties"]
	changesType := holdsFields(base) != holdsFields(top) || (!holdsFields(top) && base.Type() != top.Type())
	if (typed || hasFields) && changesType {
		return retyped(base, top)
	}
	all := merged(base, top)
	if hasFields {
		all["properties"] = base["properties"]
		for name, field := range top.Properties() {
			all = withField(all, name, overlay(all.Find(name), field))
		}
		all = merged(all, document.Object(all.Properties()))
	}
	for _, option := range []string{"fields", "_meta", "runtime"} {
		under, _ := base[option].(map[string]any)
		if over, ok := top[option].(map[string]any); ok {
			all[option] = map[string]any(merged(under, over))
		}
	}
	if over, ok := top["dynamic_templates"].([]any); ok {
		under, _ := base["dynamic_templates"].([]any)
		kept := slices.DeleteFunc(slices.Clone(under), func(template any) bool {
			return indexOfTemplate(over, template) >= 0
		})
		all["dynamic_templates"] = slices.Concat(over, kept)
	}
	return all
}

// indexOfTemplate returns where a list has a dynamic template of the same name, or -1.
func indexOfTemplate(templates []any, template any) int {
	return slices.IndexFunc(templates, func(other any) bool { return slices.Equal(namesIn(other), namesIn(template)) })
}

func namesIn(object any) []string {
	members, _ := object.(map[string]any)
	return slices.Sorted(maps.Keys(members))
}
