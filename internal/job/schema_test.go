package job

import (
	"bytes"
	"encoding/json/v2"
	"os"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"trino2es/internal/tree"
)

// accepter returns a function that says whether a schema accepts some YAML.
func accepter(t *testing.T, s *Schema) func(yaml string) bool {
	text, err := json.Marshal(s)
	require.NoError(t, err)
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	require.NoError(t, err)
	compiler := jsonschema.NewCompiler()
	require.NoError(t, compiler.AddResource("job.json", document))
	schema, err := compiler.Compile("job.json")
	require.NoError(t, err, "it is a schema by the draft's own")
	return func(yaml string) bool {
		roots, err := tree.ParseYAML(yaml)
		require.NoError(t, err)
		value, err := tree.Value(roots[0])
		require.NoError(t, err)
		return schema.Validate(value) == nil
	}
}

func TestThePartialSchemaTakesDefaultsAndTheJobsOverThem(t *testing.T) {
	accepts := accepter(t, PartialSchema())
	for yaml, valid := range map[string]bool{
		fullYAML: true,
		"vars: {env: null}\ncursor: {lookback: 5m}":                   true,
		"schedule: null\nmerge: null\nid: {logstash: {method: null}}": true,
		"logstash: {rename: {a: null}}\nmax_scans: ${n}":              true,
		"shedule: '@daily'":     false,
		"max_scans: 257":        false,
		"lookups: [{topic: a}]": false,
	} {
		assert.Equal(t, valid, accepts(yaml), yaml)
	}
}

func TestTheSchemaAndTheParserAgree(t *testing.T) {
	accepts := accepter(t, FileSchema())
	example, err := os.ReadFile("../../examples/orders.yaml")
	require.NoError(t, err)
	t.Chdir(t.TempDir())
	saveFile(t, "a.sql", "SELECT 1")
	for yaml, valid := range map[string]bool{
		leastYAML: true, fullYAML: true, string(example): true,
		"query_file: a.sql\nkey: [a, b]\nindex: a\n":                                             true,
		"query: SELECT 1\nindex: a\nid: {logstash: {source: a, method: MD5, jdk: 21}}\n":         true,
		"query: SELECT 1\nkey: a\nindex: a-{month}\nalias: a\nmax_indices: 9\n":                  true,
		leastYAML + "deleted_when: gone\ncompare_all_every: always\n":                            true,
		leastYAML + "lookups: [{topic: a, column: b, into: c, format: json}]\nmax_scans: 256\n":  true,
		leastYAML + "logstash: {rename: {a: b}, remove_field: ['@version']}\nmax_deletes: 10%\n": true,

		leastYAML + "vars: {n: 5, b: true, f: json}\nmax_scans: ${n}\nmerge: ${b}\n" +
			"lookups: [{topic: 'a-${f}', column: b, into: c, format: '${f}'}]": true,

		leastYAML + "vars: {a: [b]}\n":                                          false,
		leastYAML + "vars: {1a: b}\n":                                           false,
		"query: SELECT 1\nkey: a\n":                                             false,
		"query: SELECT 1\nindex: a\nid: {template: '{a}'}\n":                    false,
		"key: a\nindex: a\n":                                                    false,
		leastYAML + "query_file: a.sql\n":                                       false,
		leastYAML + "shedule: '@daily'\n":                                       false,
		leastYAML + "cursor: {lookback: 5m}\n":                                  false,
		leastYAML + "cursor: {column: a, field: b}\n":                           false,
		leastYAML + "max_scans: 257\n":                                          false,
		leastYAML + "page_rows: -1\n":                                           false,
		leastYAML + "merge: maybe\n":                                            false,
		leastYAML + "mappings: [a]\n":                                           false,
		leastYAML + "id: {}\n":                                                  false,
		leastYAML + "id: {logstash: {source: a, method: UUID}}\n":               false,
		leastYAML + "id: {logstash: {source: a, key_env: HOME}}\n":              false,
		leastYAML + "lookups: [{topic: a, column: b}]\n":                        false,
		leastYAML + "lookups: [{topic: a, column: b, into: c, format: xml}]\n":  false,
		leastYAML + "lookups: [{topic: a b, column: b, into: c, format: json}]": false,
		leastYAML + "logstash: {rename: {a: [b]}}\n":                            false,
	} {
		assert.Equal(t, valid, accepts(yaml), "the schema, of\n%s", yaml)
		assert.Equal(t, valid, load(t, "j.yaml", yaml) == nil, "the parser, of\n%s", yaml)
	}
}

func TestEveryFieldHasAHint(t *testing.T) {
	var visit func(path string, s *Schema)
	visit = func(path string, s *Schema) {
		if s.Items != nil {
			visit(path, s.Items)
		}
		for name, field := range s.Properties {
			assert.NotEmpty(t, field.Description, "add %s to hints.go", below(path, name))
			visit(below(path, name), field)
		}
	}
	visit("", FileSchema())
}
