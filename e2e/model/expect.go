package model

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// Expect makes the job reject a row whose price is zero.
const Expect Option = "expect"

// untouchedSteps are the first steps of a sequence, which withExpect leaves as they are. The planted faults go by them.
const untouchedSteps = 5

// withExpect gives some sequences a job with an expectation, and commits that break it: one among the other steps, and one
// at the end, which some command meets before it is mended.
func withExpect(s Sequence) Sequence {
	r := rand.New(rand.NewPCG(s.Seed, 9))
	if s.Job.Has(Bare) || s.Seed%2 == 0 && r.IntN(2) == 0 {
		return s
	}
	s.Job = s.Job.toggled(Expect)
	seeded := func(action Action) Step { return Step{Action: action, Seed: r.Uint64()} }
	if r.IntN(2) == 0 {
		s.Steps = slices.Insert(s.Steps, untouchedSteps+r.IntN(len(s.Steps)-untouchedSteps), seeded(giveAway))
	}
	sync, toggle := Running(Sync), Step{Action: edit, Option: Expect}
	s.Steps = append(s.Steps, seeded(giveAway))
	s.Steps = append(s.Steps, pick(r,
		[]Step{sync, sync},
		[]Step{sync, seeded(pick(r, update, remove, twin)), sync},
		[]Step{Running(pick(r, Backfill, Ranged, Repair, Rebuild)), Running(pick(r, Retry, Sync))},
		[]Step{toggle, sync, toggle, sync},
	)...)
	s.Steps = append(s.Steps, pick(r, seeded(mend), Step{Action: maintain, Chore: RollBack}), sync)
	return s
}

// fails reports whether a row of the query does not meet the job's expectation.
func (c check) fails(row Row) bool {
	return c.job.Has(Expect) && row.Price == 0 && (!row.Hide || !c.job.Has(DeletedWhen))
}

func ofKey(documents []Document, key int) []Document {
	return where(own(documents), func(d Document) bool { return d.key() == key })
}

// rowsOf returns the query's rows that have a key.
func (c check) rowsOf(key int) []Row {
	return slices.DeleteFunc(c.job.Select(c.Tables), func(row Row) bool { return row.ID != key })
}

// keyFails reports whether no row that may count for a key meets the expectation.
func (c check) keyFails(winner Row) bool {
	if c.job.Has(LatestBy) || c.job.Has(Cursor) {
		return c.fails(winner)
	}
	return !slices.ContainsFunc(c.rowsOf(winner.ID), func(row Row) bool { return !c.fails(row) })
}

// failingRowsStayOut holds however a command ended.
func (c check) failingRowsStayOut() error {
	before := listed(c.before)
	for _, d := range own(c.after) {
		if c.job.Has(Expect) && d.plain()["price"] == 0.0 && !slices.Contains(before, d.String()) {
			return fmt.Errorf("it wrote %v, which fails the expectation", d)
		}
	}
	for _, row := range c.winners() {
		had, has := ofKey(c.before, row.ID), ofKey(c.after, row.ID)
		stayed := slices.ContainsFunc(has, func(d Document) bool { return slices.Contains(before, d.String()) })
		isRejected := c.keyFails(row) || (c.excuse(row) == isBad && len(c.rowsOf(row.ID)) == 1)
		switch {
		case c.fails(row) && c.outcome.Status == 0 && c.isWhole():
			return fmt.Errorf("the row %+v fails the expectation, and the run asks for no attention", row)
		case len(had) == 0:
		case c.rebuilt() && isRejected && len(has) == 0, !c.rebuilt() && c.keyFails(row) && !stayed:
			return fmt.Errorf("the row %+v is rejected, and its last good document %v has become %v", row, had, has)
		}
	}
	return nil
}

// failedAtSwap reports whether a rebuild was rightly held back for a rejected row's document.
func (c check) failedAtSwap() bool {
	mayLoseDocument := func(row Row) bool { return c.excuse(row) != "" && len(ofKey(c.before, row.ID)) > 0 }
	return strings.Contains(c.outcome.Error, "last good documents") && slices.ContainsFunc(c.job.Select(c.Tables), mayLoseDocument)
}

// straysReplaceNothing requires a document to stay while it is that of one of its key's rows, unless a column says which
// row counts. A run of a range does not see the rows outside it.
func (c check) straysReplaceNothing() error {
	if c.job.Has(LatestBy) || c.job.Has(Cursor) || c.command == Ranged {
		return nil
	}
	then := c
	then.after = c.before
	for _, row := range c.job.Select(c.Tables) {
		isGoodRival := c.excuse(row) == sharesKey && !c.isHidden(row) && len(ofKey(c.before, row.ID)) == 1
		if !isGoodRival || then.rowIsRight(row) != nil {
			continue
		}
		c.seen["kept a document from a stray row"]++
		if err := c.rowIsRight(row); err != nil {
			return fmt.Errorf("the row %+v had the document of its key, and now %w", row, err)
		}
	}
	return nil
}
