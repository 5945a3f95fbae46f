package document

import (
	"encoding/json/v2"
	"maps"
	"strings"

	"trino2es/internal/job"
	"trino2es/internal/logstash"
	"trino2es/internal/sqltype"
)

// maxKeywordChars keeps a keyword below Lucene's 32,766 bytes. Longer text is stored, but not indexed.
const maxKeywordChars = 8191

// Mapping is a JSON object of Elasticsearch's mapping language.
type Mapping map[string]any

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
	properties := m.Properties()
	if found, ok := properties[field]; ok {
		return found
	}
	if parent, rest, ok := strings.Cut(field, "."); ok {
		return properties[parent].Find(rest)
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

// StampMapping maps StampField. Only the key hash and the tokens are searched; the rest is summed or read.
func StampMapping() Mapping {
	return Object(map[string]Mapping{
		"key":     {"type": "integer"},
		"high":    {"type": "integer", "index": false},
		"low":     {"type": "integer", "index": false},
		"lookups": {"type": "long", "index": false},
		"uses":    {"type": "keyword"},
	})
}

// Mapping returns the job's mappings laid over those that follow from the Trino types.
func (e *Encoder) Mapping() (Mapping, error) {
	fields := map[string]Mapping{}
	for i, name := range e.fields {
		t := e.columns[i].Type
		if e.shape != nil {
			t = e.shape.Type(i)
		}
		if name != "" {
			fields[name] = derive(t)
		}
	}
	if e.shape != nil {
		for _, name := range e.shape.EventFields() {
			if fields[name] = derive(sqltype.Type{Kind: sqltype.Varchar}); name == logstash.TimestampField {
				fields[name] = derive(sqltype.Type{Kind: sqltype.TimestampTZ})
			}
		}
	}
	for _, l := range e.lookups {
		if !l.IsJSON() { // the fields of a JSON value are left to dynamic mapping, so that they can be searched
			fields[l.Into] = derive(sqltype.Type{Kind: sqltype.Varchar})
		}
	}
	var own Mapping
	if len(e.job.Mappings) > 0 {
		if err := json.Unmarshal(e.job.Mappings, &own); err != nil {
			return nil, job.Mistakef("mappings", "%v", err)
		}
	}
	return overlay(overlay(Object(fields), own), Object(map[string]Mapping{StampField: StampMapping()})), nil
}

// overlay merges objects field by field. Any other field is replaced whole, as its options suit only its type.
func overlay(base, top Mapping) Mapping {
	if _, isObject := base["properties"]; !isObject || (top.Type() != "object" && top.Type() != "nested") {
		if _, typed := top["type"]; typed || base == nil || base.Type() == "object" {
			return top
		}
	}
	merged, fields := maps.Clone(base), base.Properties()
	maps.Copy(merged, top)
	for name, field := range top.Properties() {
		fields[name] = overlay(fields[name], field)
	}
	if len(fields) > 0 {
		maps.Copy(merged, Object(fields))
	}
	return merged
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
	// Their keys are data: mapping each would exhaust the index's limit of fields.
	case sqltype.Map, sqltype.JSON:
		return Mapping{"type": "object", "enabled": false}
	case sqltype.Decimal:
		if t.Scale == 0 && t.Precision <= 18 {
			return Mapping{"type": "long"}
		}
		return Mapping{"type": "double"}
	}
	if name, ok := fieldTypes[t.Kind]; ok {
		return Mapping{"type": name}
	}
	return Mapping{"type": "keyword", "ignore_above": maxKeywordChars}
}

var fieldTypes = map[sqltype.Kind]string{
	sqltype.Boolean: "boolean",
	sqltype.TinyInt: "byte", sqltype.SmallInt: "short", sqltype.Integer: "integer", sqltype.BigInt: "long",
	sqltype.Real: "float", sqltype.Double: "double",
	sqltype.Date: "date", sqltype.Timestamp: "date", sqltype.TimestampTZ: "date",
	sqltype.Varbinary: "binary", sqltype.IPAddress: "ip",
}
