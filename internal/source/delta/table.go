// Package delta tells what has changed in a Delta Lake table. It needs no time travel, which Trino has only from 445.
package delta

import (
	"context"
	"regexp"

	"trino2es/internal/source/partitions"
	"trino2es/internal/source/versioned"
)

var (
	// scannedTable matches the table of a scan, such as delta:shop.orders.
	scannedTable = regexp.MustCompile(`^([^:]+):(.+\.[^.]+)$`)
	// scannedColumn matches a column of such a scan: its symbol, unless only a constraint reads it, its name in the
	// files, its type and its role. A name with # is that of a field of a row.
	scannedColumn = regexp.MustCompile(`^(?:(.+?) := )?([^:#]+):([^:]+):(REGULAR|PARTITION_KEY)$`)
)

// ParseScan reads a scan of a Delta catalog in a query's plan. The columns have the names that they have in the files.
func ParseScan(table string, details []string) (versioned.Scan, bool) {
	parts := scannedTable.FindStringSubmatch(table)
	if parts == nil {
		return versioned.Scan{}, false
	}
	scan := versioned.Scan{Table: parts[1] + "." + parts[2], Symbols: map[string]versioned.Column{}}
	for _, detail := range details {
		match := scannedColumn.FindStringSubmatch(detail)
		if match == nil {
			continue
		}
		column := versioned.Column{Name: match[2], TypeName: match[3], Partition: match[4] == "PARTITION_KEY"}
		scan.Columns = append(scan.Columns, column)
		if symbol := match[1]; symbol != "" {
			scan.Symbols[symbol] = column
		}
	}
	return scan, true
}

// Table is one Delta table.
type Table struct {
	trino versioned.Trino
	name  string
}

// NewTable takes a name as catalog.schema.table.
func NewTable(trino versioned.Trino, name string) Table { return Table{trino: trino, name: name} }

func (t Table) sql(suffix string) string { return versioned.SQLName(t.name, suffix) }

// List describes the table's partitions. It returns nothing if the table has none that changes can be traced by.
func (t Table) List(ctx context.Context) (string, error) {
	now, err := t.snapshot(ctx)
	if err != nil || len(now.partitionColumns()) == 0 {
		return "", err
	}
	return partitions.List(ctx, t.trino, t.sql(""), now.partitionColumns())
}

// Names gives each column's name by the one that it has in the files. It returns nil if those are the same.
func (t Table) Names(ctx context.Context, current string) (map[string]string, error) {
	v, err := parseVersion(current)
	if err != nil || !v.mapsColumns {
		return nil, err
	}
	now, err := t.snapshot(ctx)
	if err != nil {
		return nil, err
	}
	names := map[string]string{}
	for _, column := range now.columns {
		names[column.Metadata.PhysicalName] = column.Name
	}
	return names, nil
}

// Gives says what the table tells of itself.
func (t Table) Gives(ctx context.Context) (versioned.Gives, error) {
	gives := versioned.Gives{Version: "its commits", Changes: "its change feed"}
	now, err := t.snapshot(ctx)
	if err != nil || now.hasChangeFeed() {
		return gives, err
	}
	gives.Changes = "the files that appends add"
	gives.Advice = "turn on the table's change feed, with the property delta.enableChangeDataFeed"
	gives.Only = []string{}
	for _, column := range now.partitionColumns() {
		gives.Only = append(gives.Only, column.Name)
	}
	if len(gives.Only) > 0 {
		gives.Changes += ", and otherwise the partitions that differ"
	}
	return gives, nil
}
