package importer

import (
	"cmp"
	"fmt"
	"slices"
)

// truth is a condition on a row. Its SQL is never NULL, as Logstash's conditions had two outcomes.
type truth struct {
	holds, fails claim
	// opaque says why no SQL can decide it, if none can.
	opaque string
}

// claim is a SQL condition that needs no brackets beside AND. implied lists the conditions that follow from it.
type claim struct {
	sql     string
	implied []string
}

var (
	always = truth{holds: claim{sql: "true"}, fails: claim{sql: "false"}}
	never  = always.not()
)

func truthOf(b bool) truth {
	if b {
		return always
	}
	return never
}

// tested makes a truth of a SQL condition, counting NULL as false.
func tested(format string, args ...any) truth {
	sql := "coalesce(" + fmt.Sprintf(format, args...) + ", false)"
	return truth{holds: claim{sql: sql}, fails: claim{sql: "NOT " + sql}}
}

func undecidable(why string) truth { return truth{opaque: why} }

func (t truth) is(other truth) bool { return t.opaque == "" && t.holds.sql == other.holds.sql }

// varies is true of a condition that differs from row to row.
func (t truth) varies() bool { return !t.is(always) && !t.is(never) }

func (t truth) implies(other truth) bool {
	return t.is(other) || slices.Contains(t.holds.implied, other.holds.sql)
}

func (t truth) not() truth { return truth{holds: t.fails, fails: t.holds, opaque: t.opaque} }

func (t truth) and(other truth) truth {
	switch {
	case t.is(never) || other.is(never):
		return never
	case t.opaque+other.opaque != "":
		return undecidable(cmp.Or(t.opaque, other.opaque))
	case other.is(always) || t.implies(other):
		return t
	case t.is(always) || other.implies(t):
		return other
	case t.implies(other.not()) || other.implies(t.not()):
		return never
	case len(t.fails.sql)+len(other.fails.sql) > maxValueBytes:
		return undecidable(tooLong)
	}
	return truth{
		holds: claim{
			sql:     t.holds.sql + " AND " + other.holds.sql,
			implied: slices.Concat(t.holds.implied, other.holds.implied, []string{t.holds.sql, other.holds.sql}),
		},
		fails: claim{sql: "(" + t.fails.sql + " OR " + other.fails.sql + ")"},
	}
}

func (t truth) or(other truth) truth { return t.not().and(other.not()).not() }

// pick is one condition in the rows where t holds, and another in the rest.
func (t truth) pick(then, otherwise truth) truth {
	switch {
	case then.is(otherwise):
		return then
	case then.is(always):
		return t.or(otherwise)
	case otherwise.is(always):
		return t.not().or(then)
	}
	return t.and(then).or(t.not().and(otherwise))
}
