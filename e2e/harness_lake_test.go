//go:build lake

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/stretchr/testify/require"
)

// Under the build tag lake, every test and every program uses the Trino 434 of `dev/stack up lake postgres`.
func init() { trinoURL = "http://e2e@127.0.0.1:8081" }

var (
	lakeSchemasMu sync.Mutex
	lakeSchemas   = map[string]bool{}
)

// lakeName returns a new name for a table of a catalog, and drops that table when the test ends.
func (e *env) lakeName(catalog string) string {
	e.t.Helper()
	lakeSchemasMu.Lock()
	defer lakeSchemasMu.Unlock()
	if !lakeSchemas[catalog] {
		e.SQLf("CREATE SCHEMA IF NOT EXISTS %s.e2e", catalog)
		lakeSchemas[catalog] = true
	}
	name := e.objectName(catalog + ".e2e")
	e.t.Cleanup(func() { e.SQL("DROP TABLE IF EXISTS " + name) })
	return name
}

// lastPart returns a table's name without its catalog and schema.
func lastPart(table string) string { return table[strings.LastIndex(table, ".")+1:] }

// PostgresTable creates a table from what follows the name in CREATE TABLE, and returns the name.
func (e *env) PostgresTable(definition string) string {
	e.t.Helper()
	name := e.lakeName("postgresql")
	e.SQL("CREATE TABLE " + name + " " + definition)
	return name
}

// hiveTable is a table that Trino manages, and whose files a test may also change by hand.
type hiveTable struct {
	env  *env
	Name string
	// Cached is its name in the catalog that caches listings.
	Cached string
	Folder string
}

// HiveTable creates a table from what follows the name in CREATE TABLE.
func (e *env) HiveTable(definition string) hiveTable {
	e.t.Helper()
	name := e.lakeName("hive")
	e.SQL("CREATE TABLE " + name + " " + definition)
	return hiveTable{e, name, "hive_cached.e2e." + lastPart(name), filepath.Join(stackPath(e.t, "lake"), "hive", "e2e", lastPart(name))}
}

// Overwrite replaces each partition that a query has rows for.
func (h hiveTable) Overwrite(query string) {
	h.env.t.Helper()
	h.env.SQL(fmt.Sprintf("%sINSERT INTO %s %s", overwriting, h.Name, query))
}

// Files returns the paths of the data files whose rows meet a condition.
func (h hiveTable) Files(condition string) (paths []string) {
	h.env.t.Helper()
	for _, row := range h.env.SQLf(`SELECT DISTINCT "$path" AS path FROM %s WHERE %s ORDER BY 1`, h.Name, condition) {
		paths = append(paths, filepath.Clean(strings.TrimPrefix(row["path"].(string), "file:")))
	}
	return paths
}

// ReplaceFile gives a data file other content in one step, as another writer might.
func (h hiveTable) ReplaceFile(path string, content []byte) {
	t := h.env.t
	t.Helper()
	// Hadoop keeps a checksum beside each local file. Hive passes over names that begin with a dot.
	hidden := filepath.Join(filepath.Dir(path), "."+filepath.Base(path))
	require.NoError(t, os.RemoveAll(hidden+".crc"))
	require.NoError(t, os.WriteFile(hidden, content, 0o644))
	require.NoError(t, os.Rename(hidden, path))
}
