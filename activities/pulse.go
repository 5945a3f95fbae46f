package activities

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"go.temporal.io/sdk/activity"

	"trino2es/internal/run"
)

// HeartbeatInterval bounds the work that a killed worker's successor repeats, and how long a cancel takes to arrive.
const HeartbeatInterval = time.Second

// ProgressSignal carries a PageProgress to the page's workflow, which cannot see heartbeats.
const ProgressSignal = "page-progress"

// PageProgress is what a running page has done so far.
type PageProgress struct {
	Number int        `json:"number"`
	Counts run.Counts `json:"counts"`
}

// pulse heartbeats while a step runs, however long that waits for a server.
type pulse struct {
	ctx        context.Context
	checkpoint atomic.Pointer[run.Checkpoint]
	done       chan struct{}
	loops      sync.WaitGroup
}

func (a *Activities) begin(ctx context.Context, job string) *pulse {
	return a.beginFrom(ctx, job, nil)
}

func (a *Activities) beginFrom(ctx context.Context, job string, from *run.Checkpoint) *pulse {
	if activity.GetInfo(ctx).Attempt > 1 {
		a.Env.Metrics.Retry(job, "activity")
	}
	p := &pulse{ctx: ctx, done: make(chan struct{})}
	p.checkpoint.Store(from)
	p.every(func() time.Duration { return HeartbeatInterval }, p.beat)
	return p
}

// beginPage also tells the workflow of the page's progress, ever less often, as each signal stays in its history.
func (a *Activities) beginPage(ctx context.Context, task run.PageTask, from *run.Checkpoint) *pulse {
	p := a.beginFrom(ctx, task.Plan.Job.Name, from)
	began, told := time.Now(), from
	p.every(func() time.Duration { return max(10*time.Second, time.Since(began)/8) }, func() {
		if at := p.checkpoint.Load(); at != told {
			progress := PageProgress{task.Number, at.Counts}
			progress.Counts.Samples, told = nil, at
			ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
			defer cancel()
			execution := activity.GetInfo(ctx).WorkflowExecution
			_ = activity.GetClient(ctx).SignalWorkflow(ctx, execution.ID, execution.RunID, ProgressSignal, progress) // only the display depends on it
		}
	})
	return p
}

func (p *pulse) every(interval func() time.Duration, do func()) {
	p.loops.Go(func() {
		for {
			select {
			case <-p.done:
				return
			case <-time.After(interval()):
				do()
			}
		}
	})
}

func (p *pulse) beat() { activity.RecordHeartbeat(p.ctx, p.checkpoint.Load()) }

func (p *pulse) report(at run.Checkpoint) { p.checkpoint.Store(&at) }

// end leaves the last checkpoint with the SDK, which sends it on if the step has failed.
func (p *pulse) end() {
	close(p.done)
	p.loops.Wait()
	if p.checkpoint.Load() != nil {
		p.beat()
	}
}
