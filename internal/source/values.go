package source

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"trino2es/internal/run"
	"trino2es/internal/source/versioned"
	"trino2es/internal/sqltype"
)

// A list of values is in a run's plan, and so in the input of each of its steps. These keep that small.
const (
	maxValues     = 1000
	maxValueBytes = 32 << 10
)

// Values holds every value that a column has in some rows, and may hold more. The zero value holds none.
type Values struct {
	// Listed are written as package sqltype writes values.
	Listed []string
	Null   bool
	// spans each hold all from a lowest to a highest value, where there were too many to list.
	spans [][2]string
	// unbounded means that nothing is known of them.
	unbounded bool
}

// Add takes other's values in.
func (v *Values) Add(other Values) {
	// The shortest go first, so that messages name numbers in their order.
	byLength := func(a, b string) int { return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b)) }
	v.Listed = slices.Compact(slices.SortedFunc(slices.Values(slices.Concat(v.Listed, other.Listed)), byLength))
	v.Null = v.Null || other.Null
	v.spans = slices.Concat(v.spans, other.spans)
	v.unbounded = v.unbounded || other.unbounded
}

func (v Values) isEmpty() bool {
	return len(v.Listed) == 0 && !v.Null && v.spans == nil && !v.unbounded
}

// isList reports whether the values can be named one by one.
func (v Values) isList() bool {
	return v.spans == nil && !v.unbounded && len(v.Listed) <= maxValues && v.bytes() <= maxValueBytes
}

func (v Values) bytes() (sum int) {
	for _, value := range v.Listed {
		sum += len(value)
	}
	return sum
}

// asText returns the values of a column that is cast to text. Texts are in another order than numbers.
func (v Values) asText() Values {
	v.unbounded = v.unbounded || v.spans != nil
	return v
}

// Range returns the rows that have the values in a column. It reports false if that may be all of them.
func (v Values) Range(column Searchable, zone *time.Location) (run.Range, bool) {
	r := run.Range{Column: column.Name}
	if v.Null {
		r.Nulls = run.AndNulls
	}
	switch {
	case v.isList() && len(v.Listed) == 0:
		r.Nulls = run.OnlyNulls
		return r, true
	case v.isList() && !column.Type.Kind.IsTemporal(): // an index may keep times less exactly than Trino
		r.In = v.Listed
		return r, true
	case v.unbounded || column.OnlyByValue || column.Type.Kind == sqltype.UUID:
		return r, false
	}
	spans := slices.Clone(v.spans)
	for _, value := range v.Listed {
		spans = append(spans, [2]string{value, value})
	}
	extents := make([]extent, len(spans))
	for i, span := range spans {
		low, lowErr := sqltype.ParsePoint(span[0], column.Type)
		high, highErr := sqltype.ParsePoint(span[1], column.Type)
		if lowErr != nil || highErr != nil || len(span[0])+len(span[1]) > maxValueBytes/maxSpans {
			return r, false
		}
		extents[i] = extent{low, high}
	}
	r.Among = spansOf(extents, column.Type, zone)
	return r, true
}

// condition returns SQL that is true where x, of some type, has one of the values.
func (v Values) condition(x string, t sqltype.Type) string {
	if v.unbounded {
		return "true"
	}
	conditions := []string{"false"}
	if len(v.Listed) > 0 {
		conditions = []string{inSQL(x, v.Listed, t)}
	}
	for _, span := range v.spans {
		conditions = append(conditions, fmt.Sprintf("%s BETWEEN %s AND %s", x, listed(span[0], t), listed(span[1], t)))
	}
	if v.Null {
		conditions = append(conditions, x+" IS NULL")
	}
	return "(" + strings.Join(conditions, " OR ") + ")"
}

func inSQL(x string, values []string, t sqltype.Type) string {
	literals := make([]string, len(values))
	for i, value := range values {
		literals[i] = listed(value, t)
	}
	return x + " IN (" + strings.Join(literals, ", ") + ")"
}

// listed is literal for a value among many. An integer stays bare: that is quicker to plan, and it may have come from a
// wider column than this one.
func listed(value string, t sqltype.Type) string {
	if _, err := strconv.ParseInt(value, 10, 64); err == nil && t.Kind.IsInteger() {
		return value
	}
	return literal(value, t)
}

// columnValues has the values of some of a table's columns, in the same rows.
type columnValues map[versioned.Column]Values

func (c columnValues) isEmpty() bool {
	return !slices.ContainsFunc(slices.Collect(maps.Values(c)), func(v Values) bool { return !v.isEmpty() })
}
