// Package versioned has what package source and the package for each kind of table pass to each other.
package versioned

import (
	"regexp"
	"strconv"

	"trino2es/internal/sqltype"
)

// Scan is one read of a table in a query's plan.
type Scan struct {
	// Table is catalog.schema.table.
	Table   string
	Version string
	// Columns are all that decide what the scan gives, with those that only a constraint on partitions reads.
	Columns []Column
	// Symbols gives the column behind each of the plan's symbols.
	Symbols map[string]Column
}

// Column is a table's column, as a plan prints it.
type Column struct{ ID, Name, TypeName string }

// typeArguments matches a type's precision and scale.
var typeArguments = regexp.MustCompile(`\((\d+)(?:, ?(\d+))?\)`)

// Type is exact only for a type that is not nested.
func (c Column) Type() sqltype.Type {
	t := sqltype.Type{Kind: sqltype.Kind(typeArguments.ReplaceAllString(c.TypeName, ""))}
	if numbers := typeArguments.FindStringSubmatch(c.TypeName); numbers != nil {
		t.Precision, _ = strconv.Atoi(numbers[1])
		t.Scale, _ = strconv.Atoi(numbers[2]) // zero if there is none
	}
	return t
}

// History is three versions of a table: at the start of the last run, at its end, and now.
type History struct{ From, To, Now string }

// Changes says where to look for the rows that have changed in a table.
type Changes struct {
	// Versions are those that documents may have been made from, and last the current one.
	Versions []string
	// Rows is about how many the table has. It is zero if that is not known.
	Rows int64
	// Files is nil unless the files that differ between the versions are known.
	Files *Files
}

// Files are those that differ between some versions of a table, each of which came from the one before.
type Files struct {
	// Column is SQL for the hidden column that names a row's file.
	Column string
	// Among returns a condition that holds of every such file, given SQL for a file's name.
	Among func(file string) string
	// Rows counts those that were added or removed.
	Rows int64
	// OnlyAdded means that rows were added, and none removed.
	OnlyAdded bool
	// Thinned means that files which remain have lost rows. A file never gains any.
	Thinned bool
}
