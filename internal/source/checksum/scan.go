package checksum

import (
	"regexp"
	"strings"

	"trino2es/internal/source/versioned"
)

var (
	// scannedTable matches a scan of one table by a JDBC connector: its name in Trino and in the database, such as
	// postgresql:shop.regions shop.Regions. A scan that joins or aggregates in the database is printed as Query[...].
	scannedTable = regexp.MustCompile(`^([^:\s]+):([^\s.\[]+\.[^\s.\[]+) \S+(?: (?:constraint on |constraints=|columns=).*)?$`)
	// scannedColumn matches a column of such a scan: its symbol, its name in the database, and its type in Trino and there.
	scannedColumn = regexp.MustCompile(`^(.+?) := (\w+):([a-z][a-z0-9(), ]*):[^:]+$`)
)

// ParseScan reads a scan in a query's plan, and reports whether it is known to give the rows of one table, or those of
// them that meet a condition.
func ParseScan(table string, details []string) (versioned.Scan, bool) {
	parts := scannedTable.FindStringSubmatch(table)
	if parts == nil || strings.Contains(table, " limit=") {
		return versioned.Scan{}, false
	}
	scan := versioned.Scan{Table: parts[1] + "." + parts[2], Symbols: map[string]versioned.Column{}}
	for _, detail := range details {
		if match := scannedColumn.FindStringSubmatch(detail); match != nil {
			column := versioned.Column{Name: strings.ToLower(match[2]), TypeName: match[3]}
			scan.Columns = append(scan.Columns, column)
			scan.Symbols[match[1]] = column
		}
	}
	return scan, true
}
