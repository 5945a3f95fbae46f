package target

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"trino2es/internal/document"
	"trino2es/internal/index"
)

// jsonKinds gives, for a derived type, the name that dynamic templates have for its values.
var jsonKinds = map[string]string{
	"keyword": "string", "ip": "string", "byte": "long", "short": "long", "integer": "long", "float": "double",
}

// dynamicField returns the mapping that the first of the dynamic templates to match gives a field,
// or nil. The server would apply them only to a field with no mapping, at its first value.
func dynamicField(templates []any, path string, derived document.Mapping) document.Mapping {
	kind := derived.Type()
	name := path[strings.LastIndex(path, ".")+1:]
	if other, ok := jsonKinds[kind]; ok {
		kind = other
	}
	isInside := func(pattern string) bool { return strings.HasPrefix(pattern, path+".") }
	keysMapped := false
	for _, named := range templates {
		rules, _ := named.(map[string]any)
		for _, rule := range rules {
			rule, _ := rule.(map[string]any)
			// Skip a template with no mapping: it makes a runtime field, which would leave the column unindexed.
			if given, ok := rule["mapping"].(map[string]any); ok && applies(rule, path, name, kind) {
				return filledIn(given, name, kind, derived)
			}
			keysMapped = keysMapped || slices.ContainsFunc(textsOf(rule["path_match"]), isInside)
		}
	}
	// A template for the keys of a map or of JSON shows that they are to be searched.
	if keysMapped && kindOf(derived) == "object" {
		return document.Mapping{"type": "object"}
	}
	return nil
}

func applies(rule map[string]any, path, name, kind string) bool {
	fits := func(patterns []string, text string) bool {
		if rule["match_pattern"] != "regex" {
			return index.Matches(patterns, text)
		}
		return slices.ContainsFunc(patterns, func(pattern string) bool {
			matched, _ := regexp.MatchString(`^(?:`+pattern+`)$`, text) // a pattern that Go cannot compile matches nothing
			return matched
		})
	}
	conditions := 0
	narrow := false
	for _, c := range []struct {
		match, unmatch, text string
		fits                 func([]string, string) bool
	}{
		{"match", "unmatch", name, fits},
		{"path_match", "path_unmatch", path, fits},
		{"match_mapping_type", "unmatch_mapping_type", kind, index.Matches},
	} {
		wanted := textsOf(rule[c.match])
		if (wanted != nil && !c.fits(wanted, c.text)) || c.fits(textsOf(rule[c.unmatch]), c.text) {
			return false
		}
		conditions += len(wanted)
		narrow = narrow || (wanted != nil && !slices.Contains(wanted, "*"))
	}
	if kind == "object" { // a template that matches every field has options that suit no object
		return narrow
	}
	// A template with no condition applies only when a bulk request names it.
	return conditions > 0 || rule["unmatch_mapping_type"] != nil
}

// textsOf reads an option that is one value or a list of them.
func textsOf(option any) (texts []string) {
	list, isList := option.([]any)
	if !isList && option != nil {
		list = []any{option}
	}
	for _, value := range list {
		texts = append(texts, fmt.Sprintf("%v", value))
	}
	return texts
}

// filledIn replaces a dynamic template's placeholders. If the template leaves the type open, the field gets the
// column's type. A string gets text instead: the server would guess that, so the template's options suit it.
func filledIn(given document.Mapping, name, kind string, derived document.Mapping) (field document.Mapping) {
	open := derived.Type()
	if kind == "string" {
		open = "text"
	}
	quoted, _ := jsontext.AppendQuote(nil, name) // it replaces bytes that are not UTF-8
	inner := string(quoted[1 : len(quoted)-1])
	placeholders := strings.NewReplacer(
		`"type":"{dynamic_type}"`, `"type":"`+open+`"`,
		"{dynamic_type}", kind,
		"{name}", inner,
	)
	text := placeholders.Replace(given.String())
	_ = json.Unmarshal([]byte(text), &field) // only the insides of strings have changed
	return merged(document.Mapping{"type": open}, field)
}
