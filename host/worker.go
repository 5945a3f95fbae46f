package host

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"go.temporal.io/sdk/worker"

	"trino2es/activities"
	"trino2es/internal/config"
	"trino2es/internal/metrics"
	"trino2es/internal/servers"
	"trino2es/internal/source/statement"
	"trino2es/internal/table"
	"trino2es/workflows"
)

const (
	// cachedWorkflows bounds the runs kept in memory between their events.
	cachedWorkflows = 500
	// drainTimeout fits within the 30 seconds that Kubernetes gives after SIGTERM.
	drainTimeout = 20 * time.Second
	// spareStatements are the slots in Trino beyond one for each step.
	spareStatements = 4
)

// Worker runs workflows and their steps.
type Worker struct {
	client *Client
	queues []worker.Worker
	idle   *activities.IdleChecks
	views  *table.Views
}

// Role is a worker's part in the work of its task queue. The zero value is that of trino2es-worker.
type Role struct {
	// Command is set for the worker of a command, and Guest as activities.Activities describes it.
	Command, Guest bool
	// StepQueue, if set, is a task queue that only this worker takes steps from.
	StepQueue string
	// OwnStepsOnly leaves the steps on the shared task queue to the other workers.
	OwnStepsOnly bool
}

// StartWorker begins to take work from the task queue. m may be nil.
func StartWorker(c *Client, cfg *config.Config, role Role, m *metrics.Metrics, logger *slog.Logger) (*Worker, error) {
	w := &Worker{client: c, idle: activities.NewIdleChecks(), views: table.NewViews(cfg.DataDir, logger)}
	w.views.TransactionWait = table.LongestTransactionWait // a worker can wait longer than a person at a terminal
	if m != nil {
		m.Registry.MustRegister(w.views)
	}
	worker.SetStickyWorkflowCacheSize(cachedWorkflows)
	steps := &activities.Activities{
		Env: servers.Env(cfg, w.views, m), Directory: servers.Directory{Config: cfg}, Idle: w.idle, Guest: role.Guest,
	}
	queues := role.queues(cfg.TaskQueue)
	bounded := statement.WithSlots(context.Background(), statement.NewSlots(stepStatements(queues)))
	for _, q := range queues {
		queue := worker.New(c.Client, q.name, worker.Options{
			Identity:                           identity(cfg, role),
			DisableWorkflowWorker:              !q.workflows,
			LocalActivityWorkerOnly:            q.slots == 0,
			MaxConcurrentActivityExecutionSize: q.slots,
			MaxHeartbeatThrottleInterval:       activities.HeartbeatInterval,
			WorkerStopTimeout:                  drainTimeout,
			BackgroundActivityContext:          bounded,
			OnFatalError:                       c.stopWorking,
			// With eager activities, the worker that runs a workflow would take its first pages rather than share them.
			DisableEagerActivities: true,
			// A busy machine must not look like a deadlock.
			DeadlockDetectionTimeout: 5 * time.Second,
		})
		if q.workflows {
			workflows.Register(queue)
		}
		activities.Register(queue, steps)
		if err := queue.Start(); err != nil {
			w.Stop()
			return nil, fmt.Errorf("the worker cannot start: %w", err)
		}
		w.queues = append(w.queues, queue)
	}
	return w, nil
}

// taskQueue is what a worker takes from one task queue: workflows, and so many steps at once.
type taskQueue struct {
	name      string
	workflows bool
	slots     int
}

func (r Role) queues(shared string) []taskQueue {
	queues := []taskQueue{{name: shared, workflows: true}}
	if !r.OwnStepsOnly {
		queues[0].slots = activities.StepSlots
		queues = append(queues, taskQueue{name: workflows.LargeQueue(shared), slots: activities.LargeSlots})
	}
	if r.StepQueue != "" {
		queues = append(queues,
			taskQueue{name: r.StepQueue, slots: activities.StepSlots},
			taskQueue{name: workflows.LargeQueue(r.StepQueue), slots: activities.LargeSlots})
	}
	return queues
}

// stepStatements is how many statements a worker's steps have in Trino together. A step has at most one read that
// waits for further statements, as a sweep's does. So the spare slots are never held by one that waits for a slot.
func stepStatements(queues []taskQueue) int {
	statements := spareStatements
	for _, q := range queues {
		statements += q.slots
	}
	return statements
}

// Stop lets running pages finish their batches and hand over their checkpoints.
func (w *Worker) Stop() {
	w.idle.Stop()
	var stopping sync.WaitGroup
	for _, queue := range w.queues {
		stopping.Go(queue.Stop)
	}
	stopping.Wait()
	w.views.Close()
}
