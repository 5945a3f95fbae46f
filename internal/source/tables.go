package source

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"trino2es/internal/run"
	"trino2es/internal/source/iceberg"
	"trino2es/internal/source/versioned"
)

// versionedTable is a table whose changes can be followed: one of Iceberg, or a liveTable.
type versionedTable interface {
	// Current returns SQL for the table, with the columns that it has now.
	Current() string
	// At returns SQL for the table as of a version.
	At(version string) (string, error)
	// Changes says where to look for changed rows. It returns nil if there are none, and fails if that cannot be told.
	Changes(ctx context.Context, history versioned.History) (*versioned.Changes, error)
}

// table returns the table that has some version.
func (c *Client) table(name, version string) versionedTable {
	if k := kindOfVersion(version); k != "" {
		return c.openLive(k, name)
	}
	return iceberg.NewTable(c.trino, name)
}

// parseScan reads a scan in a query's plan. It fails unless the plan shows its version, as it does only for Iceberg.
func parseScan(table string, details []string) (versioned.Scan, error) {
	if scan, ok := iceberg.ParseScan(table, details); ok {
		return scan, nil
	}
	return versioned.Scan{}, fmt.Errorf("%s is not an Iceberg table with a snapshot", otherScan{table: table}.name())
}

// otherScan is one that parseScan does not read, as the plan prints it.
type otherScan struct {
	table   string
	details []string
}

// name is for messages.
func (s otherScan) name() string {
	name, _, _ := strings.Cut(s.table, " ")
	return run.Clip(strings.ReplaceAll(name, ":", "."), 100)
}

// columnWithRole matches a column of a scan as the connectors of Delta and Hive print it.
var columnWithRole = regexp.MustCompile(`:(REGULAR|PARTITION_KEY|SYNTHESIZED)$`)

// mayBeDeltaOrHive is false if the scan prints columns, and none as those connectors do.
func (s otherScan) mayBeDeltaOrHive() bool {
	printsColumns := slices.ContainsFunc(s.details, func(detail string) bool { return strings.Contains(detail, " := ") })
	return !printsColumns || slices.ContainsFunc(s.details, columnWithRole.MatchString)
}

// errOnlyChecksums is for a query whose every table would need one. To take them costs as much as to compare its rows.
func (s otherScan) errOnlyChecksums() error {
	return fmt.Errorf("%s is not an Iceberg, Delta or Hive table", s.name())
}

// schemas identifies the columns that a query reads of each Iceberg table.
func (c *Client) schemas(ctx context.Context, read map[string][]versioned.Column) (map[string][]string, error) {
	schemas := map[string][]string{}
	for name, columns := range read {
		schema, err := iceberg.NewTable(c.trino, name).Schema(ctx, columns)
		if err != nil {
			return nil, err
		}
		schemas[name] = schema
	}
	return schemas, nil
}
