package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var typedValues = []struct{ name, sql, json string }{
	{"boolean", "true", `true`},
	{"tinyint", "TINYINT '-128'", `-128`},
	{"smallint", "SMALLINT '32767'", `32767`},
	{"integer", "INTEGER '-2147483648'", `-2147483648`},
	{"bigint", "BIGINT '9223372036854775807'", `9223372036854775807`},
	{"decimal", "DECIMAL '-0.05'", `-0.05`},
	{"long_decimal", "DECIMAL '12345678901234567890.1234'", `12345678901234567890.1234`},
	{"real", "REAL '0.1'", `0.1`},
	{"double", "DOUBLE '0.30000000000000004'", `0.30000000000000004`},
	{"varchar", `U&'a "b" \\ \000A\0001 <é> \+01F600'`, `"a \"b\" \\ \n\u0001 <é> 😀"`},
	{"char", "CAST('ab' AS char(5))", `"ab"`},
	{"varbinary", "X'00FF10FB'", `"AP8Q+w=="`},
	{"json", `JSON '{"a":[1,2],"b":null}'`, `{"a":[1,2],"b":null}`},
	{"uuid", "UUID '12151fd2-7586-11e9-8f9e-2a86e4085a59'", `"12151fd2-7586-11e9-8f9e-2a86e4085a59"`},
	{"ipaddress", "IPADDRESS '2001:db8::1'", `"2001:db8::1"`},
	{"date", "DATE '2020-07-09'", `"2020-07-09"`},
	{"time", "TIME '01:02:03.456'", `"01:02:03.456"`},
	{"zoned_time", "TIME '01:02:03.456+05:30'", `"01:02:03.456+05:30"`},
	{"timestamp", "TIMESTAMP '2024-03-10 02:30:00.123456'", `"2024-03-10T02:30:00.123456Z"`},
	{"picoseconds", "TIMESTAMP '2024-01-01 00:00:00.123456789012'", `"2024-01-01T00:00:00.123456789Z"`},
	{"zoned", "TIMESTAMP '2024-06-01 12:00:00.125 Asia/Kolkata'", `"2024-06-01T06:30:00.125Z"`},
	// The second 01:30 of the night on which New York's clocks go back.
	{"repeated_hour", "at_timezone(TIMESTAMP '2024-11-03 06:30:00.125 UTC', 'America/New_York')", `"2024-11-03T06:30:00.125Z"`},
	{"months", "INTERVAL '14' MONTH", `"1-2"`},
	{"days", "INTERVAL '26' HOUR", `"1 02:00:00.000"`},
}

func TestEveryTypeBecomesItsJSONAtAnyDepth(t *testing.T) {
	shapes := []struct{ name, sql, json string }{
		{"plain", "%s", "%s"},
		{"array", "ARRAY[%s, NULL]", "[%s,null]"},
		{"map_of_rows", "MAP(ARRAY['k'], ARRAY[(SELECT %s AS f, 1 AS g)])", `{"k":{"f":%s,"g":1}}`},
	}
	onBothServers(t, func(t *testing.T, e *env) {
		e.Setenv("TZ", "America/New_York")
		e.Worker()
		for _, shape := range shapes {
			e.Index = e.Name + "_" + shape.name
			var columns []string
			values, nulls := object{"id": json.Number("1")}, object{"id": json.Number("2")}
			for _, value := range typedValues {
				name := "a_" + value.name
				columns = append(columns, fmt.Sprintf("IF(id = 1, "+shape.sql+") AS %s", value.sql, name))
				values[name], nulls[name] = decodeJSON[any](t, fmt.Appendf(nil, shape.json, value.json)), nil
			}
			job := e.Job(numbered(2, columns...), plainIDs)

			require.Equal(t, tally{Rows: 2, Written: 2}, e.Sync(job).tally, shape.name)
			assert.Equal(t, map[string]object{"1": values, "2": nulls}, e.Docs(), shape.name)
			if shape.name == "plain" {
				assert.Equal(t, tally{Rows: 2, Unchanged: 2}, e.Sync(job).tally)
				e.Run(0, "verify", job)
				assert.Subset(t, e.FieldTypes(), map[string]string{
					"a_boolean": "boolean", "a_integer": "integer", "a_bigint": "long", "a_real": "float", "a_double": "double",
					"a_date": "date", "a_varbinary": "binary", "a_uuid": "keyword", "a_ipaddress": "ip",
				})
			}
		}
	})
}

func TestRowsKeepTheirFieldNamesAndNaNBecomesNull(t *testing.T) {
	e := newEnv(t)
	e.Worker()
	result := e.Sync(e.Job(numbered(1,
		"CAST(ARRAY[ROW(1.25, TIMESTAMP '2024-03-10 02:30:00.125'), NULL] AS ARRAY(ROW(a DECIMAL(5,2), t TIMESTAMP))) AS items",
		"MAP(ARRAY[7], ARRAY[ARRAY[DATE '2020-07-09']]) AS by_number",
		"CAST(ARRAY[] AS ARRAY(integer)) AS empty",
		"nan() AS nan", "ARRAY[-infinity(), 1.5E0] AS limits"), plainIDs))

	require.Equal(t, decodeJSON[object](t, []byte(`{"id":1,"items":[{"a":1.25,"t":"2024-03-10T02:30:00.125Z"},null],
		"by_number":{"7":["2020-07-09"]},"empty":[],"nan":null,"limits":[null,1.5]}`)), e.Docs()["1"])
	require.Equal(t, 2, result.NonFinite)
	require.Contains(t, strings.Join(result.Warnings, "\n"), "NaN")
}

func TestTheHostsZoneChangesNoIDAndNoValue(t *testing.T) {
	e := newEnv(t)
	var inUTC map[string]object
	for _, zone := range []string{"UTC", "Europe/Berlin", "America/New_York"} {
		e.Setenv("TZ", zone)
		e.Index = e.Name + "_" + strings.ToLower(zone[:2])
		job := e.Job("SELECT DATE '2020-07-09' AS day, TIMESTAMP '2024-03-10 02:30:00.123456' AS at", object{"key": []string{"day", "at"}})
		e.Run(0, "run", job, "--with-worker")
		if inUTC == nil {
			inUTC = e.Docs()
		}
		require.Equal(t, inUTC, e.Docs(), zone)
	}
	require.Equal(t, []object{{"day": "2020-07-09", "at": "2024-03-10T02:30:00.123456Z"}}, slices.Collect(maps.Values(inUTC)))
}

func TestDistinctKeysGetDistinctDocuments(t *testing.T) {
	e := newEnv(t)
	e.Worker()
	// The first two share a 32-bit MURMUR3. The others would meet in a careless encoding.
	query := `SELECT * FROM (VALUES ('p169', 'Ethereum', '2022-02-01'), ('p204', 'Ethereum', '2022-03-18'),
		('ab', 'c', ''), ('a', 'bc', ''), ('a|b', 'c', ''), ('a', 'b|c', ''),
		('a', '', ''), ('a', NULL, ''), ('a', 'null', ''), ('a', '', NULL), (NULL, NULL, NULL)) t(protocol_slug, chain, on_date)`
	job := e.Job(query, object{"key": []string{"protocol_slug", "chain", "on_date"}})

	require.Equal(t, tally{Rows: 11, Written: 11}, e.Sync(job).tally)
	e.RequireIndexEquals(query)
}

func TestColumnNamesMatchInAnyCase(t *testing.T) {
	e := newEnv(t)
	e.Worker()
	query := "SELECT * FROM (VALUES 1, 2) t(userid)"
	e.Sync(e.Job(query, object{"key": []string{"UserID"}, "page_by": "USERID", "cursor": object{"column": "UserID"}}))

	e.RequireIndexEquals(query)
	require.Equal(t, "2", e.Cursor())
}

func TestOfTwoRowsWithOneKeyTheSameIsAlwaysKept(t *testing.T) {
	e := newEnv(t)
	e.Worker()
	forwards := e.Job("SELECT * FROM (VALUES (4711, 'a'), (4711, 'b'), (2, 'c')) t(id, v)")
	first := e.Run(3, "run", forwards)
	require.Equal(t, tally{Rows: 3, Written: 2, Rejected: 1}, first.tally)
	require.Equal(t, 1, first.Duplicates)
	require.Contains(t, first.Samples[0].Key, "4711")
	require.Contains(t, strings.ToLower(first.Samples[0].Reason), "duplicate")
	kept := e.Docs()

	backwards := e.Job("SELECT * FROM (VALUES (2, 'c'), (4711, 'b'), (4711, 'a')) t(id, v)")
	require.Equal(t, tally{Rows: 3, Unchanged: 2, Rejected: 1}, e.Run(3, "run", backwards).tally)
	e.Search("DELETE", e.Index, "")
	e.Run(3, "run", backwards)
	require.Equal(t, kept, e.Docs())
}

func TestLongQueriesRunHoweverTheyEnd(t *testing.T) {
	e := newEnv(t)
	e.Worker()
	for i, ending := range []string{";", " -- the end", "; -- it's done;\r\n"} {
		query := fmt.Sprintf("SELECT %d AS id, length('%s') AS n, '?;--' AS marks", i, strings.Repeat("x", 20<<10))
		require.Equal(t, tally{Rows: 1, Written: 1}, e.Sync(e.Job(query+ending, plainIDs, keepsMissing)).tally, "ending in %q", ending)
	}
	require.Equal(t, object{"id": json.Number("2"), "n": json.Number("20480"), "marks": "?;--"}, e.Docs()["2"])
}
