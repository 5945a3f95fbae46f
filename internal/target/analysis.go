package target

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"maps"
	"slices"
	"strings"

	"trino2es/internal/document"
	"trino2es/internal/index"
	"trino2es/internal/job"
)

// componentsIn returns the options of each analyzer, filter or the like, by names such as "analyzer names".
func componentsIn(settings index.Settings) map[string]map[string]any {
	components := map[string]map[string]any{}
	for setting, text := range settings {
		prefix := component.FindString(setting)
		if prefix == "" || text.Kind() == 'n' {
			continue
		}
		words := strings.Split(strings.TrimSuffix(prefix, "."), ".")
		name := strings.Join(words[len(words)-2:], " ")
		if components[name] == nil {
			components[name] = map[string]any{}
		}
		var value any
		_ = json.Unmarshal(text, &value, jsontext.AllowDuplicateNames(true)) // it was read as JSON
		components[name][strings.TrimPrefix(setting, prefix)] = value
	}
	return components
}

func analysisDrift(actual, wanted index.Settings) (drift []string) {
	have, want := componentsIn(actual), componentsIn(wanted)
	for _, name := range slices.Sorted(maps.Keys(want)) {
		switch {
		case have[name] == nil:
			drift = append(drift, "the index lacks the job's "+name)
		case !covers(have[name], want[name]) || !covers(want[name], have[name]):
			drift = append(drift, difference("the index has the "+name, have[name], want[name]))
		}
	}
	return drift
}

// checkAnalysis refuses new fields that need a part of the job's analysis which the index lacks.
func (x *Index) checkAnalysis(missing document.Mapping, wanted index.Settings) error {
	have, want := componentsIn(x.Settings), componentsIn(wanted)
	fields := maps.Collect(fieldsOf(missing))
	for _, path := range slices.Sorted(maps.Keys(fields)) {
		for _, option := range []string{"analyzer", "search_analyzer", "search_quote_analyzer", "normalizer", "similarity"} {
			name := option[strings.LastIndex(option, "_")+1:] + " " + shown(fields[path][option])
			if want[name] != nil && have[name] == nil {
				return job.Mistakef("mappings", "the new field %s needs the job's %s, which the index lacks%s",
					path, name, rebuildChangesIt)
			}
		}
	}
	return nil
}
