package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// inOwnIndices runs each test with an index and a job of its own.
func (e *env) inOwnIndices(tests map[string]func(*testing.T, *env)) {
	for name, test := range tests {
		e.t.Run(name, func(t *testing.T) {
			e := e.With(t)
			e.Name, e.Index = e.Name+"_"+name, e.Name+"_"+name
			test(t, e)
		})
	}
}

// requireEachFinds checks how many documents each query finds.
func (e *env) requireEachFinds(count int, queries ...string) {
	e.t.Helper()
	for _, query := range queries {
		assert.Equal(e.t, count, e.found(query), query)
	}
}

// requireLossy runs a job, which must name just these fields as flaws that a rebuild mends.
func (e *env) requireLossy(job string, fields ...string) runResult {
	e.t.Helper()
	result := e.Run(3, "run", job)
	var named []string
	for _, flaw := range result.Flaws {
		require.Contains(e.t, flaw, "`trino2es backfill --rebuild`")
		named = append(named, strings.Fields(flaw)[0])
	}
	require.ElementsMatch(e.t, fields, named, result.Flaws)
	return result
}

func TestSearchesFindWhatTheQueryHolds(t *testing.T) {
	onBothServers(t, func(t *testing.T, e *env) {
		e.Worker()
		e.inOwnIndices(map[string]func(*testing.T, *env){
			"guess": theServerGuessesNoType, "drift": aWiderColumnIsAFlawUntilTheRebuild, "narrow": narrowFieldsAreFlawsOnlyIfValuesAreLost,
			"members": onlyTheMemberWithLostValuesIsAFlaw, "ignored": ignoredValuesAreFlaws, "case": aNameInAnotherCaseIsRefused,
			"range": aDateRangeIsWrittenInItsFormat,
		})
	})
}

func theServerGuessesNoType(t *testing.T, e *env) {
	e.Search("PUT", e.Index, `{"settings":{"number_of_shards":1},"mappings":{"properties":{"lines":{"type":"nested"}}}}`)
	const price, note = "IF(id = 1, 2e0, 1234567.99e0)", "IF(id = 1, '2024-01-01', 'soon enough')"
	job := func(rows int) string {
		return e.Job(numbered(rows, price+" AS price", "CAST("+price+" AS decimal(12,2)) AS cost", note+" AS note",
			"ARRAY[CAST(ROW("+price+") AS ROW(net double))] AS lines", "CAST(ROW("+price+") AS ROW(net double)) AS total",
			"MAP(ARRAY['eur'], ARRAY["+price+"]) AS prices", "MAP(ARRAY['a'], ARRAY["+note+"]) AS notes",
			`IF(id = 1, JSON '{"n":2}', JSON '{"n":1234567.99}') AS extra`))
	}
	e.Sync(job(1))
	e.Sync(job(2))
	const exact = `{"gt":1234567.98,"lt":1234567.995}`
	check := func() {
		for _, field := range []string{"price", "cost", "total.net", "prices.eur", "extra.n"} {
			e.requireEachFinds(1, `{"range":{"`+field+`":`+exact+`}}`)
		}
		e.requireEachFinds(1, `{"nested":{"path":"lines","query":{"range":{"lines.net":`+exact+`}}}}`,
			`{"match":{"note":"soon"}}`, `{"term":{"note.keyword":"2024-01-01"}}`, `{"match":{"notes.a":"soon"}}`)
	}
	check()
	e.Run(0, "backfill", job(2), "--rebuild", "--yes")
	check()
}

func aWiderColumnIsAFlawUntilTheRebuild(t *testing.T, e *env) {
	table := e.Table("AS " + numbered(2, "CAST(id AS double) AS price"))
	e.Sync(e.Job("SELECT id, CAST(price AS bigint) AS price FROM " + table))
	job := e.Job("SELECT id, price FROM " + table)
	e.Sync(job) // whole numbers lose nothing

	e.SQLf("INSERT INTO %s VALUES (3, 9.99)", table)
	e.requireLossy(job, "price")
	require.Equal(t, "nothing", e.requireLossy(job, "price").Compared)
	require.Contains(t, e.CLI(0, "check", job).Stdout(), "price is a double, and its field is mapped as long")

	e.Run(0, "backfill", job, "--rebuild", "--yes")
	e.requireEachFinds(1, `{"range":{"price":{"gt":9.5}}}`)
	e.Sync(job)

	// A field that was made for text would order numbers as text.
	e.Sync(e.Job("SELECT id, price, 'x' AS rank FROM " + table))
	job = e.Job("SELECT id, price, id * 5 AS rank FROM " + table)
	e.requireLossy(job, "rank")
	e.Run(0, "backfill", job, "--rebuild")
	e.requireEachFinds(2, `{"range":{"rank":{"gt":9}}}`)
}

func narrowFieldsAreFlawsOnlyIfValuesAreLost(t *testing.T, e *env) {
	cases := []struct{ name, mapping, fits, lost, path, search string }{
		{"single", `"type":"float"`, "0.1e0", "1234567.99e0", "", `{"gt":1234567.98,"lt":1234567.995}`},
		{"half", `"type":"half_float"`, "REAL '0.1'", "REAL '1000.2'", "", `{"gt":1000.1,"lt":1000.24}`},
		{"cents", `"type":"scaled_float","scaling_factor":100`, "19.990", "19.994", "", `{"gt":19.992}`},
		{"big", `"type":"double"`, "BIGINT '5'", "9007199254740993", "", `{"gt":9007199254740992}`},
		{"code", `"type":"integer"`, "'7'", "'007'", "", `{"gte":"007","lte":"007"}`},
		{"tag", `"type":"keyword","ignore_above":3`, "'abc'", "'wxyz'", "", `{"gte":"w"}`},
		{"seen", `"type":"date","format":"yyyy-MM-dd"`, "TIMESTAMP '2024-03-05 00:00:00'", "TIMESTAMP '2024-03-05 12:00:00'", "",
			`{"gt":"2024-03-05T06:00:00Z","format":"strict_date_optional_time"}`},
		{"lines", `"properties":{"net":{"type":"long"}}`, "ARRAY[CAST(ROW(2) AS ROW(net double))]", "ARRAY[CAST(ROW(2.5) AS ROW(net double))]", ".net", `{"gt":2.1}`},
		{"born", `"type":"date","format":"YYYY-MM-dd"`, "NULL", "DATE '2024-03-05'", "", `{"gte":"2024-03-05","format":"date"}`},
		{"extra", `"properties":{"n":{"type":"long"}}`, `JSON '{"n":2}'`, `JSON '[{"n":[2.5]}]'`, ".n", `{"gt":2.1}`},
		{"prices", `"properties":{"eur":{"type":"long"}}`, "MAP(ARRAY['eur', 'usd'], ARRAY[2e0, 0.5e0])", "MAP(ARRAY['eur'], ARRAY[2.5e0])", ".eur", `{"gt":2.1}`},
	}
	fields := []string{`"asked":{"type":"float"}`, `"kept":{"type":"float"}`}
	columns := []string{"1234567.99e0 AS asked", "0.99e0 AS kept"}
	var paths, searches []string
	for _, c := range cases {
		if c.name == "cents" && e.SearchURL != searchURL { // the second server lacks the type
			continue
		}
		fields = append(fields, fmt.Sprintf(`%q:{%s}`, c.name, c.mapping))
		columns = append(columns, fmt.Sprintf("IF(id = 1, %s, %s) AS %s", c.fits, c.lost, c.name))
		paths = append(paths, c.name+c.path)
		searches = append(searches, fmt.Sprintf(`{"range":{%q:%s}}`, c.name+c.path, c.search))
	}
	e.Search("PUT", e.Index, `{"mappings":{"properties":{`+strings.Join(fields, ",")+`}}}`)
	source := e.View(numbered(1, columns...))
	job := e.Job(source.Query, mapped(`{"asked":{"type":"float"}}`), object{"cursor": object{"column": "id"}})
	e.Sync(job)

	source.Set(numbered(2, columns...))
	e.requireLossy(job, paths...)
	e.requireLossy(job, paths...)
	e.Run(0, "backfill", job, "--rebuild", "--yes")
	e.requireEachFinds(1, searches...)
	require.Subset(t, e.FieldTypes(), map[string]string{"asked": "float", "kept": "float"})
	e.Sync(job)
}

func onlyTheMemberWithLostValuesIsAFlaw(t *testing.T, e *env) {
	e.Search("PUT", e.Index+"-1", `{"mappings":{"properties":{"price":{"type":"long"}}}}`)
	split := object{"index": e.Index + "-{id}"}
	e.Sync(e.Job(numbered(2, "IF(id = 1, 2e0, 0.99e0) AS price"), split))

	job := e.Job(numbered(2, "0.99e0 AS price"), split)
	e.requireLossy(job, "price")
	e.Run(0, "backfill", job, "--rebuild", "--yes")
	e.Sync(job)
	e.Index += "-*"
	e.requireEachFinds(2, `{"range":{"price":{"gt":0.5}}}`)
}

func ignoredValuesAreFlaws(t *testing.T, e *env) {
	e.Search("PUT", e.Index, `{"settings":{"index.mapping.ignore_malformed":true},
		"mappings":{"properties":{"id":{"type":"long"},"day":{"type":"date"},"n":{"type":"byte"}}}}`)
	table := e.Table("AS " + numbered(2, "IF(id = 1, '2024-03-05', 'soon') AS day", "id * 100 AS n"))
	job := e.Job("SELECT * FROM " + table)
	for _, compared := range []string{"everything", "nothing"} {
		result := e.Run(3, "run", job)
		require.Equal(t, compared, result.Compared)
		require.Len(t, result.Flaws, 2)
		require.Contains(t, strings.Join(result.Flaws, "\n"), "hides the value of day from searches: 1")
	}
	e.SQLf("UPDATE %s SET day = '2024-03-06'", table)
	e.Run(0, "backfill", job, "--rebuild", "--yes")
	e.requireEachFinds(2, `{"exists":{"field":"day"}}`, `{"range":{"n":{"gte":100}}}`)
}

func aNameInAnotherCaseIsRefused(t *testing.T, e *env) {
	const icon = `{"iconUrl":{"type":"text"}}`
	folded := numbered(1, "'a b' AS iconurl")
	require.Contains(t, e.CLI(2, "run", e.Job(folded, mapped(icon))).Stderr(), `AS "iconUrl"`)
	require.Empty(t, e.Indices())

	e.Search("PUT", e.Index, `{"mappings":{"properties":`+icon+`}}`)
	require.Contains(t, e.CLI(2, "run", e.Job(folded)).Stderr(), `AS "iconUrl"`)
	// A second field that is there already does not make it right, and does not stand in the way of the mend.
	e.Search("PUT", e.Index+"/_mapping", `{"properties":{"iconurl":{"type":"text"}}}`)
	require.Contains(t, e.CLI(2, "check", e.Job(folded)).Stderr(), `AS "iconUrl"`)
	e.Sync(e.Job(numbered(1, `'a b' AS "iconUrl"`)))
	e.requireEachFinds(1, `{"match":{"iconUrl":"b"}}`)
}

func aDateRangeIsWrittenInItsFormat(t *testing.T, e *env) {
	const field = `{"type":"date_range","format":"dd.MM.yyyy"}`
	ranges := mapped(`{"stay":` + field + `,"sale":` + field + `}`)
	e.Sync(e.Job(numbered(1, "CAST(ROW(DATE '2024-03-05', DATE '2024-03-09') AS ROW(gte date, lte date)) AS stay",
		"MAP(ARRAY['gte', 'lt'], ARRAY[DATE '2024-03-05', DATE '2024-03-09']) AS sale"), ranges))
	e.requireEachFinds(1, `{"term":{"stay":"07.03.2024"}}`, `{"term":{"sale":"07.03.2024"}}`)
	e.requireEachFinds(0, `{"term":{"stay":"10.03.2024"}}`)

	texts := e.Job(numbered(1, "CAST(ROW('2024-03-05') AS ROW(gte varchar)) AS stay"), ranges)
	require.Contains(t, e.CLI(2, "check", texts).Stderr(), `stay.gte is mapped as date with the format "dd.MM.yyyy"`)
}

func TestNullIsLeftOutOfAFieldThatRefusesIt(t *testing.T) {
	onBothServers(t, func(t *testing.T, e *env) {
		e.Worker()
		kind, search := "rank_features", `{"rank_feature":{"field":"%s.a"}}`
		if e.SearchURL != searchURL {
			kind, search = "sparse_vector", `{"term":{"%s":"a"}}`
		}
		searches := []string{fmt.Sprintf(search, "tags"), fmt.Sprintf(search, "part.tags")}
		mappings := mapped(fmt.Sprintf(`{"tags":{"type":%q},"part":{"properties":{"tags":{"type":%[1]q}}}}`, kind))
		job := func(tagged int) string {
			tags := fmt.Sprintf("IF(id <= %d, MAP(ARRAY['a'], ARRAY[2e0]))", tagged)
			query := numbered(2, tags+" AS tags", "CAST(ROW("+tags+") AS ROW(tags map(varchar, double))) AS part")
			return e.Job(query, mappings, object{"merge": e.SearchURL == searchURL})
		}
		e.Sync(job(2))
		e.requireEachFinds(2, searches...)
		require.Equal(t, tally{Rows: 2, Written: 1, Unchanged: 1}, e.Sync(job(1)).tally)
		e.requireEachFinds(1, searches...)
		e.Run(0, "verify", job(1))
	})
}

func TestTextThatAPipelineParsesIsSearched(t *testing.T) {
	e := newEnv(t)
	e.Worker()
	pipeline := object{"pipeline": e.Pipeline(`{"json":{"field":"payload"}}`)}
	const payload = `IF(id = 1, '{"price":2}', '{"price":0.99}') AS payload`
	e.Sync(e.Job(numbered(1, payload), pipeline))
	e.Sync(e.Job(numbered(2, payload), pipeline))
	e.requireEachFinds(2, `{"range":{"payload.price":{"gt":0.5}}}`)
}

func TestCheckNamesAliasFieldsUnroutedChildrenAndMissingSettings(t *testing.T) {
	e := newEnv(t)
	e.Search("PUT", e.Index, `{"mappings":{"properties":{"name":{"type":"keyword"},"title":{"type":"alias","path":"name"},
		"family":{"type":"join","relations":{"order":"line"}}}}}`)
	require.Contains(t, e.CLI(2, "check", e.Job(numbered(1, "'a' AS title"))).Stderr(), "title is mapped as an alias of name")

	children := numbered(1, "'7' AS parent", "CAST(ROW('line', '7') AS ROW(name varchar, parent varchar)) AS family")
	require.Contains(t, e.CLI(2, "check", e.Job(children)).Stderr(), "name the column with the parent's id in routing")

	settings := object{"routing": "parent", "settings": json.RawMessage(`{"max_result_window":50000,"number_of_shards":1}`)}
	told := e.CLI(0, "check", e.Job(children, settings)).Stdout()
	require.Contains(t, told, "the setting index.max_result_window as the default, where the job gives 50000")
	require.Equal(t, 1, strings.Count(told, "warning"), told)
}

// refuseShortRefreshIntervals answers in the words of OpenSearch's MetadataCreateIndexService. Unlike 2.19, it
// refuses -1 too.
func refuseShortRefreshIntervals(r *proxyRequest) *proxyReply {
	for _, interval := range []string{"-1", "5s", "30s"} {
		if r.Method == http.MethodPut && strings.Contains(string(r.Body), `"index.refresh_interval":"`+interval+`"`) && strings.HasSuffix(r.Path, "/_settings") {
			return jsonReply(http.StatusBadRequest, `{"status":400,"error":{"type":"illegal_argument_exception","reason":
				"invalid index.refresh_interval [`+interval+`]: cannot be smaller than cluster.minimum.index.refresh_interval [1m]"}}`)
		}
	}
	return nil
}

func TestALeastRefreshIntervalFailsNoRebuild(t *testing.T) {
	e := newEnv(t)
	e.ProxySearch().Intercept(refuseShortRefreshIntervals)
	e.Run(0, "backfill", e.Job(numbered(2)), "--rebuild", "--with-worker")
	e.requireEachFinds(2, `{"match_all":{}}`)
}
