//go:build !short

package logstash

import (
	"encoding/json/v2"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"trino2es/internal/job"
	trino "trino2es/internal/source"
	"trino2es/internal/sqltype"
)

// row is columns with their values.
type row struct {
	columns []sqltype.Column
	values  []any
}

// readRows has Trino evaluate sets of named literals, all in one query.
func readRows(t *testing.T, literals ...map[string]string) []row {
	t.Helper()
	var list []string
	for i, set := range literals {
		for _, name := range slices.Sorted(maps.Keys(set)) {
			list = append(list, fmt.Sprintf(`%s AS "%d %s"`, set[name], i, name))
		}
	}
	client, err := trino.NewClient(trino.Connection{URL: "http://127.0.0.1:8080", User: "logstash-test"}, job.Job{Query: "SELECT " + strings.Join(list, ", ")})
	require.NoError(t, err)
	defer client.Close()
	description, err := client.Describe(t.Context())
	require.NoError(t, err)
	columns := description.Columns
	var values []any
	require.NoError(t, client.Relation(trino.Shape{Columns: columns, Key: columns[:1]}).Sample(t.Context(), 1, func(r trino.Row) error {
		values = slices.Clone(r.Values)
		return nil
	}))
	for i := range columns {
		_, columns[i].Name, _ = strings.Cut(columns[i].Name, " ")
	}
	var rows []row
	for _, set := range literals {
		rows = append(rows, row{columns[:len(set)], values[:len(set)]})
		columns, values = columns[len(set):], values[len(set):]
	}
	return rows
}

func (r row) ids(id job.LogstashID, secret string) (*IDs, error) {
	return NewIDs(job.Job{ID: &job.ID{Logstash: &id}}, r.columns, secret)
}

func (r row) id(t *testing.T, id job.LogstashID, secret string) string {
	t.Helper()
	ids, err := r.ids(id, secret)
	require.NoError(t, err)
	text, err := ids.Append([]byte("kept:"), r.values)
	require.NoError(t, err)
	return strings.TrimPrefix(string(text), "kept:")
}

func TestEveryVectorGivesItsIDThroughTrino(t *testing.T) {
	t.Parallel()
	type vector struct {
		Name, ID    string
		Columns     map[string]string
		Fingerprint struct {
			job.LogstashID
			Key string
		}
	}
	text, err := os.ReadFile("testdata/ids.jsonl")
	require.NoError(t, err)
	var vectors []vector
	var literals []map[string]string
	for line := range strings.Lines(string(text)) {
		var v vector
		require.NoError(t, json.Unmarshal([]byte(line), &v, json.MatchCaseInsensitiveNames(true)))
		vectors, literals = append(vectors, v), append(literals, v.Columns)
	}
	require.Greater(t, len(vectors), 50)
	for i, r := range readRows(t, literals...) {
		options := vectors[i].Fingerprint
		if options.Key != "" {
			options.KeyEnv = job.SecretPrefix + "KEY"
		}
		assert.Equal(t, vectors[i].ID, r.id(t, options.LogstashID, options.Key), vectors[i].Name)
	}
}

func TestValuesPrintAsLogstashPrintedThem(t *testing.T) {
	t.Parallel()
	cases := []struct{ literal, hashed, printed string }{
		{"DOUBLE '12345678.9'", "12345678.9", "1.23456789E7"},
		{"DOUBLE '-1.5e-7'", "-1.5e-07", "-1.5E-7"},
		{"DOUBLE '0.0001'", "0.0001", "1.0E-4"},
		{"DOUBLE '1e18'", "1000000000000000000.0", "1.0E18"},
		{"DOUBLE '2e23'", "1.9999999999999998e+23", "1.9999999999999998E23"},
		{"REAL '1.1'", "1.100000023841858", "1.100000023841858"},
		{"DECIMAL '-0.001'", "-0.1e-2", "-0.001"},
		{"DECIMAL '12.50'", "0.125e2", "12.50"},
		{"DECIMAL '0.00000001'", "0.1e-7", "1E-8"},
		{"DECIMAL '0.00'", "0.0", "0"},
		{"CAST('獭' AS char(3))", "獭  ", "獭  "},
		{"TIMESTAMP '2022-11-19 08:30:15.1234 +08:00'", "2022-11-19T00:30:15.123400Z", "2022-11-19T00:30:15.123400Z"},
		{"CAST(NULL AS bigint)", "", "%{v}"},
		{`ARRAY['a"#{', NULL]`, `["a\"\#{", nil]`, `a"#{,`},
		{"MAP(ARRAY['b', 'a'], ARRAY[2, 1])", `{"a"=>1, "b"=>2}`, ""},
		{"X'6162'", "ab", ""},
	}
	var literals []map[string]string
	for _, c := range cases {
		literals = append(literals, map[string]string{"v": c.literal})
	}
	for i, r := range readRows(t, literals...) {
		hashing := job.LogstashID{Source: job.Names{"v"}, ConcatenateSources: true}
		assert.Equal(t, rowOf("v", sqltype.Varchar, cases[i].hashed).id(t, hashing, ""), r.id(t, hashing, ""), cases[i].literal)
		if cases[i].printed != "" {
			assert.Equal(t, cases[i].printed, r.id(t, job.LogstashID{DocumentID: "%{v}"}, ""))
		}
	}
}

func rowOf(name string, kind sqltype.Kind, value any) row { return row{}.and(name, kind, value) }

func (r row) and(name string, kind sqltype.Kind, value any) row {
	return row{append(r.columns, sqltype.Column{Name: name, Type: sqltype.Type{Kind: kind}}), append(r.values, value)}
}

var otter = rowOf("protocol_slug", sqltype.Varchar, "otter-swap").and("Chain", sqltype.Varchar, "Ethereum").and("on_date", sqltype.Date, "2022-11-19")

func otterID(r job.LogstashRuntime) job.LogstashID {
	return job.LogstashID{Method: "MURMUR3", Source: job.Names{"protocol_slug", "chain", "on_date"}, ConcatenateSources: true, LogstashRuntime: r}
}

func TestZoneAndVersionDecideADatesID(t *testing.T) {
	for r, want := range map[job.LogstashRuntime]string{
		{}:                                     "2423717372",
		{Version: "7.17"}:                      "2423717372",
		{Version: "8.3.2"}:                     "2057595525",
		{JVMTimeZone: "Asia/Shanghai"}:         "307208438",
		{JDBCDefaultTimezone: "Asia/Shanghai"}: "2423717372",
	} {
		assert.Equal(t, want, otter.id(t, otterID(r), ""), "%+v", r)
	}
	stamp := rowOf("v", sqltype.Timestamp, "2022-11-19 08:30:15.123456")
	for r, want := range map[job.LogstashRuntime]string{
		{Version: "7"}:          "2022-11-19T08:30:15.123Z",
		{JVMTimeZone: "+08:00"}: "2022-11-19T00:30:15.123456Z",
		{JVMTimeZone: "+08:00", JDBCDefaultTimezone: "Europe/Berlin"}: "2022-11-19T07:30:15.123456Z",
	} {
		assert.Equal(t, want, stamp.id(t, job.LogstashID{DocumentID: "%{v}", LogstashRuntime: r}, ""))
	}
}

func TestAlternativesLeadToTheIDsOfAnotherLogstash(t *testing.T) {
	ids, err := otter.ids(otterID(job.LogstashRuntime{}), "")
	require.NoError(t, err)
	first := map[string]string{}
	for _, other := range slices.Backward(ids.Alternatives()) {
		id, err := other.Append(nil, otter.values)
		require.NoError(t, err)
		first[string(id)] = other.Change
	}
	assert.Equal(t, "jvm_time_zone: Asia/Shanghai", first["307208438"])
	assert.Equal(t, "version: 8.3.2", first["2057595525"])

	ids, err = otter.ids(job.LogstashID{DocumentID: "%{chain}"}, "")
	require.NoError(t, err)
	assert.Empty(t, ids.Alternatives(), "text prints alike everywhere")
}

func TestAFormatAsASourceHashesAsItsText(t *testing.T) {
	id := job.LogstashID{Source: job.Names{"k"}, AddField: map[string]string{"k": "%{chain}/%{on_date}/%{absent}"}}
	plain := rowOf("k", sqltype.Varchar, "Ethereum/2022-11-19T00:00:00.000Z/%{absent}")
	assert.Equal(t, plain.id(t, job.LogstashID{Source: job.Names{"k"}}, ""), otter.id(t, id, ""))
	ids, err := otter.ids(id, "")
	require.NoError(t, err)
	assert.Equal(t, []string{"Chain", "on_date"}, ids.Key())
	assert.Len(t, ids.Warnings(), 1)
}

func TestIDsThatCannotBeReproducedAreRefused(t *testing.T) {
	r := otter.and("at", sqltype.Time, "08:00:00").and("pair", sqltype.Row, nil)
	for want, id := range map[string]job.LogstashID{
		"changed daily":            {Source: job.Names{"at"}},
		"cannot read that type":    {DocumentID: "%{pair}"},
		"time of a run":            {DocumentID: "%{chain}-%{+YYYY}"},
		"uses no column":           {Source: job.Names{"CHAIN"}},
		"does not use the":         {Source: job.Names{"chain"}, DocumentID: "%{chain}"},
		"TRINO2ES_SECRET_K is not": {Source: job.Names{"chain"}, KeyEnv: "TRINO2ES_SECRET_K"},
	} {
		_, err := r.ids(id, "")
		assert.ErrorContains(t, err, want)
	}
	_, err := NewIDs(job.Job{Key: job.Names{"chain"}, ID: &job.ID{Logstash: new(otterID(job.LogstashRuntime{}))}}, r.columns, "")
	assert.ErrorContains(t, err, `key: lacks "protocol_slug"`)
}

func TestOnly32BitIDsAreExpectedToCollide(t *testing.T) {
	narrow, err := otter.ids(otterID(job.LogstashRuntime{}), "")
	require.NoError(t, err)
	assert.InDelta(t, 116.4, narrow.ExpectedCollisions(1e6), 0.1)
	wide, err := otter.ids(job.LogstashID{Method: "MURMUR3_128", Source: job.Names{"chain"}}, "")
	require.NoError(t, err)
	assert.Zero(t, wide.ExpectedCollisions(1e9))
}

func TestShapeAddsLogstashsOwnFieldsInItsVersionsForm(t *testing.T) {
	j := job.Job{ID: &job.ID{Logstash: new(otterID(job.LogstashRuntime{Version: "8.1"}))}, Logstash: &job.LogstashShape{IDField: "[event][hash]"}}
	shape, err := NewShape(j, otter.columns)
	require.NoError(t, err)
	fields := shape.AppendAdded(nil, []byte("7"), time.Unix(60, 0))
	assert.Equal(t, `"@timestamp":"1970-01-01T00:01:00Z","@version":"1","event":{"hash":7},`, string(fields))
	assert.Equal(t, "chain", shape.Name(1))
}
