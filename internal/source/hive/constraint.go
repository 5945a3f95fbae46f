package hive

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"trino2es/internal/source/versioned"
	"trino2es/internal/sqltype"
)

// maxListed bounds the values of one column that a condition names. More become one range.
const maxListed = 1000

// ExplainIO decodes Trino's EXPLAIN (TYPE IO, FORMAT JSON) of the job's query.
type ExplainIO func(ctx context.Context, into any) error

// inputs are the scans of a query.
type inputs struct {
	Scans []input `json:"inputTableColumnInfos"`
}

// input is a scan, with the values that it can give in some columns. For a partition column, those are the values of
// the partitions that are left once Trino has tried the query's conditions on each.
type input struct {
	Table struct {
		Catalog string `json:"catalog"`
		Name    struct {
			Schema string `json:"schema"`
			Table  string `json:"table"`
		} `json:"schemaTable"`
	} `json:"table"`
	Constraint struct {
		Columns []constraint `json:"columnConstraints"`
	} `json:"constraint"`
}

type constraint struct {
	Name   string `json:"columnName"`
	Type   string `json:"type"`
	Domain struct {
		Null bool `json:"nullsAllowed"`
		// Ranges are in order.
		Ranges []valueRange `json:"ranges"`
	} `json:"domain"`
}

type valueRange struct {
	Low  bound `json:"low"`
	High bound `json:"high"`
}

// bound has no value where a range is open. One that leaves its own value out is taken to include it.
type bound struct {
	Value *string `json:"value"`
}

// partitionsRead returns a condition that holds of every partition that the query reads.
func (t Table) partitionsRead(ctx context.Context, columns []versioned.Column) (string, error) {
	var read inputs
	if err := t.explainIO(ctx, &read); err != nil {
		return "", fmt.Errorf("Trino does not say which partitions of %s the query reads (%w)", t.name, err)
	}
	return read.condition(t.name, columns), nil
}

func (in inputs) condition(table string, columns []versioned.Column) string {
	var scans []string
	for _, scan := range in.Scans {
		if scan.Table.Catalog+"."+scan.Table.Name.Schema+"."+scan.Table.Name.Table != table {
			continue
		}
		conditions := []string{"true"}
		for _, c := range scan.Constraint.Columns {
			if slices.ContainsFunc(columns, func(column versioned.Column) bool { return column.Name == c.Name }) && c.isExact() {
				conditions = append(conditions, c.condition())
			}
		}
		scans = append(scans, strings.Join(conditions, " AND "))
	}
	if scans == nil {
		return "true"
	}
	slices.Sort(scans)
	return strings.Join(slices.Compact(scans), " OR ")
}

// isExact reports whether the texts of the column's values can be cast back to those values.
func (c constraint) isExact() bool {
	kind := versioned.Column{TypeName: c.Type}.Type().Kind
	others := []sqltype.Kind{sqltype.Boolean, sqltype.Decimal, sqltype.Date, sqltype.Timestamp, sqltype.Varchar, sqltype.Char}
	return kind.IsInteger() || slices.Contains(others, kind)
}

func (c constraint) condition() string {
	name, ranges := sqltype.QuoteName(c.Name), c.Domain.Ranges
	isWide := func(r valueRange) bool {
		return r.Low.Value == nil || r.High.Value == nil || *r.Low.Value != *r.High.Value
	}
	var condition string
	switch {
	case len(ranges) == 0:
		condition = "false"
	case len(ranges) > maxListed || slices.ContainsFunc(ranges, isWide):
		condition = name + " IS NOT NULL"
		if low := ranges[0].Low; low.Value != nil {
			condition += " AND " + name + " >= " + c.literal(low)
		}
		if high := ranges[len(ranges)-1].High; high.Value != nil {
			condition += " AND " + name + " <= " + c.literal(high)
		}
	default:
		literals := make([]string, len(ranges))
		for i, r := range ranges {
			literals[i] = c.literal(r.Low)
		}
		condition = name + " IN (" + strings.Join(literals, ", ") + ")"
	}
	if c.Domain.Null {
		condition += " OR " + name + " IS NULL"
	}
	return "(" + condition + ")"
}

func (c constraint) literal(b bound) string {
	return "CAST(" + sqltype.Quote(*b.Value) + " AS " + c.Type + ")"
}
