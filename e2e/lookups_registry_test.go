package e2e

import (
	"encoding/binary"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/avro"
)

const (
	keyV1 = iota + 1
	keyV2
	ownerV1
	ownerV2
	jsonOwner
	avroText
)

const citySchema = `{"type":"record","name":"City","fields":[{"name":"name","type":"string"}]}`

var registered = map[int]object{
	keyV1:   {"schema": `{"type":"record","name":"Key","fields":[{"name":"id","type":"int"}]}`},
	keyV2:   {"schema": `{"type":"record","name":"Key","fields":[{"name":"id","type":"long"}]}`},
	ownerV1: {"schema": `{"type":"record","name":"Owner","fields":[{"name":"name","type":"string"}]}`},
	ownerV2: {
		"schema":     `{"type":"record","name":"Owner","fields":[{"name":"name","type":"string"},{"name":"city","type":["null","City"]}]}`,
		"references": []object{{"name": "City", "subject": "city", "version": 1}},
	},
	jsonOwner: {"schema": `{"type":"object"}`, "schemaType": "JSON"},
	avroText:  {"schema": `"string"`},
}

// framed returns a value as a registry's serializer writes it.
func framed(t *testing.T, id int, value any) string {
	frame := binary.BigEndian.AppendUint32([]byte{0}, uint32(id))
	if id == jsonOwner {
		return string(frame) + encodeJSON(t, value)
	}
	var schemas avro.SchemaCache
	_, err := schemas.Parse(citySchema)
	require.NoError(t, err)
	schema, err := schemas.Parse(registered[id]["schema"].(string))
	require.NoError(t, err)
	data, err := schema.Encode(value)
	require.NoError(t, err)
	return string(frame) + string(data)
}

// registry serves the schemas above, to the user ann, unless it is down.
func (e *env) registry(topic string, down *atomic.Bool) (address string) {
	replies := map[string]any{"/subjects/city/versions/1": object{"schema": citySchema}, "/subjects/" + topic + "-key/versions": []int{1, 2}}
	for id, schema := range registered {
		replies["/schemas/ids/"+encodeJSON(e.t, id)] = schema
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		status, reply := http.StatusOK, replies[r.URL.Path]
		switch user, password, _ := r.BasicAuth(); {
		case down.Load():
			status = http.StatusServiceUnavailable
		case user != "ann" || password != "registry-secret":
			status, reply = http.StatusUnauthorized, object{"message": password}
		case reply == nil:
			status, reply = http.StatusNotFound, object{"error_code": 40403}
		}
		w.WriteHeader(status)
		_ = json.NewEncoder(w).Encode(reply) // the client says if it is cut off
	}))
	e.t.Cleanup(server.Close)
	return strings.TrimPrefix(server.URL, "http://")
}

func TestLookupsThroughASchemaRegistry(t *testing.T) {
	e := newEnv(t)
	key := func(version, id int) string { return framed(t, version, object{"id": id}) }
	topic := e.Topic(
		key(keyV1, 1), framed(t, ownerV1, object{"name": "Ann"}),
		key(keyV1, 2), framed(t, ownerV1, object{"name": "Bo"}),
		key(keyV1, 3), framed(t, jsonOwner, object{"name": "Cy"}))
	job := e.Job(numbered(4), plainIDs, oneAttempt, object{"lookups": []object{{"topic": topic.Name, "column": "id", "into": "owner", "format": "avro"}}})
	owners := func() string {
		docs := e.Docs()
		return encodeJSON(t, []any{docs["1"]["owner"], docs["2"]["owner"], docs["3"]["owner"], docs["4"]["owner"]})
	}
	require.Contains(t, e.CLI(1, "check", job).Stderr(), "needs a schema registry")

	var down atomic.Bool
	address := e.registry(topic.Name, &down)
	e.Setenv("KAFKA_SCHEMA_REGISTRY_URL", "http://ann:wrong-secret@"+address)
	refused := e.CLI(1, "check", job).Stderr()
	require.Contains(t, refused, "the schema registry at http://"+address+" refused the credentials")
	require.NotContains(t, refused, "wrong-secret")
	e.Setenv("KAFKA_SCHEMA_REGISTRY_URL", "http://ann:registry-secret@"+address)
	e.Worker()
	e.Sync(job)
	require.Equal(t, `[{"name":"Ann"},{"name":"Bo"},{"name":"Cy"},null]`, owners())

	// Under a new version of the key's schema, one entry is replaced, one deleted, and one written again as it was.
	topic.Put(key(keyV2, 1), framed(t, ownerV2, object{"name": "Ann", "city": object{"name": "Oslo"}}), key(keyV2, 3), framed(t, ownerV1, object{"name": "Cy"}))
	topic.Delete(key(keyV2, 2))
	down.Store(true)
	require.Contains(t, e.Run(1, "run", job).Error, "HTTP 503")
	down.Store(false)
	require.Equal(t, tally{Rows: 4, Written: 2, Unchanged: 2}, e.Sync(job).tally)
	require.Equal(t, `[{"city":{"name":"Oslo"},"name":"Ann"},null,{"name":"Cy"},null]`, owners())

	topic.Put(key(keyV2, 4), "\x00\x00\x00\x00\x63no such schema", key(keyV2, 5), framed(t, avroText, "plain"))
	require.Equal(t, 1, e.Run(3, "run", job).Rejected)
	require.Contains(t, e.DeadLetters()[0].Reason, "fits no Avro or JSON schema that the registry has: the registry has no schema 99")
	require.Equal(t, "plain\n", e.CLI(0, "table", "get", topic.Name, "5").Stdout())
	require.Contains(t, e.CLI(0, "table", "dump", topic.Name).Stdout(), "3\t{\"name\":\"Cy\"}\n")
	require.Contains(t, e.CLI(1, "table", "delete", topic.Name, "5").Stderr(), "use the topic's own producer")
}

func TestFramedBytesWithNoRegistryAreAnError(t *testing.T) {
	e := newEnv(t)
	e.Worker()
	for part, topic := range map[string]kafkaTopic{"keys": e.Topic(framed(t, avroText, "o1"), "Oslo"), "values": e.Topic("o1", framed(t, avroText, "Oslo"))} {
		require.Regexp(t, "the "+part+" of topic .* were written for a schema registry.*KAFKA_SCHEMA_REGISTRY_URL", e.Run(1, "run", e.Job(ownedRows(1), addressFrom(topic))).Error)
	}
	require.Zero(t, e.Count())

	// Java's LongSerializer writes what looks like a frame.
	longs := e.Topic(string(binary.BigEndian.AppendUint64(nil, 1<<32)), "Oslo")
	e.Sync(e.Job(numbered(1, "to_big_endian_64(id * 4294967296) AS owner"), addressFrom(longs)))
	require.Equal(t, map[any]int{"Oslo": 1}, e.addresses())
}
