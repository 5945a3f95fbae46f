// Package document turns rows into documents: their ids, their JSON and their mapping.
package document

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"trino2es/internal/job"
	"trino2es/internal/logstash"
	"trino2es/internal/sqltype"
)

// version is the format of documents, of default ids and of the hashes. It is part of every
// row hash, so raising it rewrites every document.
const version = 1

var reservedFields = []string{
	StampField, "_id", "_index", "_source", "_routing", "_type", "_version", "_seq_no", "_primary_term",
	"_field_names", "_ignored", "_doc_count", "_nested_path", "_tier", "_data_stream_timestamp",
}

// Encoder makes the documents of one job. It is safe for concurrent use.
type Encoder struct {
	job     job.Job
	columns []sqltype.Column
	zone    *time.Location
	key     []int
	routing int // negative without routing
	// fields holds each column's field name, empty if it has none, and labels the same as `"name":`.
	fields []string
	labels [][]byte

	template    []templatePart
	logstashIDs *logstash.IDs
	shape       *logstash.Shape
	lookups     []lookup
	secret      string
}

// NewEncoder checks a job against its query's columns. secret is the key of a Logstash id's HMAC.
// Its errors are *job.Mistake.
func NewEncoder(j job.Job, columns []sqltype.Column, secret string) (_ *Encoder, err error) {
	e := &Encoder{job: j, columns: columns, routing: -1, secret: secret}
	if e.zone, err = sqltype.LoadZone(j.TimeZone); err != nil {
		return nil, job.Mistakef("time_zone", "%v", err)
	}
	if j.Routing != "" {
		if e.routing, err = FindColumn(columns, "routing", j.Routing); err != nil {
			return nil, err
		}
	}
	for _, step := range []func() error{e.findKey, e.prepareIDs, e.nameFields, e.prepareLookups} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	return e, nil
}

// FindColumn returns the position of the column that a job's field names, or a *job.Mistake.
func FindColumn(columns []sqltype.Column, field, name string) (int, error) {
	if i := sqltype.Find(columns, name); i >= 0 {
		return i, nil
	}
	names := sqltype.Names(columns)
	return 0, job.Mistakef(field, "the query has no column %q%s; it has %s", name, job.Suggest(name, names), strings.Join(names, ", "))
}

func (e *Encoder) findKey() error {
	for _, name := range e.job.Key {
		i, err := FindColumn(e.columns, "key", name)
		if err != nil {
			return err
		}
		e.key = append(e.key, i)
	}
	return nil
}

func (e *Encoder) nameFields() (err error) {
	e.fields = sqltype.Names(e.columns)
	if e.job.Logstash != nil {
		if e.shape, err = logstash.NewShape(e.job, e.columns); err != nil {
			return err
		}
		for i := range e.fields {
			e.fields[i] = e.shape.Name(i)
		}
	}
	for _, field := range e.fields {
		if isReserved(field) {
			return job.Mistakef("query", "the field name %q is reserved; rename the column with AS", field)
		}
		e.labels = append(e.labels, label(field))
	}
	return nil
}

func isReserved(field string) bool {
	top, _, _ := strings.Cut(field, ".")
	return slices.Contains(reservedFields, top)
}

func label(field string) []byte { return append(appendString(nil, field), ':') }

// Key returns the key's columns, in the job's order.
func (e *Encoder) Key() []sqltype.Column {
	key := make([]sqltype.Column, len(e.key))
	for n, i := range e.key {
		key[n] = e.columns[i]
	}
	return key
}

// Field returns the field that holds a column. It is empty if documents leave the column out.
func (e *Encoder) Field(column string) string { return e.fields[sqltype.Find(e.columns, column)] }

// Salt is everything that shapes a document besides its row. Changing any of it rewrites the documents.
func (e *Encoder) Salt() string {
	columns := make([]string, len(e.columns))
	for i, column := range e.columns {
		columns[i] = strconv.Quote(column.Name) + " " + column.Type.String()
	}
	slices.Sort(columns)
	j := e.job
	shaping := job.Job{
		Key: sqltype.Names(e.Key()), ID: j.ID, Routing: strings.ToLower(j.Routing), Pipeline: j.Pipeline,
		Merge: j.Merge, Logstash: j.Logstash, Lookups: j.Lookups,
	}
	options, _ := json.Marshal(shaping, json.Deterministic(true)) // a job that was read from JSON can be written
	salt := fmt.Sprintf("%d\n%s\n%s", version, strings.Join(columns, ","), options)
	if e.secret != "" {
		salt += "\n" + e.secretDigest()
	}
	return salt
}

// Bound returns the JSON that documents hold for a column's value, given as a range's bound.
func (e *Encoder) Bound(column, text string) jsontext.Value {
	i := sqltype.Find(e.columns, column)
	if e.columns[i].Type.Kind.IsInteger() {
		return jsontext.Value(text)
	}
	w := writer{zone: e.zone}
	e.writeValue(&w, i, text)
	return w.buf
}
