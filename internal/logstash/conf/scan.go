package conf

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

var (
	space    = regexp.MustCompile(`^(?:[ \t\r\n]|#[^\n]*)+`)
	name     = regexp.MustCompile(`^[\w-]+`)
	bareWord = regexp.MustCompile(`^[A-Za-z_]\w*`)
	number   = regexp.MustCompile(`^-?\d+(?:\.\d*)?`)
	operator = regexp.MustCompile(`^(?:[=!<>]=|[=!]~|[<>]|in\b)`)
	logical  = regexp.MustCompile(`^(?:and|or|xor|nand)\b`)
	// Logstash would read ["a"] as a field too, but nobody means that.
	selector = regexp.MustCompile(`^(?:\[[^\[\],"'\n][^\[\],\n]*\])+`)
)

// scanner walks through text, and always rests at the start of a token.
// After the first error it is at the end, so that every loop above it stops.
type scanner struct {
	rest  string
	at    Position
	depth int
	err   *Error
}

// advance returns the next n bytes, and passes them and the space after them.
func (s *scanner) advance(n int) string {
	token := s.rest[:n]
	n += len(space.FindString(s.rest[n:]))
	for _, r := range s.rest[:n] {
		s.at.Column++
		if r == '\n' {
			s.at.Line++
			s.at.Column = 1
		}
	}
	s.rest = s.rest[n:]
	return token
}

func (s *scanner) sees(token string) bool { return strings.HasPrefix(s.rest, token) }

func (s *scanner) seesQuote() bool { return s.sees(`"`) || s.sees("'") }

func (s *scanner) take(token string) bool {
	return s.sees(token) && s.advance(len(token)) != ""
}

func (s *scanner) takeWord(word string) bool { return name.FindString(s.rest) == word && s.take(word) }

func (s *scanner) match(pattern *regexp.Regexp) string {
	return s.advance(len(pattern.FindString(s.rest)))
}

// quoted reads up to the next delimiter that has no backslash before it.
func (s *scanner) quoted() string {
	for i := 1; i < len(s.rest); i++ {
		if s.rest[i] == s.rest[0] && s.rest[i-1] != '\\' {
			return s.advance(i + 1)[1:i]
		}
	}
	s.failAt(s.at, "this %c is never closed; one with a backslash before it does not count", s.rest[0])
	return ""
}

// within reads a bracketed construct, calling each until the closing bracket.
func (s *scanner) within(opening, closing string, each func()) {
	start := s.at
	if !s.take(opening) {
		s.expected(opening)
	}
	s.depth++
	if s.depth > MaxDepth {
		s.failAt(start, "this is nested deeper than the limit of %d levels", MaxDepth)
	}
	for s.err == nil && !s.take(closing) {
		if s.rest == "" {
			s.failAt(start, "this %s is never closed", opening)
		}
		each()
	}
	s.depth--
}

func (s *scanner) expected(what string) {
	r, _ := utf8.DecodeRuneInString(s.rest)
	switch {
	case s.err == nil && s.rest == "":
		what += ", but the file ends"
	case r == ',':
		what += "; commas go only between the items of an array"
	case r == ';':
		what += "; Logstash has no semicolons"
	case s.sees("//"):
		what += "; comments begin with #"
	case strings.ContainsRune("“”‘’", r):
		what += "; write straight quotes in place of curly ones"
	case unicode.IsSpace(r) || unicode.Is(unicode.Cf, r) || unicode.IsControl(r):
		what += fmt.Sprintf("; take out the invisible character %U", r)
	}
	s.failAt(s.at, "expected %s", what)
}

func (s *scanner) failAt(at Position, format string, args ...any) {
	if s.err == nil {
		s.err = &Error{at, fmt.Sprintf(format, args...)}
	}
	s.rest = ""
}
