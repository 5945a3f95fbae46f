package document

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"maps"
	"slices"
	"strings"

	"trino2es/internal/sqltype"
)

// maxKeywordChars keeps a keyword below Lucene's 32,766 bytes. Longer text is stored, but not indexed.
const maxKeywordChars = 8191

// exactField is the multi-field that keeps every digit of a long integer.
const exactField = "exact"

// Mapping is a JSON object of Elasticsearch's mapping language.
type Mapping map[string]any

// UnmarshalJSON keeps numbers as they are written: a double would round the long ones.
func (m *Mapping) UnmarshalJSON(data []byte) error {
	keepNumbers := json.UnmarshalFromFunc(func(in *jsontext.Decoder, value *any) error {
		if in.PeekKind() != '0' {
			return errors.ErrUnsupported
		}
		number, err := in.ReadValue()
		*value = number.Clone()
		return err
	})
	return json.Unmarshal(data, (*map[string]any)(m), json.WithUnmarshalers(keepNumbers))
}

// String returns the mapping as JSON, which is the same for equal mappings.
func (m Mapping) String() string {
	text, _ := json.Marshal(m, json.Deterministic(true)) // it holds only what JSON can
	return string(text)
}

// Properties returns the mappings of the fields inside m, by name.
func (m Mapping) Properties() map[string]Mapping {
	properties := map[string]Mapping{}
	members, _ := m["properties"].(map[string]any)
	for name, member := range members {
		properties[name], _ = member.(map[string]any)
	}
	return properties
}

// Find returns the mapping of a field, whose name may be a dotted path, or nil.
func (m Mapping) Find(field string) Mapping {
	properties, _ := m["properties"].(map[string]any)
	if found, ok := properties[field].(map[string]any); ok {
		return found
	}
	if parent, rest, ok := strings.Cut(field, "."); ok {
		outer, _ := properties[parent].(map[string]any)
		return Mapping(outer).Find(rest)
	}
	return nil
}

// Type returns the type of the field that m maps.
func (m Mapping) Type() string {
	if name, ok := m["type"].(string); ok {
		return name
	}
	return "object"
}

// Object returns the mapping of an object with the given fields.
func Object(fields map[string]Mapping) Mapping {
	properties := map[string]any{}
	for name, field := range fields {
		properties[name] = map[string]any(field)
	}
	return Mapping{"properties": properties}
}

// StampMapping maps only StampField. The key hash and the lookups' tokens are searched; the rest is summed or read.
// signed adds the name of the job, for a shared index.
func StampMapping(signed bool) Mapping {
	fields := map[string]Mapping{
		"key":     {"type": "integer"},
		"high":    {"type": "integer", "index": false},
		"low":     {"type": "integer", "index": false},
		"lookups": {"type": "long", "index": false},
		"uses":    {"type": "keyword"},
	}
	if signed {
		fields["job"] = Mapping{"type": "keyword"}
	}
	return Object(map[string]Mapping{StampField: Object(fields)})
}

// Derived returns the mapping that follows from the Trino types, without the stamp.
func (e *Encoder) Derived() Mapping {
	fields := map[string]Mapping{}
	shape := e.style.Shape
	for i, name := range e.fields {
		if name != "" {
			fields[name] = derive(e.fieldType(i))
		}
	}
	if shape != nil {
		for _, added := range shape.Added() {
			if added.Type.Kind != "" {
				fields[added.Name] = derive(added.Type)
			}
		}
	}
	for _, l := range e.job.Lookups {
		kind := sqltype.Varchar
		if l.IsJSON() {
			kind = sqltype.JSON
		}
		fields[l.Into] = derive(sqltype.Type{Kind: kind})
	}
	return Object(fields)
}

// LooksDerived reports whether some Trino type gives a field this mapping, its inner fields aside.
func (m Mapping) LooksDerived() bool {
	own := maps.Clone(m)
	delete(own, "fields")
	delete(own, "properties")
	kinds := append(slices.Collect(maps.Keys(fieldTypes)), sqltype.Varchar, sqltype.Map)
	derivesOwn := func(kind sqltype.Kind) bool { return derive(sqltype.Type{Kind: kind}).String() == own.String() }
	return len(own) == 0 || slices.ContainsFunc(kinds, derivesOwn)
}

func derive(t sqltype.Type) Mapping {
	switch t.Kind {
	case sqltype.Array:
		return derive(*t.Element)
	case sqltype.Row:
		fields := map[string]Mapping{}
		for _, field := range t.Fields {
			fields[field.Name] = derive(field.Type)
		}
		return Object(fields)
	// The keys of these types are data: mapping each would exhaust the index's limit of fields.
	case sqltype.Map, sqltype.JSON, sqltype.Variant:
		return Mapping{"type": "object", "enabled": false}
	case sqltype.Decimal:
		if isLongInteger(t) {
			exact := map[string]any(derive(sqltype.Type{Kind: sqltype.Varchar}))
			return Mapping{"type": "double", "fields": map[string]any{exactField: exact}}
		}
		if t.Scale == 0 {
			return Mapping{"type": "long"}
		}
		return Mapping{"type": "double"}
	}
	if name, ok := fieldTypes[t.Kind]; ok {
		return Mapping{"type": name}
	}
	return Mapping{"type": "keyword", "ignore_above": maxKeywordChars}
}

// isLongInteger reports whether a type has integers that no field for signed numbers holds exactly.
func isLongInteger(t sqltype.Type) bool {
	return t.Kind == sqltype.Decimal && t.Scale == 0 && t.Precision > 18
}

var fieldTypes = map[sqltype.Kind]string{
	sqltype.Boolean: "boolean",
	sqltype.TinyInt: "byte", sqltype.SmallInt: "short", sqltype.Integer: "integer", sqltype.BigInt: "long",
	sqltype.Real: "float", sqltype.Double: "double", sqltype.Number: "double",
	sqltype.Date: "date", sqltype.Timestamp: "date", sqltype.TimestampTZ: "date",
	sqltype.Varbinary: "binary", sqltype.IPAddress: "ip",
	sqltype.Geometry: "geo_shape", sqltype.Geography: "geo_shape",
}
