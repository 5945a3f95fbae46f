// Package versioned has what package source and the package for each kind of table pass to each other.
package versioned

import (
	"context"
	"regexp"
	"strconv"
	"strings"

	"trino2es/internal/sqltype"
)

// Trino runs SQL, as statement.Client does.
type Trino interface {
	Query(ctx context.Context, sql string, each func(values []any) error) error
	Inspect(ctx context.Context, sql string, read func(details []byte) error) error
}

// SplitName takes catalog.schema.table apart. A schema's name may have dots.
func SplitName(table string) (catalog, schema, name string) {
	catalog, rest, _ := strings.Cut(table, ".")
	dot := strings.LastIndex(rest, ".")
	return catalog, rest[:max(dot, 0)], rest[dot+1:]
}

// SQLName takes a table as catalog.schema.table, and names it in SQL, or with a suffix one of its metadata tables.
func SQLName(table, suffix string) string {
	catalog, schema, name := SplitName(table)
	return sqltype.QuoteName(catalog) + "." + sqltype.QuoteName(schema) + "." + sqltype.QuoteName(name+suffix)
}

// Scan is one read of a table in a query's plan.
type Scan struct {
	// Table is catalog.schema.table.
	Table string
	// Version is empty for a Live table.
	Version string
	// Columns are all that decide what the scan gives, with those that only a constraint on partitions reads.
	Columns []Column
	// Symbols gives the column behind each of the plan's symbols.
	Symbols map[string]Column
}

// Column is a table's column, as a plan prints it.
type Column struct {
	ID, Name, TypeName string
	// Partition means that the table is known to be partitioned by the column.
	Partition bool
}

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
type History struct {
	From, To, Now string
	// FromListing and NowListing are those of a Logged table, taken after From and after Now. Either may be empty.
	FromListing, NowListing string
}

// Changes says where to look for the rows that have changed in a table. It has one of Versions, Feed and Partitions.
type Changes struct {
	// Versions are those that documents may have been made from, and last the current one.
	Versions []string
	// Rows is about how many the table has. It is zero if that is not known.
	Rows int64
	// Files is nil unless the files that differ between the versions are known.
	Files *Files
	// Feed has the changed rows themselves.
	Feed *Feed
	// Partitions has, by the names of some columns, all the values that the changed rows have or had in them. Nothing
	// is known of their other columns.
	Partitions map[string]Values
}

// Feed is a relation with a table's columns, and each changed row both as it was and as it became.
type Feed struct {
	SQL  string
	Rows int64
}

// Values are some of a column's, written as package sqltype writes them.
type Values struct {
	Listed []string
	Null   bool
	// Spans each hold all from a lowest to a highest value.
	Spans [][2]string
}

// Files are those that differ between some versions of a table, each of which came from the one before.
type Files struct {
	// Column is SQL for the hidden column that names a row's file.
	Column string
	// Among returns a condition that holds of every such file, given SQL for a file's name.
	Among func(file string) string
	// Rows counts those that were added or removed.
	Rows int64
	// Size is at least how many rows the files have.
	Size int64
	// OnlyAdded means that rows were added, and none removed.
	OnlyAdded bool
	// Thinned means that files which remain have lost rows. A file never gains any.
	Thinned bool
}
