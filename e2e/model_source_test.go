package e2e

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"trino2es/e2e/model"
)

// layouts are the ways in which a sequence's table may be stored. Avro files have no bounds.
var layouts = []string{
	"partitioning = ARRAY['day']", "partitioning = ARRAY[]", "partitioning = ARRAY['truncate(day, 2)']",
	"partitioning = ARRAY['bucket(id, 2)']", "partitioning = ARRAY['day'], format = 'AVRO'",
}

// modelSource keeps a sequence's rows in Iceberg tables. It makes the other tables and the views once a job needs them.
type modelSource struct {
	env    *env
	names  *model.Names
	layout int
	tables model.Tables
	// notes and view are as Trino has them.
	notes map[int]int
	view  string
	// before is the snapshot that the last commit followed, once a rollback may need it.
	rewinds bool
	before  any
}

// definition is what follows the table's name in CREATE TABLE.
func (s *modelSource) definition() string {
	return "WITH (" + layouts[s.layout%len(layouts)] + ") AS " + s.tables.SQL(s.tables.Rows)
}

func (s *modelSource) Commit(tables model.Tables) {
	for table, name := range s.names.Linked {
		s.commitLinked(name, s.tables.Linked[table], tables.Linked[table])
	}
	old := s.tables.Rows
	s.tables = tables.Clone()
	if s.names.Table == "" {
		s.names.Table = s.env.Table(s.definition())
		return
	}
	without := func(rows, others []model.Row) []model.Row {
		return slices.DeleteFunc(slices.Clone(rows), func(r model.Row) bool { return slices.Contains(others, r) })
	}
	gone, added, table := without(old, tables.Rows), without(tables.Rows, old), s.names.Table
	if s.rewinds && len(gone)+len(added) > 0 {
		s.before = s.env.SQLf(`SELECT snapshot_id FROM %s WHERE name = 'main'`, metadataOf(table, "refs"))[0]["snapshot_id"]
	}
	sameDay := func(r model.Row) bool { return r.Day == gone[0].Day }
	switch {
	case len(gone) == 0 && len(added) == 0:
	case len(gone) == 0:
		s.env.SQLf("INSERT INTO %s %s", table, tables.SQL(added))
	// Where the table is partitioned by day, this drops files and writes no deletes.
	case len(added) == 0 && gone[0].Day != 0 && len(slices.DeleteFunc(slices.Clone(gone), sameDay)) == 0 && !slices.ContainsFunc(tables.Rows, sameDay):
		s.env.SQLf("DELETE FROM %s WHERE day = %d", table, gone[0].Day)
	default:
		s.env.SQLf(`MERGE INTO %s t USING (%s) s ON t.seq = s.seq WHEN MATCHED THEN DELETE
			WHEN NOT MATCHED THEN INSERT VALUES (s.%s)`, table, tables.SQL(append(gone, added...)), strings.Join(tables.Columns(), ", s."))
	}
}

func (s *modelSource) Maintain(chore model.Chore, tables model.Tables) {
	table, hadSecret := s.names.Table, !s.tables.Narrow
	s.tables = tables.Clone()
	switch chore {
	case model.RollBack:
		s.env.RollBack(table, s.before)
	case model.Repartition:
		s.layout++
		s.env.SQLf("ALTER TABLE %s SET PROPERTIES %s", table, layouts[s.layout%len(layouts)])
	case model.DropColumn, model.RenewColumn:
		if hadSecret {
			s.env.SQLf("ALTER TABLE %s DROP COLUMN secret", table)
		}
		if chore == model.RenewColumn {
			s.env.SQLf("ALTER TABLE %s ADD COLUMN secret varchar", table)
		}
	default:
		s.doChore(table, chore, s.definition())
	}
}

// doChore does one of the chores that are the same for every table.
func (s *modelSource) doChore(table string, chore model.Chore, definition string) {
	switch chore {
	case model.Compact:
		s.env.SQLf("ALTER TABLE %s EXECUTE optimize", table)
	case model.Expire:
		s.env.ExpireSnapshots(table)
	case model.Replace:
		s.env.SQLf("CREATE OR REPLACE TABLE %s %s", table, definition)
	case model.Remake:
		s.env.SQLf("DROP TABLE %s", table)
		s.env.SQLf("CREATE TABLE %s %s", table, definition)
	}
}

// provide brings up to date what a job's query reads besides the table.
func (s *modelSource) provide(j model.Job) {
	s.provideLinked(j)
	names := *s.names
	names.Notes, names.View = "{notes}", "{view}"
	if strings.Contains(j.Query(names), "{view}") && s.view != model.ViewSQL(names, s.tables) {
		if s.view = model.ViewSQL(names, s.tables); s.names.View == "" {
			s.names.View = s.env.View(s.view).Name
		} else {
			sourceView{env: s.env, Name: s.names.View}.Set(s.view)
		}
	}
	if !strings.Contains(j.Query(names), "{notes}") || maps.Equal(s.notes, s.tables.Notes) {
		return
	}
	var changed []string
	for day := range model.Days {
		if s.notes[day] != s.tables.Notes[day] {
			changed = append(changed, fmt.Sprintf("(BIGINT '%d', BIGINT '%d')", day, s.tables.Notes[day]))
		}
	}
	values := "SELECT * FROM (VALUES " + strings.Join(changed, ", ") + ") s(day, note)"
	if s.notes = s.tables.Notes; s.names.Notes == "" {
		s.names.Notes = s.env.Table("WITH (partitioning = ARRAY['day']) AS " + values)
		return
	}
	s.env.SQLf(`MERGE INTO %s t USING (%s) s ON t.day = s.day WHEN MATCHED AND s.note = 0 THEN DELETE
		WHEN MATCHED THEN UPDATE SET note = s.note WHEN NOT MATCHED THEN INSERT VALUES (s.day, s.note)`, s.names.Notes, values)
}
