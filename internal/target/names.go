package target

import (
	"maps"
	"slices"
	"strings"

	"trino2es/internal/document"
	"trino2es/internal/job"
)

// checkCase refuses a column whose name differs only in case from a field that someone mapped, and that no column
// fills. Most catalogs give names in lower case, and the column would become a second field. live may be nil.
func (sp spec) checkCase(mapping, own document.Mapping, live *Index, in ingest) error {
	written := maps.Collect(fieldsOf(sp.Encoder.Derived()))
	unfilled := map[string]string{}
	for path := range fieldsOf(overlay(mapping, own)) {
		isLeftOver := live != nil && live.Record.Derived[path] != "" && own.Find(path) == nil
		if written[path] == nil && !isLeftOver && mapping.Find(path).Type() != "alias" {
			unfilled[strings.ToLower(path)] = max(path, unfilled[strings.ToLower(path)])
		}
	}
	for _, path := range slices.Sorted(maps.Keys(written)) {
		meant := unfilled[strings.ToLower(path)]
		if meant == "" || own.Find(path) != nil || in.reshapes(path) || in.reshapes(meant) {
			continue
		}
		// A column that was renamed to suit its field leaves its former field behind.
		wasRenamed := live != nil && live.Mapping.Find(path) != nil && own.Find(meant) == nil && path != strings.ToLower(path)
		if wasRenamed {
			continue
		}
		name := `"` + strings.ReplaceAll(meant[strings.LastIndex(meant, ".")+1:], `"`, `""`) + `"`
		advice := "select it AS " + name
		if column, _, inner := strings.Cut(path, "."); inner && written[column] != nil {
			advice = "CAST its row to one with the field " + name
		}
		return job.Mistakef("query", "has %s where the mapping has %s, which would stay empty, as fields' names differ by case "+
			"and most catalogs give names in lower case; %s, or add %[1]s to mappings if both are meant", path, meant, advice)
	}
	return nil
}
