package document

import (
	"slices"
	"strings"
)

// SearchesOwnValue reports whether a plain search of the field at a path goes by what documents have at that path, and
// by nothing else.
func (m Mapping) SearchesOwnValue(path string) bool {
	runtime, _ := m["runtime"].(map[string]any)
	isNested := func(parent Mapping) bool { return parent.Type() == "nested" }
	isComputed := runtime[path] != nil || m.Find(path)["script"] != nil
	return !isComputed && !slices.ContainsFunc(m.parents(path), isNested) && !copiesTo(map[string]any(m), path)
}

// MayBeMappedLate reports whether documents may have been written with a value at a path before that was mapped.
// Searches of the field do not find those.
func (m Mapping) MayBeMappedLate(path string) bool {
	isMultiField := m.Find(path) == nil
	return isMultiField || slices.ContainsFunc(m.parents(path), func(parent Mapping) bool {
		return !slices.Contains([]any{nil, true, "true", "strict"}, parent["dynamic"])
	})
}

// parents returns the root, and the objects that a path leads through.
func (m Mapping) parents(path string) []Mapping {
	parents := []Mapping{m}
	for i, c := range path {
		if c == '.' {
			parents = append(parents, m.Find(path[:i]))
		}
	}
	return parents
}

// copiesTo reports whether a part of a mapping, at any depth, has a copy_to that may name a path.
func copiesTo(part any, path string) bool {
	switch part := part.(type) {
	case []any:
		return slices.ContainsFunc(part, func(inner any) bool { return copiesTo(inner, path) })
	case map[string]any:
		targets, isList := part["copy_to"].([]any)
		if !isList {
			targets = []any{part["copy_to"]}
		}
		for _, target := range targets {
			// A dynamic template may fill in {name}.
			if name, _ := target.(string); name == path || strings.Contains(name, "{") {
				return true
			}
		}
		for _, inner := range part {
			if copiesTo(inner, path) {
				return true
			}
		}
	}
	return false
}
