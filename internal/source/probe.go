package source

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"trino2es/internal/run"
	"trino2es/internal/source/versioned"
	"trino2es/internal/sqltype"
)

// scan is one read of a table in EXPLAIN (TYPE IO), with the values that its rows must have to count.
type scan struct {
	Table struct {
		Catalog     string `json:"catalog"`
		SchemaTable struct {
			Schema string `json:"schema"`
			Table  string `json:"table"`
		} `json:"schemaTable"`
	} `json:"table"`
	Constraint struct {
		None    bool `json:"none"`
		Columns []struct {
			Name   string `json:"columnName"`
			Domain domain `json:"domain"`
		} `json:"columnConstraints"`
	} `json:"constraint"`
}

type domain struct {
	NullsAllowed bool `json:"nullsAllowed"`
	Ranges       []struct {
		Low  marker `json:"low"`
		High marker `json:"high"`
	} `json:"ranges"`
}

type marker struct {
	// Value is nil where there is no bound.
	Value *string `json:"value"`
	Bound string  `json:"bound"`
}

func (s scan) table() string {
	return s.Table.Catalog + "." + s.Table.SchemaTable.Schema + "." + s.Table.SchemaTable.Table
}

// domainOf returns nil if the scan takes rows with any value of a column.
func (s scan) domainOf(column string) *domain {
	for _, constrained := range s.Constraint.Columns {
		if strings.EqualFold(constrained.Name, column) {
			return &constrained.Domain
		}
	}
	return nil
}

// avoids reports whether no row that lies within the bounds, or has NULL, counts in the scan.
func (s scan) avoids(column versioned.Column, bounds []versioned.Bounds) bool {
	d := s.domainOf(column.Name)
	if s.Constraint.None {
		return true
	}
	if d == nil || d.NullsAllowed {
		return false
	}
	// keepsOut reports whether a point is on the outer side of a bound: below if side is -1, and above if it is 1.
	keepsOut := func(m marker, side int) func(sqltype.Point) bool {
		if m.Value == nil {
			return func(sqltype.Point) bool { return false }
		}
		bound, err := sqltype.ParsePoint(*m.Value, column.Type())
		return func(p sqltype.Point) bool {
			if err != nil {
				return false
			}
			onOpenBound := p.Compare(bound) == 0 && m.Bound != "EXACTLY"
			return onOpenBound || p.Compare(bound) == side
		}
	}
	for _, r := range d.Ranges {
		below, above := keepsOut(r.Low, -1), keepsOut(r.High, 1)
		if slices.ContainsFunc(bounds, func(b versioned.Bounds) bool { return !below(b.High) && !above(b.Low) }) {
			return false
		}
	}
	return true
}

// prober asks Trino what the query reads of its tables to give some values of page_by.
type prober struct {
	relation *Relation
	query    Explained
	pageBy   sqltype.Column
}

func (p prober) scans(ctx context.Context, values run.Range) ([]scan, error) {
	var plan struct {
		Scans []scan `json:"inputTableColumnInfos"`
	}
	values.Column = p.pageBy.Name
	query := p.relation.client.declare("SELECT * " + p.relation.from(run.Scope{values}, everyRow))
	if err := p.relation.client.explain(ctx, "EXPLAIN (TYPE IO, FORMAT JSON) "+query, "", &plan); err != nil {
		return nil, fmt.Errorf("Trino did not explain the query (%w)", err)
	}
	for _, s := range plan.Scans {
		if _, known := p.query.Tables[s.table()]; !known {
			return nil, fmt.Errorf("Trino's plans disagree on whether the query reads %s", s.table())
		}
	}
	return plan.Scans, nil
}

// guess picks the column of a table that page_by may come from. A wrong guess costs only the shortcut, as prove then fails.
func (p prober) guess(ctx context.Context, table string) (versioned.Column, error) {
	columns := p.query.fields[table]
	var candidates []versioned.Column
	for _, column := range columns {
		if !column.Type().OrdersLike(p.pageBy.Type) || mayNameRowField(column.Name, columns) {
			continue
		}
		if strings.EqualFold(column.Name, p.pageBy.Name) {
			return column, nil
		}
		candidates = append(candidates, column)
	}
	lowest := "0"
	if p.pageBy.Type.Kind.IsTemporal() {
		lowest = "1970-01-01"
	}
	unfiltered, err := p.scans(ctx, run.Range{Nulls: run.AndNulls})
	if err != nil {
		return versioned.Column{}, err
	}
	filtered, err := p.scans(ctx, run.Range{From: &lowest})
	if err != nil {
		return versioned.Column{}, err
	}
	constrains := func(scans []scan, column versioned.Column) bool {
		return slices.ContainsFunc(scans, func(s scan) bool { return s.table() == table && s.domainOf(column.Name) != nil })
	}
	candidates = slices.DeleteFunc(candidates, func(column versioned.Column) bool { return !constrains(filtered, column) })
	if len(candidates) == 0 {
		return versioned.Column{}, p.doesNotNarrow(table)
	}
	// The query's own filters constrain columns too, so one that only page_by constrains is the better guess.
	for _, column := range candidates {
		if !constrains(unfiltered, column) {
			return column, nil
		}
	}
	return candidates[0], nil
}

// mayNameRowField reports whether a field of a row column may have a name too. A scan's constraints call such a field
// by its own name alone, so they would be ambiguous.
func mayNameRowField(name string, columns []versioned.Column) bool {
	return slices.ContainsFunc(columns, func(column versioned.Column) bool {
		isRow := strings.HasPrefix(column.TypeName, "row(")
		return isRow && strings.Contains(strings.ToLower(column.TypeName), strings.ToLower(name))
	})
}

// change is where some commits touched one table.
type change struct {
	table  string
	column versioned.Column
	bounds []versioned.Bounds
}

// prove fails unless Trino can produce the rows outside some spans of page_by without reading any changed file.
// Rows where page_by is NULL are not checked. The proof uses Trino's own plan for those rows, so it holds whatever
// the query does.
func (p prober) prove(ctx context.Context, spans []run.Span, changes []change) error {
	outside := run.Range{Among: complement(spans)}
	if len(outside.Among) == 0 {
		return fmt.Errorf("the new commits may have touched any value of %s", p.pageBy.Name)
	}
	scans, err := p.scans(ctx, outside)
	for _, c := range changes {
		if slices.ContainsFunc(scans, func(s scan) bool { return s.table() == c.table && !s.avoids(c.column, c.bounds) }) {
			return p.doesNotNarrow(c.table)
		}
	}
	return err
}

func (p prober) doesNotNarrow(table string) error {
	return fmt.Errorf("a range of %s does not narrow what the query reads of %s", p.pageBy.Name, table)
}
