package importer

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"trino2es/internal/logstash/conf"
	"trino2es/internal/sqltype"
)

var parameter = regexp.MustCompile(`:\w+`)

// bindNames replaces each :name as Logstash did, as text, so that INTERVAL ':days' DAY works.
func (s *settings) bindNames(sql string) string {
	values := map[string]string{}
	for _, pair := range s.pairs("parameters") {
		if ":"+pair.Name != lastValue {
			values[":"+pair.Name] = s.literal(pair.At, pair.Value)
		}
	}
	grown := len(sql)
	return parameter.ReplaceAllStringFunc(sql, func(name string) string {
		grown += len(values[name])
		if grown > conf.MaxBytes {
			return name // the statement is refused for its length
		}
		return cmp.Or(values[name], name)
	})
}

func (s *settings) bindPositions(sql string) string {
	const name = "prepared_statement_bind_values"
	var values []conf.Value
	for _, entry := range s.entries(name) {
		values = append(values, entry.Value.Items...)
	}
	marks := slices.DeleteFunc(tokenize(sql), func(t token) bool { return !t.is("?") })
	if !s.flag(false, "use_prepared_statements") {
		return sql
	}
	if len(marks) != len(values) {
		s.blockf(s.at(name), "the statement has %d question marks and %s has %d values; make them agree", len(marks), name, len(values))
		return sql
	}
	var out strings.Builder
	copied := 0
	for i, mark := range marks {
		text := lastValue
		if values[i].Text != lastValue {
			text = s.literal(s.at(name), values[i])
		}
		out.WriteString(sql[copied:mark.start] + text)
		copied = mark.end
	}
	return out.String() + sql[copied:]
}

func (s *settings) literal(at conf.Position, v conf.Value) string {
	switch v.Kind {
	case conf.Number:
		if strings.HasPrefix(v.Text, "-") {
			return " " + v.Text // without the space, a minus before it would make a -- comment
		}
		return v.Text
	case conf.Array:
		items := make([]string, len(v.Items))
		for i, item := range v.Items {
			items[i] = s.literal(at, item)
		}
		return "(" + strings.Join(items, ", ") + ")"
	case conf.String:
	default:
		s.blockf(at, "a parameter must be text, a number or a list; write this one into the query")
	}
	return sqltype.Quote(s.resolved(at, v.Text))
}
