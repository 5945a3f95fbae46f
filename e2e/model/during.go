package model

import (
	"errors"
	"slices"
	"time"
)

// runDisturbed runs a command, and makes a commit just before it first reads rows. It returns the tables as they were
// before that, or nil if the command read no rows, in which case there is no commit.
func (p *player) runDisturbed(step Step) (outcome Outcome, earlier *Tables) {
	outcome = p.world.(JoinWorld).RunDisturbed(p.job(), step.Command, func() {
		earlier = new(p.Clone())
		p.disturbedAt = time.Now()
		p.changeTable(*step.During)
	})
	return outcome, earlier
}

// judgeDisturbed judges a run that may have seen each row before a commit or after it. The next run answers for the rows.
func (c check) judgeDisturbed() error {
	if !c.completed() && !c.failedAtGuard() {
		return errors.New("it did not outlast a commit")
	}
	past := *c.player
	past.Tables = *c.earlier
	then := c
	then.player = &past
	deletable := addresses(then.deletable())

	rest := c
	rest.before = where(c.before, func(d Document) bool { return !slices.Contains(deletable, d.address()) })
	return errors.Join(rest.nothingIsLost(), c.deletesAreGuarded(), c.searchesAreRight())
}
