package source

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"trino2es/internal/source/statement"
	"trino2es/internal/source/versioned"
)

// rowSet is a query for some of a table's rows. It calls their columns c0, c1 and so on.
type rowSet struct {
	sql string
	// isFew means that there are known to be no more than fewRows.
	isFew bool
}

// fewRows is the most rows whose values Trino is asked to gather in one array.
const fewRows = 10 * maxValues

// lowestSQL gives a column's lowest distinct values, one more than can be listed. It leaves out NULL.
func (rows rowSet) lowestSQL(x string) string {
	// An aggregate with DISTINCT needs little memory for any number of rows, but takes Trino a stage for each column.
	if rows.isFew {
		return fmt.Sprintf("slice(array_sort(array_distinct(array_agg(%[1]s) FILTER (WHERE %[1]s IS NOT NULL))), 1, %[2]d)", x, maxValues+1)
	}
	return fmt.Sprintf("min(DISTINCT %s, %d)", x, maxValues+1)
}

// summarize returns the values of some columns in some rows.
func (c *Client) summarize(ctx context.Context, read *tableRead, columns []versioned.Column, rows rowSet) (columnValues, error) {
	var selected []string
	for i, column := range columns {
		x, t := linkAlias(i), column.Type()
		selected = append(selected,
			fmt.Sprintf("transform(%s, v -> %s)", rows.lowestSQL(x), boundSQL("v", t)),
			boundSQL("max("+x+")", t),
			"bool_or("+x+" IS NULL)")
	}
	found := columnValues{}
	sql := "SELECT " + strings.Join(selected, ", ") + " FROM (" + rows.sql + ")"
	result, err := c.runDeclared(ctx, sql, read.session, statement.Values(func(row []any) error {
		for i, column := range columns {
			lowest, _ := row[3*i].([]any)
			found[column] = valuesOf(lowest, text(row[3*i+1]), row[3*i+2] == true)
		}
		return nil
	}))
	c.directReads.add(result, err)
	if err == nil && len(found) == 0 {
		err = statement.ErrCutOff
	}
	return found, err
}

// aliased selects some columns under the names that summarize expects.
func aliased(columns []versioned.Column) string {
	selected := make([]string, len(columns))
	for i, column := range columns {
		selected[i] = quoteName(column.Name) + " AS " + linkAlias(i)
	}
	return strings.Join(selected, ", ")
}

func linkAlias(position int) string { return "c" + strconv.Itoa(position) }

// valuesOf takes a column's lowest values in order, and its highest.
func valuesOf(lowest []any, highest *string, hasNull bool) Values {
	v := Values{Null: hasNull}
	for _, value := range lowest {
		v.Listed = append(v.Listed, fmt.Sprint(value))
	}
	// Bytes that are no UTF-8 come back as this sign, and could not be named again.
	isGarbled := func(value string) bool { return strings.ContainsRune(value, utf8.RuneError) }
	switch {
	case highest == nil:
	case slices.ContainsFunc(v.Listed, isGarbled) || isGarbled(*highest):
		return Values{unbounded: true}
	case v.bytes() > maxValueBytes:
		return Values{Null: hasNull, spans: [][2]string{{v.Listed[0], *highest}}}
	case len(v.Listed) > maxValues: // a few old rows often change beside many new ones, and the gap between them is kept
		return Values{Null: hasNull, Listed: v.Listed[:maxValues], spans: [][2]string{{v.Listed[maxValues], *highest}}}
	}
	return v
}
