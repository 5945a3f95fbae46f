package model

import "slices"

// dealJoin returns the join of a seed, or "". Two seeds in four have one: an even one and an odd one.
func dealJoin(seed uint64) Option {
	if seed%4 < 2 {
		return ""
	}
	turn := seed/4*2 + seed%2
	return joins[turn%uint64(len(joins))].option
}

// takeJoin makes a join the job's shape.
func (d *drawing) takeJoin() {
	d.Job = d.Job.toggled(d.join)
	d.edits = append(d.edits, d.join)
	d.favourFollowing()
}

// favourFollowing takes away the cursor, and mostly the pipeline, as a job with either follows no rows.
func (d *drawing) favourFollowing() {
	isCursor := func(option Option) bool { return option == Cursor }
	d.Job = slices.DeleteFunc(d.Job, isCursor)
	d.edits = slices.DeleteFunc(d.edits, isCursor)
	if d.Job.Has(Pipeline) && d.r.IntN(4) > 0 {
		d.Job = d.Job.toggled(Pipeline)
	}
}

func (d *drawing) linkedTable() Table { return pick(d.r, Job{d.join}.Linked()...) }

// change returns a commit to a linked table, or with "" to the table of rows.
func (d *drawing) change(table Table) Step {
	actions := []Action{addRecords, Reprice, Reprice, relink, relink, unlink, dropRecords, dropRecords, remark}
	switch table {
	case "":
		actions = []Action{insert, update, move, remove}
	case Items:
		actions = append(actions, firstChild, LastChildren)
	}
	return Step{Action: pick(d.r, actions...), Table: table, Seed: d.r.Uint64()}
}

func (d *drawing) commitTo(table Table) { d.Steps = append(d.Steps, d.change(table)) }

func (d *drawing) maintainTable(table Table, chore Chore) {
	d.Steps = append(d.Steps, Step{Action: maintain, Table: table, Chore: chore, Seed: d.r.Uint64()})
}

// drawJoinSteps adds commits to the tables of the join, and a run that must follow them.
func (d *drawing) drawJoinSteps() {
	r, table := d.r, d.linkedTable()
	switch n := r.IntN(12); {
	case n < 3:
		d.commitTo(table)
	case n < 7:
		// Both ends of a link may change between two runs.
		d.commitTo(table)
		d.commitTo(pick(r, "", d.linkedTable()))
		if r.IntN(2) == 0 {
			d.commitTo(d.linkedTable())
		}
	case n < 9:
		d.drawDisturbedRun(table)
	case n < 10:
		d.commitTo(table)
		d.run(Sync, NoFault)
		d.maintainTable(table, RollBack)
	case n < 11:
		d.maintainTable(table, pick(r, Replace, Replace, Replace, Remake))
	default:
		d.commitTo(table)
		d.maintainTable(table, pick(r, Compact, Compact, Expire))
	}
	d.run(Sync, NoFault)
}

// drawDisturbedRun adds a run during which a commit lands. If that is then rolled back, the index alone still has it.
func (d *drawing) drawDisturbedRun(table Table) {
	d.add(move) // so that the run has rows to read, whatever the join
	table = pick(d.r, table, table, "")
	during := d.change(table)
	if during.Action == remark { // it would disturb nothing
		during.Action = relink
	}
	d.Steps = append(d.Steps, Step{Action: command, Command: Sync, During: &during})
	if d.r.IntN(2) == 0 {
		d.maintainTable(table, RollBack)
	}
}
