package importer

import (
	"regexp"
	"strings"

	"trino2es/internal/job"
	"trino2es/internal/logstash"
	"trino2es/internal/sqltype"
)

// dateFormat matches the placeholders in Joda's notation, which is also that of Trino's format_datetime.
var dateFormat = regexp.MustCompile(`^\+([yYxMwdH._-]+)$`)

// readIndex returns the index's name, with a column in braces for each part that differs from row to row.
func (s *settings) readIndex(q *projection) string {
	switch {
	case s.text("data_stream") == "true":
		s.blockf(s.at("data_stream"), "a data stream only takes new documents, and a job keeps them equal to rows; name a plain index")
	case s.text("ilm_enabled") == "true" || (s.has("ilm_rollover_alias") && s.text("ilm_enabled") != "false"):
		s.blockf(s.at("ilm_enabled", "ilm_rollover_alias"),
			"rollover would leave a row's old document in an older index; name a plain index")
	case !s.has("index"):
		s.blockf(s.plugin.At, "there is no index option, so Logstash wrote a data stream or an index a day; name one index")
	}
	s.pass(`ilm_enabled ilm_pattern ilm_policy ilm_rollover_alias data_stream data_stream_type data_stream_dataset data_stream_namespace
		data_stream_auto_routing data_stream_sync_fields`, "a job writes plain indices")

	at := s.at("index")
	text := s.text("index")
	var name strings.Builder
	for _, p := range flattened(s.sprintf(text)) {
		v := p.value
		if v.kind == clockKind {
			v = s.rowTime(p.name)
		}
		switch {
		case v == nil:
			s.blockf(at, "index is %s, which differs from day to day, so each run wrote to another; "+
				"choose a single name, or one with a column in braces, such as orders-{month}", text)
			return ""
		case v.known != nil && strings.Contains(*v.known, "%{"):
			s.blockf(at, "index is %s, but there is no such field (fields are in lower case by default); "+
				"correct it, and import again", text)
			return ""
		case v.known != nil:
			name.WriteString(job.EscapeIndex(*v.known))
		default:
			name.WriteString("{" + q.indexColumn(v) + "}")
		}
	}
	if len(q.indexedBy) > 0 {
		s.notef(at, "the job has an index for each value of %s, up to max_indices; a row whose value makes no index name is rejected",
			strings.Join(q.indexedBy, " and "))
	}
	return name.String()
}

// rowTime returns @timestamp in a placeholder's date format, in UTC. It returns nil unless @timestamp
// is a column, dateFormat matches, and no jdbc_default_timezone overrides the session's zone.
func (s *settings) rowTime(placeholder string) *value {
	v := s.held(logstash.TimestampField)
	format := dateFormat.FindStringSubmatch(placeholder)
	if v == nil || v.kind != columnKind || format == nil || s.runtime.JDBCDefaultTimezone != "" {
		return nil
	}
	const inUTC = "CAST(§ AS timestamp(6) with time zone) AT TIME ZONE 'UTC'"
	return v.computed(sqlKind, textType, "format_datetime("+inUTC+", "+sqltype.Quote(format[1])+")")
}

// indexColumn returns a column that holds a part of the index's name, and whose own name can stand in braces.
func (q *projection) indexColumn(v *value) (name string) {
	if v.kind == jsonKind || v.kind == listKind {
		v = v.computed(sqlKind, textType, "¶")
	}
	name = q.columnFor(v, "index_part")
	if !plainName.MatchString(name) {
		name = q.hide(v, "index_part")
	}
	q.indexedBy = append(q.indexedBy, name)
	return name
}
