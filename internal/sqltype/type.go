// Package sqltype describes Trino's types and the Go values that stand for them.
//
// A value is nil for NULL, and otherwise:
//
//	boolean                  bool
//	tinyint ... bigint       int64
//	real, double             float64 (a real is exact after float32(v))
//	varbinary                []byte
//	array                    []any of the elements
//	row                      []any of the fields, in order
//	map                      []any of entries, each a []any{key, value}, in no order
//	timestamp                string, "2022-11-19 08:30:15.120", with its declared digits
//	timestamp with zone      the same, converted to UTC and with no zone written
//	char                     string, without its padding
//	geometry, geography      string, as well-known text; nil if it is empty
//	variant                  string, as JSON
//	everything else          string, as Trino casts it to varchar
package sqltype

import (
	"fmt"
	"strings"
)

// Kind is Trino's name for a type, without parameters.
type Kind string

// The kinds that can become part of a document.
const (
	Boolean       Kind = "boolean"
	TinyInt       Kind = "tinyint"
	SmallInt      Kind = "smallint"
	Integer       Kind = "integer"
	BigInt        Kind = "bigint"
	Real          Kind = "real"
	Double        Kind = "double"
	Decimal       Kind = "decimal"
	Number        Kind = "number" // a decimal of any precision, or NaN or an infinity
	Varchar       Kind = "varchar"
	Char          Kind = "char"
	Varbinary     Kind = "varbinary"
	JSON          Kind = "json"
	Variant       Kind = "variant"
	UUID          Kind = "uuid"
	IPAddress     Kind = "ipaddress"
	Date          Kind = "date"
	Time          Kind = "time"
	TimeTZ        Kind = "time with time zone"
	Timestamp     Kind = "timestamp"
	TimestampTZ   Kind = "timestamp with time zone"
	IntervalMonth Kind = "interval year to month"
	IntervalDay   Kind = "interval day to second"
	Geometry      Kind = "Geometry"
	Geography     Kind = "SphericalGeography"
	Array         Kind = "array"
	Map           Kind = "map"
	Row           Kind = "row"
	Unknown       Kind = "unknown" // the type of a bare NULL
)

// IsInteger reports whether values of the kind are int64.
func (k Kind) IsInteger() bool {
	return k == TinyInt || k == SmallInt || k == Integer || k == BigInt
}

// IsTemporal reports whether the kind is a date or a timestamp.
func (k Kind) IsTemporal() bool {
	return k == Date || k == Timestamp || k == TimestampTZ
}

// IsNested reports whether values of the kind hold other values.
func (k Kind) IsNested() bool {
	return k == Array || k == Map || k == Row
}

// Type is a Trino type with its parameters.
type Type struct {
	Kind Kind `json:"kind"`
	// Precision is a decimal's digits, a char's length, or the fraction digits of a time or timestamp.
	Precision int `json:"precision,omitzero"`
	Scale     int `json:"scale,omitzero"`
	// Key is the type of a map's keys.
	Key *Type `json:"key,omitzero"`
	// Element is the type of an array's elements or a map's values.
	Element *Type `json:"element,omitzero"`
	// Fields are a row's. Those with no name are called field0, field1 and so on.
	Fields []Column `json:"fields,omitzero"`
}

// Column is a column of a query, or a field of a row.
type Column struct {
	Name string `json:"name"`
	Type Type   `json:"type"`
}

// String writes the type for people to read.
func (t Type) String() string {
	switch t.Kind {
	case Decimal:
		return fmt.Sprintf("decimal(%d,%d)", t.Precision, t.Scale)
	case Char, Time, Timestamp:
		return fmt.Sprintf("%s(%d)", t.Kind, t.Precision)
	case TimeTZ, TimestampTZ:
		name, zone, _ := strings.Cut(string(t.Kind), " ")
		return fmt.Sprintf("%s(%d) %s", name, t.Precision, zone)
	case Array:
		return fmt.Sprintf("array(%s)", t.Element)
	case Map:
		return fmt.Sprintf("map(%s, %s)", t.Key, t.Element)
	case Row:
		fields := make([]string, len(t.Fields))
		for i, field := range t.Fields {
			fields[i] = field.Name + " " + field.Type.String()
		}
		return "row(" + strings.Join(fields, ", ") + ")"
	default:
		return string(t.Kind)
	}
}

// Find returns the position of the named column, or -1. Like Trino, it ignores letter case.
func Find(columns []Column, name string) int {
	for i, column := range columns {
		if strings.EqualFold(column.Name, name) {
			return i
		}
	}
	return -1
}

// Names lists the columns' names.
func Names(columns []Column) []string {
	names := make([]string, len(columns))
	for i, column := range columns {
		names[i] = column.Name
	}
	return names
}

// Quote writes text as a varchar literal.
func Quote(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

// QuoteName writes the name of a column, a table or the like as an identifier.
func QuoteName(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }
