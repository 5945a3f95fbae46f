package workflows

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/testsuite"

	"trino2es/activities"
	"trino2es/internal/job"
	"trino2es/internal/run"
)

func TestTheFirstStepGetsTheJobsAttempts(t *testing.T) {
	for _, c := range []struct {
		maxAttempts int
		byCommand   bool
		want        int
	}{{0, false, 8}, {0, true, 3}, {5, false, 5}, {5, true, 5}, {1, true, 1}} {
		j := job.Job{Name: "a", Query: "TABLE a", Key: job.Names{"id"}, Index: "a", MaxAttempts: c.maxAttempts}
		var suite testsuite.WorkflowTestSuite
		suite.SetLogger(quiet)
		env := suite.NewTestWorkflowEnvironment()
		env.SetStartWorkflowOptions(client.StartWorkflowOptions{ID: WriterID(j)})
		if c.byCommand {
			require.NoError(t, env.SetMemoOnStart(map[string]any{MemoLaunch: run.Launch{}}))
		}
		Register(env)
		attempts := 0
		env.RegisterActivityWithOptions(func(context.Context, activities.PrepareInput) (run.Plan, error) {
			attempts++
			return run.Plan{}, errors.New("Trino is down")
		}, activity.RegisterOptions{Name: "Prepare"})
		env.RegisterActivityWithOptions(plainSteps{}.Report, activity.RegisterOptions{Name: "Report"})
		env.ExecuteWorkflow(RunType, RunInput{Request: run.Request{Job: j, Kind: run.Sync}})
		require.ErrorContains(t, env.GetWorkflowError(), "Trino is down")
		require.Equal(t, c.want, attempts, c)
	}
}
