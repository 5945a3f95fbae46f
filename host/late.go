package host

import (
	"context"
	"errors"
	"path"
	"strings"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/history/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// A loaded Temporal times out a request now and then, and the SDK retries none of those. A command makes hundreds.
const (
	lateAttempts = 3
	// scheduleTimeout is for one request about a schedule. The SDK gives each of its own ten seconds.
	scheduleTimeout = 15 * time.Second
)

// askAgain repeats a request that timed out, while ctx lasts.
func askAgain[T any](ctx context.Context, ask func() (T, error)) (T, error) {
	for attempt := 1; ; attempt++ {
		answer, err := ask()
		if !isLate(err) || ctx.Err() != nil || attempt == lateAttempts {
			return answer, err
		}
	}
}

func isLate(err error) bool {
	_, late := errors.AsType[*serviceerror.DeadlineExceeded](err)
	return late || status.Code(err) == codes.DeadlineExceeded || errors.Is(err, context.DeadlineExceeded)
}

// repeatLateSchedules is for the requests made through WorkflowService. Those that change a schedule have a
// request id or a conflict token, so a repeat changes nothing more.
func repeatLateSchedules(
	ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption,
) error {
	if !strings.Contains(path.Base(method), "Schedule") {
		return invoke(ctx, method, request, reply, conn, options...)
	}
	_, err := askAgain(ctx, func() (struct{}, error) {
		limited, cancel := context.WithTimeout(ctx, scheduleTimeout)
		defer cancel()
		return struct{}{}, invoke(limited, method, request, reply, conn, options...)
	})
	return err
}

// The SDK sets its time limit before any interceptor, so its reads are repeated here.

// DescribeWorkflow asks again after a timeout.
func (c *Client) DescribeWorkflow(ctx context.Context, workflowID, runID string) (*client.WorkflowExecutionDescription, error) {
	return askAgain(ctx, func() (*client.WorkflowExecutionDescription, error) {
		return c.Client.DescribeWorkflow(ctx, workflowID, runID)
	})
}

// DescribeTaskQueue asks again after a timeout.
func (c *Client) DescribeTaskQueue(
	ctx context.Context, name string, kind enums.TaskQueueType,
) (*workflowservice.DescribeTaskQueueResponse, error) {
	return askAgain(ctx, func() (*workflowservice.DescribeTaskQueueResponse, error) {
		return c.Client.DescribeTaskQueue(ctx, name, kind)
	})
}

// ListWorkflow asks again after a timeout.
func (c *Client) ListWorkflow(
	ctx context.Context, request *workflowservice.ListWorkflowExecutionsRequest,
) (*workflowservice.ListWorkflowExecutionsResponse, error) {
	return askAgain(ctx, func() (*workflowservice.ListWorkflowExecutionsResponse, error) {
		return c.Client.ListWorkflow(ctx, request)
	})
}

// GetWorkflowHistory fetches the first page at once, and asks again for it after a timeout.
func (c *Client) GetWorkflowHistory(
	ctx context.Context, workflowID, runID string, waits bool, filter enums.HistoryEventFilterType,
) client.HistoryEventIterator {
	events := &begunHistory{}
	events.first, events.err = askAgain(ctx, func() (*history.HistoryEvent, error) {
		events.rest = c.Client.GetWorkflowHistory(ctx, workflowID, runID, waits, filter)
		events.holdsFirst = events.rest.HasNext()
		if !events.holdsFirst {
			return nil, nil
		}
		return events.rest.Next()
	})
	return events
}

// begunHistory is a history whose first event, or error, has been taken.
type begunHistory struct {
	holdsFirst bool
	first      *history.HistoryEvent
	err        error
	rest       client.HistoryEventIterator
}

func (h *begunHistory) HasNext() bool { return h.holdsFirst || h.rest.HasNext() }

func (h *begunHistory) Next() (*history.HistoryEvent, error) {
	if !h.holdsFirst {
		return h.rest.Next()
	}
	h.holdsFirst = false
	return h.first, h.err
}
