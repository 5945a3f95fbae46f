// Package iceberg tells what has changed in an Iceberg table, from the metadata tables that Trino gives for it.
package iceberg

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"trino2es/internal/source/versioned"
)

// storageSuffix ends the name of the table that holds a materialized view's rows.
const storageSuffix = "$materialized_view_storage"

var (
	// scannedTable matches the table of a scan, such as iceberg:shop.orders$data@804219489402075763.
	scannedTable = regexp.MustCompile(`^([^:]+):(.+)\$(?:data|materialized_view_storage)@(-?\d+)`)
	// scannedColumn matches a column of such a scan: its symbol, unless only a constraint reads it, and its field id,
	// name and type.
	scannedColumn = regexp.MustCompile(`^(?:(.+?) := )?(\d+):([^:]+):(.+)$`)
)

// ParseScan reads a scan in a query's plan, and reports whether it is of an Iceberg table with a snapshot.
func ParseScan(table string, details []string) (versioned.Scan, bool) {
	parts := scannedTable.FindStringSubmatch(table)
	if parts == nil {
		return versioned.Scan{}, false
	}
	scan := versioned.Scan{Table: parts[1] + "." + parts[2], Version: parts[3], Symbols: map[string]versioned.Column{}}
	for _, detail := range details {
		match := scannedColumn.FindStringSubmatch(detail)
		if match == nil {
			continue
		}
		column := versioned.Column{ID: match[2], Name: match[3], TypeName: match[4]}
		scan.Columns = append(scan.Columns, column)
		if symbol := match[1]; symbol != "" {
			scan.Symbols[symbol] = column
		}
	}
	return scan, true
}

// Table is one Iceberg table. Its versions are the ids of its snapshots.
type Table struct {
	trino versioned.Trino
	name  string
}

// NewTable takes a name as catalog.schema.table.
func NewTable(trino versioned.Trino, name string) Table { return Table{trino: trino, name: name} }

// Gives says what every Iceberg table tells of itself.
func Gives() versioned.Gives {
	return versioned.Gives{Version: "its snapshots", Changes: "the rows that differ between them"}
}

// Current returns SQL for the table.
func (t Table) Current() string { return t.sql("") }

// At returns SQL for the table as of a snapshot.
func (t Table) At(snapshot string) (string, error) {
	if view, ok := strings.CutSuffix(t.name, storageSuffix); ok {
		return "", fmt.Errorf("Trino does not give earlier contents of the materialized view %s", view)
	}
	if _, err := strconv.ParseInt(snapshot, 10, 64); err != nil {
		return "", fmt.Errorf("the query reads %s at more than one snapshot", t.name)
	}
	return t.sql("") + " FOR VERSION AS OF " + snapshot, nil
}

// sql names the table, or with a suffix one of its metadata tables.
func (t Table) sql(suffix string) string { return versioned.SQLName(t.name, suffix) }

// unreadable explains why a query of the metadata failed.
func (t Table) unreadable(err error) error {
	if view, ok := strings.CutSuffix(t.name, storageSuffix); ok {
		return fmt.Errorf("Trino does not give the history of the materialized view %s (%w)", view, err)
	}
	return fmt.Errorf("the metadata of %s cannot be read (%w)", t.name, err)
}
