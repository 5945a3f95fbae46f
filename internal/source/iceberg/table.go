// Package iceberg tells what has changed in an Iceberg table, from the metadata tables that Trino gives for it.
package iceberg

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	"trino2es/internal/source/statement"
	"trino2es/internal/source/versioned"
	"trino2es/internal/sqltype"
)

// storageSuffix ends the name of the table that holds a materialized view's rows.
const storageSuffix = "$materialized_view_storage"

var (
	// scannedTable matches the table of a scan, such as iceberg:shop.orders$data@804219489402075763.
	scannedTable = regexp.MustCompile(`^([^:]+):(.+)\$(?:data|materialized_view_storage)@(-?\d+)`)
	// scannedColumn matches a column of such a scan, with its field id, name and type.
	scannedColumn = regexp.MustCompile(`^.+? := (\d+):([^:]+):(.+)$`)
)

// ParseScan reads a scan in a query's plan, and reports whether it is of an Iceberg table with a snapshot.
func ParseScan(table string, details []string) (versioned.Scan, bool) {
	parts := scannedTable.FindStringSubmatch(table)
	if parts == nil {
		return versioned.Scan{}, false
	}
	scan := versioned.Scan{Table: parts[1] + "." + parts[2], Version: parts[3]}
	for _, detail := range details {
		if column := scannedColumn.FindStringSubmatch(detail); column != nil {
			scan.Columns = append(scan.Columns, versioned.Column{ID: column[1], Name: column[2], TypeName: column[3]})
		}
	}
	return scan, true
}

// Trino runs SQL, as statement.Client does.
type Trino interface {
	Query(ctx context.Context, sql string, each func(values []any) error) error
	Inspect(ctx context.Context, sql string, read func(details []byte) error) error
}

// Table is one Iceberg table. Its versions are the ids of its snapshots.
type Table struct {
	trino    Trino
	name     string
	boundSQL func(x string, t sqltype.Type) string
}

// NewTable takes a name as catalog.schema.table. boundSQL converts a value to text that sqltype.ParsePoint reads.
func NewTable(trino Trino, name string, boundSQL func(x string, t sqltype.Type) string) Table {
	return Table{trino: trino, name: name, boundSQL: boundSQL}
}

// CheckHistory fails if Trino will not list the table's snapshots and their files.
func (t Table) CheckHistory(ctx context.Context) error {
	sql := fmt.Sprintf("SELECT count(data_file) FROM %s WHERE EXISTS (SELECT 1 FROM %s)", t.sql("$entries"), t.sql("$snapshots"))
	if err := t.trino.Query(ctx, sql, statement.Discard); err != nil {
		return t.unreadable(err)
	}
	return nil
}

// sql names the table, or with a suffix one of its metadata tables. A schema's name may have dots.
func (t Table) sql(suffix string) string {
	catalog, rest, _ := strings.Cut(t.name, ".")
	dot := strings.LastIndex(rest, ".")
	schema, table := rest[:max(dot, 0)], rest[dot+1:]
	return sqltype.QuoteName(catalog) + "." + sqltype.QuoteName(schema) + "." + sqltype.QuoteName(table+suffix)
}

// unreadable explains why a query of the metadata failed.
func (t Table) unreadable(err error) error {
	if view, ok := strings.CutSuffix(t.name, storageSuffix); ok {
		return fmt.Errorf("Trino does not give the history of the materialized view %s", view)
	}
	if statement.FailedWith(err, "TABLE_NOT_FOUND") {
		return fmt.Errorf("this Trino does not list the files of the commits to %s, as version 476 does", t.name)
	}
	return fmt.Errorf("the metadata of %s cannot be read (%w)", t.name, err)
}
