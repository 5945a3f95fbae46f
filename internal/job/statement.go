package job

import (
	"fmt"
	"iter"
	"strings"
	"unicode"
	"unicode/utf8"
)

// These leave room below Trino's 1,000,000 characters for the SQL put around a query.
const (
	maxQueryBytes     = 500_000
	maxConditionBytes = 50_000
)

// Statement returns the query ready to stand in parentheses: one query, with nothing after its
// last token. Its lines keep their numbers.
func (j Job) Statement() (string, error) {
	statement, err := checkSQL("query", j.Query, maxQueryBytes)
	if err == nil && statement == "" {
		err = Mistakef("query", "is missing; give the SQL in query, or name a file in query_file")
	}
	return statement, err
}

// DeleteCondition returns deleted_when ready to stand in parentheses. It is empty if the job has none.
func (j Job) DeleteCondition() (string, error) {
	condition, err := checkSQL("deleted_when", j.DeletedWhen, maxConditionBytes)
	if err == nil && condition == "" && j.DeletedWhen != "" {
		err = Mistakef("deleted_when", "holds no SQL; write a condition such as deleted_at IS NOT NULL")
	}
	return condition, err
}

// checkSQL returns a field's SQL up to its last token, provided that it cannot break out of parentheses.
func checkSQL(field, sql string, maxBytes int) (string, error) {
	if len(sql) > maxBytes {
		return "", Mistakef(field, "is %d bytes long; the limit is %d, so put part of it in a view", len(sql), maxBytes)
	}
	isQuery := field == "query"
	mistake := func(at int, format string, args ...any) error {
		m := &Mistake{Field: field, Message: fmt.Sprintf(format, args...)}
		if isQuery {
			m.QueryLine = strings.Count(sql[:at], "\n") + 1
		}
		return m
	}
	var open []int
	end, ended := 0, false
	for at, token := range sqlTokens(sql) {
		switch {
		case token == "/*":
			return "", mistake(at, "has a /* that is never closed")
		case isComment(token):
			continue
		case token == ";":
			ended = true
			continue
		case ended:
			return "", mistake(at, "has a second statement; a job takes one query")
		case isQuery && end == 0 && !startsQuery(token):
			return "", mistake(at, "begins with %s, but must be a query (SELECT, WITH, VALUES or TABLE); nothing was run",
				strings.ToUpper(token))
		case token == "'" || token == `"`:
			return "", mistake(at, "has a %s that is never closed", token)
		case token == "(":
			open = append(open, at)
		case token == ")" && len(open) == 0:
			return "", mistake(at, "has a ) that closes nothing")
		case token == ")":
			open = open[:len(open)-1]
		}
		end = at + len(token)
	}
	if len(open) > 0 {
		return "", mistake(open[len(open)-1], "has a ( that is never closed")
	}
	return sql[:end], nil
}

func startsQuery(token string) bool {
	switch strings.ToUpper(token) {
	case "SELECT", "WITH", "VALUES", "TABLE", "(":
		return true
	}
	return false
}

// sqlTokens gives each token and its offset. It finds them one at a time: each /* that is never
// closed takes a search of all the rest, so the caller must be able to stop at the first.
func sqlTokens(query string) iter.Seq2[int, string] {
	const spaces = " \t\n\f\r"
	return func(yield func(int, string) bool) {
		for rest := strings.TrimLeft(query, spaces); rest != ""; {
			size := tokenSize(rest)
			if !yield(len(query)-len(rest), rest[:size]) {
				return
			}
			rest = strings.TrimLeft(rest[size:], spaces)
		}
	}
}

// tokenSize measures the comment, quoted text, word or other character that text begins with.
// If a comment or a quote is never closed, the token is just its opening sign.
func tokenSize(text string) int {
	enclosed := func(opening int, closing string) int {
		if inside := strings.Index(text[opening:], closing); inside >= 0 {
			return opening + inside + len(closing)
		}
		return opening
	}
	until := func(ends func(rune) bool) int {
		if size := strings.IndexFunc(text, ends); size >= 0 {
			return size
		}
		return len(text)
	}
	switch first, size := utf8.DecodeRuneInString(text); {
	case strings.HasPrefix(text, "--"):
		return until(func(r rune) bool { return r == '\n' || r == '\r' })
	case strings.HasPrefix(text, "/*"):
		return enclosed(2, "*/")
	case first == '\'' || first == '"':
		return enclosed(1, text[:1])
	case isWordRune(first):
		return until(func(r rune) bool { return !isWordRune(r) })
	default:
		return size
	}
}

func isComment(token string) bool {
	return strings.HasPrefix(token, "--") || strings.HasPrefix(token, "/*")
}

func isWordRune(r rune) bool { return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) }
