package importer

import (
	"cmp"
	"slices"
)

// choose is one value in the rows where a condition holds, and another in the rest. Either may be absent.
func choose(when truth, then, otherwise *value) *value {
	switch {
	case then == otherwise || when.is(always):
		return then
	case when.is(never):
		return otherwise
	case (then == nil || then.kind == objectKind) && (otherwise == nil || otherwise.kind == objectKind):
		return object(chooseEach(when, then.members(), otherwise.members())).fresh()
	}
	v := &value{kind: choiceKind, when: when, parts: []part{{value: then}, {value: otherwise}}, added: true, opaque: when.opaque}
	sql := []string{"NULL", "NULL"}
	for i, p := range v.parts {
		if p.value == nil {
			continue
		}
		if p.value.kind == jsonKind || (v.typ != "" && v.typ != p.value.typ) {
			v.opaque = "a value whose type a condition decides"
		}
		if p.value.doubtful {
			v.opaque = "a column that a condition removes from some rows"
		}
		sql[i] = p.value.sql
		v.typ = cmp.Or(p.value.typ, p.value.sql)
		v.added = v.added && p.value.added
		v.opaque = cmp.Or(v.opaque, p.value.opaque)
	}
	if sql[0] == sql[1] && v.opaque == "" {
		return moved(then)
	}
	v.sql = "IF(" + when.holds.sql + ", " + sql[0] + ", " + sql[1] + ")"
	return bounded(v)
}

// chooseEach chooses between two sets of fields, name by name.
func chooseEach(when truth, then, otherwise []part) (fields []part) {
	pairs := map[string][2]*value{}
	var order []string
	for side, parts := range [][]part{then, otherwise} {
		for _, p := range parts {
			pair, seen := pairs[p.name]
			pair[side] = p.value
			if !seen {
				order = append(order, p.name)
			}
			pairs[p.name] = pair
		}
	}
	for _, name := range order {
		fields = append(fields, part{name, choose(when, pairs[name][0], pairs[name][1])})
	}
	return fields
}

func (v *value) members() []part {
	if v == nil {
		return nil
	}
	return v.parts
}

// each changes every value that a field may have. Where the field is absent, change is given nil.
func (v *value) each(change func(*value) *value) *value {
	if v == nil || v.kind != choiceKind {
		return change(v)
	}
	return choose(v.when, v.parts[0].value.each(change), v.parts[1].value.each(change))
}

// orElse gives a field another's value where it is absent.
func (v *value) orElse(other *value) *value {
	return v.each(func(v *value) *value { return cmp.Or(v, other) })
}

// satisfies tests every value that a field may have.
func (v *value) satisfies(test func(*value) truth) truth {
	if v == nil || v.kind != choiceKind {
		return test(v)
	}
	return v.when.pick(v.parts[0].value.satisfies(test), v.parts[1].value.satisfies(test))
}

// given simplifies the value for the rows where known holds, by settling the choices that known decides.
func (v *value) given(known truth) *value {
	switch {
	case v == nil:
	case v.kind == objectKind:
		if members := given(v.parts, known); !slices.Equal(members, v.parts) {
			return object(members).fresh()
		}
	case v.kind != choiceKind:
	case known.implies(v.when):
		return v.parts[0].value.given(known)
	case known.implies(v.when.not()):
		return v.parts[1].value.given(known)
	default:
		if parts := []part{{value: v.parts[0].value.given(known)}, {value: v.parts[1].value.given(known)}}; !slices.Equal(parts, v.parts) {
			return choose(v.when, parts[0].value, parts[1].value)
		}
	}
	return v
}

func given(fields []part, known truth) (kept []part) {
	for _, field := range fields {
		if v := field.value.given(known); v != nil {
			kept = append(kept, part{field.name, v})
		}
	}
	return kept
}

// given returns a copy of the event, simplified for the rows where known holds.
func (e event) given(known truth) event {
	e.fields = given(e.fields, known)
	e.touched = slices.Clone(e.touched)
	return e
}

// joined returns the event after a conditional, from the events that its two branches left.
func joined(when truth, then, otherwise event) event {
	all := then
	all.touched = slices.Compact(slices.Sorted(slices.Values(slices.Concat(then.touched, otherwise.touched))))
	all.fields = chooseEach(when, then.beside(otherwise), otherwise.beside(then))
	all.dropped = when.pick(then.dropped, otherwise.dropped)
	return all
}

// beside lists the event's fields for joining with the other branch. A column behind the statement's *
// that only the other branch changed is added, unchanged.
func (e event) beside(other event) []part {
	fields := slices.Clip(e.fields)
	own := map[string]bool{}
	for _, name := range e.touched {
		own[name] = true
	}
	for _, name := range other.touched {
		if own[name] || !e.mayHide(name) || e.held(name) != nil {
			continue
		}
		if v := other.held(name); v == nil || !v.added {
			unchanged := column(name)
			unchanged.doubtful = v == nil
			fields = append(fields, part{name, unchanged})
		}
	}
	return fields
}
