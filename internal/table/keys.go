package table

import (
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"regexp"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"

	"trino2es/internal/registry"
)

// Kafka Connect, and so Debezium, wraps a key's value: {"id":7}, the same inside {"schema":…,"payload":…}, or
// Struct{id=7}. The store keeps such a key as it is, and beside it an alias: the text by which a lookup finds it.

var (
	oneFieldStruct = regexp.MustCompile(`(?s)^Struct\{[^=,]+=(.*)\}$`)
	nextField      = regexp.MustCompile(`,\w+=`)
	// encodedType matches the logical types whose JSON is not their text: a decimal is base64, and a date a number.
	encodedType = regexp.MustCompile(`org\.apache\.kafka\.connect\.data\.\w+|io\.debezium\.(time\.\w+|data\.VariableScaleDecimal)`)
)

// envelope is what Connect's JsonConverter writes with schemas.enable.
type envelope struct {
	Schema  jsontext.Value `json:"schema"`
	Payload jsontext.Value `json:"payload"`
}

// isWrapped reports whether a key is a JSON object or string.
func isWrapped(key []byte) bool {
	return len(key) > 0 && (key[0] == '{' || key[0] == '"') && jsontext.Value(key).IsValid()
}

// unwrap takes a JSON key out of its envelope, if it has one.
func unwrap(key []byte) envelope {
	var e envelope
	if json.Unmarshal(key, &e, json.RejectUnknownMembers(true)) != nil || e.Schema == nil || e.Payload == nil {
		return envelope{Payload: key}
	}
	return e
}

// keyText returns the text by which a key is looked up: the value of its one field, or the JSON of several.
func keyText(key []byte) []byte {
	if isWrapped(key) {
		return registry.Key(registry.SortedJSON(unwrap(key).Payload))
	}
	if !bytes.HasPrefix(key, []byte("Struct{")) {
		return key
	}
	if field := oneFieldStruct.FindSubmatch(key); field != nil && !nextField.Match(field[1]) {
		return field[1]
	}
	return key
}

// isCompound reports whether a key's text has several fields.
func isCompound(text []byte) bool {
	return bytes.HasPrefix(text, []byte("Struct{")) || (isWrapped(text) && text[0] == '{')
}

// unreadableForm says why no lookup can use a record, where its key's bytes do not show it. Otherwise it is empty.
func unreadableForm(r *kgo.Record) string {
	for _, header := range r.Headers {
		ofKey := header.Key == "__key_schema_id" || strings.HasPrefix(header.Key, "apicurio.key.")
		ofValue := header.Key == "__value_schema_id" || strings.HasPrefix(header.Key, "apicurio.value.")
		switch {
		case ofKey && !isWrapped(r.Key) && !registry.IsFramed(r.Key):
			return "keys whose schema id is in the header " + header.Key
		case ofValue && !jsontext.Value(r.Value).IsValid() && !registry.IsFramed(r.Value):
			return "values whose schema id is in the header " + header.Key
		}
	}
	if isWrapped(r.Key) {
		if name := encodedType.Find(unwrap(r.Key).Schema); name != nil {
			return "keys in Kafka Connect's JSON with a field of the type " + string(name)
		}
	}
	return ""
}

// annotate adds the aliases of an update's keys, and notes the records that no lookup can use.
func (u *update) annotate() {
	note := func(r *kgo.Record, key, value []byte) *kgo.Record {
		if r.Value == nil {
			value = nil
		}
		return &kgo.Record{Key: key, Value: value, Partition: r.Partition, Offset: r.Offset, Timestamp: r.Timestamp}
	}
	for _, r := range u.latest {
		if text := keyText(r.Key); !slices.Equal(text, r.Key) {
			u.aliases = append(u.aliases, note(r, text, r.Key))
		}
		if form := unreadableForm(r); form != "" && r.Value != nil {
			u.unreadable = append(u.unreadable, note(r, r.Key, []byte(form)))
		}
	}
	u.aliases = latestOf(u.aliases)
}
