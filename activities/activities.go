// Package activities adapts the steps in internal/reconcile to Temporal: it heartbeats for them,
// and says which of their errors are worth a retry.
package activities

import (
	"context"
	"slices"

	"go.temporal.io/sdk/activity"

	"trino2es/internal/job"
	"trino2es/internal/reconcile"
	"trino2es/internal/run"
	"trino2es/internal/servers"
)

// Activities are the steps of a run. Their method names are activity types, which histories record.
type Activities struct {
	Env       *reconcile.Env
	Directory servers.Directory
	// Guest is set in a command's worker, unless the task queue's own workers are known to have the same servers.
	Guest bool
}

// PrepareInput is the input of Prepare.
type PrepareInput struct {
	Request run.Request `json:"request"`
	RunID   string      `json:"run_id"`
	// Expected are the servers that the run's command names.
	Expected run.ServerSet `json:"expected_servers,omitempty"`
}

// Prepare checks the job, and creates or adopts its index.
func (a *Activities) Prepare(ctx context.Context, in PrepareInput) (run.Plan, error) {
	var plan run.Plan
	used, err := a.firstStep(ctx, in.Request.Job, in.Expected, func(ctx context.Context) (err error) {
		plan, err = a.Env.Prepare(ctx, in.Request, in.RunID)
		return err
	})
	plan.Servers = used
	// On a command's own task queue, a page that waited for a slot would look like a command that has been killed.
	ownQueue := activity.GetInfo(ctx).TaskQueue != a.Directory.Config.TaskQueue
	if ownQueue && plan.PagesAtOnce() > LargeSlots {
		plan.MostPages = LargeSlots
	}
	return plan, err
}

// Glance returns the plan of a job's sync if that has nothing to do, and otherwise nil.
func (a *Activities) Glance(ctx context.Context, j job.Job) (*run.Plan, error) {
	if a.Guest {
		return nil, nil
	}
	plan, err := a.Env.Glance(ctx, j)
	if plan != nil {
		plan.Servers, err = a.Directory.Identified(ctx, j)
	}
	return plan, classify(ctx, err)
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
	if err := a.admit(ctx, in.Plan.Job, in.Plan.Servers); err != nil {
		return run.Survey{}, classify(ctx, err)
	}
	survey, err := a.Env.Survey(ctx, in.Plan, in.Within)
	return survey, classify(ctx, err)
}

// SyncPage writes what differs in one page. A retry goes on from the last heartbeat's checkpoint.
func (a *Activities) SyncPage(ctx context.Context, task run.PageTask) (run.PageOutcome, error) {
	attempt := reconcile.Attempt{From: task.From, Stop: activity.GetWorkerStopChannel(ctx)}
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
	if err := a.admit(ctx, task.Plan.Job, task.Plan.Servers); err != nil {
		return run.PageOutcome{}, classify(ctx, err, attempt.From)
	}
	h.tellProgress(task.Number)
	attempt.Report = h.report
	outcome, err := a.Env.Page(ctx, task, attempt)
	return outcome, classify(ctx, err, outcome.Checkpoint)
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
	if err := a.admit(ctx, in.Plan.Job, in.Plan.Servers); err != nil {
		return run.Extras{}, classify(ctx, err)
	}
	extras, err := a.Env.FindExtras(ctx, in.Plan, in.Counts)
	return extras, classify(ctx, err)
}

// SweepInput is the input of Sweep.
type SweepInput struct {
	Plan   run.Plan   `json:"plan"`
	Extras run.Extras `json:"extras"`
}

// Sweep deletes the extras that a second look in Trino confirms, and returns how many.
func (a *Activities) Sweep(ctx context.Context, in SweepInput) (int64, error) {
	ctx, h := a.begin(ctx, in.Plan.Job.Name, nil)
	defer h.end()
	if err := a.admit(ctx, in.Plan.Job, in.Plan.Servers); err != nil {
		return 0, classify(ctx, err)
	}
	deleted, err := a.Env.Sweep(ctx, in.Plan, in.Extras, activity.GetInfo(ctx).Attempt > 1)
	return deleted, classify(ctx, err, run.Checkpoint{Counts: run.Counts{Deleted: deleted}})
}

// Finish makes the documents searchable, and moves the cursor and the alias.
func (a *Activities) Finish(ctx context.Context, in CountedInput) (run.Closing, error) {
	ctx, h := a.begin(ctx, in.Plan.Job.Name, nil)
	defer h.end()
	if err := a.admit(ctx, in.Plan.Job, in.Plan.Servers); err != nil {
		return run.Closing{}, classify(ctx, err)
	}
	closing, err := a.Env.Finish(ctx, in.Plan, in.Counts, in.Effect)
	return closing, classify(ctx, err)
}

// Report logs a run's end and records it in the worker's metrics.
func (a *Activities) Report(ctx context.Context, result run.Result) error {
	a.Env.Metrics.RunEnded(result)
	log := activity.GetLogger(ctx)
	fields := []any{
		"job", result.Job, "kind", result.Kind, "seconds", result.Seconds,
		"trino", result.Servers.Trino, "elasticsearch", result.Servers.Elasticsearch,
	}
	counts := []any{"rows", result.Rows, "written", result.Written, "deleted", result.Deleted, "rejected", result.Rejected, "compared", result.Compared}
	switch {
	case result.DryRun && result.Kind == run.Verify:
		counts = []any{"dry_run", true, "rows", result.Rows, "missing", result.Missing, "different", result.Different, "extra", result.Extra}
	case result.DryRun:
		counts = []any{"dry_run", true, "rows", result.Rows, "would_write", result.Written, "would_delete", result.Deleted, "would_reject", result.Rejected}
	}
	switch {
	case result.Status == run.Failed:
		log.Warn("run failed", append(fields, "error", result.Error)...)
	case result.Skipped != "":
		log.Info("run skipped", append(fields, "reason", result.Skipped)...)
	case result.NeedsAttention():
		log.Warn("run completed, and needs attention", slices.Concat(fields, counts, []any{"owed", result.Owed, "flaws", result.LeftWrong()})...)
	default:
		log.Info("run completed", append(fields, counts...)...)
	}
	return nil
}
