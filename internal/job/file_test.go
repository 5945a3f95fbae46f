package job

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
)

const leastYAML = "query: SELECT 1 id\nkey: id\nindex: orders\n"

const fullYAML = `# Orders, for the search page.
query: |
  SELECT id, day
  FROM orders
key: [id, day]
index: orders
page_by: day
cursor:
  column: day
  lookback: 2d
delete_missing: true
max_deletes: 500
max_rejected: 0
mappings: {properties: {day: {type: date, null_value: 2020-01-01}, 1: {type: long}}}
logstash: {version: 8.10}
`

// saveFile writes a file into a folder that is the test's working directory.
func saveFile(t *testing.T, name, text string) string {
	t.Helper()
	if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return name
}

func TestAJobIsTheSameHoweverItIsSaved(t *testing.T) {
	t.Chdir(t.TempDir())
	want := Job{
		Name: "job", Query: "SELECT id, day\nFROM orders\n", Key: Names{"id", "day"}, Index: "orders", PageBy: "day",
		Cursor: &Cursor{Column: "day", Lookback: "2d"}, DeleteMissing: new(true), MaxDeletes: "500", MaxRejected: new(int64(0)),
		Mappings: jsontext.Value(`{"properties":{"1":{"type":"long"},"day":{"null_value":"2020-01-01","type":"date"}}}`),
		Logstash: &LogstashShape{LogstashRuntime: LogstashRuntime{Version: "8.10"}},
	}
	asJSON, _ := json.Marshal(want)
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(fullYAML)
	saveFile(t, "orders.sql", "\ufeffSELECT id, day\r\nFROM orders\r\n")
	for name, file := range map[string][2]string{
		"clean":            {"job.yaml", fullYAML},
		"Windows":          {"job.YML", "\ufeff" + strings.ReplaceAll(fullYAML, "\n", "\r\n")},
		"UTF-16":           {"job.yaml", utf16},
		"markers":          {"job.yaml", "\n---\n" + fullYAML + "\n\n---\n"},
		"other spellings":  {"job.yaml", strings.NewReplacer("index:", "Index:", "page_by", "pageBy", "delete_missing: true", "delete-missing: Yes", "rejected: 0", `rejected: "0"`).Replace(fullYAML)},
		"capital Version":  {"job.yaml", strings.Replace(fullYAML, "version", "Version", 1)},
		"a leading zero":   {"job.yaml", strings.Replace(fullYAML, "500", "0500", 1)},
		"an anchor":        {"job.yaml", strings.NewReplacer("page_by: day", "page_by: &day day", "column: day", "<<: {column: *day}").Replace(fullYAML)},
		"a query file":     {"job.yaml", strings.Replace(fullYAML, "query: |\n  SELECT id, day\n  FROM orders", "query_file: orders.sql", 1)},
		"JSON":             {"job.json", "\ufeff" + string(asJSON)},
		"JSON called YAML": {"job.yaml", "{\n\t" + string(asJSON[1:])},
	} {
		f, err := Load(saveFile(t, file[0], file[1]))
		if err != nil {
			t.Errorf("%s: %v", name, err)
		} else if diff := cmp.Diff(want, f.Job); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestMistakesNameTheLineAndTheCause(t *testing.T) {
	t.Chdir(t.TempDir())
	aliases := "a0: &a0 [x, x, x, x, x, x, x, x]\n"
	for i := range 12 {
		aliases += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*a%d, ", i), 8))
	}
	saveFile(t, "two.sql", "SELECT 1;\n\nSELECT 2")
	for _, c := range [][2]string{
		{"", "j.yaml: is empty"},
		{"# nothing\n", "j.yaml: is empty"},
		{"- a\n", "a job is an object"},
		{"key: id\nindex: a\n", "query: is missing"},
		{"query: SELECT 1\nindex: a\n", "key: is missing"},
		{"query: SELECT 1\nkey: [a, A]\nindex: a\n", `j.yaml:2: key: names "A" twice`},
		{"query: SELECT 1\nkey: [a, '']\nindex: a\n", "j.yaml:2: key: has an empty name"},
		{"query: SELECT 1\nkey: {a: b}\n", "j.yaml:2: key: must be a name or a list"},
		{"query: SELECT 1\nkey: a\nindex: Orders\n", `j.yaml:3: index: "Orders" must be in lower case`},
		{"query: SELECT 1\nkey: a\nindex: a,b\n", `index: "a,b" has ','`},
		{"query: |\n  SELECT 1\n  FROM (t\n", "j.yaml:3: query: has a ( that is never closed"},
		{"query_file: two.sql\n", "two.sql:3: query: has a second statement"},
		{"query_file: none.sql\n", "j.yaml:1: query_file: none.sql cannot be read"},
		{leastYAML + "query_file: two.sql\n", "j.yaml:4: query_file: cannot go with query"},
		{leastYAML + "shedule: x\n", `j.yaml:4: shedule: is not a field (did you mean "schedule"?)`},
		{leastYAML + "cursor:\n  field: x\n", "j.yaml:5: cursor.field: is not a field; the fields here are column, lookback"},
		{leastYAML + "cursor: day\n", "j.yaml:4: cursor: must be an object"},
		{leastYAML + "index: other\n", `j.yaml:4: this is not YAML: mapping key "index" already defined`},
		{leastYAML + "INDEX: other\n", "index: is given twice"},
		{leastYAML + "cursor:\n\tcolumn: a\n", "j.yaml:5: YAML is indented with spaces"},
		{leastYAML + "schedule: * * * * *\n", "in quotes"},
		{leastYAML + "schedule: @every 5s\n", "in quotes"},
		{leastYAML + "---\n" + leastYAML, "j.yaml:4: a second document"},
		{leastYAML + "delete_missing: maybe\n", "j.yaml:4: delete_missing: must be true or false"},
		{leastYAML + "page_rows: 1.5\n", "j.yaml:4: page_rows: must be a whole number"},
		{leastYAML + "max_rejected: lots\n", "j.yaml:4: max_rejected: must be a whole number"},
		{leastYAML + "max_rejected: 1.000\n", "j.yaml:4: max_rejected: must be a whole number"},
		{"name:\u00a0a\n" + leastYAML, "j.yaml:1: the colon is followed by a no-break space"},
		{leastYAML + "max_scans: 257\n", "j.yaml:4: max_scans: must be between"},
		{leastYAML + "max_deletes: 0.1\n", "j.yaml:4: max_deletes: \"0.1\" is neither a count"},
		{leastYAML + "query_timeout: 30\n", "j.yaml:4: query_timeout: \"30\" is not a duration"},
		{leastYAML + "time_zone: Berlin\n", "j.yaml:4: time_zone:"},
		{leastYAML + "name: 2024\n", "j.yaml:4: name: must be text"},
		{leastYAML + "lookups: {topic: a}\n", "j.yaml:4: lookups: must be a list"},
		{leastYAML + "logstash: {rename: [a]}\n", "j.yaml:4: logstash.rename: must be an object"},
		{leastYAML + "mappings: [a]\n", "j.yaml:4: mappings: must be an object"},
		{leastYAML + "id: {template: '{a'}\n", "j.yaml:4: id.template: has a stray brace"},
		{leastYAML + "id: {template: '{{a}}'}\n", "j.yaml:4: id.template: names no column"},
		{leastYAML + "id: {}\n", "j.yaml:4: id: needs either"},
		{leastYAML + "trino: https://me:hunter2@host\n", "j.yaml:4: trino: must be the name of a connection"},
		{leastYAML + "name: caf\xe9\n", "UTF-8"},
		{leastYAML + "settings: " + strings.Repeat("[", 100) + strings.Repeat("]", 100), "j.yaml:4: is nested deeper"},
		{leastYAML + "pipeline: {{ name }}\n", "j.yaml:4: has a list or an object where a name belongs"},
		{leastYAML + "settings: {a: .inf}\n", "JSON cannot hold"},
		{leastYAML + "lookups:\n- topic: a\n- topik: b\n", "j.yaml:6: lookups.1.topik: is not a field"},
		{"{\"lookups\": [\n{},\n5]}", "j.yaml:3: lookups.1: must be an object"},
		{"\ufeff" + leastYAML + "name: caf\xe9\n", "cannot be read as UTF-8"},
		{aliases, "alias"},
		{"settings: &a [*a]\n", "contains itself"},
		{"{\n\"query\": \"SELECT 1\",\n\"key\": 5\n}", "j.yaml:3: key: must be a name"},
	} {
		_, err := Load(saveFile(t, "j.yaml", c[0]))
		if _, ok := errors.AsType[*Mistake](err); !ok || !strings.Contains(err.Error(), c[1]) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%.200q:\n got %v\nwant %s", c[0], err, c[1])
		}
	}
	if _, err := Load(saveFile(t, "j.json", "{\n\"key\": \"a\",\n}")); err == nil || !strings.Contains(err.Error(), "j.json:2: this is not JSON") {
		t.Errorf("a trailing comma: %v", err)
	}
}

func TestAWorkerReadsNoFileAndGuessesNoName(t *testing.T) {
	for data, field := range map[string]string{
		`{"name":"a","query_file":"a.sql","key":"a","index":"a"}`: "query_file",
		`{"query":"SELECT 1","key":"a","index":"a"}`:              "name",
		`"a.yaml"`: "",
		``:         "",
	} {
		_, err := FromJSON([]byte(data))
		if mistake, ok := errors.AsType[*Mistake](err); !ok || mistake.Field != field {
			t.Errorf("%s: got %v, want a mistake in %q", data, err, field)
		}
	}
}

func TestTextSurvivesAFileAndAPayload(t *testing.T) {
	path := filepath.Join(t.TempDir(), "j.yaml")
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"a", " ", "\n", "\t", `"`, `\`, ": ", " #", "- ", "é", "😀", "null", "yes", "010", "1e3", "2020-01-01", "*", "{", ";", "--", ")"}
	text := func() (s string) {
		for range 1 + random.IntN(4) {
			s += pieces[random.IntN(len(pieces))]
		}
		return s
	}
	for range 300 {
		want := Job{Name: "j", Index: "a", Query: "SELECT '" + text() + "'", Key: Names{"k" + text()}, PageBy: "p" + text(), ID: &ID{Template: "{t}" + strings.ReplaceAll(text(), "{", "{{")}}
		data, _ := yaml.Marshal(map[string]any{"index": "a", "query": want.Query, "key": want.Key, "page_by": want.PageBy, "id": map[string]string{"template": want.ID.Template}})
		f, err := Load(saveFile(t, path, string(data)))
		if err != nil {
			t.Fatalf("%s: %v", data, err)
		}
		payload, _ := json.Marshal(f.Job)
		got, err := FromJSON(payload)
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Fatalf("%s: %v\n%s", data, err, diff)
		}
	}
}

func TestADamagedFileIsAJobOrAMistake(t *testing.T) {
	path := filepath.Join(t.TempDir(), "j.yaml")
	random := rand.New(rand.NewPCG(1, 2))
	const marks = "\n\t :-[]{}&*!|>'\"#%?,~0\x00\xff"
	for range 1000 {
		text := []byte(fullYAML)
		for range 1 + random.IntN(3) {
			text[random.IntN(len(text))] = marks[random.IntN(len(marks))]
		}
		_, err := Load(saveFile(t, path, string(text[:len(text)-random.IntN(2)*random.IntN(len(text))])))
		if _, ok := errors.AsType[*Mistake](err); err != nil && !ok {
			t.Fatalf("%q: %v", text, err)
		}
	}
}
