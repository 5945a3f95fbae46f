//go:build writers

package e2e

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
)

const (
	sparkCompaction = "CALL system.rewrite_data_files(table => '{table}', options => map('rewrite-all', 'true'))"
	mergeOnRead     = "'write.delete.mode' = 'merge-on-read', 'write.update.mode' = 'merge-on-read', 'write.merge.mode' = 'merge-on-read'"
)

// writtenJoin is a job that joins orders to the customers that a writer keeps. Customer 1 has order 101, and so on to 20.
type writtenJoin struct {
	joined
	customers *writtenTable
}

// joinWritten has a writer create the customers, and loads the index.
func joinWritten(t *testing.T, w *writer, statements ...string) writtenJoin {
	t.Helper()
	e := newEnv(t)
	e.Worker()
	customers := e.WrittenTable(w, statements...)
	j := e.join("SELECT o.id, name FROM {orders} o JOIN "+customers.Name+" c ON customer = c.id",
		"{orders}", "SELECT id + 100 AS id, id AS customer FROM ("+numbered(20)+")")
	return writtenJoin{j, customers}
}

// joinSpark begins with twelve customers in three files.
func joinSpark(t *testing.T, spark *writer, properties string) writtenJoin {
	t.Helper()
	statements := []string{"CREATE TABLE {table} (id bigint, name string) USING iceberg TBLPROPERTIES (" + properties + ")"}
	for first := 1; first < 12; first += 4 {
		statements = append(statements, fmt.Sprintf("INSERT INTO {table} SELECT id, 'c' || id FROM range(%d, %d)", first, first+4))
	}
	return joinWritten(t, spark, statements...)
}

// requireFollowed has the writer run some statements. The next run must cover just some rows, and leave the index right.
func (j writtenJoin) requireFollowed(covers string, statements ...string) {
	j.t.Helper()
	j.customers.Commit(statements...)
	j.joined.requireFollowed(covers)
}

// requireNoChange is for statements that commit, and leave every row as it was.
func (j writtenJoin) requireNoChange(statements ...string) {
	j.t.Helper()
	j.customers.Commit(statements...)
	j.requireCompared(j.job, j.query, "nothing", "changed no row")
}

func TestWriterPyIceberg(t *testing.T) {
	j := joinWritten(t, startWriter(t, "pyiceberg"),
		"for first in 1, 5, 9: table.append(rows({id: f'c{id}' for id in range(first, first + 4)}))")

	j.requireFollowed("id 113, 114", "table.append(rows({13: 'new', 14: 'new'}))")
	j.requireFollowed("id 103, 106", "table.delete('id in (3, 6)')")
	j.customers.RequireSummary(object{"deleted-data-files": "2", "added-data-files": "2"})
	j.requireFollowed("id 113, 114", "table.delete('id > 12')")
	j.customers.RequireSummary(object{"operation": "delete", "deleted-data-files": "1"})

	// Each of these makes several commits. The first removes a file, which the later ones no longer list.
	j.requireFollowed("id 102, 104", "table.overwrite(rows({1: 'c1', 2: 'renamed'}), overwrite_filter='id < 5')")
	j.requireFollowed("id 107, 115", "table.upsert(rows({7: 'renamed', 9: 'c9', 15: 'new'}), join_cols=['id'])")
	j.requireNoChange("table.overwrite(table.scan().to_arrow())")
}

func TestWriterSpark(t *testing.T) {
	t.Parallel()
	spark := startWriter(t, "spark")

	for name, mode := range map[string]struct {
		properties string
		// deleted is the summary of a DELETE from two files.
		deleted object
	}{
		"copy-on-write": {"'write.delete.mode' = 'copy-on-write'", object{"deleted-data-files": "2"}},
		// The file that has lost a row before gets one file of deletes for both rows.
		"position deletes for each file": {
			mergeOnRead + ", 'write.delete.granularity' = 'file'",
			object{"added-position-delete-files": "2", "removed-position-delete-files": "1"},
		},
		"position deletes over several files": {
			mergeOnRead + ", 'write.delete.granularity' = 'partition'",
			object{"added-position-delete-files": "1", "added-position-deletes": "2"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			j := joinSpark(t, spark, mode.properties)

			j.requireFollowed("id 102", "UPDATE {table} SET name = 'renamed' WHERE id = 2")
			j.requireFollowed("id 103, 106", "DELETE FROM {table} WHERE id IN (3, 6)")
			j.customers.RequireSummary(mode.deleted)
			j.requireFollowed("id 107, 110, 113", `MERGE INTO {table} c
				USING (VALUES (7, 'renamed'), (10, NULL), (11, 'c11'), (13, 'new') AS v(id, name)) s ON c.id = s.id
				WHEN MATCHED AND s.name IS NULL THEN DELETE WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *`)

			j.requireNoChange(sparkCompaction)
			j.customers.RequireSummary(object{"operation": "replace", "total-data-files": "1"})
			j.requireFollowed("id 101, 112",
				"UPDATE {table} SET name = 'renamed' WHERE id = 1", sparkCompaction, "DELETE FROM {table} WHERE id = 12")
		})
	}

	// A path that Trino spelled otherwise than the table's metadata does would hide the changes to its file.
	t.Run("a partition whose folder has an escaped name", func(t *testing.T) {
		j := joinSpark(t, spark, mergeOnRead)

		j.requireFollowed("id 113, 114, 115",
			"ALTER TABLE {table} ADD PARTITION FIELD name", "INSERT INTO {table} SELECT id, 'a b/c%+' FROM range(13, 16)")
		j.requireFollowed("id 113", "UPDATE {table} SET name = 'moved' WHERE id = 13")
		j.customers.RequireSummary(object{"added-position-deletes": "1"})
		j.requireFollowed("id 114, 115", "DELETE FROM {table} WHERE name = 'a b/c%+'")
	})

	t.Run("equality deletes", func(t *testing.T) {
		j := joinSpark(t, spark, "'format-version' = '2'")

		j.requireFollowed("id 103, 106", "CHECKPOINT delete 3, delete 6")
		j.customers.RequireSummary(object{"operation": "delete", "added-equality-deletes": "2"})
		j.requireFollowed("id 102, 103", "CHECKPOINT upsert 2 renamed, upsert 3 back, upsert 11 c11")
		j.requireFollowed("id 102", "CHECKPOINT upsert 2 again, upsert 2 last, upsert 13 brief, delete 13")
		j.customers.RequireSummary(object{"added-equality-deletes": "2", "added-position-deletes": "2"})
		j.requireNoChange("CHECKPOINT delete 6")
		j.requireFollowed("id 101, 112", "CHECKPOINT upsert 1 renamed", sparkCompaction, "CHECKPOINT delete 12")
	})

	// Trino 476 reads a table of format version 3 only until it has a deletion vector. The run must not pass over that.
	t.Run("deletion vectors", func(t *testing.T) {
		j := joinSpark(t, spark, mergeOnRead+", 'format-version' = '3'")
		j.requireFollowed("id 113", "INSERT INTO {table} VALUES (13, 'new')")

		j.customers.Commit("DELETE FROM {table} WHERE id = 3")
		j.customers.RequireSummary(object{"added-dvs": "1"})
		failed := j.Run(1, "run", j.Job(j.query, object{"max_deletes": "50%"}, oneAttempt))
		require.Contains(t, failed.Error, "Unexpected PUFFIN file format")
		require.Equal(t, 13, j.Count())
	})
}
