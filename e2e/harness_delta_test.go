//go:build lake

package e2e

import (
	"os"
	"sync"

	"github.com/stretchr/testify/require"

	"trino2es/e2e/writers"
)

var deltaWriter = sync.OnceValues(func() (*writers.Delta, error) { return writers.StartDelta("writers/deltalake") })

// deltaTable is a table that deltalake writes and Trino reads. Rows are given as Trino queries, and conditions and
// expressions in deltalake's SQL. Each change returns the table's version after it.
type deltaTable struct {
	env          *env
	Name, Folder string
	layout       deltaLayout
}

// deltaLayout is how a Delta table is made.
type deltaLayout struct {
	PartitionBy []string
	Properties  map[string]string
}

// changeFeed are the properties that turn it on.
var changeFeed = map[string]string{"delta.enableChangeDataFeed": "true"}

// deltaRows are rows for the writer.
type deltaRows struct {
	columns []writers.Column
	data    [][]any
}

// DeltaTable creates a table of a query's rows. Its version is 0.
func (e *env) DeltaTable(query string, layout deltaLayout) *deltaTable {
	e.t.Helper()
	return e.deltaTableOf(e.deltaRows(query), layout)
}

func (e *env) deltaTableOf(rows deltaRows, layout deltaLayout) *deltaTable {
	e.t.Helper()
	d := &deltaTable{env: e, Folder: e.t.TempDir(), layout: layout}
	d.Name = e.lakeName("delta")
	d.create(rows)
	d.register()
	return d
}

func (e *env) deltaRows(query string) deltaRows {
	e.t.Helper()
	columns, data := e.result(query)
	return deltaRows{columns, data}
}

func (d *deltaTable) create(rows deltaRows) {
	d.env.t.Helper()
	d.run("write(rows, partition_by=args[0] or None, configuration=args[1])", rows, d.layout.PartitionBy, d.layout.Properties)
}

func (d *deltaTable) register() {
	d.env.t.Helper()
	d.env.SQLf("CALL delta.system.register_table('e2e', '%s', 'file://%s')", lastPart(d.Name), d.Folder)
}

func (d *deltaTable) run(statement string, rows deltaRows, args ...any) int {
	t := d.env.t
	t.Helper()
	writer, err := deltaWriter()
	require.NoError(t, err)
	version, err := writer.Run(writers.Command{
		Folder: d.Folder, Statement: statement, Args: args, Columns: rows.columns, Rows: []byte(encodeJSON(t, rows.data)),
	})
	require.NoError(t, err)
	return version
}

// Do runs a Python statement, which writers/delta_writer.py describes.
func (d *deltaTable) Do(statement string, args ...any) int {
	d.env.t.Helper()
	return d.run(statement, deltaRows{}, args...)
}

// DoWith is Do with a query's rows as `rows`.
func (d *deltaTable) DoWith(query, statement string, args ...any) int {
	d.env.t.Helper()
	return d.run(statement, d.env.deltaRows(query), args...)
}

func (d *deltaTable) Append(query string) int { return d.DoWith(query, "write(rows, mode='append')") }

// Overwrite replaces the rows that meet a condition, or with "" all of them.
func (d *deltaTable) Overwrite(condition, query string) int {
	return d.DoWith(query, "write(rows, mode='overwrite', predicate=args[0] or None)", condition)
}

func (d *deltaTable) Update(column, expression, condition string) int {
	return d.Do("table().update({args[0]: args[1]}, predicate=args[2])", column, expression, condition)
}

func (d *deltaTable) Delete(condition string) int { return d.Do("table().delete(args[0])", condition) }

func (d *deltaTable) Optimize() int { return d.Do("table().optimize.compact()") }

// Vacuum removes every data file that the current version does not need.
func (d *deltaTable) Vacuum() int {
	return d.Do("table().vacuum(retention_hours=0, dry_run=False, enforce_retention_duration=False, full=True)")
}

func (d *deltaTable) Restore(version int) int { return d.Do("table().restore(args[0])", version) }

func (d *deltaTable) SetProperties(properties map[string]string) int {
	return d.Do("table().alter.set_table_properties(args[0])", properties)
}

// Remake drops the table and makes it again in the same folder, so that its versions start over.
func (d *deltaTable) Remake(query string) {
	d.env.t.Helper()
	d.remake(d.env.deltaRows(query))
}

func (d *deltaTable) remake(rows deltaRows) {
	d.env.t.Helper()
	d.env.SQL("DROP TABLE " + d.Name)
	require.NoError(d.env.t, os.RemoveAll(d.Folder))
	d.create(rows)
	d.register()
}
