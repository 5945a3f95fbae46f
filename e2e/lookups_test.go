package e2e

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// ownedRows gives each of the owners o0 to o9 a tenth of the rows.
func ownedRows(rows int, more ...string) string {
	return numbered(rows, append(more, "'o' || CAST(id % 10 AS varchar) AS owner")...)
}

func addressFrom(topic kafkaTopic) object {
	return object{"lookups": []object{{"topic": topic.Name, "column": "owner", "into": "address"}}}
}

// addresses counts Index's documents by their address. Those without the field are left out.
func (e *env) addresses() map[any]int {
	e.t.Helper()
	counts := map[any]int{}
	for _, doc := range e.Docs() {
		if address, ok := doc["address"]; ok {
			counts[address]++
		}
	}
	return counts
}

func TestLookupsRewriteOnlyTheDocumentsOfAChangedEntry(t *testing.T) {
	onBothServers(t, func(t *testing.T, e *env) {
		topic := e.Topic("o1", "Oslo", "o2", "Rome", "o3", "", "o4", "Bern")
		e.Worker()
		job := e.Job(ownedRows(200), addressFrom(topic), hashPages(200, 2))
		require.Equal(t, tally{Rows: 200, Written: 200}, e.Sync(job).tally)
		require.Equal(t, map[any]int{"Oslo": 20, "Rome": 20, "": 20, "Bern": 20}, e.addresses())

		// One entry changes, one goes, one comes, and one is written again as it was.
		topic.Put("o1", "Lima", "o5", "Kyiv", "o4", "Bern")
		topic.Delete("o2")
		require.Equal(t, tally{Rows: 200, Written: 60, Unchanged: 140}, e.Sync(job).tally)
		require.Equal(t, map[any]int{"Lima": 20, "": 20, "Bern": 20, "Kyiv": 20}, e.addresses())

		topic.Put("nobody's", "Riga")
		quiet := e.Sync(job)
		require.Equal(t, tally{Rows: 200, Unchanged: 200}, quiet.tally)
		require.Equal(t, quiet.Pages, quiet.PagesSkipped)
		require.Equal(t, 260, e.Writes())
	})
}

func TestLookupsReachRowsBehindTheCursor(t *testing.T) {
	e := newEnv(t)
	topic := e.Topic("o1", "Oslo")
	e.Worker()
	job := e.Job(ownedRows(100), addressFrom(topic), object{"cursor": object{"column": "id"}, "page_by": "id", "page_rows": 50})
	e.Sync(job)

	topic.Put("o1", "Lima")
	require.Equal(t, 10, e.Sync(job).Written)
	require.Equal(t, map[any]int{"Lima": 10}, e.addresses())
	require.Zero(t, e.Sync(job).Written)
}

func TestLookupsWithMergeAndDeletes(t *testing.T) {
	e := newEnv(t)
	topic := e.Topic("o1", "Oslo", "o9", "Rome")
	e.Worker()
	fields := object{"merge": true, "delete_missing": true, "max_deletes": 1}
	e.Sync(e.Job(ownedRows(9), addressFrom(topic), fields))

	// The last row leaves together with its entry, so that neither side's fingerprints count it.
	topic.Delete("o9")
	topic.Delete("o1")
	require.Equal(t, tally{Rows: 8, Written: 1, Unchanged: 7, Deleted: 1}, e.Sync(e.Job(ownedRows(8), addressFrom(topic), fields)).tally)
	require.Equal(t, map[any]int{nil: 8}, e.addresses())
}

func TestVerifyKnowsLookups(t *testing.T) {
	e := newEnv(t)
	topic := e.Topic("o1", "Oslo", "o2", "Rome")
	e.Worker()
	job := e.Job(ownedRows(20), addressFrom(topic), plainIDs)
	e.Sync(job)

	topic.Delete("o1")
	e.Search("POST", e.Index+"/_update/2", `{"doc":{"address":"by hand"}}`)
	require.Equal(t, 3, e.Run(3, "verify", job).Different)
	require.Equal(t, 3, e.Run(0, "verify", job, "--repair").Written)
	require.Equal(t, map[any]int{"Rome": 2}, e.addresses())
}

func TestLookupsOfJSONByAnyColumn(t *testing.T) {
	e := newEnv(t)
	details := e.Topic("1", "{\n \"n\": 9007199254740993\n}", "2", "{not JSON")
	days := e.Topic("2020-07-09", `"quoted"`, "", "empty", "null", "null")
	e.Worker()
	job := e.Job("SELECT * FROM (VALUES (1, DATE '2020-07-09'), (2, NULL), (3, NULL)) t(id, day)", plainIDs, object{"lookups": []object{
		{"topic": details.Name, "column": "id", "into": "details", "format": "json"},
		{"topic": days.Name, "column": "day", "into": "note"},
	}})
	require.Equal(t, tally{Rows: 3, Written: 2, Rejected: 1}, e.Run(3, "run", job).tally)
	require.Equal(t, map[string]object{
		"1": {"id": json.Number("1"), "day": "2020-07-09", "details": object{"n": json.Number("9007199254740993")}, "note": `"quoted"`},
		"3": {"id": json.Number("3"), "day": nil},
	}, e.Docs())
	require.Contains(t, e.DeadLetters()[0].Reason, "is not JSON")

	details.Put("2", `{"n": 2}`)
	require.Equal(t, tally{Rows: 3, Written: 1, Unchanged: 2}, e.Sync(job).tally)
}

func TestRunFailsWithTheBrokerDown(t *testing.T) {
	e := newEnv(t)
	topic := e.Topic("o1", "Oslo")
	broker := e.ProxyTCP("KAFKA_BROKERS", kafkaBrokers)
	first := e.Worker()
	e.Sync(e.Job(ownedRows(10), addressFrom(topic)))

	// The first worker has learnt the broker's own address. The next has only its copy on disk.
	first.Kill()
	broker.Cut()
	e.Worker()
	job := e.Job(ownedRows(20), addressFrom(topic), oneAttempt)
	require.Contains(t, e.Run(1, "run", job).Error, "Kafka at 127.0.0.1")
	require.Equal(t, 10, e.Writes())

	broker.Restore()
	e.Sync(job)
	require.Equal(t, map[any]int{"Oslo": 2}, e.addresses())
}

func TestRunFailsWithoutItsTopic(t *testing.T) {
	e := newEnv(t)
	job := e.Job(ownedRows(10), addressFrom(kafkaTopic{Name: e.Name}))
	require.Contains(t, e.Run(1, "run", job, "--with-worker").Error, "has no topic")
	require.Zero(t, e.Count())
}

func TestLookupExampleAndTableCommandsBesideAWorker(t *testing.T) {
	e := newEnv(t)
	topic := e.Topic("1", "Sales desk, Buenos Aires").Name
	example, err := os.ReadFile("../examples/kafka/customers.yaml")
	require.NoError(t, err)
	job := e.File(e.Name+".yaml", strings.NewReplacer("account-managers", topic, "tpch_customers", e.Index).Replace(string(example)))
	e.Worker()
	require.Equal(t, 1500, e.Sync(job).Written)

	e.CLI(0, "table", "put", topic, "7", "Sales desk, Berlin")
	require.Equal(t, "Sales desk, Berlin\n", e.CLI(0, "table", "get", topic, "7").Stdout())
	status := decodeJSON[struct {
		Keys   int
		Copies []object
	}](t, []byte(e.CLI(0, "table", "status", topic, "--json").Stdout()))
	require.Equal(t, 2, status.Keys)
	require.Len(t, status.Copies, 2)
	require.Equal(t, len(e.SQL("SELECT 1 FROM tpch.tiny.customer WHERE nationkey = 7")), e.Sync(job).Written)
}
