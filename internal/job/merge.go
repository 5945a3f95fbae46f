package job

import (
	"reflect"
	"slices"
	"strings"

	"trino2es/internal/tree"
)

var jobType = reflect.TypeFor[Job]()

// alternatives are the fields of which an object may have only one. Giving either drops the default of the other.
var alternatives = map[reflect.Type][]string{
	jobType:               {"query", "queryfile"},
	reflect.TypeFor[ID](): {"template", "logstash"},
}

// layOver merges objects name by name, at any depth. Any other value of top replaces that of base, which may be nil,
// and null removes it. t is what they are decoded into, and field is the top-level field that holds them.
func layOver(base, top *node, t reflect.Type, field string) *node {
	if base == nil || base.kind != '{' || top.kind != '{' || (field == "mappings" && typesDiffer(base, top)) {
		return top
	}
	if t != nil && field == "settings" {
		return layOverSettings(base, top)
	}
	fold := func(name string) string { return name }
	if hasFields(t) {
		fold = foldName
	}
	beneath := map[string]*node{}
	for _, m := range base.members {
		beneath[fold(m.name)] = m.value
	}
	typeOf := memberTypes(t)
	replaced := map[string]bool{}
	var members []member
	for _, m := range top.members {
		name := fold(m.name)
		replaced[name] = true
		if m.value.kind == 'n' && beneath[name] != nil {
			continue
		}
		if slices.Contains(alternatives[t], name) && m.value.kind != 'n' {
			replaced[alternatives[t][0]] = true
			replaced[alternatives[t][1]] = true
		}
		within := field
		if t == jobType {
			within = name
		}
		m.value = layOver(beneath[name], m.value, typeOf(name), within)
		members = append(members, m)
	}
	kept := base.without(func(m member) bool { return replaced[fold(m.name)] })
	return top.with(append(kept.members, members...))
}

// typesDiffer reports whether two mappings give a field different types, so that the options of one do not fit the other.
func typesDiffer(base, top *node) bool {
	typeOf := func(n *node) string {
		at := slices.IndexFunc(n.members, func(m member) bool { return m.name == "type" && m.value.kind == '"' })
		if at < 0 {
			return ""
		}
		return n.members[at].value.text()
	}
	under, over := typeOf(base), typeOf(top)
	return under != "" && over != "" && under != over
}

// layOverSettings goes by each setting's full name, as that can be nested or dotted, with "index." or without.
func layOverSettings(base, top *node) *node {
	// given has the names of top's settings, each with whether it has taken the place of any.
	given := map[string]bool{}
	pruneSettings(top, "", func(name string, _ *node) bool {
		given[name] = false
		return false
	})
	base = pruneSettings(base, "", func(name string, _ *node) bool {
		for end := len(name); end > 0; end = strings.LastIndexByte(name[:end], '.') {
			if _, isGiven := given[name[:end]]; isGiven {
				given[name[:end]] = true
				return true
			}
		}
		return false
	})
	top = pruneSettings(top, "", func(name string, value *node) bool { return value.kind == 'n' && given[name] })
	return layOver(base, top, nil, "")
}

// pruneSettings returns a copy without the settings that drop picks by their full names.
func pruneSettings(n *node, parent string, drop func(name string, value *node) bool) *node {
	var kept []member
	for _, m := range n.members {
		name := below(parent, m.name)
		// No setting has a longer name, and one would be copied for every value below it.
		if len(m.value.members) > 0 && m.value.kind == '{' && len(name) < tree.MaxNameBytes {
			m.value = pruneSettings(m.value, name, drop)
			if len(m.value.members) == 0 {
				continue
			}
		} else if m.value.kind != '{' && drop(fullSettingName(name), m.value) {
			continue
		}
		kept = append(kept, m)
	}
	return n.with(kept)
}

func fullSettingName(name string) string {
	if strings.HasPrefix(name+".", "index.") {
		return name
	}
	return "index." + name
}
