package model

import (
	"math/rand/v2"
	"slices"
)

// minKindSteps is the fewest steps that a sequence on several kinds has.
const minKindSteps = 12

// DrawOnKinds returns a sequence whose tables are of several kinds, for a JoinWorld. Two seeds in three have a join.
// Most of its steps are the tables' own events, as those are what tells the kinds apart.
func DrawOnKinds(seed uint64, can Abilities) Sequence {
	r := rand.New(rand.NewPCG(seed, 5))
	d := &drawing{Sequence: Sequence{Seed: seed, Shared: r.IntN(12) == 0}, r: r, can: can}
	if seed%3 != 0 {
		d.join = joins[(seed-seed/3-1)%uint64(len(joins))].option
	}
	if r.IntN(3) == 0 {
		d.drawBareJob()
	} else {
		d.drawJob()
	}
	if d.join == "" {
		d.favourFollowing()
	}
	d.Log = d.Job.Has(LatestBy)
	d.drawKinds()
	d.run(Sync, NoFault)
	for len(d.Steps) < minKindSteps {
		d.drawKindSteps()
	}
	d.run(Sync, NoFault)
	return withEmbeddings(withIndices(d.Sequence))
}

// drawKinds gives each table a kind, so that the query reads something other than Iceberg.
func (d *drawing) drawKinds() {
	d.Kinds = map[Table]Kind{RowsTable: pick(d.r, Delta, DeltaFeed, Hive, Hive, Iceberg)}
	for _, table := range append([]Table{NotesTable}, linkedTables...) {
		d.Kinds[table] = pick(d.r, Kinds...)
	}
	read := d.Job.Tables()
	if slices.ContainsFunc(read, func(table Table) bool { return d.Kinds[table] != Iceberg }) {
		return
	}
	if last := read[len(read)-1]; last == RowsTable {
		d.Kinds[last] = pick(d.r, Delta, DeltaFeed, Hive)
	} else {
		d.Kinds[last] = Postgres
	}
}

// drawKindSteps adds an event of some table, and the run after it.
func (d *drawing) drawKindSteps() {
	r := d.r
	table := pick(r, append([]Table{RowsTable}, Job{d.join}.Linked()...)...)
	switch n := r.IntN(16); {
	case n < 2: // an idle run
	case n < 5:
		d.commitTo(table)
	case n < 7:
		d.add(pick(r, insert, dropDay, dropDay, note))
	case n < 9:
		d.commitTo(table)
		d.maintainTable(table, pick(r, Compact, Expire))
	case n < 10:
		d.maintainTable(table, pick(r, Replace, Remake, Remake, Compact))
	case n < 11:
		d.commitTo(table)
		d.run(Sync, NoFault)
		d.maintainTable(table, RollBack)
	case n < 12:
		d.drawDisturbedRun(table)
	case n < 14 && d.join != "":
		d.drawJoinSteps()
		return
	default:
		d.drawSteps()
		return
	}
	d.run(Sync, NoFault)
}
