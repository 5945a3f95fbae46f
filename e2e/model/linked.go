package model

import (
	"maps"
	"math/rand/v2"
	"slices"
)

// Table is one that joins link to the table of rows.
type Table string

// The linked tables. They all have the same columns.
const (
	Items  Table = "items"
	Parts  Table = "parts"
	Makers Table = "makers"
)

var linkedTables = []Table{Items, Parts, Makers}

const (
	firstItems = 30
	// parents is how many ids parts and makers can have. A row's Day names one of them.
	parents = Days - 1
)

// Record is a row of a linked table. A zero link is NULL.
type Record struct {
	// ID is unique in its table.
	ID int
	// Owner links to a row's ID. Ref links an item to a part, and any other record to a maker.
	Owner, Ref int
	Shop       string
	Amount     int
	// Remark is a column that no query reads.
	Remark int
}

// Values returns a record's columns by name, with nil for NULL.
func (r Record) Values() map[string]any {
	return map[string]any{
		"id": r.ID, "owner": orNull(r.Owner), "ref": orNull(r.Ref), "shop": orNull(r.Shop), "amount": r.Amount, "remark": r.Remark,
	}
}

// find returns the record with an id, or else the zero one, as an outer join would.
func (t Tables) find(table Table, id int) Record {
	for _, record := range t.Linked[table] {
		if record.ID == id {
			return record
		}
	}
	return Record{}
}

func (t Tables) ownedBy(table Table, owner int) []Record {
	return slices.DeleteFunc(slices.Clone(t.Linked[table]), func(record Record) bool { return record.Owner != owner })
}

// Clone returns a copy that later changes do not reach.
func (t Tables) Clone() Tables {
	t.Rows = slices.Clone(t.Rows)
	t.Notes = maps.Clone(t.Notes)
	t.Linked = maps.Clone(t.Linked) // a table's records are replaced, and never edited
	return t
}

// RecordsSQL returns a query of some records.
func RecordsSQL(records []Record) string {
	values := make([][]any, len(records))
	for i, r := range records {
		values[i] = []any{r.ID, orNull(r.Owner), orNull(r.Ref), orNull(r.Shop), r.Amount, r.Remark}
	}
	return "SELECT * FROM UNNEST(CAST(JSON '" + text(values) + "' AS array(row(" +
		"id bigint, owner bigint, ref bigint, shop varchar, amount integer, remark bigint))))"
}

// fillLinked gives the linked tables their first records.
func (p *player) fillLinked(r *rand.Rand) {
	p.Linked = map[Table][]Record{}
	for id := 1; id <= firstItems; id++ {
		p.Linked[Items] = append(p.Linked[Items], p.newRecord(r, id))
	}
	// One id is left free for an insert. Every ref leads somewhere, so that inner joins begin with most of the rows.
	for _, table := range []Table{Parts, Makers} {
		for id := 1; id < parents; id++ {
			record := p.newRecord(r, id)
			record.Ref = 1 + r.IntN(parents-1)
			p.Linked[table] = append(p.Linked[table], record)
		}
	}
}

func (p *player) newRecord(r *rand.Rand, id int) Record {
	record := Record{ID: id, Owner: pick(r, p.Rows...).ID, Ref: r.IntN(parents + 1), Shop: pick(r, shops...), Amount: 1 + r.IntN(99)}
	switch r.IntN(10) {
	case 0:
		record.Owner = 0
	case 1: // a row that may be inserted later
		record.Owner = p.seq + 1 + r.IntN(3)
	}
	return record
}

// commitLinked changes a linked table in one commit.
func (p *player) commitLinked(r *rand.Rand, table Table, action Action) {
	before := p.Linked[table]
	after := p.changeRecords(r, table, action)
	if slices.Equal(before, after) {
		return
	}
	p.Linked[table] = after
	p.undoneLinked[table] = before
	p.world.Commit(p.Tables)
}

func (p *player) maintainLinked(r *rand.Rand, table Table, chore Chore) {
	switch chore {
	case RollBack:
		if p.undoneLinked[table] == nil {
			return
		}
		p.Linked[table] = p.undoneLinked[table]
	case Replace, Remake:
		p.Linked[table] = p.changeRecords(r, table, pick(r, Reprice, relink, dropRecords))
	}
	delete(p.undoneLinked, table)
	p.world.(JoinWorld).MaintainLinked(table, chore, p.Tables)
}

// changeRecords returns a table's records as an action leaves them.
func (p *player) changeRecords(r *rand.Rand, table Table, action Action) []Record {
	records := slices.Clone(p.Linked[table])
	count := 1
	if table == Items {
		count += r.IntN(3)
	}
	for range count {
		at := r.IntN(len(records))
		record, other := &records[at], p.newRecord(r, freeID(records))
		hasRoom := table == Items || other.ID <= parents
		switch {
		case action == remark:
			record.Remark++
		case action == relink:
			record.Owner, record.Ref = other.Owner, other.Ref
			record.Shop = pick(r, record.Shop, other.Shop)
		case action == unlink:
			record.Owner, record.Ref = 0, 0
		case action == addRecords && hasRoom:
			records = append(records, other)
		case action == firstChild && hasRoom:
			other.Owner = p.childlessKey(r, table)
			records = append(records, other)
		case action == dropRecords && len(records) > parents/2:
			records = slices.Delete(records, at, at+1)
		case action == LastChildren && len(records) > firstItems/2:
			owner := record.Owner
			records = slices.DeleteFunc(records, func(child Record) bool { return child.Owner == owner })
		default:
			record.Amount = (record.Amount+r.IntN(98))%99 + 1 // any other from 1 to 99
		}
	}
	return records
}

func freeID(records []Record) int {
	id := 1
	for slices.ContainsFunc(records, func(record Record) bool { return record.ID == id }) {
		id++
	}
	return id
}

// childlessKey picks a row that owns none of a table's records, if there is one.
func (p *player) childlessKey(r *rand.Rand, table Table) int {
	childless := slices.DeleteFunc(slices.Clone(p.Rows), func(row Row) bool { return len(p.ownedBy(table, row.ID)) > 0 })
	if len(childless) == 0 {
		childless = p.Rows
	}
	return pick(r, childless...).ID
}
