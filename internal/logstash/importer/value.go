package importer

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"trino2es/internal/sqltype"
)

// maxValueBytes stops filters that double a field again and again.
const maxValueBytes = 64 << 10

var tooLong = fmt.Sprintf("an expression past the limit of %d bytes", maxValueBytes)

// The types that the import can know a value to have.
const (
	textType    = "varchar"
	integerType = "bigint"
	doubleType  = "double"
	booleanType = "boolean"
	// arrayType begins the type of any array.
	arrayType = "array of "
)

type kind int

const (
	columnKind   kind = iota // a column of the statement, of a type that only Trino knows
	constantKind             // text
	formatKind               // text and other values, joined by sprintf
	sqlKind                  // what a filter computed
	jsonKind                 // what the json filter parsed
	listKind
	objectKind
	hashKind    // a fingerprint
	clockKind   // the time of the run
	choiceKind  // one of two values, by a condition
	numberKind  // a number in a condition
	optionsKind // an array in a condition
)

// value is what a field holds, in terms of a row. It never changes once made. An absent field is nil.
type value struct {
	kind kind
	// sql computes the value from the statement's columns.
	sql string
	// typ is equal for values that are sure to have one type. For an unknown type it is a stand-in, such as "that of price".
	typ string
	// opaque says why no SQL can compute the value. It is empty if sql does.
	opaque string
	// known is the text in every row, if it is always the same.
	known  *string
	column string
	// parts are a format's pieces, a list's items, an object's members or a choice's two values.
	parts []part
	// when is true of the rows that have a choice's first value.
	when truth
	hash *fingerprint
	// unconverted is what was turned into a string to make this.
	unconverted *value
	// added is true where the configuration shows that the statement has no column of the field's name.
	added bool
	// doubtful marks a column that is known only because a filter removes it. It may not exist,
	// as configurations often remove fields that no row has.
	doubtful bool
}

// part is a named value. In a format the name is the placeholder's field, or empty for literal text.
type part struct {
	name  string
	value *value
}

func constant(text string) *value {
	return &value{kind: constantKind, typ: textType, sql: sqltype.Quote(text), known: &text}
}

func column(name string) *value {
	return &value{kind: columnKind, typ: "that of " + strings.ToLower(name), sql: quoteName(name), column: name}
}

// unknowable is a value that no SQL gives, and says what it is.
func unknowable(what string) *value { return &value{kind: sqlKind, sql: "NULL", opaque: what} }

func (v *value) isArray() bool { return strings.HasPrefix(v.typ, arrayType) }

// isScalar is true of the types that the import knows, other than arrays.
func (v *value) isScalar() bool {
	return slices.Contains([]string{textType, integerType, doubleType, booleanType}, v.typ)
}

// unwrapped is the value of a format that is one placeholder, in its own type.
func (v *value) unwrapped() *value {
	if v.kind == formatKind && len(v.parts) == 1 {
		return v.parts[0].value
	}
	return v
}

var clock = &value{kind: clockKind, sql: "NULL", opaque: "the time of the run"}

func (v *value) fresh() *value {
	next := *v
	next.added = true
	return &next
}

// computed applies SQL, in which § stands for the value and ¶ for its text.
func (v *value) computed(k kind, typ, sql string) *value {
	sql = strings.NewReplacer("§", v.sql, "¶", v.text()).Replace(sql)
	return bounded(&value{kind: k, typ: typ, sql: sql, opaque: v.opaque, added: v.added})
}

func bounded(v *value) *value {
	if len(v.sql) > maxValueBytes {
		return unknowable(tooLong)
	}
	return v
}

// text is SQL for the value as a varchar.
func (v *value) text() string {
	switch {
	case v.kind == jsonKind:
		return fmt.Sprintf("coalesce(json_extract_scalar(%s, '$'), nullif(json_format(%[1]s), 'null'))", v.sql)
	case v.isArray():
		return "array_join(" + v.sql + ", ',')"
	case v.kind == objectKind:
		return "json_format(CAST(" + v.sql + " AS json))"
	case v.kind == formatKind || v.known != nil || (v.kind == choiceKind && v.typ == textType):
		return v.sql
	}
	return "CAST(" + v.sql + " AS varchar)"
}

// compose makes a value of parts, given how to write each in SQL and how to join them.
func compose(k kind, typ string, parts []part, each func(part) string, before, between, after string) *value {
	v := &value{kind: k, typ: typ, parts: parts}
	terms := make([]string, len(parts))
	size := 0
	for i, p := range parts {
		terms[i] = each(p)
		v.opaque = cmp.Or(v.opaque, p.value.opaque)
		size += len(terms[i])
		if size > maxValueBytes {
			break
		}
	}
	v.sql = before + strings.Join(terms, between) + after
	return bounded(v)
}

func format(parts []part) *value {
	v := compose(formatKind, textType, parts, func(p part) string {
		if p.value.known != nil || p.value.kind == formatKind {
			return p.value.sql
		}
		return fmt.Sprintf("coalesce(%s, %s)", p.value.text(), sqltype.Quote("%{"+p.name+"}"))
	}, "", " || ", "")
	if v.kind != formatKind || slices.ContainsFunc(parts, func(p part) bool { return p.value.known == nil }) {
		return v
	}
	var text strings.Builder
	for _, p := range parts {
		text.WriteString(*p.value.known)
	}
	if !slices.ContainsFunc(parts, func(p part) bool { return p.value.kind != constantKind }) {
		return constant(text.String())
	}
	v.known = new(text.String())
	return v
}

// list keeps the type of items that all have one. An array cannot mix types, so any others become text.
func list(items []part) *value {
	differsInType := func(p part) bool { return p.value.typ != items[0].value.typ }
	switch {
	case len(items) == 0:
		return &value{kind: listKind, typ: arrayType + textType, sql: "CAST(ARRAY[] AS array(varchar))"}
	case items[0].value.isScalar() && items[0].value.typ != textType && !slices.ContainsFunc(items, differsInType):
		return compose(listKind, arrayType+items[0].value.typ, items, func(p part) string { return p.value.sql }, "ARRAY[", ", ", "]")
	}
	return compose(listKind, arrayType+textType, items, func(p part) string { return p.value.text() }, "ARRAY[", ", ", "]")
}

// eachItem changes a value or, as mutate did, each item of an array. Absent fields and objects stay as they are.
func (v *value) eachItem(change func(*value) *value) *value {
	return v.each(func(v *value) *value {
		switch {
		case v == nil || v.kind == objectKind:
			return v
		case v.kind == listKind:
			items := v.items()
			for i := range items {
				items[i].value = items[i].value.eachItem(change)
			}
			next := list(items)
			next.added = v.added
			return next
		case v.isArray():
			item := change(&value{kind: sqlKind, typ: strings.TrimPrefix(v.typ, arrayType), sql: "item"})
			sql := "transform(" + v.sql + ", item -> " + item.sql + ")"
			return bounded(&value{kind: sqlKind, typ: arrayType + item.typ, sql: sql, opaque: v.opaque, added: v.added})
		}
		return change(v)
	})
}

// items are a list's, or the value alone.
func (v *value) items() []part {
	switch {
	case v == nil:
		return nil
	case v.kind == listKind:
		return slices.Clone(v.parts)
	}
	return []part{{value: v}}
}

// object builds an object with a subquery, which Trino turns into a row with named, typed fields.
// A subquery of one column would give only that column's value, so a single member becomes a map.
func object(members []part) *value {
	switch len(members) {
	case 0:
		return &value{kind: objectKind, sql: "CAST(MAP() AS map(varchar, varchar))"}
	case 1:
		opening := "MAP(ARRAY[" + sqltype.Quote(members[0].name) + "], ARRAY["
		return compose(objectKind, "", members, func(p part) string { return p.value.sql }, opening, "", "])")
	}
	return compose(objectKind, "", members, func(p part) string { return p.value.sql + " AS " + quoteName(p.name) }, "(SELECT ", ", ", ")")
}

// member returns what a value holds under a name.
func (v *value) member(name string) *value {
	switch {
	case v == nil:
	case v.kind == objectKind:
		if i := indexOf(v.parts, name); i >= 0 {
			return v.parts[i].value
		}
	case v.kind == jsonKind:
		path := sqltype.Quote(`$["` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(name) + `"]`)
		return bounded(&value{kind: jsonKind, sql: "json_extract(" + v.sql + ", " + path + ")", opaque: v.opaque})
	case v.kind == choiceKind:
		return v.each(func(v *value) *value { return v.member(name) })
	case v.kind == columnKind:
		return &value{kind: sqlKind, sql: "element_at(" + v.sql + ", " + sqltype.Quote(name) + ")"}
	}
	return nil
}

// with returns the value with a member at some depth replaced, or removed if it is nil.
// It fails inside a value whose members are not known.
func (v *value) with(path []string, inner *value) (_ *value, ok bool) {
	switch {
	case len(path) == 0:
		return inner, true
	case v == nil && inner == nil:
		return nil, true
	case v == nil:
		v = object(nil)
	case v.kind != objectKind:
		return v, false
	}
	if inner, ok = v.member(path[0]).with(path[1:], inner); !ok {
		return v, false
	}
	return object(replaced(slices.Clone(v.parts), path[0], inner)).fresh(), true
}

func indexOf(parts []part, name string) int {
	return slices.IndexFunc(parts, func(p part) bool { return p.name == name })
}

// replaced puts a value under a name, or takes the name out if the value is nil.
func replaced(parts []part, name string, v *value) []part {
	switch i := indexOf(parts, name); {
	case i >= 0 && v == nil:
		return slices.Delete(parts, i, i+1)
	case i >= 0:
		parts[i].value = v
	case v != nil:
		return append(parts, part{name, v})
	}
	return parts
}
