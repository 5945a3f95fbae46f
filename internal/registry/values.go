package registry

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"math"
	"math/big"
	"slices"
	"time"

	"github.com/twmb/avro"
)

// asInTrino decodes dates and decimals as Trino prints them, which a key's text must match.
// The Avro library would make a date a timestamp, and lose a decimal's scale.
var asInTrino = []avro.SchemaOpt{
	avro.CustomType{LogicalType: "date", AvroType: "int", Decode: func(days any, _ *avro.SchemaNode) (any, error) {
		return time.Unix(int64(days.(int32))*24*60*60, 0).UTC().Format(time.DateOnly), nil
	}},
	avro.CustomType{LogicalType: "decimal", Decode: func(value any, node *avro.SchemaNode) (any, error) {
		unscaled, ok := value.([]byte)
		if !ok {
			return nil, avro.ErrSkipCustomType
		}
		return jsontext.Value(avro.RatFromBytes(unscaled, node.Scale).FloatString(node.Scale)), nil
	}},
}

// SortedJSON returns nil for data that is not JSON. It sorts objects' names, so that a key's text does not depend on its producer.
func SortedJSON(data []byte) jsontext.Value {
	value := jsontext.Value(slices.Clone(data))
	if value.Format(jsontext.ReorderRawObjects(true)) != nil {
		return nil
	}
	return value
}

func readAvro(schema *avro.Schema, data []byte) jsontext.Value {
	var value any
	if rest, err := schema.Decode(data, &value); err != nil || len(rest) > 0 {
		return nil
	}
	text, err := json.Marshal(plain(value), json.Deterministic(true))
	if err != nil {
		return nil
	}
	return text
}

// plain gives Avro's values the forms that Trino's have in documents.
func plain(value any) any {
	switch v := value.(type) {
	case map[string]any:
		for name, member := range v {
			v[name] = plain(member)
		}
	case []any:
		for i, element := range v {
			v[i] = plain(element)
		}
	case float32:
		if plain(float64(v)) == nil {
			return nil
		}
	case float64:
		if math.IsNaN(v) || math.IsInf(v, 0) {
			return nil
		}
	case *big.Rat:
		digits, _ := v.FloatPrec() // exact, as a decimal has a finite number of digits
		return jsontext.Value(v.FloatString(digits))
	case time.Time:
		return v.Format(time.RFC3339Nano)
	case time.Duration:
		return time.Time{}.Add(v).Format("15:04:05.999999")
	case [16]byte:
		return fmt.Sprintf("%x-%x-%x-%x-%x", v[:4], v[4:6], v[6:8], v[8:10], v[10:])
	}
	return value
}

// Text returns a string's own text, and the JSON of any other value.
func Text(value jsontext.Value) []byte {
	if text, err := jsontext.AppendUnquote(nil, value); value.Kind() == '"' && err == nil {
		return append([]byte{}, text...)
	}
	return value
}

// Key returns the text by which a key is looked up. A record of one field, as Debezium writes, stands for that field.
func Key(value jsontext.Value) []byte {
	var fields map[string]jsontext.Value
	if value.Kind() == '{' && json.Unmarshal(value, &fields) == nil && len(fields) == 1 {
		for _, only := range fields {
			value = only
		}
	}
	return Text(value)
}
