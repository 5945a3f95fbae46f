package twin

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// values returns those that a document has in a field.
func (doc *storedDocument) values(field string) []any {
	var value any = doc.fields
	switch field {
	case "_id":
		value = doc.ID
	case "_routing":
		value = doc.Routing
		if doc.Routing == "" {
			value = nil
		}
	default:
		for name := range strings.SplitSeq(field, ".") {
			object, _ := value.(map[string]any)
			value = object[name]
		}
	}
	if list, ok := value.([]any); ok || value == nil {
		return list
	}
	return []any{value}
}

func compareJSON(a, b any) int {
	x, isNumber := a.(float64)
	if y, bothNumbers := b.(float64); isNumber && bothNumbers {
		return cmp.Compare(x, y)
	}
	return cmp.Compare(fmt.Sprint(a), fmt.Sprint(b))
}

// matches knows the queries that package index builds, and term, after they have passed through JSON.
func (doc *storedDocument) matches(query any) bool {
	kind, options := onlyMember(query)
	switch kind {
	case "match_all":
		return true
	case "exists":
		_, field := onlyMember(options)
		return len(doc.values(field.(string))) > 0
	case "term":
		field, wanted := onlyMember(options)
		return slices.Contains(doc.values(field), wanted)
	case "terms":
		field, wanted := onlyMember(options)
		return slices.ContainsFunc(doc.values(field), func(value any) bool { return slices.Contains(wanted.([]any), value) })
	case "range":
		field, limits := onlyMember(options)
		bounds := limits.(map[string]any)
		return slices.ContainsFunc(doc.values(field), func(value any) bool {
			return (bounds["gte"] == nil || compareJSON(value, bounds["gte"]) >= 0) &&
				(bounds["lt"] == nil || compareJSON(value, bounds["lt"]) < 0) &&
				(bounds["lte"] == nil || compareJSON(value, bounds["lte"]) <= 0)
		})
	}
	clauses := options.(map[string]any)
	if should, ok := clauses["should"].([]any); ok {
		return slices.ContainsFunc(should, doc.matches)
	}
	if filters, ok := clauses["filter"].([]any); ok {
		return !slices.ContainsFunc(filters, func(filter any) bool { return !doc.matches(filter) })
	}
	return !doc.matches(clauses["must_not"])
}

func onlyMember(object any) (string, any) {
	for name, value := range object.(map[string]any) {
		return name, value
	}
	return "", nil
}
