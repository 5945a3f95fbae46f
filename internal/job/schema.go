package job

import (
	"encoding/json/jsontext"
	"maps"
	"reflect"
	"slices"
	"strings"
)

// Schema is a JSON Schema, of draft 7 because more editors read that than any later one.
type Schema struct {
	Draft       string   `json:"$schema,omitzero"`
	Title       string   `json:"title,omitzero"`
	Description string   `json:"description,omitzero"`
	Type        string   `json:"type,omitzero"`
	Enum        []string `json:"enum,omitzero"`
	Pattern     string   `json:"pattern,omitzero"`
	Minimum     *int64   `json:"minimum,omitzero"`
	Maximum     int64    `json:"maximum,omitzero"`
	Items       *Schema  `json:"items,omitzero"`

	Properties map[string]*Schema `json:"properties,omitzero"`
	Names      *Schema            `json:"propertyNames,omitzero"`
	// Others is false, or the *Schema of the members that Properties does not name.
	Others   any       `json:"additionalProperties,omitzero"`
	Required []string  `json:"required,omitzero"`
	AnyOf    []*Schema `json:"anyOf,omitzero"`
	OneOf    []*Schema `json:"oneOf,omitzero"`
}

// FileSchema describes a job file. It is made from the types that the file is decoded into, and
// has only the usual spelling of each name and value.
func FileSchema() *Schema {
	needs := func(field string) *Schema { return &Schema{Required: []string{field}} }
	s := schemaOf(reflect.TypeFor[content]())
	s.Draft = "http://json-schema.org/draft-07/schema#"
	s.Title = "A trino2es job"
	s.Required = []string{"index"}
	s.OneOf = []*Schema{needs("query"), needs("query_file")}
	s.AnyOf = []*Schema{needs("key"), {Required: []string{"id"}, Properties: map[string]*Schema{"id": needs("logstash")}}}
	for field, most := range maxCounts {
		s.Properties[field].Maximum = most
	}
	id := s.Properties["id"]
	id.OneOf = []*Schema{needs("template"), needs("logstash")}
	id.Properties["logstash"].Properties["method"].Enum = FingerprintMethods
	id.Properties["logstash"].Properties["key_env"].Pattern = secretName.String()
	lookup := s.Properties["lookups"].Items
	lookup.Properties["format"].Enum = lookupFormats
	lookup.Properties["topic"].Pattern = topicPattern.String()
	size := s.Properties["embeddings"].Items.Properties["chunks"].Properties["size"]
	size.Minimum = new(int64(1))
	size.Maximum = maxChunkSize
	s.Properties[varsField].Names = &Schema{Pattern: varNamePattern.String()}
	s.allowVars()
	return s
}

// allowVars lets text with a var in it stand for a number, a boolean, or text of some form.
func (s *Schema) allowVars() {
	if s.Type == "integer" || s.Type == "boolean" || s.Enum != nil || s.Pattern != "" {
		s.or(&Schema{Type: "string", Pattern: placeholder.String()})
	}
	if s.Items != nil {
		s.Items.allowVars()
	}
	for _, field := range s.Properties {
		field.allowVars()
	}
}

func (s *Schema) or(other *Schema) {
	own := *s
	own.Description = ""
	*s = Schema{Description: s.Description, AnyOf: []*Schema{&own, other}}
}

// PartialSchema describes a file of defaults, and a job that has one beneath it.
func PartialSchema() *Schema {
	s := FileSchema()
	s.Title = "A part of a trino2es job"
	s.allowParts()
	return s
}

// allowParts lets an object lack any field, or unset it. It leaves lists alone, as they are not merged.
func (s *Schema) allowParts() {
	if s.Type != "object" {
		return
	}
	s.Required = nil
	s.AnyOf = nil
	s.OneOf = nil
	members := slices.Collect(maps.Values(s.Properties))
	if others, ok := s.Others.(*Schema); ok {
		members = append(members, others)
	}
	for _, member := range members {
		member.allowParts()
		member.or(&Schema{Type: "null"})
	}
}

func schemaOf(t reflect.Type) *Schema {
	text := &Schema{Type: "string"}
	switch t {
	case reflect.TypeFor[varValue]():
		return &Schema{AnyOf: []*Schema{text, {Type: "number"}, {Type: "boolean"}, {Type: "null"}}}
	case reflect.TypeFor[Names]():
		return &Schema{AnyOf: []*Schema{{Type: "array", Items: text}, text}}
	case reflect.TypeFor[Scalar]():
		return &Schema{AnyOf: []*Schema{text, {Type: "number"}}}
	case reflect.TypeFor[jsontext.Value]():
		return &Schema{Type: "object"}
	}
	switch t.Kind() {
	case reflect.Pointer:
		return schemaOf(t.Elem())
	case reflect.Bool:
		return &Schema{Type: "boolean"}
	case reflect.Int, reflect.Int64:
		return &Schema{Type: "integer", Minimum: new(int64(0))}
	case reflect.Slice:
		return &Schema{Type: "array", Items: schemaOf(t.Elem())}
	case reflect.Map:
		return &Schema{Type: "object", Others: schemaOf(t.Elem())}
	case reflect.Struct:
		s := &Schema{Type: "object", Properties: map[string]*Schema{}, Others: false}
		for _, field := range fieldsOf(t) {
			s.Properties[field.Name] = schemaOf(field.Type)
			s.Properties[field.Name].Description = hints[declarer(t, field)][field.Name]
			if !strings.Contains(field.Tag.Get("json"), ",omitzero") {
				s.Required = append(s.Required, field.Name)
			}
		}
		return s
	}
	return text
}

// declarer returns t, or the struct embedded in it that has the field.
func declarer(t reflect.Type, field reflect.StructField) reflect.Type {
	if len(field.Index) == 1 {
		return t
	}
	return t.FieldByIndex(field.Index[:len(field.Index)-1]).Type
}
