package source

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"trino2es/internal/run"
	"trino2es/internal/sqltype"
)

// typeArguments matches a type's precision and scale.
var typeArguments = regexp.MustCompile(`\((\d+)(?:, ?(\d+))?\)`)

// tableColumn is the column of a table that page_by seems to come from.
type tableColumn struct {
	sqltype.Column
	id string
}

func (f field) column() tableColumn {
	t := sqltype.Type{Kind: sqltype.Kind(typeArguments.ReplaceAllString(f.typeName, ""))}
	if numbers := typeArguments.FindStringSubmatch(f.typeName); numbers != nil {
		t.Precision, _ = strconv.Atoi(numbers[1])
		t.Scale, _ = strconv.Atoi(numbers[2]) // zero if there is none
	}
	return tableColumn{sqltype.Column{Name: f.name, Type: t}, f.id}
}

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

// avoids reports whether no row that lies within the extents, or has NULL, counts in the scan.
func (s scan) avoids(column tableColumn, extents []extent) bool {
	d := s.domainOf(column.Name)
	if s.Constraint.None || d == nil || d.NullsAllowed {
		return s.Constraint.None
	}
	// keepsOut reports whether a point is on the outer side of a bound: below if side is -1, and above if it is 1.
	keepsOut := func(m marker, side int) func(sqltype.Point) bool {
		if m.Value == nil {
			return func(sqltype.Point) bool { return false }
		}
		bound, err := sqltype.ParsePoint(*m.Value, column.Type)
		return func(p sqltype.Point) bool {
			return err == nil && (p.Compare(bound) == side || (p.Compare(bound) == 0 && m.Bound != "EXACTLY"))
		}
	}
	for _, r := range d.Ranges {
		below, above := keepsOut(r.Low, -1), keepsOut(r.High, 1)
		if slices.ContainsFunc(extents, func(e extent) bool { return !below(e.high) && !above(e.low) }) {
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
func (p prober) guess(ctx context.Context, table string) (tableColumn, error) {
	fields := p.query.fields[table]
	var alike []tableColumn
	for _, f := range fields {
		// A scan's constraints call a row's field by its own name alone.
		shadowed := slices.ContainsFunc(fields, func(other field) bool {
			return strings.HasPrefix(other.typeName, "row(") && strings.Contains(strings.ToLower(other.typeName), strings.ToLower(f.name))
		})
		if column := f.column(); column.Type.OrdersLike(p.pageBy.Type) && !shadowed {
			if alike = append(alike, column); strings.EqualFold(column.Name, p.pageBy.Name) {
				return column, nil
			}
		}
	}
	lowest := "0"
	if p.pageBy.Type.Kind.IsTemporal() {
		lowest = "1970-01-01"
	}
	unfiltered, err := p.scans(ctx, run.Range{Nulls: run.AndNulls})
	if err != nil {
		return tableColumn{}, err
	}
	filtered, err := p.scans(ctx, run.Range{From: &lowest})
	if err != nil {
		return tableColumn{}, err
	}
	constrains := func(scans []scan, column tableColumn) bool {
		return slices.ContainsFunc(scans, func(s scan) bool { return s.table() == table && s.domainOf(column.Name) != nil })
	}
	alike = slices.DeleteFunc(alike, func(column tableColumn) bool { return !constrains(filtered, column) })
	if len(alike) == 0 {
		return tableColumn{}, p.doesNotNarrow(table)
	}
	// The query's own filters constrain columns too.
	return alike[max(slices.IndexFunc(alike, func(column tableColumn) bool { return !constrains(unfiltered, column) }), 0)], nil
}

// change is where some commits touched one table.
type change struct {
	table   string
	column  tableColumn
	extents []extent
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
		if slices.ContainsFunc(scans, func(s scan) bool { return s.table() == c.table && !s.avoids(c.column, c.extents) }) {
			return p.doesNotNarrow(c.table)
		}
	}
	return err
}

func (p prober) doesNotNarrow(table string) error {
	return fmt.Errorf("a range of %s does not narrow what the query reads of %s", p.pageBy.Name, table)
}
