package model

import (
	"cmp"
	"maps"
	"math/rand/v2"
	"slices"
)

// minSteps is the fewest steps that a drawn sequence has after its first run.
const minSteps = 8

// Abilities are what a world can stage.
type Abilities struct {
	// Pipelines needs a server with ingest processors.
	Pipelines bool
	// LosesWorkers allows Kill and Freeze, each of which waits for a heartbeat to time out on real servers.
	LosesWorkers bool
	// Joins needs a JoinWorld. Half the seeds then have a join, and the others are the same as without.
	Joins bool
}

func pick[T any](r *rand.Rand, from ...T) T { return from[r.IntN(len(from))] }

// drawing is a sequence in the making.
type drawing struct {
	Sequence
	r   *rand.Rand
	can Abilities
	// edits are the options that a step may toggle.
	edits []Option
	// join is the job's shape, if that is one of the joins.
	join Option
}

// Draw returns the sequence of a seed.
func Draw(seed uint64, can Abilities) Sequence {
	r := rand.New(rand.NewPCG(seed, 0))
	d := &drawing{Sequence: Sequence{Seed: seed, Shared: r.IntN(8) == 0}, r: r, can: can}
	if can.Joins {
		d.join = dealJoin(seed)
	}
	start := r.IntN(7)
	d.Adopted, d.Unmapped = start == 0, start == 1
	if r.IntN(4) == 0 {
		d.drawBareJob()
	} else {
		d.drawJob()
	}
	d.Log = d.Job.Has(LatestBy)
	d.run(Sync, NoFault)
	for length := 1 + minSteps + r.IntN(5); len(d.Steps) < length; {
		// A join's own steps come first, while nothing else gives the job a reason to compare everything.
		if d.join != "" && (len(d.Steps) == 1 || r.IntN(2) == 0) {
			d.drawJoinSteps()
		} else {
			d.drawSteps()
		}
	}
	d.run(Sync, NoFault)
	return withAgeing(withExpect(withEmbeddings(withIndices(d.Sequence))))
}

// drawShape gives the query a shape, or none. It favours the view, as only that has a definition to edit.
func (d *drawing) drawShape() {
	if d.join != "" {
		d.takeJoin()
		return
	}
	shape := pick(d.r, slices.Sorted(maps.Keys(shapes))...)
	switch d.r.IntN(4) {
	case 0:
	case 1:
		shape = View
		fallthrough
	default:
		d.Job = d.Job.toggled(shape)
	}
	d.edits = append(d.edits, shape)
}

// drawBareJob draws a job with no option set. Its query may be edited, and it may come to say delete_missing.
func (d *drawing) drawBareJob() {
	d.Job, d.edits = Job{Bare}, []Option{Filter, Label, DeleteMissing, KeepMissing}
	d.drawShape()
}

func (d *drawing) drawJob() {
	d.edits = []Option{
		Template, Routing, Merge, PageBy, Cursor, DeleteMissing, KeepMissing, FreeDeletes, DeletedWhen, Lookups, LatestBy,
		Filter, Label,
	}
	if d.can.Pipelines {
		d.edits = append(d.edits, Pipeline)
	}
	// The odds, in ten, favour the options that allow a shortcut.
	odds := map[Option]int{PageBy: 8, Cursor: 5, DeleteMissing: 4, KeepMissing: 3, LatestBy: 2}
	for _, i := range d.r.Perm(len(d.edits)) {
		option := d.edits[i]
		// A shared index refuses these. A later edit can still test that.
		refused := d.Shared && (option == DeleteMissing || option == DeletedWhen)
		if d.r.IntN(10) < cmp.Or(odds[option], 4) && !refused {
			d.Job = d.Job.toggled(option)
		}
	}
	d.edits = append(d.edits, CompareAll)
	d.drawShape()
}

func (d *drawing) add(action Action) {
	d.Steps = append(d.Steps, Step{Action: action, Seed: d.r.Uint64()})
}
func (d *drawing) edit(o Option) { d.Steps = append(d.Steps, Step{Action: edit, Option: o}) }

func (d *drawing) maintain(chore Chore) { d.maintainTable("", chore) }

func (d *drawing) run(c Command, fault Fault) {
	d.Steps = append(d.Steps, Step{Action: command, Command: c, Fault: fault})
}

// drawSteps adds one step, or a few that belong together.
func (d *drawing) drawSteps() {
	r := d.r
	switch n := r.IntN(68); {
	case n < 3:
		d.maintain(pick(r, Compact, Expire, Expire, Repartition, RollBack))
	case n < 15:
		d.add(pick(r, insert, update, update, remove, remove, dropDay, twin, note))
		d.run(Sync, NoFault)
	case n < 25:
		d.drawRedefinition()
		// The run that first meets it may read only some rows, or not end.
		switch r.IntN(8) {
		case 0:
			d.run(pick(r, Ranged, Retry, Repair), NoFault)
		case 1:
			d.run(Sync, Cancel)
			d.drawRedefinition()
		}
		d.run(Sync, NoFault)
	case n < 28:
		d.add(pick(r, purge, hide))
		d.run(Sync, NoFault)
		d.run(pick(r, Sync, Sync, Backfill, Ranged, Retry, Rebuild), NoFault)
		d.run(Forced, NoFault)
	case n < 40:
		d.add(pick(r, insert, update, move, remove, update, move, spoil, spoil, mend, relocate, annotate))
	case n < 44:
		d.edit(pick(r, d.edits...))
	case n < 46:
		d.add(undo)
	case n < 50:
		d.add(pick(r, empty, restore, restore))
	case n < 62:
		d.run(pick(r, Sync, Sync, Sync, Sync, Sync, Backfill, Ranged, Repair, Retry, Rebuild, Rebuild), NoFault)
	case n < 66 || !d.can.LosesWorkers:
		d.add(pick(r, move, empty))
		d.run(pick(r, Sync, Backfill, Rebuild), Cancel)
		if r.IntN(2) == 0 {
			d.edit(pick(r, Filter, Label))
			d.run(Sync, NoFault)
		}
		d.run(pick(r, Resume, Resume, Sync), NoFault)
	case n < 67:
		d.add(move)
		d.run(pick(r, Sync, Backfill, Rebuild), Kill)
	default:
		d.add(move)
		d.run(Sync, Freeze)
		d.add(move)
		d.run(Sync, NoFault)
		d.add(wake)
	}
}

// drawRedefinition adds steps that change what the documents should be, and raise no row's Seq. It picks among
// those that matter to the job as it starts.
func (d *drawing) drawRedefinition() {
	choices := []func(){
		func() { d.maintain(pick(d.r, Replace, Remake)) },
		func() {
			d.add(pick(d.r, update, update, insert, remove))
			d.run(Sync, NoFault)
			d.maintain(RollBack)
		},
	}
	offer := func(matters bool, choice func()) {
		if matters {
			choices = append(choices, choice, choice)
		}
	}
	offer(d.Job.Shape() == View, func() { d.add(editView) })
	offer(d.Job.Has(Pipeline), func() { d.add(redact) })
	offer(d.Job.HasSecret(Tables{}), func() { d.maintain(pick(d.r, DropColumn, RenewColumn)) })
	offer(d.Job.Has(Merge), func() {
		d.add(annotate)
		d.edit(Label)
	})
	offer(d.Job.Has(Cursor), func() {
		d.add(remove)
		d.add(age)
	})
	pick(d.r, choices...)()
}
