package importer

import (
	"cmp"
	"slices"
	"strings"

	"trino2es/internal/logstash/conf"
)

// advice says how to do the work of the filters that are not translated.
var advice = map[string]string{
	"ruby":           "write its logic as SQL in the query",
	"grok":           "take the fields out with regexp_extract in the query",
	"dissect":        "take the fields out with split_part in the query",
	"kv":             "use split_to_map in the query",
	"date":           `select the timestamp, with date_parse if it is text; a column called "@timestamp" fills that field`,
	"aggregate":      "gather the rows with GROUP BY and array_agg",
	"split":          "use CROSS JOIN UNNEST in the query",
	"translate":      "use CASE or a join in the query",
	"jdbc_streaming": "use a join in the query",
	"jdbc_static":    "use a join in the query",
	"prune":          "select only the columns that documents need",
	"geoip":          "use an ingest pipeline with a geoip processor, named under pipeline",
	"useragent":      "use an ingest pipeline with a user_agent processor, named under pipeline",
}

// conversions give mutate's convert in SQL, with § for the value and ¶ for its text.
// When text becomes a number its commas are dropped, and what is no number is zero.
var conversions = map[string]struct{ typ, sql string }{
	"integer": {integerType, `coalesce(CAST(truncate(TRY_CAST(§ AS decimal(38, 18))) AS bigint), ` +
		`CAST(regexp_extract(replace(¶, ','), '^\s*([-+]?\d+)', 1) AS bigint), IF(§ IS NOT NULL, 0))`},
	"float": {doubleType, `coalesce(TRY_CAST(§ AS double), ` +
		`CAST(regexp_extract(replace(¶, ','), '^\s*([-+]?\d*\.?\d+)', 1) AS double), IF(§ IS NOT NULL, 0))`},
	"boolean": {booleanType, `CASE WHEN regexp_like(¶, '(?i)^(t|true|y|yes|1|1\.0+(e0)?)$') THEN true ` +
		`WHEN regexp_like(¶, '(?i)^(f|false|n|no|0(\.0+)?(e0)?|)$') THEN false END`},
	"string": {textType, `¶`},
}

func (f *flow) filter(plugin *conf.Plugin) {
	s := f.settingsOf(plugin)
	switch plugin.Name {
	case "mutate":
		s.mutate()
	case "fingerprint":
		s.fingerprint()
	case "drop":
		s.dropped = always
		if s.has("percentage") && s.text("percentage") != "100" {
			s.blockf(s.at("percentage"), "a drop by chance would give other rows in each run; choose the rows with WHERE")
		}
	case "json":
		if !s.json() {
			return
		}
	default:
		instead := cmp.Or(advice[plugin.Name], "do its work in the query, or in an ingest pipeline named under pipeline")
		f.blockf(plugin.At, "the %s filter is not carried over; %s", plugin.Name, instead)
		return
	}
	s.eachPair("add_field", s.addField)
	for _, reference := range s.list("remove_field") {
		s.set(s.at("remove_field"), s.fixedName(s.at("remove_field"), reference), nil)
	}
	s.addTags("add_tag")
	s.removeTags()
	s.pass("tag_on_failure skip_on_invalid_json", "a job tags no document")
	s.done()
}

// fixedName fills in a field's name, which must not depend on the row.
func (f *flow) fixedName(at conf.Position, reference string) string {
	if name := f.sprintf(reference).known; name != nil {
		return *name
	}
	f.blockf(at, "the field name %s differs from row to row; build a map in the query in its place", reference)
	return reference
}

// mutate applies the operations in Logstash's order, which is not that of the file.
func (s *settings) mutate() {
	s.eachPair("rename", func(at conf.Position, from, to string) {
		from = s.fixedName(at, from)
		if v := s.get(pathOf(from)); v != nil {
			s.set(at, from, nil)
			to = s.fixedName(at, to)
			s.set(at, to, moved(v.orElse(s.certain(pathOf(to)))))
		}
	})
	s.eachPair("update", func(at conf.Position, field, text string) {
		if old := s.get(pathOf(field)); old != nil {
			s.set(at, field, old.each(func(old *value) *value {
				if old == nil {
					return nil
				}
				return s.sprintf(text)
			}))
		}
	})
	s.eachPair("replace", func(at conf.Position, field, text string) { s.set(at, field, s.sprintf(text)) })
	s.eachPair("convert", s.convert)
	s.changeText("uppercase", "upper(§)", strings.ToUpper)
	s.changeText("lowercase", "lower(§)", strings.ToLower)
	s.changeText("strip", "trim(§)", strings.TrimSpace)
	s.eachPair("copy", func(at conf.Position, from, to string) {
		v := s.get(pathOf(from))
		old := s.held(pathOf(to)[0])
		if v == nil {
			return
		}
		// NULL was not copied, so the field kept what it had.
		if old != nil && len(pathOf(to)) == 1 && v.known == nil && v.opaque+old.opaque == "" {
			v = s.coalesce(at, to, v, old)
		}
		s.set(at, to, moved(v.orElse(s.certain(pathOf(to)))))
	})
}

// moved returns a value for use under another name. It clears added, as the statement may have a column of that name.
func moved(v *value) *value {
	if !v.added {
		return v
	}
	next := *v
	next.added = false
	return &next
}

// coalesce returns v, or old where v is NULL. A column has one type, so if either is text both become text.
func (s *settings) coalesce(at conf.Position, field string, v, old *value) *value {
	if v.typ != old.typ && (v.typ == textType || old.typ == textType) {
		return bounded(&value{kind: sqlKind, typ: textType, sql: "coalesce(" + v.text() + ", " + old.text() + ")"})
	}
	if v.typ != old.typ {
		s.assume(at, field, "of the type of what is copied over it")
	}
	return bounded(&value{kind: sqlKind, typ: v.typ, sql: "coalesce(" + v.sql + ", " + old.sql + ")"})
}

// assume says what the SQL needs of a column's type, which only Trino knows.
func (s *settings) assume(at conf.Position, field, what string) {
	s.notef(at, "%s is taken to be %s; if it is not, `trino2es check` says so", field, what)
}

func (s *settings) convert(at conf.Position, field, to string) {
	conversion, known := conversions[to]
	if !known {
		s.blockf(at, "convert to %s is not carried over; use replace and CAST in the query", to)
		return
	}
	s.change(at, field, func(v *value) *value {
		if to == "string" && (v.kind == constantKind || v.kind == formatKind) {
			return v
		}
		next := v.computed(sqlKind, conversion.typ, conversion.sql)
		if to == "string" {
			next.unconverted = v
			next.known = v.known
			s.notef(at, "%s is cast to varchar, which writes dates, doubles and decimals in Trino's way", field)
		} else if !v.isScalar() && v.kind != jsonKind {
			s.assume(at, field, "text, a number or a boolean")
		}
		return next
	})
}

func (s *settings) changeText(option, sql string, change func(string) string) {
	for _, field := range s.list(option) {
		s.change(s.at(option), field, func(v *value) (next *value) {
			switch {
			case v.kind == clockKind || (v.isScalar() && v.typ != textType):
				return v
			case v.kind == constantKind:
				next = constant(change(*v.known))
				next.added = v.added
			case v.kind == jsonKind:
				next = v.computed(sqlKind, textType, strings.ReplaceAll(sql, "§", "¶"))
			default:
				next = v.computed(sqlKind, v.typ, sql)
				if v.known != nil {
					next.known = new(change(*v.known))
				} else if !v.isScalar() {
					s.assume(s.at(option), field, "text")
				}
			}
			return next
		})
	}
}

// change applies one of mutate's operations to a field, if there is one.
func (s *settings) change(at conf.Position, field string, change func(*value) *value) {
	old := s.get(pathOf(field))
	if next := old.eachItem(change); next != old {
		s.set(at, field, next)
	}
}

// addField sets a field. If the field is already there it becomes a list of both values, as in Logstash.
func (s *settings) addField(at conf.Position, reference, text string) {
	reference = s.fixedName(at, reference)
	v := s.sprintf(text)
	s.set(at, reference, s.certain(pathOf(reference)).each(func(old *value) *value {
		switch {
		case old == nil:
			return v.fresh()
		case old.kind != listKind && old.isArray():
			return bounded(&value{kind: sqlKind, typ: arrayType + textType, opaque: cmp.Or(old.opaque, v.opaque),
				sql: "concat(CAST(" + old.sql + " AS array(varchar)), ARRAY[" + v.text() + "])"})
		}
		next := list(append(old.items(), part{value: v}))
		next.added = old.added
		return next
	}))
}

func (s *settings) addTags(option string) {
	for _, text := range s.list(option) {
		tag := s.sprintf(text)
		s.set(s.at(option), "tags", s.held("tags").each(func(tags *value) *value {
			if slices.ContainsFunc(tags.items(), func(p part) bool { return p.value.sql == tag.sql }) {
				return tags
			}
			return list(append(tags.items(), part{value: tag})).fresh()
		}))
	}
}

func (s *settings) removeTags() {
	for _, text := range s.list("remove_tag") {
		tag := s.sprintf(text)
		s.set(s.at("remove_tag"), "tags", s.held("tags").each(func(tags *value) *value {
			if tags == nil {
				return nil
			}
			return list(slices.DeleteFunc(tags.items(), func(p part) bool { return p.value.sql == tag.sql })).fresh()
		}))
	}
}

// json reports whether the filter applies: with nothing to parse it did nothing at all.
func (s *settings) json() bool {
	source := s.get(pathOf(s.text("source")))
	target := s.text("target")
	switch {
	case !s.has("source"):
		s.blockf(s.plugin.At, "the json filter needs a source")
	case source == nil:
		s.notef(s.plugin.At, "the json filter is left out for an input that has no field %s", s.text("source"))
		return false
	case source.isArray() || source.kind == objectKind || (source.isScalar() && source.typ != textType):
		s.blockf(s.at("source"), "the json filter's source is not text; take the filter out, and import again")
	case target == "":
		s.blockf(s.plugin.At, "with no target the json filter adds fields that only the rows know; "+
			"select each with json_extract_scalar, give it a target or, if there is no such column, take it out")
	default:
		// Unlike json_parse, this takes varchar and json alike, and gives NULL for what is not JSON.
		s.set(s.plugin.At, target, moved(source.computed(jsonKind, "json", "json_extract(§, '$')")))
	}
	return true
}
