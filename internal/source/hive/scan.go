package hive

import (
	"cmp"
	"regexp"
	"strings"

	"trino2es/internal/source/versioned"
)

var (
	// scannedTable matches the table of a scan, such as hive:shop:orders, and what may follow its name.
	scannedTable = regexp.MustCompile(`^([^:]+):([^:]+):(.+?)(?: constraint on \[.*| buckets=\d+.*)?$`)
	// scannedColumn matches a column of such a scan: its symbol, unless only a constraint reads it, and its name, type and role.
	scannedColumn = regexp.MustCompile(`^(?:(.+?) := )?([^:]+):([a-z].*):(REGULAR|PARTITION_KEY|SYNTHESIZED)$`)
)

// trinoTypes has the types that Hive calls otherwise. A timestamp's precision is the session's, and at most this.
var trinoTypes = map[string]string{
	"string": "varchar", "int": "integer", "float": "real", "binary": "varbinary", "timestamp": "timestamp(9)",
}

// ParseScan reads a scan of a Hive catalog in a query's plan, and reports whether it is of a table.
func ParseScan(table string, details []string) (versioned.Scan, bool) {
	parts := scannedTable.FindStringSubmatch(table)
	if parts == nil {
		return versioned.Scan{}, false
	}
	scan := versioned.Scan{Table: strings.Join(parts[1:], "."), Symbols: map[string]versioned.Column{}}
	for _, detail := range details {
		match := scannedColumn.FindStringSubmatch(detail)
		if match == nil {
			continue
		}
		symbol, name, hiveType, role := match[1], match[2], match[3], match[4]
		column := versioned.Column{Name: name, TypeName: cmp.Or(trinoTypes[hiveType], hiveType), Partition: role == "PARTITION_KEY"}
		if whole, _, isField := strings.Cut(name, "#"); isField && role == "REGULAR" {
			column = versioned.Column{Name: whole, TypeName: "struct"}
			symbol = ""
		}
		scan.Columns = append(scan.Columns, column)
		if symbol != "" && role != "SYNTHESIZED" {
			scan.Symbols[symbol] = column
		}
	}
	return scan, true
}
