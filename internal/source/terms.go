package source

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"trino2es/internal/job"
)

// term is a piece of SQL: a name with all its parts, a pair of brackets with all between them, or any other token.
// Keywords and numbers count as names.
type term struct {
	// start and end are offsets in the SQL, and text is what lies between them.
	start, end int
	text       string
	// name is in lower case and without quotes, as Trino compares names.
	name   []string
	inside terms
}

type terms []term

// parseTerms reads SQL that Trino has accepted.
func parseTerms(sql string) terms {
	open := []terms{nil}
	for at, token := range job.Tokens(sql) {
		next := term{start: at, end: at + len(token), text: token}
		if (token == ")" || token == "]") && len(open) > 1 {
			inner := open[len(open)-1]
			open = open[:len(open)-1]
			next.start = inner[0].start
			next.text = sql[inner[0].start:next.end]
			next.inside = inner[1:]
		}
		if token == "(" || token == "[" {
			open = append(open, nil)
		}
		open[len(open)-1] = open[len(open)-1].add(next, sql)
	}
	return slices.Concat(open...)
}

// add appends a token, or joins it to the name that it continues.
func (ts terms) add(next term, sql string) terms {
	first, _ := utf8.DecodeRuneInString(next.text)
	if first != '"' && first != '_' && !unicode.IsLetter(first) && !unicode.IsDigit(first) {
		return append(ts, next)
	}
	part := strings.ToLower(strings.Trim(next.text, `"`))
	last, beforeLast := ts.at(len(ts)-1), ts.at(len(ts)-2)
	switch {
	case first == '"' && last.end == next.start && strings.HasSuffix(last.text, `"`): // a doubled quote
		next.start = last.start
		next.name = last.name
		ts = ts[:len(ts)-1]
		next.name[len(next.name)-1] += `"` + part
	case last.text == "." && beforeLast.name != nil:
		next.start = beforeLast.start
		next.name = append(beforeLast.name, part)
		ts = ts[:len(ts)-2]
	default:
		next.name = []string{part}
	}
	next.text = sql[next.start:next.end]
	return append(ts, next)
}

// at returns an empty term past either end.
func (ts terms) at(i int) term {
	if i < 0 || i >= len(ts) {
		return term{}
	}
	return ts[i]
}

// is reports whether the term is one of some keywords or signs.
func (t term) is(words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return strings.EqualFold(word, t.text) })
}

// isCall reports whether the term at i is a name before parentheses. A keyword such as IN may be that too.
func (ts terms) isCall(i int) bool {
	return ts[i].name != nil && strings.HasPrefix(ts.at(i+1).text, "(")
}

// calls reports whether the term at i calls one of Trino's own functions.
func (ts terms) calls(i int, functions ...string) bool {
	return ts.isCall(i) && slices.Contains(functions, ts[i].name[len(ts[i].name)-1])
}

// walk visits every term at any depth, with its neighbours.
func (ts terms) walk(visit func(level terms, i int)) {
	for i, t := range ts {
		visit(ts, i)
		t.inside.walk(visit)
	}
}

// functions returns the names of all that may be calls of scalar functions.
func (ts terms) functions() (names [][]string) {
	for i, t := range ts {
		switch {
		case ts.at(i-1).is("table") && len(t.inside) == 2: // a table function, and its arguments
			names = append(names, t.inside[1].inside.functions()...)
		case ts.isCall(i):
			names = append(names, t.name)
		default:
			names = append(names, t.inside.functions()...)
		}
	}
	return names
}

// relations returns the names of the tables and views that a query reads. local are the names that a WITH around
// it has defined, and inFrom means that the terms stand where a FROM clause has a relation.
func (ts terms) relations(local []string, inFrom bool) (names [][]string) {
	expected := inFrom
	selects := false
	inWith := ts.at(0).is("with")
	defining := ""
	for i, t := range ts {
		wasExpected := expected
		expected = false
		switch {
		case t.is("select", "values", "group", "order"):
			inWith = false
			inFrom = false
			selects = selects || t.is("select")
		case t.is("from") && selects && !ts.at(i-1).is("distinct"), t.is("join"):
			inFrom = true
			expected = true
		case t.is("table"):
			inWith = false
			expected = true
		case t.is(","):
			expected = inFrom && !inWith
		case t.is("with", "as"):
		case inWith && t.name != nil:
			defining = t.name[0]
			if ts.at(1).is("recursive") {
				local = append(slices.Clip(local), defining)
			}
		case t.name == nil:
			names = append(names, t.inside.relations(local, wasExpected)...)
			if inWith && ts.at(i-1).is("as") {
				local = append(slices.Clip(local), defining)
			}
		case wasExpected && !ts.isCall(i):
			if isLocal := len(t.name) == 1 && slices.Contains(local, t.name[0]); !isLocal {
				names = append(names, t.name)
			}
		}
	}
	return names
}

func quoteParts(name []string) string {
	quoted := make([]string, len(name))
	for i, part := range name {
		quoted[i] = quoteName(part)
	}
	return strings.Join(quoted, ".")
}
