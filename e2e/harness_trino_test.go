package e2e

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"

	"github.com/stretchr/testify/require"

	"trino2es/e2e/writers"
)

// SQL runs a statement on Trino and returns its rows by column name. Values are as Trino's
// protocol has them: json.Number, bool, string (also dates and decimals) or nil.
func (e *env) SQL(statement string) (rows []object) {
	e.t.Helper()
	columns, data := e.result(statement)
	for _, values := range data {
		row := object{}
		for i, value := range values {
			row[columns[i].Name] = value
		}
		rows = append(rows, row)
	}
	return rows
}

// result runs a statement, and returns its rows as lists.
func (e *env) result(statement string) (columns []writers.Column, data [][]any) {
	e.t.Helper()
	reply := e.trino(http.MethodPost, "/v1/statement", statement)
	for {
		page := decodeJSON[struct {
			NextURI string
			Columns []writers.Column
			Data    [][]any
			Error   *struct{ Message string }
		}](e.t, reply)
		require.Nil(e.t, page.Error, "running %.500s", statement)
		data = append(data, page.Data...)
		if page.NextURI == "" {
			return page.Columns, data
		}
		reply = e.trino(http.MethodGet, page.NextURI, "")
	}
}

// SQLf is SQL with fmt's verbs.
func (e *env) SQLf(format string, args ...any) []object {
	e.t.Helper()
	return e.SQL(fmt.Sprintf(format, args...))
}

type queryInfo struct {
	ErrorCode  struct{ Name string }
	QueryStats struct{ PhysicalInputPositions, RawInputPositions int }
}

// TrinoQuery returns what Trino knows of a recent query.
func (e *env) TrinoQuery(id string) queryInfo {
	e.t.Helper()
	return decodeJSON[queryInfo](e.t, e.trino(http.MethodGet, "/v1/query/"+id, ""))
}

// overwriting, before an INSERT into a Hive table, makes it replace the partitions that it writes.
const overwriting = "/* overwriting */ "

func (e *env) trino(method, path, body string) []byte {
	e.t.Helper()
	server, err := url.Parse(trinoURL)
	require.NoError(e.t, err)
	user := cmp.Or(server.User.Username(), "e2e")
	server.User = nil
	session := ""
	if strings.Contains(body, "EXECUTE expire_snapshots") {
		session = "iceberg.expire_snapshots_min_retention=0s"
	}
	if strings.HasPrefix(body, overwriting) {
		session = "hive.insert_existing_partitions_behavior=OVERWRITE"
	}
	target, err := server.Parse(path)
	require.NoError(e.t, err)
	status, reply, err := roundTrip(method, target.String(), body, http.Header{"X-Trino-User": {user}, "X-Trino-Time-Zone": {"UTC"}, "X-Trino-Session": {session}})
	require.NoError(e.t, err, "Trino does not answer; run `make up`")
	require.Less(e.t, status, 300, "%s %s: %s", method, path, reply)
	return reply
}

var directClient = &http.Client{Timeout: patience}

func roundTrip(method, target, body string, header http.Header) (status int, reply []byte, err error) {
	request, err := http.NewRequest(method, target, strings.NewReader(body))
	if err != nil {
		return 0, nil, err
	}
	request.Header = header
	response, err := directClient.Do(request)
	if err != nil {
		return 0, nil, err
	}
	defer response.Body.Close()
	reply, err = io.ReadAll(response.Body)
	return response.StatusCode, reply, err
}

var icebergSchema sync.Once

// Table creates an Iceberg table from what follows the name in CREATE TABLE, and returns the name.
func (e *env) Table(definition string) string {
	e.t.Helper()
	icebergSchema.Do(func() { e.SQL("CREATE SCHEMA IF NOT EXISTS iceberg.e2e") })
	name := e.objectName("iceberg.e2e")
	e.SQL("CREATE TABLE " + name + " " + definition)
	e.t.Cleanup(func() { e.SQL("DROP TABLE IF EXISTS " + name) })
	return name
}

// ExpireSnapshots leaves a table only its current snapshot.
func (e *env) ExpireSnapshots(table string) {
	e.t.Helper()
	e.SQLf("ALTER TABLE %s EXECUTE expire_snapshots(retention_threshold => '0s')", table)
}

// RollBack returns a table to a snapshot, by the procedure that Trino 434 has too.
func (e *env) RollBack(table string, snapshot any) {
	e.t.Helper()
	name := strings.Split(table, ".")
	e.SQLf("CALL %s.system.rollback_to_snapshot('%s', '%s', %v)", name[0], name[1], name[2], snapshot)
}

// metadataOf names one of a table's metadata tables.
func metadataOf(table, kind string) string {
	dot := strings.LastIndex(table, ".")
	return fmt.Sprintf(`%s."%s$%s"`, table[:dot], table[dot+1:], kind)
}

// sourceView is a source that can change under a job, at far less cost than an Iceberg table.
// Each change is an edit of a definition, after which no cursor holds.
type sourceView struct {
	env *env
	// Query selects all of the view.
	Query string
	Name  string
}

// View creates a view of a query.
func (e *env) View(query string) sourceView {
	e.t.Helper()
	name := e.objectName("memory.default")
	v := sourceView{e, "SELECT * FROM " + name, name}
	v.Set(query)
	e.t.Cleanup(func() { e.SQL("DROP VIEW IF EXISTS " + name) })
	return v
}

// Set gives the view another query, in one step.
func (v sourceView) Set(query string) {
	v.env.t.Helper()
	v.env.SQL("CREATE OR REPLACE VIEW " + v.Name + " AS " + query)
}

// sourceTable is a source whose rows can change while its definition stays, as a cursor needs. It has no version.
type sourceTable struct {
	env *env
	// Query selects all of the table.
	Query string
	Name  string
}

// MemoryTable creates a table of a query's rows.
func (e *env) MemoryTable(query string) sourceTable {
	e.t.Helper()
	name := e.objectName("memory.default")
	e.SQL("CREATE TABLE " + name + " AS " + query)
	e.t.Cleanup(func() { e.SQL("DROP TABLE IF EXISTS " + name) })
	return sourceTable{e, "SELECT * FROM " + name, name}
}

// Set gives the table another query's rows. No run may read it meanwhile.
func (s sourceTable) Set(query string) {
	s.env.t.Helper()
	s.env.SQL("DROP TABLE " + s.Name)
	s.env.SQL("CREATE TABLE " + s.Name + " AS " + query)
}

func (e *env) objectName(schema string) string {
	e.objects++
	return fmt.Sprintf("%s.%s_%d", schema, e.Name, e.objects)
}

// numbered returns a query of so many rows: id counts from 1, and columns are expressions of it.
func numbered(rows int, columns ...string) string {
	from := fmt.Sprintf("UNNEST(sequence(1, %d)) t(id)", rows)
	if rows > 10_000 { // the most that sequence gives
		from = fmt.Sprintf("(SELECT a * 1000 + b AS id FROM UNNEST(sequence(0, %d)) x(a), UNNEST(sequence(1, 1000)) y(b) WHERE a * 1000 + b <= %d)", rows/1000, rows)
	}
	return "SELECT " + strings.Join(append([]string{"id"}, columns...), ", ") + " FROM " + from
}
