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
	"drop":           "leave the rows out with WHERE",
	"aggregate":      "gather the rows with GROUP BY and array_agg",
	"split":          "use CROSS JOIN UNNEST in the query",
	"translate":      "use CASE or a join in the query",
	"jdbc_streaming": "use a join in the query",
	"jdbc_static":    "use a join in the query",
	"prune":          "select only the columns that documents need",
	"geoip":          "use an ingest pipeline with a geoip processor, named under pipeline",
	"useragent":      "use an ingest pipeline with a user_agent processor, named under pipeline",
}

// conversions are mutate's, for a value § of any type: text loses its commas, and what is no number is zero.
var conversions = map[string]string{
	"integer": `coalesce(CAST(truncate(TRY_CAST(§ AS decimal(38, 18))) AS bigint), CAST(regexp_extract(replace(¶, ','), '^\s*([-+]?\d+)', 1) AS bigint), IF(§ IS NOT NULL, 0))`,
	"float":   `coalesce(TRY_CAST(§ AS double), CAST(regexp_extract(replace(¶, ','), '^\s*([-+]?\d*\.?\d+)', 1) AS double), IF(§ IS NOT NULL, 0))`,
	"boolean": `CASE WHEN regexp_like(¶, '(?i)^(t|true|y|yes|1|1\.0+(e0)?)$') THEN true WHEN regexp_like(¶, '(?i)^(f|false|n|no|0(\.0+)?(e0)?|)$') THEN false END`,
	"string":  `¶`,
}

func (f *flow) filter(plugin *conf.Plugin) {
	s := f.settingsOf(plugin)
	switch plugin.Name {
	case "mutate":
		s.mutate()
	case "fingerprint":
		s.fingerprint()
	case "json":
		if !s.json() {
			return
		}
	default:
		f.blockf(plugin.At, "the %s filter is not carried over; %s", plugin.Name, cmp.Or(advice[plugin.Name], "do its work in the query, or in an ingest pipeline named under pipeline"))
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
			s.set(at, s.fixedName(at, to), moved(v))
		}
	})
	s.eachPair("update", func(at conf.Position, field, text string) {
		if s.get(pathOf(field)) != nil {
			s.set(at, field, s.sprintf(text))
		}
	})
	s.eachPair("replace", func(at conf.Position, field, text string) { s.set(at, field, s.sprintf(text)) })
	s.eachPair("convert", s.convert)
	s.changeText("uppercase", "upper(§)", strings.ToUpper)
	s.changeText("lowercase", "lower(§)", strings.ToLower)
	s.changeText("strip", "trim(§)", strings.TrimSpace)
	s.eachPair("copy", func(at conf.Position, from, to string) {
		v, old := s.get(pathOf(from)), s.held(pathOf(to)[0])
		if v == nil {
			return
		}
		// NULL was not copied, so the field kept what it had.
		if old != nil && len(pathOf(to)) == 1 && v.known == nil && v.opaque+old.opaque == "" {
			v = bounded(&value{kind: sqlKind, sql: "coalesce(" + v.sql + ", " + old.sql + ")"})
		}
		s.set(at, to, moved(v))
	})
}

// moved is a value under another name, of which it is not known whether a column has it.
func moved(v *value) *value {
	if !v.added {
		return v
	}
	next := *v
	next.added = false
	return &next
}

func (s *settings) convert(at conf.Position, field, to string) {
	sql, known := conversions[to]
	v := s.get(pathOf(field))
	switch {
	case !known:
		s.blockf(at, "convert to %s is not carried over; use replace and CAST in the query", to)
	case v == nil || v.kind == objectKind:
	case to == "string" && (v.kind == constantKind || v.kind == formatKind):
	default:
		next := v.computed(sqlKind, sql)
		if to == "string" {
			next.unconverted, next.known = v, v.known
			s.notef(at, "%s is cast to varchar, which writes dates, doubles and decimals in Trino's way", field)
		}
		s.set(at, field, next)
	}
}

func (s *settings) changeText(option, sql string, change func(string) string) {
	for _, field := range s.list(option) {
		v := s.get(pathOf(field))
		switch {
		case v == nil || v.kind == objectKind || v.kind == clockKind:
			continue
		case v.kind == constantKind:
			next := constant(change(*v.known))
			next.added, v = v.added, next
		case v.kind == jsonKind:
			v = v.computed(sqlKind, strings.ReplaceAll(sql, "§", "¶"))
		default:
			next := v.computed(sqlKind, sql)
			if v.known != nil {
				next.known = new(change(*v.known))
			}
			v = next
		}
		s.set(s.at(option), field, v)
	}
}

// addField makes a list of a field that is there already, as Logstash did.
func (s *settings) addField(at conf.Position, reference, text string) {
	reference = s.fixedName(at, reference)
	v, path := s.sprintf(text), pathOf(reference)
	if s.held(path[0]) != nil {
		if old := s.get(path); old != nil {
			v = list(append(old.items(), part{value: v}))
			v.added = old.added
			s.set(at, reference, v)
			return
		}
	}
	s.set(at, reference, v.fresh())
}

func (s *settings) addTags(option string) {
	for _, text := range s.list(option) {
		tags, tag := s.held("tags").items(), s.sprintf(text)
		if !slices.ContainsFunc(tags, func(p part) bool { return p.value.sql == tag.sql }) {
			s.set(s.at(option), "tags", list(append(tags, part{value: tag})).fresh())
		}
	}
}

func (s *settings) removeTags() {
	for _, text := range s.list("remove_tag") {
		if tags, tag := s.held("tags"), s.sprintf(text); tags != nil {
			s.set(s.at("remove_tag"), "tags", list(slices.DeleteFunc(tags.items(), func(p part) bool { return p.value.sql == tag.sql })).fresh())
		}
	}
}

// json reports whether the filter applies: with nothing to parse it did nothing at all.
func (s *settings) json() bool {
	source, target := s.get(pathOf(s.text("source"))), s.text("target")
	switch {
	case !s.has("source"):
		s.blockf(s.plugin.At, "the json filter needs a source")
	case source == nil:
		s.notef(s.plugin.At, "the json filter is left out for an input that has no field %s", s.text("source"))
		return false
	case target == "":
		s.blockf(s.plugin.At, "with no target the json filter adds fields that only the rows know; select each with json_extract_scalar, give it a target or, if there is no such column, take it out")
	default:
		// Unlike json_parse, this takes varchar and json alike, and gives NULL for what is not JSON.
		s.set(s.plugin.At, target, moved(source.computed(jsonKind, "json_extract(§, '$')")))
	}
	return true
}
