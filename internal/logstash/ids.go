package logstash

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"trino2es/internal/job"
	"trino2es/internal/sqltype"
)

// The values of part.column that are not a column's position.
const (
	noColumn       = -1
	theFingerprint = -2
)

// part is a piece of a format. Its text is what it prints when it has no value.
type part struct {
	text   string
	column int
}

// source is a field that the fingerprint reads: a column, a format, or neither.
type source struct {
	name   string
	column int
	format []part
}

// IDs gives rows the ids that Logstash gave them. It is safe for concurrent use.
type IDs struct {
	options job.LogstashRuntime
	runtime *runtime
	columns []sqltype.Column
	// used says which columns the id is made from.
	used []bool
	key  []string
	// indexedBy are the columns that name a row's index. An id need be unique only within one index.
	indexedBy []string
	// template is the document_id.
	template []part
	// sources are in the order of hashing; without concatenation there is one.
	sources     []source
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
	ids := &IDs{
		options:     id.LogstashRuntime,
		runtime:     r,
		columns:     columns,
		used:        make([]bool, len(columns)),
		key:         j.Key,
		concatenate: id.ConcatenateSources || id.ConcatenateAllFields,
	}
	if pattern, err := j.IndexPattern(); err == nil {
		ids.indexedBy = pattern.Columns
	}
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
	return ids, ids.checkKey()
}

// sourceNames lists the fields that the fingerprint reads, in the order of hashing.
func (ids *IDs) sourceNames(id *job.LogstashID) []string {
	switch {
	case id.ConcatenateAllFields:
		names := slices.Concat(ids.fieldNames(), slices.Collect(maps.Keys(id.Columns)), slices.Collect(maps.Keys(id.AddField)))
		slices.Sort(names)
		return slices.DeleteFunc(slices.Compact(names), func(name string) bool {
			column, named := id.Columns[name]
			return named && column == ""
		})
	case id.ConcatenateSources:
		return slices.Sorted(slices.Values(id.Source))
	}
	return id.Source
}

func (ids *IDs) findSources(id *job.LogstashID) error {
	const field = "id.logstash.source"
	for _, name := range ids.sourceNames(id) {
		var err error
		next := source{name: name, column: noColumn}
		format, added := id.AddField[name]
		if added {
			next.format, err = ids.readFormat(id, format, "id.logstash.add_field", nil)
		} else {
			next.column, err = ids.find(id, name, field)
		}
		switch {
		case err != nil:
			return err
		case ids.concatenate:
			ids.sources = append(ids.sources, next)
		case added || next.column != noColumn:
			ids.sources = []source{next} // each source overwrote the fingerprint of the one before
		}
	}
	if len(ids.sources) == 0 {
		return ids.errNoColumn()
	}
	for _, s := range ids.sources {
		if err := cmp.Or(ids.use([]part{{column: s.column}}, fingerprintStyle, field), ids.use(s.format, sprintfStyle, field)); err != nil {
			return err
		}
	}
	return nil
}

func (ids *IDs) readTemplate(id *job.LogstashID) (err error) {
	const field = "id.logstash.document_id"
	if id.DocumentID == "" {
		ids.template = []part{{column: theFingerprint}}
		return nil
	}
	var target []string
	if id.HasFingerprint() {
		target = Path(cmp.Or(id.Target, "fingerprint"))
	}
	if ids.template, err = ids.readFormat(id, id.DocumentID, field, target); err != nil {
		return err
	}
	if id.HasFingerprint() && !slices.ContainsFunc(ids.template, func(p part) bool { return p.column == theFingerprint }) {
		return job.Mistakef(field, "does not use the fingerprint; put %%{%s} in it, or set target to the field it names",
			cmp.Or(id.Target, "fingerprint"))
	}
	return ids.use(ids.template, sprintfStyle, field)
}

// readFormat finds what each placeholder stands for. The target is the fingerprint's path, if there is one.
func (ids *IDs) readFormat(id *job.LogstashID, format, field string, target []string) (parts []part, err error) {
	for _, piece := range Pieces(format) {
		next := part{piece.Text, noColumn}
		switch {
		case piece.Field == "":
		case piece.IsClock():
			return nil, job.Mistakef(field, "%s is the time of a run, and an id must follow from the row alone; take it out", piece.Text)
		case slices.Equal(Path(piece.Field), target):
			next.column = theFingerprint
		default:
			if next.column, err = ids.find(id, piece.Field, field); err != nil {
				return nil, err
			}
		}
		parts = append(parts, next)
	}
	return parts, nil
}

func (ids *IDs) fieldNames() []string {
	names := sqltype.Names(ids.columns)
	for i, name := range names {
		names[i] = ids.runtime.fieldName(name)
	}
	return names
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
	column := slices.Index(ids.fieldNames(), path[0])
	switch {
	case column != noColumn && len(path) > 1:
		return 0, job.Mistakef(field, "%s reaches inside a column; "+
			"select that value as a column, and name it under id.logstash.columns", reference)
	case column == noColumn && path[0] == TimestampField:
		return 0, job.Mistakef(field, "%s is the time of a run, and an id must follow from the row alone; take it out", TimestampField)
	case column == noColumn:
		ids.warnings = append(ids.warnings, fmt.Sprintf("%s: no field is called %q%s, so it adds nothing to tell ids apart, as in Logstash",
			field, reference, job.Suggest(path[0], ids.fieldNames())))
	}
	return column, nil
}

// use notes the columns among parts, and refuses those whose text is not known.
func (ids *IDs) use(parts []part, s style, field string) error {
	for _, p := range parts {
		if p.column < 0 {
			continue
		}
		column := ids.columns[p.column]
		ids.used[p.column] = true
		if err := ids.runtime.printable(column.Type, s, false); err != nil {
			return job.Mistakef(field, "an id made from %q, of type %s, cannot be reproduced: %v. "+
				"Remove id, and move to new ids with `trino2es backfill --rebuild`",
				column.Name, column.Type, err)
		}
	}
	return nil
}

func (ids *IDs) checkKey() error {
	if !slices.Contains(ids.used, true) {
		return ids.errNoColumn()
	}
	key := ids.Key()
	for i, column := range ids.columns {
		isColumn := func(name string) bool { return strings.EqualFold(name, column.Name) }
		switch inKey := slices.ContainsFunc(key, isColumn); {
		case ids.used[i] && !inKey:
			return job.Mistakef("key", "lacks %q, which the id is made from; add it", column.Name)
		case inKey && !ids.used[i] && !slices.ContainsFunc(ids.indexedBy, isColumn):
			ids.warnings = append(ids.warnings, fmt.Sprintf("id.logstash: the key column %q is no part of the id, "+
				"so rows that differ only there share an id", column.Name))
		}
	}
	return nil
}

// Key returns the job's key or, if it has none, the columns that the id is made from.
func (ids *IDs) Key() []string {
	if len(ids.key) > 0 {
		return ids.key
	}
	var key []string
	for i, column := range ids.columns {
		if ids.used[i] {
			key = append(key, column.Name)
		}
	}
	// Sorted, so that reordering the query's columns changes no key hash.
	slices.Sort(key)
	return key
}

func (ids *IDs) errNoColumn() error {
	return job.Mistakef("id.logstash", "uses no column, so every row would have the same id; "+
		"fields are in lower case by default, and the query has %s", ids.columnList())
}

func (ids *IDs) columnList() string { return strings.Join(sqltype.Names(ids.columns), ", ") }

// Warnings says what is odd about the id, though Logstash did the same.
func (ids *IDs) Warnings() []string { return ids.warnings }

// ExpectedCollisions estimates how many of the rows get the id of another by chance.
// Only MURMUR3, with its 32 bits, makes that likely.
func (ids *IDs) ExpectedCollisions(rows int64) float64 {
	if ids.digester == nil || ids.digester.method != murmur32 {
		return 0
	}
	const space = 1 << 32
	return float64(rows) + space*math.Expm1(float64(rows)*math.Log1p(-1.0/space))
}
