package importer

import (
	"fmt"
	"slices"
	"strings"
)

// nameColumns gives each of a statement's columns a name of its own, which a job needs and JDBC did not.
// Logstash knew a nameless column as _col0, _col1 and so on, and of two with one name it kept the last.
// labels maps the new name of each renamed duplicate to the name that Logstash knew.
func (s *settings) nameColumns(sql string) (_ string, labels map[string]string) {
	items, _ := selectItems(sql)
	if len(items) > maxFields {
		return sql, nil
	}
	columns := make([]selected, len(items))
	last := map[string]int{}
	taken := names{}
	for i, item := range items {
		columns[i] = selectItem(item)
		last[strings.ToLower(columns[i].name)] = i
		taken[strings.ToLower(columns[i].name)] = 1
	}
	var out strings.Builder
	copied := 0
	afterStar := false
	for i, c := range columns {
		var name string
		switch {
		case len(items[i]) == 0:
			continue
		case isStar(items[i]):
			afterStar = true
			continue
		case c.name == "" && afterStar:
			item := items[i]
			s.blockf(s.statementAt, "the column %s has no name, and the * before it hides the number that Logstash knew it by; "+
				"name it with AS", sql[item[0].start:item[len(item)-1].end])
			continue
		case c.name == "" && len(c.of) > 0:
			name = taken.claim(fmt.Sprint("_col", i), "_")
		case c.name == "" || last[strings.ToLower(c.name)] == i:
			continue
		default:
			name = taken.claim(c.name, "_")
			put(&labels, name, c.name)
			s.notef(s.statementAt, "the statement has several columns called %s, of which Logstash kept the last; "+
				"the query calls an earlier one %s", c.name, name)
		}
		out.WriteString(sql[copied:c.of[len(c.of)-1].end] + " AS " + quoteName(name))
		copied = items[i][len(items[i])-1].end
	}
	s.checkStars(tokenize(sql), items)
	return out.String() + sql[copied:], labels
}

func isStar(item []token) bool { return len(item) > 0 && item[len(item)-1].is("*") }

// checkStars reports the names that a * gives a second time, as the import cannot rename those.
func (s *settings) checkStars(statement []token, items [][]token) {
	stars := slices.DeleteFunc(slices.Clone(items), func(item []token) bool { return !isStar(item) })
	if len(stars) == 0 {
		return
	}
	joins := slices.ContainsFunc(statement, func(t token) bool { return t.depth == 0 && t.is("join") })
	// covered reports whether a star is sure to hold a column, written as a or t.a.
	covered := func(column []token) bool {
		return slices.ContainsFunc(stars, func(star []token) bool {
			ofEveryTable := len(star) == 1
			ofOnlyTable := len(column) == 1 && !joins
			ofSameTable := len(column) > 2 && len(star) > 2 && star[len(star)-3].is(column[len(column)-3].text)
			return ofEveryTable || ofOnlyTable || ofSameTable
		})
	}
	repeated := func(name string) {
		s.blockf(s.statementAt, "the statement has two columns called %s, one of them behind a *; "+
			"Logstash kept the last, and a job needs each name once, so list the columns in place of the *", name)
	}
	for _, item := range items {
		c := selectItem(item)
		alsoBehindStar := func(column []token) bool { return strings.EqualFold(columnOf(column), c.name) && covered(column) }
		if slices.ContainsFunc(references(c.of), alsoBehindStar) {
			repeated(c.name)
		}
	}
	if !joins {
		return
	}
	s.notef(s.statementAt, "the * of a join may hide two columns of one name, which a job cannot have; `trino2es check` names them")
	for i, t := range statement {
		// As in ON a.id = b.id.
		if t.depth == 0 && t.is("=") && i > 3 && i+3 < len(statement) {
			a, b := statement[i-3:i], statement[i+1:i+4]
			if name := columnOf(a); name != "" && strings.EqualFold(name, columnOf(b)) && !a[0].is(b[0].text) && covered(a) && covered(b) {
				repeated(name)
			}
		}
	}
}

// references lists the columns, written as a or t.a, that an expression without a subquery reads.
func references(expression []token) (columns [][]token) {
	if slices.ContainsFunc(expression, func(t token) bool { return t.is("select", "from") }) {
		return nil
	}
	for i, t := range expression {
		// What follows AS is a type, and what precedes a bracket, a dot or a string is no column.
		next := token{text: ","}
		if i+1 < len(expression) {
			next = expression[i+1]
		}
		switch {
		case t.name() == "" || next.is("(", "[", ".") || next.text[0] == '\'':
		case i > 1 && expression[i-1].is("."):
			columns = append(columns, expression[i-2:i+1])
		case i == 0 || !endsExpression(expression[i-1]) && !expression[i-1].is("as"):
			columns = append(columns, expression[i:i+1])
		}
	}
	return columns
}
