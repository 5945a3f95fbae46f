package workflows

import (
	"cmp"
	"time"

	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/workflow"

	"trino2es/activities"
	"trino2es/internal/run"
)

// MemoLaunch is the memo field that holds a run.Launch. A run that no command started has none.
const MemoLaunch = "launch"

// commandWait is how long a step waits for a command's own worker. No other worker can take the step, so without a
// limit a killed command would leave the index locked.
const commandWait = time.Minute

func launchOf(ctx workflow.Context) (launch run.Launch) {
	if payload := workflow.GetInfo(ctx).Memo.GetFields()[MemoLaunch]; payload != nil {
		//workflowcheck:ignore decoding has no side effects
		_ = converter.GetDefaultDataConverter().FromPayload(payload, &launch) // a memo of another form is not ours
	}
	return launch
}

// stepQueue returns the task queue of a run's steps.
func stepQueue(ctx workflow.Context) string {
	return cmp.Or(launchOf(ctx).StepQueue, workflow.GetInfo(ctx).TaskQueueName)
}

// routed gives ctx a step's options, and sends the step to the run's workers.
func routed(ctx workflow.Context, options workflow.ActivityOptions) workflow.Context {
	if queue := launchOf(ctx).StepQueue; queue != "" {
		options.TaskQueue, options.ScheduleToStartTimeout = queue, commandWait
	}
	return workflow.WithActivityOptions(ctx, options)
}

// failedToPlan names the servers that a run's first step had tried, and returns the step's error.
func (r *runner) failedToPlan(err error) error {
	r.state.NameServers(activities.ServersOf(err))
	r.countFailed(err)
	return err
}
