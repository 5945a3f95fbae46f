package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"time"

	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"golang.org/x/sync/errgroup"

	"trino2es/internal/localtrino"
)

const (
	crowdJobs  = 30
	crowdEvery = 30 * time.Second
	// insertEvery is short beside the schedule, so that some row arrives just after each job has read the table.
	insertEvery = 2 * time.Second
)

// crowd measures how stale scheduled jobs get while their one worker also runs a backfill.
func (b *bench) crowd(ctx context.Context) (err error) {
	o, err := ordersAt(ctx, b.scale)
	if err != nil {
		return err
	}
	feed := &feed{
		table:    b.programs.scratchTable("memory.default", "feed"),
		indices:  b.programs.prefix + "-crowd-*",
		inserted: []time.Time{{}},
	}
	if _, err := localtrino.DB().ExecContext(ctx, "CREATE TABLE "+feed.table+" AS SELECT 0 AS n"); err != nil {
		return err
	}
	defer func() {
		_, dropped := localtrino.DB().ExecContext(context.WithoutCancel(ctx), "DROP TABLE "+feed.table)
		err = errors.Join(err, dropped)
	}()
	if err := dropIndices(ctx); err != nil {
		return err
	}
	worker, err := b.programs.startWorker(ctx, "bench")
	if err != nil {
		return err
	}

	var s sample
	err = b.programs.schedule(ctx, feed)
	if err == nil {
		done := make(chan struct{})
		group, ctx := errgroup.WithContext(ctx)
		group.Go(func() error { return feed.follow(ctx, done) })
		group.Go(func() (err error) {
			defer close(done)
			s, err = b.programs.runJob(ctx, "backfill", b.programs.ordersJob(o))
			return err
		})
		err = group.Wait()
	}
	if err := errors.Join(err, b.programs.unschedule(context.WithoutCancel(ctx)), worker.stop(&s)); err != nil {
		return err
	}
	s.WorstDelay = feed.worst.Seconds()
	b.record(crowdedLoad, s)
	return nil
}

// schedule returns once every job has run.
func (ps programs) schedule(ctx context.Context, f *feed) error {
	dir, err := os.MkdirTemp(ps.dir, "crowd")
	if err != nil {
		return err
	}
	for i := range crowdJobs {
		j := ps.newJob(fmt.Sprintf("crowd-%02d", i), "SELECT n FROM "+f.table, "n")
		j.Schedule = "@every " + crowdEvery.String()
		if _, err := saveJob(dir, j); err != nil {
			return err
		}
	}
	if err := ps.trino2es(ctx, "apply", dir); err != nil {
		return err
	}
	return await(ctx, "the jobs' first runs", func() (bool, error) { return f.check(ctx) })
}

// unschedule also lets the runs that have begun finish.
func (ps programs) unschedule(ctx context.Context) error {
	temporal, err := dialTemporal(ctx, temporalAddress)
	if err != nil {
		return err
	}
	defer temporal.Close()
	schedules, err := temporal.ScheduleClient().List(ctx, client.ScheduleListOptions{})
	for err == nil && schedules.HasNext() {
		var entry *client.ScheduleListEntry
		if entry, err = schedules.Next(); err == nil && strings.Contains(entry.ID, ps.prefix) {
			err = temporal.ScheduleClient().GetHandle(ctx, entry.ID).Delete(ctx)
		}
	}
	if err != nil {
		return err
	}
	running := &workflowservice.CountWorkflowExecutionsRequest{Query: "TaskQueue = '" + ps.prefix + "' AND ExecutionStatus = 'Running'"}
	return await(ctx, "the last scheduled runs", func() (bool, error) {
		reply, err := temporal.CountWorkflow(ctx, running)
		return reply.GetCount() == 0, err
	})
}

// feed is a table that keeps getting rows, numbered from zero, and the indices that follow it.
type feed struct {
	table, indices string
	inserted       []time.Time
	// everywhere is how many of the rows have been seen in every index.
	everywhere int
	worst      time.Duration
}

// follow inserts rows until done, and then waits for the last of them.
func (f *feed) follow(ctx context.Context, done <-chan struct{}) error {
	for tick := time.Tick(insertEvery); ; {
		if _, err := localtrino.DB().ExecContext(ctx, fmt.Sprintf("INSERT INTO %s VALUES %d", f.table, len(f.inserted))); err != nil {
			return err
		}
		f.inserted = append(f.inserted, time.Now())
		if _, err := f.check(ctx); err != nil {
			return err
		}
		select {
		case <-tick:
		case <-done:
			return await(ctx, "the jobs to catch up", func() (bool, error) { return f.check(ctx) })
		}
	}
}

// check notes how long rows took to reach the slowest index, and reports whether all have.
func (f *feed) check(ctx context.Context) (bool, error) {
	var reply struct {
		Aggregations struct {
			Indices struct {
				Buckets []struct {
					Documents int `json:"doc_count"`
				} `json:"buckets"`
			} `json:"indices"`
		} `json:"aggregations"`
	}
	query := object{"size": 0, "aggs": object{"indices": object{"terms": object{"field": "_index", "size": crowdJobs}}}}
	// An index that is being created cannot be searched yet.
	if err := search(ctx, http.MethodPost, f.indices+"/_search", encode(query), &reply); err != nil && f.everywhere > 0 {
		return false, err
	}
	if buckets := reply.Aggregations.Indices.Buckets; len(buckets) == crowdJobs {
		// Buckets come largest first. Row zero was there before the backfill, and does not count.
		if least := buckets[crowdJobs-1].Documents; least > f.everywhere {
			if f.everywhere > 0 {
				f.worst = max(f.worst, time.Since(f.inserted[f.everywhere]))
			}
			f.everywhere = least
		}
	}
	return f.everywhere == len(f.inserted), nil
}
