package activities

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"go.temporal.io/sdk/activity"

	"trino2es/internal/index"
	"trino2es/internal/run"
)

// HeartbeatInterval bounds the work that a killed worker's successor repeats, and how long a cancel takes to arrive.
const HeartbeatInterval = time.Second

// leaseTime is how long a step may write after Temporal has accepted a heartbeat. It is well within
// the heartbeat timeout, so that a write which is under way lands before another worker takes over.
const leaseTime = 5 * HeartbeatInterval

// ProgressSignal carries a PageProgress to the page's workflow, which cannot see heartbeats.
const ProgressSignal = "page-progress"

// PageProgress is what a running page has done so far.
type PageProgress struct {
	Number int        `json:"number"`
	Counts run.Counts `json:"counts"`
}

// heartbeat tells Temporal that a step is alive, however long the step waits for a server.
type heartbeat struct {
	ctx        context.Context
	checkpoint atomic.Pointer[run.Checkpoint]
	// rowsRead counts the rows that Trino has read for the step, in its earlier attempts too.
	rowsRead atomic.Int64
	// servers are those that a run's first step has written to.
	servers atomic.Pointer[run.ServerSet]
	// accepted is when the last heartbeat that Temporal accepted was sent.
	accepted atomic.Pointer[time.Time]
	stop     context.CancelFunc
	running  context.Context
	loops    sync.WaitGroup
}

// begin starts a step's heartbeats. The step writes only while they are accepted, if it uses the context that is returned.
func (a *Activities) begin(ctx context.Context, job string, from *run.Checkpoint) (context.Context, *heartbeat) {
	if activity.GetInfo(ctx).Attempt > 1 {
		a.Env.Metrics.Retry(job, "activity")
	}
	h := &heartbeat{ctx: ctx}
	h.running, h.stop = context.WithCancel(ctx)
	h.checkpoint.Store(from)
	earlier := from
	if earlier == nil {
		_ = activity.GetHeartbeatDetails(ctx, &earlier) // a first attempt has none
	}
	if earlier != nil {
		h.rowsRead.Store(earlier.RowsRead)
	}
	h.accepted.Store(&time.Time{}) // a frozen worker is still handed tasks, which are others' by the time it wakes
	h.every(func() time.Duration { return HeartbeatInterval }, func() { _ = h.send(h.running) })
	return index.WithLease(a.metered(ctx, job, &h.rowsRead), h.checkLease), h
}

func (h *heartbeat) details() []any {
	if servers := h.servers.Load(); servers != nil {
		return []any{h.counted(), servers}
	}
	return []any{h.counted()}
}

// send asks Temporal directly, as the SDK's own heartbeat does not say whether it was accepted.
func (h *heartbeat) send(ctx context.Context) error {
	sent := time.Now()
	ctx, cancel := context.WithTimeout(ctx, leaseTime)
	defer cancel()
	err := activity.GetClient(h.ctx).RecordActivityHeartbeat(ctx, activity.GetInfo(h.ctx).TaskToken, h.details()...)
	if err == nil {
		h.accepted.Store(&sent)
	} else if ctx.Err() == nil {
		activity.RecordHeartbeat(h.ctx, h.details()...) // the SDK meets the same refusal, and cancels the step
	}
	return err
}

func (h *heartbeat) checkLease(ctx context.Context) error {
	for began := time.Now(); ; {
		// Both clocks are checked: the wall clock goes on while a machine sleeps, and the monotonic clock is never set
		// back.
		if at := *h.accepted.Load(); max(time.Since(at), time.Since(at.Round(0))) < leaseTime {
			return nil
		}
		if err := h.send(ctx); err != nil || time.Since(began) > 3*leaseTime {
			return fmt.Errorf("the step stopped writing, as Temporal has not confirmed that it is still this worker's: %w",
				cmp.Or(err, context.DeadlineExceeded))
		}
	}
}

// tellProgress tells the workflow of a page's progress, ever less often, as each signal stays in its history.
func (h *heartbeat) tellProgress(page int) {
	began, told := time.Now(), h.checkpoint.Load()
	h.every(func() time.Duration { return progressPause(time.Since(began)) }, func() {
		if at := h.checkpoint.Load(); at != told {
			progress := PageProgress{page, at.Counts}
			progress.Counts.Samples = nil
			told = at
			ctx, cancel := context.WithTimeout(h.ctx, 2*time.Second)
			defer cancel()
			execution := activity.GetInfo(ctx).WorkflowExecution
			// Only the display depends on it.
			_ = activity.GetClient(ctx).SignalWorkflow(ctx, execution.ID, execution.RunID, ProgressSignal, progress)
		}
	})
}

// progressPause is the time until the next signal of a page that has run for so long.
func progressPause(running time.Duration) time.Duration { return max(10*time.Second, running/8) }

func (h *heartbeat) every(interval func() time.Duration, do func()) {
	h.loops.Go(func() {
		for {
			select {
			case <-h.running.Done():
				return
			case <-time.After(interval()):
				do()
			}
		}
	})
}

func (h *heartbeat) report(at run.Checkpoint) { h.checkpoint.Store(&at) }

// end leaves the last checkpoint with the SDK, which sends it on if the step has failed.
func (h *heartbeat) end() {
	h.stop()
	h.loops.Wait()
	if h.checkpoint.Load() != nil {
		activity.RecordHeartbeat(h.ctx, h.details()...)
	}
}
