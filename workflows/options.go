package workflows

import (
	"fmt"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"trino2es/activities"
	"trino2es/internal/job"
	"trino2es/internal/run"
)

const (
	// heartbeatTimeout is how soon a dead worker's step moves to another.
	heartbeatTimeout = 15 * activities.HeartbeatInterval
	// stepTimeout is no real bound: heartbeats catch a dead step, and query_timeout a hung one.
	stepTimeout = 30 * 24 * time.Hour
	// attendedAttempts are for the first step of a command's run, unless the job says how many. They are few, so that
	// whoever waits hears of a wrong address in seconds.
	attendedAttempts = 3
)

// LargeQueue names the task queue for the pages of large runs. With slots of their own, they
// cannot keep small runs waiting.
func LargeQueue(taskQueue string) string { return taskQueue + "-bulk" }

func stepOptions(summary string, attempts int) workflow.ActivityOptions {
	return workflow.ActivityOptions{
		Summary:             summary,
		StartToCloseTimeout: stepTimeout,
		HeartbeatTimeout:    heartbeatTimeout,
		WaitForCancellation: true,
		// Temporal's default has no end, so a lasting fault would never fail the run.
		RetryPolicy: &temporal.RetryPolicy{
			InitialInterval: time.Second,
			MaximumInterval: time.Minute,
			MaximumAttempts: int32(attempts),
		},
	}
}

func forStep(ctx workflow.Context, j job.Job, summary string) workflow.Context {
	return routed(ctx, stepOptions(summary, j.Limits().MaxAttempts))
}

func forPrepare(ctx workflow.Context, j job.Job) workflow.Context {
	attempts := j.Limits().MaxAttempts
	byCommand := workflow.GetInfo(ctx).Memo.GetFields()[MemoLaunch] != nil
	if byCommand && j.MaxAttempts == 0 {
		attempts = attendedAttempts
	}
	return routed(ctx, stepOptions("Check the job and the index", attempts))
}

func forPage(ctx workflow.Context, task run.PageTask, large bool) workflow.Context {
	summary := fmt.Sprintf("Page %d: %s rows", task.Number, run.Number(task.Page.Rows))
	if task.Page.Range != nil {
		summary += ", " + codeSpan(run.Clip(task.Page.Range.String(), 120))
	}
	ctx = forStep(ctx, task.Plan.Job, summary)
	if large {
		return workflow.WithTaskQueue(ctx, LargeQueue(stepQueue(ctx)))
	}
	return ctx
}

// forIdleCheck lets a tick wait for its turn, while the SDK keeps the workflow task alive. The check limits its own time.
func forIdleCheck(ctx workflow.Context) workflow.Context {
	return workflow.WithLocalActivityOptions(ctx, workflow.LocalActivityOptions{
		ScheduleToCloseTimeout: stepTimeout,
		RetryPolicy:            &temporal.RetryPolicy{MaximumAttempts: 1},
		Summary:                "See whether anything is new",
	})
}

// forLocal is for what is too small to be worth a task of its own, and that a run can do without.
func forLocal(ctx workflow.Context, summary string) workflow.Context {
	return workflow.WithLocalActivityOptions(ctx, workflow.LocalActivityOptions{
		ScheduleToCloseTimeout: 5 * time.Second,
		Summary:                summary,
	})
}
