package importer

import (
	"regexp"
	"slices"
	"strings"

	"trino2es/internal/job"
)

const lastValue = ":sql_last_value"

var (
	// The patterns below match tokens in lower case, with one space after each.
	trailingLimit = regexp.MustCompile(`^(offset (\d+|:offset) (rows? )?|limit (\d+|:size) |` +
		`fetch (first|next) (\d+ |:size )?rows? only )+$`)
	lookback = regexp.MustCompile(`- (?:interval '(\d+)' (second|minute|hour|day) |(\d+) )$`)
)

// predicate is a comparison with :sql_last_value, as a range of tokens.
type predicate struct {
	first, end int
	// row is the side that comes from the row, and bound is the other.
	row, bound []token
	// rising is true of row > bound, the one form that reads what is new.
	rising bool
	// nested is true inside a subquery, whose columns are not the statement's.
	nested bool
}

func mentionsLastValue(t token) bool { return strings.Contains(t.text, lastValue) }

func spelled(tokens []token) string {
	var text strings.Builder
	for _, t := range tokens {
		text.WriteString(strings.ToLower(t.text) + " ")
	}
	return text.String()
}

// predicateBounds are the words that stand before or after a comparison, and are no part of it.
var predicateBounds = []string{
	"where", "having", "on", "and", "or", "not", "select", "from", "when", "then", ",",
	"group", "order", "limit", "offset", "fetch", "union", "except", "intersect",
	"join", "left", "right", "inner", "full", "cross",
}

// predicateAround widens from token i, bracket by bracket, until it holds a whole comparison.
func predicateAround(tokens []token, i int) (predicate, bool) {
	const maxCalls = 8 // around the bound, as in date(CAST(:sql_last_value AS timestamp))
	for depth := tokens[i].depth; depth >= max(tokens[i].depth-maxCalls, 0); depth-- {
		stops := func(t token) bool {
			return t.depth < depth || (t.depth == depth && t.is(predicateBounds...))
		}
		p := predicate{first: i, end: i}
		for p.first > 0 && !stops(tokens[p.first-1]) {
			p.first--
		}
		for p.end < len(tokens) && !stops(tokens[p.end]) {
			p.end++
		}
		span := tokens[p.first:p.end]
		sign := slices.IndexFunc(span, func(t token) bool { return t.depth == depth && t.is(">", ">=", "<", "<=") })
		if sign < 0 {
			if p.first > 0 && tokens[p.first-1].is("select", "where", "and", "or", "on", "having") {
				break
			}
			continue
		}
		p.row = span[:sign]
		p.bound = span[sign+1:]
		p.rising = span[sign].is(">", ">=")
		if p.first+sign > i {
			p.row, p.bound = p.bound, p.row
			p.rising = !p.rising
		}
		before := p.first - 1
		for before >= 0 && tokens[before].is("(") {
			before--
		}
		return p, p.rising && before >= 0 && tokens[before].is("where", "having", "on", "and", "or")
	}
	return predicate{}, false
}

// withoutLimit drops the LIMIT and OFFSET with which Logstash read a table a piece at a time.
func (s *settings) withoutLimit(sql string) string {
	tokens := tokenize(sql)
	if !slices.ContainsFunc(tokens, func(t token) bool { return mentionsLastValue(t) || t.is(":size") }) {
		return sql
	}
	for i := max(len(tokens)-10, 1); i < len(tokens); i++ {
		if trailingLimit.MatchString(spelled(tokens[i:])) {
			s.notef(s.statementAt, "the statement's last LIMIT is left out: it set how much to read at a time, and a job reads every row")
			sql = sql[:tokens[i-1].end]
			tokens = tokens[:i]
		}
	}
	for i, t := range tokens {
		if t.is("limit", "fetch") && i+1 < len(tokens) && !tokens[i+1].is(",", "from", "as") {
			s.blockf(s.statementAt, "a LIMIT inside the statement would keep a job to the same rows for ever; "+
				"take it out if it only set how much to read at a time")
		}
	}
	return sql
}

// withoutLastValue makes each comparison with :sql_last_value true. It returns the comparison,
// if there is just one and every row had to pass it.
func (s *settings) withoutLastValue(sql string) (string, *predicate) {
	tokens := tokenize(sql)
	var found []predicate
	var out strings.Builder
	copied := 0
	for i := 0; i < len(tokens); i++ {
		if !mentionsLastValue(tokens[i]) {
			continue
		}
		p, ok := predicateAround(tokens, i)
		if !ok || tokens[p.first].start < copied {
			s.blockf(s.statementAt, "%s is used in some way other than `column > %[1]s`; "+
				"take it out of the query, and name the column under cursor", lastValue)
			return sql, nil
		}
		out.WriteString(sql[copied:tokens[p.first].start] + "true")
		found = append(found, p)
		copied = tokens[p.end-1].end
		i = p.end
	}
	sql = out.String() + sql[copied:]
	if len(found) == 0 {
		return sql, nil
	}
	around := enclosing(tokens, found[0])
	if len(found) > 1 || slices.ContainsFunc(around, func(t token) bool { return t.is("or", "union") }) {
		s.notef(s.statementAt, "one cursor cannot follow this use of %s, so the job compares all rows each run, "+
			"and writes those that changed", lastValue)
		return sql, nil
	}
	found[0].nested = slices.ContainsFunc(around, func(t token) bool { return t.depth > 0 && t.is("select") })
	return sql, &found[0]
}

// enclosing returns the tokens around a predicate that are not shut in brackets of their own.
func enclosing(tokens []token, p predicate) (around []token) {
	before := slices.Clone(tokens[:p.first])
	slices.Reverse(before)
	for _, side := range [][]token{before, tokens[p.end:]} {
		depth := tokens[p.first].depth
		for _, t := range side {
			if t.depth <= depth {
				around = append(around, t)
				depth = t.depth
			}
		}
	}
	return around
}

// sameExpression takes a and t.a for one column, but not t.a and u.a.
func sameExpression(a, b []token) bool {
	if name := columnOf(a); name != "" && min(len(a), len(b)) == 1 {
		return strings.EqualFold(name, columnOf(b))
	}
	return len(a) > 0 && spelled(a) == spelled(b)
}

// cursorColumn returns the statement's column that a predicate bounds, or nothing if in doubt.
func (e *event) cursorColumn(p *predicate, tracked string) string {
	if i := slices.IndexFunc(e.columns, func(c selected) bool { return sameExpression(c.of, p.row) }); i >= 0 && !p.nested {
		return e.columns[i].name
	}
	if tracked == "" && e.open && !p.nested && len(p.row) == 1 {
		return columnOf(p.row)
	}
	if e.maySelect(tracked) {
		return tracked
	}
	return ""
}

// trackedColumn returns the column that :sql_last_value came from, or nothing if that was the clock.
func (s *settings) trackedColumn() string {
	tracked := s.text("tracking_column") // read in any case, so that it counts as a known setting
	if s.flag(false, "use_column_value") {
		return tracked
	}
	return ""
}

// readCursor chooses the column that takes the place of :sql_last_value.
func (s *settings) readCursor(compared *predicate, tracked string) {
	if compared == nil {
		s.pass("tracking_column use_column_value", "the job has no cursor")
		return
	}
	column := s.cursorColumn(compared, tracked)
	if column == "" {
		s.notef(s.statementAt, "no column is plainly what %s bounds, so the job compares all rows each run; "+
			"to read less, select that column and name it under cursor", lastValue)
		return
	}
	s.base.Cursor = &job.Cursor{Column: column}
	if parts := lookback.FindStringSubmatch(spelled(compared.bound)); parts != nil {
		s.base.Cursor.Lookback = job.Scalar(parts[1] + parts[2][:min(len(parts[2]), 1)] + parts[3])
	} else if slices.ContainsFunc(compared.bound, func(t token) bool { return t.is("-", "+") }) {
		s.problemf(s.statementAt, "the arithmetic on %s is not carried over; if it looked back, set cursor.lookback", lastValue)
	}
	s.notef(s.statementAt, "%s became a cursor on %s; the first run reads every row", lastValue, column)
}
