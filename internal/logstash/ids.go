package logstash

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"trino2es/internal/job"
	"trino2es/internal/sqltype"
)

// What a part prints when it is not a column's position.
const (
	noColumn       = -1
	theFingerprint = -2
)

// part is a piece of a document_id, or one of a fingerprint's sources.
type part struct {
	text   string
	column int
}

// IDs gives rows the ids that Logstash gave them. It is safe for concurrent use.
type IDs struct {
	runtime *runtime
	columns []sqltype.Column
	// template is the document_id.
	template []part
	// sources are in the order of hashing; without concatenation there is one.
	sources     []part
	concatenate bool
	digester    *digester
	warnings    []string
}

// NewIDs prepares j.ID.Logstash for rows of the given columns. The secret is the value of its key_env.
// An id that is not a function of the key, or that cannot be reproduced, is a *job.Mistake.
func NewIDs(j job.Job, columns []sqltype.Column, secret string) (*IDs, error) {
	id := j.ID.Logstash
	r, err := newRuntime(id.LogstashRuntime, "id.logstash")
	if err != nil {
		return nil, err
	}
	ids := &IDs{runtime: r, columns: columns, concatenate: id.ConcatenateSources || id.ConcatenateAllFields}
	if id.HasFingerprint() {
		if ids.digester, err = newDigester(id, secret); err != nil {
			return nil, err
		}
		if err := ids.findSources(id); err != nil {
			return nil, err
		}
	}
	if err := ids.readTemplate(id); err != nil {
		return nil, err
	}
	return ids, ids.checkKey(j.Key)
}

func (ids *IDs) findSources(id *job.LogstashID) error {
	names := slices.Clone(id.Source)
	if id.ConcatenateAllFields {
		names = names[:0]
		for _, column := range ids.columns {
			names = append(names, ids.runtime.fieldName(column.Name))
		}
	}
	if ids.concatenate {
		slices.Sort(names)
	}
	for _, name := range names {
		column, err := ids.find(id, name, "id.logstash.source")
		switch {
		case err != nil:
			return err
		case ids.concatenate:
			ids.sources = append(ids.sources, part{"|" + name + "|", column})
		case column != noColumn:
			ids.sources = []part{{column: column}} // each source overwrote the fingerprint of the one before
		}
	}
	if len(ids.sources) == 0 {
		return ids.errNoColumn()
	}
	return ids.checkTypes(ids.sources, fingerprintStyle, "id.logstash.source")
}

func (ids *IDs) readTemplate(id *job.LogstashID) error {
	const field = "id.logstash.document_id"
	if id.DocumentID == "" {
		ids.template = []part{{column: theFingerprint}}
		return nil
	}
	target, hashed := Path(cmp.Or(id.Target, "fingerprint")), false
	for _, piece := range Pieces(id.DocumentID) {
		next := part{piece.Text, noColumn}
		switch {
		case piece.Field == "":
		case piece.IsClock():
			return job.Mistakef(field, "%s is the time of a run, and an id must follow from the row alone; take it out", piece.Text)
		case id.HasFingerprint() && slices.Equal(Path(piece.Field), target):
			next.column, hashed = theFingerprint, true
		default:
			var err error
			if next.column, err = ids.find(id, piece.Field, field); err != nil {
				return err
			}
		}
		ids.template = append(ids.template, next)
	}
	if id.HasFingerprint() && !hashed {
		return job.Mistakef(field, "does not use the fingerprint; put %%{%s} in it, or set target to the field it names", cmp.Or(id.Target, "fingerprint"))
	}
	return ids.checkTypes(ids.template, sprintfStyle, field)
}

// find returns the column behind a field reference. Letter case counts, as it did in Logstash.
func (ids *IDs) find(id *job.LogstashID, reference, field string) (int, error) {
	if name, ok := id.Columns[reference]; ok {
		column := sqltype.Find(ids.columns, name)
		if column == noColumn && name != "" {
			return 0, job.Mistakef("id.logstash.columns", "the query has no column %q; it has %s", name, ids.columnList())
		}
		return column, nil
	}
	path := Path(reference)
	column := slices.IndexFunc(ids.columns, func(c sqltype.Column) bool { return ids.runtime.fieldName(c.Name) == path[0] })
	switch {
	case column != noColumn && len(path) > 1:
		return 0, job.Mistakef(field, "%s reaches inside a column; select that value as a column, and name it under id.logstash.columns", reference)
	case column == noColumn && path[0] == TimestampField:
		return 0, job.Mistakef(field, "%s is the time of a run, and an id must follow from the row alone; take it out", TimestampField)
	case column == noColumn:
		fields := sqltype.Names(ids.columns)
		for i, name := range fields {
			fields[i] = ids.runtime.fieldName(name)
		}
		ids.warnings = append(ids.warnings, fmt.Sprintf("%s: no field is called %q%s, so it adds nothing to tell ids apart, as in Logstash",
			field, reference, job.Suggest(path[0], fields)))
	}
	return column, nil
}

func (ids *IDs) checkTypes(parts []part, s style, field string) error {
	for _, p := range parts {
		if p.column < 0 {
			continue
		}
		column := ids.columns[p.column]
		if err := ids.runtime.printable(column.Type, s, false); err != nil {
			return job.Mistakef(field, "an id made from %q, of type %s, cannot be reproduced: %v. Remove id, and move to new ids with `trino2es backfill --rebuild`",
				column.Name, column.Type, err)
		}
	}
	return nil
}

func (ids *IDs) checkKey(key []string) error {
	used := make([]bool, len(ids.columns))
	for _, p := range slices.Concat(ids.sources, ids.template) {
		if p.column >= 0 {
			used[p.column] = true
		}
	}
	if !slices.Contains(used, true) {
		return ids.errNoColumn()
	}
	for i, column := range ids.columns {
		switch inKey := slices.ContainsFunc(key, func(name string) bool { return strings.EqualFold(name, column.Name) }); {
		case used[i] && !inKey:
			return job.Mistakef("key", "lacks %q, which the id is made from; add it", column.Name)
		case inKey && !used[i]:
			ids.warnings = append(ids.warnings, fmt.Sprintf("id.logstash: the key column %q is no part of the id, so rows that differ only there share an id", column.Name))
		}
	}
	return nil
}

func (ids *IDs) errNoColumn() error {
	return job.Mistakef("id.logstash", "uses no column, so every row would have the same id; fields are in lower case by default, and the query has %s", ids.columnList())
}

func (ids *IDs) columnList() string { return strings.Join(sqltype.Names(ids.columns), ", ") }

// Warnings says what is odd about the id, though Logstash did the same.
func (ids *IDs) Warnings() []string { return ids.warnings }

// Append writes the id of a row. Only the key's values are read. An error rejects the row.
func (ids *IDs) Append(dst []byte, values []any) ([]byte, error) {
	start := len(dst)
	for _, p := range ids.template {
		var err error
		switch {
		case p.column == theFingerprint:
			dst, err = ids.appendFingerprint(dst, values)
		case p.column == noColumn || values[p.column] == nil:
			dst = append(dst, p.text...)
		default:
			dst, err = ids.runtime.appendText(dst, &ids.columns[p.column].Type, values[p.column], sprintfStyle)
		}
		if err != nil {
			return dst[:start], err
		}
	}
	if len(dst) == start {
		return dst, errors.New("its id is empty")
	}
	return dst, nil
}

func (ids *IDs) appendFingerprint(dst []byte, values []any) ([]byte, error) {
	if !ids.concatenate {
		column := ids.sources[0].column
		t, value := &ids.columns[column].Type, values[column]
		if elements, ok := value.([]any); ok && t.Kind == sqltype.Array {
			return appendJoined(dst, elements, ",", func(dst []byte, element any) ([]byte, error) { return ids.appendAlone(dst, t.Element, element) })
		}
		return ids.appendAlone(dst, t, value)
	}
	start := len(dst)
	for _, source := range ids.sources {
		if dst = append(dst, source.text...); source.column == noColumn {
			continue
		}
		var err error
		if dst, err = ids.runtime.appendText(dst, &ids.columns[source.column].Type, values[source.column], fingerprintStyle); err != nil {
			return dst, err
		}
	}
	return ids.digester.replace(append(dst, '|'), start), nil
}

func (ids *IDs) appendAlone(dst []byte, t *sqltype.Type, value any) ([]byte, error) {
	start := len(dst)
	if n, ok := value.(int64); ok {
		return ids.digester.replace(ids.digester.appendInteger(dst, n), start), nil
	}
	dst, err := ids.runtime.appendText(dst, t, value, fingerprintStyle)
	return ids.digester.replace(dst, start), err
}

// ExpectedCollisions returns how many of so many distinct keys can be expected to find their id
// taken by chance. Only MURMUR3's 32 bits are few enough for that.
func (ids *IDs) ExpectedCollisions(rows int64) float64 {
	if ids.digester == nil || ids.digester.method != murmur32 {
		return 0
	}
	const space = 1 << 32
	return float64(rows) + space*math.Expm1(float64(rows)*math.Log1p(-1.0/space))
}
