package source

import (
	"encoding/binary"
	"fmt"
	"math"
	"strings"
	"time"

	"trino2es/internal/source/statement"
	"trino2es/internal/sqltype"
)

const (
	// packRows is the size of sort from which its rows no longer fit the processor's cache.
	packRows = 200_000
	// maxPacked is as many columns as the mask of NULLs has bits for.
	maxPacked = 31
)

// form is how a value lies in a pack.
type form int

const (
	asInteger form = iota // eight bytes
	asDouble              // eight bytes
	asDate                // four bytes of days, as Trino is slow to write dates
	asText                // four bytes of length, then what wire gives
)

// pack joins a row's plain columns into one binary value: a mask of NULLs, then each other value.
// Trino's sort fetches every column of a row from a different place in memory, which is most of its cost.
type pack []packed

type packed struct {
	column int
	form   form
}

func newPack(columns, key []sqltype.Column) (p pack) {
	for i, column := range columns {
		switch kind := column.Type.Kind; {
		case len(p) == maxPacked:
		case kind.IsInteger():
			p = append(p, packed{i, asInteger})
		case kind == sqltype.Double:
			p = append(p, packed{i, asDouble})
		case kind == sqltype.Boolean || kind == sqltype.Real || kind == sqltype.Varbinary || kind.IsNested():
		// Key columns stay out of the pack. Only Trino then formats a key's text, so an id never depends on how its
		// row was read.
		case sqltype.Find(key, column.Name) >= 0:
		case kind == sqltype.Date:
			p = append(p, packed{i, asDate})
		default:
			p = append(p, packed{i, asText})
		}
	}
	return p
}

func (p pack) sql(columns []sqltype.Column) string {
	var nulls, pieces []string
	for bit, member := range p {
		column := columns[member.column]
		name := quoteName(column.Name)
		nulls = append(nulls, fmt.Sprintf("IF(%s IS NULL, %d, 0)", name, 1<<bit))
		switch member.form {
		case asInteger:
			pieces = append(pieces, "to_big_endian_64(CAST("+name+" AS bigint))")
		case asDouble:
			pieces = append(pieces, "to_ieee754_64("+name+")")
		case asDate:
			pieces = append(pieces, "to_big_endian_32(CAST("+daysSQL(name)+" AS integer))")
		case asText:
			bytes := "to_utf8(" + wire(name, column.Type, 0) + ")"
			pieces = append(pieces, "to_big_endian_32(CAST(length("+bytes+") AS integer))", bytes)
		}
	}
	for i, piece := range pieces {
		pieces[i] = "coalesce(" + piece + ", X'')"
	}
	return fmt.Sprintf("concat(to_big_endian_32(%s), %s)", strings.Join(nulls, " + "), strings.Join(pieces, ", "))
}

// unpack puts a pack's values in their columns' places.
func (p pack) unpack(data []byte, values []any, dates *dateTexts) {
	texts := string(data) // one copy for them all
	nulls := binary.BigEndian.Uint32(data)
	at := 4
	for bit, member := range p {
		var value any
		switch {
		case nulls>>bit&1 == 1:
		case member.form == asInteger:
			value = int64(binary.BigEndian.Uint64(data[at:]))
			at += 8
		case member.form == asDouble:
			value = math.Float64frombits(binary.BigEndian.Uint64(data[at:]))
			at += 8
		case member.form == asDate:
			value = dates.of(int32(binary.BigEndian.Uint32(data[at:])))
			at += 4
		default:
			end := at + 4 + int(binary.BigEndian.Uint32(data[at:]))
			value = statement.ValidUTF8(texts[at+4 : end])
			at = end
		}
		values[member.column] = value
	}
}

// dateTexts remembers the text of some eleven years of days, as a table has far fewer dates than rows.
type dateTexts [4096]struct {
	days int32
	text any
}

func (d *dateTexts) of(days int32) any {
	slot := &d[uint32(days)%uint32(len(d))]
	if slot.text == nil || slot.days != days {
		slot.days = days
		slot.text = time.Unix(int64(days)*24*60*60, 0).UTC().Format(time.DateOnly)
	}
	return slot.text
}
