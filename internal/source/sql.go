package source

import (
	"fmt"
	"strings"

	"trino2es/internal/bucket"
	"trino2es/internal/sqltype"
)

// subquery gives the user's SQL lines of its own, so that Trino's line numbers are off by just one.
func (c *Client) subquery() string { return "(\n" + c.sql + "\n)" }

// marked is the query with deletedColumn added, if the job has deleted_when.
func (c *Client) marked() string {
	if c.condition == "" {
		return c.subquery()
	}
	return "(SELECT *, coalesce(" + c.deletedWhen() + ", false) AS " + deletedColumn + " FROM " + c.subquery() + ")"
}

func (c *Client) deletedWhen() string { return "(\n" + c.condition + "\n)" }

func quoteName(name string) string { return sqltype.QuoteName(name) }

// literal writes a value, given as package sqltype writes it, for comparing with a column of type t.
func literal(text string, t sqltype.Type) string {
	switch t.Kind {
	case sqltype.Varchar:
		return sqltype.Quote(text)
	case sqltype.TimestampTZ:
		text += " UTC"
	}
	return fmt.Sprintf("CAST(%s AS %s)", sqltype.Quote(text), t)
}

// wire converts x to what package sqltype promises. Times travel as text: passing them through a zone would lose the
// hours that daylight saving skips or repeats.
func wire(x string, t sqltype.Type, depth int) string {
	if isDeep(t) && typeSQL(wireType(t)) != typeSQL(t) {
		return wireFunction(t) + "(" + x + ")"
	}
	return wireInPlace(x, t, depth)
}

func wireInPlace(x string, t sqltype.Type, depth int) string {
	e := fmt.Sprintf("e%d", depth)
	switch t.Kind {
	case sqltype.Boolean, sqltype.TinyInt, sqltype.SmallInt, sqltype.Integer, sqltype.BigInt,
		sqltype.Real, sqltype.Double, sqltype.Varchar, sqltype.Varbinary:
		return x
	case sqltype.JSON:
		return "json_format(" + x + ")"
	case sqltype.Variant:
		return "json_format(CAST(" + x + " AS json))"
	case sqltype.Char:
		return fmt.Sprintf("rtrim(CAST(%s AS varchar), ' ')", x)
	case sqltype.Geography:
		return wire("to_geometry("+x+")", sqltype.Type{Kind: sqltype.Geometry}, depth)
	// The servers refuse an empty shape, and brackets around each point of a multipoint.
	case sqltype.Geometry:
		return fmt.Sprintf(`IF(NOT ST_IsEmpty(%[1]s), regexp_replace(ST_AsText(%[1]s), '(?<=[(,]|, )\(([^(),]+)\)', '$1'))`, x)
	case sqltype.TimestampTZ:
		return fmt.Sprintf("CAST(CAST(at_timezone(%s, 'UTC') AS timestamp(%d)) AS varchar)", x, t.Precision)
	case sqltype.Array:
		if element := wire(e, *t.Element, depth+1); element != e {
			return fmt.Sprintf("transform(%s, %s -> %s)", x, e, element)
		}
		return x
	case sqltype.Map:
		return wireInPlace("map_entries("+x+")", entriesOf(t), depth)
	case sqltype.Row:
		fields := make([]string, len(t.Fields))
		converted := false
		for i, field := range t.Fields {
			member := fmt.Sprintf("%s[%d]", x, i+1)
			fields[i] = wire(member, field.Type, depth)
			converted = converted || fields[i] != member
		}
		if !converted {
			return x
		}
		return fmt.Sprintf("IF(%s IS NOT NULL, ROW(%s))", x, strings.Join(fields, ", "))
	default:
		return "CAST(" + x + " AS varchar)"
	}
}

func daysSQL(date string) string { return "date_diff('day', DATE '1970-01-01', " + date + ")" }

// bucketSQL is bucket.Of.
func bucketSQL(keyHash string, bits int) string {
	return fmt.Sprintf("bitwise_right_shift(%s + 2147483648, %d)", keyHash, 32-bits)
}

func spanSQL(keyHash string, span bucket.Span) string {
	if span == bucket.Everything {
		return "true"
	}
	return fmt.Sprintf("%s BETWEEN %d AND %d", keyHash, span.First, span.Last)
}

// setSQL tests one bit of a literal: an IN list of thousands would take Trino seconds to plan.
func setSQL(keyHash string, set bucket.Set) string {
	hull, full := set.Hull()
	if full {
		return spanSQL(keyHash, hull)
	}
	at := fmt.Sprintf("(%s - %d)", bucketSQL(keyHash, set.Bits), set.First)
	word := fmt.Sprintf("from_big_endian_32(substr(X'%X000000', %s / 8 + 1, 4))", set.Bitmap, at)
	bit := fmt.Sprintf("bitwise_right_shift(2147483648, CAST(%s %% 8 AS integer))", at)
	return fmt.Sprintf("IF(%s, bitwise_and(%s, %s) <> 0, false)", spanSQL(keyHash, hull), word, bit)
}
