package importer

import (
	"cmp"
	"slices"
	"strings"

	"trino2es/internal/logstash"
	"trino2es/internal/logstash/conf"
)

const (
	metadata = "@metadata"
	// maxFields bounds an event's fields. It is also the most columns that a job's query may have.
	maxFields = 1000
)

// version is the @version that Logstash gave every event.
var version = constant("1")

// event is any one of a statement's rows, as the filters so far have left it.
type event struct {
	// columns are those that the statement names. open means that there may be more, as with SELECT *.
	columns   []selected
	open      bool
	keepsCase bool
	labels    map[string]bool

	fields []part
	// touched lists the fields that were set or removed, and so are no longer a column of their name.
	touched []string
	// dropped is true of the rows that a drop filter has taken.
	dropped truth
}

// newEvent makes the event of a statement. renamed holds the names that Logstash knew some of its columns by.
func newEvent(sql string, renamed map[string]string, keepsCase bool, labels map[string]bool) event {
	e := event{keepsCase: keepsCase, labels: labels, dropped: never}
	e.columns, e.open = selectList(sql)
	for _, c := range e.columns {
		v := column(c.name)
		v.known = c.literal
		v.typ = cmp.Or(c.typ, v.typ)
		if c.literal != nil {
			v.typ = textType
		}
		if c.typ == arrayType {
			v.typ += "those of " + c.name
		}
		if _, ok := renamed[c.name]; ok {
			e.touched = append(e.touched, e.fieldName(c.name))
		}
		e.fields = replaced(e.fields, e.fieldName(cmp.Or(renamed[c.name], c.name)), v)
	}
	for _, own := range []part{{logstash.TimestampField, clock}, {logstash.VersionField, version}} {
		if indexOf(e.fields, own.name) < 0 {
			e.fields = append(e.fields, own)
		}
	}
	return e
}

func (e *event) fieldName(column string) string {
	if e.keepsCase {
		return column
	}
	return strings.ToLower(column)
}

// selects reports whether the statement names a column.
func (e *event) selects(name string) bool {
	return slices.ContainsFunc(e.columns, func(c selected) bool { return strings.EqualFold(c.name, name) })
}

// maySelect reports whether the statement names a column, or has a * that may hold it.
func (e *event) maySelect(name string) bool { return name != "" && (e.open || e.selects(name)) }

// pathOf splits a field reference. Anything absurdly deep is one odd name.
func pathOf(reference string) []string {
	if path := logstash.Path(reference); len(path) <= conf.MaxDepth {
		return path
	}
	return []string{reference}
}

// mayHide reports whether the statement's * may hold a column for a field.
func (e *event) mayHide(name string) bool {
	return e.open && name != "" && name == e.fieldName(name) && !e.labels[name] && !strings.HasPrefix(name, "@")
}

// held returns a field that is certainly there.
func (e *event) held(name string) *value {
	if i := indexOf(e.fields, name); i >= 0 {
		return e.fields[i].value
	}
	return nil
}

// get returns a field. An unknown field that the statement's * may hold is taken to be a column.
func (e *event) get(path []string) *value {
	v := e.held(path[0])
	if v == nil && e.mayHide(path[0]) && !slices.Contains(e.touched, path[0]) {
		v = column(path[0])
	}
	for _, name := range path[1:] {
		v = v.member(name)
	}
	return v
}

// certain is get, but does not guess that the statement's * holds the field.
func (e *event) certain(path []string) *value {
	if e.held(path[0]) == nil {
		return nil
	}
	return e.get(path)
}

// set gives a field a value, or removes it if the value is nil.
func (f *flow) set(at conf.Position, reference string, v *value) {
	path := pathOf(reference)
	top := f.held(path[0])
	if v == nil {
		top = f.get(path[:1])
	}
	top, ok := top.with(path[1:], v)
	if !ok {
		f.blockf(at, "%s is inside a column or parsed JSON, which the import cannot take apart; make that change in the query", reference)
		return
	}
	switch old := f.held(path[0]); {
	case len(f.touched) > maxFields:
		f.blockf(f.input.At, "filters change more of this input's fields than the limit of %d", maxFields)
		return
	case !slices.Contains(f.touched, path[0]):
		f.touched = append(f.touched, path[0])
	case top != nil && (old == nil || !old.added):
		top = moved(top) // the field's earlier value may have been a column
	}
	f.fields = replaced(f.fields, path[0], top)
}

// sprintf fills in a format. A placeholder for an absent field stays, as in Logstash.
func (e *event) sprintf(text string) *value {
	var parts []part
	for _, piece := range logstash.Pieces(text) {
		var v *value
		switch {
		case piece.Field == "":
		case !piece.IsClock():
			v = e.get(pathOf(piece.Field))
		case e.held(logstash.TimestampField) == nil:
			v = constant("")
		default:
			v = &value{kind: clockKind, sql: "NULL", opaque: "@timestamp in a date format"}
		}
		if v == nil {
			v = constant(piece.Text)
		}
		parts = append(parts, part{piece.Field, v})
	}
	return format(parts)
}

// isOwn reports whether a field is still as Logstash made it for every event.
func isOwn(field part) bool {
	isClock := field.name == logstash.TimestampField && field.value == clock
	isVersion := field.name == logstash.VersionField && field.value == version
	return isClock || isVersion
}
