//go:build lake

package e2e

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"trino2es/e2e/model"
	"trino2es/e2e/writers"
)

// kindsSource keeps each of a sequence's tables in a store of the kind that was drawn for it. The views are modelSource's.
type kindsSource struct {
	*modelSource
	kinds  map[model.Table]model.Kind
	stores map[model.Table]store
}

// store is a table of one kind.
type store interface {
	name() string
	// commit takes it from one content to another, which differs.
	commit(old, now content)
	// maintain does a chore, which takes it from one content to another.
	maintain(chore model.Chore, old, now content)
}

func newKindsSource(views *modelSource, s model.Sequence) tableSource {
	return &kindsSource{modelSource: views, kinds: s.Kinds, stores: map[model.Table]store{}}
}

func (s *kindsSource) Commit(tables model.Tables) {
	for table, store := range s.stores {
		old, now := s.contentOf(table, s.tables), s.contentOf(table, tables)
		if len(old.without(now).rows)+len(now.without(old).rows) > 0 {
			store.commit(old, now)
		}
	}
	s.tables = tables.Clone()
	s.create(model.RowsTable)
}

func (s *kindsSource) Maintain(chore model.Chore, tables model.Tables) {
	s.MaintainLinked(model.RowsTable, chore, tables)
}

func (s *kindsSource) MaintainLinked(table model.Table, chore model.Chore, tables model.Tables) {
	old := s.contentOf(table, s.tables)
	if chore == model.Repartition {
		s.layout++
	}
	if store := s.stores[table]; store != nil {
		store.maintain(chore, old, s.contentOf(table, tables))
	}
	s.tables = tables.Clone()
}

func (s *kindsSource) provide(j model.Job) {
	for _, table := range j.Tables() {
		s.create(table)
	}
	s.notes = s.tables.Notes // Commit keeps them up to date
	s.modelSource.provide(j)
}

// create makes a table, unless it exists.
func (s *kindsSource) create(table model.Table) {
	if s.stores[table] != nil {
		return
	}
	first := s.contentOf(table, s.tables)
	var made store
	switch s.kinds[table] {
	case model.Iceberg:
		made = newIcebergStore(s.modelSource, first)
	case model.Delta:
		made = newDeltaStore(s.env, first, nil)
	case model.DeltaFeed:
		made = newDeltaStore(s.env, first, changeFeed)
	case model.Hive:
		made = newHiveStore(s.env, first)
	case model.Postgres:
		made = newPostgresStore(s.env, first)
	}
	s.stores[table] = made
	switch table {
	case model.RowsTable:
		s.names.Table = made.name()
	case model.NotesTable:
		s.names.Notes = made.name()
	default:
		s.names.Linked[table] = made.name()
	}
}

// content is what a table holds.
type content struct {
	// The last column is the one to partition by, as Hive requires.
	columns []writers.Column
	// key is a column of unique numbers.
	key  string
	rows []object
}

// columnTypes has those of the model's columns that are not bigint.
var columnTypes = map[string]string{
	"shop": "varchar", "n": "varchar", "secret": "varchar", "tags": "map(varchar, bigint)", "hide": "boolean", "price": "double",
	"amount": "integer",
}

func (s *kindsSource) contentOf(table model.Table, tables model.Tables) (c content) {
	var names, partitions []string
	switch table {
	case model.RowsTable:
		c.key, names, partitions = "seq", tables.Columns(), []string{"day", "day", "shop"}
		for _, row := range tables.Rows {
			c.rows = append(c.rows, row.Values())
		}
	case model.NotesTable:
		c.key, names, partitions = "day", []string{"day", "note"}, []string{"day"}
		for _, day := range slices.Sorted(maps.Keys(tables.Notes)) {
			c.rows = append(c.rows, object{"day": day, "note": tables.Notes[day]})
		}
	default:
		c.key, names, partitions = "id", []string{"id", "owner", "ref", "shop", "amount", "remark"}, []string{"id", "id", "ref"}
		if table == model.Items { // they have too many ids
			partitions = []string{"ref", "shop"}
		}
		for _, record := range tables.Linked[table] {
			c.rows = append(c.rows, record.Values())
		}
	}
	partition := partitions[s.layout%len(partitions)]
	for _, name := range append(slices.DeleteFunc(names, func(name string) bool { return name == partition }), partition) {
		c.columns = append(c.columns, writers.Column{Name: name, Type: cmp.Or(columnTypes[name], "bigint")})
	}
	return c
}

func (c content) partition() string { return c.columns[len(c.columns)-1].Name }

func (c content) where(keep func(row object) bool) content {
	c.rows = slices.DeleteFunc(slices.Clone(c.rows), func(row object) bool { return !keep(row) })
	return c
}

// without returns the rows that another content lacks.
func (c content) without(other content) content {
	return c.where(func(row object) bool {
		return !slices.ContainsFunc(other.rows, func(theirs object) bool { return reflect.DeepEqual(row, theirs) })
	})
}

func (c content) has(column string, value any) bool {
	return slices.ContainsFunc(c.rows, func(row object) bool { return row[column] == value })
}

// keysIn returns a condition that holds for the keys of these rows.
func (c content) keysIn() string {
	var keys []string
	for _, row := range c.rows {
		keys = append(keys, fmt.Sprint(row[c.key]))
	}
	return c.key + " IN (" + strings.Join(keys, ", ") + ")"
}

// lists returns each row's values in the order of the columns.
func (c content) lists() [][]any {
	lists := make([][]any, len(c.rows))
	for i, row := range c.rows {
		for _, column := range c.columns {
			lists[i] = append(lists[i], row[column.Name])
		}
	}
	return lists
}

// queryOf returns a query of some rows. They are one JSON text, as Trino plans a VALUES list row by row.
func (e *env) queryOf(c content) string {
	var fields []string
	for _, column := range c.columns {
		fields = append(fields, column.Name+" "+column.Type)
	}
	return fmt.Sprintf("SELECT * FROM UNNEST(CAST(JSON '%s' AS array(row(%s))))", encodeJSON(e.t, c.lists()), strings.Join(fields, ", "))
}
