package main

import (
	"context"
	"crypto/rand"
	"errors"

	"trino2es/host"
	"trino2es/internal/run"
	"trino2es/internal/servers"
	"trino2es/starter/internal/runs"
)

// workerLost is why a command ends whose own worker gets no more work.
type workerLost struct{ error }

// blameWorker returns err, unless the command was cut short by the loss of its worker.
func blameWorker(ctx context.Context, err error) error {
	if lost, ok := errors.AsType[workerLost](context.Cause(ctx)); ok && err != nil {
		return lost
	}
	return err
}

// ensureWorker starts the command's own worker under --with-worker, and otherwise fails unless the task queue has one.
func (l *launch) ensureWorker(ctx context.Context) (*runs.Runs, error) {
	r, err := l.app.runs(ctx)
	if err != nil || l.attended {
		return r, err
	}
	if !l.withWorker {
		if err := r.RequireWorker(ctx); err != nil {
			return r, err
		}
	}
	pollers, err := r.Pollers(ctx, r.TaskQueue)
	if err != nil {
		return r, err
	}
	l.peers = host.PeersOf(l.app.loaded, pollers)
	if l.withWorker {
		err = l.startWorker(ctx, r)
	}
	l.attended = err == nil
	return r, err
}

// startWorker runs a worker in this process. Among workers that may have other servers, it gets a task queue of its own.
func (l *launch) startWorker(ctx context.Context, r *runs.Runs) error {
	role := host.Role{Command: true, Guest: l.peers.Strangers || !l.peers.Alike}
	if l.peers.Strangers {
		l.stepQueue = r.TaskQueue + "-command-" + rand.Text()
		writer, err := r.Writer(ctx, l.request.Job)
		if err != nil {
			return err
		}
		// The run that has the index's lock may have lost its workers, and must end before another begins.
		role.StepQueue = l.stepQueue
		role.OwnStepsOnly = writer == nil
	}
	worker, err := host.StartWorker(l.app.client, l.app.loaded, role, nil, l.app.logger())
	if err != nil {
		return err
	}
	l.app.atExit(worker.Stop)
	context.AfterFunc(worker.Working(), func() { l.app.abort(workerLost{context.Cause(worker.Working())}) })
	return nil
}

// terms say which servers and workers the command's run may use.
func (l *launch) terms(ctx context.Context) run.Launch {
	directory := servers.Directory{Config: l.app.loaded}
	if l.withWorker {
		return run.Launch{Expected: directory.Configured(l.request.Job), StepQueue: l.stepQueue}
	}
	expected := directory.Named(l.request.Job)
	if l.peers.Strangers {
		_ = directory.Identify(ctx, expected) // the addresses of two clusters have no id, and a worker on either will do
	}
	return run.Launch{Expected: expected}
}

// checkJoined fails if a run that the command only followed wrote to another cluster than the command names.
func (l *launch) checkJoined(ctx context.Context, result run.Result) error {
	j := l.request.Job
	if result.Servers.Elasticsearch == "" || !l.app.loaded.Names(run.Elasticsearch, j.Elasticsearch) {
		return nil
	}
	return l.app.matchCluster(ctx, j, result)
}
