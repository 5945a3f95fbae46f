package logstash

import (
	"encoding/json/jsontext"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"trino2es/internal/job"
	"trino2es/internal/sqltype"
)

// Shape gives documents the form that Logstash gave them. It is safe for concurrent use.
type Shape struct {
	runtime *runtime
	columns []sqltype.Column
	names   []string
	parsed  []bool
	event   []string
	idPath  []string
	// idIsNumber is true of a bare MURMUR3 fingerprint, which was an integer in the event.
	idIsNumber bool
}

// NewShape prepares j.Logstash for rows of the given columns. Its errors are *job.Mistake.
func NewShape(j job.Job, columns []sqltype.Column) (*Shape, error) {
	shape := j.Logstash
	options := j.Logstash.LogstashRuntime
	if j.ID != nil && j.ID.Logstash != nil {
		options = options.Or(j.ID.Logstash.LogstashRuntime)
	}
	r, err := newRuntime(options, "logstash")
	if err != nil {
		return nil, err
	}
	s := &Shape{runtime: r, columns: columns, names: make([]string, len(columns)), parsed: make([]bool, len(columns))}
	if j.ID != nil && j.ID.Logstash != nil {
		s.idIsNumber = strings.EqualFold(j.ID.Logstash.Method, murmur32) && j.ID.Logstash.DocumentID == ""
	}
	for _, name := range shape.JSON {
		i := sqltype.Find(columns, name)
		if i < 0 || columns[i].Type.Kind != sqltype.JSON {
			return nil, job.Mistakef("logstash.json", "the query has no json column %q; make one with json_parse", name)
		}
		s.parsed[i] = true
	}
	if err := s.nameColumns(shape); err != nil {
		return nil, err
	}
	for _, field := range []string{TimestampField, VersionField} {
		if !slices.Contains(shape.RemoveField, field) && !slices.Contains(s.names, field) {
			s.event = append(s.event, field)
		}
	}
	if shape.IDField != "" {
		s.idPath = Path(shape.IDField)
		if slices.Contains(s.names, s.idPath[0]) || slices.Contains(s.event, s.idPath[0]) {
			return nil, job.Mistakef("logstash.id_field", "documents have a field %q already; list it in remove_field", s.idPath[0])
		}
	}
	return s, nil
}

// nameColumns gives each column its field, after rename and remove_field. A name that matches no column is ignored, as in Logstash.
func (s *Shape) nameColumns(shape *job.LogstashShape) error {
	for i, column := range s.columns {
		s.names[i] = s.runtime.fieldName(column.Name)
	}
	for _, column := range slices.Sorted(maps.Keys(shape.Rename)) {
		if i := sqltype.Find(s.columns, column); i >= 0 {
			// The renamed column takes the place of one that had the name.
			if old := slices.Index(s.names, shape.Rename[column]); old >= 0 && !renames(shape, s.columns[old].Name) {
				s.names[old] = ""
			}
			s.names[i] = shape.Rename[column]
		}
	}
	for _, column := range shape.RemoveField {
		if i := sqltype.Find(s.columns, column); i >= 0 {
			s.names[i] = ""
		}
	}
	for i, name := range s.names {
		if name != "" && slices.Contains(s.names[:i], name) {
			return job.Mistakef("logstash.rename", "two columns would be called %q; remove or rename one", name)
		}
	}
	return nil
}

func renames(shape *job.LogstashShape, column string) bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(shape.Rename)), func(name string) bool { return strings.EqualFold(name, column) })
}

// Name returns the field of column i. It is empty for a column that stays out of documents.
func (s *Shape) Name(i int) string { return s.names[i] }

// Type returns the type that column i's values have in documents, for deriving a mapping.
func (s *Shape) Type(i int) sqltype.Type {
	switch t := s.columns[i].Type; {
	case t.Kind == sqltype.JSON && !s.parsed[i]:
		return sqltype.Type{Kind: sqltype.Varchar}
	case t.Kind == sqltype.Date || t.Kind == sqltype.Time:
		return sqltype.Type{Kind: sqltype.TimestampTZ, Precision: 3}
	default:
		return t
	}
}

// AppendValue writes the JSON of column i's value, if Logstash's differed from the usual.
func (s *Shape) AppendValue(dst []byte, i int, value any) (out []byte, handled bool) {
	t := &s.columns[i].Type
	// A whole number keeps its ".0", without which a dynamic mapping would make the field a long.
	if f, ok := value.(float64); ok && !math.IsNaN(f) && !math.IsInf(f, 0) {
		out, err := s.runtime.appendText(dst, t, value, sprintfStyle)
		return out, err == nil
	}
	text, ok := value.(string)
	kind := t.Kind
	switch {
	case !ok:
		return dst, false
	case kind == sqltype.Char || (kind == sqltype.JSON && !s.parsed[i]):
		out, _ = jsontext.AppendQuote(dst, padded(text, t)) // it replaces bytes that are not UTF-8
		return out, true
	case kind == sqltype.Time:
		// Logstash used the day of the run. A fixed day suits the same mapping and does not change.
		text = "1970-01-01 " + text[:min(len(text), len("15:04:05.000"))]
		kind = sqltype.Date
	case !kind.IsTemporal():
		return dst, false
	}
	instant, err := s.runtime.instant(text, kind)
	if err != nil {
		return dst, false
	}
	// Logstash wrote the year 10000, which Elasticsearch refuses.
	if instant.UTC().Year() > 9999 {
		return append(sqltype.BeforeYear10000(instant, time.UTC).AppendFormat(append(dst, '"'), time.RFC3339Nano), '"'), true
	}
	return append(s.runtime.appendTime(append(dst, '"'), instant, sprintfStyle), '"'), true
}

// Added lists the fields that Logstash added and that no column holds.
func (s *Shape) Added() (added []sqltype.Column) {
	kinds := map[string]sqltype.Kind{TimestampField: sqltype.TimestampTZ, VersionField: sqltype.Varchar}
	for _, field := range s.event {
		added = append(added, sqltype.Column{Name: field, Type: sqltype.Type{Kind: kinds[field]}})
	}
	if len(s.idPath) > 0 {
		added = append(added, sqltype.Column{Name: s.idPath[0]})
	}
	return added
}

// AppendAdded writes `"name":value,` for each of Added.
func (s *Shape) AppendAdded(dst, id []byte, now time.Time) []byte {
	for _, field := range s.event {
		if field == VersionField {
			dst = append(dst, `"@version":"1",`...)
			continue
		}
		dst = append(s.runtime.appendTime(append(dst, `"@timestamp":"`...), now.Truncate(time.Millisecond), sprintfStyle), `",`...)
	}
	return s.appendID(dst, id)
}

// appendID writes `"name":"id",` if a field repeats the document's id.
func (s *Shape) appendID(dst, id []byte) []byte {
	if len(s.idPath) == 0 {
		return dst
	}
	for i, name := range s.idPath {
		if i > 0 {
			dst = append(dst, '{')
		}
		dst, _ = jsontext.AppendQuote(dst, name)
		dst = append(dst, ':')
	}
	if s.idIsNumber {
		dst = append(dst, id...)
	} else {
		dst, _ = jsontext.AppendQuote(dst, id)
	}
	return append(appendRepeated(dst, '}', len(s.idPath)-1), ',')
}
