package job

import (
	"encoding/json/v2"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// saveTree makes a new working directory with some files in it.
func saveTree(t *testing.T, files map[string]string) {
	t.Helper()
	t.Chdir(t.TempDir())
	for name, text := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(name), 0o700))
		saveFile(t, name, text)
	}
}

func jsonOf(t require.TestingT, j Job) string {
	text, err := json.Marshal(j)
	require.NoError(t, err)
	return string(text)
}

// requireJob compares the only job of a set with leastYAML's, with some fields replaced or added.
func requireJob(t *testing.T, set Set, fields string) {
	t.Helper()
	require.NoError(t, set.Mistakes.Err())
	require.Len(t, set.Files, 1)
	want := map[string]any{"name": "j", "query": "SELECT 1 id", "key": []string{"id"}, "index": "orders"}
	require.NoError(t, json.Unmarshal([]byte("{"+fields+"}"), &want))
	text, err := json.Marshal(want)
	require.NoError(t, err)
	require.JSONEq(t, string(text), jsonOf(t, set.Files[0].Job))
}

func TestAJobLiesOverItsDefaults(t *testing.T) {
	for name, c := range map[string]struct{ defaults, job, want string }{
		"a field":             {"time_zone: Asia/Tokyo\npage_rows: 5", "page_rows: 6", `"time_zone": "Asia/Tokyo", "page_rows": 6`},
		"no defaults at all":  {"# none yet\n", "", ""},
		"another spelling":    {"pageRows: 5\nCursor: {Column: a}", "page-rows: 6\ncursor: {column: b}", `"page_rows": 6, "cursor": {"column": "b"}`},
		"an object":           {"cursor: {lookback: 5m}", "cursor: {column: at}", `"cursor": {"column": "at", "lookback": "5m"}`},
		"a list":              {"expect: [a, b]", "expect: [c]", `"expect": ["c"]`},
		"null":                {"schedule: '@daily'\ndelete_missing: true\ncursor: {column: a}", "schedule:\ndelete_missing: null\ncursor: ~", ""},
		"null within":         {"cursor: {column: a, lookback: 5m}", "cursor: {lookback: null}", `"cursor": {"column": "a"}`},
		"false and zero":      {"merge: true\nmax_rejected: 5", "merge: false\nmax_rejected: 0", `"max_rejected": 0`},
		"the other query":     {"query_file: none.sql", "", ""},
		"the other id":        {"id: {logstash: {source: id}}", "id: {template: '{id}'}", `"id": {"template": "{id}"}`},
		"names of the user's": {"logstash: {rename: {a_b: x}}", "logstash: {rename: {ab: y}}", `"logstash": {"rename": {"a_b": "x", "ab": "y"}}`},
		"mappings": {
			"mappings: {properties: {a: {type: text, analyzer: x}, b: {type: text, analyzer: x}, c: {type: long}, type: {type: long}}}",
			"mappings: {properties: {a: {norms: false}, A: {type: long}, b: {type: keyword, null_value: null}, c: null}}",
			`"mappings": {"properties": {"a": {"type": "text", "analyzer": "x", "norms": false}, "A": {"type": "long"},
				"b": {"type": "keyword", "null_value": null}, "type": {"type": "long"}}}`,
		},
		"settings, however they are nested": {
			"settings: {index: {number_of_shards: 1, codec: x, sort: {field: a}}, index.refresh_interval: 5s, analysis: {filter: {f: {type: stop}}}}",
			"settings: {number_of_shards: 2, refresh_interval: null, index.analysis: null, index: {sort.order: asc}, hidden: null}",
			`"settings": {"index": {"codec": "x", "sort": {"field": "a"}, "sort.order": "asc"}, "number_of_shards": 2, "hidden": null}`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			saveTree(t, map[string]string{"_defaults.yaml": c.defaults, "j.yaml": leastYAML + c.job})
			requireJob(t, LoadAll("."), c.want)
		})
	}
}

func TestAJobIsTheSameHoweverItIsNamed(t *testing.T) {
	saveTree(t, map[string]string{
		"jobs/_defaults.yaml":      "vars: {env: staging, zone: UTC}\ntime_zone: ${zone}\nquery_file: sql/${env}.sql\npage_rows: 1\nmax_scans: 1",
		"jobs/sql/staging.sql":     "SELECT '${env}' id",
		"jobs/shop/_Defaults.JSON": `{"vars": {"zone": "Asia/Tokyo"}, "page_rows": 2}`,
		"jobs/shop/eu/j.yaml":      "key: id\nindex: orders-${env}",
	})
	const want = `"query": "SELECT 'staging' id", "index": "orders-staging", "time_zone": "Asia/Tokyo", "page_rows": 2, "max_scans": 1`
	whole, err := filepath.Abs("jobs/shop/eu/j.yaml")
	require.NoError(t, err)
	for _, paths := range [][]string{{"."}, {"jobs"}, {"jobs/shop", "jobs/"}, {"jobs/shop/eu/j.yaml", "jobs"}} {
		set := LoadAll(paths...)
		requireJob(t, set, want)
		require.Empty(t, set.Notes, paths)
		require.Equal(t, []string{"jobs/_defaults.yaml", "jobs/shop/_Defaults.JSON"}, set.Files[0].Defaults)
	}
	requireJob(t, LoadAll(whole), want)
	requireJob(t, LoadAll("jobs/_defaults.yaml", "jobs/shop/eu/j.yaml"), want)
	t.Chdir("jobs/shop/eu")
	alone := Loader{}.Load("j.yaml")
	requireJob(t, alone, want)
	require.Equal(t, []string{"Taking defaults from ../../_defaults.yaml.", "Taking defaults from ../_Defaults.JSON."}, alone.Notes)
}

func TestDefaultsAboveTheGivenFolderAreLeftOutAndNamed(t *testing.T) {
	saveTree(t, map[string]string{"_defaults.yaml": "page_rows: 1", "jobs/j.yaml": leastYAML})
	set := LoadAll("jobs")
	requireJob(t, set, "")
	require.Equal(t, []string{"_defaults.yaml"}, set.LeftOut)
	require.Len(t, set.Notes, 1)
	require.Contains(t, set.Notes[0], "warning: _defaults.yaml is left out")

	require.NoError(t, os.Chmod(".", 0o700|fs.ModeSticky))
	requireJob(t, LoadAll("jobs/j.yaml"), "")
	requireJob(t, LoadAll("."), `"page_rows": 1`)
}

func TestDefaultsAreNeverAJob(t *testing.T) {
	saveTree(t, map[string]string{"_defaults.yaml": leastYAML})
	require.Equal(t, Set{}, LoadAll("."))
	_, err := Load("_defaults.yaml")
	require.ErrorContains(t, err, "_defaults.yaml: holds defaults, and is not a job")

	saveFile(t, "_defaults.yml", "")
	saveFile(t, "j.yaml", leastYAML)
	requireFindings(t, LoadAll(".").Mistakes, "_defaults.yml: the folder also has its defaults in _defaults.yaml")
}

func TestAMistakeInDefaultsIsReportedThereAndOnce(t *testing.T) {
	const faulty = "shedule: '@daily'\nTime-Zone: Berlin\ncursor:\n  lookback: soon\npipeline: p\nquery: |\n  SELECT 1\n  FROM (t\n"
	for _, text := range []string{faulty, "\ufeff" + strings.ReplaceAll(faulty, "\n", "\r\n")} {
		saveTree(t, map[string]string{
			"_defaults.yaml": text,
			"a.yaml":         "key: a\nindex: a\ncursor: {column: a}",
			"b.yaml":         "key: a\nindex: b\ncursor: {column: [a]}\nmerge: true",
		})
		findings := LoadAll(".").Mistakes
		requireFindings(t, findings, "_defaults.yaml:1: shedule: is not a field", "_defaults.yaml:2: time_zone:",
			"_defaults.yaml:4: cursor.lookback:", "_defaults.yaml:8: query: has a (", "_defaults.yaml:5: pipeline: cannot go with merge",
			"b.yaml:3: cursor.column: must be text")
		require.ErrorContains(t, findings[4], "(for the job in b.yaml)")
	}
	for text, want := range map[string]string{
		"a: 1\n\tb: 2":  "_defaults.yaml:2: YAML is indented with spaces",
		"- a":           "_defaults.yaml: defaults are an object",
		"\nvars: [a]":   "_defaults.yaml:2: vars: must be an object",
		"vars:\n  env:": "_defaults.yaml:2: vars.env: has no value; give it one with --var env=VALUE",
		"\nname: same":  `_defaults.yaml:2: name: "same" is also the name of the job in a.yaml`,
	} {
		saveTree(t, map[string]string{"_defaults.yaml": text, "a.yaml": leastYAML, "b.yaml": leastYAML})
		require.Equal(t, 1, strings.Count(LoadAll(".").Mistakes.Err().Error(), want), "%s: %v", text, LoadAll(".").Mistakes.Err())
	}
}
