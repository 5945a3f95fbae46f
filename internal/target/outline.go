package target

import (
	"encoding/json/v2"
	"fmt"
	"maps"
	"slices"
	"strings"

	"trino2es/internal/document"
	"trino2es/internal/index"
	"trino2es/internal/run"
)

// maxListed keeps a list of changes or fields readable, and small in workflow history.
const maxListed = 30

// The beginnings of the names of an outline's entries.
const (
	fieldEntry   = "the field "
	settingEntry = "the setting "
	metaEntry    = "_meta."
)

// outline is a definition as a flat list: what each field, mapping option and setting is.
type outline map[string]string

func outlineOf(definition index.Definition) outline {
	o := outline{}
	for path, field := range fieldsOf(definition.Mapping) {
		if !isStamp(path) {
			options := merged(document.Mapping{"type": field.Type()}, field)
			delete(options, "properties")
			delete(options, "fields")
			o[fieldEntry+path] = options.String()
		}
	}
	text := func(value any) string {
		text, _ := json.Marshal(value, json.Deterministic(true)) // it was read from JSON
		return strings.Trim(string(text), `"`)
	}
	for name, value := range definition.Mapping {
		if name != "properties" && name != "_meta" {
			o["the mapping's "+name] = text(value)
		}
	}
	for name, value := range metaOf(definition.Mapping) {
		if name != document.StampField {
			o[metaEntry+name] = text(value)
		}
	}
	for name, value := range definition.Settings {
		if !bound.MatchString(name) || strings.HasPrefix(name, "index.blocks.") {
			o[settingEntry+name] = text(value)
		}
	}
	return o
}

func (x *Index) outline() outline {
	return outlineOf(index.Definition{Mapping: x.Mapping, Settings: x.untuned()})
}

// changesTo lists how another outline differs from this one.
func (o outline) changesTo(next outline) (changes []string) {
	names := maps.Clone(o)
	maps.Copy(names, next)
	for _, name := range slices.Sorted(maps.Keys(names)) {
		before, had := o[name]
		after, has := next[name]
		switch {
		case !had:
			changes = append(changes, name+" is added: "+after)
		case !has:
			changes = append(changes, name+" is removed; it was "+before)
		case before != after:
			changes = append(changes, name+" changes from "+before+" to "+after)
		}
	}
	return shortened(changes)
}

// lacks returns the entries that wanted takes unchanged from live, and that are absent or different in o.
func (o outline) lacks(live, wanted outline) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(live)), func(name string) bool {
		return wanted[name] != live[name] || o[name] == live[name]
	})
}

func shortened(list []string) []string {
	if len(list) > maxListed {
		list = append(list[:maxListed:maxListed], fmt.Sprintf("and %d more", len(list)-maxListed))
	}
	for i, text := range list {
		list[i] = run.Clip(text, 400)
	}
	return list
}
