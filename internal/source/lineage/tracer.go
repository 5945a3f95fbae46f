package lineage

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"trino2es/internal/source/versioned"
	"trino2es/internal/sqltype"
)

// MaxColumns is how many output columns one plan can trace.
const MaxColumns = 32

// firstNumber begins the constants of the first column's tracer. As a year, it is beyond any that queries name.
const firstNumber = 7301

// CanTrace reports whether changes can be traced by the values of a type.
func CanTrace(t sqltype.Type) bool {
	kind := t.Kind
	return kind.IsInteger() || kind.IsTemporal() || kind == sqltype.Decimal || kind == sqltype.Varchar || kind == sqltype.UUID
}

// Tracers returns the condition under which a query is planned, to trace some of its columns.
//
// Each tracer is true of NULL, so that Trino makes no inner join of an outer one for it. It cannot fail, so that Trino
// moves it freely. And it is true of constants, so that no branch of a union is left out.
func Tracers(columns []sqltype.Column) string {
	tracers := make([]string, len(columns))
	for i, column := range columns {
		first, second := constant(column.Type, firstNumber+i, 7, 31), constant(column.Type, firstNumber+i, 8, 30)
		tracers[i] = fmt.Sprintf("NULLIF(%s, %s) IS DISTINCT FROM %s", sqltype.QuoteName(column.Name), first, second)
	}
	return strings.Join(tracers, " AND ")
}

// constant writes a value of a type whose text begins with some numbers.
func constant(t sqltype.Type, year, month, day int) string {
	digits, date := fmt.Sprintf("%d%02d%02d", year, month, day), fmt.Sprintf("%d-%02d-%02d", year, month, day)
	switch t.Kind {
	case sqltype.Varchar:
		return "'" + date + " trino2es'"
	case sqltype.UUID:
		return "UUID '" + digits + "-0000-0000-0000-000000000000'"
	case sqltype.Date, sqltype.Timestamp:
		return fmt.Sprintf("CAST('%s' AS %s)", date, t)
	case sqltype.TimestampTZ:
		return fmt.Sprintf("CAST('%s 00:00:00 UTC' AS %s)", date, t)
	case sqltype.BigInt:
		return "BIGINT '" + digits + "'"
	}
	return digits
}

// tracer matches one as Trino 434 or 476 prints it, and gives its operand and the numbers of its two constants.
var tracer = regexp.MustCompile(`^(?:\$not\(\()?NULLIF\((.+), [^']*?'?(73\d\d)-?07-?31[^']*'?\) ` +
	`(?:≡|IS DISTINCT FROM) [^']*?'?(73\d\d)-?08-?30`)

// tracersIn returns the operands of the tracers in a node's filter, by the position of the output column of each.
func tracersIn(n *Node) map[int][]string {
	operands := map[int][]string{}
	for _, conjunct := range conjuncts(normalize(n.Descriptor["filterPredicate"])) {
		match := tracer.FindStringSubmatch(conjunct)
		if match == nil || match[2] != match[3] || len(split(conjunct, "OR")) > 1 {
			continue
		}
		number, _ := strconv.Atoi(match[2])
		operands[number-firstNumber] = append(operands[number-firstNumber], match[1])
	}
	return operands
}

// Link is a table's column, as some expression of the plan has it.
type Link struct {
	Column versioned.Column
	// AsText means that the column holds numbers or UUIDs, and the expression their texts.
	AsText bool
}

var cast = regexp.MustCompile(`^CAST\((.+) AS (\w+)\)$`)

// uncast returns what an expression casts, and to which type. The type is empty if the expression is no cast, or if the
// type has a length or a precision, as such a cast may cut values short.
func uncast(expression string) (operand string, to sqltype.Kind) {
	if match := cast.FindStringSubmatch(expression); match != nil {
		return match[1], sqltype.Kind(strings.ToLower(match[2]))
	}
	return expression, ""
}

// castTo returns the link after a cast, and reports whether that keeps different values apart, and each as it is written.
func (l Link) castTo(kind sqltype.Kind) (Link, bool) {
	from := l.Column.Type().Kind
	switch {
	case kind == sqltype.Varchar && (from.IsInteger() || from == sqltype.UUID):
		l.AsText = true
		return l, true
	case l.AsText:
		return l, false
	}
	return l, (kind.IsInteger() && from.IsInteger()) || (kind == sqltype.Varchar && from == sqltype.Varchar)
}
