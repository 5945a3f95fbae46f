package registry

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"math"
	"math/big"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/avro"
	"pgregory.net/rapid"
)

func TestAvroValuesAreWrittenAsTrinosAre(t *testing.T) {
	at := time.Date(2024, 3, 1, 10, 0, 0, 120e6, time.UTC)
	for _, c := range []struct {
		schema string
		value  any
		want   string
	}{
		{`"long"`, int64(math.MaxInt64), `9223372036854775807`},
		{`"float"`, float32(0.1), `0.1`},
		{`"double"`, math.Inf(1), `null`},
		{`"bytes"`, []byte{0, 255}, `"AP8="`},
		{`["null","string"]`, "é", `"é"`},
		{`{"type":"int","logicalType":"date"}`, at, `"2024-03-01"`},
		{`{"type":"long","logicalType":"timestamp-millis"}`, at, `"2024-03-01T10:00:00.12Z"`},
		{`{"type":"int","logicalType":"time-millis"}`, 90 * time.Minute, `"01:30:00"`},
		{`{"type":"bytes","logicalType":"decimal","precision":30,"scale":2}`, big.NewRat(math.MaxInt64, 100), `92233720368547758.07`},
		{`{"type":"fixed","name":"d","size":4,"logicalType":"decimal","precision":5,"scale":2}`, big.NewRat(-21, 2), `-10.50`},
		{`{"type":"fixed","name":"u","size":16,"logicalType":"uuid"}`, [16]byte{15: 1}, `"00000000-0000-0000-0000-000000000001"`},
		{`{"type":"map","values":{"type":"array","items":"float"}}`, map[string][]float32{"b": {float32(math.NaN())}, "a": {}}, `{"a":[],"b":[null]}`},
	} {
		data, err := avro.MustParse(c.schema).Encode(c.value)
		require.NoError(t, err, c.schema)
		reader := avro.MustParse(c.schema, asInTrino...)
		require.Equal(t, c.want, string(readAvro(reader, data)), c.schema)
		require.Nil(t, readAvro(reader, append(data, 0)), "bytes are left over")
	}
}

func TestAKeyIsItsTextHoweverItIsWrapped(t *testing.T) {
	bare, wrapped := avro.MustParse(`"string"`), avro.MustParse(`{"type":"record","name":"K","fields":[{"name":"id","type":"string"}]}`)
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.String().Draw(t, "text")
		for schema, value := range map[*avro.Schema]any{bare: text, wrapped: map[string]any{"id": text}} {
			data, err := schema.Encode(value)
			require.NoError(t, err)
			require.Equal(t, []byte(text), Key(readAvro(schema, data)))
		}
		data, err := json.Marshal(map[string]string{"id": text}, jsontext.WithIndent(" "))
		require.NoError(t, err)
		require.Equal(t, []byte(text), Key(SortedJSON(data)))
	})
	require.Equal(t, `{"a":1,"b":9007199254740993}`, string(Key(SortedJSON([]byte(`{"b": 9007199254740993, "a": 1}`)))))
}

func TestAnyBytesGiveJSONOrNothing(t *testing.T) {
	schema := avro.MustParse(`{"type":"record","name":"R","fields":[{"name":"s","type":["null","string"]},{"name":"a","type":{"type":"array","items":"R"}}]}`)
	rapid.Check(t, func(t *rapid.T) {
		data := rapid.SliceOf(rapid.ByteRange(0, 6)).Draw(t, "data")
		for _, value := range []jsontext.Value{readAvro(schema, data), SortedJSON(data)} {
			require.True(t, value == nil || value.IsValid())
		}
	})
}
