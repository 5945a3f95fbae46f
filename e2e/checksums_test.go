package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const unconfirmed = "changed and changed back"

// syncAround runs a job, and calls before ahead of its first read of the query and after ahead of its last version.
func (e *env) syncAround(trino *httpProxy, job string, before, after func()) runResult {
	e.t.Helper()
	defer trino.Restore()
	reading := trino.Hold(func(r *proxyRequest) bool { return r.ReadsRows() || strings.Contains(r.SQL, "GROUP BY b") })
	running := e.Start("run", job, "--json")
	running.Await(reading)
	before()
	ending := trino.Hold(func(r *proxyRequest) bool {
		return strings.HasPrefix(r.SQL, "EXPLAIN") || strings.HasSuffix(r.SQL, "LIMIT 0")
	})
	reading.Release()
	running.Await(ending)
	after()
	ending.Release()
	return running.Result(0)
}

func TestASmallTableOfAnyKindLeavesAJoinItsShortcuts(t *testing.T) {
	e := newEnv(t)
	trino := e.ProxyTrino()
	e.Worker()
	facts := e.Table("AS " + numbered(40, "id % 4 AS code"))
	labels := func(label, note string) string {
		return numbered(4, "IF(id = 1, '"+label+"', 'same') AS label", "'"+note+"' AS note")
	}
	small := e.MemoryTable(labels("a", "x"))
	query := "SELECT f.id, s.label FROM " + facts + " f JOIN " + small.Name + " s ON s.id = f.code + 1"
	job := e.Job(query)
	e.Sync(job)
	small.Set(labels("a", "y"))
	e.requireCompared(job, query, "nothing", "")
	e.SQLf("INSERT INTO %s VALUES (100, 0)", facts)
	e.requireCompared(job, query, "keys", "id 100")

	// The run reads the label that the index has, so it writes nothing, and both of its checksums are of the new one.
	small.Set(labels("b", "y"))
	misled := e.syncAround(trino, job, func() { small.Set(labels("a", "y")) }, func() { small.Set(labels("b", "y")) })
	require.Equal(t, []any{"everything", 0}, []any{misled.Compared, misled.Written})
	require.Equal(t, 11, e.requireCompared(job, query, "everything", unconfirmed).Written)
	e.requireCompared(job, query, "nothing", "")
}

func TestAChecksumCoversATableThatIsReadWithoutSelect(t *testing.T) {
	e := newEnv(t)
	e.Worker()
	facts := e.Table("AS " + numbered(4))
	small := e.MemoryTable("SELECT BIGINT '100' AS id")
	query := "SELECT id FROM " + facts + " UNION ALL TABLE " + small.Name
	job := e.Job(query, deletesFreely)
	e.Sync(job)
	small.Set("SELECT BIGINT '101' AS id")
	require.Equal(t, 1, e.requireCompared(job, query, "everything", "checksum").Written)
}

func TestAPlainJobAsksForNoCatalogs(t *testing.T) {
	e := newEnv(t)
	trino := e.ProxyTrino()
	e.Worker()
	e.Sync(e.Job("SELECT regionkey AS id, name FROM tpch.tiny.region"))
	for _, request := range trino.Take() {
		require.NotContains(t, request.SQL, "system.metadata.catalogs")
	}
}
