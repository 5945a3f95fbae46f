package e2e

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
)

// enveloped is a key as Debezium writes it with Connect's JsonConverter.
func enveloped(fieldSchema string, id int) string {
	const form = `{"schema":{"type":"struct","fields":[{%s,"optional":false,"field":"id"}],"name":"shop.Key"},"payload":{"id":%d}}`
	return fmt.Sprintf(form, fieldSchema, id)
}

func TestLookupsFindKeysThatKafkaConnectWrote(t *testing.T) {
	e := newEnv(t)
	const narrow, wide = `"type":"int32"`, `"type":"int64"`
	topic := e.Topic(`{"id":1}`, "Oslo", enveloped(narrow, 2), "Rome", enveloped(narrow, 3), "Bern", `Struct{id=4}`, "Riga")
	e.Worker()
	job := e.Job(numbered(5, "id AS owner"), addressFrom(topic))
	e.Sync(job)
	require.Equal(t, map[any]int{"Oslo": 1, "Rome": 1, "Bern": 1, "Riga": 1}, e.addresses())

	// The column has been widened, so the same rows have other keys.
	topic.Put(enveloped(wide, 2), "Lima")
	topic.Delete(enveloped(wide, 3))
	require.Equal(t, tally{Rows: 5, Written: 2, Unchanged: 3}, e.Sync(job).tally)
	require.Equal(t, map[any]int{"Oslo": 1, "Lima": 1, "Riga": 1}, e.addresses())
}

func TestLookupsFailOnKeysThatNoTextMatches(t *testing.T) {
	e := newEnv(t)
	e.Worker()
	const guid = "0123456789abcdef"
	header := func(name string) []kgo.RecordHeader {
		return []kgo.RecordHeader{{Key: name, Value: []byte("\x01" + guid)}}
	}
	for form, record := range map[string]*kgo.Record{
		"AWS Glue Schema Registry":           {Key: []byte("\x03\x00" + guid + "\x02")},
		"in the header __key_schema_id":      {Key: []byte("0"), Headers: header("__key_schema_id")},
		"the type io.debezium.time.Date":     {Key: []byte(enveloped(`"type":"int32","name":"io.debezium.time.Date"`, 1))},
		"have several fields":                {Key: []byte(`{"shop":"north","id":1}`)},
		"look them up by a varbinary column": {Key: []byte("\x00\x00\x00\x00\x00\x00\x00\x01")},
	} {
		topic := e.Topic()
		record.Value = []byte("Oslo")
		require.NoError(t, topic.client.ProduceSync(t.Context(), record).FirstErr())
		require.Contains(t, e.Run(1, "run", e.Job(numbered(1, "id AS owner"), addressFrom(topic))).Error, form)
	}
	require.Zero(t, e.Count())
}
