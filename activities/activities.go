// Package activities adapts the steps in internal/reconcile and internal/apply to Temporal: it heartbeats for them,
// and says which of their errors are worth a retry.
package activities

import (
	"cmp"
	"context"
	"sync/atomic"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/worker"

	"trino2es/internal/apply"
	"trino2es/internal/connect"
	"trino2es/internal/job"
	"trino2es/internal/reconcile"
	"trino2es/internal/run"
	"trino2es/internal/servers"
)

// The slots are how many activities run at once on each of a worker's two task queues.
// They bound its memory, however many jobs there are.
const (
	StepSlots  = 8
	LargeSlots = 4
)

// Activities are the steps of a run. Their method names are activity types, which histories record.
type Activities struct {
	Env       *connect.Env
	Directory servers.Directory
	Idle      *IdleChecks
	// Guest is set in a command's worker, unless the task queue's own workers are known to have the same servers.
	Guest bool
}

// PlanIfIdleType is the name that histories have recorded for PlanIfIdle.
const PlanIfIdleType = "Glance"

// Register adds the activities to a worker.
func Register(registry worker.ActivityRegistry, a *Activities) {
	registry.RegisterActivity(a)
	registry.RegisterActivityWithOptions(a.PlanIfIdle, activity.RegisterOptions{Name: PlanIfIdleType})
}

// PrepareInput is the input of Prepare.
type PrepareInput struct {
	Request run.Request `json:"request"`
	RunID   string      `json:"run_id"`
	// Expected are the servers that the run's command names.
	Expected run.ServerSet `json:"expected_servers,omitempty"`
	// Observed is from the tick that started the run.
	Observed *run.Observed `json:"observed,omitzero"`
}

// Prepare checks the job, and creates or adopts its index.
func (a *Activities) Prepare(ctx context.Context, in PrepareInput) (run.Plan, error) {
	var plan run.Plan
	used, rowsRead, err := a.firstStep(ctx, in.Request.Job, in.Expected, func(ctx context.Context) (err error) {
		plan, err = reconcile.Prepare(ctx, a.Env, in.Request, a.trusted(ctx, in))
		return err
	})
	plan.RunID = in.RunID
	plan.Servers = used
	plan.RowsRead = rowsRead
	// On a command's own task queue, a page that waited for a slot would look like a command that has been killed.
	ownQueue := activity.GetInfo(ctx).TaskQueue != a.Directory.Config.TaskQueue
	if ownQueue && plan.PagesAtOnce() > LargeSlots {
		plan.MostPages = LargeSlots
	}
	return plan, err
}

// trusted returns what the tick observed, unless that was on other servers. A retry asks again.
func (a *Activities) trusted(ctx context.Context, in PrepareInput) *run.Observed {
	isRetry := activity.GetInfo(ctx).Attempt > 1
	if in.Observed == nil || isRetry || a.Directory.Match(ctx, in.Request.Job, in.Observed.Servers) != nil {
		return nil
	}
	return in.Observed
}

// PlanIfIdle returns the plan of a job's sync if that has nothing to do. Otherwise the plan only says what was
// read and observed to find that out, or is nil in a guest.
func (a *Activities) PlanIfIdle(ctx context.Context, j job.Job) (*run.Plan, error) {
	if a.Guest {
		return nil, nil
	}
	var plan *run.Plan
	var observed *run.Observed
	var rowsRead atomic.Int64
	err := a.Idle.inTurn(a.metered(ctx, j.Name, &rowsRead), func(ctx context.Context) (err error) {
		plan, observed, err = reconcile.PlanIfIdle(ctx, a.Env, j)
		if plan != nil {
			plan.Servers, err = a.Directory.Identified(ctx, j)
		}
		if observed != nil {
			observed.Servers = a.Directory.Configured(j)
		}
		return err
	})
	plan = cmp.Or(plan, &run.Plan{Version: run.PlanVersion, Observed: observed})
	plan.RowsRead = rowsRead.Load()
	return plan, err
}

// SurveyInput is the input of Survey.
type SurveyInput struct {
	Plan run.Plan `json:"plan"`
	// Within is a range that an earlier survey left for later. Nil is the whole of the plan's scope.
	Within *run.Range `json:"within,omitzero"`
}

// Survey finds the pages that differ.
func (a *Activities) Survey(ctx context.Context, in SurveyInput) (run.Survey, error) {
	ctx, h := a.begin(ctx, in.Plan.Job.Name, nil)
	defer h.end()
	if err := a.requirePinned(ctx, in.Plan.Job, in.Plan.Servers); err != nil {
		return run.Survey{}, classify(ctx, err)
	}
	survey, err := apply.Survey(ctx, a.Env, in.Plan, in.Within)
	survey.RowsRead = h.rowsRead.Load()
	return survey, h.classify(ctx, err, run.Checkpoint{})
}

// SyncPage writes what differs in one page. A retry goes on from the last heartbeat's checkpoint.
func (a *Activities) SyncPage(ctx context.Context, task run.PageTask) (run.PageOutcome, error) {
	attempt := apply.Attempt{From: task.From, Stop: activity.GetWorkerStopChannel(ctx)}
	if activity.GetInfo(ctx).Attempt > 1 {
		var last *run.Checkpoint
		_ = activity.GetHeartbeatDetails(ctx, &last) // without one, the page begins again
		switch {
		case last != nil:
			attempt.From = last
		case attempt.From == nil:
			attempt.From = &run.Checkpoint{}
		}
	}
	ctx, h := a.begin(ctx, task.Plan.Job.Name, attempt.From)
	defer h.end()
	if err := a.requirePinned(ctx, task.Plan.Job, task.Plan.Servers); err != nil {
		return run.PageOutcome{}, classify(ctx, err, attempt.From)
	}
	h.tellProgress(task.Number)
	attempt.Report = h.report
	outcome, err := apply.Page(ctx, a.Env, task, attempt)
	outcome.RowsRead = h.rowsRead.Load()
	return outcome, h.classify(ctx, err, outcome.Checkpoint)
}

// CountedInput is the input of the steps that follow the pages.
type CountedInput struct {
	Plan   run.Plan   `json:"plan"`
	Counts run.Counts `json:"counts"`
	Effect run.Effect `json:"effect,omitzero"`
}

// FindExtras counts the documents that have no row.
func (a *Activities) FindExtras(ctx context.Context, in CountedInput) (run.Extras, error) {
	ctx, h := a.begin(ctx, in.Plan.Job.Name, nil)
	defer h.end()
	if err := a.requirePinned(ctx, in.Plan.Job, in.Plan.Servers); err != nil {
		return run.Extras{}, classify(ctx, err)
	}
	extras, err := apply.FindExtras(ctx, a.Env, in.Plan, in.Counts)
	extras.RowsRead = h.rowsRead.Load()
	return extras, h.classify(ctx, err, run.Checkpoint{})
}

// SweepInput is the input of Sweep.
type SweepInput struct {
	Plan   run.Plan   `json:"plan"`
	Extras run.Extras `json:"extras"`
}

// Sweep deletes the extras that a second look in Trino confirms, and returns how many.
func (a *Activities) Sweep(ctx context.Context, in SweepInput) (run.Swept, error) {
	ctx, h := a.begin(ctx, in.Plan.Job.Name, nil)
	defer h.end()
	if err := a.requirePinned(ctx, in.Plan.Job, in.Plan.Servers); err != nil {
		return run.Swept{}, classify(ctx, err)
	}
	deleted, err := apply.Sweep(ctx, a.Env, in.Plan, in.Extras, activity.GetInfo(ctx).Attempt > 1)
	swept := run.Swept{Deleted: deleted, RowsRead: h.rowsRead.Load()}
	return swept, h.classify(ctx, err, run.Checkpoint{Counts: run.Counts{Deleted: deleted}})
}

// Finish makes the documents searchable, stores the job's position, and moves a rebuild's aliases.
func (a *Activities) Finish(ctx context.Context, in CountedInput) (run.Closing, error) {
	ctx, h := a.begin(ctx, in.Plan.Job.Name, nil)
	defer h.end()
	if err := a.requirePinned(ctx, in.Plan.Job, in.Plan.Servers); err != nil {
		return run.Closing{}, classify(ctx, err)
	}
	closing, err := apply.Finish(ctx, a.Env, in.Plan, in.Counts, in.Effect)
	closing.RowsRead = h.rowsRead.Load()
	return closing, h.classify(ctx, err, run.Checkpoint{})
}
