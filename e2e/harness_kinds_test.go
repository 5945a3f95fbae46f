//go:build lake

package e2e

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"
)

// requireNames checks the column name of a table, in the order of its ids.
func (e *env) requireNames(table, expected string) {
	e.t.Helper()
	require.Equal(e.t, expected, e.SQLf("SELECT array_join(array_agg(name ORDER BY id), '') AS names FROM %s", table)[0]["names"])
}

func TestLakeHarnessChangesDeltaTables(t *testing.T) {
	e := newEnv(t)
	row := func(values string) string { return "SELECT * FROM (VALUES " + values + ") t(id, name, day)" }
	d := e.DeltaTable(row("(1, 'a', 1), (2, 'b', 2)"), deltaLayout{PartitionBy: []string{"day"}})
	require.Equal(t, 1, d.SetProperties(changeFeed))
	appended := d.Append(row("(3, 'c', 2)"))
	d.Update("name", "'x'", "id = 1")
	d.Delete("id = 2")
	e.requireNames(d.Name, "xc")
	d.Restore(appended)
	d.Optimize()
	d.Vacuum()
	e.requireNames(d.Name, "abc")
	d.Overwrite("day = 2", row("(4, 'd', 2)"))
	e.requireNames(d.Name, "ad")
	d.Remake(row("(5, 'e', 1)"))
	e.requireNames(d.Name, "e")
}

func TestLakeHarnessChangesHiveAndPostgresTables(t *testing.T) {
	e := newEnv(t)
	const rows = "AS SELECT * FROM (VALUES (1, 'a', 1), (2, 'b', 2)) t(id, name, day)"
	h := e.HiveTable("WITH (partitioned_by = ARRAY['day']) " + rows)
	h.Overwrite("VALUES (3, 'c', 2)")
	e.requireNames(h.Cached, "ac")
	content, err := os.ReadFile(h.Files("day = 2")[0])
	require.NoError(t, err)
	h.ReplaceFile(h.Files("day = 1")[0], content)
	e.requireNames(h.Name, "cc")
	require.DirExists(t, h.Folder)

	p := e.PostgresTable(rows)
	e.SQLf("UPDATE %s SET name = 'x' WHERE id = 1", p)
	e.requireNames(p, "xb")
}
