package host

import (
	"context"
	"log/slog"
	"net"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/history/v1"
	"go.temporal.io/api/workflowservice/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// busyTemporal refuses to describe a schedule the first few times.
type busyTemporal struct {
	workflowservice.UnimplementedWorkflowServiceServer
	refusals atomic.Int32
	code     codes.Code
}

func (*busyTemporal) GetSystemInfo(context.Context, *workflowservice.GetSystemInfoRequest) (*workflowservice.GetSystemInfoResponse, error) {
	return &workflowservice.GetSystemInfoResponse{}, nil
}

func (*busyTemporal) DescribeNamespace(context.Context, *workflowservice.DescribeNamespaceRequest) (*workflowservice.DescribeNamespaceResponse, error) {
	return &workflowservice.DescribeNamespaceResponse{}, nil
}

func (b *busyTemporal) DescribeSchedule(context.Context, *workflowservice.DescribeScheduleRequest) (*workflowservice.DescribeScheduleResponse, error) {
	if b.refusals.Add(-1) >= 0 {
		return nil, status.Error(b.code, "not now")
	}
	return &workflowservice.DescribeScheduleResponse{ConflictToken: []byte("answered")}, nil
}

func (b *busyTemporal) GetWorkflowExecutionHistory(
	context.Context, *workflowservice.GetWorkflowExecutionHistoryRequest,
) (*workflowservice.GetWorkflowExecutionHistoryResponse, error) {
	if b.refusals.Add(-1) >= 0 {
		return nil, status.Error(b.code, "not now")
	}
	events := []*history.HistoryEvent{{EventId: 1}, {EventId: 2}}
	return &workflowservice.GetWorkflowExecutionHistoryResponse{History: &history.History{Events: events}}, nil
}

func (b *busyTemporal) DescribeTaskQueue(context.Context, *workflowservice.DescribeTaskQueueRequest) (*workflowservice.DescribeTaskQueueResponse, error) {
	if b.refusals.Add(-1) >= 0 {
		return nil, status.Error(b.code, "not now")
	}
	return &workflowservice.DescribeTaskQueueResponse{}, nil
}

func TestABusyTemporalIsAskedAgain(t *testing.T) {
	for _, code := range []codes.Code{codes.ResourceExhausted, codes.DeadlineExceeded} {
		t.Run(code.String(), func(t *testing.T) { askBusyTemporal(t, code) })
	}
}

func askBusyTemporal(t *testing.T, code codes.Code) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	busy, server := &busyTemporal{code: code}, grpc.NewServer()
	busy.refusals.Store(2)
	workflowservice.RegisterWorkflowServiceServer(server, busy)
	go func() { _ = server.Serve(listener) }()
	defer server.Stop()

	t.Setenv("TEMPORAL_ADDRESS", listener.Addr().String())
	c, err := Dial(t.Context(), slog.New(slog.DiscardHandler), nil)
	require.NoError(t, err)
	defer c.Close()
	described, err := c.WorkflowService().DescribeSchedule(t.Context(), &workflowservice.DescribeScheduleRequest{})
	require.NoError(t, err)
	require.Equal(t, "answered", string(described.GetConflictToken()))

	busy.refusals.Store(2)
	_, err = c.DescribeTaskQueue(t.Context(), "q", enums.TASK_QUEUE_TYPE_WORKFLOW)
	require.NoError(t, err)

	busy.refusals.Store(2)
	var ids []int64
	for events := c.GetWorkflowHistory(t.Context(), "w", "", false, enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT); events.HasNext(); {
		event, err := events.Next()
		require.NoError(t, err)
		ids = append(ids, event.GetEventId())
	}
	require.Equal(t, []int64{1, 2}, ids)

	if code != codes.DeadlineExceeded {
		return
	}
	busy.refusals.Store(lateAttempts)
	_, err = c.WorkflowService().DescribeSchedule(t.Context(), &workflowservice.DescribeScheduleRequest{})
	require.ErrorContains(t, err, "not now", "the attempts have an end")
}
