package host

import (
	"context"
	"log/slog"
	"net"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	"go.temporal.io/api/workflowservice/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// busyTemporal refuses to describe a schedule the first few times.
type busyTemporal struct {
	workflowservice.UnimplementedWorkflowServiceServer
	refusals atomic.Int32
}

func (*busyTemporal) GetSystemInfo(context.Context, *workflowservice.GetSystemInfoRequest) (*workflowservice.GetSystemInfoResponse, error) {
	return &workflowservice.GetSystemInfoResponse{}, nil
}

func (*busyTemporal) DescribeNamespace(context.Context, *workflowservice.DescribeNamespaceRequest) (*workflowservice.DescribeNamespaceResponse, error) {
	return &workflowservice.DescribeNamespaceResponse{}, nil
}

func (b *busyTemporal) DescribeSchedule(context.Context, *workflowservice.DescribeScheduleRequest) (*workflowservice.DescribeScheduleResponse, error) {
	if b.refusals.Add(-1) >= 0 {
		return nil, status.Error(codes.ResourceExhausted, "consistent query buffer is full")
	}
	return &workflowservice.DescribeScheduleResponse{ConflictToken: []byte("answered")}, nil
}

func TestABusyTemporalIsAskedAgain(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	busy, server := &busyTemporal{}, grpc.NewServer()
	busy.refusals.Store(3)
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
}
