package iceberg

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"trino2es/internal/source/statement"
	"trino2es/internal/source/versioned"
)

// schemaInPlan matches an Iceberg table's schema in a query's details. Its place there differs between versions of Trino.
var schemaInPlan = regexp.MustCompile(`"tableSchemaJson"\s*:\s*("(?:[^"\\]|\\.)*")`)

// Schema identifies the columns that a query reads. A column or a field that is dropped and added again keeps its
// name and its type, but gets a new id. Indices store a digest of the result, so its form must stay.
func (t Table) Schema(ctx context.Context, read []versioned.Column) (schema []string, err error) {
	hasRows := false
	for _, column := range read {
		schema = append(schema, fmt.Sprintf("{%s %s %s}", column.ID, column.Name, column.TypeName))
		hasRows = hasRows || strings.Contains(column.TypeName, "row(")
	}
	// Only a new definition changes the columns of a materialized view.
	if hasRows && !strings.HasSuffix(t.name, storageSuffix) {
		nested, err := t.nestedTypes(ctx)
		if err != nil {
			return nil, fmt.Errorf("the ids of the row fields of %s cannot be read (%w)", t.name, err)
		}
		schema = append(schema, nested...)
	}
	slices.Sort(schema)
	return schema, nil
}

// nestedTypes returns the types of the table's nested columns, with the ids of their fields. Trino shows those only
// in the details of a query that scans the table. This one matches no file, and ends at once with its constant row.
func (t Table) nestedTypes(ctx context.Context) (types []string, err error) {
	sql := "SELECT 1 UNION ALL SELECT 1 FROM " + t.sql("") + ` WHERE "$path" = '' LIMIT 1`
	err = t.trino.Inspect(ctx, sql, func(details []byte) error {
		// A row filter may scan further tables.
		matches := schemaInPlan.FindAllSubmatch(details, -1)
		if len(matches) == 0 {
			return statement.ErrForgotten
		}
		for _, match := range matches {
			nested, err := nestedTypesIn(match[1])
			if err != nil {
				return err
			}
			types = append(types, nested...)
		}
		return nil
	})
	return types, err
}

// nestedTypesIn takes a schema's JSON as a JSON string.
func nestedTypesIn(quoted []byte) (types []string, err error) {
	var text string
	if err := json.Unmarshal(quoted, &text); err != nil {
		return nil, err
	}
	var schema struct {
		Fields []struct {
			Type jsontext.Value `json:"type"`
		} `json:"fields"`
	}
	err = json.Unmarshal([]byte(text), &schema)
	for _, column := range schema.Fields {
		if column.Type.Kind() == '{' {
			types = append(types, string(column.Type))
		}
	}
	return types, err
}
