package source

import (
	"fmt"
	"slices"
	"strings"

	"trino2es/internal/sqltype"
)

const (
	// Trino analyses a lambda anew each time that it analyses the one around it, so each level of them doubles its
	// time. A value with more levels than this is handed to inline functions, each of which is analysed once.
	maxLambdaLevels = 4
	// inlinePrefix begins the names of those functions.
	inlinePrefix = "trino2es_inline_"
)

// lambdaLevels is how many arrays and maps a type has inside each other.
func lambdaLevels(t sqltype.Type) (levels int) {
	for _, member := range members(t) {
		levels = max(levels, lambdaLevels(member))
	}
	if t.Kind == sqltype.Array || t.Kind == sqltype.Map {
		levels++
	}
	return levels
}

func members(t sqltype.Type) (types []sqltype.Type) {
	if t.Key != nil {
		types = append(types, *t.Key)
	}
	if t.Element != nil {
		types = append(types, *t.Element)
	}
	for _, field := range t.Fields {
		types = append(types, field.Type)
	}
	return types
}

// isDeep reports whether values of a type are hashed and converted by inline functions.
func isDeep(t sqltype.Type) bool { return t.Kind != sqltype.Row && lambdaLevels(t) > maxLambdaLevels }

// hidesNames reports whether a row's JSON, and so its hash, may depend on a name that Describe has made up. A function
// could not declare that type.
func hidesNames(t sqltype.Type) bool {
	for i, field := range t.Fields {
		if field.Name == fmt.Sprint("field", i) && castsToJSON(t) {
			return true
		}
	}
	return slices.ContainsFunc(members(t), hidesNames)
}

func digestFunction(t sqltype.Type, zone string) string {
	return inlinePrefix + digestOf("digest", typeSQL(t), zone)
}

func wireFunction(t sqltype.Type) string { return inlinePrefix + digestOf("wire", typeSQL(t)) }

// inlineFunction is a function that a statement declares for itself.
type inlineFunction struct {
	name, declaration string
	// body gives what a call with an argument stands for.
	body func(x string) string
}

// inlineFunctions returns those that digest and wire may call for a type, each after the ones that it calls.
func inlineFunctions(t sqltype.Type, zone string) (functions []inlineFunction) {
	for _, member := range members(t) {
		functions = append(functions, inlineFunctions(member, zone)...)
	}
	if !isDeep(t) {
		return functions
	}
	add := func(name, result string, body func(x string) string) {
		declaration := fmt.Sprintf("FUNCTION %s(x %s) RETURNS %s RETURN %s", name, typeSQL(t), result, body("x"))
		functions = append(functions, inlineFunction{name, declaration, body})
	}
	for _, zone := range []string{zone, ""} { // keys are hashed without a zone
		add(digestFunction(t, zone), "varbinary", func(x string) string { return digestInPlace(x, t, zone, 0) })
	}
	add(wireFunction(t), typeSQL(wireType(t)), func(x string) string { return wireInPlace(x, t, 0) })
	return functions
}

// declare puts before a query the inline functions that it calls.
func (c *Client) declare(query string) string {
	var declarations []string
	callers := query
	for _, f := range slices.Backward(c.inline) {
		if strings.Contains(callers, f.name) {
			declarations = append(declarations, f.declaration)
			callers += f.declaration
		}
	}
	if len(declarations) == 0 {
		return query
	}
	slices.Reverse(declarations)
	return "WITH " + strings.Join(declarations, ", ") + " " + query
}

// expand puts the bodies of inline functions in place of their calls.
func (c *Client) expand(query string) string {
	var expanded strings.Builder
	done := 0
	parseTerms(query).walk(func(level terms, i int) {
		called := slices.IndexFunc(c.inline, func(f inlineFunction) bool { return f.name == level[i].text })
		if called < 0 || !level.isCall(i) {
			return
		}
		argument := level[i+1]
		expanded.WriteString(query[done:level[i].start] + c.expand(c.inline[called].body(argument.text)))
		done = argument.end
	})
	return expanded.String() + query[done:]
}

// prepareInline lets the client's queries hash and convert some columns, with timestamps in a zone.
func (c *Client) prepareInline(columns []sqltype.Column, zone string) {
	for _, column := range columns {
		for _, f := range inlineFunctions(column.Type, zone) {
			if !slices.ContainsFunc(c.inline, func(known inlineFunction) bool { return known.name == f.name }) {
				c.inline = append(c.inline, f)
			}
		}
	}
}

// typeSQL writes a type to which Trino coerces the values of t, and that keeps their hashes.
func typeSQL(t sqltype.Type) string {
	var inner []string
	for _, member := range members(t) {
		inner = append(inner, typeSQL(member))
	}
	for i, field := range t.Fields {
		if field.Name != "" {
			inner[i] = quoteName(field.Name) + " " + inner[i]
		}
	}
	switch {
	case t.Kind == sqltype.Unknown:
		return "varchar"
	case t.Kind.IsNested():
		return string(t.Kind) + "(" + strings.Join(inner, ", ") + ")"
	}
	return t.String()
}

// wireType is the type of what wire gives.
func wireType(t sqltype.Type) sqltype.Type {
	switch t.Kind {
	case sqltype.Array:
		return sqltype.Type{Kind: sqltype.Array, Element: new(wireType(*t.Element))}
	case sqltype.Map:
		return wireType(entriesOf(t))
	case sqltype.Row:
		row := sqltype.Type{Kind: sqltype.Row}
		for _, field := range t.Fields {
			row.Fields = append(row.Fields, sqltype.Column{Name: field.Name, Type: wireType(field.Type)})
		}
		return row
	}
	if wire("x", t, 0) == "x" {
		return t
	}
	return sqltype.Type{Kind: sqltype.Varchar}
}

// entriesOf is the type of a map's map_entries.
func entriesOf(t sqltype.Type) sqltype.Type {
	entry := sqltype.Type{Kind: sqltype.Row, Fields: []sqltype.Column{{Type: *t.Key}, {Type: *t.Element}}}
	return sqltype.Type{Kind: sqltype.Array, Element: &entry}
}
