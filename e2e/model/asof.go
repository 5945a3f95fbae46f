package model

import (
	"errors"
	"fmt"
	"slices"
	"time"
)

// movedAsOf reports whether the command says that the index is right as of an instant within the command.
func (c check) movedAsOf() bool { return !c.outcome.AsOf.Before(c.began) }

// asOfPassesNoChange holds however a command ended: the index lacks no change from before its as_of.
func (c check) asOfPassesNoChange() error {
	o := c.outcome
	tookNoCursor := !c.job.Has(Cursor) || o.Compared == "everything"
	switch {
	case c.movedAsOf() && o.Status != 0:
		return errors.New("as_of moved, though the command did not end with 0")
	case c.movedAsOf() && c.earlier != nil:
		return c.asOfPrecedesTheCommit()
	case c.movedAsOf():
		c.seen["as_of moved, comparing "+o.Compared]++
		return c.withNoExcuse()
	case o.Status == 0 && c.isWhole() && tookNoCursor:
		return errors.New("as_of did not move, though the index is right")
	case c.rebuilt():
		return history{}.asOfIsAnEarlierOne(o)
	case !c.completed() && o.AsOf.IsZero(): // it may not have seen the index
		return nil
	}
	if !o.AsOf.IsZero() {
		c.seen["as_of stayed"]++
	}
	return c.asOfIsAnEarlierOne(o)
}

// withNoExcuse judges the index as it would after a full comparison that ended with 0.
func (c check) withNoExcuse() error {
	c.command, c.outcome.Compared = Sync, "everything"
	if err := errors.Join(c.rowsAreRight(), c.extrasAreGoneOrReported()); err != nil {
		return fmt.Errorf("as_of moved, and %w", err)
	}
	return nil
}

// asOfPrecedesTheCommit is for one that landed during the run. The rows that it left alone must be right.
func (c check) asOfPrecedesTheCommit() error {
	if c.outcome.AsOf.After(c.disturbedAt) {
		return errors.New("as_of is past a commit that landed during the run")
	}
	for _, row := range c.winners() {
		then := slices.DeleteFunc(c.job.Select(*c.earlier), func(other Row) bool { return other.ID != row.ID })
		if !slices.Equal(then, c.rowsOf(row.ID)) {
			continue
		}
		if err := c.rowIsRight(row); err != nil {
			return fmt.Errorf("as_of moved, and the row %+v, which did not change during the run, %w", row, err)
		}
	}
	return nil
}

// asOfIsAnEarlierOne requires an as_of at which this index was seen to be right, if there is one.
func (h history) asOfIsAnEarlierOne(o Outcome) error {
	if slices.ContainsFunc(h.rightAt, o.AsOf.Equal) || (len(h.rightAt) == 0 && o.AsOf.IsZero()) {
		return nil
	}
	return fmt.Errorf("as_of is %s, and the index was right at %v", o.AsOf.Format(time.RFC3339Nano), h.rightAt)
}
