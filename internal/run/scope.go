package run

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"trino2es/internal/sqltype"
)

// Scope is the rows that are in all of its ranges. With none it is every row.
type Scope []Range

// And returns the scope narrowed by a range, if there is one.
func (s Scope) And(r *Range) Scope {
	if r == nil {
		return s
	}
	return append(slices.Clip(s), *r)
}

// Nulls says what a Range does with NULL.
type Nulls string

// The ways to treat NULL. The zero value leaves it out.
const (
	AndNulls  Nulls = "also"
	OnlyNulls Nulls = "only"
)

// Range is the values of a column from From up to, but not including, To. Nil is no bound.
// Bounds are written as package sqltype writes values.
type Range struct {
	Column string  `json:"column"`
	From   *string `json:"from,omitzero"`
	To     *string `json:"to,omitzero"`
	// Among, if set, takes the place of From and To.
	Among []Span `json:"among,omitzero"`
	// In, if set, lists the values, and takes the place of all three.
	In    []string `json:"in,omitzero"`
	Nulls Nulls    `json:"nulls,omitzero"`
	// ByKey includes a key's latest row if any of the key's rows is in the range.
	ByKey bool `json:"by_key,omitzero"`
	// AndKeys adds the rows with these key hashes, whatever their values.
	AndKeys []int32 `json:"and_keys,omitzero"`
}

// Span is the values from From up to, but not including, To. Nil is no bound.
type Span struct {
	From *string `json:"from,omitzero"`
	To   *string `json:"to,omitzero"`
}

// Spans returns the values other than NULL of a range that does not list them.
func (r Range) Spans() []Span {
	if r.Among != nil {
		return r.Among
	}
	return []Span{{r.From, r.To}}
}

// String writes the range for people to read.
func (r Range) String() string {
	if r.Nulls == OnlyNulls {
		return r.Column + " is NULL"
	}
	if r.In != nil {
		return r.Column + " " + listOf(r.In, r.Nulls == AndNulls)
	}
	start, end := "the start", "the end"
	spans := r.Spans()
	text := r.Column + " from " + *cmp.Or(spans[0].From, &start) + " to " + *cmp.Or(spans[len(spans)-1].To, &end)
	if len(spans) > 1 {
		text = fmt.Sprintf("%d ranges of %s", len(spans), text)
	}
	return text
}

// listOf names a few values, and counts the rest.
func listOf(values []string, andNull bool) string {
	const named = 3
	text := strings.Join(values[:min(len(values), named)], ", ")
	if andNull {
		text += ", NULL"
	}
	if len(values) > named {
		text += " and " + Number(int64(len(values)-named)) + " more"
	}
	return Clip(text, 100)
}

// String writes the scope for people to read.
func (s Scope) String() string {
	texts := make([]string, len(s))
	for i, r := range s {
		texts[i] = r.String()
	}
	return strings.Join(texts, ", with ")
}

// ListsValues reports whether the scope has only rows with some values that it names, and not whole ranges.
func (s Scope) ListsValues() bool {
	return slices.ContainsFunc(s, func(r Range) bool { return r.In != nil || r.Nulls == OnlyNulls })
}

// ListedKeys returns how many keys the scope can hold, and reports whether it lists the values of each of their columns.
func (s Scope) ListedKeys(key []sqltype.Column) (keys int64, listed bool) {
	keys = 1
	for _, column := range key {
		i := slices.IndexFunc(s, func(r Range) bool { return r.Column == column.Name && r.In != nil && r.Nulls == "" })
		if i < 0 || keys > math.MaxInt32 {
			return 0, false
		}
		keys *= int64(len(s[i].In))
	}
	return keys, len(key) > 0
}
