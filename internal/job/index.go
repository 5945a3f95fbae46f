package job

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"unicode"
)

const (
	// maxIndexBytes leaves room below Elasticsearch's 255 for the names derived from an index's.
	maxIndexBytes = 240
	// MaxFilledBytes is the same for the name that a pattern gives, from which longer ones are derived.
	MaxFilledBytes = 220

	defaultMaxIndices = 500
)

var patternToken = regexp.MustCompile(`\{\{|\}\}|\{[^{}]+\}|[{}]|[^{}]+`)

// Pattern is text around columns in braces, as in a job's index or the template of its ids.
type Pattern struct {
	// Texts has one more entry than Columns: what comes before, between and after them.
	Texts, Columns []string
}

// IndexPattern reads the job's index. Its error is a *Mistake, which Validate does not report:
// a job may own an index whose name has a stray brace, and only the server can tell.
func (j Job) IndexPattern() (Pattern, error) { return ParsePattern("index", j.Index) }

// ParsePattern reads the value of a job's field. Its error is a *Mistake in that field.
func ParsePattern(field, value string) (Pattern, error) {
	p := Pattern{Texts: []string{""}}
	for _, token := range patternToken.FindAllString(value, -1) {
		switch text := &p.Texts[len(p.Texts)-1]; {
		case token == "{{" || token == "}}":
			*text += token[:1]
		case token == "{" || token == "}":
			return p, Mistakef(field, "has a stray %s; put a column's name in braces, or double a brace to keep it", token)
		case token[0] == '{':
			p.Columns = append(p.Columns, token[1:len(token)-1])
			p.Texts = append(p.Texts, "")
		default:
			*text += token
		}
	}
	return p, nil
}

// EscapeIndex returns what a job's index must say to mean one name, braces and all.
func EscapeIndex(name string) string { return strings.NewReplacer("{", "{{", "}", "}}").Replace(name) }

// IndexLimit returns how many indices the job's pattern may give.
func (j Job) IndexLimit() int { return cmp.Or(j.MaxIndices, defaultMaxIndices) }

// IndexNameFault says why an index or an alias cannot have a name. It is empty if it can.
func IndexNameFault(name string, maxBytes int) string {
	forbidden := func(r rune) bool {
		return unicode.IsSpace(r) || unicode.IsControl(r) || strings.ContainsRune(`\/*?"<>|,#:`, r)
	}
	switch at := strings.IndexFunc(name, forbidden); {
	case name == "":
		return "is empty"
	case len(name) > maxBytes:
		return fmt.Sprintf("is %d bytes long; the limit is %d", len(name), maxBytes)
	case at >= 0:
		return fmt.Sprintf("%q has %q in it, which an index name cannot; write _ instead", name, []rune(name[at:])[0])
	case name != strings.ToLower(name):
		return fmt.Sprintf("%q must be in lower case; write %q", name, strings.ToLower(name))
	case strings.ContainsAny(name[:1], "-_+") || name == "." || name == "..":
		return fmt.Sprintf("%q cannot begin with %q; begin it with a letter", name, name[:1])
	}
	return ""
}

func validateIndex(j Job) error {
	if j.Index == "" {
		return Mistakef("index", "is missing; name the index to write, such as index: orders")
	}
	// A column's name may be in any case.
	name := patternToken.ReplaceAllStringFunc(j.Index, func(token string) string {
		if token[0] == '{' {
			return strings.ToLower(token)
		}
		return token
	})
	if fault := IndexNameFault(name, maxIndexBytes); fault != "" {
		return Mistakef("index", "%s", fault)
	}
	pattern, _ := j.IndexPattern()
	if j.MaxIndices != 0 && len(pattern.Columns) == 0 {
		return Mistakef("max_indices", "needs a column in the index's name, such as index: \"%s-{month}\"", j.Index)
	}
	return nil
}

func validateAlias(j Job) error {
	switch fault := IndexNameFault(j.Alias, maxIndexBytes); {
	case j.Alias == "":
	case fault != "":
		return Mistakef("alias", "%s", fault)
	case strings.ContainsAny(j.Alias, "{}"):
		return Mistakef("alias", "is one name for all of the job's indices, so it takes no braces")
	case j.Alias == j.Index:
		return Mistakef("alias", "is the index's own name; choose another, or leave it out")
	}
	return nil
}
