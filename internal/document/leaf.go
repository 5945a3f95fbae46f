package document

import (
	"iter"
	"maps"
	"slices"

	"trino2es/internal/sqltype"
)

// AnyKey stands in a Leaf's path for the keys of a map that its mapping does not name.
const AnyKey = "*"

// rangeBounds are the members of a range field's value.
var rangeBounds = []string{"gt", "gte", "lt", "lte"}

// Leaf is a place in documents whose values hold no others, or are JSON, or are numbers in JSON.
type Leaf struct {
	Path string
	Type sqltype.Type
	// Column has the values, and Within leads to them as in a sqltype.Capacity.
	Column sqltype.Column
	Within []string
	// Unnamed means that Path has AnyKey in it.
	Unnamed bool
	// Opaque means that SQL cannot reach the values as documents have them.
	Opaque bool
}

// Derived returns the mapping that follows from the leaf's type.
func (leaf Leaf) Derived() Mapping { return derive(leaf.Type) }

// Leaves yields those of the columns. A map has one for each entry that the mapping names, and one for the rest.
func (e *Encoder) Leaves(mapping Mapping) iter.Seq[Leaf] {
	return func(yield func(Leaf) bool) {
		for i, name := range e.fields {
			t := e.fieldType(i)
			leaf := Leaf{Path: name, Type: t, Column: e.columns[i], Opaque: t.Kind != e.columns[i].Type.Kind}
			if name != "" && !leaf.walk(mapping, yield) {
				return
			}
		}
	}
}

func (leaf Leaf) walk(mapping Mapping, yield func(Leaf) bool) bool {
	t := leaf.Type
	members := t.Fields
	switch t.Kind {
	case sqltype.Array:
		leaf.Type = *t.Element
		return leaf.walk(mapping, yield)
	case sqltype.Map:
		field := mapping.Find(leaf.Path)
		names := slices.Sorted(maps.Keys(field.Properties()))
		if field.Type() == "date_range" {
			names = rangeBounds
		}
		for _, name := range slices.Concat(names, []string{AnyKey}) {
			members = append(members, sqltype.Column{Name: name, Type: *t.Element})
		}
		leaf.Opaque = leaf.Opaque || (t.Key.Kind != sqltype.Varchar && !t.Key.Kind.IsInteger())
	case sqltype.JSON:
		return yield(leaf) && leaf.walkNumbers(mapping.Find(leaf.Path), yield)
	case sqltype.Row:
	default:
		return yield(leaf)
	}
	for _, member := range members {
		inner := leaf
		inner.Path = leaf.Path + "." + member.Name
		inner.Type = member.Type
		inner.Within = append(slices.Clip(leaf.Within), member.Name)
		inner.Unnamed = leaf.Unnamed || (t.Kind == sqltype.Map && member.Name == AnyKey)
		if !inner.walk(mapping, yield) {
			return false
		}
	}
	return true
}

// walkNumbers yields the members of JSON that a field maps as numbers. JSON has no types, so they count as doubles.
func (leaf Leaf) walkNumbers(field Mapping, yield func(Leaf) bool) bool {
	fields := field.Properties()
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		inner := leaf
		inner.Path = leaf.Path + "." + name
		inner.Type = sqltype.Type{Kind: sqltype.Double}
		inner.Within = append(slices.Clip(leaf.Within), name)
		isNumber := integerBits[fields[name].Type()] > 0 || slices.Contains(floatTypes, fields[name].Type())
		if (isNumber && !yield(inner)) || !inner.walkNumbers(fields[name], yield) {
			return false
		}
	}
	return true
}

// fieldType returns the type that a column's values have in documents.
func (e *Encoder) fieldType(i int) sqltype.Type {
	if e.style.Shape != nil {
		return e.style.Shape.Type(i)
	}
	return e.columns[i].Type
}
