package rejects

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"trino2es/internal/run"
)

const (
	// maxCauses bounds memory where reasons quote rows in a way that CauseOf does not know.
	maxCauses     = 1000
	maxCauseBytes = 300
	otherCauses   = "other causes"
	unmetPrefix   = "expectation not met: "
)

// particulars are the parts of known reasons that tell of one row alone, and what is kept of each.
var particulars = []struct {
	pattern *regexp.Regexp
	kept    string
}{
	{regexp.MustCompile(`(?s)^(duplicate key|id collision)\b.*`), "$1"},
	{regexp.MustCompile(`(?s)^the document .* is the job (".*")'s, and is kept.*`), "the document is the job $1's"},
	{regexp.MustCompile(`(?s)( in document with id '|\.? Preview of field's value| \(whose UTF8 encoding).*`), ""},
	{regexp.MustCompile(`(?s)( is not JSON): .*`), "$1"},
	{regexp.MustCompile(`\[-?\d+:-?\d+\] `), ""}, // where the server's parser was
}

// quotation matches a quoted text or a number. After a word such as "field" that is a name, and otherwise a row's value.
var quotation = regexp.MustCompile(`(?i)(\b(?:field|type|job|mapper|mapping for|introduction of|within|HTTP)[ =]*)?` +
	`(?:\[[^\]]*\]|"[^"]*"|\B'[^']*'|\b\d+(?:[,.]\d+)*\b)`)

// UnmetReason returns the reason of a row that fails an expectation, on one line.
func UnmetReason(expectation string) string {
	return unmetPrefix + strings.Join(strings.Fields(expectation), " ")
}

// CauseOf returns a reason without its row's id, key and values, so that rows with one fault have one cause.
func CauseOf(reason string) string {
	if strings.HasPrefix(reason, unmetPrefix) { // its texts and numbers are the job's
		return run.Clip(reason, maxCauseBytes)
	}
	for _, p := range particulars {
		reason = p.pattern.ReplaceAllString(reason, p.kept)
	}
	reason = quotation.ReplaceAllStringFunc(reason, func(quoted string) string {
		if isName := quotation.FindStringSubmatch(quoted)[1] != ""; isName {
			return quoted
		}
		return "…"
	})
	return run.Clip(reason, maxCauseBytes)
}

// IsDuplicate reports whether the row lost to another of its key.
func (l DeadLetter) IsDuplicate() bool { return l.Cause == "duplicate key" }

// IsUnmet reports whether the row failed an expectation.
func (l DeadLetter) IsUnmet() bool { return strings.HasPrefix(l.Cause, unmetPrefix) }

// Group is the dead letters of one cause.
type Group struct {
	Cause string `json:"cause"`
	Count int64  `json:"count"`
	// Example is one of them, with its row cut short.
	Example DeadLetter `json:"example"`
}

// Groups counts any number of dead letters by cause.
type Groups map[string]*Group

// Add counts one.
func (g Groups) Add(letter DeadLetter) {
	cause := letter.Cause
	if g[cause] == nil && len(g) >= maxCauses {
		cause = otherCauses
	}
	if g[cause] == nil {
		letter.Key = asJSON(run.Clip(string(letter.Key), shortBytes))
		letter.Row = asJSON(run.Clip(string(letter.Row), shortBytes))
		g[cause] = &Group{Cause: cause, Example: letter}
	}
	g[cause].Count++
}

// Sorted returns the largest group first.
func (g Groups) Sorted() []*Group {
	return slices.SortedFunc(maps.Values(g), func(a, b *Group) int {
		return cmp.Or(cmp.Compare(b.Count, a.Count), cmp.Compare(a.Cause, b.Cause))
	})
}
