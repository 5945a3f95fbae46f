package document

import (
	"bytes"
	"encoding/base64"
	"encoding/json/jsontext"
	"iter"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"trino2es/internal/sqltype"
)

// writer appends values, as package sqltype holds them, to a buffer.
type writer struct {
	buf        []byte
	zone       *time.Location
	indexDates indexDates
	nonFinite  int64
	// naming is true while the writer makes an id, a routing value or the name of a map's entry.
	// No server reads those as times, so they are in UTC whatever the year.
	naming bool
}

func appendString[T string | []byte](dst []byte, s T) []byte {
	dst, _ = jsontext.AppendQuote(dst, s) // it replaces bytes that are not UTF-8
	return dst
}

// value writes JSON.
func (w *writer) value(t *sqltype.Type, value any) {
	switch value := value.(type) {
	case string:
		switch t.Kind {
		case sqltype.Number:
			if value == "NaN" || strings.HasSuffix(value, "Infinity") {
				w.nonFinite++
				value = "null"
			}
			w.buf = append(w.buf, value...)
		case sqltype.Decimal, sqltype.JSON, sqltype.Variant:
			w.buf = append(w.buf, value...)
		case sqltype.Timestamp, sqltype.TimestampTZ:
			w.buf = append(w.buf, '"')
			w.unquoted(t, value)
			w.buf = append(w.buf, '"')
		default:
			w.buf = appendString(w.buf, value)
		}
	case float64:
		if math.IsNaN(value) || math.IsInf(value, 0) {
			w.nonFinite++
			w.buf = append(w.buf, "null"...)
			return
		}
		w.unquoted(t, value)
	case []byte:
		w.buf = append(base64.StdEncoding.AppendEncode(append(w.buf, '"'), value), '"')
	default:
		w.unquoted(t, value)
	}
}

// text writes a value as a name: an id or a part of one, a routing value, or a key of a map.
func (w *writer) text(t *sqltype.Type, value any) {
	w.naming = true
	w.unquoted(t, value)
	w.naming = false
}

// unquoted writes what value writes, without the quotes and escapes of a JSON string.
func (w *writer) unquoted(t *sqltype.Type, value any) {
	switch value := value.(type) {
	case nil:
		w.buf = append(w.buf, "null"...)
	case bool:
		w.buf = strconv.AppendBool(w.buf, value)
	case int64:
		w.buf = strconv.AppendInt(w.buf, value, 10)
	case float64:
		bits := 64
		if t.Kind == sqltype.Real {
			bits = 32
		}
		w.buf = jsontext.AppendFloat(w.buf, value, bits)
	case []byte:
		w.buf = base64.StdEncoding.AppendEncode(w.buf, value)
	case string:
		switch t.Kind {
		case sqltype.Timestamp:
			w.timestamp(value, w.zone)
		case sqltype.TimestampTZ:
			w.timestamp(value, time.UTC)
		default:
			w.buf = append(w.buf, value...)
		}
	case []any:
		w.nested(t, value)
	}
}

func (w *writer) timestamp(value string, zone *time.Location) {
	// In UTC the text needs only rearranging, which is several times faster than parsing it.
	if zone == time.UTC && len(value) >= len(time.DateTime) && value[len(time.DateOnly)] == ' ' {
		value = trimFraction(value[:min(len(value), len(time.DateTime+".123456789"))])
		w.buf = append(w.buf, value...)
		w.buf[len(w.buf)-len(value)+len(time.DateOnly)] = 'T'
		w.buf = append(w.buf, 'Z')
		return
	}
	wall, err := sqltype.ParseTime(value)
	if err != nil {
		w.buf = append(w.buf, value...) // the index will refuse it, with the value in its reason
		return
	}
	// Only the end of the calendar needs care. Year 1 east of UTC can be year 0 in UTC, which the servers take.
	instant := sqltype.InZone(wall, zone)
	if !w.naming {
		instant = sqltype.BeforeYear10000(instant, zone)
	}
	w.buf = instant.AppendFormat(w.buf, time.RFC3339Nano)
}

// trimFraction drops the zeros that end a fraction, and then a bare point.
func trimFraction(s string) string {
	if !strings.Contains(s, ".") {
		return s
	}
	return strings.TrimSuffix(strings.TrimRight(s, "0"), ".")
}

func (w *writer) nested(t *sqltype.Type, members []any) {
	opening, closing := byte('{'), byte('}')
	if t.Kind == sqltype.Array {
		opening, closing = '[', ']'
	}
	var entries []entry
	if t.Kind == sqltype.Map {
		entries = sortedEntries(members, func(key any) []byte {
			name := writer{zone: w.zone}
			name.text(t.Key, key)
			return name.buf
		})
	}
	w.buf = append(w.buf, opening)
	for i, member := range members {
		if i > 0 {
			w.buf = append(w.buf, ',')
		}
		switch t.Kind {
		case sqltype.Array:
			w.value(t.Element, member)
		case sqltype.Row:
			w.buf = append(appendString(w.buf, t.Fields[i].Name), ':')
			w.value(&t.Fields[i].Type, member)
		default:
			w.buf = append(appendString(w.buf, entries[i].name), ':')
			w.value(t.Element, entries[i].value)
		}
	}
	w.buf = append(w.buf, closing)
}

type entry struct {
	name  []byte
	value any
}

// sortedEntries orders a map by its keys' names, as Trino's own order differs from run to run.
func sortedEntries(pairs []any, name func(key any) []byte) []entry {
	entries := make([]entry, len(pairs))
	for i, pair := range pairs {
		pair := pair.([]any)
		entries[i] = entry{name(pair[0]), pair[1]}
	}
	slices.SortFunc(entries, func(a, b entry) int { return bytes.Compare(a.name, b.name) })
	return entries
}

// indexDates writes the dates of one index. The zero value leaves them as they are.
type indexDates struct {
	// formats is by field path. columns holds the positions of the columns that contain such a field.
	formats map[string]*dateFormat
	// noNull has the paths of the fields to leave out if they are null. Their columns are in columns too.
	noNull  map[string]bool
	columns []int
}

// datesByIndex gives the indexDates of each of a job's indices. The one under "" is for any that is not listed.
type datesByIndex map[string]indexDates

func (all datesByIndex) of(index []byte) indexDates {
	if d, listed := all[string(index)]; listed {
		return d
	}
	return all[""]
}

// appendFormatted copies a value's usual JSON, with the dates in it in their fields' formats.
func (d indexDates) appendFormatted(dst []byte, path string, value jsontext.Value) []byte {
	if kind := value.Kind(); kind == '[' || kind == '{' {
		dst = append(dst, value[0])
		separator := ""
		for name, member := range membersInOrder(value) {
			inner := path
			if kind == '{' {
				inner += "." + name
			}
			if member.Kind() == 'n' && d.noNull[inner] {
				continue
			}
			dst = append(dst, separator...)
			separator = ","
			if kind == '{' {
				dst = append(dst, label(name)...)
			}
			dst = d.appendFormatted(dst, inner, member)
		}
		return append(dst, value[len(value)-1])
	}
	if f := d.formats[path]; f != nil && value.Kind() == '"' {
		text := string(value[1 : len(value)-1])
		layout := time.RFC3339Nano
		if len(text) == len(time.DateOnly) {
			layout = time.DateOnly
		}
		// Text that the field already accepts is left alone, so that it still equals what stored documents may have.
		if t, err := time.Parse(layout, text); err == nil && !f.readsUsual(text) {
			return f.appendJSON(dst, t)
		}
	}
	return append(dst, value...)
}

// membersInOrder yields an object's members, or an array's elements with no names. Each lasts until the next.
func membersInOrder(value jsontext.Value) iter.Seq2[string, jsontext.Value] {
	return func(yield func(string, jsontext.Value) bool) {
		in := jsontext.NewDecoder(bytes.NewBuffer(value), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
		if _, err := in.ReadToken(); err != nil {
			return
		}
		for {
			name := ""
			if value.Kind() == '{' {
				token, err := in.ReadToken()
				if err != nil {
					return
				}
				name = token.String()
			}
			if member, err := in.ReadValue(); err != nil || !yield(name, member) {
				return
			}
		}
	}
}
