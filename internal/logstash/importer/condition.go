package importer

import (
	"regexp"
	"strings"

	"trino2es/internal/logstash/conf"
)

// truth is what a condition is for all of an input's rows. The order makes and min, and or max.
type truth int

const (
	never truth = iota
	sometimes
	always
)

func truthOf(b bool) truth {
	if b {
		return always
	}
	return never
}

func (t truth) not() truth { return always - t }

func (f *flow) test(at conf.Position, e conf.Expr) (t truth) {
	switch {
	case len(e.Terms) > 0:
		t = f.chain(at, e)
	case len(e.Operands) == 2:
		t = f.compare(at, e.Operands[0], e.Operators[0], e.Operands[1])
	default:
		// NULL and false failed the test too, so only known text passes for certain.
		v := f.operand(at, e.Operands[0])
		if t = truthOf(v != nil); v != nil && v.known == nil && v.kind != listKind && v.kind != objectKind && v.kind != clockKind && v.kind != hashKind {
			t = sometimes
		}
	}
	if e.Negated {
		return t.not()
	}
	return t
}

// chain gives or the lowest precedence, and takes the other operators from left to right.
func (f *flow) chain(at conf.Position, e conf.Expr) truth {
	earlier, run := never, f.test(at, e.Terms[0])
	for i, operator := range e.Operators {
		switch next := f.test(at, e.Terms[i+1]); operator {
		case "or":
			earlier, run = max(earlier, run), next
		case "and":
			run = min(run, next)
		case "nand":
			run = min(run, next).not()
		case "xor":
			run = max(min(run, next.not()), min(run.not(), next))
		}
	}
	return max(earlier, run)
}

func (f *flow) operand(at conf.Position, v conf.Value) *value {
	switch v.Kind {
	case conf.Field:
		return f.get(pathOf(v.Text))
	case conf.String:
		return constant(f.resolved(at, v.Text))
	case conf.Regexp:
		return constant(v.Text)
	case conf.Array:
		items := make([]part, len(v.Items))
		for i, item := range v.Items {
			items[i].value = f.operand(at, item)
		}
		return list(items)
	}
	return &value{kind: sqlKind, sql: "NULL"}
}

func (f *flow) compare(at conf.Position, left conf.Value, operator string, right conf.Value) truth {
	a, b := f.operand(at, left), f.operand(at, right)
	switch operator {
	case "==":
		return equal(a, b)
	case "!=":
		return equal(a, b).not()
	case "in":
		return contains(b, a)
	case "not in":
		return contains(b, a).not()
	case "=~":
		return matches(a, b)
	case "!~":
		return matches(a, b).not()
	}
	return sometimes
}

func equal(a, b *value) truth {
	switch {
	case a != nil && b != nil && a.known != nil && b.known != nil:
		return truthOf(*a.known == *b.known)
	case a == nil && (b == nil || b.known != nil), b == nil && a.known != nil:
		return truthOf(a == b)
	}
	return sometimes
}

func contains(whole, item *value) truth {
	switch {
	case whole == nil || item == nil:
		return never
	case whole.kind == listKind:
		t := never
		for _, p := range whole.parts {
			t = max(t, equal(p.value, item))
		}
		return t
	case whole.known != nil && item.known != nil:
		return truthOf(strings.Contains(*whole.known, *item.known))
	}
	return sometimes
}

func matches(v, pattern *value) truth {
	if v == nil {
		return never
	}
	if v.known == nil || pattern == nil || pattern.known == nil {
		return sometimes
	}
	matched, err := regexp.MatchString("(?m)"+*pattern.known, *v.known)
	if err != nil {
		return sometimes
	}
	return truthOf(matched)
}
