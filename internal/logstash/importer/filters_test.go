//go:build !short

package importer

import (
	"crypto/md5"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"trino2es/internal/document"
	"trino2es/internal/job"
	"trino2es/internal/logstash"
	"trino2es/internal/source"
)

// encode has Trino run a job's query, and returns the document of its one row.
func encode(t *testing.T, j job.Job) (d document.Document, body string) {
	t.Helper()
	client, err := source.NewClient(source.Connection{URL: "http://127.0.0.1:8080", User: "logstash-test"}, j)
	require.NoError(t, err)
	defer client.Close()
	description, err := client.Describe(t.Context())
	require.NoError(t, err, j.Query)
	columns := description.Columns
	style, err := logstash.Style(j, columns, "")
	require.NoError(t, err)
	encoder, err := document.NewEncoder(j, columns, style)
	require.NoError(t, err)
	require.NoError(t, client.Relation(source.Shape{Columns: columns, Key: encoder.Key()}).Sample(t.Context(), 1, func(row source.Row) (err error) {
		_, d, err = encoder.Append(nil, 0, 0, row.Values)
		return err
	}))
	var fields map[string]jsontext.Value
	require.NoError(t, json.Unmarshal(d.Body, &fields))
	delete(fields, document.StampField)
	text, err := json.Marshal(fields)
	require.NoError(t, err)
	return d, string(text)
}

func md5Of(text string) string { return fmt.Sprintf("%x", md5.Sum([]byte(text))) }

// Each case runs twice: with its columns named, and with them hidden behind a *.
func TestFiltersGiveLogstashsDocument(t *testing.T) {
	const day = "2022-11-19T00:00:00.000Z"
	for name, c := range map[string]struct{ columns, filters, output, id, routing, body string }{
		"mutate": {
			columns: `7 AS ID, 'Ab' AS a, 'Cd' AS b, ' x ' AS c, 1.5e0 AS lat, 2e0 AS lon, 'old' AS d, 'no' AS gone, DATE '2022-11-19' AS day`,
			filters: `mutate { copy => { "a" => "copyOfA" "day" => "@timestamp" } uppercase => a lowercase => ["b"] strip => "c"
					rename => { "lat" => "[at][lat]" "lon" => "[at][lon]" } rename => ["id", "Key"] remove_field => ["gone", "d", "absent", "@version"] }
				mutate { add_field => { "d" => "it's %{a}-%{Key}%{gone}" "[one][only]" => "1" "[@metadata][id]" => "%{Key}/%{day}" } add_tag => ["t", "u"] }
				mutate { remove_tag => "u" }`,
			output: `document_id => "%{[@metadata][id]}" routing => "r-%{b}"`,
			id:     "7/" + day, routing: "r-cd",
			body: `{"Key":7,"a":"AB","copyOfA":"AB","b":"cd","c":"x","at":{"lat":1.5,"lon":2},"d":"it's AB-7%{gone}","one":{"only":"1"},"tags":["t"],
				"day":"` + day + `","@timestamp":"` + day + `"}`,
		},
		"convert and json": {
			columns: `1 AS id, '1,234.9' AS a, -2.7e0 AS b, 'x' AS c, CAST(NULL AS varchar) AS d, DECIMAL '1.50' AS e, 'Yes' AS f, 0 AS g,
				json_format(CAST(MAP(ARRAY['k'], ARRAY['v']) AS json)) AS h, JSON '[1]' AS i`,
			filters: `mutate { convert => { id => string a => integer b => integer c => float d => integer e => float f => boolean g => boolean } }
				json { source => "h" target => "parsed" remove_field => ["h", "@timestamp"] } mutate { add_field => { "k" => "%{[parsed][k]}" } }`,
			output: `document_id => "%{id}-%{[parsed][k]}"`,
			id:     "1-v",
			body:   `{"id":"1","a":1234,"b":-2,"c":0,"d":null,"e":1.5,"f":true,"g":false,"parsed":{"k":"v"},"k":"v","i":"[1]","@version":"1"}`,
		},
		"arrays": {
			columns: `1 AS id, 2.5e0 AS lon, DECIMAL '48.1' AS lat, 'Ab' AS a`,
			filters: `mutate { add_field => { at => ["%{lon}", "%{lat}"] words => ["%{a}", " X "] mixed => ["1", "2"] } remove_field => ["@timestamp", "@version"] }
				mutate { convert => { at => float mixed => integer } lowercase => [words, mixed] strip => words } mutate { add_field => { mixed => x } }`,
			output: `document_id => "%{id}"`,
			id:     "1",
			body:   `{"id":1,"lon":2.5,"lat":48.1,"a":"Ab","at":[2.5,48.1],"words":["ab","x"],"mixed":["1","2","x"]}`,
		},
		"fingerprint of changed fields": {
			columns: `'AB' AS a, DATE '2022-11-19' AS day, DECIMAL '12.50' AS n`,
			filters: `mutate { lowercase => "a" rename => { n => m } add_field => { k => "%{day}!" } }
				fingerprint { method => MD5 source => [a, "[m]", k, n] concatenate_sources => true }
				mutate { uppercase => "a" remove_field => [k, day, "@timestamp", "@version"] }`,
			output: `document_id => "%{[event][hash]}"`,
			id:     md5Of("|[m]|0.125e2|a|ab|k|" + day + "!|n||"),
			body:   `{"a":"AB","m":12.50,"event":{"hash":"` + md5Of("|[m]|0.125e2|a|ab|k|"+day+"!|n||") + `"}}`,
		},
		"fingerprint of all fields": {
			columns: `1 AS a, 2 AS b, 3 AS c, 4 AS d`,
			filters: `mutate { remove_field => [b, "@timestamp"] rename => { c => z } }
				fingerprint { method => MD5 concatenate_all_fields => "true" target => "[@metadata][f]" }
				mutate { add_field => { later => "x" } remove_field => d }`,
			output: `document_id => "p-%{[@metadata][f]}"`,
			id:     "p-" + md5Of("|@version|1|a|1|d|4|z|3|"),
			body:   `{"a":1,"z":3,"later":"x","@version":"1"}`,
		},
	} {
		for form, sql := range map[string]string{"named": "SELECT " + c.columns, "star": "SELECT * FROM (SELECT " + c.columns + ")"} {
			t.Run(name+"/"+form, func(t *testing.T) {
				t.Parallel()
				d, body := encode(t, importText(t, oneFlow(statement(sql), c.filters, `index => "i" `+c.output), Options{}).only(t))
				require.Equal(t, c.id, string(d.ID))
				require.Equal(t, c.routing, string(d.Routing))
				require.JSONEq(t, c.body, body)
			})
		}
	}
}

func TestAStatementThatJDBCReadGivesAJobThatRuns(t *testing.T) {
	const bare = `mutate { remove_field => ["@timestamp", "@version"] } `
	for _, c := range []struct{ sql, options, filters, body string }{
		{"SELECT 1 AS id, 2 AS a, 3 AS a", "", "", `{"id":1,"a":3}`},
		{"SELECT t.id, t.a, u.A, 4 a_2 FROM (VALUES (1, 2)) t(id, a), (VALUES 3) u(a)", "", "", `{"id":1,"a":3,"a_2":4}`},
		{"SELECT *, 2 a, 3 a FROM (VALUES 1) t(id)", "", "", `{"id":1,"a":3}`},
		{"SELECT 1 AS id, 2 AS a, 3 AS A", "lowercase_column_names => false", "", `{"id":1,"a":2,"A":3}`},
		{"SELECT id, count(*), 'x', max(id) + 1 FROM (VALUES 1) t(id) GROUP BY 1", "", "", `{"id":1,"_col1":1,"_col2":"x","_col3":2}`},
		{"SELECT DISTINCT(id), zone z FROM (VALUES (1, 2)) t(id, zone)", "", "", `{"id":1,"z":2}`},
		{"SELECT 1 AS id, 2 AS a LIMIT 5", "", "", `{"id":1,"a":2}`},
		{"SELECT t.* AS (id, a) FROM (VALUES (1, 2)) t(x, y)", "", "", `{"id":1,"a":2}`},
		{"SELECT 1 AS id, split('1,2', ',') AS n, ARRAY['A'] AS w", "", `mutate { convert => { n => integer } lowercase => w add_field => { w => "%{n}" } }`, `{"id":1,"n":[1,2],"w":["a","1,2"]}`},
		{"SELECT 1 AS id, 2 AS a", "", `mutate { add_field => { b => none "[c][d]" => e } } mutate { copy => { a => b } replace => { c => "%{c}" } }`, `{"id":1,"a":2,"b":"2","c":"{\"d\":\"e\"}"}`},
	} {
		t.Run(c.sql, func(t *testing.T) {
			t.Parallel()
			_, body := encode(t, importText(t, oneFlow(statement(c.sql)+c.options, bare+c.filters, byID), Options{}).only(t))
			require.JSONEq(t, c.body, body)
		})
	}
}

func TestNamedColumnsGiveAPlainQuery(t *testing.T) {
	j := importText(t, oneFlow(statement("SELECT id, t.a, b bb FROM t;"), `mutate { rename => { a => order } lowercase => bb }`, byID), Options{}).only(t)
	require.Equal(t, "SELECT\n  id,\n  lower(bb) AS bb,\n  a AS \"order\"\nFROM (\nSELECT id, t.a, b bb FROM t\n)\n", j.Query)
	require.Equal(t, &job.LogstashShape{}, j.Logstash)
}

func TestConditionsThatAreTheSameForEveryRowAreDecided(t *testing.T) {
	for condition, want := range map[string]bool{
		`[type] == "order"`:                          true,
		`"b" in [tags] and "c" not in [tags]`:        true,
		`[type] in ["x", "order"]`:                   true,
		`[@metadata][kind] =~ /^k\d$/`:               true,
		`[source] == "shop"`:                         true,
		`"${INDEX}" == "from_env"`:                   true,
		`[type] == "order" or [id] > 1 and [id]`:     true,
		`![@metadata][absent] xor [type] !~ "ord"`:   true,
		`[type] != "order" and [id] > 1`:             false,
		`"_jsonparsefailure" in [tags]`:              false,
		`!([type] and [tags]) or [type] nand [tags]`: false,
	} {
		input := statement("SELECT *, 'shop' AS source FROM t") + `type => order tags => [a, b] add_field => { "[@metadata][kind]" => k1 }`
		filters := "if " + condition + ` { mutate { add_field => { "[@metadata][i]" => "true" } } } else { mutate { add_field => { "[@metadata][i]" => "false" } } }`
		j := importText(t, oneFlow(input, filters, `index => "%{[@metadata][i]}-%{type}" document_id => "%{id}"`), Options{}).only(t)
		require.Equal(t, fmt.Sprint(want, "-order"), j.Index, condition)
	}
}
