package model

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
)

// Ageing is what a lifecycle policy, or a person, does to an old index.
type Ageing string

// The ways of ageing. Each block is the name of its setting.
const (
	Closed     Ageing = "closed"
	WriteBlock Ageing = "index.blocks.write"
	ReadOnly   Ageing = "index.blocks.read_only"
)

// withAgeing ends the sequence of a job with an index for each shop with changes that meet an aged index. A run comes just
// before, as nothing can tell what was done to an index by hand between the last run and its closing.
func withAgeing(s Sequence) Sequence {
	if !s.Job.Has(Split) {
		return s
	}
	r := rand.New(rand.NewPCG(s.Seed, 10))
	sync := Running(Sync)
	for range 2 {
		aged := Running(pick(r, Sync, Sync, Backfill, Repair))
		aged.Ageing = pick(r, Closed, WriteBlock, ReadOnly)
		aged.Seed = r.Uint64()
		if s.Adopted && aged.Ageing == Closed { // a closed index does not show what others wrote
			aged.Ageing = WriteBlock
		}
		s.Steps = append(s.Steps, Step{Action: pick(r, insert, update, move, remove), Seed: r.Uint64()}, aged, sync)
	}
	return s
}

// runAged runs a command while one shop's index is aged, and returns that shop.
func (p *player) runAged(step Step, before []Document) (Outcome, string) {
	if !p.job().Has(Split) || len(own(before)) == 0 {
		return p.world.Run(p.job(), step.Command, NoFault), ""
	}
	shop := pick(rand.New(rand.NewPCG(step.Seed, 2)), own(before)...).Shop
	p.world.SetAged(shop, step.Ageing, true)
	defer p.world.SetAged(shop, step.Ageing, false)
	return p.world.Run(p.job(), step.Command, NoFault), shop
}

// isArchived reports whether a document is in a closed index that the query has left behind, and that the job keeps as it is.
// No search finds it until the index is opened, and the next run must then remove it if its row has moved.
func (c check) isArchived(d Document) bool {
	hasRows := slices.ContainsFunc(c.job.Select(c.Tables), func(row Row) bool { return row.Shop == d.Shop })
	return c.ageing == Closed && d.Shop == c.agedShop && c.job.Has(KeepMissing) && !hasRows
}

// judgeBehind judges a run which says that it has left the aged index behind. One that does not say so is held to every rule.
func (c check) judgeBehind() error {
	c.seen["left an aged index behind"]++
	isAged := func(d Document) bool { return d.Shop == c.agedShop }
	switch {
	case c.outcome.Status != exitAttention:
		return errors.New("an index is behind, and the run asks for no attention")
	case !slices.Equal(c.outcome.Behind, []string{c.world.Names().IndexOf(c.agedShop)}):
		return fmt.Errorf("it names other indices than that of the aged shop %q", c.agedShop)
	}
	for _, row := range c.winners() {
		waits := row.Shop == c.agedShop || slices.ContainsFunc(ofKey(c.before, row.ID), isAged)
		if waits || c.excuse(row) != "" {
			continue
		}
		if err := c.rowIsRight(row); err != nil {
			return fmt.Errorf("the row %+v has nothing to do with the aged index, and %w", row, err)
		}
	}
	return errors.Join(c.nothingIsLost(), c.deletesAreGuarded(), c.deletesAreCounted(), c.failingRowsStayOut())
}
