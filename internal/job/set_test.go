package job

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// requireFindings compares the beginning of each finding.
func requireFindings(t *testing.T, findings Findings, want ...string) {
	t.Helper()
	require.Len(t, findings, len(want), "%v", findings.Err())
	for i, finding := range findings {
		require.True(t, strings.HasPrefix(finding.Error(), want[i]), "got %v\nwant %s", finding, want[i])
	}
}

func TestEveryMistakeOfAFileIsFoundOnceHoweverItIsSaved(t *testing.T) {
	t.Chdir(t.TempDir())
	const faulty = `query: |
  SELECT id
  FROM (t
key: [id]
indx: orders
time_zone: Berlin
schedule: 61 * * * *
cursor:
  colum: day
  lookback: soon
merge: maybe
max_scans: 300
page_rows: many
latest_by: ID
lookups:
  - {topic: a, column: b, into: c}
  - {topic: a b, column: [b], into: c, format: xml}
logstash: {jdk: 5, version: 6, shape: 1}
deleted_when: (gone
compare_all_every: daily
MAX_SCANS: 2
alias: All
`
	for _, text := range []string{faulty, "\ufeff" + strings.ReplaceAll(faulty, "\n", "\r\n"), strings.ReplaceAll(faulty, ": ", ":\t")} {
		requireFindings(t, LoadAll(saveFile(t, "j.yaml", text)).Mistakes,
			"j.yaml:3: query: has a (", `j.yaml:5: indx: is not a field (did you mean "index"?)`, "j.yaml:6: time_zone:", "j.yaml:7: schedule:",
			"j.yaml:9: cursor.colum: is not a field", "j.yaml:10: cursor.lookback:", "j.yaml:11: merge: must be true or false",
			"j.yaml:13: page_rows: must be a whole number", "j.yaml:14: latest_by: ID is part of the key",
			"j.yaml:17: lookups.1.column: must be text", "j.yaml:17: lookups.1.topic:", "j.yaml:17: lookups.1.format:", "j.yaml:17: lookups.1.into:",
			"j.yaml:18: logstash.shape: is not a field", "j.yaml:18: logstash.version:", "j.yaml:18: logstash.jdk:",
			"j.yaml:19: deleted_when: has a (", "j.yaml:20: compare_all_every:", "j.yaml:21: max_scans: is given twice", "j.yaml:22: alias:")
	}
}

func TestWhatCannotBeReadIsNotAlsoMissing(t *testing.T) {
	t.Chdir(t.TempDir())
	for text, want := range map[string]string{
		"- a\n": "j.yaml: a job is an object",
		"query_file: none.sql\nkey: a\nindex: a\n": "j.yaml:1: query_file: none.sql cannot be read",
		"Query: [a]\nkey: a\nindex: a\n":           "j.yaml:1: Query: must be text",
		leastYAML + "name: 5\n":                    "j.yaml:4: name: must be text",
		leastYAML + "id: {templat: a}\n":           "j.yaml:4: id.templat: is not a field",
	} {
		requireFindings(t, LoadAll(saveFile(t, "j.yaml", text)).Mistakes, want)
	}
}

func TestAMistakeInAnyPlaceOfJSONHidesNoOther(t *testing.T) {
	t.Chdir(t.TempDir())
	const faulty = `{ "first" : {"a": 1, "a": 2} ,
		"query": "SELECT 1", "index": "a", "key": [ "a", {"b": []} ],
		"cursor": [ {"column": "a"} ],
		"id": { "only:,": [] },
		"lookups": [ 5, [ 6 ], {"topic": {"a": "}"}, "column": 7, "into": "c"} ],
		"settings": {"a": {"b": 1, "b": 2}},
		"logstash": {"rename": {"a": [], "b": 1}, "json": true},
		"merge": {}, "merge": true,
		"page_rows": [1], "max_deletes": {"a": 1}, "max_scans": 300,
		"last": null
	}`
	requireFindings(t, LoadAll(saveFile(t, "j.json", faulty)).Mistakes,
		"j.json:1: first: is not a field", "j.json:2: key: must be a name", "j.json:3: cursor: must be an object",
		"j.json:4: id.only:,: is not a field", "j.json:4: id: needs either",
		"j.json:5: lookups.0: must be an object", "j.json:5: lookups.1: must be an object",
		"j.json:5: lookups.2.topic: must be text", "j.json:5: lookups.2.column: must be text",
		"j.json:6: settings.a.b: is given twice",
		"j.json:7: logstash.rename.a: must be text", "j.json:7: logstash.rename.b: must be text", "j.json:7: logstash.json: must be a name",
		"j.json:8: merge: must be true or false", "j.json:8: merge: is given twice",
		"j.json:9: page_rows: must be a whole number", "j.json:9: max_deletes: must be a number", "j.json:9: max_scans: must be between",
		"j.json:10: last: is not a field")
}

func TestAFileOfMistakesIsCutShort(t *testing.T) {
	t.Chdir(t.TempDir())
	findings := LoadAll(saveFile(t, "j.yaml", leastYAML+series(5000, "field%d: 1", "\n"))).Mistakes
	require.Len(t, findings, maxMistakes+1)
	require.EqualError(t, findings[maxMistakes], "j.yaml: has more mistakes than these 100")
}

func TestMistakesBetweenFiles(t *testing.T) {
	const a, b = "query: SELECT 1 a\nkey: a\n", "query: SELECT 2 a\nkey: a\n"
	for name, c := range map[string]struct {
		first, second string
		want          []string
	}{
		"one name":                {a + "index: x\nname: b", b + "index: y", []string{`b.yaml: name: "b" is also the name of the job in a.yaml`}},
		"a shared index":          {a + "index: x", b + "index: x", nil},
		"the first deletes":       {a + "index: x\ndelete_missing: true", b + "index: x", []string{"b.yaml:3: index: x is also written by the job in a.yaml"}},
		"the second deletes":      {a + "index: x\nelasticsearch: default", b + "index: x\ndelete_missing: true", []string{"b.yaml:3: index: x is also written"}},
		"soft deletes":            {a + "index: x\ndeleted_when: gone", b + "index: x", []string{"b.yaml:3: index: x is also written"}},
		"another cluster":         {a + "index: x\ndelete_missing: true", a + "index: x\nelasticsearch: eu", nil},
		"a copy of the file":      {a + "index: x", a + "index: x", []string{"b.yaml:3: index: x gets the same rows from the job in a.yaml"}},
		"the dead letters' index": {a + "index: x-rejects", b + "index: x", []string{"a.yaml:3: index: x-rejects is where the job in b.yaml keeps"}},
		"one pattern":             {a + "index: x-{a}\ndelete_missing: true", b + "index: x-{b}", []string{"b.yaml:3: index: x-{b} is also written"}},
		"a stray brace":           {a + "index: x-{a", b + "index: y-{{a", []string{"a.yaml:3: index: has a stray {"}},
		"one alias for both":      {a + "index: x-{a}\nalias: z", b + "index: y\nalias: z", nil},
		"an alias and an index":   {a + "index: x-{a}\nalias: x", b + "index: x", []string{"a.yaml:4: alias: x is the index of the job in b.yaml"}},
		"beside other mistakes": {a + "index: x\nmerge: maybe", b + "index: x\ndelete_missing: true",
			[]string{"a.yaml:4: merge:", "b.yaml:3: index: x is also written"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Chdir(t.TempDir())
			saveFile(t, "a.yaml", c.first)
			saveFile(t, "b.yaml", c.second)
			set := LoadAll(".")
			requireFindings(t, append(set.Mistakes, set.Hazards()...), c.want...)
		})
	}
}

func TestAFolderFromAKubernetesConfigMap(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	require.NoError(t, os.Mkdir("..data", 0o700))
	require.NoError(t, os.Symlink(saveFile(t, "..data/a.yaml", leastYAML), "a.yaml"))
	set := LoadAll(dir, "a.yaml")
	require.Empty(t, set.Mistakes)
	require.Len(t, set.Files, 1)

	require.ErrorContains(t, LoadAll(filepath.Join(dir, "absent")).Mistakes.Err(), "absent: cannot be read")
}
