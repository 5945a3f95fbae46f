package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"go.temporal.io/sdk/client"
	"golang.org/x/sync/errgroup"

	"trino2es/internal/job"
	"trino2es/internal/localtrino"
)

// searchEvery is short beside a run, and long enough that the searches take little from it.
const searchEvery = 20 * time.Millisecond

// follower is a job with a worker of its own, whose commits are timed until a search finds them.
type follower struct {
	// name is that of its runs in the report.
	name     string
	programs programs
	job      job.Job
	// change is made to tables, and shows in the documents' field.
	change joinChange
	tables joined
	field  string

	temporal client.Client
	worker   *process
	// user is who the worker is to Trino, and used is what it had used by the end of the last run.
	user string
	used localtrino.Usage
	rows int64
}

// start leaves a worker that the caller stops.
func (f *follower) start(ctx context.Context, temporal client.Client) (err error) {
	f.temporal = temporal
	f.user = "bench-" + rand.Text()
	f.worker, err = f.programs.startWorker(ctx, f.user)
	return err
}

func (f *follower) load(ctx context.Context) error {
	loaded, err := measure(ctx, f.job.Index, f.job.Query, func() error {
		_, err := f.programs.tick(ctx, f.temporal, f.job)
		return err
	})
	if err != nil {
		return err
	}
	f.rows = loaded.Rows
	f.used, err = localtrino.UsageOf(ctx, f.user)
	return err
}

// timeCommit commits, and starts a run at once. The search may find the change before that run has ended.
func (f *follower) timeCommit(ctx context.Context, round int) (sample, error) {
	before, err := statsOf(ctx, f.job.Index)
	if err != nil {
		return sample{}, err
	}
	changed, err := f.change.commit(ctx, f.tables, round)
	if err != nil {
		return sample{}, err
	}
	committed := time.Now()

	s := sample{Rows: f.rows, Writes: changed}
	group, running := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		s.Comparison, err = f.programs.tick(running, f.temporal, f.job)
		s.RunSeconds = time.Since(committed).Seconds()
		if err != nil {
			return err
		}
		return f.requireWrites(running, before, changed)
	})
	group.Go(func() error {
		err := f.awaitMark(running, round, changed)
		s.Seconds = time.Since(committed).Seconds()
		return err
	})
	if err := group.Wait(); err != nil {
		return sample{}, fmt.Errorf("%s: %w", f.name, err)
	}
	err = f.noteUsage(ctx, &s)
	return s, err
}

func (f *follower) requireWrites(ctx context.Context, before indexStats, changed int64) error {
	after, err := statsOf(ctx, f.job.Index)
	if err != nil {
		return err
	}
	if written := after.writes() - before.writes(); written != changed {
		return fmt.Errorf("%d rows changed, and %d documents did", changed, written)
	}
	return nil
}

// awaitMark searches as a user would, with no refresh of its own, until it finds all that a round changed.
func (f *follower) awaitMark(ctx context.Context, round int, documents int64) error {
	query := encode(object{"query": object{"match": object{f.field: markWord + strconv.Itoa(round)}}})
	return awaitEvery(ctx, searchEvery, "a search to find the commit", func() (bool, error) {
		var reply struct {
			Count int64 `json:"count"`
		}
		err := search(ctx, http.MethodPost, f.job.Index+"/_count", query, &reply)
		return reply.Count == documents, err
	})
}

// noteUsage notes in s what the worker has asked of Trino since the run before.
func (f *follower) noteUsage(ctx context.Context, s *sample) error {
	used, err := localtrino.UsageOf(ctx, f.user)
	if err != nil {
		return err
	}
	s.Statements = used.Statements - f.used.Statements
	s.RowsRead = used.Rows - f.used.Rows
	s.StatementSeconds = (used.Processor - f.used.Processor).Seconds()
	f.used = used
	return nil
}
