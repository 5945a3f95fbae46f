package activities

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"

	"trino2es/internal/index"
	"trino2es/internal/job"
	"trino2es/internal/run"
	"trino2es/internal/servers"
)

// A run's first step pins it to the worker's servers, and a worker with other servers fails any later step before it
// begins. Those errors are transient, so that the next attempt can go to a worker that has the right ones.

var errGuest = errors.New("the step went to the worker of a command with --with-worker, " +
	"which begins no run but its own, as its servers may be others; start trino2es-worker")

// requirePinned fails unless this worker has the servers that a run is pinned to.
func (a *Activities) requirePinned(ctx context.Context, j job.Job, pinned run.ServerSet) error {
	err := a.Directory.Match(ctx, j, pinned)
	if other, ok := errors.AsType[*servers.Mismatch](err); ok {
		return fmt.Errorf("the run began on %s, and its step went to a worker that uses %s; "+
			"give all the workers of a task queue the same servers", other.Wanted, other.Own)
	}
	return err
}

// requireExpected fails unless this worker may begin a run whose command expects some servers.
func (a *Activities) requireExpected(ctx context.Context, j job.Job, expected run.ServerSet) error {
	if a.Guest && len(expected.Of(run.Elasticsearch).Addresses) == 0 {
		return errGuest
	}
	err := a.Directory.Prove(ctx, j, expected)
	if other, ok := errors.AsType[*servers.Mismatch](err); ok {
		return fmt.Errorf("the command's settings name %s, but the worker uses %s, so nothing was written; "+
			"set TEMPORAL_TASK_QUEUE to the queue of that server's workers, add --with-worker, or unset the address",
			other.Wanted, other.Own)
	}
	return err
}

// firstStep carries out the step that plans a run, and returns the servers that the run is pinned to and the rows that
// Trino read. ServersOf finds the servers in its error.
func (a *Activities) firstStep(
	ctx context.Context, j job.Job, expected run.ServerSet, step func(context.Context) error,
) (run.ServerSet, int64, error) {
	_, h := a.begin(ctx, j.Name, nil)
	defer h.end()
	failed := func(err error) (run.ServerSet, int64, error) {
		return nil, 0, h.classify(ctx, err, run.Checkpoint{}, a.Directory.Configured(j))
	}
	var earlier run.ServerSet
	_ = activity.GetHeartbeatDetails(ctx, new(*run.Checkpoint), &earlier) // a first attempt has none
	h.servers.Store(&earlier)
	if err := a.requireExpected(ctx, j, expected); err != nil {
		return failed(err)
	}
	if err := a.requirePinned(ctx, j, earlier); err != nil {
		return failed(err)
	}

	// The servers are asked who they are only once they have taken the credentials, so a wrong password is sent once.
	identify := sync.OnceValues(func() (run.ServerSet, error) { return a.Directory.Identified(ctx, j) })
	// Temporal has the servers before the first write, so that a later attempt cannot go on with others.
	pin := sync.OnceValue(func() error {
		used, err := identify()
		if err != nil {
			return err
		}
		h.servers.Store(&used)
		return h.send(ctx)
	})
	err := step(index.WithLease(a.metered(ctx, j.Name, &h.rowsRead), func(ctx context.Context) error {
		if err := pin(); err != nil {
			return err
		}
		return h.checkLease(ctx)
	}))
	if err != nil {
		return failed(err)
	}
	used, err := identify()
	if err != nil {
		return failed(err)
	}
	return used, h.rowsRead.Load(), nil
}

// ServersOf returns the servers that a run's first step failed on. It returns nil if the step did not say.
func ServersOf(err error) (tried run.ServerSet) {
	if failure, ok := errors.AsType[*temporal.ApplicationError](err); ok {
		_ = failure.Details(new(struct{}), &tried)
	}
	return tried
}
