package target

import (
	"maps"
	"slices"
	"strings"

	"trino2es/internal/document"
	"trino2es/internal/sqltype"
)

// A server maps a new field by its first value: 2 makes a long of a double, 0.5 a float, and "2024-01-01" a date of
// a text. This file maps such fields before the server can guess, or tells it how to where their names are data.

// ownTemplate begins the names of the dynamic templates that trino2es adds.
const ownTemplate = "trino2es:"

var (
	// guessedText is what the servers make of a text that looks like nothing else.
	guessedText = document.Mapping{"type": "text", "fields": map[string]any{
		"keyword": map[string]any{"type": "keyword", "ignore_above": 256},
	}}
	// anyNumber suits a number in JSON, which may have a fraction or more digits than a double.
	anyNumber = document.Leaf{Type: sqltype.Type{Kind: sqltype.Decimal, Precision: 38}}.Derived()
)

// pinGuessable returns what to put into a mapping so that the server guesses no field wrongly, or nil.
func (sp spec) pinGuessable(mapping document.Mapping, in ingest) document.Mapping {
	templates, _ := mapping["dynamic_templates"].([]any)
	g := guesses{root: mapping, templates: templates, in: in}
	var more document.Mapping
	if fields := g.fields(mapping, sp.Encoder.Derived(), ""); len(fields) > 0 {
		more = document.Object(fields)
	}
	// The server replaces the list, and takes the first template that matches.
	all := slices.Clone(templates)
	for _, template := range g.keyTemplates(sp) {
		at := indexOfTemplate(all, template)
		switch {
		case at < 0:
			all = append(all, template)
		case covers(all[at], template):
			continue
		default:
			all[at] = template
		}
		more = merged(more, document.Mapping{"dynamic_templates": all})
	}
	return more
}

// withoutOwnTemplates returns a mapping with only the dynamic templates that people gave it.
func withoutOwnTemplates(mapping document.Mapping) document.Mapping {
	templates, _ := mapping["dynamic_templates"].([]any)
	theirs := slices.DeleteFunc(slices.Clone(templates), func(template any) bool {
		return slices.ContainsFunc(namesIn(template), func(name string) bool { return strings.HasPrefix(name, ownTemplate) })
	})
	if len(theirs) == len(templates) {
		return mapping
	}
	mapping = merged(mapping, document.Mapping{"dynamic_templates": theirs})
	if len(theirs) == 0 {
		delete(mapping, "dynamic_templates")
	}
	return mapping
}

// guesses knows where an index's server would guess.
type guesses struct {
	root      document.Mapping
	templates []any
	in        ingest
}

// isOpen reports whether the server would map a new field at a path.
func (g guesses) isOpen(path string) bool {
	runtime, _ := g.root["runtime"].(map[string]any)
	if runtime[path] != nil || g.root.Find(path) != nil {
		return false
	}
	dynamic := g.root["dynamic"]
	for i, c := range path {
		if c != '.' {
			continue
		}
		outer := g.root.Find(path[:i])
		if outer != nil && (!holdsFields(outer) || shown(outer["enabled"]) == "false") {
			return false
		}
		if outer["dynamic"] != nil {
			dynamic = outer["dynamic"]
		}
	}
	return dynamic == nil || shown(dynamic) == "true"
}

// fields maps those of derived's fields that have lacks, and that the server could guess wrongly.
func (g guesses) fields(have, derived document.Mapping, prefix string) map[string]document.Mapping {
	fields := map[string]document.Mapping{}
	for name, want := range derived.Properties() {
		path, field := prefix+name, have.Find(name)
		if g.in.reshapes(path) || (field == nil && !g.isOpen(path)) {
			continue
		}
		switch {
		case field == nil:
			field = dynamicField(g.templates, path, want)
		case kindOf(want) != rowKind:
			continue
		default:
			options := document.Mapping{"type": field.Type(), "enabled": field["enabled"]}
			field = merged(document.Object(field.Properties()), options)
		}
		if pinned := g.field(field, want, path); pinned != nil {
			fields[name] = pinned
		}
	}
	return fields
}

// field maps one field, or returns nil to leave it to the server. given is what its owner wants, or nil.
func (g guesses) field(given, want document.Mapping, path string) document.Mapping {
	switch kind := kindOf(want); {
	case kind == rowKind:
		if given != nil && (!holdsFields(given) || given["dynamic"] != nil) {
			return nil
		}
		inner := g.fields(given, want, path+".")
		if len(inner) == 0 {
			return nil
		}
		object := merged(given, document.Object(inner))
		maps.DeleteFunc(object, func(_ string, option any) bool { return option == nil })
		return object
	case kind == "keyword" && g.detectsInText():
		want = guessedText
	case kind != "double" && kind != "float":
		return nil
	}
	if given != nil {
		return given
	}
	return want
}

func (g guesses) detectsInText() bool {
	return shown(g.root["date_detection"]) != "false" || shown(g.root["numeric_detection"]) == "true"
}

// keyTemplates returns dynamic templates for the entries of maps and of JSON, where the index maps those.
func (g guesses) keyTemplates(sp spec) (templates []any) {
	add := func(pattern string, field document.Mapping, guessed ...string) {
		if !g.isOpen(pattern) {
			return
		}
		for _, kind := range guessed {
			rule := map[string]any{"path_match": pattern, "match_mapping_type": kind, "mapping": map[string]any(field)}
			templates = append(templates, map[string]any{ownTemplate + kind + ":" + pattern: rule})
		}
	}
	inJSON := g.in.parsed()
	for _, lookup := range sp.Job.Lookups {
		if lookup.IsJSON() {
			inJSON = append(inJSON, lookup.Into)
		}
	}
	for leaf := range sp.Encoder.Leaves(g.root) {
		switch want := leaf.Derived(); {
		case kindOf(want) == "object":
			inJSON = append(inJSON, leaf.Path)
		case !leaf.Unnamed || g.in.reshapes(leaf.Path):
		case want.Type() == "double" || want.Type() == "float":
			add(leaf.Path, want, "long", "double")
		case want.Type() == "keyword" && g.detectsInText():
			text := dynamicField(g.templates, leaf.Path, want)
			if text == nil || strings.Contains(text.String(), document.AnyKey) {
				text = guessedText
			}
			add(leaf.Path, text, "date")
		}
	}
	for _, path := range inJSON {
		if !strings.Contains(path, "{{") { // a pipeline's step may name its field by a template
			add(path+"."+document.AnyKey, anyNumber, "long")
			add(path+"."+document.AnyKey, document.Mapping{"type": "double"}, "double")
		}
	}
	return templates
}
