package job

import (
	"fmt"
	"regexp"
	"strings"
)

// maxQueryBytes leaves room below Trino's 1,000,000 characters for the SQL put around a query.
const maxQueryBytes = 500_000

// sqlToken matches a comment, a quoted string or name, a word, or any other single character.
var sqlToken = regexp.MustCompile(`(?s)--[^\n\r]*|/\*.*?\*/|/\*|'[^']*'|"[^"]*"|\w+|\S`)

// Statement returns the query ready to stand in parentheses: one query, with nothing after its
// last token. Its lines keep their numbers.
func (j Job) Statement() (string, error) {
	if len(j.Query) > maxQueryBytes {
		return "", Mistakef("query", "is %d bytes long; the limit is %d, so put part of it in a view", len(j.Query), maxQueryBytes)
	}
	mistake := func(at int, format string, args ...any) error {
		return &Mistake{Field: "query", QueryLine: strings.Count(j.Query[:at], "\n") + 1, Message: fmt.Sprintf(format, args...)}
	}
	var open []int
	end, ended := 0, false
	for _, span := range sqlToken.FindAllStringIndex(j.Query, -1) {
		at, token := span[0], j.Query[span[0]:span[1]]
		switch {
		case token == "/*":
			return "", mistake(at, "has a /* that is never closed")
		case strings.HasPrefix(token, "--") || strings.HasPrefix(token, "/*"):
			continue
		case token == ";":
			ended = true
			continue
		case ended:
			return "", mistake(at, "has a second statement; a job takes one query")
		case end == 0 && !startsQuery(token):
			return "", mistake(at, "begins with %s, but must be a query (SELECT, WITH, VALUES or TABLE); nothing was run", strings.ToUpper(token))
		case token == "'" || token == `"`:
			return "", mistake(at, "has a %s that is never closed", token)
		case token == "(":
			open = append(open, at)
		case token == ")" && len(open) == 0:
			return "", mistake(at, "has a ) that closes nothing")
		case token == ")":
			open = open[:len(open)-1]
		}
		end = span[1]
	}
	switch {
	case end == 0:
		return "", Mistakef("query", "is missing; give the SQL in query, or name a file in query_file")
	case len(open) > 0:
		return "", mistake(open[len(open)-1], "has a ( that is never closed")
	}
	return j.Query[:end], nil
}

func startsQuery(token string) bool {
	switch strings.ToUpper(token) {
	case "SELECT", "WITH", "VALUES", "TABLE", "(":
		return true
	}
	return false
}
