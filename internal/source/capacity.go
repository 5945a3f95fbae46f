package source

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"trino2es/internal/run"
	"trino2es/internal/sqltype"
)

// capacitiesAtOnce keeps a query within what Trino compiles.
const capacitiesAtOnce = 100

// Exceeding calls each for the capacities that some value in a scope exceeds: once for each combination of the
// columns in groupBy that has such a value. each gets the capacity's position, and a row with only those columns.
func (r *Relation) Exceeding(
	ctx context.Context, scope run.Scope, capacities []sqltype.Capacity, groupBy []int, each func(int, []any),
) error {
	var groups []string
	for _, i := range groupBy {
		column := r.shape.Columns[i]
		groups = append(groups, wire(quoteName(column.Name), column.Type, 0))
	}
	grouping := ""
	if len(groups) > 0 {
		grouping = " GROUP BY " + strings.Join(groups, ", ")
	}
	values := make([]any, len(r.shape.Columns))
	for first := 0; first < len(capacities); first += capacitiesAtOnce {
		selected := slices.Clone(groups)
		for _, c := range capacities[first:min(first+capacitiesAtOnce, len(capacities))] {
			selected = append(selected, "bool_or("+exceedsSQL(c, quoteName(c.Column.Name), c.Column.Type, c.Within)+")")
		}
		sql := fmt.Sprintf("SELECT %s %s%s", strings.Join(selected, ", "), r.from(scope, passingRows), grouping)
		err := r.client.query(ctx, sql, func(fetched []any) error {
			for n, i := range groupBy {
				values[i] = fetched[n]
			}
			for n, exceeded := range fetched[len(groupBy):] {
				if exceeded == true {
					each(first+n, values)
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// exceedsSQL is true if x has a value, at the place that within leads to, that the capacity does not hold.
func exceedsSQL(c sqltype.Capacity, x string, t sqltype.Type, within []string) string {
	switch t.Kind {
	case sqltype.Array:
		return fmt.Sprintf("any_match(%s, e -> %s)", x, exceedsSQL(c, "e", *t.Element, within))
	case sqltype.Row:
		i := slices.Index(sqltype.Names(t.Fields), within[0])
		return exceedsSQL(c, fmt.Sprintf("%s[%d]", x, i+1), t.Fields[i].Type, within[1:])
	case sqltype.JSON:
		if c.Holds == sqltype.Nothing {
			break
		}
		inner := exceedsNumberSQL(c, "TRY_CAST(e AS double)", sqltype.Type{Kind: sqltype.Double})
		if len(within) > 0 {
			inner = exceedsSQL(c, "element_at(TRY_CAST(e AS map(varchar, json)), "+sqltype.Quote(within[0])+")", t, within[1:])
		}
		return fmt.Sprintf("any_match(coalesce(TRY_CAST(%s AS array(json)), ARRAY[%[1]s]), e -> %s)", x, inner)
	case sqltype.Map:
		inner := exceedsSQL(c, "e[2]", *t.Element, within[1:])
		return fmt.Sprintf("any_match(map_entries(%s), e -> CAST(e[1] AS varchar) = %s AND %s)", x, sqltype.Quote(within[0]), inner)
	}
	switch c.Holds {
	case sqltype.Nothing:
		return x + " IS NOT NULL"
	case sqltype.ShortTexts:
		return fmt.Sprintf("length(CAST(%s AS varchar)) > %.0f", x, c.Limit)
	case sqltype.Instants:
		if t.Kind != sqltype.Date {
			x = fmt.Sprintf("at_timezone(CAST(%s AS timestamp(6) with time zone), 'UTC')", x)
		}
		return fmt.Sprintf("date_trunc('%s', %s) <> %[2]s", c.Unit, x)
	}
	return exceedsNumberSQL(c, x, t)
}

// exceedsNumberSQL passes over NaN and the infinities, which are not written as numbers.
func exceedsNumberSQL(c sqltype.Capacity, x string, t sqltype.Type) string {
	number := "TRY_CAST(" + x + " AS double)"
	if t.Kind == sqltype.Real { // documents have a real's shortest text, which is not that of the equal double
		number = "TRY_CAST(format('%s', " + x + ") AS double)"
	}
	var exceeds string
	switch {
	case c.Holds == sqltype.WholeNumbers && t.Kind == sqltype.Varchar: // "007" would be found as 7
		exceeds = fmt.Sprintf("CAST(TRY_CAST(%s AS decimal(38, 0)) AS varchar) IS DISTINCT FROM %[1]s", x)
	case c.Holds == sqltype.WholeNumbers:
		exceeds = fmt.Sprintf("floor(%s) <> %[1]s", x)
	case c.Holds == sqltype.Magnitudes:
		exceeds = fmt.Sprintf("(%s >= %.17[2]E OR %[1]s < -%.17[2]E)", number, c.Limit)
	case c.Holds == sqltype.Floats:
		exceeds = fmt.Sprintf("CAST(CAST(%s AS real) AS double) <> %[1]s AND "+
			"CAST(format('%%s', CAST(%[1]s AS real)) AS double) <> %[1]s", number)
	case c.Holds == sqltype.HalfFloats: // it keeps three digits, and the integers up to 2,048
		exceeds = fmt.Sprintf("TRY_CAST(format('%%.2e', %s) AS double) <> %[1]s AND (floor(%[1]s) <> %[1]s OR abs(%[1]s) > 2048)", number)
	default:
		exceeds = fmt.Sprintf("round(%s * %.17[2]E) / %.17[2]E <> %[1]s", number, c.Limit)
	}
	return fmt.Sprintf("is_finite(%s) AND %s", number, exceeds)
}
