package target

import (
	"cmp"
	"context"
	"encoding/json/v2"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"trino2es/internal/document"
	"trino2es/internal/index"
	"trino2es/internal/job"
)

const rebuildChangesIt = "; `trino2es backfill --rebuild` changes it"

// defaults are the values of the options that the servers leave out when they show a mapping.
// Any other option that is off by default is left out while it is false or empty.
var defaults = map[string]any{
	"index": true, "doc_values": true, "enabled": true, "dynamic": true, "coerce": true, "subobjects": true, "date_detection": true,
	"ignore_z_value": true, "positive_score_impact": true, "preserve_separators": true, "preserve_position_increments": true,
	"analyzer": "default", "term_vector": "no", "similarity": "BM25", "locale": "ROOT", "orientation": "right", "boost": 1,
	"position_increment_gap": 100, "ignore_above": 1<<31 - 1, "max_input_length": 50, "depth_limit": 20, "max_shingle_size": 3,
	"format": "strict_date_optional_time||epoch_millis", "element_type": "float", "on_script_error": "fail",
}

// typeDefaults are those that depend on the field's type.
var typeDefaults = map[string]map[string]any{
	"text":       {"norms": true, "index_options": "positions"},
	"keyword":    {"index_options": "docs"},
	"binary":     {"doc_values": false},
	"completion": {"analyzer": "simple"},
	"join":       {"eager_global_ordinals": true},
	"date_nanos": {"format": "strict_date_optional_time_nanos||epoch_millis"},
}

// Drift says how a job's index, or any of its indices, differs from its mappings and settings.
func Drift(ctx context.Context, indices Indices, j job.Job) ([]string, error) {
	naming, _, err := Resolve(ctx, indices, j)
	if err != nil {
		return nil, err
	}
	live, err := Find(ctx, indices, cmp.Or(naming.Home, j.Index))
	if err != nil || live == nil {
		return nil, err
	}
	if !naming.Split {
		return live.drift(j)
	}
	members, err := Members(ctx, indices, live.Name)
	if err != nil {
		return nil, err
	}
	said := remarks{pattern: j.Index}
	err = forEach(ctx, namesOf(members), func(ctx context.Context, name string) error {
		x, err := Find(ctx, indices, members[name].Name)
		if err != nil || x == nil {
			return err
		}
		drift, err := x.drift(j)
		said.add(name, drift)
		return err
	})
	return said.list(), err
}

// drift says how the index differs from a job's mappings and settings. It leaves out what the next run will add.
func (x *Index) drift(j job.Job) ([]string, error) {
	own, err := ownDefinition(j)
	if err != nil {
		return nil, err
	}
	drift := slices.Concat(x.fieldDrift(x.Mapping, own.Mapping, ""), analysisDrift(x.Settings, own.Settings))
	for _, option := range differingOptions(x.Mapping, own.Mapping) {
		drift = append(drift, difference("the index's mapping has "+option, x.Mapping[option], own.Mapping[option]))
	}
	drift = shortened(drift)
	for i := range drift {
		drift[i] += rebuildChangesIt
	}
	return append(drift, shortened(settingDrift(x.untuned(), own.Settings))...), nil
}

// difference says what the index has for some subject, and what the job gives.
func difference(subject string, have, want any) string {
	return fmt.Sprintf("%s as %s, where the job gives %s", subject, shown(have), shown(want))
}

// settingDrift leaves analysis to analysisDrift, and passes over a setting that the servers never show.
func settingDrift(actual, wanted index.Settings) (drift []string) {
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		var have, want any
		_ = json.Unmarshal(actual[name], &have) // an absent setting stays nil
		_ = json.Unmarshal(wanted[name], &want) // it was read as JSON
		isAlike := (have == nil) == (want == nil) && covers(have, want)
		if isAlike || component.MatchString(name) || name == "index.number_of_routing_shards" {
			continue
		}
		drift = append(drift, difference("the index has the setting "+name, have, want)+rebuildChangesIt)
	}
	return drift
}

func (x *Index) fieldDrift(actual, wanted document.Mapping, prefix string) (drift []string) {
	fields, subfields := wanted.Properties(), subfieldsOf(wanted)
	maps.Copy(fields, subfields)
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		path, want, have := prefix+name, fields[name], actual.Find(name)
		if subfields[name] != nil {
			have = subfieldsOf(actual)[name]
		}
		switch {
		case have == nil && x.Record.Created && subfields[name] == nil: // the next run adds it
		case have == nil:
			drift = append(drift, fmt.Sprintf("the index does not map %s, which the job gives as %s", path, want))
		case typesDiffer(have, want):
			drift = append(drift, typeDrift(path, have, want))
		default:
			for _, option := range differingOptions(have, want) {
				subject := fmt.Sprintf("the index has the %s of %s", option, path)
				drift = append(drift, difference(subject, have[option], want[option]))
			}
			drift = append(drift, x.fieldDrift(have, want, path+".")...)
		}
	}
	return drift
}

// typesDiffer reports whether the job asks for another type than a field has. If the job gives only inner fields,
// any type that holds fields will do.
func typesDiffer(have, want document.Mapping) bool {
	if have.Type() == want.Type() {
		return false
	}
	return want["type"] != nil || (want["properties"] != nil && !holdsFields(have))
}

func typeDrift(path string, have, want document.Mapping) string {
	return fmt.Sprintf("the index maps %s as %s, where the job now gives %s", path, have.Type(), want.Type())
}

// differingOptions lists the options in want that have a different value in have.
func differingOptions(have, want document.Mapping) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(want)), func(option string) bool {
		actual := have[option]
		if actual == nil {
			actual = defaultOf(have, option)
		}
		return slices.Contains([]string{"type", "properties", "fields", "_meta"}, option) || covers(actual, want[option])
	})
}

func defaultOf(field document.Mapping, option string) any {
	if value, ok := typeDefaults[field.Type()][option]; ok {
		return value
	}
	fallback, isAnalyzer := map[string]string{"search_analyzer": "analyzer", "search_quote_analyzer": "search_analyzer"}[option]
	switch {
	case !isAnalyzer:
		return defaults[option]
	case field[fallback] != nil:
		return field[fallback]
	}
	return defaultOf(field, fallback)
}

// covers reports whether a value, as the server shows it, says all that a job's does. The server
// quotes some values and not others, makes a list of a single name, and adds options of its own.
func covers(actual, wanted any) bool {
	list, isList := actual.([]any)
	switch wanted := wanted.(type) {
	case nil:
		return true
	case map[string]any:
		have, _ := actual.(map[string]any)
		return !slices.ContainsFunc(namesIn(wanted), func(name string) bool {
			if have[name] == nil {
				return !covers(defaults[name], wanted[name])
			}
			return !covers(have[name], wanted[name])
		})
	case []any:
		if !isList && actual != nil {
			list = []any{actual}
		}
		// An index template may have added named entries, such as dynamic templates.
		if slices.ContainsFunc(wanted, func(entry any) bool { return namesIn(entry) != nil }) {
			return !slices.ContainsFunc(wanted, func(entry any) bool {
				return !slices.ContainsFunc(list, func(have any) bool { return covers(have, entry) })
			})
		}
		return slices.EqualFunc(list, wanted, covers)
	}
	if isList && len(list) == 1 {
		actual = list[0]
	}
	if actual == nil {
		actual = false
	}
	have, want := shown(actual), shown(wanted)
	a, errA := strconv.ParseFloat(have, 64)
	b, errB := strconv.ParseFloat(want, 64)
	return have == want || (errA == nil && errB == nil && a == b)
}

func shown(value any) string {
	switch value := value.(type) {
	case nil:
		return "the default"
	case string:
		return value
	}
	text, _ := json.Marshal(value, json.Deterministic(true)) // it was read from JSON
	return string(text)
}
