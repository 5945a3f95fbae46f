package main

import (
	"context"
	"fmt"

	"trino2es/internal/job"
)

const (
	fewChanged    = 0.001
	documentBytes = 100_000
	idleRepeats   = 5
)

// syncOrders records a run of a job whose rows are orders, and checks the documents that it leaves.
func (b *bench) syncOrders(ctx context.Context, name string, j job.Job) (sample, error) {
	s, err := b.programs.sync(ctx, j)
	if err == nil {
		err = checkOrders(ctx, searchedAs(j), j.Query)
	}
	if err == nil {
		b.record(name, s)
	}
	return s, err
}

// loadOrders records a full load into a new index.
func (b *bench) loadOrders(ctx context.Context, name string, j job.Job) error {
	if err := dropIndices(ctx); err != nil {
		return err
	}
	_, err := b.syncOrders(ctx, name, j)
	return err
}

func (b *bench) loadAt(ctx context.Context, name string, scale float64) (orders, error) {
	o, err := ordersAt(ctx, scale)
	if err != nil {
		return o, err
	}
	return o, b.loadOrders(ctx, name, b.programs.ordersJob(o))
}

func (b *bench) load(ctx context.Context) error {
	_, err := b.loadAt(ctx, fullLoad, b.scale)
	return err
}

func (b *bench) tenfold(ctx context.Context) error {
	_, err := b.loadAt(ctx, tenfoldLoad, 10*b.scale)
	return err
}

func (b *bench) loadByRange(ctx context.Context) error {
	t, err := b.loadMonths(ctx, pagedLoad, b.scale, "orderdate")
	t.drop(ctx)
	return err
}

func (b *bench) tenfoldByRange(ctx context.Context) error {
	t, err := b.loadMonths(ctx, tenfoldMonthlyLoad, 10*b.scale, "orderdate")
	t.drop(ctx)
	return err
}

func (b *bench) rewrite(ctx context.Context) error {
	o, err := b.loadAt(ctx, fullLoad, b.scale)
	for i := 0; i < idleRepeats && err == nil; i++ {
		err = b.syncChanged(ctx, idleRun, b.programs.ordersJob(o), 0)
	}
	if err != nil {
		return err
	}
	// This is the run of a table that has no commits to follow.
	comparing := followingNothing(b.programs.ordersJob(o))
	if err := b.syncChanged(ctx, changedRun(0), comparing, 0); err != nil {
		return err
	}
	return b.change(ctx, o, fewChanged, 1)
}

func (b *bench) changes(ctx context.Context) error {
	o, err := b.loadAt(ctx, fullLoad, b.scale)
	if err != nil {
		return err
	}
	return b.change(ctx, o, 0.01, 0.1, 0.5)
}

// change records a run after each share of the loaded orders, in turn, has changed.
func (b *bench) change(ctx context.Context, o orders, shares ...float64) error {
	for _, share := range shares {
		changed, err := countRows(ctx, "SELECT 1 FROM "+o.table+" WHERE "+scattered(share))
		if err != nil {
			return err
		}
		o = o.raised(share)
		j := b.programs.ordersJob(o)
		if err := b.syncChanged(ctx, changedRun(share), j, changed); err != nil {
			return err
		}
		if err := checkOrders(ctx, j.Index, j.Query); err != nil {
			return err
		}
	}
	return nil
}

// syncChanged records a run, which must write or delete exactly as many documents as rows changed.
func (b *bench) syncChanged(ctx context.Context, name string, j job.Job, changed int64) error {
	s, err := b.programs.sync(ctx, j)
	if err == nil && s.Writes != changed {
		err = fmt.Errorf("%s: %d rows changed, and %d documents did", name, changed, s.Writes)
	}
	if err == nil {
		b.record(name, s)
	}
	return err
}

// large loads 500 MB at full scale, which is well over the bound on memory.
func (b *bench) large(ctx context.Context) error {
	o, err := ordersAt(ctx, b.scale)
	if err == nil {
		err = dropIndices(ctx)
	}
	if err != nil {
		return err
	}
	query := fmt.Sprintf("SELECT orderkey, rpad(comment, %d, comment) AS body FROM %s WHERE orderkey <= %.0f",
		documentBytes, o.table, 20_000*b.scale)
	s, err := b.programs.sync(ctx, b.programs.newJob("large", query, "orderkey"))
	if err == nil {
		b.record(largeLoad, s)
	}
	return err
}
