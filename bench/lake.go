package main

import (
	"context"
	"crypto/rand"
	"fmt"

	"trino2es/internal/job"
	"trino2es/internal/localtrino"
)

// lakeRounds are few, so that the suite is short.
var lakeRounds = rounds{warm: 2, kept: 3}

// lakeJob is a loaded job that has no option but its index's settings.
type lakeJob struct {
	*bench
	job job.Job
}

func (b *bench) loadLake(ctx context.Context, query string) (lakeJob, error) {
	loaded := lakeJob{b, b.programs.newJob("lake", query, "orderkey")}
	if err := dropIndices(ctx); err != nil {
		return loaded, err
	}
	_, err := b.programs.sync(ctx, loaded.job)
	return loaded, err
}

// after records the run after a change, which must write the documents of just the rows that meet a condition.
func (l lakeJob) after(ctx context.Context, name, condition string, change func() error) error {
	changed, err := countRows(ctx, "SELECT 1 FROM ("+l.job.Query+") WHERE "+condition)
	if err != nil {
		return err
	}
	if changed == 0 {
		return fmt.Errorf("%s would change no document; raise -scale", name)
	}
	if err := change(); err != nil {
		return err
	}
	return l.syncChanged(ctx, name, l.job, changed)
}

// afterADay records the run after the prices of a day's orders have been raised. Each round has a month of its own.
func (l lakeJob) afterADay(ctx context.Context, layout string, round int, raise func(month int, day string) error) error {
	day := fmt.Sprintf("orderdate = DATE '1995-%02d-10'", round)
	return l.after(ctx, joinRun(layout, partitionChange), day, func() error { return raise(199500+round, day) })
}

// measureRuns records runs after a day's change, idle runs, and then full comparisons. Those must write nothing, which proves
// that the earlier runs missed nothing.
func (l lakeJob) measureRuns(ctx context.Context, layout string, raise func(month int, day string) error) error {
	err := l.repeat(lakeRounds, func(round int) error {
		if err := l.afterADay(ctx, layout, round, raise); err != nil {
			return err
		}
		return l.syncChanged(ctx, joinRun(layout, noChange), l.job, 0)
	})
	if err != nil {
		return err
	}
	return l.repeat(slowRounds, func(int) error {
		return l.syncChanged(ctx, joinRun(layout, allCompared), followingNothing(l.job), 0)
	})
}

func (b *bench) lakeHive(ctx context.Context) error {
	table, err := b.keptHive(ctx)
	if err != nil {
		return err
	}
	loaded, err := b.loadLake(ctx, "SELECT * FROM "+table)
	if err != nil {
		return err
	}
	return loaded.measureRuns(ctx, hiveLayout, func(month int, day string) error { return raiseInHive(ctx, table, month, day) })
}

func (b *bench) lakeDelta(ctx context.Context) error {
	table, err := b.keptDelta(ctx)
	if err != nil {
		return err
	}
	if err := table.setFeed(true); err != nil {
		return err
	}
	loaded, err := b.loadLake(ctx, "SELECT * FROM "+table.name)
	if err != nil {
		return err
	}
	err = b.repeat(lakeRounds, func(round int) error { return loaded.afterADay(ctx, feedLayout, round, table.raise) })
	if err != nil {
		return err
	}
	if err := table.setFeed(false); err != nil {
		return err
	}
	if _, err := b.programs.sync(ctx, loaded.job); err != nil {
		return err
	}
	return loaded.measureRuns(ctx, deltaLayout, table.raise)
}

// lakePostgres joins as many orders as the scenarios of joins have to their 1,000 clerks.
func (b *bench) lakePostgres(ctx context.Context) error {
	orders, err := b.follow(ctx, max(joinScale*b.scale, 0.01), "months", "WITH (partitioning = ARRAY['month(orderdate)'])")
	defer orders.drop(ctx)
	if err != nil {
		return err
	}
	clerks, err := keptClerks(ctx)
	if err != nil {
		return err
	}
	loaded, err := b.loadLake(ctx, fmt.Sprintf("SELECT o.*, c.desk FROM %s o LEFT JOIN %s c ON c.clerk = o.clerk", orders.name, clerks))
	if err != nil {
		return err
	}
	err = b.repeat(rounds{kept: 3}, func(round int) error {
		clerk := fmt.Sprintf("clerk = 'Clerk#%09d'", round)
		return loaded.after(ctx, joinRun(postgresLayout, postgresChange), clerk, func() error {
			return localtrino.Run(ctx, fmt.Sprintf("UPDATE %s SET desk = '%s' WHERE %s", clerks, rand.Text(), clerk))
		})
	})
	if err != nil {
		return err
	}
	return loaded.measureRuns(ctx, postgresLayout, func(_ int, day string) error {
		return orders.commit(ctx, "UPDATE {t} SET totalprice = totalprice + 1 WHERE "+day)
	})
}
