package importer

import (
	"slices"
	"strconv"
	"strings"

	"trino2es/internal/job"
)

// maxOrderTerms bounds the terms that are looked at, as each takes a search of the statement.
const maxOrderTerms = 100

// ordering is something that decided in which order Logstash read rows.
type ordering struct {
	// column is one of the statement's columns, or empty if the rows were ordered by something that it does not select.
	column     string
	descending bool
	// nullsLast is true if rows with NULL came after the others, as they do in Trino unless it is told otherwise.
	nullsLast bool
}

// readOrder lists what ordered the rows, the most significant first. The tracked column comes before
// the ORDER BY, as every row of a later run was written later.
func (s *settings) readOrder(incremental bool, tracked string) {
	switch {
	case s.base.Cursor != nil:
		s.order = []ordering{{column: s.base.Cursor.Column}}
	case incremental && s.maySelect(tracked):
		s.order = []ordering{{column: tracked}}
	}
	tokens := tokenize(s.base.Query)
	terms := orderTerms(tokens)
	for _, term := range terms[:min(len(terms), maxOrderTerms)] {
		o := ordering{nullsLast: true}
		if n := len(term); n > 2 && term[n-2].is("nulls") {
			o.nullsLast = term[n-1].is("last")
			term = term[:n-2]
		}
		if n := len(term); n > 1 && term[n-1].is("asc", "desc") {
			o.descending = term[n-1].is("desc")
			term = term[:n-1]
		}
		o.column = s.sortedColumn(term, tokens)
		s.order = append(s.order, o)
	}
	if incremental && len(s.order) == 0 {
		s.order = []ordering{{}}
	}
}

// orderTerms splits a statement's own ORDER BY. One in brackets does not order the result.
func orderTerms(tokens []token) (terms [][]token) {
	start := slices.IndexFunc(tokens, func(t token) bool { return t.depth == 0 && t.is("order") }) + 2 // past ORDER BY
	if start < 2 || start >= len(tokens) {
		return nil
	}
	for i := start; i < len(tokens); i++ {
		switch t := tokens[i]; {
		case t.depth > 0 || i == start: // offset is also a common name for a column
		case t.is(","):
			terms = append(terms, tokens[start:i])
			start = i + 1
		case t.is("limit", "offset", "fetch") && !tokens[i-1].is("."):
			return append(terms, tokens[start:i])
		}
	}
	return append(terms, tokens[start:])
}

// sortedColumn returns the statement's column that a term of its ORDER BY stands for, or nothing.
func (e *event) sortedColumn(term, statement []token) string {
	name := columnOf(term)
	if len(term) == 1 {
		if position, err := strconv.Atoi(term[0].text); err == nil {
			if e.open || position < 1 || position > len(e.columns) {
				return ""
			}
			return e.columns[position-1].name
		}
		if e.selects(name) {
			return name
		}
	}
	if i := slices.IndexFunc(e.columns, func(c selected) bool { return sameExpression(c.of, term) }); i >= 0 {
		return e.columns[i].name
	}
	if name != "" && starHolds(statement, term) {
		return name
	}
	return ""
}

// starHolds reports whether a * in the select list is sure to hold a column, written as a or t.a.
func starHolds(statement, column []token) bool {
	joins := slices.ContainsFunc(statement, func(t token) bool { return t.depth == 0 && t.is("join") })
	for i := 1; i < len(statement); i++ {
		switch before := statement[i-1]; {
		case statement[i].depth != 0 || statement[i].text != "*":
		case before.is("select", "distinct", "all", ","):
			return true
		case before.is(".") && len(column) == 1 && !joins:
			return true
		case before.is(".") && len(column) > 1 && i > 1 && statement[i-2].is(column[len(column)-3].text):
			return true
		}
	}
	return false
}

// chooseLatest makes the job keep the row that Logstash wrote last, of several with one id.
func (q *projection) chooseLatest(j *job.Job) {
	// Rows with one id have the same key, so its columns do not order them.
	order := slices.DeleteFunc(slices.Clone(q.order), func(o ordering) bool { return q.isKey(o.column) })
	if len(order) == 0 {
		return
	}
	first := order[0]
	if first.column == "" || first.descending {
		q.notef(q.statementAt, "of several rows with one id Logstash kept the last, "+
			"and no ascending column of the statement gives that order, so the job keeps any one and rejects the others; "+
			"if ids repeat, select a column that is highest in the row to keep, and name it under latest_by")
		return
	}
	j.LatestBy = q.orderedColumn(first.column)
	q.notef(q.statementAt, "of several rows with one id Logstash kept the last, so the job has latest_by: %s", j.LatestBy)
	switch isFirst := func(name string) bool { return strings.EqualFold(name, first.column) }; {
	case q.base.Cursor != nil && isFirst(q.base.Cursor.Column):
		q.notef(q.statementAt, "Logstash never read a row whose %s is NULL; "+
			"the job does, and to latest_by NULL is lowest, so it keeps such a row only if its id has no other", first.column)
	case slices.ContainsFunc(order, func(o ordering) bool { return isFirst(o.column) && o.nullsLast }):
		q.notef(q.statementAt, "the statement puts rows whose %s is NULL last, so Logstash kept those, "+
			"but to latest_by NULL is lowest; if the column can be NULL, give those rows the highest value with coalesce", first.column)
	}
	if slices.ContainsFunc(order, func(o ordering) bool { return o.descending || !strings.EqualFold(o.column, first.column) }) {
		q.notef(q.statementAt, "the rows were ordered by more than an ascending %s, and latest_by takes one column, "+
			"so the job may keep another row than Logstash did; "+
			"if ids repeat, select one column that gives the whole order, and name it under latest_by", first.column)
	}
}

// isKey reports whether the id is made from one of the statement's columns.
func (q *projection) isKey(name string) bool {
	if h := q.id.hash; q.open && h != nil && h.options.ConcatenateAllFields && !slices.Contains(h.withheld, q.fieldName(name)) {
		return true
	}
	return slices.ContainsFunc(q.items, func(c item) bool {
		return c.value.kind == columnKind && strings.EqualFold(c.value.column, name) && slices.Contains(q.id.key, c.name)
	})
}
