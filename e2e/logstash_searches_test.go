package e2e

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
)

// logstashJob imports a pipeline that was saved as NAME.yml, and returns the file of its one job.
func (e *env) logstashJob(name, statement, filters, output string) string {
	e.t.Helper()
	text := fmt.Sprintf(`input { jdbc { jdbc_connection_string => "jdbc:trino://trino.example.invalid:8080" statement => "%s" } }
		filter { %s } output { elasticsearch { document_id => "%%{id}" %s } }`, statement, filters, output)
	report := e.CLI(0, "import", "logstash", e.File(name+".yml", text), "--out", name, "--json").Stdout()
	return name + "/" + decodeJSON[struct{ Jobs []struct{ File string } }](e.t, []byte(report)).Jobs[0].File
}

func TestImportedJobsGiveTheIndicesThatLogstashDid(t *testing.T) {
	onBothServers(t, func(t *testing.T, e *env) {
		e.Worker()
		run := func(name string, test func(*testing.T, *env)) {
			t.Run(name, func(t *testing.T) {
				own := e.With(t)
				own.Name = e.Name + "_" + name
				own.Index = own.Name
				test(t, own)
			})
		}

		run("searches", func(t *testing.T, e *env) {
			const statement = `SELECT id, title, 2 AS a, 3 AS a, lon, 48.1 AS lat, MAP(ARRAY['colour'], ARRAY[colour]) AS traits
				FROM (VALUES (1, 'Trail Shoes', 11.5, 'Dark Red'), (2, 'Table', 2.5, 'Blue')) t(id, title, lon, colour)`
			const filters = `mutate { add_field => { "at" => ["%{lon}", "%{lat}"] "[made][by]" => "%{title} Ltd" } } mutate { convert => { "at" => "float" } }`
			e.Sync(e.logstashJob(e.Name, statement, filters, "index => "+e.Index))
			for _, query := range []string{
				`{"match":{"title":"shoes"}}`, `{"term":{"title.keyword":"Trail Shoes"}}`,
				`{"match":{"traits.colour":"red"}}`, `{"term":{"traits.colour.keyword":"Dark Red"}}`, `{"match":{"made.by":"trail"}}`,
				`{"range":{"at":{"gt":9,"lt":20}}}`,
			} {
				require.Equal(t, []string{"1"}, e.Found(e.Index, `{"query":`+query+`}`), query)
			}
			require.Equal(t, `[3,[11.5,48.1]]`, encodeJSON(t, []any{e.Docs()["1"]["a"], e.Docs()["1"]["at"]}))
		})

		run("deletes", func(t *testing.T, e *env) {
			const filters = `if [gone] { mutate { add_field => { "[@metadata][action]" => "delete" } } }
				else { mutate { add_field => { "[@metadata][action]" => "index" } remove_field => ["gone", "@timestamp", "@version"] } }`
			log := e.MemoryTable(numbered(20, "id AS seq", "false AS gone"))
			job := e.logstashJob(e.Name, "SELECT id, seq, gone FROM "+log.Name+" WHERE seq > :sql_last_value", filters, `action => "%{[@metadata][action]}" index => `+e.Index)
			e.Sync(job)
			log.Set(numbered(20, "id AS seq", "false AS gone") + " UNION ALL VALUES (7, 21, true)")
			require.Equal(t, 1, e.Sync(job).Deleted)
			e.RequireIndexEquals(numbered(20, "id AS seq") + " WHERE id <> 7")
		})

		run("tenants", func(t *testing.T, e *env) {
			// Logstash has written one of the indices, and two tenants have a row with the id 1.
			e.Search("PUT", e.Name+"-acme/_doc/1?refresh", `{"id":1,"tenant":"acme","title":"old"}`)
			const statement = "SELECT * FROM (VALUES (1, 'acme', 'Red Shoes'), (1, 'globex', 'Blue Shoes'), (2, 'globex', 'Table')) t(id, tenant, title)"
			result := e.Sync(e.logstashJob(e.Name, statement, "", `index => "`+e.Name+`-%{tenant}"`))
			require.Equal(t, tally{Rows: 3, Written: 3}, result.tally)
			require.Equal(t, []string{"1"}, e.Found(e.Name+"-acme", `{"query":{"match":{"title":"red"}}}`))
			require.Equal(t, []string{"1"}, e.Found(e.Name+"-globex", `{"query":{"match":{"title":"blue"}}}`))
			require.Equal(t, []string{"1", "1", "2"}, e.Found(e.Name+"-*", `{}`))
		})
	})
}
