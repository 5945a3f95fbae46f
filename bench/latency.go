package main

import (
	"context"
	"errors"
)

// Each commit sets a field to a word that no row has had, so that one search shows whether all of it has arrived.
var (
	markedDay = joinChange{"a day's orders",
		"UPDATE {orders} SET clerk = '" + markWord + "{n}' WHERE orderdate = date_add('month', {n}, DATE '1994-01-10')",
		"SELECT 1 FROM {orders} WHERE orderdate = date_add('month', {n}, DATE '1994-01-10')"}
	markedCustomer = joinChange{oneCustomer.words,
		"UPDATE {customer} SET name = '" + markWord + "{n}' WHERE custkey = 30 * {n} + 1",
		oneCustomer.orders}

	latencyRounds = rounds{warm: 3, kept: 20}
)

const markWord = "changed"

// latencyOfTable compares this code with the earlier release. Each has a copy of the table, as a commit can start only one clock.
func (b *bench) latencyOfTable(ctx context.Context) error {
	release, err := b.programs.ofEarlierRelease(ctx)
	if err != nil {
		return err
	}
	followers := []*follower{
		{name: tableLatency, programs: b.programs, change: markedDay, field: "clerk"},
		{name: earlierTableLatency, programs: release, change: markedDay, field: "clerk"},
	}
	o, err := ordersAt(ctx, joinScale*b.scale)
	if err != nil {
		return err
	}
	for _, f := range followers {
		table := f.programs.scratchTable("iceberg.bench", "months")
		defer dropTable(ctx, table)
		if err := keep(ctx, table, byMonth, o.table); err != nil {
			return err
		}
		f.tables = joined{"orders": table}
		f.job = f.programs.ordersJob(orders{table, "totalprice"})
	}
	// Without page_by, that release would compare every row.
	followers[1].job.PageBy = "orderdate"
	return b.timeCommits(ctx, followers...)
}

func (b *bench) latencyOfJoin(ctx context.Context) error {
	return b.withCopies(ctx, []string{"customer"}, func(tables joined) error {
		f := &follower{name: joinLatency, programs: b.programs, change: markedCustomer, field: "customer", tables: tables}
		f.job = b.programs.newJob("joined", tables.sql(joinQuery), "orderkey")
		return b.timeCommits(ctx, f)
	})
}

// timeCommits loads each follower's index on a worker that then stays up, and records their commits in turns.
func (b *bench) timeCommits(ctx context.Context, followers ...*follower) (err error) {
	if err := dropIndices(ctx); err != nil {
		return err
	}
	temporal, err := dialTemporal(ctx, temporalAddress)
	if err != nil {
		return err
	}
	defer temporal.Close()
	for _, f := range followers {
		if err := f.start(ctx, temporal); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, f.worker.stop(&sample{})) }()
		if err := f.load(ctx); err != nil {
			return err
		}
	}
	return b.repeat(latencyRounds, func(round int) error {
		for _, f := range followers {
			s, err := f.timeCommit(ctx, round)
			if err != nil {
				return err
			}
			b.record(f.name, s)
		}
		return nil
	})
}
