package iceberg

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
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
		nested, err := t.nestedTypes(ctx, t.sql(""))
		if err != nil {
			return nil, fmt.Errorf("the ids of the row fields of %s cannot be read (%w)", t.name, err)
		}
		schema = append(schema, nested...)
	}
	slices.Sort(schema)
	return schema, nil
}

// CheckNested fails unless the fields of the table's rows had, at some snapshots, the ids that they have now. An earlier
// snapshot is read by its own schema, in which a field's name may stand for one that has been dropped since.
func (t Table) CheckNested(ctx context.Context, snapshots []string) error {
	now, err := t.nestedTypes(ctx, t.sql(""))
	if err != nil {
		return err
	}
	for _, snapshot := range snapshots {
		table, err := t.At(snapshot)
		if err != nil {
			return err
		}
		then, err := t.nestedTypes(ctx, table)
		if err != nil {
			return err
		}
		if !slices.Equal(then, now) {
			return errors.New("the fields of its rows have changed since an earlier snapshot")
		}
	}
	return nil
}

// nestedTypes returns the types of the table's nested columns, with the ids of their fields. Trino shows those only
// in the details of a query that scans the table. This one matches no file, and ends at once with its constant row.
func (t Table) nestedTypes(ctx context.Context, table string) (types []string, err error) {
	sql := "SELECT 1 UNION ALL SELECT 1 FROM " + table + ` WHERE "$path" = '' LIMIT 1`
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
