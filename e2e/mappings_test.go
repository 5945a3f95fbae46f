package e2e

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// template stores an index template, of the API that kind names, for the names that begin with Index.
func (e *env) template(kind, body string) (name string) {
	e.t.Helper()
	name = e.objectName("e2e")
	e.Search("PUT", kind+"/"+name, `{"index_patterns":["`+e.Index+`*"],`+body+`}`)
	e.t.Cleanup(func() { e.TrySearch("DELETE", kind+"/"+name, "") })
	return name
}

// found counts the documents of Index that a query finds.
func (e *env) found(query string) int {
	e.t.Helper()
	return decodeJSON[struct{ Count int }](e.t, e.Search("POST", e.Index+"/_count", `{"query":`+query+`}`)).Count
}

func mapped(properties string) object {
	return object{"mappings": json.RawMessage(`{"properties":` + properties + `}`)}
}

func TestIndicesAreMappedAsTheirOwnersMeant(t *testing.T) {
	onBothServers(t, func(t *testing.T, e *env) {
		e.Worker()
		for name, test := range map[string]func(*testing.T, *env){
			"composable": templatesComeBeforeDerivedMappings, "legacy": legacyTemplatesCountToo, "drift": differencesFromTheLiveIndexAreTold,
			"formats": datesAreWrittenInTheirFormats, "ranges": rangesWorkInAFormat, "lookup": aJSONLookupIsStoredLikeAJSONColumn,
			"split": eachIndexGetsItsOwnFormat,
		} {
			t.Run(name, func(t *testing.T) {
				e := e.With(t)
				e.Name, e.Index = e.Name+"_"+name, e.Name+"_"+name
				test(t, e)
			})
		}
	})
}

func templatesComeBeforeDerivedMappings(t *testing.T, e *env) {
	e.template("_index_template", `"template":{"settings":{"analysis":{"analyzer":{"words":{"type":"standard"}}}},"mappings":{
		"dynamic_templates":[{"texts":{"match":"*_txt","mapping":{"type":"text"}}}],
		"properties":{"title":{"type":"text","analyzer":"words"},"sku":{"type":"text"},"location":{"type":"geo_point"},"shop":{"type":"geo_point"},
			"depot":{"type":"geo_point"},"parts":{"type":"nested"}}}}`)
	job := e.Job(numbered(2, "'Red Shoes' AS title", "'A B' AS sku", "'Soft Leather' AS about_txt", "'x y' AS plain", "ST_Point(13.4, 52.5) AS location",
		"to_spherical_geography(ST_Point(13.4, 52.5)) AS shop", "CAST(ROW(52.5, 13.4) AS ROW(lat double, lon double)) AS depot",
		"ARRAY[CAST(ROW('Long Lace') AS ROW(name_txt varchar))] AS parts", "DECIMAL '13004253066090552025' + CAST(id AS decimal(1,0)) AS big"),
		mapped(`{"sku":{"type":"keyword"}}`))
	require.Contains(t, e.CLI(0, "check", job).Stdout(), "geo_point")
	first := e.Sync(job)
	require.Len(t, first.Warnings, 1)
	require.Contains(t, first.Warnings[0], "search big.exact for one value, or give it {type: keyword}")

	for _, query := range []string{
		`{"match":{"title":"shoes"}}`, `{"match":{"about_txt":"leather"}}`, `{"term":{"sku":"A B"}}`, `{"term":{"plain":"x y"}}`,
		`{"nested":{"path":"parts","query":{"match":{"parts.name_txt":"lace"}}}}`, `{"geo_distance":{"distance":"1km","location":[13.4,52.5]}}`,
		`{"geo_distance":{"distance":"1km","shop":[13.4,52.5]}}`, `{"geo_distance":{"distance":"1km","depot":[13.4,52.5]}}`,
	} {
		assert.Equal(t, 2, e.found(query), query)
	}
	require.Equal(t, 1, e.found(`{"term":{"big.exact":"13004253066090552026"}}`))

	search := e.ProxySearch()
	e.Setenv("TEMPORAL_TASK_QUEUE", e.Name) // the shared worker does not go through the proxy
	require.Empty(t, e.Run(0, "run", job, "--with-worker").Warnings)
	requests := search.Take()
	require.NotEmpty(t, requests)
	for _, request := range requests {
		require.NotContains(t, request.Path, "template", "a run on an existing index has no use for them")
	}
}

func legacyTemplatesCountToo(t *testing.T, e *env) {
	job := e.Job(numbered(2, "'Red Shoes' AS title", "'A B' AS sku"))
	e.Sync(job)
	e.template("_template", `"order":1,"mappings":{"properties":{"title":{"type":"text"}}}`)
	e.template("_template", `"order":0,"mappings":{"properties":{"title":{"type":"ip"},"sku":{"type":"text"}}}`)
	e.Run(0, "backfill", job, "--rebuild", "--yes")
	require.Equal(t, 2, e.found(`{"bool":{"must":[{"match":{"title":"shoes"}},{"match":{"sku":"b"}}]}}`))
}

func differencesFromTheLiveIndexAreTold(t *testing.T, e *env) {
	job := func(analyzer, stopword, price string, more ...string) string {
		return e.Job(numbered(1, append(more, "'a' AS title", "'b' AS tag", "24.75e0 AS price")...),
			object{"settings": json.RawMessage(`{"analysis":{"analyzer":{"words":{"type":"standard","max_token_length":50,"stopwords":["` + stopword + `"]}}}}`)},
			// The servers show most of these options otherwise, or not at all.
			object{"mappings": json.RawMessage(`{"dynamic":true,"_source":{"enabled":true},"dynamic_templates":[{"t":{"match":"*_txt","mapping":{"type":"text"}}}],"properties":{
				"title":{"type":"text","analyzer":"` + analyzer + `","search_analyzer":"` + analyzer + `","index":true,"norms":true,"store":false},
				"tag":{"type":"keyword","copy_to":"title","ignore_above":"9","norms":false},"price":{"type":"` + price + `","null_value":0}}}`)})
	}
	e.Sync(job("words", "the", "integer"))
	require.NotContains(t, e.CLI(0, "check", job("words", "the", "integer")).Stdout(), "warning")

	changed := job("standard", "an", "double")
	for _, told := range []string{e.CLI(0, "check", changed).Stdout(), strings.Join(e.Run(3, "run", changed).Warnings, "\n"), e.CLI(0, "apply", changed, "--dry-run").Stdout()} {
		for _, difference := range []string{"maps price as integer, where the job now gives double", "analyzer of title as words, where the job gives standard", `"stopwords":["an"]`} {
			require.Contains(t, told, difference)
		}
		require.Contains(t, told, "`trino2es backfill --rebuild` changes it")
	}
	needy := e.Job(numbered(1, "'a' AS body"), mapped(`{"body":{"type":"text","analyzer":"more"}}`), object{"settings": object{"analysis.analyzer.more.type": "standard"}})
	require.Contains(t, e.CLI(2, "check", needy).Stderr(), "the new field body needs the job's analyzer more")
}

func datesAreWrittenInTheirFormats(t *testing.T, e *env) {
	const milli, second, day = "1709643723450", "1709643723000", "1709596800000"
	instants := map[string]string{
		"yyyy-MM-dd HH:mm:ss": second, "dd/MM/uuuu H:m:s.SSSSSS": milli, "EEE, d MMM yyyy hh:mm:ss a Z": second, "yyyyMMdd['T'HHmmssxxx]": second,
		"yyyy-MM-dd'T'HH:mm:ss.SSSZ": milli, "yyyy-MM-dd'T'HH:mm:ssX": second, "yyyy.MM.dd HH:mm:ss z": second, "yyyy.MM.dd HH:mm:ss VV": second,
		"epoch_second": second, "epoch_millis": milli, "yyyy-MM-dd HH:mm:ss||yyyy-MM-dd||epoch_millis": milli, "date": day, "basic_date": day,
		"date_time": milli, "strict_date_time": milli, "date_time_no_millis": second, "basic_date_time": milli, "basic_date_time_no_millis": second,
		"strict_date_hour_minute_second": second, "date_hour_minute_second_fraction": milli, "strict_date_optional_time_nanos": milli, "iso8601": milli,
	}
	// The second row has no fraction, which some formats insist on.
	const at = "IF(id = 1, TIMESTAMP '2024-03-05 14:02:03.450', TIMESTAMP '2024-03-05 00:00:00.000')"
	columns := []string{"ARRAY[CAST(ROW(DATE '2024-03-05') AS ROW(made date))] AS parts"}
	fields := object{"parts": object{"properties": object{"made": object{"type": "date", "format": "dd.MM.yyyy"}}}}
	wanted := map[string]string{"parts.made": day}
	for format, instant := range instants {
		name := fmt.Sprint("d", len(columns))
		columns, fields[name], wanted[name] = append(columns, at+" AS "+name), object{"type": "date", "format": format}, instant
	}
	job := e.Job(numbered(2, columns...), plainIDs, object{"time_zone": "Europe/Berlin", "mappings": object{"properties": fields}})
	require.NotContains(t, e.CLI(0, "check", job).Stdout(), "warning")
	require.Equal(t, tally{Rows: 2, Written: 2}, e.Sync(job).tally)

	type stored struct{ Fields map[string][]string }
	reply := e.Search("POST", e.Index+"/_search", `{"query":{"term":{"id":1}},"docvalue_fields":[{"field":"d*","format":"epoch_millis"},{"field":"parts.made","format":"epoch_millis"}]}`)
	found := decodeJSON[struct{ Hits struct{ Hits []stored } }](t, reply).Hits.Hits[0].Fields
	for name, instant := range wanted {
		assert.Equal(t, []string{instant}, found[name], fields[name])
	}
}

func rangesWorkInAFormat(t *testing.T, e *env) {
	e.Search("PUT", e.Index, `{"mappings":{"properties":{"at":{"type":"date","format":"yyyy-MM-dd HH:mm:ss"}}}}`)
	const at = "TIMESTAMP '2024-03-05 00:00:00.500' + id * INTERVAL '1' HOUR AS at"
	source := e.MemoryTable(numbered(20, at))
	job := e.Job(source.Query, plainIDs, object{"cursor": object{"column": "at"}, "page_by": "at", "page_rows": 10, "delete_missing": true, "max_deletes": 5})
	require.Equal(t, tally{Rows: 20, Written: 20}, e.Sync(job).tally)
	require.Equal(t, "2024-03-05 01:00:00", e.Docs()["1"]["at"])

	source.Set(numbered(22, at) + " WHERE id <> 3")
	next := e.Sync(job)
	require.Equal(t, "cursor", next.Compared)
	require.Equal(t, 2, next.Written)
	require.Equal(t, tally{Rows: 8, Unchanged: 8, Deleted: 1}, e.Run(0, "backfill", job, "--from", "2024-03-05 01:00:00", "--to", "2024-03-05 10:00:00").tally)
	require.Equal(t, 21, e.Run(0, "verify", job).Rows)
}

func eachIndexGetsItsOwnFormat(t *testing.T, e *env) {
	e.Search("PUT", e.Index+"-1", `{"mappings":{"properties":{"born":{"type":"date","format":"MM/dd/yyyy"}}}}`)
	job := e.Job(numbered(2, "DATE '2024-03-05' AS born"), plainIDs, object{"index": e.Index + "-{id}"}, mapped(`{"born":{"type":"date","format":"dd/MM/yyyy"}}`))
	require.NotContains(t, e.CLI(0, "check", job).Stdout(), "rejected")
	require.Equal(t, tally{Rows: 2, Written: 2}, e.Sync(job).tally)
	require.Contains(t, e.CLI(0, "apply", job, "--dry-run").Stdout(), "the format of born as MM/dd/yyyy")
	e.Index += "-*"
	require.Equal(t, 2, e.found(`{"range":{"born":{"gte":"2024-03-05","lt":"2024-03-06","format":"date"}}}`))
}

func aJSONLookupIsStoredLikeAJSONColumn(t *testing.T, e *env) {
	// A guess from either value would make the index reject the other.
	topic := e.Topic("o1", `{"size":1}`, "o2", `{"size":{"eu":42}}`)
	job := e.Job(ownedRows(2), object{"lookups": []object{{"topic": topic.Name, "column": "owner", "into": "product", "format": "json"}}})
	require.Equal(t, tally{Rows: 2, Written: 2}, e.Sync(job).tally)
	require.Equal(t, object{"type": "object", "enabled": false}, e.mapping()["properties"].(object)["product"])
}

// Of the local servers only OpenSearch has geo_shape and pipelines.
func TestShapesAreSearchedAndPipelinesGetTheirUsualDates(t *testing.T) {
	e := newEnv(t)
	shapes := `(VALUES (1, 'POINT (1e-7 2)'), (2, 'MULTIPOINT (1 2, 30 40)'), (3, 'POLYGON ((0 0, 0 3, 3 3, 0 0))'),
		(4, 'GEOMETRYCOLLECTION (MULTIPOINT (1 2), LINESTRING (8 8, 9 9))'), (5, 'POINT EMPTY'), (6, 'POINT (50 50)')) t(id, wkt)`
	pipeline := e.Pipeline(`{"date":{"field":"seen","target_field":"seen","formats":["ISO8601"],"output_format":"dd.MM.yyyy"}}`)
	job := e.Job("SELECT id, ST_GeometryFromText(wkt) AS area, DATE '2024-03-05' AS seen, DATE '2024-03-06' AS born FROM "+shapes, plainIDs,
		object{"pipeline": pipeline}, mapped(`{"seen":{"type":"date","format":"dd.MM.yyyy"},"born":{"type":"date","format":"dd.MM.yyyy"}}`))
	require.Equal(t, tally{Rows: 6, Written: 6}, e.Run(0, "run", job, "--with-worker").tally)
	require.Equal(t, 4, e.found(`{"geo_shape":{"area":{"shape":{"type":"envelope","coordinates":[[-1,5],[5,-1]]}}}}`))
	require.Equal(t, object{"id": json.Number("5"), "area": nil, "seen": "05.03.2024", "born": "06.03.2024"}, e.Docs()["5"])
}

func TestCheckNamesWhatWouldRejectEveryRow(t *testing.T) {
	onBothServers(t, func(t *testing.T, e *env) {
		for i, c := range []struct {
			columns, mapping string
			// value is the column's JSON, with which the server is asked whether it agrees.
			value, told string
		}{
			{"1 AS c", `"dynamic":"strict","properties":{"id":{"type":"long"}}`, `1`, "dynamic: strict, and lacks c"},
			{`'{"a":1}' AS c`, `"properties":{"c":{"type":"object"}}`, `"{\"a\":1}"`, "use json_parse"},
			{"CAST(ROW(1) AS ROW(a int)) AS c", `"properties":{"c":{"type":"text"}}`, `{"a":1}`, "json_format"},
			{"'5 March' AS c", `"properties":{"c":{"type":"date","format":"yyyy/MM/dd"}}`, `"5 March"`, `c is mapped as date with the format "yyyy/MM/dd"`},
			{"DATE '2024-03-05' AS c", `"properties":{"c":{"type":"date","format":"week_date"}}`, `"2024-03-05"`, `the format "week_date", which trino2es cannot write`},
			{"CAST(ROW(1, 2) AS ROW(x int, y int)) AS c", `"properties":{"c":{"type":"geo_point"}}`, `{"x":1,"y":2}`, "ST_Point(lon, lat)"},
		} {
			e.Index = fmt.Sprint(e.Name, "_", i)
			e.Search("PUT", e.Index, `{"mappings":{`+c.mapping+`}}`)
			assert.Contains(t, e.CLI(2, "check", e.Job("SELECT 1 AS id, "+c.columns)).Stderr(), c.told)
			status, _ := e.TrySearch("PUT", e.Index+"/_doc/1", `{"c":`+c.value+`}`)
			assert.Equal(t, 400, status, c.columns)
		}

		e.Index = e.Name + "_new"
		require.Contains(t, e.CLI(2, "check", e.Job(`SELECT 1 AS id, 'a' AS host, 'b' AS "host.name"`)).Stderr(), `query: the columns "host" and "host.name"`)
		warned := e.CLI(0, "check", e.Job("SELECT id, array_agg(id) AS ids, IF(id = 1, '1', 'x') AS n FROM (VALUES 1, 2) t(id) GROUP BY id", countIsLong)).Stdout()
		require.Contains(t, warned, "warning: array_agg on line 1 of the query has no ORDER BY")
		require.Contains(t, warned, `warning: the row with the key {"id":2} would be rejected: the field n is mapped as long`)
	})
}

func TestATemplateForDataStreamsIsNamed(t *testing.T) {
	onBothServers(t, func(t *testing.T, e *env) {
		template := e.template("_index_template", `"data_stream":{}`)
		refusal := `matches the index template "` + template + `", which allows only data streams`
		require.Contains(t, e.CLI(2, "check", e.Job(numbered(1))).Stderr(), refusal)
		require.Contains(t, e.CLI(2, "run", e.Job(numbered(1)), "--with-worker").Stderr(), refusal)
	})
}
