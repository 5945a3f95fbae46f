package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"
)

// logstashRecipe reads everything and writes everything, under 32-bit ids.
func logstashRecipe(statementFile, index string) string {
	return fmt.Sprintf(`input {
  jdbc {
    jdbc_driver_class => "io.trino.jdbc.TrinoDriver"
    jdbc_connection_string => "jdbc:trino://trino.example.invalid:443/memory/default"
    jdbc_user => "etl"
    jdbc_password => "${TRINO_PASSWORD}"
    statement_filepath => %q
    schedule => "0 0 1 1 *"
    record_last_run => false
  }
}
filter {
  mutate { remove_field => ["@version", "@timestamp"] }
  fingerprint {
    method => "MURMUR3"
    source => ["protocol_slug", "chain", "on_date"]
    concatenate_sources => true
    target => "[@metadata][fingerprint]"
  }
}
output {
  elasticsearch {
    cloud_id => "${ES_CLOUD_ID}"
    cloud_auth => "${ES_CLOUD_AUTH}"
    index => %q
    document_id => "%%{[@metadata][fingerprint]}"
  }
}`, statementFile, index)
}

func logstashRows(rows ...string) string {
	return "SELECT * FROM (VALUES " + strings.Join(rows, ", ") + ") t(protocol_slug, chain, on_date)"
}

// logstashVector is a row of Trino literals, a fingerprint filter's options, and the id that the plugin gave.
type logstashVector struct {
	Name, ID    string
	Columns     map[string]string
	Fingerprint object
}

func logstashVectors(t *testing.T) (vectors []logstashVector) {
	text, err := os.ReadFile("../internal/logstash/testdata/ids.jsonl")
	require.NoError(t, err)
	for line := range strings.Lines(string(text)) {
		vectors = append(vectors, decodeJSON[logstashVector](t, []byte(line)))
	}
	require.Greater(t, len(vectors), 50)
	return vectors
}

// logstashRecipeRows returns the rows and ids of the vectors that have the recipe's filter and columns.
func logstashRecipeRows(t *testing.T) (rows, ids []string) {
	for _, v := range logstashVectors(t) {
		if c := v.Columns; strings.HasPrefix(v.Name, "seed_") && len(c) == 3 && strings.Contains(c["on_date"], "DATE") && !slices.Contains(ids, v.ID) {
			rows, ids = append(rows, fmt.Sprintf("(%s, %s, %s)", c["protocol_slug"], c["chain"], c["on_date"])), append(ids, v.ID)
		}
	}
	require.Greater(t, len(ids), 9)
	return rows, ids
}

// logstashFill leaves documents in Index as Logstash would have, with a mapping that the server guessed.
func (e *env) logstashFill(ids ...string) {
	e.t.Helper()
	var bulk strings.Builder
	for _, id := range ids {
		fmt.Fprintf(&bulk, `{"index":{"_id":%q}}`+"\n"+`{"protocol_slug":"old","chain":"old","on_date":"2022-11-19T00:00:00.000Z"}`+"\n", id)
	}
	e.Search("POST", e.Index+"/_bulk?refresh", bulk.String())
}

// logstashImport imports the recipe over a query, and returns the job's file.
func (e *env) logstashImport(query string, flags ...string) string {
	e.t.Helper()
	e.File("recipe.sql", query)
	e.CLI(0, append([]string{"import", "logstash", e.File("recipe.conf", logstashRecipe("recipe.sql", e.Index)), "--out", "jobs", "--force"}, flags...)...)
	return "jobs/" + e.Index + ".yaml"
}

func TestEveryLogstashVectorKeepsItsIDThroughAnImport(t *testing.T) {
	e := newEnv(t)
	vectors := logstashVectors(t)
	for i, v := range vectors {
		var columns, options []string
		for name, literal := range v.Columns {
			columns = append(columns, literal+" AS "+name)
		}
		for name, value := range v.Fingerprint {
			options = append(options, name+" => "+encodeJSON(t, value))
		}
		query := "SELECT " + strings.Join(columns, ", ")
		if i%2 == 0 {
			query = "SELECT * FROM (" + query + ")"
		}
		e.File(fmt.Sprintf("conf/%02d.conf", i), fmt.Sprintf(`
			input { jdbc { jdbc_connection_string => "jdbc:trino://trino.example.invalid:8080" statement_filepath => %q } }
			filter { mutate { remove_field => ["@version", "@timestamp"] } fingerprint { %s } }
			output { elasticsearch { index => "%s_%d" document_id => "%%{fingerprint}" } }`,
			e.File(v.Name+".sql", query), strings.Join(options, " "), e.Name, i))
	}
	jobs := e.logstashImportWithKey("conf", "pebble")
	require.Len(t, jobs, len(vectors))
	for i, v := range vectors {
		report := decodeJSON[struct{ Sample struct{ ID string } }](t, []byte(e.CLI(0, "check", jobs[i], "--json").Stdout()))
		require.Equal(t, v.ID, report.Sample.ID, v.Name)
	}
}

// logstashImportWithKey sets the variable that the import names for an HMAC key, and returns the jobs' files.
func (e *env) logstashImportWithKey(path, key string) (files []string) {
	e.t.Helper()
	imported := decodeJSON[struct{ Jobs, Variables []struct{ Name, File string } }](e.t, []byte(e.CLI(0, "import", "logstash", path, "--out", "jobs", "--json").Stdout()))
	e.Setenv(imported.Variables[len(imported.Variables)-1].Name, key)
	for _, job := range imported.Jobs {
		files = append(files, "jobs/"+job.File)
	}
	return files
}

// logstashApplyAndTrigger applies the imported folder, and makes the named jobs' schedules tick now.
func (e *env) logstashApplyAndTrigger(jobs ...string) {
	e.t.Helper()
	var handles []client.ScheduleHandle
	for _, job := range jobs {
		handle := e.Temporal().ScheduleClient().GetHandle(e.t.Context(), "trino2es-"+job)
		e.t.Cleanup(func() { _ = handle.Delete(context.Background()) }) // it is absent if apply failed
		handles = append(handles, handle)
	}
	e.CLI(0, "apply", "jobs")
	for _, handle := range handles {
		require.NoError(e.t, handle.Trigger(e.t.Context(), client.ScheduleTriggerOptions{}))
	}
}

func TestLogstashInputsThatShareAnIndexAndATickBothRun(t *testing.T) {
	e := newEnv(t)
	const input = `jdbc { jdbc_connection_string => "jdbc:trino://trino.example.invalid:8080" statement => "SELECT 1 AS id" schedule => "0 0 1 1 *" type => %q }`
	text := fmt.Sprintf(`input { `+input+input+` } output { elasticsearch { index => %q document_id => "%%{type}-%%{id}" } }`, "a", "b", e.Index)
	e.CLI(0, "import", "logstash", e.File("a.conf", text), "--out", "jobs")
	e.Worker()
	e.logstashApplyAndTrigger(e.Index+"-a", e.Index+"-b")
	e.Eventually("both jobs' documents", func() bool { return e.Count() == 2 })
	require.Equal(t, "b", e.Docs()["b-1"]["type"])
}

func TestImportedPipelinesTakeOverLogstashsIndices(t *testing.T) {
	e := newEnv(t)
	rows, ids := logstashRecipeRows(t)
	view := strings.TrimPrefix(e.View(logstashRows(rows...)).Name, "memory.default.")
	var list string
	var pipelines []*env
	for i, columns := range []string{"*", "protocol_slug, chain, on_date"} {
		p := e.With(t)
		p.Index = fmt.Sprint(e.Name, "_", i)
		p.logstashFill(ids...)
		e.File(p.Index+".sql", "SELECT "+columns+" FROM "+view)
		list += fmt.Sprintf("- pipeline.id: %s\n  path.config: %s\n", p.Index, e.File(p.Index+".conf", logstashRecipe(p.Index+".sql", p.Index)))
		pipelines = append(pipelines, p)
	}
	report := e.CLI(0, "import", "logstash", e.File("pipelines.yml", list), "--out", "jobs").Stdout()
	require.Contains(t, report, `export ELASTICSEARCH_CLOUD_AUTH="${ES_CLOUD_AUTH}"`)

	e.Worker()
	e.logstashApplyAndTrigger(pipelines[0].Index, pipelines[1].Index)
	for _, p := range pipelines {
		var first runResult
		e.Eventually("the schedule's run", func() bool { return p.WorkflowStatus() != 0 })
		require.NoError(t, e.Temporal().GetWorkflow(t.Context(), p.WorkflowID(), "").Get(t.Context(), &first))
		require.Equal(t, tally{Rows: len(ids), Written: len(ids)}, first.tally)
		docs, writes := p.Docs(), p.Writes()
		require.Len(t, docs, len(ids))
		require.Equal(t, object{"protocol_slug": "otter-swap", "chain": "Ethereum", "on_date": "2022-11-19T00:00:00.000Z"}, docs["2423717372"])

		require.Equal(t, tally{Rows: len(ids), Unchanged: len(ids)}, p.Sync("jobs/"+p.Index+".yaml").tally)
		require.Equal(t, writes, p.Writes())
	}
}

func TestLogstashCollisionIsReportedAndWideIDsEndIt(t *testing.T) {
	e := newEnv(t)
	query := logstashRows("('p169', 'Ethereum', '2022-02-01')", "('p204', 'Ethereum', '2022-03-18')")
	job := e.logstashImport(query)
	e.Worker()
	first := e.Run(3, "run", job)
	require.Equal(t, tally{Rows: 2, Written: 1, Rejected: 1}, first.tally)
	for _, want := range []string{"2641452616", "p169", "p204"} {
		require.Contains(t, fmt.Sprint(first.Samples), want)
	}
	require.Equal(t, tally{Rows: 2, Unchanged: 1, Rejected: 1}, e.Run(3, "run", job).tally)
	require.Equal(t, 1, e.Writes(), "the two rows do not overwrite each other")

	wide := e.Job(query, object{"key": []string{"protocol_slug", "chain", "on_date"}, "logstash": object{}})
	require.Equal(t, 2, e.Run(0, "backfill", wide, "--rebuild", "--yes").Written)
	require.Equal(t, 2, e.Count())
}

func TestIDsThatWouldDoubleLogstashsIndexAreRefused(t *testing.T) {
	e := newEnv(t)
	query := logstashRows("('otter-swap', 'Ethereum', DATE '2022-11-19')")
	e.logstashFill("307208438")
	e.Worker()
	for _, command := range []string{"check", "run"} {
		require.Contains(t, e.CLI(2, command, e.logstashImport(query)).Output(), "`jvm_time_zone: Asia/Shanghai`")
	}
	require.Equal(t, 1, e.Count())

	right := e.CLI(0, "check", e.logstashImport(query, "--jvm-time-zone", "Asia/Shanghai")).Output()
	require.Contains(t, right, "the ids match: 1 of 1")
	require.Contains(t, right, "the expected loss is")
	require.Contains(t, e.CLI(0, "check", e.logstashImport(strings.Replace(query, "otter", "kelp", 1))).Output(), "only 0 of 1")
	require.Equal(t, tally{Rows: 1, Written: 1}, e.Sync(e.logstashImport(query, "--jvm-time-zone", "Asia/Shanghai")).tally)
	require.Equal(t, 1, e.Count())
}

func TestLogstashsOwnFieldsCauseNoRewrites(t *testing.T) {
	e := newEnv(t)
	e.File("a.conf", fmt.Sprintf(`input { jdbc { jdbc_connection_string => "jdbc:presto://trino.example.invalid:8080" statement => "SELECT 1 AS ID" } }
		filter { fingerprint { source => "id" key => "pebble" target => "[@metadata][f]" } }
		output { elasticsearch { index => %q document_id => "%%{[@metadata][f]}" } }`, e.Index))
	job := e.logstashImportWithKey("a.conf", "pebble")[0]
	e.Worker()
	e.Sync(job)
	doc := e.Docs()["f4d3ff802d070c2f156ec5c0718a4f4594b0be76"]
	require.Regexp(t, `^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z$`, doc["@timestamp"])
	require.Equal(t, object{"id": json.Number("1"), "@version": "1", "@timestamp": doc["@timestamp"]}, doc)
	require.Zero(t, e.Sync(job).Written)
	require.Zero(t, e.Run(0, "verify", job).Different)
}

func TestImportSaysWhatNeedsAPerson(t *testing.T) {
	e := newEnv(t)
	e.File("a.sql", "SELECT * FROM t")
	recipe := logstashRecipe("a.sql", "things")
	report := e.CLI(3, "import", "logstash", e.File("a.conf", recipe+"\nfilter { ruby { code => 'x' } }"), "--out", "jobs").Stdout()
	require.Contains(t, report, "a.conf:29:10: the ruby filter is not carried over")
	require.FileExists(t, e.Dir+"/jobs/things.yaml.draft")
	require.Contains(t, e.CLI(2, "import", "logstash", e.File("b.conf", recipe+"}"), "--out", "jobs").Stderr(), "b.conf:28:2: this } closes nothing")
	e.CLI(2, "import", "logstash", "a.conf", "--out", "jobs", "--jvm-time-zone", "Mars/Olympus")
}
