package importer

import (
	"math"
	"regexp"
	"strconv"
	"strings"

	"trino2es/internal/logstash/conf"
	"trino2es/internal/sqltype"
)

var (
	// likeOtherType matches the text of what is not a string, such as 1, true or a date.
	likeOtherType = regexp.MustCompile(`^(-?\d|true$|false$)`)
	// rubyOnly matches the parts of a pattern that Trino would read in another way than Ruby.
	rubyOnly = regexp.MustCompile(`\(\?[^:i]|\[:|\\[pPQ]`)
	mirrored = map[string]string{"<": ">", "<=": ">=", ">": "<", ">=": "<="}
)

func (f *flow) test(at conf.Position, e conf.Expr) (t truth) {
	switch {
	case len(e.Terms) > 0:
		t = f.chain(at, e)
	case len(e.Operands) == 2:
		a, b := f.operand(at, e.Operands[0]), f.operand(at, e.Operands[1])
		t = a.satisfies(func(a *value) truth {
			return b.satisfies(func(b *value) truth { return compare(a, e.Operators[0], b) })
		})
	default:
		t = f.operand(at, e.Operands[0]).satisfies(isSet)
	}
	if e.Negated {
		return t.not()
	}
	return t
}

// chain evaluates terms joined by operators. "or" has the lowest precedence, and the others apply from left to right.
func (f *flow) chain(at conf.Position, e conf.Expr) truth {
	earlier := never
	run := f.test(at, e.Terms[0])
	for i, operator := range e.Operators {
		next := f.test(at, e.Terms[i+1])
		switch operator {
		case "or":
			earlier = earlier.or(run)
			run = next
		case "and":
			run = run.and(next)
		case "nand":
			run = run.and(next).not()
		case "xor":
			run = run.pick(next.not(), next)
		}
	}
	return earlier.or(run)
}

func (f *flow) operand(at conf.Position, v conf.Value) *value {
	switch v.Kind {
	case conf.Field:
		return f.get(pathOf(v.Text))
	case conf.String:
		return constant(f.resolved(at, v.Text))
	case conf.Regexp:
		return constant(v.Text)
	case conf.Number:
		return &value{kind: numberKind, sql: v.Text}
	case conf.Array:
		items := make([]part, len(v.Items))
		for i, item := range v.Items {
			// Logstash compared a field with the items as text, whatever the field's type.
			items[i].value = constant(f.resolved(at, item.Text))
		}
		return &value{kind: optionsKind, parts: items}
	}
	return unknowable("a method's result")
}

// isSet translates the condition `if [field]`. NULL, false and empty text failed it; 0 did not.
func isSet(v *value) truth {
	switch {
	case v == nil:
		return never
	case v.known != nil:
		return truthOf(*v.known != "" && *v.known != "false")
	case v.kind == listKind || v.kind == objectKind || v.kind == clockKind || v.kind == hashKind:
		return always
	}
	return v.tested("¶ NOT IN ('', 'false')")
}

// tested is a condition in SQL, in which § stands for the value and ¶ for its text.
func (v *value) tested(sql string) truth {
	switch v.kind {
	case listKind, objectKind, optionsKind, jsonKind:
		return undecidable("an array, an object or parsed JSON")
	}
	v = v.computed(sqlKind, booleanType, sql)
	if v.opaque != "" {
		return undecidable(v.opaque)
	}
	return tested("%s", v.sql)
}

// testedAsText is a condition that only a string passed. typeof lets one SQL suit a column of any type.
func (v *value) testedAsText(sql string) truth {
	if v.typ != textType {
		sql = "regexp_like(typeof(§), 'char|uuid') AND " + sql
	}
	return v.tested(sql)
}

// quoted writes text as a SQL string with no literal § or ¶, which computed would take for placeholders.
func quoted(text string) string {
	return strings.NewReplacer("§", "' || chr(167) || '", "¶", "' || chr(182) || '").Replace(sqltype.Quote(text))
}

func compare(a *value, operator string, b *value) truth {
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
	return ordered(a, operator, b)
}

func (v *value) isLiteral() bool { return v != nil && (v.known != nil || v.kind == numberKind) }

// equal is true only within one type, as in Logstash: 1 is neither "1" nor true.
func equal(a, b *value) truth {
	if !b.isLiteral() {
		a, b = b, a
	}
	switch {
	case a == nil && (b == nil || b.isLiteral()):
		return truthOf(b == nil)
	case !b.isLiteral():
		return undecidable("a comparison of two fields")
	case a.known != nil:
		return truthOf(b.known != nil && *a.known == *b.known)
	case b.known != nil && likeOtherType.MatchString(*b.known):
		return a.testedAsText("¶ = " + quoted(*b.known))
	case b.known != nil:
		return a.tested("¶ = " + quoted(*b.known))
	}
	whole, err := strconv.ParseInt(b.sql, 10, 64)
	if err != nil {
		return undecidable("a test for equality with a fraction")
	}
	return a.tested("typeof(§) LIKE '%int%' AND ¶ = '" + strconv.FormatInt(whole, 10) + "'")
}

func ordered(a *value, operator string, b *value) truth {
	if !b.isLiteral() {
		a, operator, b = b, mirrored[operator], a
	}
	switch {
	case a == nil || !b.isLiteral():
		return undecidable("a comparison of two fields, or of an absent one")
	case b.known != nil:
		return a.testedAsText("¶ " + operator + " " + quoted(*b.known))
	}
	if number, err := strconv.ParseFloat(b.sql, 64); err != nil || math.Abs(number) >= 1<<53 {
		return undecidable("a number too long for a double")
	}
	return a.tested("TRY_CAST(¶ AS double) " + operator + " " + b.sql)
}

func contains(whole, item *value) truth {
	switch {
	case whole == nil || item == nil:
		return never
	case whole.kind == optionsKind && item.known == nil && len(whole.parts) > 0:
		options := make([]string, len(whole.parts))
		for i, p := range whole.parts {
			options[i] = quoted(*p.value.known)
		}
		return item.tested("¶ IN (" + strings.Join(options, ", ") + ")")
	case whole.kind == listKind || whole.kind == optionsKind:
		t := never
		for _, p := range whole.parts {
			t = t.or(p.value.satisfies(func(v *value) truth { return equal(v, item) }))
		}
		return t
	case whole.known != nil && item.known != nil:
		return truthOf(strings.Contains(*whole.known, *item.known))
	case whole.known != nil:
		return item.testedAsText("strpos(" + quoted(*whole.known) + ", ¶) > 0")
	case whole.typ == textType && item.known != nil:
		return whole.tested("strpos(¶, " + quoted(*item.known) + ") > 0")
	}
	return undecidable("a search of a column that may be text or an array")
}

func matches(v, pattern *value) truth {
	switch {
	case v == nil:
		return never
	case pattern == nil || pattern.known == nil:
		return undecidable("a pattern that is not written out")
	}
	// In Ruby ^ and $ always match at each line.
	byLine, err := regexp.Compile("(?m)" + *pattern.known)
	switch {
	case err == nil && v.known != nil:
		return truthOf(byLine.MatchString(*v.known))
	case err != nil || rubyOnly.MatchString(*pattern.known):
		return undecidable("a pattern that Trino may read in another way")
	}
	return v.testedAsText("regexp_like(¶, " + quoted(byLine.String()) + ")")
}
