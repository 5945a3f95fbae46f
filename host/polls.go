package host

import (
	"context"
	"fmt"
	"path"
	"sync"
	"time"

	"go.temporal.io/api/taskqueue/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

const (
	// acceptedAfter is how long a poll must stay open to count as accepted. Temporal holds one for a minute, and a
	// proxy may cut it sooner with no harm.
	acceptedAfter = 3 * time.Second
	// refusalPatience outlasts a key's rotation, and a proxy's wrong answers while Temporal restarts.
	refusalPatience = 2 * time.Minute
)

// polls knows whether a client's workers get their polls through. The SDK only logs that, and under most refusals
// it tries for ever.
type polls struct {
	// giveUp is called once some poll has been refused for refusalPatience.
	giveUp func(error)

	mu      sync.Mutex
	failing map[pollTarget]pollFailure
}

type pollTarget struct{ method, taskQueue string }

type pollFailure struct {
	err error
	// refusedSince is zero in an outage.
	refusedSince time.Time
}

// watch is a gRPC interceptor.
func (p *polls) watch(
	ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption,
) error {
	name := path.Base(method)
	poll, hasQueue := request.(interface{ GetTaskQueue() *taskqueue.TaskQueue })
	if !hasQueue || (name != "PollWorkflowTaskQueue" && name != "PollActivityTaskQueue") {
		return invoke(ctx, method, request, reply, conn, options...)
	}
	target := pollTarget{name, poll.GetTaskQueue().GetName()}
	accepted := time.AfterFunc(acceptedAfter, func() { p.note(target, nil) })
	err := invoke(ctx, method, request, reply, conn, options...)
	if endedEarly := accepted.Stop(); endedEarly && ctx.Err() == nil {
		p.note(target, err)
	}
	return err
}

func (p *polls) note(target pollTarget, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	since := p.failing[target].refusedSince
	switch {
	case err == nil:
		delete(p.failing, target)
	case isOutage(err):
		p.failing[target] = pollFailure{err: fmt.Errorf("Temporal does not answer the worker's polls: %w", err)}
	default:
		if since.IsZero() {
			since = time.Now()
		}
		p.failing[target] = pollFailure{fmt.Errorf("Temporal refuses the worker's polls: %w", err), since}
		if time.Since(since) >= refusalPatience {
			p.giveUp(err)
		}
	}
}

// isOutage reports whether a request failed for a reason that lies with Temporal, and passes by itself.
func isOutage(err error) bool {
	switch status.Code(err) {
	case codes.NotFound, codes.InvalidArgument, codes.PermissionDenied, codes.Unauthenticated, codes.Unimplemented:
		return false
	}
	return true
}

// failure says why some polls do not get through, and whether Temporal refuses them.
func (p *polls) failure() (refused bool, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, failure := range p.failing {
		if !failure.refusedSince.IsZero() {
			return true, failure.err
		}
		err = failure.err
	}
	return false, err
}
