package runs

import (
	"context"
	"encoding/json/v2"
	"errors"
	"fmt"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/temporal"

	"trino2es/internal/run"
	"trino2es/workflows"
)

const (
	// pickupWait is how long a new run may wait for a worker. RequireWorker is not enough, as Temporal lists a dead worker for minutes.
	pickupWait = 15 * time.Second
	// outageWait is how long Temporal may be away before the command gives up following.
	outageWait = 2 * time.Minute
)

// follower reports on one run.
type follower struct {
	*Runs
	ref  Ref
	show func(run.Progress)
	// began is when following began, and answered is when Temporal last replied.
	began, answered time.Time
	lastFailure     string
	unattended      bool
}

// Follow calls show about once a second until a run ends. If it failed, the error is the workflow's.
func (r *Runs) Follow(ctx context.Context, ref Ref, show func(run.Progress)) (run.Result, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	f := &follower{Runs: r, ref: ref, show: show, began: time.Now(), answered: time.Now()}
	watching := make(chan struct{})
	go func() {
		defer close(watching)
		for sleep(ctx, time.Second) == nil {
			if err := f.look(ctx); err != nil {
				cancel(err)
			}
		}
	}()
	defer func() { cancel(nil); <-watching }()

	for {
		var result run.Result
		err := r.Client.GetWorkflow(ctx, ref.WorkflowID, ref.RunID).Get(ctx, &result)
		if _, ended := errors.AsType[*temporal.WorkflowExecutionError](err); err == nil || ended {
			return result, err
		}
		if sleep(ctx, time.Second) != nil {
			return result, context.Cause(ctx)
		}
	}
}

// look shows the run's progress once. It returns an error only if there is no point in waiting on.
func (f *follower) look(ctx context.Context) error {
	brief, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	description, err := f.Client.DescribeWorkflow(brief, f.ref.WorkflowID, "")
	if err != nil {
		if time.Since(f.answered) > outageWait {
			return fmt.Errorf("Temporal has not answered for %s (%w); "+
				"the run goes on when it is back, and `trino2es resume` follows it again", outageWait, err)
		}
		return nil
	}
	f.answered = time.Now()
	described := description.RawResponse
	info := described.GetWorkflowExecutionInfo()
	if info.GetStatus() != enums.WORKFLOW_EXECUTION_STATUS_RUNNING {
		return nil
	}
	untaken := info.GetHistoryLength() <= 2 && described.GetPendingWorkflowTask().GetStartedTime() == nil
	if untaken && info.GetExecution().GetRunId() == f.ref.RunID {
		if time.Since(f.began) < pickupWait {
			return nil
		}
		// Left alone, it would hold the index's lock and begin whenever a worker came.
		_ = f.Client.TerminateWorkflow(ctx, f.ref.WorkflowID, f.ref.RunID, "no worker took the run")
		return noWorker(info.GetTaskQueue())
	}

	var progress run.Progress
	answer, err := f.Client.QueryWorkflow(brief, f.ref.WorkflowID, "", workflows.ProgressQuery)
	if unattended := brief.Err() != nil && ctx.Err() == nil; unattended != f.unattended {
		f.unattended = unattended
		if unattended {
			f.Say("No worker is answering on the task queue %q; the run goes on when one does.", info.GetTaskQueue())
		}
	}
	if err == nil && answer.Get(&progress) == nil {
		f.addHeartbeats(&progress, described)
		f.show(progress)
	}
	return nil
}

// addHeartbeats brings the count of rows up to the second, and passes on why a step is being retried.
func (f *follower) addHeartbeats(progress *run.Progress, described *workflowservice.DescribeWorkflowExecutionResponse) {
	rows := progress.SettledRows
	for _, activity := range described.GetPendingActivities() {
		var at run.Checkpoint
		if details := activity.GetHeartbeatDetails().GetPayloads(); len(details) > 0 && json.Unmarshal(details[0].GetData(), &at) == nil {
			rows += at.Counts.Rows
		}
		message := activity.GetLastFailure().GetMessage()
		isNewFailure := message != "" && message != f.lastFailure
		if isNewFailure && activity.GetLastStartedTime() == nil {
			f.lastFailure = message
			f.Say("Attempt %d of %d follows: %s", activity.GetAttempt(), activity.GetMaximumAttempts(), message)
		}
	}
	progress.Rows = min(max(progress.Rows, rows), max(progress.TotalRows, progress.Rows))
}
