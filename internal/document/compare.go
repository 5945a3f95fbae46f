package document

import (
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"maps"
	"math/big"
	"path"
	"slices"
	"strconv"
)

// Row returns a document's body without its stamp.
func (d *Document) Row() jsontext.Value {
	fields := d.Body[:stampStart(d.Body)]
	return append(slices.Clone(bytes.TrimSuffix(fields, []byte(","))), '}')
}

// KeyIn returns the key that a stored document holds, in the form of d.KeyJSON, and whether it is d's own.
func (d *Document) KeyIn(source jsontext.Value) (key jsontext.Value, same bool) {
	own, stored := members(d.KeyJSON), members(source)
	maps.DeleteFunc(stored, func(name string, _ jsontext.Value) bool { return own[name] == nil })
	key, _ = json.Marshal(stored, json.Deterministic(true)) // they were just read from JSON
	return key, comparison{}.equal(d.KeyJSON, key)
}

// ColumnsIn returns the JSON that a stored document has for each of the query's columns. It is nil for one that the
// document lacks.
func (e *Encoder) ColumnsIn(source jsontext.Value) []jsontext.Value {
	stored := members(source)
	values := make([]jsontext.Value, len(e.fields))
	for i, name := range e.fields {
		values[i] = stored[name]
	}
	return values
}

// Differences lists the fields in which a stored document is not what d says. It goes by the
// values, not by the stamp. piped allows for what an ingest pipeline adds.
func (e *Encoder) Differences(d *Document, source jsontext.Value, piped bool) []string {
	names := e.RowDifferences(d, source, piped)
	if e.Synthetic {
		return names
	}
	return append(names, e.vectorDifferences(d, source)...)
}

// RowDifferences is Differences without the fields that hold vectors.
func (e *Encoder) RowDifferences(d *Document, source jsontext.Value, piped bool) []string {
	if bytes.Equal(d.Body, source) {
		return nil
	}
	if e.Synthetic {
		if stored, _ := ReadStamp(source); stored.Stamp == d.Stamp {
			return nil
		}
		return []string{StampField}
	}
	want, got := members(d.Body), members(source)
	ignored := []string{StampField}
	for _, wanted := range e.embeddings {
		ignored = append(ignored, wanted.Into)
	}
	if e.style.Shape != nil {
		for _, added := range e.style.Shape.Added() {
			if added.Type.Kind != "" { // a field with no type repeats the id, so it can be compared
				ignored = append(ignored, added.Name)
			}
		}
	}
	for _, name := range ignored {
		delete(want, name)
		delete(got, name)
	}
	former := slices.DeleteFunc(slices.Clone(e.Former), func(name string) bool { return got[name] == nil })
	if e.job.Merge {
		maps.DeleteFunc(got, func(name string, _ jsontext.Value) bool { return want[name] == nil })
	}
	c := comparison{adds: piped, rounds: piped || e.job.Merge || e.Withheld != nil, withheld: e.Withheld}
	return append(c.differing(want, got), former...)
}

// MergeOver returns d's body with the top-level fields that it lacks and that stored documents have.
// Each of its own fields stays whole, and the former ones go. Of two stored documents the first counts.
func (d *Document) MergeOver(former []string, stored ...jsontext.Value) []byte {
	body := []byte("{")
	taken := members(d.Body)
	// The vectors of a job that merges into the same documents keep their part of the stamp.
	kept := vectorStamps{}
	for _, source := range stored {
		fields := members(source)
		stamps := vectorStampsIn(fields[StampField])
		for _, name := range slices.Sorted(maps.Keys(fields)) {
			if taken[name] == nil && !slices.Contains(former, name) && !slices.Contains(d.Omitted, name) {
				taken[name] = fields[name]
				if stamps[name] != nil {
					kept[name] = stamps[name]
				}
				// A bulk request has one line a document. The value was just read as JSON.
				body = append(body, label(name)...)
				body, _ = jsontext.AppendFormat(body, fields[name], jsontext.AllowDuplicateNames(true), jsontext.PreserveRawStrings(true))
				body = append(body, ',')
			}
		}
	}
	return kept.addTo(append(body, d.Body[1:]...))
}

// comparison allows for what a server does to documents that it rewrites.
type comparison struct {
	// adds allows further fields in the stored document. rounds treats numbers as equal if they are equal as doubles.
	adds, rounds bool
	// withheld has patterns of the fields that may be absent, and prefix the path to those being compared.
	withheld []string
	prefix   string
}

func members(object jsontext.Value) map[string]jsontext.Value {
	var fields map[string]jsontext.Value
	_ = json.Unmarshal(object, &fields, jsontext.AllowDuplicateNames(true)) // anything else has no fields
	return fields
}

func (c comparison) differing(want, got map[string]jsontext.Value) (names []string) {
	for name, value := range want {
		inner := c
		inner.prefix += name + "."
		if !inner.equal(value, got[name]) && !c.isWithheld(name, value, got[name]) {
			names = append(names, name)
		}
	}
	for name := range got {
		if want[name] == nil && !c.adds {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// isWithheld reports whether a field is absent because the index leaves out either the field or everything inside it.
func (c comparison) isWithheld(name string, want, got jsontext.Value) bool {
	if got != nil || c.withheld == nil {
		return false
	}
	inner := c
	inner.prefix += name + "."
	return MatchesAny(c.withheld, c.prefix+name) || (want.Kind() == '{' && len(inner.differing(members(want), nil)) == 0)
}

// MatchesAny reports whether a field's path matches one of the patterns that _source may list.
func MatchesAny(patterns []string, field string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matched, _ := path.Match(pattern, field) // a pattern that cannot be read matches nothing
		return matched
	})
}

func (c comparison) equal(want, got jsontext.Value) bool {
	if bytes.Equal(want, got) {
		return true
	}
	if want.Kind() != got.Kind() {
		return false
	}
	switch want.Kind() {
	case '{':
		return len(c.differing(members(want), members(got))) == 0
	case '[':
		var a, b []jsontext.Value
		return json.Unmarshal(want, &a) == nil && json.Unmarshal(got, &b) == nil && slices.EqualFunc(a, b, c.equal)
	case '"':
		var a, b string
		return json.Unmarshal(want, &a) == nil && json.Unmarshal(got, &b) == nil && a == b
	case '0':
		return c.equalNumbers(string(want), string(got))
	}
	return true
}

func (c comparison) equalNumbers(want, got string) bool {
	x, errX := strconv.ParseFloat(want, 64)
	y, errY := strconv.ParseFloat(got, 64)
	if x != y || errX != nil || errY != nil {
		return false
	}
	if c.rounds {
		return true
	}
	a, okA := new(big.Rat).SetString(want)
	b, okB := new(big.Rat).SetString(got)
	return okA && okB && a.Cmp(b) == 0
}
