package host

import (
	"context"
	"path"
	"strings"
	"time"

	"github.com/grpc-ecosystem/go-grpc-middleware/v2/interceptors/retry"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
)

// retryBusy tries a refused request again, for about six seconds.
var retryBusy = retry.UnaryClientInterceptor(retry.WithCodes(codes.ResourceExhausted), retry.WithMax(8),
	retry.WithBackoff(retry.BackoffExponentialWithJitter(50*time.Millisecond, 0.2)))

// waitWhileBusy retries describe and schedule requests, as the SDK does not retry those made through WorkflowService.
// Temporal refuses to describe a schedule, for one, while another client does so.
func waitWhileBusy(
	ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption,
) error {
	if name := path.Base(method); strings.HasPrefix(name, "Describe") || strings.Contains(name, "Schedule") {
		return retryBusy(ctx, method, request, reply, conn, invoke, options...)
	}
	return invoke(ctx, method, request, reply, conn, options...)
}

// dropGatewayPage keeps a proxy's HTTP error page, which gRPC quotes and which may echo the API key, out of errors and logs.
func dropGatewayPage(
	ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption,
) error {
	err := invoke(ctx, method, request, reply, conn, options...)
	if message, _, quoted := strings.Cut(status.Convert(err).Message(), "\ndata: "); quoted {
		message, _, _ = strings.Cut(message, "; transport:")
		return status.Error(status.Code(err), message)
	}
	return err
}

// dropUnsendableID lets a job or an index have a name that is not ASCII. The SDK repeats a workflow's id in
// a header, for proxies to route by, and gRPC refuses to send one with such letters.
func dropUnsendableID(
	ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption,
) error {
	const header = "temporal-resource-id"
	unsendable := func(r rune) bool { return r < ' ' || r > '~' }
	headers, _ := metadata.FromOutgoingContext(ctx)
	if strings.ContainsFunc(strings.Join(headers.Get(header), ""), unsendable) {
		headers.Delete(header)
		ctx = metadata.NewOutgoingContext(ctx, headers)
	}
	return invoke(ctx, method, request, reply, conn, options...)
}
