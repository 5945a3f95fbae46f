package host

import (
	"context"
	"fmt"
	"os"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/api/taskqueue/v1"
	"go.temporal.io/api/workflowservice/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"trino2es/activities"
)

// poll makes a poll that Temporal answers with a code, after some time.
func poll(t *testing.T, w *Worker, queue string, after time.Duration, code codes.Code) {
	request := &workflowservice.PollActivityTaskQueueRequest{TaskQueue: &taskqueue.TaskQueue{Name: queue}}
	answer := func(context.Context, string, any, any, *grpc.ClientConn, ...grpc.CallOption) error {
		time.Sleep(after)
		return status.Error(code, "as the test says")
	}
	err := w.client.polls.watch(t.Context(), workflowservice.WorkflowService_PollActivityTaskQueue_FullMethodName, request, nil, nil, answer)
	require.Equal(t, code, status.Code(err))
}

func TestAWorkerWhosePollsAreRefusedIsUnhealthyAndThenEnds(t *testing.T) {
	for _, code := range []codes.Code{codes.NotFound, codes.InvalidArgument, codes.PermissionDenied, codes.Unauthenticated} {
		synctest.Test(t, func(t *testing.T) {
			w := &Worker{client: newClient()}
			for began := time.Now(); time.Since(began) < refusalPatience; time.Sleep(10 * time.Second) {
				poll(t, w, "refused", 0, code)
				poll(t, w, "another", 0, codes.OK)
				require.ErrorContains(t, w.Healthy(), "refuses the worker's polls")
				require.Error(t, w.Ready(t.Context()))
				require.NoError(t, w.Working().Err())
			}
			poll(t, w, "refused", 0, code)
			require.ErrorContains(t, context.Cause(w.Working()), "gets no more work")
			poll(t, w, "refused", 0, codes.OK)
			require.Error(t, w.Healthy())
		})
	}
}

func TestAWorkerOutlastsAnOutageAndAShortRefusal(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := &Worker{client: newClient()}
		for range 10 {
			poll(t, w, "q", 0, codes.Unavailable)
			_, err := w.client.polls.failure()
			require.ErrorContains(t, err, "does not answer")
			require.NoError(t, w.Healthy())
			time.Sleep(time.Minute)
		}
		for range 10 {
			poll(t, w, "q", 0, codes.Unauthenticated)
			require.Error(t, w.Healthy())
			poll(t, w, "q", 30*time.Second, codes.Unavailable) // a proxy cuts a long poll
			_, err := w.client.polls.failure()
			require.NoError(t, err)
		}
		require.NoError(t, w.Working().Err())
	})
}

func TestTheDocsGiveTheBoundOnStatements(t *testing.T) {
	docs, err := os.ReadFile("../docs/guides/deployment.md")
	require.NoError(t, err)
	bound := stepStatements(Role{}.queues("q")) + activities.IdleStatements
	require.Contains(t, string(docs), fmt.Sprintf("at most %d queries in Trino at once", bound))
}
