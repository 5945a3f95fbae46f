package job

import (
	"encoding/json/v2"
	"flag"
	"fmt"
	"maps"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"trino2es/internal/tree"
)

func loadWith(vars map[string]string, paths ...string) Set {
	return Loader{Vars: vars}.LoadAll(paths...)
}

func TestVarsAreFilledIn(t *testing.T) {
	for name, c := range map[string]struct {
		defaults, job string
		given         map[string]string
		want          string
	}{
		"none declared":    {"", "deleted_when: a = '${env}${1}'", nil, `"deleted_when": "a = '${env}${1}'"`},
		"only declared":    {"vars: {env: a}", "catalog: $${env}${1}${other}$env${ env }", nil, `"catalog": "$a${1}${other}$env${ env }"`},
		"in one pass":      {"vars: {a: '${b}', b: x, d: $}", "catalog: ${a}${d}{b}", nil, `"catalog": "${b}${b}"`},
		"the job's own":    {"vars: {a: 1, b: 2}\ncatalog: ${a}${b}", "Vars: {b: 3}", nil, `"catalog": "13"`},
		"--var over both":  {"vars: {a: 1, b: null}", "vars: {a: 2}\ncatalog: ${a}${b}", map[string]string{"a": "x=y", "b": ""}, `"catalog": "x=y"`},
		"all unset":        {"vars: {a: 1}", "vars: null\ncatalog: ${a}", nil, `"catalog": "${a}"`},
		"the name":         {"vars: {env: a}", "name: j-${env}", nil, `"name": "j-a"`},
		"as it is written": {"vars: {a: 007, b: 8.10, c: 0x1F, d: 2024-01-02, e: True, f: 1_000}", "catalog: ${a} ${b} ${c} ${d} ${e} ${f}", nil, `"catalog": "007 8.10 0x1F 2024-01-02 True 1_000"`},
		"an alias":         {"", "settings: {a: &n 010}\nvars: {n: *n}\ncatalog: ${n}", nil, `"settings": {"a": 10}, "catalog": "010"`},
		"numbers and booleans": {"vars: {n: 5, b: false}", "page_rows: ${n}00\ndelete_missing: ${b}\nmax_deletes: ${n}%\nsettings: {number_of_shards: '${n}'}", nil,
			`"page_rows": 500, "delete_missing": false, "max_deletes": "5%", "settings": {"number_of_shards": "5"}`},
		"lists, and the names in a mapping": {"vars: {l: de}\nmappings: {properties: {t_de: {type: text}}}",
			"expect: ['t_${l} > 0']\nmappings:\n  properties:\n    t_${l}: {analyzer: '${l}'}", nil,
			`"expect": ["t_de > 0"], "mappings": {"properties": {"t_de": {"type": "text", "analyzer": "de"}}}`},
	} {
		t.Run(name, func(t *testing.T) {
			saveTree(t, map[string]string{"_defaults.yaml": c.defaults, "j.yaml": leastYAML + c.job})
			requireJob(t, loadWith(c.given, "."), c.want)
		})
	}
}

func TestMistakesWithVars(t *testing.T) {
	t.Chdir(t.TempDir())
	saveFile(t, "q.sql", "SELECT ${a}\nFROM (t")
	for text, want := range map[string]string{
		leastYAML + "vars: {1: a}":                                                                      "j.yaml:4: vars.1: will not do as a name",
		leastYAML + "vars:\n  a: [b]":                                                                   "j.yaml:5: vars.a: must be text",
		leastYAML + "vars: {}\nVARS: {}":                                                                "j.yaml:5: vars: is given twice",
		leastYAML + "var: {a: b}":                                                                       `j.yaml:4: var: is not a field (did you mean "vars"?)`,
		leastYAML + "vars: {a: many}\npage_rows: ${a}":                                                  "j.yaml:5: page_rows: must be a whole number",
		leastYAML + "vars: {a: '{column: b}'}\ncursor: ${a}":                                            "j.yaml:5: cursor: must be an object",
		leastYAML + "vars: {a: merge}\n${a}: true":                                                      "j.yaml:5: ${a}: is not a field",
		leastYAML + "vars: {a: b}\nmappings: {b: 1, '${a}': 2}":                                         "j.yaml:5: mappings.b: is given twice",
		leastYAML + "vars: {" + series(1001, "a%d: 1", ",") + "}":                                       "j.yaml:4: vars: has 1001 entries",
		"vars: {a: \"1,\\n2,\\n3\"}\nkey: a\nindex: a\nquery: |\n  SELECT ${a}\n  FROM (t\n  WHERE b\n": "j.yaml:6: query: has a (",
		"vars: {a: \"1,\\n2,\\n3\"}\nkey: a\nindex: a\nquery_file: q.sql":                               "q.sql:2: query: has a (",
	} {
		requireFindings(t, LoadAll(saveFile(t, "j.yaml", text)).Mistakes, want)
	}
	require.ErrorContains(t, load(t, "j.yaml", "vars: {a: b}\nkey: [${a}]"), "put values that contain ${...} in quotes")
	_, err := FromJSON([]byte(jobJSON("vars", `{"a": "b"}`)))
	require.ErrorContains(t, err, "vars: is filled in by the command line")
}

func TestEachGivenVarMustBeDeclaredByOneOfTheJobs(t *testing.T) {
	saveTree(t, map[string]string{"a.yaml": leastYAML + "vars: {env: a, idle: b}\ncatalog: ${env}${evn}", "b.yaml": leastYAML + "catalog: ${env}"})
	set := loadWith(map[string]string{"env": "prod"}, ".")
	require.Empty(t, set.Mistakes)
	require.Equal(t, []string{"prod${evn}", "${env}"}, []string{set.Files[0].Job.Catalog, set.Files[1].Job.Catalog})
	require.Equal(t, Vars{"env": {"prod", true}}, set.Files[0].Vars)
	require.Equal(t, []string{`warning: a.yaml: ${evn} is not among the job's vars, and stays as it is (did you mean "env"?)`}, set.Notes)
	require.Contains(t, loadWith(map[string]string{"env": "${idle}"}, "a.yaml").Notes[1], "vars are not filled into vars")
	saveFile(t, "c.yml", leastYAML+"vars: {group: '${group}'}\ncatalog: ${group}${1}${region}")
	require.Equal(t, []string{"warning: c.yml: ${region} is not among the job's vars, and stays as it is"}, LoadAll("c.yml").Notes)

	requireFindings(t, loadWith(map[string]string{"env": "prod"}, "b.yaml").Mistakes, `--var: no job that was given declares "env"`)
	requireFindings(t, loadWith(map[string]string{"ENV": "prod"}, ".").Mistakes,
		`--var: no job that was given declares "ENV" in its vars (did you mean "env"?)`)
}

func TestVarsCannotMakeAHugeJob(t *testing.T) {
	t.Chdir(t.TempDir())
	head := "key: a\nindex: a\nvars: {a: " + strings.Repeat("x", 400_000) + "}\n"
	many := strings.Repeat("${a}", 100_000)
	saveFile(t, "many.sql", "SELECT "+many)
	for text, refusal := range map[string]string{
		"query: SELECT " + many:                  "j.yaml: gets more text from its vars than the limit of 1048576 bytes",
		"query_file: many.sql":                   "j.yaml:4: query_file: gets more text from its vars than the limit",
		"query: SELECT ${a}${a}":                 "j.yaml:4: query: is 800007 bytes",
		"query: SELECT 1\nmappings: {'${a}': 1}": "has a name of 400000 bytes",
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		err := load(t, "j.yaml", head+text)
		runtime.ReadMemStats(&after)
		require.ErrorContains(t, err, refusal)
		require.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(64<<20), "the whole text would take 40 GB")
	}
	escaped := map[string]string{"a": strings.Repeat("\x01", 400_000)}
	saveFile(t, "one.sql", "SELECT '${a}'")
	require.ErrorContains(t, loadWith(escaped, saveFile(t, "j.yaml", head+"query_file: one.sql")).Mistakes.Err(), "bytes of JSON; the limit is")
}

var trickyText = rapid.Custom(func(t *rapid.T) string {
	pieces := strings.Split("${a}|${b}|${|}|$|{|\n|\nmerge: true|: |, |- |#|\"|'|\\|\\u0041|&x |*x|!!int |null|true|007|[|]|\t|\x00|\x1b|é|\u2028|a| |---|<<", "|")
	return strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 6).Draw(t, "pieces"), "")
})

func TestAValueStaysTextWhateverItHolds(t *testing.T) {
	require.NoError(t, flag.Set("rapid.seed", "1"))
	t.Chdir(t.TempDir())
	saveFile(t, "j.yaml", leastYAML+"vars: {a: 1, b: 2}\ncatalog: ${a}\nschema: |-\n  <${b}${a}>\nmappings: {_meta: {'k${a}': ['${b}']}}")
	rapid.Check(t, func(t *rapid.T) {
		a, b := trickyText.Draw(t, "a"), trickyText.Draw(t, "b")
		set := loadWith(map[string]string{"a": a, "b": b}, "j.yaml")
		require.NoError(t, set.Mistakes.Err())
		mappings, err := json.Marshal(map[string]any{"_meta": map[string][]string{"k" + a: {b}}})
		require.NoError(t, err)
		want := Job{Name: "j", Query: "SELECT 1 id", Key: Names{"id"}, Index: "orders", Catalog: a, Schema: "<" + b + a + ">", Mappings: mappings}
		require.Equal(t, want, set.Files[0].Job)

		shown, err := tree.ToYAML("", want)
		require.NoError(t, err)
		require.NoError(t, os.WriteFile("shown.yaml", shown, 0o600))
		again, err := Load("shown.yaml")
		require.NoError(t, err, "%s", shown)
		require.Equal(t, want, again.Job, "the finished job reads back as itself:\n%s", shown)
	})
}

// Each single value goes to one of three files, and those beneath it may have another value for the same field.
func TestAJobIsTheSameHoweverItIsDividedAmongItsFiles(t *testing.T) {
	require.NoError(t, flag.Set("rapid.seed", "1"))
	saveTree(t, map[string]string{"whole/j.yaml": fullYAML, "a/b/j.yaml": ""})
	whole, err := Load("whole/j.yaml")
	require.NoError(t, err)
	var fields map[string]any
	require.NoError(t, json.Unmarshal([]byte(jsonOf(t, whole.Job)), &fields))
	paths := []string{"a/_defaults.yaml", "a/b/_defaults.yaml", "a/b/j.yaml"}

	rapid.Check(t, func(t *rapid.T) {
		given := map[string]string{}
		declared := map[string]any{}
		var divide func(object map[string]any) [3]map[string]any
		divide = func(object map[string]any) [3]map[string]any {
			parts := [3]map[string]any{{}, {}, {}}
			for _, name := range slices.Sorted(maps.Keys(object)) {
				value := object[name]
				if inner, isObject := value.(map[string]any); isObject {
					for i, part := range divide(inner) {
						parts[i][name] = part
					}
					continue
				}
				if _, isList := value.([]any); !isList && rapid.Bool().Draw(t, "by a var") {
					v := fmt.Sprint("v", len(given))
					given[v] = fmt.Sprint(value)
					declared[v] = "wrong"
					value = "${" + v + "}"
				}
				at := rapid.IntRange(0, 2).Draw(t, name)
				parts[at][name] = value
				if at > 0 && name != "type" && rapid.Bool().Draw(t, "over another") {
					parts[rapid.IntRange(0, at-1).Draw(t, "beneath")][name] = []string{"wrong"}
				}
			}
			return parts
		}
		parts := divide(fields)
		parts[rapid.IntRange(0, 2).Draw(t, "vars")]["vars"] = declared
		for i, part := range parts {
			text, err := tree.ToYAML("", part)
			require.NoError(t, err)
			require.NoError(t, os.WriteFile(paths[i], text, 0o600))
		}
		for _, path := range []string{"a", "a/b/j.yaml"} {
			set := loadWith(given, path)
			require.NoError(t, set.Mistakes.Err())
			require.JSONEq(t, jsonOf(t, whole.Job), jsonOf(t, set.Files[0].Job))
		}
	})
}
