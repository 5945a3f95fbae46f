package target

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"trino2es/internal/index"
	"trino2es/internal/run"
)

// lenientFields lists the fields that drop a malformed value and keep the document, though the job did not ask for it.
func (sp spec) lenientFields(definition index.Definition, own index.Definition) (paths []string) {
	const setting, option = "index.mapping.ignore_malformed", "ignore_malformed"
	byDefault := definition.Settings.Text(setting) == "true" || definition.Settings.Text("index.mode") == "logsdb"
	byDefault = byDefault && own.Settings.Text(setting) != "true"
	for leaf := range sp.Encoder.Leaves(definition.Mapping) {
		// A row may be one field, as a point is.
		path := leaf.Path
		for definition.Mapping.Find(path) == nil && strings.Contains(path, ".") {
			path = path[:strings.LastIndex(path, ".")]
		}
		field := definition.Mapping.Find(path)
		isLenient := shown(field[option]) == "true" || (field[option] == nil && byDefault)
		isParsed := !slices.Contains([]string{"keyword", "text", "object", "nested"}, field.Type())
		isAsked := shown(askedFor(own.Mapping, leaf)[option]) == "true" || shown(own.Mapping.Find(path)[option]) == "true"
		if isLenient && isParsed && !isAsked {
			paths = append(paths, path)
		}
	}
	return slices.Compact(paths)
}

// Ignored describes those of some fields in which the server has dropped values from the documents that ours finds.
func Ignored(ctx context.Context, documents Documents, ours index.Query, fields []string) (flaws []string, err error) {
	if len(fields) == 0 {
		return nil, nil
	}
	count, err := documents.Count(ctx, index.All(ours, index.In("_ignored", fields...)))
	switch {
	case err != nil || count == 0:
		return nil, err
	case len(fields) == 1:
		flaw := fmt.Sprintf("documents in which ignore_malformed hides the value of %s from searches: %s; "+
			"mend the values in the query, give the field another type in mappings and run `trino2es backfill --rebuild`, "+
			"or give it ignore_malformed there to accept this", fields[0], run.Number(count))
		return []string{flaw}, nil
	}
	for half := range slices.Chunk(fields, (len(fields)+1)/2) {
		found, err := Ignored(ctx, documents, ours, half)
		if err != nil {
			return nil, err
		}
		flaws = append(flaws, found...)
	}
	return shortened(flaws), nil
}
