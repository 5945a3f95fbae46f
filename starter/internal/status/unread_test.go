package status

import (
	"context"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflowservice/v1"
	"google.golang.org/grpc"

	"trino2es/internal/run"
	"trino2es/starter/internal/schedules"
)

// lateFor times out over one schedule.
type lateFor struct {
	workflowservice.WorkflowServiceClient
	id string
}

func (l lateFor) DescribeSchedule(
	ctx context.Context, request *workflowservice.DescribeScheduleRequest, _ ...grpc.CallOption,
) (*workflowservice.DescribeScheduleResponse, error) {
	if request.GetScheduleId() == l.id {
		return nil, serviceerror.NewDeadlineExceeded("context deadline exceeded")
	}
	return l.WorkflowServiceClient.DescribeSchedule(ctx, request)
}

func TestAScheduleThatCannotBeReadHidesNoOtherJob(t *testing.T) {
	n := newNamespace()
	n.tick(run.Result{Job: "a"})
	n.tick(run.Result{Job: "b"})
	r, said := n.reader(), ""
	r.Schedules.Service = lateFor{r.Schedules.Service, schedules.ID("b")}
	r.Runs.Say = func(format string, args ...any) { said = fmt.Sprintf(format, args...) }

	for _, names := range [][]string{nil, {"a"}} {
		report, err := r.Read(t.Context(), Query{Names: names})
		require.NoError(t, err)
		require.Len(t, report.Jobs, 1)
		require.NotNil(t, report.Jobs[0].LastSuccess)
		require.Equal(t, []string{"trino2es-b"}, report.Unread)
		require.Contains(t, said, `"trino2es-b"`)
	}
	history, err := r.History(t.Context(), HistoryQuery{Job: jobNamed("a")})
	require.NoError(t, err)
	require.Len(t, history.Runs, 1)

	_, err = r.Read(t.Context(), Query{Names: []string{"b"}})
	require.ErrorContains(t, err, "deadline exceeded")
}
