package registry

import (
	"encoding/json/v2"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/require"
)

type object = map[string]any

// serving returns a registry that has some replies, by path and query.
func serving(t *testing.T, replies object) *Registry {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		reply := replies[r.URL.RequestURI()]
		if reply == nil {
			w.WriteHeader(http.StatusNotFound)
			reply = object{"error_code": 40403}
		}
		_ = json.MarshalWrite(w, reply) // the client says if it is cut off
	}))
	t.Cleanup(server.Close)
	r, err := Open(Connection{URL: server.URL})
	require.NoError(t, err)
	return r
}

// first is the frame of the schema with the id 1.
const first = "\x00\x00\x00\x00\x01"

func read(t *testing.T, r *Registry, subject, framed string) string {
	value, err := r.JSON(t.Context(), subject, []byte(framed))
	require.NoError(t, err)
	return string(value)
}

func TestSchemasAreReadAsRegistriesHoldThem(t *testing.T) {
	const schema = `{"type":"record","name":"Value","namespace":"my-shop.public.2024-orders","fields":[
		{"name":"default","type":"int","default":null},
		{"name":"unit-price","type":["null","string"],"default":"none"},
		{"name":"state","type":{"type":"enum","name":"State","symbols":["on-hold"],"default":"absent"},"default":7},
		{"name":"again","type":"my-shop.public.2024-orders.State"},
		{"name":"sum","type":{"type":"bytes","logicalType":"decimal","precision":5,"scale":2},"default":1e2}]}`
	r := serving(t, object{"/schemas/ids/1": object{"schema": schema}})
	require.JSONEq(t, `{"default":3,"unit-price":"x","state":"on-hold","again":"on-hold","sum":0.05}`,
		read(t, r, "orders-value", first+"\x06\x02\x02x\x00\x00\x02\x05"))
}

func TestAnIDIsThatOfTheSubjectsContext(t *testing.T) {
	city := func(field string) object {
		return object{"schema": `{"type":"record","name":"City","fields":[{"name":"` + field + `","type":"int"}]}`}
	}
	r := serving(t, object{
		"/schemas/ids/1":                    object{"schema": `"int"`},
		"/schemas/ids/1?subject=linked-key": object{"schema": `"boolean"`},
		"/schemas/ids/1?subject=linked-value": object{
			"schema": `{"type":"array","items":"City"}`, "references": []object{{"name": "City", "subject": "city", "version": 1}},
		},
		"/schemas/ids/1/versions?subject=linked-value": []object{{"subject": ":.east:linked-value", "version": 1}},
		"/subjects/city/versions/1":                    city("wrong"),
		"/subjects/:.east:city/versions/1":             city("right"),
	})
	require.Equal(t, `false`, read(t, r, "linked-key", first+"\x00"))
	require.Equal(t, `[{"right":1}]`, read(t, r, "linked-value", first+"\x02\x02\x00"))
	require.Equal(t, `0`, read(t, r, "by-record-name-value", first+"\x00"))
}

func TestWhyDataCannotBeRead(t *testing.T) {
	for want, reply := range map[string]any{
		"the registry has no schema 1":                      nil,
		"it does not fit the schema 1":                      object{"schema": `"int"`},
		`the schema 1 is not valid Avro: .*Absent`:          object{"schema": `{"type":"array","items":"Absent"}`},
		"the schema 1 is of PROTOBUF":                       object{"schema": "", "schemaType": "PROTOBUF"},
		`the schema 1 refers to version 2 of "gone", which`: object{"schema": `"int"`, "references": []object{{"subject": "gone", "version": 2}}},
	} {
		r := serving(t, object{"/schemas/ids/1": reply})
		require.Empty(t, read(t, r, "t-value", first))
		require.Regexp(t, want, r.WhyUnread("t-value", []byte(first)).Error())
	}
}
