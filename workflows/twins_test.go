package workflows

import (
	"context"
	"encoding/json"
	"errors"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/interceptor"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/testsuite"
	"go.temporal.io/sdk/worker"

	"trino2es/activities"
	"trino2es/internal/apply"
	"trino2es/internal/connect"
	"trino2es/internal/fault"
	"trino2es/internal/job"
	"trino2es/internal/reconcile"
	"trino2es/internal/run"
)

// plainSteps are the activities without their leases and checkpoints, which need a real Temporal.
type plainSteps struct{ env *connect.Env }

func classified[T any](value T, err error) (T, error) {
	if mistake, ok := errors.AsType[*job.Mistake](err); ok {
		return value, temporal.NewNonRetryableApplicationError(err.Error(), activities.InvalidJob, nil, mistake)
	}
	if fault.IsPermanent(err) {
		return value, temporal.NewNonRetryableApplicationError(err.Error(), activities.Permanent, nil)
	}
	return value, err
}

func (s plainSteps) Prepare(ctx context.Context, in activities.PrepareInput) (run.Plan, error) {
	plan, err := reconcile.Prepare(ctx, s.env, in.Request, in.Observed)
	plan.RunID = in.RunID
	return classified(plan, err)
}

func (s plainSteps) Survey(ctx context.Context, in activities.SurveyInput) (run.Survey, error) {
	return classified(apply.Survey(ctx, s.env, in.Plan, in.Within))
}

func (s plainSteps) SyncPage(ctx context.Context, task run.PageTask) (run.PageOutcome, error) {
	attempt := apply.Attempt{Report: func(run.Checkpoint) {}}
	if activity.GetInfo(ctx).Attempt > 1 {
		attempt.From = &run.Checkpoint{}
	}
	return classified(apply.Page(ctx, s.env, task, attempt))
}

func (s plainSteps) FindExtras(ctx context.Context, in activities.CountedInput) (run.Extras, error) {
	return classified(apply.FindExtras(ctx, s.env, in.Plan, in.Counts))
}

func (s plainSteps) Sweep(ctx context.Context, in activities.SweepInput) (int64, error) {
	return classified(apply.Sweep(ctx, s.env, in.Plan, in.Extras, activity.GetInfo(ctx).Attempt > 1))
}

func (s plainSteps) Finish(ctx context.Context, in activities.CountedInput) (run.Closing, error) {
	return classified(apply.Finish(ctx, s.env, in.Plan, in.Counts, in.Effect))
}

func (s plainSteps) PlanRollback(ctx context.Context, j job.Job) (run.RollbackPlan, error) {
	return classified(apply.PlanRollback(ctx, s.env, j))
}

func (s plainSteps) RollBack(ctx context.Context, in activities.RollBackInput) ([]string, error) {
	return classified(apply.RollBack(ctx, s.env, in.Job, in.Plan))
}

func (s plainSteps) Report(context.Context, run.Result) error { return nil }

// runOn carries out a workflow's input on some servers, in Temporal's test environment.
func runOn(t *testing.T, servers connect.Servers, index, runID string, input any) (result run.Result, err error) {
	t.Helper()
	var suite testsuite.WorkflowTestSuite
	suite.SetLogger(quiet)
	env := suite.NewTestWorkflowEnvironment()
	env.SetStartWorkflowOptions(client.StartWorkflowOptions{ID: WriterID(job.Job{Index: index})})
	env.SetTestTimeout(5 * time.Minute)
	env.SetWorkerOptions(worker.Options{
		Interceptors: []interceptor.WorkerInterceptor{&keepAlive{}}, MaxHeartbeatThrottleInterval: activities.HeartbeatInterval,
	})
	Register(env)
	steps := &oneRun{plainSteps: plainSteps{&connect.Env{Servers: servers}}, id: runID}
	defer steps.end()
	env.RegisterActivity(steps)
	text, err := json.Marshal(input)
	require.NoError(t, err)
	env.ExecuteWorkflow(RunType, json.RawMessage(text))
	if err = env.GetWorkflowError(); err != nil {
		result, _ = ResultOf(err)
		return result, err
	}
	require.NoError(t, env.GetWorkflowResult(&result))
	return result, nil
}

// keepAlive heartbeats for the plain steps, so that none times out on a busy machine.
type keepAlive struct {
	interceptor.WorkerInterceptorBase
}

func (*keepAlive) InterceptActivity(_ context.Context, next interceptor.ActivityInboundInterceptor) interceptor.ActivityInboundInterceptor {
	return &beating{interceptor.ActivityInboundInterceptorBase{Next: next}}
}

type beating struct {
	interceptor.ActivityInboundInterceptorBase
}

func (b *beating) ExecuteActivity(ctx context.Context, in *interceptor.ExecuteActivityInput) (any, error) {
	done := make(chan struct{})
	defer close(done)
	go func() {
		for {
			select {
			case <-time.After(activities.HeartbeatInterval):
				activity.RecordHeartbeat(ctx)
			case <-done:
				return
			}
		}
	}()
	return b.Next.ExecuteActivity(ctx, in)
}

// oneRun makes up for the test environment, which gives all runs the same id, and does not wait for cancelled pages.
type oneRun struct {
	plainSteps
	id    string
	pages sync.RWMutex
	ended bool
}

func (r *oneRun) Prepare(ctx context.Context, in activities.PrepareInput) (run.Plan, error) {
	in.RunID = r.id
	return r.plainSteps.Prepare(ctx, in)
}

func (r *oneRun) SyncPage(ctx context.Context, task run.PageTask) (run.PageOutcome, error) {
	r.pages.RLock()
	defer r.pages.RUnlock()
	if r.ended {
		return run.PageOutcome{}, context.Canceled
	}
	return r.plainSteps.SyncPage(ctx, task)
}

func (r *oneRun) end() {
	r.pages.Lock()
	defer r.pages.Unlock()
	r.ended = true
}
