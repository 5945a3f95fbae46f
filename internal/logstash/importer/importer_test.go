package importer

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"trino2es/internal/config"
	"trino2es/internal/job"
)

var everything = statement("SELECT * FROM t")

func TestAConfigAsPeopleWriteItGivesTheSameJob(t *testing.T) {
	clean := oneFlow(statement("SELECT a, b\nFROM t"), `mutate { remove_field => ["@version", "@timestamp"] }
		fingerprint { source => ["a", "b"] concatenate_sources => true target => "[@metadata][f]" }`, `index => "from_env" document_id => "%{[@metadata][f]}"`)
	want := importText(t, clean, Options{}).only(t)

	files := map[string]string{
		"10-input.conf":  "\ufeff# 输入\r\ninput {\r\n\tjdbc { " + localURL + "\r\n\t'statement' => '\r\n\t\tSELECT a, b\r\n\t\tFROM t;\r\n\t' } }",
		"20-filter.conf": `filter { mutate { remove_field => "@version" "remove_field" => ['@timestamp'] } } # 过滤`,
		"21-filter.conf": `filter{fingerprint{source=>a source=>b concatenate_sources=>"true" method=>"${METHOD:SHA1}" target=>"[@metadata][f]"}}`,
		"30-output.conf": `output { stdout { codec => rubydebug } elasticsearch { index => "${INDEX:other}${EMPTY:x}" document_id => "%{[@metadata][f]}" } }`,
	}
	assert.Equal(t, want, importPath(t, writeFiles(t, files), Options{}).only(t))
}

func TestPipelinesYMLFindsFilesCopiedOffTheirMachine(t *testing.T) {
	folder := writeFiles(t, map[string]string{
		"config/pipelines.yml": `
- pipeline.id: first
  path.config: "/nowhere/logstash/pipeline/{in,out}*.conf"
  pipeline.workers: 1
- pipeline: {id: second}
  config.support_escapes: true
  config.string: |
    ` + strings.ReplaceAll(oneFlow(statement(`SELECT \"id\" FROM u`), "", `index => b document_id => "%{id}"`), "\n", " "),
		"pipeline/in.conf":  `input { jdbc { jdbc_connection_string => "jdbc:trino://127.0.0.1:8080/hive/shop" statement_filepath => "C:\logstash\sql\a.sql" } }`,
		"pipeline/out.conf": `output { elasticsearch { ` + byID + `} }`,
		"sql/a.sql":         "\ufeffSELECT *\r\nFROM t WHERE a = '${KEPT}'\r\n",
	})
	o := importPath(t, filepath.Join(folder, "config"), Options{})
	require.Empty(t, o.Problems)
	require.Len(t, o.jobs, 2)
	first, second := o.jobs[0], o.jobs[1]
	assert.Equal(t, []string{"first", "hive", "shop", "", "SELECT *\nFROM t WHERE a = '${KEPT}'\n"}, []string{first.Name, first.Catalog, first.Schema, first.Trino, first.Query})
	assert.Equal(t, []string{"second", "SELECT \"id\" FROM u\n"}, []string{second.Name, second.Query})
	assert.Equal(t, `TRINO_URL="http://127.0.0.1:8080" ELASTICSEARCH_URL="http://127.0.0.1:9200"`, o.variables())
	assert.Contains(t, o.text, "left out: pipeline.workers")
}

func TestAFolderOfWholePipelinesIsNotCrossed(t *testing.T) {
	o := importPath(t, writeFiles(t, map[string]string{"a.conf": oneFlow(everything, "", byID), "b.conf": oneFlow(everything, "", byID)}), Options{})
	require.Len(t, o.jobs, 2)
	assert.Equal(t, []string{"things", "things-2"}, []string{o.jobs[0].Name, o.jobs[1].Name})
	assert.Contains(t, o.text, "each file is a whole pipeline")
}

func TestOutputOptionsCarryOver(t *testing.T) {
	folder := writeFiles(t, map[string]string{
		"a.conf":   oneFlow(everything, "", byID+`action => update doc_as_upsert => "true" routing => "%{tenant}" template => "t.json"`),
		"b.conf":   oneFlow(everything, "", byID+`pipeline => "geo" template => "old.json"`),
		"t.json":   `{"index_patterns":["t*"],"template":{"settings":{"number_of_shards":2},"mappings":{"dynamic_templates":[{"own":{}}],"properties":{"no":{"type":"text"}}}}}`,
		"old.json": `{"template":"t*","mappings":{"_doc":{"dynamic":"false"}}}`,
	})
	o := importPath(t, folder, Options{})
	require.Empty(t, o.Problems)
	assert.True(t, o.jobs[0].Merge)
	assert.Equal(t, "tenant", o.jobs[0].Routing)
	assert.JSONEq(t, fmt.Sprintf(`{"properties":{"no":{"type":"text"}},"dynamic_templates":[{"own":{}},%s,%s]}`, serverDefaults[0], serverDefaults[1]), string(o.jobs[0].Mappings))
	assert.JSONEq(t, `{"number_of_shards":2}`, string(o.jobs[0].Settings))
	assert.Equal(t, "geo", o.jobs[1].Pipeline)
	assert.JSONEq(t, `{"dynamic":"false"}`, string(o.jobs[1].Mappings))
}

func TestAnEmptyTemplateIsReported(t *testing.T) {
	o := importPath(t, writeFiles(t, map[string]string{"a.conf": oneFlow(everything, "", byID+`template => "t.json"`), "t.json": ""}), Options{})
	require.Contains(t, fmt.Sprint(o.Problems), "the template is not a JSON object")
}

func TestConnectionsBecomeVariablesAndNoSecretIsWritten(t *testing.T) {
	for _, c := range []struct{ input, output, want string }{
		{`"jdbc:trino://h:443/c" jdbc_user => etl jdbc_password => "${PW}"`, `cloud_id => "${ID}" cloud_auth => "u:hunter2"`,
			`TRINO_URL="https://h:443" TRINO_USER="etl" TRINO_PASSWORD="${PW}" ELASTICSEARCH_CLOUD_ID="${ID}" ELASTICSEARCH_CLOUD_AUTH=...`},
		{`"${URL}"`, `hosts => ["b", "https://u:hunter2@a:1/es"] ssl => true cacert => "/ca.pem"`,
			`TRINO_URL="https://h:443" TRINO_PASSWORD=... TRINO_USER="u" ELASTICSEARCH_URL="https://a:1/es,https://b:9200" ELASTICSEARCH_USER="u" ELASTICSEARCH_PASSWORD=... ELASTICSEARCH_CA_FILE="/ca.pem"`},
		{`"jdbc:trino://${HOST}:1?SSL=true&accessToken=hunter2&sessionProperties=a:1;b:2" jdbc_user => "$(x)"`, `api_key => "${KEY:hunter2}"`,
			`TRINO_URL="https://${HOST}:1" TRINO_USER="\$(x)" TRINO_TOKEN=... TRINO_SESSION="a=1,b=2" ELASTICSEARCH_URL="http://127.0.0.1:9200" ELASTICSEARCH_API_KEY=...`},
	} {
		text := oneFlow(everything, `fingerprint { source => id key => hunter2 target => "[@metadata][f]" }`, `index => i document_id => "%{[@metadata][f]}" `+c.output)
		o := importText(t, strings.Replace(text, localURL, "jdbc_connection_string => "+c.input, 1), Options{})
		assert.Equal(t, "TRINO2ES_SECRET_I_KEY", o.only(t).ID.Logstash.KeyEnv)
		assert.Equal(t, c.want+" TRINO2ES_SECRET_I_KEY=...", o.variables())
		assert.NotContains(t, o.text, "hunter2")
	}
}

func TestTwoClustersBecomeNamedConnections(t *testing.T) {
	o := importText(t, oneFlow(everything, "", byID+`hosts => a user => u password => hunter2 } elasticsearch { hosts => b index => other document_id => "%{id}"`), Options{})
	require.Empty(t, o.Problems)
	assert.NotContains(t, o.text, "hunter2")
	assert.Contains(t, o.variables(), "ELASTICSEARCH_1_PASSWORD=... TRINO2ES_CONFIG=")
	t.Setenv("ELASTICSEARCH_1_PASSWORD", "given")
	file, err := config.Load(filepath.Join(o.folder, ConnectionsFile))
	require.NoError(t, err)
	for i, want := range [][]string{{"http://a:9200", "given"}, {"http://b:9200", ""}} {
		c, err := file.Elasticsearch(o.jobs[i].Elasticsearch)
		require.NoError(t, err)
		assert.Equal(t, want, []string{c.URLs[0], c.Password})
	}
}

func TestWhatCannotBeCarriedOverMakesADraftAndNamesItsLine(t *testing.T) {
	hashed := `index => i document_id => "%{fingerprint}"`
	for _, c := range []struct {
		text string
		line int
		want string
	}{
		{oneFlow(everything, `ruby { code => "x" }`, byID), 3, "write its logic as SQL"},
		{oneFlow(everything, `grok { match => { a => b } }`, byID), 3, "regexp_extract"},
		{oneFlow(everything, `mutate { gsub => [a, b, c] }`, byID), 3, "option gsub is not carried over"},
		{oneFlow(everything, `json { source => a }`, byID), 3, "no target"},
		{oneFlow(everything, `if [a] == [b] { mutate { remove_field => b } }`, byID), 3, "a comparison of two fields"},
		{oneFlow(everything, `if "x" in [a] { drop {} }`, byID), 3, "may be text or an array"},
		{oneFlow(everything, `if [a] =~ /(?m)a.b/ { drop {} }`, byID), 3, "Trino may read in another way"},
		{oneFlow(everything, `if [a] == 1 { mutate { remove_field => b } }`, byID), 4, "removes from some rows"},
		{oneFlow(everything, `if [a] == 1 { mutate { replace => { b => x } } }`, byID), 4, "whose type a condition decides"},
		{oneFlow(everything, `if [a] { mutate { lowercase => id } }`, byID), 4, "id, which a condition decides"},
		{oneFlow(everything, `if [a] { drop { percentage => 5 } }`, byID), 3, "by chance"},
		{oneFlow(everything, `if [a] { mutate { add_field => { "[@metadata][a]" => delete } } }`, byID+`action => "%{[@metadata][a]}"`), 4, "some rows get no action"},
		{oneFlow(everything, `mutate { convert => { a => integer } } json { source => a target => b }`, byID), 3, "is not text"},
		{oneFlow(statement("SELECT id, id AS _id FROM t"), "", byID), 4, `"_id" is reserved`},
		{oneFlow(statement("SELECT *, lower(a) AS a FROM t"), "", byID), 2, "two columns called a"},
		{oneFlow(statement("SELECT t.*, t.id FROM t JOIN u ON true"), "", byID), 2, "two columns called id"},
		{oneFlow(statement("SELECT * FROM t JOIN u ON t.id = u.id"), "", byID), 2, "two columns called id"},
		{oneFlow(statement("SELECT *, a + 1 FROM t"), "", byID), 2, "a + 1 has no name"},
		{oneFlow(everything, `mutate { remove_field => "[a][b]" }`, byID), 3, "inside a column"},
		{oneFlow(everything, `fingerprint { method => UUID }`, hashed), 3, "UUID cannot be reproduced"},
		{oneFlow(everything, `fingerprint { concatenate_all_fields => true }`, hashed), 4, "time of the run"},
		{oneFlow(everything, strings.Repeat(`mutate { replace => { a => "%{a}%{a}" } } `, 99), byID), 4, "past the limit"},
		{oneFlow(everything, "", `index => i`), 4, "no document_id"},
		{oneFlow(everything, "", `index => i document_id => "%{ID}"`), 4, "made from no column"},
		{oneFlow(everything, "", byID+`pipeline => "%{a}"`), 4, "differs from row to row"},
		{oneFlow(everything, "", `index => "i-%{A}" document_id => "%{id}"`), 4, "no such field"},
		{oneFlow(everything, "", `index => "i-%{+YYYY.MM.dd}" document_id => "%{id}"`), 4, "from day to day"},
		{oneFlow(everything, "", `index => "${UNSET}" document_id => "%{id}"`), 4, "${UNSET} has no value"},
		{oneFlow(everything, "", byID+`action => delete`), 4, "delete_missing"},
		{oneFlow(everything, "", byID+`passwrd => hunter2`), 4, `did you mean "password"`},
		{oneFlow(statement("SELECT id, 'é'\nAS\u00a0a FROM t"), "", byID), 2, "line 2 of the statement has the character U+00A0"},
		{oneFlow(statement("DELETE FROM t"), "", byID), 2, "must be a query"},
		{oneFlow(`statement_filepath => "absent.sql"`, "", byID), 2, "no file at absent.sql"},
		{oneFlow(statement(`SELECT \"id\" FROM t`), "", byID), 2, "--support-escapes"},
		{oneFlow(statement("SELECT * FROM t WHERE a BETWEEN :sql_last_value AND now()"), "", byID), 2, "some way other than"},
		{oneFlow(statement("SELECT * FROM t WHERE NOT (a > :sql_last_value)"), "", byID), 2, "some way other than"},
		{oneFlow(statement("SELECT * FROM (SELECT * FROM t WHERE a > :sql_last_value LIMIT 9)"), "", byID), 2, "LIMIT inside"},
		{oneFlow(everything+`schedule => "0 0 L * *"`, "", byID), 2, "last day of a month"},
		{strings.Replace(oneFlow(everything, "", byID), "trino://", "mysql://u:hunter2@", 1), 1, "reads mysql"},
	} {
		o := importText(t, c.text, Options{})
		require.Len(t, o.Problems, 1, c.text)
		assert.Contains(t, o.Problems[0].Message, c.want)
		assert.Equal(t, c.line, o.Problems[0].Line, c.want)
		assert.Empty(t, o.jobs, "apply must not find a job that would write other documents")
		assert.NotContains(t, o.text, "hunter2")
	}
}

func TestAPipelineIsKnownByItsTextWhateverItsEnding(t *testing.T) {
	text := "# orders\n" + oneFlow(everything, "", byID)
	want := importText(t, text, Options{}).only(t)
	folder := writeFiles(t, map[string]string{
		"one/a.yml":         text,
		"one/logstash.yml":  "http.host: 0.0.0.0\n",
		"two/pipelines.yml": text,
		"list.txt":          "# pipelines\n- path.config: one/a.yml\n",
	})
	for _, path := range []string{"one/a.yml", "one", "two/pipelines.yml", "two", "list.txt"} {
		assert.Equal(t, want, importPath(t, filepath.Join(folder, path), Options{}).only(t), path)
	}
	_, err := Import(filepath.Join(folder, "one/logstash.yml"), Options{})
	require.ErrorContains(t, err, "is neither a pipeline, which begins with input {, nor a list of pipelines")
}

func TestWithNoDocumentIDTheReportSaysOnlyWhatIsTrue(t *testing.T) {
	o := importText(t, oneFlow(statement("SELECT * FROM t WHERE id > :sql_last_value"), "", "index => i"), Options{})
	require.Len(t, o.Problems, 1)
	assert.Equal(t, "there is no document_id, so the server made up an id for each document, and no job can find those again; "+freshStart, o.Problems[0].Message)
}

func TestJobsThatCannotShareTheirIndexAreDrafts(t *testing.T) {
	input := "input { jdbc { " + localURL + everything + "} }\n"
	for text, want := range map[string]string{
		input + oneFlow(everything, "", byID+`action => "%{op}"`):                                                          "must have its index to itself",
		input + oneFlow(everything, "", `index => "t-%{a}" document_id => "%{id}"`):                                        "has one owner",
		input + "output { if [a] { elasticsearch { " + byID + "} } else { elasticsearch { " + byID + "pipeline => p } } }": "cannot pass from one job to another",
	} {
		o := importText(t, text, Options{})
		assert.Len(t, o.Jobs, 2)
		assert.Empty(t, o.jobs)
		assert.Contains(t, fmt.Sprint(o.Problems), want)
	}
}

func TestOtherPluginsAreListedAndTheJobStands(t *testing.T) {
	o := importText(t, oneFlow(everything, "", byID)+"\ninput { beats { port => 1 } } output { kafka {} }", Options{})
	assert.Len(t, o.Problems, 2)
	assert.Len(t, o.jobs, 1)
}

func TestAJSONFilterWithNothingToParseDoesNothing(t *testing.T) {
	sql := "SELECT id, a FROM t"
	j := importText(t, oneFlow(statement(sql), `json { source => message remove_field => a }`, byID), Options{}).only(t)
	assert.Equal(t, sql+"\n", j.Query)
}

func TestAnEditedJobIsNotOverwrittenUnasked(t *testing.T) {
	o := importText(t, oneFlow(everything, "", byID), Options{})
	require.NoError(t, o.Write(o.folder, false), "the same content is no loss")
	path := filepath.Join(o.folder, "things.yaml")
	require.NoError(t, os.WriteFile(path, []byte("edited"), 0o600))
	require.ErrorIs(t, o.Write(o.folder, false), fs.ErrExist)
	require.NoError(t, o.Write(o.folder, true))
	_, err := job.Load(path)
	require.NoError(t, err)
}

func TestTheExampleImports(t *testing.T) {
	o := importPath(t, "../../../examples/logstash", Options{})
	assert.Empty(t, o.Problems)
	assert.Len(t, o.jobs, 3)
}

// FuzzImport checks that any configuration gives an error or files, and that a job said to be ready loads.
func FuzzImport(f *testing.F) {
	f.Add(oneFlow(statement("SELECT id, 'a' b FROM t WHERE (id > :sql_last_value - 1) LIMIT 5")+`type => x schedule => "* * * * * * UTC"`,
		`if "a" in [tags] or [type] =~ /x/ { mutate { rename => { b => "[c][d]" } convert => { id => string } add_tag => t } json { source => id target => j } }`, byID))
	f.Add(oneFlow(everything+`parameters => { a => [1] }`, `mutate { add_field => { k => "%{a}" } remove_field => "@timestamp" copy => [a, b] }
		fingerprint { concatenate_all_fields => true key => k }`, `hosts => "u:p@h" index => i document_id => "%{fingerprint}" routing => "%{k}"`))
	f.Add(oneFlow(statement("SELECT id, a, a, count(*), split(a, ',') s FROM t"), `if [a] == 1 or ![s] { mutate { add_field => { op => delete } add_tag => t } }
		else if [a] in ["x", 2] { drop {} } else { mutate { replace => { op => index } convert => { s => float } } }`, `index => "i-%{a}" document_id => "%{id}" action => "%{op}"`))
	f.Fuzz(func(t *testing.T, text string) {
		if strings.Contains(text, "filepath") || strings.Contains(text, "template") {
			return // these would read files that the test did not make
		}
		path := filepath.Join(writeFiles(t, map[string]string{"a.conf": text}), "a.conf")
		if _, err := Import(path, Options{LookupEnv: environment}); err == nil {
			o := importPath(t, path, Options{})
			require.True(t, len(o.jobs) == len(o.Jobs) || len(o.Problems) > 0)
		}
	})
}

// Unset, it would delete what a statement over the last few days has passed.
func TestAnImportedJobKeepsTheDocumentsOfRowsThatAreGone(t *testing.T) {
	j := importText(t, oneFlow(everything, "", byID), Options{}).only(t)
	assert.Equal(t, new(false), j.DeleteMissing)
}
