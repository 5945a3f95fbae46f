package model

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

const firstRows = 20

var shops = []string{"north", "south", "east", "west", ""}

// Seen counts what a sequence met, to show that the test reaches it.
type Seen map[string]int

// Keys counts the runs that followed changed rows to listed values. KeysThroughJoin counts those of them that
// followed a linked table's.
const (
	Keys            = "followed keys"
	KeysThroughJoin = "followed keys through a join"
)

// player plays a sequence, and is the model: what the table, the topic and the job are.
type player struct {
	world    World
	sequence Sequence
	seen     Seen

	Tables
	// lastRead are the tables as the last command began.
	lastRead Tables
	// disturbedAt is when the last commit during a run began.
	disturbedAt time.Time
	// undone are the rows before the last commit, while that can be rolled back.
	undone []Row
	seq    int
	cities map[string]string
	// undoneLinked is undone for each linked table.
	undoneLinked map[Table][]Record
	// byHand are the documents that a person wrote before the first run.
	byHand []Document
	// redacts is whether the pipeline does.
	redacts bool
	// now counts the steps. agedAt is the last in which a day passed, and deletedAt the one in which a commit deleted
	// each key's rows.
	now, agedAt int
	deletedAt   map[int]int
	// jobs are the job and what it was before each edit, the newest last.
	jobs []Job
	// ran and ranAs are the job and the command of the last run, which is the only one that resume may carry on.
	ran   Job
	ranAs Command
	history
	// previous are the generations that a rollback goes back to, the newest last.
	previous []generation
}

// history is how the live index came to be as it is.
type history struct {
	// old are documents from an earlier run, which the restore action puts back.
	old []Document
	// fields are those that the job had in its last run.
	fields []string
	// hadTemplate and hadRouting hold whether the index was written with the option, without it, or both.
	hadTemplate, hadRouting map[bool]bool
	// mixedIDs means that documents with ids of both kinds may be in the index through no fault of a run.
	mixedIDs bool
	// comparedAt is the step of the last run that compared every row.
	comparedAt int
	// rightAt has each as_of that a run moved to.
	rightAt []time.Time
	// reported are the documents with no row that such a run last complained of. Any run must, while they stay.
	reported []string
	// leftFields has, by key, the former fields that a document kept because it had no row when the others lost theirs.
	leftFields map[int][]string
	// hadMerge means that the job has merged into the index or one before it, and isRebuilt that a rebuild made it.
	hadMerge, isRebuilt bool
}

// afterRebuild returns the history of the index that a rebuild makes.
func (h history) afterRebuild() history {
	next := newHistory()
	next.hadMerge, next.isRebuilt = h.hadMerge, true
	return next
}

func newHistory() history {
	return history{hadTemplate: map[bool]bool{}, hadRouting: map[bool]bool{}, leftFields: map[int][]string{}}
}

// Play plays a sequence in a new world, and returns the first thing that is wrong.
func Play(world World, s Sequence) (Seen, error) {
	p := &player{
		world: world, sequence: s, seen: Seen{}, cities: map[string]string{}, jobs: []Job{s.Job},
		deletedAt: map[int]int{}, undoneLinked: map[Table][]Record{}, history: newHistory(),
	}
	r := rand.New(rand.NewPCG(s.Seed, 1))
	p.insert(r, firstRows)
	p.Notes = map[int]int{1: 1, 2: 2, 4: 4}
	p.fillLinked(rand.New(rand.NewPCG(s.Seed, 4)))
	world.Commit(p.Tables)
	p.relocate(r)
	world.SetPipeline(p.redacts)
	switch {
	case s.Adopted:
		p.makeByHand()
	case s.Unmapped:
		world.CreateIndex(p.firstShop(), map[string]any{}, Shards)
	}
	if s.Shared {
		other := Job{Other}
		if s.Job.Has(Template) {
			other = other.toggled(Template)
		}
		if s.Adopted {
			other = other.toggled(KeepMissing)
		}
		if outcome := world.Run(other, Sync, NoFault); outcome.Status != 0 {
			return p.seen, fmt.Errorf("the other job ended with %+v", outcome)
		}
	}
	for i, step := range s.Steps {
		p.now = i + 1
		if err := p.play(step); err != nil {
			return p.seen, fmt.Errorf("step %d, %s, of a job with %q: %w", i+1, step, p.job(), err)
		}
	}
	return p.seen, nil
}

func (p *player) job() Job { return p.jobs[len(p.jobs)-1] }

// firstShop returns the shop whose index a person makes, or "" if the job has only one index.
func (p *player) firstShop() string {
	if !p.job().Has(Split) {
		return ""
	}
	// An index that no row is written to would not be adopted.
	written := slices.DeleteFunc(p.job().Select(p.Tables), func(row Row) bool { return row.Hide })
	if len(written) == 0 || slices.ContainsFunc(written, func(row Row) bool { return row.Shop == p.Rows[0].Shop }) {
		return p.Rows[0].Shop
	}
	return written[0].Shop
}

// makeByHand leaves what Logstash might have: some of the rows under plain ids, and a document of another kind.
func (p *player) makeByHand() {
	typed := func(name string) map[string]any { return map[string]any{"type": name} }
	shop := p.firstShop()
	p.world.CreateIndex(shop, map[string]any{"properties": map[string]any{
		"id": typed("long"), "seq": typed("long"), "day": typed("long"), "n": typed("long"), "shop": typed("keyword"),
	}}, Shards)
	documents := []Document{{ID: "readme", Shop: shop, Source: object{"about": "not a row", "seq": 1}}}
	for _, row := range p.Rows[:8] {
		source := object{"id": row.ID, "seq": row.Seq, "note": "by hand"}
		documents = append(documents, Document{ID: strconv.Itoa(row.ID), Shop: shop, Source: source})
	}
	p.byHand = documents
	p.world.Put(documents)
}

func (p *player) play(step Step) error {
	r := rand.New(rand.NewPCG(step.Seed, 2))
	switch step.Action {
	case command:
		return p.command(step)
	case edit:
		p.jobs = append(p.jobs, p.job().toggled(step.Option))
	case undo:
		p.jobs = p.jobs[:max(len(p.jobs)-1, 1)]
	case relocate:
		p.relocate(r)
	case note:
		day := 1 + r.IntN(Days-1)
		// The days of the inner join always have a note.
		if p.Notes[day] = 1 + r.IntN(99); day > 2 && r.IntN(2) == 0 {
			delete(p.Notes, day)
		}
		p.world.Commit(p.Tables)
	case editView:
		p.Notes[1] += 1 + r.IntN(9)
		p.world.Commit(p.Tables)
	case redact:
		p.redacts = !p.redacts
		p.world.SetPipeline(p.redacts)
	case age:
		p.age()
	case wake:
		p.world.Wake()
	case empty:
		p.world.Delete(own(p.world.Documents()))
	case restore:
		p.restore()
	case annotate:
		some := slices.DeleteFunc(own(p.world.Documents()), func(doc Document) bool { return doc.key()%3 != 0 || !p.job().Has(Merge) })
		for _, doc := range some {
			doc.Source["note"] = "by hand"
		}
		p.world.Put(some)
	default:
		p.changeTable(step)
	}
	return nil
}

// changeTable plays a commit or a chore.
func (p *player) changeTable(step Step) {
	r := rand.New(rand.NewPCG(step.Seed, 2))
	switch {
	case step.Action == maintain && step.Table == "":
		p.maintain(r, step.Chore)
	case step.Action == maintain:
		p.maintainLinked(r, step.Table, step.Chore)
	case step.Table == "":
		p.commit(r, step.Action)
	default:
		p.commitLinked(r, step.Table, step.Action)
	}
}

func (p *player) relocate(r *rand.Rand) {
	shop, city := pick(r, shops[:3]...), pick(r, "Oslo", "Lima", "Riga", "Kyiv")
	p.cities[shop] = city
	p.world.SetCity(shop, city)
}

// restore puts the old documents back. Once a job's former field has left the index, merge takes one of that name for
// another writer's, so documents that have one stay out if the job ever merges.
func (p *player) restore() {
	merges := p.sequence.Job.Has(Merge) || slices.ContainsFunc(p.sequence.Steps, func(s Step) bool { return s.Option == Merge })
	p.world.Put(where(p.old, func(d Document) bool { return !merges || len(p.formerFields(d)) == 0 }))
}

// formerFields returns those of a document that the job did not write in its last run, and that no person wrote.
func (h history) formerFields(d Document) []string {
	known := append([]string{stampField, "note"}, h.fields...)
	return slices.DeleteFunc(slices.Collect(maps.Keys(d.Source)), func(name string) bool { return slices.Contains(known, name) })
}

func (p *player) command(step Step) error {
	if step.Command == Ranged && !p.job().Has(PageBy) {
		return nil
	}
	if step.Command == Rollback {
		return p.rollBack()
	}
	c := check{player: p, job: p.job(), command: step.Command, fault: step.Fault, before: p.world.Documents()}
	c.began = time.Now().Truncate(time.Millisecond)
	switch {
	case step.During != nil:
		c.outcome, c.earlier = p.runDisturbed(step)
	case step.Ageing != "":
		c.outcome, c.agedShop = p.runAged(step, c.before)
		c.ageing = step.Ageing
	default:
		c.outcome = p.world.Run(c.job, step.Command, step.Fault)
	}
	resumedNothing := strings.Contains(c.outcome.Error, "nothing to resume")
	if step.Command == Resume && !resumedNothing {
		c.job, c.command = p.ran, p.ranAs
	}
	// The searches come first, as they must not owe anything to the refresh in Documents.
	c.found = c.search()
	c.after = p.world.Documents()
	if p.ran == nil && c.job.Has(Split) && len(c.after) > 0 { // the alias did not reach them before this run
		c.before = p.byHand
	}
	c.count()
	c.countShortcuts()
	p.lastRead = *cmp.Or(c.earlier, new(p.Clone()))
	if c.mayDeleteMissing() && p.hadTemplate[!c.job.Has(Template)] {
		p.mixedIDs = true
	}
	if err := errors.Join(c.judge(), c.asOfPassesNoChange(), c.vectorsAreOfTexts(), c.textsAreSentOnce()); err != nil {
		return fmt.Errorf("%w (%+v)", err, c.outcome)
	}
	if !resumedNothing {
		p.remember(c)
	}
	return nil
}

// remember notes what a command has done that later ones are judged by.
func (p *player) remember(c check) {
	refused := c.outcome.Status == exitRefused
	if c.command != Rebuild || !refused { // a rebuild is refused before it is a run
		p.ran, p.ranAs = c.job, c.command
	}
	if refused {
		return
	}
	if c.rebuilt() {
		p.previous = append(p.previous, generation{c.before, p.history})
		p.history = p.afterRebuild()
	}
	if c.movedAsOf() {
		p.rightAt = append(p.rightAt, c.outcome.AsOf)
	}
	if c.completed() && c.outcome.Compared == "everything" {
		p.comparedAt = p.now
	}
	if c.outcome.Compared == "everything" && c.outcome.Kind != "rebuild" && (c.completed() || c.failedAtGuard()) {
		p.reported = nil
		if !c.job.Has(KeepMissing) && c.earlier == nil {
			p.reported = listed(c.rowless(c.after))
		}
	}
	p.hadTemplate[c.job.Has(Template)], p.hadRouting[c.job.Has(Routing)] = true, true
	p.fields = c.job.Columns(p.Tables)
	if c.job.Has(Lookups) {
		p.fields = append(p.fields, "city")
	}
	if c.job.Has(Embeddings) {
		p.fields = append(p.fields, VectorField)
	}
	if c.completed() && c.outcome.Compared == "everything" {
		for _, d := range own(c.rowless(c.after)) {
			p.leftFields[d.key()] = p.formerFields(d)
		}
	}
	p.hadMerge = p.hadMerge || c.job.Has(Merge)
	if p.old == nil || len(p.hadTemplate) > 1 {
		p.old = own(c.after)
	}
}

// count notes what a command has met.
func (c check) count() {
	o := c.outcome
	// A run that only tries rejected rows again compares keys too.
	followedKeys := o.Compared == "keys" && strings.Contains(o.Because, "new commit")
	namesLinked := slices.ContainsFunc(c.job.Linked(), func(table Table) bool {
		return strings.Contains(o.Because, c.world.Names().Linked[table])
	})
	for what, met := range map[string]bool{
		fmt.Sprint("exit ", o.Status):       true,
		"sync compared " + o.Compared:       o.Kind == "sync" && o.Compared != "",
		"split compared " + o.Compared:      c.job.Has(Split) && o.Compared != "",
		string(c.fault):                     o.Struck,
		"alias":                             c.job.Has(Alias) && c.completed(),
		"deleted with no option":            c.job.Has(Bare) && c.job.leavesDeleteMissing() && o.Deleted > 0,
		"extra":                             o.Kind == "sync" && o.Extra > o.Deleted,
		"commit during a run":               c.earlier != nil,
		Keys:                                followedKeys,
		KeysThroughJoin:                     followedKeys && namesLinked,
		"embedded":                          o.Embedded > 0,
		"rebuilt with stored vectors":       c.job.Has(Embeddings) && c.rebuilt() && o.Embedded == 0,
		"held a swap back":                  c.failedAtSwap(),
		"unmet, and compared " + o.Compared: c.completed() && slices.ContainsFunc(c.winners(), c.fails),
		"right beside an aged index":        c.agedShop != "" && o.Status == 0,
		"guard":                             c.failedAtGuard(),
	} {
		if met {
			c.seen[what]++
		}
	}
}

var comparedAll = regexp.MustCompile(`"compared_all":\s*"[^"]+"`)

// age dates each record's last full comparison back, by a little more than compare_all_every's default.
func (p *player) age() {
	p.agedAt = p.now
	then := time.Now().UTC().Add(-25 * time.Hour).Format(time.RFC3339)
	p.world.EditRecords(func(meta []byte) []byte {
		return comparedAll.ReplaceAll(meta, []byte(`"compared_all":"`+then+`"`))
	})
}
