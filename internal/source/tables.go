package source

import (
	"context"
	"fmt"
	"strings"

	"trino2es/internal/run"
	"trino2es/internal/source/iceberg"
	"trino2es/internal/source/versioned"
)

// versionedTable is a table whose commits can be followed. Each kind of table has a package that implements it.
type versionedTable interface {
	// Schema identifies the columns that a query reads. It changes when one is dropped and added again.
	Schema(ctx context.Context, read []versioned.Column) ([]string, error)
	// CheckNested fails unless the fields of the table's rows were, at some versions, those that it has now.
	CheckNested(ctx context.Context, versions []string) error
	// Current returns SQL for the table, with the columns that it has now.
	Current() string
	// At returns SQL for the table as of a version.
	At(version string) (string, error)
	// Changes says where to look for changed rows. It returns nil if there are none, and fails if that cannot be told.
	Changes(ctx context.Context, history versioned.History) (*versioned.Changes, error)
	// Descends reports whether the current version is known to have come from an earlier one by commits alone.
	Descends(ctx context.Context, earlier, current string) (bool, error)
}

// parseScan reads a scan in a query's plan. It fails if the table is of no kind that has versions.
func parseScan(table string, details []string) (versioned.Scan, error) {
	if scan, ok := iceberg.ParseScan(table, details); ok {
		return scan, nil
	}
	name, _, _ := strings.Cut(table, " ")
	name = run.Clip(strings.ReplaceAll(name, ":", "."), 100)
	return versioned.Scan{}, fmt.Errorf("%s is not an Iceberg table with a snapshot", name)
}

// table returns a table that parseScan has named.
func (c *Client) table(name string) versionedTable { return iceberg.NewTable(c.trino, name) }

// schemas identifies the columns that a query reads of each table.
func (c *Client) schemas(ctx context.Context, read map[string][]versioned.Column) (map[string][]string, error) {
	schemas := map[string][]string{}
	for name, columns := range read {
		schema, err := c.table(name).Schema(ctx, columns)
		if err != nil {
			return nil, err
		}
		schemas[name] = schema
	}
	return schemas, nil
}
