// Package hive knows a Hive table by its definition and its files, and its changes by the partitions that differ.
package hive

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"trino2es/internal/run"
	"trino2es/internal/source/partitions"
	"trino2es/internal/source/statement"
	"trino2es/internal/source/versioned"
)

// ErrUnlisted means that a table's files do not say what its rows are.
var ErrUnlisted = errors.New("its files do not identify its rows")

var (
	// unlistedProperty matches a property of a table whose rows depend on more than its files and its definition: on
	// the transactions that the metastore knows, or on a schema that is kept elsewhere.
	unlistedProperty    = regexp.MustCompile(`(?m)^\s+(transactional = true|avro_schema_url)`)
	partitionedProperty = regexp.MustCompile(`(?m)^\s+partitioned_by = `)
)

// Table is one Hive table, as a query reads it. A version is a digest of its definition, a space, and a listing.
type Table struct {
	trino     versioned.Trino
	name      string
	explainIO ExplainIO
}

// NewTable takes a name as catalog.schema.table.
func NewTable(trino versioned.Trino, name string, explainIO ExplainIO) Table {
	return Table{trino: trino, name: name, explainIO: explainIO}
}

// Version lists the files of the partitions that the query reads.
func (t Table) Version(ctx context.Context, read []versioned.Column) (string, error) {
	definition, err := t.definition(ctx)
	if err != nil {
		return "", err
	}
	columns := partitionColumns(read)
	from := versioned.SQLName(t.name, "")
	switch {
	case len(columns) > 0:
		condition, err := t.partitionsRead(ctx, columns)
		if err != nil {
			return "", err
		}
		from += " WHERE " + condition
	case partitionedProperty.MatchString(definition): // a plan need not print the partition columns that the query does not use
		columns = []versioned.Column{{Name: "$partition"}}
	}
	if err := t.requireUnmasked(ctx, columns); err != nil {
		return "", err
	}
	listing, err := partitions.List(ctx, t.trino, from, columns)
	if err != nil {
		return "", fmt.Errorf("the files of %s cannot be listed (%w)", t.name, err)
	}
	return run.Digest(definition) + " " + listing, nil
}

func partitionColumns(read []versioned.Column) []versioned.Column {
	return slices.DeleteFunc(slices.Clone(read), func(column versioned.Column) bool { return !column.Partition })
}

// definition returns the table's columns, format and properties, which decide what rows its files give.
func (t Table) definition(ctx context.Context) (definition string, err error) {
	err = t.trino.Query(ctx, "SHOW CREATE TABLE "+versioned.SQLName(t.name, ""), func(values []any) error {
		definition, _ = values[0].(string)
		return nil
	})
	if statement.Refused(err) {
		return "", fmt.Errorf("Trino refuses SHOW CREATE TABLE %s, so %w (%w)", t.name, ErrUnlisted, err)
	}
	if err != nil {
		return "", err
	}
	if property := unlistedProperty.FindStringSubmatch(definition); property != nil {
		return "", fmt.Errorf("%s has %s, so %w", t.name, property[1], ErrUnlisted)
	}
	return definition, nil
}

// Changes returns the partitions that are not the same in all three versions.
func (t Table) Changes(_ context.Context, history versioned.History) (*versioned.Changes, error) {
	var definitions, listings []string
	for _, version := range []string{history.From, history.To, history.Now} {
		definition, listing, _ := strings.Cut(version, " ")
		definitions = append(definitions, definition)
		listings = append(listings, listing)
	}
	if len(slices.Compact(definitions)) > 1 {
		return nil, errors.New("its definition is not what it was")
	}
	differing, err := partitions.Differing(listings...)
	if differing == nil {
		return nil, err
	}
	return &versioned.Changes{Partitions: differing}, nil
}

// Gives names the partition columns by which changes can be traced.
func (t Table) Gives(ctx context.Context) (versioned.Gives, error) {
	var columns []versioned.Column
	err := t.trino.Query(ctx, "SHOW COLUMNS FROM "+versioned.SQLName(t.name, ""), func(values []any) error {
		name, _ := values[0].(string)
		typeName, _ := values[1].(string)
		columns = append(columns, versioned.Column{Name: name, TypeName: typeName, Partition: values[2] == "partition key"})
		return nil
	})
	gives := versioned.Gives{Version: "its files"}
	for _, column := range partitions.Usable(partitionColumns(columns)) {
		gives.Changes = "the partitions that differ"
		gives.Only = append(gives.Only, column.Name)
	}
	return gives, err
}
