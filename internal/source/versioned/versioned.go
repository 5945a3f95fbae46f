// Package versioned has what package source and the package for each kind of table pass to each other.
package versioned

import (
	"context"
	"regexp"
	"strconv"

	"trino2es/internal/sqltype"
)

// Scan is one read of a table in a query's plan.
type Scan struct {
	// Table is catalog.schema.table.
	Table   string
	Version string
	Columns []Column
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

// Changes are commits that changed a table's rows.
type Changes interface {
	// Bounds covers every value, other than NULL, that a column has in the rows that were added or deleted.
	Bounds(ctx context.Context, column Column) ([]Bounds, error)
}

// Bounds are the lowest and the highest value of a column in some rows.
type Bounds struct{ Low, High sqltype.Point }
