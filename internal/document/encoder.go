// Package document turns rows into documents: their ids, their JSON and their mapping.
package document

import (
	"encoding/json/jsontext"
	"slices"
	"strings"
	"time"

	"trino2es/internal/job"
	"trino2es/internal/sqltype"
)

var reservedFields = []string{
	StampField, "_id", "_index", "_source", "_routing", "_type", "_version", "_seq_no", "_primary_term",
	"_field_names", "_ignored", "_doc_count", "_nested_path", "_tier", "_data_stream_timestamp",
}

// Style makes documents look as another program's did. The zero value is trino2es's own.
type Style struct {
	IDs   IDScheme
	Shape Shape
	// Secret is a key that the ids depend on.
	Secret string
}

// Shape names and writes a document's fields in another program's way. i is a column's position.
type Shape interface {
	// Name returns a column's field, or "" to leave the column out.
	Name(i int) string
	// Type returns the type that a column's values have in documents.
	Type(i int) sqltype.Type
	// AppendValue writes a value's JSON, unless the usual will do.
	AppendValue(dst []byte, i int, value any) (out []byte, handled bool)
	// Added lists the fields that no column holds. One with no type is left to the index to map.
	Added() []sqltype.Column
	// AppendAdded writes `"name":value,` for each of those.
	AppendAdded(dst, id []byte, now time.Time) []byte
}

// Encoder makes the documents of one job. It is safe for concurrent use.
type Encoder struct {
	IDs     *IDs
	Lookups *Lookups
	// Indices is nil unless the job has an index for each value.
	Indices *IndexNames
	// Signed makes each document name its job, as those of a shared index must.
	Signed bool
	// Withheld and Synthetic say how stored documents differ from those that were sent, as run.Plan has them.
	Withheld  []string
	Synthetic bool
	// PipelineEdit tells the pipelines' present steps from those that the index was first written with.
	PipelineEdit string
	// Former are the fields that a job with merge once wrote, and must now take out of its documents.
	Former []string

	job     job.Job
	columns []sqltype.Column
	style   Style
	zone    *time.Location
	routing int // negative without routing
	// fields holds each column's field name, empty if it has none, and labels the same as `"name":`.
	fields []string
	labels [][]byte
	// datesByIndex has the same keys as IndexFormats.
	datesByIndex datesByIndex
	embeddings   []embedding
}

// NewEncoder checks a job against its query's columns. Its errors are *job.Mistake.
func NewEncoder(j job.Job, columns []sqltype.Column, style Style) (_ *Encoder, err error) {
	e := &Encoder{job: j, columns: columns, style: style, routing: -1, fields: sqltype.Names(columns)}
	if e.zone, err = sqltype.LoadZone(j.TimeZone); err != nil {
		return nil, job.Mistakef("time_zone", "%v", err)
	}
	if j.Routing != "" {
		if e.routing, err = FindColumn(columns, "routing", j.Routing); err != nil {
			return nil, err
		}
	}
	if e.IDs, err = newIDs(j, columns, e.zone, style.IDs); err != nil {
		return nil, err
	}
	for i := range e.fields {
		if style.Shape != nil {
			e.fields[i] = style.Shape.Name(i)
		}
		if isReserved(e.fields[i]) {
			return nil, job.Mistakef("query", "the field name %q is reserved; rename the column with AS", e.fields[i])
		}
		e.labels = append(e.labels, label(e.fields[i]))
	}
	if err := e.useEmbeddings(); err != nil {
		return nil, err
	}
	e.Lookups, err = newLookups(j, columns, e.zone, e.fields)
	return e, err
}

// FindColumn returns the position of the column that a job's field names, or a *job.Mistake.
func FindColumn(columns []sqltype.Column, field, name string) (int, error) {
	if i := sqltype.Find(columns, name); i >= 0 {
		return i, nil
	}
	names := sqltype.Names(columns)
	return 0, job.Mistakef(field, "the query has no column %q%s; it has %s", name, job.Suggest(name, names), strings.Join(names, ", "))
}

func isReserved(field string) bool {
	top, _, _ := strings.Cut(field, ".")
	return slices.Contains(reservedFields, top)
}

func label(field string) []byte { return append(appendString(nil, field), ':') }

// Key returns the key's columns, in the job's order.
func (e *Encoder) Key() []sqltype.Column {
	key := make([]sqltype.Column, len(e.IDs.key))
	for n, i := range e.IDs.key {
		key[n] = e.columns[i]
	}
	return key
}

// Field returns the field that holds a column. It is empty if documents leave the column out.
func (e *Encoder) Field(column string) string { return e.fields[sqltype.Find(e.columns, column)] }

// DataFields returns the fields that hold a row's values, other than its key.
func (e *Encoder) DataFields() []string {
	fields := []string{}
	for i, name := range e.fields {
		if name != "" && !slices.Contains(e.IDs.key, i) {
			fields = append(fields, name)
		}
	}
	for _, l := range e.job.Lookups {
		fields = append(fields, l.Into)
	}
	for _, wanted := range e.embeddings {
		fields = append(fields, wanted.Into)
	}
	return fields
}

// Fields returns every top-level field that a document may have.
func (e *Encoder) Fields() []string {
	fields := append(e.DataFields(), StampField)
	for _, i := range e.IDs.key {
		fields = append(fields, e.fields[i])
	}
	if e.style.Shape != nil {
		fields = append(fields, sqltype.Names(e.style.Shape.Added())...)
	}
	return fields
}

// Bound returns the JSON of a column's value, given as a range's bound. A date is in its usual text,
// whatever its field's format; see KeepsSeconds.
func (e *Encoder) Bound(column, text string) jsontext.Value {
	i := sqltype.Find(e.columns, column)
	if e.columns[i].Type.Kind.IsInteger() {
		return jsontext.Value(text)
	}
	w := writer{zone: e.zone}
	e.writeValue(&w, i, text)
	return w.buf
}
