package document

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	"trino2es/internal/sqltype"
)

// Narrowing is a field that holds only some of the values of its column's type.
type Narrowing struct {
	Path string
	sqltype.Capacity
	// Option is the one in the field's mapping that narrows it, and Effect says what becomes of other values.
	Option, Effect string
	// Wider is the mapping that holds them. If Option is not "type", it has only the option to change.
	Wider Mapping
	// Refused means that the server does not take such values silently: it rejects them, or notes that it ignored them.
	Refused bool
	// Unwanted means that it is no choice, even in the job's own mappings.
	Unwanted bool
}

// Narrowings lists the ways in which a field may give searches other values than a leaf has. What the leaf's
// derived mapping loses too is left out, as no field holds more.
func (leaf Leaf) Narrowings(field Mapping) (all []Narrowing) {
	t := leaf.Type
	fieldType := field.Type()
	add := func(holds sqltype.Holding, limit float64, effect string) *Narrowing {
		capacity := sqltype.Capacity{Column: leaf.Column, Within: leaf.Within, Holds: holds, Limit: limit}
		all = append(all, Narrowing{Path: leaf.Path, Capacity: capacity, Option: "type", Effect: effect, Wider: derive(t)})
		return &all[len(all)-1]
	}
	isText := t.Kind == sqltype.Varchar || t.Kind == sqltype.Char
	isInteger := t.Kind.IsInteger() || (t.Kind == sqltype.Decimal && t.Scale == 0)
	isNumber := isInteger || slices.Contains(fractionalKinds, t.Kind)
	const rounds = "which rounds some of its values"

	switch bits := integerBits[fieldType]; {
	case isText && fieldType == "keyword":
		if limit := numberOf(field["ignore_above"]); limit > 0 && limit < maxKeywordChars {
			n := add(sqltype.ShortTexts, limit, fmt.Sprintf("whose ignore_above of %.0f hides some of its values", limit))
			n.Option = "ignore_above"
			n.Wider = Mapping{"ignore_above": maxKeywordChars}
		}
	case t.Kind.IsTemporal() && isDate(field) && isUnwritable(field, t):
		// The server may take the usual text for another date.
		n := add(sqltype.Nothing, 0, fmt.Sprintf("whose format %q cannot be written", field["format"]))
		n.Unwanted = true
		n.Option = "format"
		n.Wider = Mapping{"format": fmt.Sprint("strict_date_optional_time||", field["format"])}
	case t.Kind.IsTemporal() && isDate(field):
		if unit := coarseUnit(field, t); unit != "" {
			n := add(sqltype.Instants, 0, fmt.Sprintf("whose format %q cuts some of its values to the %s", field["format"], unit))
			n.Unit = unit
			n.Option = "format"
			n.Wider = Mapping{"format": fmt.Sprint(field["format"], "||strict_date_optional_time")}
		}
	case !isNumber && t.Kind != sqltype.Varchar:
	case bits > 0 || fieldType == "unsigned_long":
		if !isInteger {
			add(sqltype.WholeNumbers, 0, "which makes whole numbers of its values")
		}
		if isNumber && bits > 0 && integerBits[derive(t).Type()] != bits {
			add(sqltype.Magnitudes, math.Ldexp(1, bits-1), "which is too small for some of its values").Refused = true
		}
	case !isNumber:
	case fieldType == "float" && t.Kind != sqltype.Real:
		add(sqltype.Floats, 0, rounds)
	case fieldType == "half_float":
		add(sqltype.HalfFloats, 0, rounds)
	case fieldType == "scaled_float" && numberOf(field["scaling_factor"]) > 0:
		add(sqltype.Fractions, numberOf(field["scaling_factor"]), rounds)
	case fieldType == "double" && isInteger && t.Kind != sqltype.Integer && !hasExactField(field):
		add(sqltype.Magnitudes, math.Ldexp(1, 53), rounds)
	}
	return all
}

var fractionalKinds = []sqltype.Kind{sqltype.Real, sqltype.Double, sqltype.Decimal, sqltype.Number}

// numberOf reads an option that the server may show as a number or as text. Anything else is zero.
func numberOf(option any) float64 {
	number, _ := strconv.ParseFloat(fmt.Sprint(option), 64)
	return number
}

func hasExactField(field Mapping) bool {
	return Mapping{"properties": field["fields"]}.Find(exactField) != nil
}

func isUnwritable(field Mapping, t sqltype.Type) bool {
	formats := formatsOf(field)
	return !readsUsualText(formats, t) && bestFormat(formats, stepOf(t, field)).step == 0
}

// coarseUnit names the unit that a field's format cuts a type's values to, if it drops seconds or days.
func coarseUnit(field Mapping, t sqltype.Type) string {
	formats := formatsOf(field)
	step := bestFormat(formats, stepOf(t, field)).step
	if readsUsualText(formats, t) || step <= stepOf(t, field) {
		return ""
	}
	return map[time.Duration]string{time.Minute: "minute", time.Hour: "hour", day: "day", month: "month", year: "year"}[step]
}
