package host

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"path"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"
	sdklog "go.temporal.io/sdk/log"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"trino2es/internal/config"
)

// refusePolls stands in for Temporal. It gives every other request an empty reply. Polls wait until the worker has
// started, as the SDK does not guard its start against the stop that their failure leads to.
func refusePolls(started <-chan struct{}) grpc.UnaryClientInterceptor {
	return func(_ context.Context, method string, _, _ any, _ *grpc.ClientConn, _ grpc.UnaryInvoker, _ ...grpc.CallOption) error {
		if !strings.HasPrefix(path.Base(method), "Poll") {
			return nil
		}
		<-started
		return status.Error(codes.InvalidArgument, "as the test says")
	}
}

// The client lacks our own watch on polls, so only the SDK's OnFatalError can tell the worker.
func TestAWorkerThatTheSDKHasStoppedIsUnhealthy(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		logger := slog.New(slog.DiscardHandler)
		noNetwork := func(context.Context, string) (net.Conn, error) { return nil, errors.New("the test has no server") }
		options := client.Options{HostPort: "passthrough:///none", Logger: sdklog.NewStructuredLogger(logger)}
		started := make(chan struct{})
		options.ConnectionOptions.DialOptions = []grpc.DialOption{
			grpc.WithContextDialer(noNetwork), grpc.WithChainUnaryInterceptor(refusePolls(started)),
		}
		c := newClient()
		var err error
		c.Client, err = client.DialContext(t.Context(), options)
		require.NoError(t, err)
		defer c.Close()
		w, err := StartWorker(c, &config.Config{TaskQueue: "q", DataDir: t.TempDir()}, Role{}, nil, logger)
		require.NoError(t, err)
		defer w.Stop()
		require.NoError(t, w.Healthy())
		close(started)

		time.Sleep(5 * time.Minute) // the SDK gives up after two
		require.ErrorContains(t, w.Healthy(), "gets no more work")
		require.ErrorContains(t, w.Ready(t.Context()), "as the test says")
		require.Error(t, w.Working().Err())
	})
}
