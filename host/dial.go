package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/url"
	"os"
	"regexp"
	"strconv"
	"strings"
	"time"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/contrib/envconfig"
	sdklog "go.temporal.io/sdk/log"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"

	"trino2es/internal/metrics"
	"trino2es/internal/textfile"
)

const (
	localTemporal = "127.0.0.1:7233"
	dialTimeout   = 10 * time.Second
)

// Client is a connection to Temporal, which also knows whether its workers get work.
type Client struct {
	client.Client
	polls   polls
	working context.Context
	fail    context.CancelCauseFunc
}

func newClient() *Client {
	c := &Client{}
	c.working, c.fail = context.WithCancelCause(context.Background())
	c.polls = polls{giveUp: c.stopWorking, failing: map[pollTarget]pollFailure{}}
	return c
}

// Dial connects to Temporal as the temporal command would, from its variables and its profile.
// It fails within seconds if the server or the namespace cannot be used. m may be nil.
func Dial(ctx context.Context, logger *slog.Logger, m *metrics.Metrics) (*Client, error) {
	options, apiKey, err := clientOptions()
	if err != nil {
		return nil, fmt.Errorf("the settings for Temporal cannot be used: %w", err)
	}
	followRotation(&options, apiKey)
	c := newClient()
	options.Logger = sdklog.NewStructuredLogger(slog.New(sdkLog{logger.Handler()}))
	interceptors := grpc.WithChainUnaryInterceptor(c.polls.watch, repeatLateSchedules, waitWhileBusy, dropGatewayPage, dropUnsendableID)
	options.ConnectionOptions.DialOptions = append(options.ConnectionOptions.DialOptions, interceptors)
	if m != nil {
		options.MetricsHandler = newSDKMetrics(m.Registry)
	}
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	c.Client, err = client.DialContext(ctx, options)
	if err != nil {
		return nil, explainDial(err, options)
	}
	if err := Ping(ctx, c); err != nil {
		c.Close()
		return nil, explainDial(err, options)
	}
	return c, nil
}

// Ping checks that Temporal answers and lets this client use the namespace.
func Ping(ctx context.Context, c client.Client) error {
	_, err := c.WorkflowService().DescribeNamespace(ctx, &workflowservice.DescribeNamespaceRequest{Namespace: Namespace()})
	return err
}

// tlsFailure matches TLS errors, and the ways in which a server that wanted a client certificate hangs up.
// gRPC keeps only the text of these errors.
var tlsFailure = regexp.MustCompile(`tls:|server preface|broken pipe|connection reset|closed network connection`)

func explainDial(err error, options client.Options) error {
	if _, ok := errors.AsType[*serviceerror.NamespaceNotFound](err); ok {
		return fmt.Errorf("the Temporal at %s has no namespace %q; "+
			"check TEMPORAL_NAMESPACE, or create it with `temporal operator namespace create`", options.HostPort, options.Namespace)
	}
	cause := err
	for errors.Unwrap(cause) != nil {
		cause = errors.Unwrap(cause)
	}
	code := serviceerror.ToStatus(cause).Code()
	switch {
	case code == codes.Unauthenticated || code == codes.PermissionDenied:
		return fmt.Errorf("the Temporal at %s refused the credentials (%w); "+
			"check TEMPORAL_API_KEY or the client certificate", options.HostPort, cause)
	case tlsFailure.MatchString(cause.Error()):
		return fmt.Errorf("the Temporal at %s hung up, or does not agree on TLS (%w); "+
			"check TEMPORAL_TLS and the TEMPORAL_TLS_* variables", options.HostPort, cause)
	}
	return fmt.Errorf("the Temporal at %s cannot be reached (%w); "+
		"check that it is running (`make up` starts a local one) and that TEMPORAL_ADDRESS is right", options.HostPort, cause)
}

func clientOptions() (options client.Options, apiKey string, err error) {
	profile, err := loadProfile()
	if err != nil {
		return options, "", err
	}
	if path := os.Getenv("TEMPORAL_API_KEY_FILE"); path != "" {
		key, err := textfile.Read(path)
		if err != nil {
			return options, "", fmt.Errorf("the file that TEMPORAL_API_KEY_FILE names %w", err)
		}
		profile.APIKey = strings.TrimSpace(key)
		if profile.APIKey == "" {
			return options, "", errors.New("the file that TEMPORAL_API_KEY_FILE names is empty")
		}
	}
	if strings.HasPrefix(profile.Address, "http://") || strings.HasPrefix(profile.Address, "https://") {
		return options, "", errors.New("TEMPORAL_ADDRESS is host:port, not a URL; TEMPORAL_TLS=true turns TLS on")
	}
	options, err = profile.ToClientOptions(envconfig.ToClientOptionsRequest{})
	return options, profile.APIKey, err
}

// loadProfile fills in the address and the namespace, even when it fails.
func loadProfile() (envconfig.ClientConfigProfile, error) {
	options := envconfig.LoadClientConfigProfileOptions{EnvLookup: nonEmptyEnv{envconfig.EnvLookupOS}}
	profile, err := envconfig.LoadClientConfigProfile(options)
	profile.Address = cmp.Or(profile.Address, localTemporal)
	profile.Namespace = cmp.Or(profile.Namespace, client.DefaultNamespace)
	return profile, err
}

// nonEmptyEnv takes an empty variable as unset: to envconfig an empty certificate path turns TLS on.
type nonEmptyEnv struct{ envconfig.EnvLookup }

func (nonEmptyEnv) LookupEnv(name string) (string, bool) {
	value := strings.TrimSpace(os.Getenv(name))
	return value, value != ""
}

// Address returns the host:port that Dial uses.
func Address() string {
	profile, _ := loadProfile() // Dial reports a bad profile
	return profile.Address
}

// Namespace returns the namespace that Dial uses.
func Namespace() string {
	profile, _ := loadProfile() // Dial reports a bad profile
	return profile.Namespace
}

// WebURL returns a run's page in the Web UI, or the workflow's latest run if runID is empty.
// It is empty when TEMPORAL_UI_URL is unset and Temporal is neither local nor Temporal Cloud.
func WebURL(workflowID, runID string) string {
	base := cmp.Or(strings.TrimRight(os.Getenv("TEMPORAL_UI_URL"), "/\r"), guessWebUI(Address()))
	if base == "" {
		return ""
	}
	page := base + "/namespaces/" + url.PathEscape(Namespace()) + "/workflows/" + url.PathEscape(workflowID)
	if runID == "" {
		return page
	}
	return page + "/" + url.PathEscape(runID) + "/history"
}

func guessWebUI(address string) string {
	name, port, _ := net.SplitHostPort(address)
	number, _ := strconv.Atoi(port)
	switch {
	case name == "localhost" || net.ParseIP(name).IsLoopback():
		// The development server puts its Web UI 1000 ports above its API.
		return "http://" + net.JoinHostPort(name, strconv.Itoa(number+1000))
	case strings.HasSuffix(name, ".tmprl.cloud") || strings.HasSuffix(name, ".api.temporal.io"):
		return "https://cloud.temporal.io"
	}
	return ""
}
