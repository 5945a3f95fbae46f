package model

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// leastDeletes is what max_deletes allows by default in an index of up to a hundred documents.
const leastDeletes = 10

// mustDeleteMissing reports whether the job is to delete the documents that have no row.
func (c check) mustDeleteMissing() bool {
	s := c.sequence
	alwaysItsOwn := !s.Adopted && !s.Unmapped && !c.hadMerge
	return c.job.Has(DeleteMissing) || (c.mayDeleteMissing() && alwaysItsOwn)
}

// mayDeleteMissing is also true where the model leaves open whose the index is: after a rebuild of one that a person
// made, and after merge is taken out. The job then deletes, or asks for attention.
func (c check) mayDeleteMissing() bool {
	s := c.sequence
	created := (!s.Adopted && !s.Unmapped) || c.isRebuilt
	alone := !s.Shared && !c.job.Has(Merge)
	return c.job.Has(DeleteMissing) || (c.job.leavesDeleteMissing() && created && alone)
}

// isFor reports whether a document stands for a row. One that a person wrote does if it has the row's id.
func (c check) isFor(d Document, row Row) bool {
	return c.isRows(d, row) && (d.isOwn() || c.job.Has(Template))
}

// rowless returns the documents that stand for no row. Those of the other job are its own affair.
func (c check) rowless(documents []Document) []Document {
	rows := c.job.Select(c.Tables)
	return where(documents, func(d Document) bool {
		return !d.isOthers() && !slices.ContainsFunc(rows, func(row Row) bool { return c.isFor(d, row) })
	})
}

// deletable returns the documents that the run may delete.
func (c check) deletable() []Document {
	// With duplicate keys the model does not say which row is kept.
	hidden := where(c.before, func(d Document) bool {
		return !d.isOthers() && slices.ContainsFunc(c.Rows, func(row Row) bool { return row.ID == d.key() && c.isHidden(row) })
	})
	hidden = where(hidden, func(d Document) bool { return d.isOwn() || c.job.Has(Template) })
	if !c.mayDeleteMissing() {
		return hidden
	}
	return append(hidden, own(c.rowless(c.before))...)
}

func idsOf(documents []Document) map[string]bool {
	ids := map[string]bool{}
	for _, d := range documents {
		ids[d.ID] = true
	}
	return ids
}

// vanished counts the ids that the index no longer has. A row that has left an old copy behind keeps its id.
func (c check) vanished() int {
	ids, kept := idsOf(c.before), idsOf(c.after)
	maps.DeleteFunc(ids, func(id string, _ bool) bool { return kept[id] })
	return len(ids)
}

func (c check) isGuarded() bool { return !c.job.Has(FreeDeletes) && c.command != Forced }

func (c check) failedAtGuard() bool {
	return c.outcome.Status == exitFailed && strings.Contains(c.outcome.Error, "max_deletes")
}

// guardMayTrip reports whether the run has more to delete than max_deletes allows.
func (c check) guardMayTrip() bool {
	rows := slices.DeleteFunc(c.winners(), c.isHidden)
	if len(rows) == 0 || (c.command == Ranged && !slices.ContainsFunc(rows, Row.isInRange)) {
		return true // no rows at all always trip it
	}
	doomed := c.deletable()
	if c.outcome.Kind == "rebuild" {
		doomed = where(c.before, func(d Document) bool {
			return !slices.ContainsFunc(rows, func(row Row) bool { return c.isFor(d, row) && c.excuse(row) == "" })
		})
	}
	return c.isGuarded() && len(slices.Compact(addresses(doomed))) > leastDeletes
}

// isHeldBack reports whether the run says that something is wrong, and the guard may be why.
func (c check) isHeldBack() bool { return c.outcome.Status == exitAttention && c.guardMayTrip() }

func (c check) hiddenRowIsGone(row Row, found []Document) error {
	if c.command == Ranged && c.job.Has(DeletedWhen) { // its document may be outside the range
		return nil
	}
	foreign := where(c.after, func(d Document) bool {
		return d.Source[stampField] == nil && c.isFor(d, row) && d.Shop == c.documentOf(row).Shop
	})
	// Only deleted_when removes what another writer left at a row's id. After a pipeline's drop it is one more extra.
	if c.command != Ranged && c.job.Has(DeletedWhen) {
		found = append(found, foreign...)
	}
	if len(found) > 0 && !c.isHeldBack() {
		return fmt.Errorf("is dropped or marked, and has the documents %v", found)
	}
	return nil
}

func (c check) extrasAreGoneOrReported() error {
	// A failing row's last good document may have an id that the job no longer gives.
	extras := where(c.rowless(c.after), func(d Document) bool { return !d.isOwn() || !slices.ContainsFunc(c.rowsOf(d.key()), c.fails) })
	if c.tookCursor() {
		extras = where(extras, func(d Document) bool { return c.deletedAt[d.key()] <= c.comparedAt })
	}
	// With delete_missing the job has said what is to go, and that is only its own. A run of a range cannot tell
	// whether another writer's document outside it has a row.
	if c.job.Has(DeleteMissing) || c.command == Ranged {
		extras = own(extras)
	}
	if !c.isWhole() {
		extras = where(extras, func(d Document) bool { return slices.Contains(c.reported, d.String()) })
	}
	sweeps := c.rebuilt() || (c.mustDeleteMissing() && c.isWhole() && !c.isHeldBack())
	switch {
	case len(extras) == 0:
	case sweeps && len(own(extras)) > 0:
		return fmt.Errorf("the document %v has no row", own(extras)[0])
	case c.job.Has(KeepMissing):
	case c.outcome.Status == 0:
		return fmt.Errorf("the document %v has no row, and the run asks for no attention", extras[0])
	case c.outcome.Extra == 0 && c.isWhole():
		return fmt.Errorf("the document %v has no row, and is not counted as extra", extras[0])
	}
	return nil
}

func (c check) deletesAreGuarded() error {
	lost := c.vanished()
	if c.rebuilt() { // it may give the rows other ids, and it was allowed to lose what others wrote
		keys := map[int]bool{}
		for _, d := range own(c.before) {
			keys[d.key()] = true
		}
		for _, d := range c.after {
			delete(keys, d.key())
		}
		lost = len(keys)
	}
	if c.isGuarded() && lost > leastDeletes {
		return fmt.Errorf("%d documents are gone, which is more than max_deletes allows", lost)
	}
	return nil
}

func (c check) deletesAreCounted() error {
	if c.outcome.Kind == "rebuild" || c.wasCancelled() {
		return nil
	}
	kept := addresses(c.after)
	withCopies := len(where(c.before, func(d Document) bool { return !slices.Contains(kept, d.address()) }))
	// After a fault, a run may also delete what its own lost step wrote.
	if c.outcome.Deleted < c.vanished() || (c.outcome.Deleted > withCopies && !c.outcome.Struck) {
		return fmt.Errorf("%d documents are gone, or %d with rows' old copies, and it counts %d", c.vanished(), withCopies, c.outcome.Deleted)
	}
	return nil
}

// nothingIsLost holds for every command, however it ended.
func (c check) nothingIsLost() error {
	if c.rebuilt() {
		return nil
	}
	deletable := addresses(c.deletable())
	hasNote := func(d Document) bool { return d.Source["note"] != nil }
	for _, old := range c.before {
		now := where(c.after, func(d Document) bool { return d.ID == old.ID && d.isOthers() == old.isOthers() })
		switch {
		case old.isOthers() && !slices.Contains(listed(now), old.String()):
			return fmt.Errorf("the other job's document %v has become %v", old, now)
		case len(now) == 0 && !slices.Contains(deletable, old.address()):
			return fmt.Errorf("the document %v is gone", old)
		case len(now) > 0 && c.job.Has(Merge) && hasNote(old) && !slices.ContainsFunc(now, hasNote):
			return fmt.Errorf("the document %v has lost its note: %v", old, now)
		}
	}
	return nil
}
