package main

import (
	"context"
	"os"

	"golang.org/x/sync/errgroup"

	"trino2es/internal/apply"
	"trino2es/internal/config"
	"trino2es/internal/job"
	"trino2es/internal/localtrino"
	"trino2es/internal/reconcile"
	"trino2es/internal/run"
	"trino2es/internal/servers"
)

// overwrite is the yardstick for a run in which every row changed: what it would take if it compared nothing.
func (b *bench) overwrite(ctx context.Context) error {
	o, err := b.loadAt(ctx, fullLoad, b.scale)
	if err != nil {
		return err
	}
	j := b.programs.ordersJob(o.raised(1))
	s, err := measure(ctx, j.Index, j.Query, func() error { return b.writeBlindly(ctx, j) })
	if err == nil {
		err = checkOrders(ctx, j.Index, j.Query)
	}
	if err == nil {
		b.record(blindRun, s)
	}
	return err
}

// writeBlindly takes a sync's steps in this process, since no command has a way to leave the comparing out.
func (b *bench) writeBlindly(ctx context.Context, j job.Job) error {
	if err := os.Setenv("TRINO_URL", localtrino.URL("overwrite")); err != nil {
		return err
	}
	if err := os.Setenv("ELASTICSEARCH_URL", b.programs.front); err != nil {
		return err
	}
	connections, err := config.Load("")
	if err != nil {
		return err
	}
	env := servers.Env(connections, nil, nil)
	plan, err := reconcile.Prepare(ctx, env, run.Request{Job: j, Kind: run.Sync}, nil)
	if err != nil {
		return err
	}
	// An index that is taken to be empty is neither compared nor read before a write.
	plan.Index.Empty = true
	plan.Write.TracksEffect = false
	survey, err := apply.Survey(ctx, env, plan, nil)
	if err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(plan.PagesAtOnce())
	for i, page := range survey.Pages {
		group.Go(func() error {
			task := run.PageTask{Plan: plan, Page: page, Number: i + 1}
			_, err := apply.Page(ctx, env, task, apply.Attempt{Report: func(run.Checkpoint) {}})
			return err
		})
	}
	return group.Wait()
}
