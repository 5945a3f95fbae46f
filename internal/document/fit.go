package document

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"trino2es/internal/sqltype"
)

// Formats maps the path of each date field that does not take a column's usual ISO 8601 text to the format to
// write it in, and that of some other fields to NoNull. The index decides the formats, so they are no part of the salt.
type Formats = map[string]string

// IndexFormats gives the Formats of each of a job's indices. Those under "" are for any that is not listed.
type IndexFormats map[string]Formats

// Of returns the formats that an index's rows are written in.
func (all IndexFormats) Of(index string) Formats {
	if formats, listed := all[index]; listed {
		return formats
	}
	return all[""]
}

func isDate(field Mapping) bool { return field.Type() == "date" || field.Type() == "date_nanos" }

// dateField returns the mapping of a path, at which a bound of a date_range counts as a date field of its own.
func dateField(mapping Mapping, path string) Mapping {
	at := strings.LastIndex(path, ".")
	if at < 0 || !slices.Contains(rangeBounds, path[at+1:]) || mapping.Find(path[:at]).Type() != "date_range" {
		return mapping.Find(path)
	}
	return boundOf(mapping.Find(path[:at]))
}

func boundOf(dateRange Mapping) Mapping {
	return Mapping{"type": "date", "format": dateRange["format"], "locale": dateRange["locale"]}
}

// NoNull stands in Formats for a field that refuses null, and is left out of a document that has no value for it.
const NoNull = "-"

// nullRefusers are the types of such fields.
var nullRefusers = []string{"rank_features", "sparse_vector", "constant_keyword", "join", "percolator"}

// RefusingNull lists the paths of the fields that refuse null.
func (e *Encoder) RefusingNull(mapping Mapping) (paths []string) {
	for leaf := range e.Leaves(mapping) {
		for i, c := range leaf.Path + "." {
			if c == '.' && slices.Contains(nullRefusers, mapping.Find(leaf.Path[:i]).Type()) {
				paths = append(paths, leaf.Path[:i])
			}
		}
	}
	return slices.Compact(paths)
}

// FormatsFor picks the formats for an index's date fields. It also describes each field whose format cannot be written.
func (e *Encoder) FormatsFor(mapping Mapping) (formats Formats, unwritable []string) {
	for leaf := range e.Leaves(mapping) {
		path := leaf.Path
		t := leaf.Type
		field := dateField(mapping, leaf.Path)
		if !t.Kind.IsTemporal() || !isDate(field) {
			continue
		}
		alternatives := formatsOf(field)
		if readsUsualText(alternatives, t) {
			continue
		}
		best := bestFormat(alternatives, stepOf(t, field))
		if best.step == 0 {
			unwritable = append(unwritable, fmt.Sprintf("the field %s has the format %q, which trino2es cannot write; "+
				"make the text in the query with format_datetime, or put strict_date_optional_time|| before the format in mappings "+
				"and, if the index exists, run `trino2es backfill --rebuild`", path, field["format"]))
			continue
		}
		if formats == nil {
			formats = Formats{}
		}
		formats[path] = best.name
	}
	return formats, unwritable
}

// readsUsualText reports whether a field takes a type's values as they are, whatever their fractions.
func readsUsualText(formats []dateFormat, t sqltype.Type) bool {
	texts := []string{"2001-02-03"}
	if t.Kind != sqltype.Date {
		texts = []string{"2001-02-03T04:05:06Z"}
		for digits := range min(t.Precision, 9) {
			texts = append(texts, "2001-02-03T04:05:06."+strings.Repeat("7", digits+1)+"Z")
		}
	}
	return !slices.ContainsFunc(texts, func(text string) bool {
		// The server goes by the first format that reads a text.
		first := slices.IndexFunc(formats, func(f dateFormat) bool { return f.readsUsual(text) || f.misreads(text) })
		return first < 0 || formats[first].misreads(text)
	})
}

// stepOf returns the finest difference between a type's values that a field can hold.
func stepOf(t sqltype.Type, field Mapping) time.Duration {
	switch {
	case t.Kind == sqltype.Date:
		return day
	case field.Type() == "date":
		return fractionPart(min(t.Precision, 3)).step
	}
	return fractionPart(min(t.Precision, 9)).step
}

// bestFormat returns the first writable format that is at least as fine as step, or else the finest.
func bestFormat(formats []dateFormat, step time.Duration) (best dateFormat) {
	for _, f := range formats {
		if f.step > 0 && (best.step == 0 || f.step < best.step) {
			best = f
		}
		// Stop at an epoch format too: the server tries formats in order, and could read a later format's digits as an
		// epoch number.
		if (best.step > 0 && best.step <= step) || f.name == epochSecond || f.name == epochMillis {
			break
		}
	}
	return best
}

// UseFormats makes the encoder write dates as FormatsFor picked them. Call it before the first row.
func (e *Encoder) UseFormats(all IndexFormats) {
	e.datesByIndex = datesByIndex{}
	parsed := map[string]*dateFormat{}
	for index, formats := range all {
		d := indexDates{formats: map[string]*dateFormat{}, noNull: map[string]bool{}}
		for path, name := range formats {
			if parsed[name] == nil {
				parsed[name] = new(parseDateFormat(name, true))
			}
			if name == NoNull {
				d.noNull[path] = true
			} else {
				d.formats[path] = parsed[name]
			}
			for i, field := range e.fields {
				if strings.HasPrefix(path+".", field+".") {
					d.columns = append(d.columns, i)
				}
			}
		}
		e.datesByIndex[index] = d
	}
}

// KeepsSeconds reports whether documents hold a column's values at least to the second, or to the day for a
// date. If not, a range between two results of Bound selects different keys in the index than in Trino.
func (e *Encoder) KeepsSeconds(column string) bool {
	i := sqltype.Find(e.columns, column)
	needed := time.Second
	if e.columns[i].Type.Kind == sqltype.Date {
		needed = day
	}
	for _, d := range e.datesByIndex {
		if f := d.formats[e.fields[i]]; f != nil && f.step > needed {
			return false
		}
	}
	return true
}

// Rounded warns of each column of long integers that a mapping searches as floating-point numbers,
// unless the job has asked for that in own.
func (e *Encoder) Rounded(mapping, own Mapping) (warnings []string) {
	for leaf := range e.Leaves(mapping) {
		path := leaf.Path
		t := leaf.Type
		field := mapping.Find(leaf.Path)
		if !isLongInteger(t) || (field.Type() != "double" && field.Type() != "float") || own.Find(path)["type"] != nil {
			continue
		}
		exact := ""
		if hasExactField(field) {
			exact = "search " + path + "." + exactField + " for one value, or "
		}
		warnings = append(warnings, fmt.Sprintf("%s is a %s, and its field a %s, in which values of more than 15 digits can be equal; "+
			"%sgive it {type: keyword} in mappings, or {type: double} to accept that", path, t, field.Type(), exact))
	}
	return warnings
}
