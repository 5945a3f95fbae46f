package source

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"trino2es/internal/bucket"
	"trino2es/internal/run"
	"trino2es/internal/sqltype"
)

// nullDigest stands for NULL in a row hash. One value in 2^64 is mistaken for it.
const nullDigest = "X'9E3779B97F4A7C15'"

// maxArguments is below the most that Trino lets one function call have.
const maxArguments = 100

// subquery gives the user's SQL lines of its own, so that Trino's line numbers are off by just one.
func (c *Client) subquery() string { return "(\n" + c.statement + "\n)" }

func quoteName(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

func quoteText(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

// literal writes a value, given as package sqltype writes it, for comparing with a column of type t.
func literal(text string, t sqltype.Type) string {
	switch t.Kind {
	case sqltype.Varchar:
		return quoteText(text)
	case sqltype.TimestampTZ:
		text += " UTC"
	}
	return fmt.Sprintf("CAST(%s AS %s)", quoteText(text), t)
}

// wire converts x to what package sqltype promises. Times travel as text, as the driver would
// pass them through a zone and lose the hours that daylight saving skips or repeats.
func wire(x string, t sqltype.Type, depth int) string {
	e := fmt.Sprintf("e%d", depth)
	switch t.Kind {
	case sqltype.Boolean, sqltype.TinyInt, sqltype.SmallInt, sqltype.Integer, sqltype.BigInt,
		sqltype.Real, sqltype.Double, sqltype.Varchar, sqltype.Varbinary:
		return x
	case sqltype.JSON:
		return "json_format(" + x + ")"
	case sqltype.Char:
		return fmt.Sprintf("rtrim(CAST(%s AS varchar), ' ')", x)
	case sqltype.TimestampTZ:
		return fmt.Sprintf("CAST(CAST(at_timezone(%s, 'UTC') AS timestamp(%d)) AS varchar)", x, t.Precision)
	case sqltype.Array:
		return fmt.Sprintf("transform(%s, %s -> %s)", x, e, wire(e, *t.Element, depth+1))
	case sqltype.Map:
		return fmt.Sprintf("transform(map_entries(%s), %s -> ROW(%s, %s))", x, e, wire(e+"[1]", *t.Key, depth+1), wire(e+"[2]", *t.Element, depth+1))
	case sqltype.Row:
		fields := make([]string, len(t.Fields))
		for i, field := range t.Fields {
			fields[i] = wire(fmt.Sprintf("%s[%d]", x, i+1), field.Type, depth)
		}
		return fmt.Sprintf("IF(%s IS NOT NULL, ROW(%s))", x, strings.Join(fields, ", "))
	default:
		return "CAST(" + x + " AS varchar)"
	}
}

// digest reduces x to eight bytes, so that digests can be joined with nothing between them.
// The zone goes into zoneless timestamps alone: changing it rewrites only the rows that have one.
func digest(x string, t sqltype.Type, zone string, depth int) string {
	e := fmt.Sprintf("e%d", depth)
	fold := func(digests string) string {
		return fmt.Sprintf("reduce(%s, X'0000000000000000', (s, d) -> xxhash64(s || d), s -> s)", digests)
	}
	var bytes string
	switch kind := t.Kind; {
	case kind.IsInteger() || kind == sqltype.Boolean:
		bytes = fmt.Sprintf("to_big_endian_64(CAST(%s AS bigint))", x)
	// Doubles keep apart all decimals of up to 15 digits, and are much cheaper to make than text.
	case kind == sqltype.Real || kind == sqltype.Double || (kind == sqltype.Decimal && t.Precision <= 15):
		bytes = fmt.Sprintf("to_ieee754_64(CAST(%s AS double))", x)
	case kind == sqltype.Date:
		bytes = fmt.Sprintf("to_big_endian_64(date_diff('day', DATE '1970-01-01', %s))", x)
	case kind == sqltype.Varbinary:
		bytes = "xxhash64(" + x + ")"
	case kind == sqltype.Timestamp:
		bytes = fmt.Sprintf("xxhash64(to_utf8(%s || %s))", wire(x, t, depth), quoteText(zone))
	case kind == sqltype.Array:
		bytes = fold(fmt.Sprintf("transform(%s, %s -> %s)", x, e, digest(e, *t.Element, zone, depth+1)))
	case kind == sqltype.Map:
		bytes = fold(fmt.Sprintf("array_sort(transform(map_entries(%s), %s -> %s || %s))",
			x, e, digest(e+"[1]", *t.Key, zone, depth+1), digest(e+"[2]", *t.Element, zone, depth+1)))
	case kind == sqltype.Row:
		fields := make([]string, len(t.Fields))
		for i, field := range t.Fields {
			fields[i] = digest(fmt.Sprintf("%s[%d]", x, i+1), field.Type, zone, depth)
		}
		bytes = fmt.Sprintf("IF(%s IS NOT NULL, %s)", x, hashAll(fields))
	default:
		bytes = fmt.Sprintf("xxhash64(to_utf8(%s))", wire(x, t, depth))
	}
	return "coalesce(" + bytes + ", " + nullDigest + ")"
}

func hashAll(digests []string) string {
	if len(digests) == 1 {
		return "xxhash64(" + digests[0] + ")"
	}
	if len(digests) <= maxArguments {
		return "xxhash64(concat(" + strings.Join(digests, ", ") + "))"
	}
	var groups []string
	for group := range slices.Chunk(digests, maxArguments) {
		groups = append(groups, hashAll(group))
	}
	return hashAll(groups)
}

// rowHashSQL takes the columns by name, so that reordering them rewrites nothing.
func rowHashSQL(columns []sqltype.Column, salt, zone string) string {
	digests := []string{fmt.Sprintf("X'%016X'", xxhash.Sum64String(salt))}
	for _, column := range slices.SortedFunc(slices.Values(columns), func(a, b sqltype.Column) int { return strings.Compare(a.Name, b.Name) }) {
		digests = append(digests, digest(quoteName(column.Name), column.Type, zone, 0))
	}
	return "from_big_endian_64(" + hashAll(digests) + ")"
}

// keyDigestSQL is 16 bytes of murmur3. For the common key types they are the default id's own, so
// rows in key-hash order are in id order too, which Lucene indexes fastest. Nothing else relies on that.
func keyDigestSQL(key []sqltype.Column) string {
	parts := make([]string, len(key))
	for i, column := range key {
		name, kind := quoteName(column.Name), column.Type.Kind
		if kind.IsInteger() || kind == sqltype.Varchar || kind == sqltype.Date || kind == sqltype.UUID {
			parts[i] = fmt.Sprintf("coalesce(to_utf8(CAST(%s AS varchar)), X'FE'), X'FF'", name)
		} else {
			parts[i] = digest(name, column.Type, "", 0) + ", X'FF'"
		}
	}
	return "murmur3(concat(" + strings.Join(parts, ", ") + "))"
}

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
	return fmt.Sprintf("IF(%s, bitwise_and(from_big_endian_32(substr(X'%X000000', %s / 8 + 1, 4)), bitwise_right_shift(2147483648, %s %% 8)) <> 0, false)",
		spanSQL(keyHash, hull), set.Bitmap, at, at)
}

// rangeSQL compares the bare column with constants, which is what Trino can push down.
func rangeSQL(r run.Range, t sqltype.Type) string {
	name := quoteName(r.Column)
	if r.Nulls == run.OnlyNulls {
		return name + " IS NULL"
	}
	conditions := []string{name + " IS NOT NULL"}
	if r.From != nil {
		conditions = append(conditions, name+" >= "+literal(*r.From, t))
	}
	if r.To != nil {
		conditions = append(conditions, name+" < "+literal(*r.To, t))
	}
	if r.Nulls == run.AndNulls {
		return "(" + strings.Join(conditions, " AND ") + " OR " + name + " IS NULL)"
	}
	return strings.Join(conditions, " AND ")
}
