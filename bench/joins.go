package main

import (
	"context"
	"fmt"
	"maps"
	"strconv"
	"strings"

	"trino2es/internal/job"
	"trino2es/internal/localtrino"
)

// joinChange is a commit to one of the joined tables. Its SQL has {n} for the number of the round.
type joinChange struct {
	words, statement string
	// orders selects a row for each document that the commit changes.
	orders string
}

var (
	// Every third customer has no orders.
	oneCustomer = joinChange{"one customer",
		"UPDATE {customer} SET name = name || '+' WHERE custkey = 30 * {n} + 1",
		"SELECT 1 FROM {orders} WHERE custkey = 30 * {n} + 1"}
	onePart = joinChange{"one part",
		"UPDATE {part} SET name = name || '+' WHERE partkey = 30 * {n}",
		"SELECT DISTINCT orderkey FROM {lineitem} WHERE partkey = 30 * {n}"}
	oneItem = joinChange{"one line item",
		"UPDATE {lineitem} SET quantity = quantity + 1 WHERE orderkey = 320 * {n} AND linenumber = 1",
		"SELECT 1 FROM {orders} WHERE orderkey = 320 * {n}"}
	oneNation = joinChange{"a nation's name",
		"UPDATE {nation} SET name = name || '+' WHERE nationkey = {n}",
		"SELECT 1 FROM {orders} JOIN {customer} USING (custkey) WHERE nationkey = {n}"}
	everyOrder = joinChange{"every order",
		"UPDATE {orders} SET totalprice = totalprice + 1",
		"SELECT 1 FROM {orders}"}

	smallChanges = []joinChange{oneCustomer, onePart, oneItem}
	wideChanges  = []joinChange{oneNation, everyOrder}
)

// commit returns how many documents must change.
func (c joinChange) commit(ctx context.Context, j joined, round int) (documents int64, err error) {
	fill := func(text string) string { return strings.ReplaceAll(j.sql(text), "{n}", strconv.Itoa(round)) }
	documents, err = countRows(ctx, fill(c.orders))
	if err != nil {
		return 0, err
	}
	if documents == 0 {
		return 0, fmt.Errorf("%s would change no document; raise -scale", c.words)
	}
	return documents, localtrino.Run(ctx, fill(c.statement))
}

// rounds says how often something is done: first for Trino to compile what it needs, and then for the record.
type rounds struct{ warm, kept int }

var (
	quickRounds = rounds{warm: 2, kept: 5}
	slowRounds  = rounds{warm: 1, kept: 3}
)

func (b *bench) repeat(r rounds, work func(round int) error) error {
	if b.once {
		return work(1)
	}
	defer func() { b.warming = false }()
	for round := 1; round <= r.warm+r.kept; round++ {
		b.warming = round <= r.warm
		if err := work(round); err != nil {
			return err
		}
	}
	return nil
}

// loadJoined loads a new index, whose job has no option but its index's settings.
func (b *bench) loadJoined(ctx context.Context, name string, j joined) (job.Job, error) {
	loaded := b.programs.newJob(name, j.sql(joinQuery), "orderkey")
	_, err := b.programs.sync(ctx, loaded)
	return loaded, err
}

func followingNothing(j job.Job) job.Job {
	j.CompareAllEvery = "always"
	return j
}

// followChanges records the runs after some changes, and then full comparisons. Those must write nothing, which proves
// that the earlier runs missed nothing.
func (b *bench) followChanges(ctx context.Context, layout string, j joined, changes []joinChange, comparisons rounds) error {
	if err := dropIndices(ctx); err != nil {
		return err
	}
	following, err := b.loadJoined(ctx, "following", j)
	if err != nil {
		return err
	}
	err = b.repeat(quickRounds, func(round int) error {
		for _, change := range changes {
			documents, err := change.commit(ctx, j, round)
			if err != nil {
				return err
			}
			if err := b.syncChanged(ctx, joinRun(layout, change.words), following, documents); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return b.repeat(comparisons, func(int) error {
		return b.syncChanged(ctx, joinRun(layout, allCompared), followingNothing(following), 0)
	})
}

func (b *bench) joinsSmall(ctx context.Context) error {
	return b.withCopies(ctx, []string{"customer", "part", "lineitem"}, func(j joined) error {
		return b.followChanges(ctx, plainLayout, j, smallChanges, quickRounds)
	})
}

// joinsWide has two jobs catch up with each commit, of which one follows nothing.
func (b *bench) joinsWide(ctx context.Context) error {
	if err := dropIndices(ctx); err != nil {
		return err
	}
	return b.withCopies(ctx, []string{"nation", "orders"}, func(j joined) error {
		following, err := b.loadJoined(ctx, "following", j)
		if err != nil {
			return err
		}
		comparing, err := b.loadJoined(ctx, "comparing", j)
		if err != nil {
			return err
		}
		for _, change := range wideChanges {
			names := [2]string{joinRun(plainLayout, change.words), unfollowedRun(change)}
			jobs := [2]job.Job{following, followingNothing(comparing)}
			err := b.repeat(slowRounds, func(round int) error {
				documents, err := change.commit(ctx, j, round)
				if err != nil {
					return err
				}
				// The jobs take turns at going first, as the second finds Trino's caches filled.
				for _, i := range []int{round % 2, 1 - round%2} {
					if err := b.syncChanged(ctx, names[i], jobs[i], documents); err != nil {
						return err
					}
				}
				return nil
			})
			if err != nil {
				return err
			}
		}
		return nil
	})
}

func (b *bench) joinsRanged(ctx context.Context) error { return b.followRanged(ctx, rangedLayout, 1) }

func (b *bench) joinsTenfold(ctx context.Context) error {
	return b.followRanged(ctx, tenfoldLayout, 10)
}

func (b *bench) followRanged(ctx context.Context, layout string, times int) error {
	j, err := b.rangedJoined(ctx, times)
	if err != nil {
		return err
	}
	return b.followChanges(ctx, layout, j, smallChanges, rounds{kept: 1})
}

// joinsHistory renames customers in a table with a short history, and in one with a long one.
func (b *bench) joinsHistory(ctx context.Context) error {
	aged, err := b.agedCustomers(ctx)
	if err != nil {
		return err
	}
	return b.withCopies(ctx, []string{"customer"}, func(young joined) error {
		if err := addCustomers(ctx, young["customer"], fewCommits); err != nil {
			return err
		}
		if err := b.followChanges(ctx, youngLayout, young, []joinChange{oneCustomer}, rounds{kept: 1}); err != nil {
			return err
		}
		old := maps.Clone(young)
		old["customer"] = aged
		return b.followChanges(ctx, agedLayout, old, []joinChange{oneCustomer}, rounds{kept: 1})
	})
}
