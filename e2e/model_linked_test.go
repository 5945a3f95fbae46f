package e2e

import (
	"fmt"
	"slices"
	"strings"

	"trino2es/e2e/model"
)

// linkedLayouts are the ways in which a linked table may be stored.
var linkedLayouts = []string{"partitioning = ARRAY[]", "partitioning = ARRAY['bucket(ref, 2)']", "format = 'AVRO'"}

func (s *modelSource) linkedDefinition(table model.Table) string {
	return "WITH (" + linkedLayouts[s.layout%len(linkedLayouts)] + ") AS " + model.RecordsSQL(s.tables.Linked[table])
}

// provideLinked makes the linked tables that a job reads, and its view of them.
func (s *modelSource) provideLinked(j model.Job) {
	for _, table := range j.Linked() {
		if s.names.Linked[table] == "" {
			s.names.Linked[table] = s.env.Table(s.linkedDefinition(table))
		}
	}
	if view := j.JoinViewSQL(*s.names); view != "" && s.names.JoinView == "" {
		s.names.JoinView = s.env.View(view).Name
	}
}

// commitLinked takes a table from some records to others in one commit, with the statement that a person would use.
func (s *modelSource) commitLinked(name string, old, now []model.Record) {
	written := slices.DeleteFunc(slices.Clone(now), func(r model.Record) bool { return slices.Contains(old, r) })
	var gone []string
	for _, record := range old {
		if !slices.Contains(now, record) {
			gone = append(gone, fmt.Sprint(record.ID))
		}
	}
	switch {
	case len(gone) == 0 && len(written) == 0:
	case len(gone) == 0:
		s.env.SQLf("INSERT INTO %s %s", name, model.RecordsSQL(written))
	case len(written) == 0:
		s.env.SQLf("DELETE FROM %s WHERE id IN (%s)", name, strings.Join(gone, ", "))
	default:
		// No record has a negative amount, so that marks the ones to delete.
		for _, record := range old {
			if !slices.ContainsFunc(now, func(r model.Record) bool { return r.ID == record.ID }) {
				written = append(written, model.Record{ID: record.ID, Amount: -1})
			}
		}
		s.env.SQLf(`MERGE INTO %s t USING (%s) s ON t.id = s.id WHEN MATCHED AND s.amount < 0 THEN DELETE
			WHEN MATCHED THEN UPDATE SET owner = s.owner, ref = s.ref, shop = s.shop, amount = s.amount, remark = s.remark
			WHEN NOT MATCHED THEN INSERT VALUES (s.id, s.owner, s.ref, s.shop, s.amount, s.remark)`, name, model.RecordsSQL(written))
	}
}

func (s *modelSource) MaintainLinked(table model.Table, chore model.Chore, tables model.Tables) {
	s.tables = tables.Clone()
	name := s.names.Linked[table]
	if name == "" { // no job has read it yet
		return
	}
	if chore != model.RollBack {
		s.doChore(name, chore, s.linkedDefinition(table))
		return
	}
	parent := s.env.SQLf(`SELECT parent_id FROM %s JOIN %s USING (snapshot_id) WHERE name = 'main'`,
		metadataOf(name, "snapshots"), metadataOf(name, "refs"))[0]["parent_id"]
	if parent == nil { // the table was made after the commit
		s.doChore(name, model.Replace, s.linkedDefinition(table))
		return
	}
	s.env.RollBack(name, parent)
}
