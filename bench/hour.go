package main

import (
	"context"
	"fmt"
)

const (
	hourTicks = 60
	// commitEvery is how many ticks there are to each commit.
	commitEvery  = 10
	countedHours = 3
)

// hour measures what a job that runs every minute costs in an hour, without the waits between its ticks.
func (b *bench) hour(ctx context.Context) error {
	t, err := b.loadMonths(ctx, monthlyLoad, b.scale, "")
	defer t.drop(ctx)
	if err != nil {
		return err
	}
	// No earlier scenario follows a commit, so Trino compiles that code in the first hour.
	if _, err := b.tickForAnHour(ctx, t); err != nil {
		return err
	}
	for range countedHours {
		total, err := b.tickForAnHour(ctx, t)
		if err != nil {
			return err
		}
		b.record(hourRun, total)
	}
	return checkOrders(ctx, t.job.Index, t.job.Query)
}

func (b *bench) tickForAnHour(ctx context.Context, t followedTable) (total sample, err error) {
	err = b.programs.withWorker(ctx, &total, func() error {
		for tick := 1; tick <= hourTicks; tick++ {
			if tick%commitEvery == 0 {
				update := fmt.Sprintf("UPDATE {t} SET totalprice = totalprice + 1 WHERE orderdate = DATE '1995-%02d-10'", tick/commitEvery)
				if err := t.commit(ctx, update); err != nil {
					return err
				}
			}
			s, err := b.programs.runJob(ctx, "run", t.job)
			if err != nil {
				return err
			}
			total.Rows = s.Rows
			total.Seconds += s.Seconds
			total.Writes += s.Writes
		}
		return nil
	})
	return total, err
}
