package run

import (
	"cmp"
	"fmt"
	"slices"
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
	Nulls Nulls  `json:"nulls,omitzero"`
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

// Spans returns the range's values other than NULL.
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
	start, end := "the start", "the end"
	spans := r.Spans()
	text := r.Column + " from " + *cmp.Or(spans[0].From, &start) + " to " + *cmp.Or(spans[len(spans)-1].To, &end)
	if len(spans) > 1 {
		text = fmt.Sprintf("%d ranges of %s", len(spans), text)
	}
	return text
}
