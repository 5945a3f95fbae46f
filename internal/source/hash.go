package source

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"trino2es/internal/sqltype"
)

// nullDigest stands for NULL in a row hash. One value in 2^64 is mistaken for it.
const nullDigest = "X'9E3779B97F4A7C15'"

// maxArguments is below the most that Trino lets one function call have.
const maxArguments = 100

// partColumns is how many columns one expression hashes: Trino compiles it into one Java method, of 64 KB at most.
const partColumns = 50

// digest reduces x to eight bytes, so that digests can be joined with nothing between them.
// The zone goes into zoneless timestamps alone: changing it rewrites only the rows that have one.
func digest(x string, t sqltype.Type, zone string, depth int) string {
	if isDeep(t) && !castsToJSON(t) && !hidesNames(t) {
		return digestFunction(t, zone) + "(" + x + ")"
	}
	return digestInPlace(x, t, zone, depth)
}

func digestInPlace(x string, t sqltype.Type, zone string, depth int) string {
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
		bytes = "to_big_endian_64(" + daysSQL(x) + ")"
	case kind == sqltype.Varbinary:
		bytes = "xxhash64(" + x + ")"
	case kind == sqltype.Timestamp:
		bytes = fmt.Sprintf("xxhash64(to_utf8(%s || %s))", wire(x, t, depth), sqltype.Quote(zone))
	case kind.IsNested() && castsToJSON(t):
		bytes = jsonDigest(x)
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

// castsToJSON reports whether Trino's own JSON for a type keeps all its values apart. That cast
// is one step, whereas each function call and lambda adds to the time Trino takes to plan.
func castsToJSON(t sqltype.Type) bool {
	switch t.Kind {
	case sqltype.Array:
		return castsToJSON(*t.Element)
	case sqltype.Map:
		return (t.Key.Kind == sqltype.Varchar || t.Key.Kind.IsInteger()) && castsToJSON(*t.Element)
	case sqltype.Row:
		return !slices.ContainsFunc(t.Fields, func(field sqltype.Column) bool { return !castsToJSON(field.Type) })
	case sqltype.Boolean, sqltype.Real, sqltype.Double, sqltype.Decimal, sqltype.Varchar, sqltype.Date:
		return true
	default:
		return t.Kind.IsInteger()
	}
}

func jsonDigest(x string) string { return "xxhash64(to_utf8(json_format(CAST(" + x + " AS json))))" }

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

// rowHashSQL takes the columns by name, so that reordering them rewrites nothing. The hash of a
// wide row refers to parts, which must be selected beside the columns.
func rowHashSQL(columns []sqltype.Column, salt, zone string) (hash string, parts []string) {
	columns = slices.SortedFunc(slices.Values(columns), func(a, b sqltype.Column) int { return strings.Compare(a.Name, b.Name) })
	digests := []string{fmt.Sprintf("X'%016X'", xxhash.Sum64String(salt))}
	if len(columns) <= partColumns {
		for _, column := range columns {
			digests = append(digests, digest(quoteName(column.Name), column.Type, zone, 0))
		}
		return "from_big_endian_64(" + hashAll(digests) + ")", nil
	}
	for group := range slices.Chunk(columns, partColumns) {
		name := fmt.Sprintf(`"trino2es.part%d"`, len(parts))
		parts = append(parts, partDigest(group, zone)+" AS "+name)
		// Trino would inline a part that is used only once.
		digests = append(digests, name, name)
	}
	return "from_big_endian_64(" + hashAll(digests) + ")", parts
}

func partDigest(columns []sqltype.Column, zone string) string {
	var plain, digests []string
	for _, column := range columns {
		name := quoteName(column.Name)
		if castsToJSON(column.Type) {
			plain = append(plain, name)
		} else {
			digests = append(digests, digest(name, column.Type, zone, 0))
		}
	}
	if len(plain) > 0 {
		digests = append(digests, jsonDigest("ROW("+strings.Join(plain, ", ")+")"))
	}
	return hashAll(digests)
}

// HashesLikeIDs reports whether a key's hash is made of the same bytes as its default id. Rows in key-hash order are then
// in id order too, which Lucene indexes fastest. Only speed relies on that.
func HashesLikeIDs(key []sqltype.Column) bool {
	return !slices.ContainsFunc(key, func(column sqltype.Column) bool { return !isHashedAsText(column) })
}

func isHashedAsText(column sqltype.Column) bool {
	kind := column.Type.Kind
	return kind.IsInteger() || kind == sqltype.Varchar || kind == sqltype.Date || kind == sqltype.UUID
}

// keyDigestSQL is 16 bytes of murmur3.
func keyDigestSQL(key []sqltype.Column) string {
	parts := make([]string, len(key))
	for i, column := range key {
		name := quoteName(column.Name)
		if isHashedAsText(column) {
			parts[i] = fmt.Sprintf("coalesce(to_utf8(CAST(%s AS varchar)), X'FE'), X'FF'", name)
		} else {
			parts[i] = digest(name, column.Type, "", 0) + ", X'FF'"
		}
	}
	return "murmur3(concat(" + strings.Join(parts, ", ") + "))"
}
