// Package index talks to Elasticsearch and OpenSearch, through the API that they share.
package index

import (
	"bytes"
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/elastic/elastic-transport-go/v8/elastictransport"
	"github.com/elastic/go-elasticsearch/v8/esapi"

	"trino2es/internal/fault"
)

const (
	// requestTimeout covers one aggregation over a very large index.
	requestTimeout = 10 * time.Minute
	// busyPatience stays well below the five minutes after which Trino abandons a query that is not read.
	busyPatience = time.Minute
	// failingPatience is short, as the activity's own retries take over.
	failingPatience = 5 * time.Second
)

// Observer is told of a client's requests. Either field may be nil.
type Observer struct {
	Bulk  func(took time.Duration)
	Retry func()
}

// Client reaches one cluster. Indices and Documents make its requests. It is safe for concurrent use.
type Client struct {
	server    string
	transport esapi.Transport
	http      *http.Transport
	observer  Observer
	replicas  replication
	// isElastic means that some answer had the productHeader.
	isElastic atomic.Bool
}

// NewClient prepares a connection. It does not contact the server.
func NewClient(conn Connection, observer Observer) (*Client, error) {
	c := &Client{server: "Elasticsearch at " + strings.Join(conn.URLs, ", "), observer: observer}
	urls := make([]*url.URL, len(conn.URLs))
	for i, address := range conn.URLs {
		var err error
		if urls[i], err = url.Parse(strings.TrimRight(address, "/")); err != nil {
			return nil, fault.Permanentf("the address of Elasticsearch is not a URL: %w", err)
		}
	}
	// Each step has a client of its own; without this they would all begin with the first host.
	rand.Shuffle(len(urls), func(i, j int) { urls[i], urls[j] = urls[j], urls[i] })
	c.http = http.DefaultTransport.(*http.Transport).Clone()
	c.http.TLSClientConfig = conn.TLS.Clone() // a transport writes to it
	c.http.DisableCompression = true
	c.http.MaxIdleConnsPerHost = 8
	c.http.WriteBufferSize = 64 << 10
	var transport http.RoundTripper = c.http
	if conn.AWS != "" {
		transport = conn.AWS.Sign(transport, conn.AWSService)
	}
	var err error
	c.transport, err = elastictransport.New(elastictransport.Config{ //nolint:staticcheck // its options have no form for RetryOnError
		URLs: urls, Username: conn.User, Password: conn.Password, APIKey: conn.APIKey,
		UserAgent: "trino2es", Transport: transport,
		// The transport only moves on to the next host. Waiting and trying again is done here.
		DisableRetry: len(urls) == 1, MaxRetries: len(urls) - 1,
	})
	return c, err
}

// Close frees the client's connections.
func (c *Client) Close() { c.http.CloseIdleConnections() }

// Indices returns the requests about whole indices.
func (c *Client) Indices() Indices { return Indices{c} }

// Documents returns the requests about the documents of an index, or of all that an alias stands for.
func (c *Client) Documents(index string) *Documents { return &Documents{client: c, index: index} }

// serverError is a refusal of a request, or of one item in it.
type serverError struct {
	Status   int          `json:"-"`
	Type     string       `json:"type"`
	Reason   string       `json:"reason"`
	CausedBy *serverError `json:"caused_by"`
	// RootCause says more than Reason when a search fails.
	RootCause []serverError `json:"root_cause"`
	// Header names the step of an ingest pipeline that failed, if one did.
	Header struct {
		Processor jsontext.Value `json:"processor_type"`
	} `json:"header"`
}

func (e *serverError) Error() string {
	if e.Type == "" {
		return fmt.Sprintf("HTTP %d %s", e.Status, http.StatusText(e.Status))
	}
	text := e.Type + ": " + e.Reason
	switch {
	case e.CausedBy != nil && !strings.Contains(text, e.CausedBy.Reason):
		return text + "; " + e.CausedBy.Error()
	case len(e.RootCause) > 0 && !strings.Contains(text, e.RootCause[0].Reason):
		return text + "; " + e.RootCause[0].Error()
	}
	return text
}

func hasStatus(err error, status int) bool {
	refusal, ok := errors.AsType[*serverError](err)
	return ok && refusal.Status == status
}

// The causes of a request's failure that callers tell apart.
var (
	ErrNoIndex = errors.New("no such index")
	// ErrRefused is for a request that the server finds wrong.
	ErrRefused = errors.New("refused")
	// ErrUnavailable is for a request that a managed service, such as Elastic Cloud Serverless, does not offer.
	ErrUnavailable = errors.New("not offered")
)

func (e *serverError) Is(target error) bool {
	return (target == ErrNoIndex && e.Type == "index_not_found_exception") ||
		(target == ErrRefused && e.Status == http.StatusBadRequest) || (target == ErrUnavailable && e.Status == http.StatusGone)
}

// classify is the one place that decides which refusals are worth another attempt.
func (c *Client) classify(e *serverError) error {
	switch {
	// A cluster that is starting or has no master also says "block", with 503.
	case e.Type == "cluster_block_exception" && e.Status != http.StatusServiceUnavailable:
		return fault.Permanentf("the index is blocked (%w); lift the block", e)
	case e.Status == http.StatusUnauthorized:
		return fault.Permanentf("%s refused the credentials (HTTP 401); check the user and password, or the API key", c.server)
	case e.Status == http.StatusForbidden:
		return fault.Permanentf("%s forbids it (%w); check the credentials and their privileges", c.server, e)
	case e.Status == http.StatusTooManyRequests:
		return fmt.Errorf("%s is overloaded (%w); lower pages_at_once or set docs_per_second", c.server, e)
	case e.Status >= http.StatusInternalServerError || e.Status == http.StatusRequestTimeout || e.Status == http.StatusConflict:
		return fmt.Errorf("%s failed (%w); check its health", c.server, e)
	}
	return fault.Permanentf("%s refused the request: %w", c.server, e)
}

// once sends a request and decodes the answer into reply, if that is not nil.
func (c *Client) once(ctx context.Context, timeout time.Duration, request esapi.Request, reply any) error {
	switch request.(type) {
	case esapi.BulkRequest, esapi.IndicesCreateRequest, esapi.IndicesCloneRequest,
		esapi.IndicesPutMappingRequest, esapi.IndicesPutSettingsRequest, esapi.IndicesUpdateAliasesRequest:
		if err := CheckLease(ctx); err != nil {
			return err
		}
	}
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	response, err := request.Do(limited, c.transport)
	if err == nil {
		defer response.Body.Close()
		if response.Header.Get(productHeader) != "" {
			c.isElastic.Store(true)
		}
		if response.IsError() {
			return c.classify(readRefusal(response))
		}
		if reply == nil {
			reply = new(jsontext.Value)
		}
		err = json.UnmarshalRead(response.Body, reply, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	}
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case err != nil:
		return fault.Network(err, c.server, "ELASTICSEARCH_URL")
	}
	return nil
}

// readRefusal keeps only what has Elasticsearch's own form: a gateway's page may echo credentials.
func readRefusal(response *esapi.Response) *serverError {
	var body struct {
		Error serverError `json:"error"`
	}
	text, _ := io.ReadAll(io.LimitReader(response.Body, 1<<20))
	_ = json.Unmarshal(text, &body) // the status alone will do
	body.Error.Status = response.StatusCode
	// Amazon's service says so when a domain is short of memory, and means what 429 does.
	if response.StatusCode == http.StatusForbidden && body.Error.Type == "" && bytes.Contains(text, []byte("Request throttled")) {
		body.Error = serverError{Status: http.StatusTooManyRequests, Type: "HTTP 403", Reason: "Request throttled"}
	}
	return &body.Error
}

// do sends the request that build makes around body, again while the server is busy.
func (c *Client) do(ctx context.Context, body any, reply any, build func(body io.Reader) esapi.Request) error {
	encoded, err := json.Marshal(body, json.Deterministic(true)) // the same bytes hit the server's request cache
	if err != nil {
		return err
	}
	var pause backoff
	for {
		err := c.once(ctx, requestTimeout, build(bytes.NewReader(encoded)), reply)
		if err == nil || !c.wait(ctx, &pause, err) {
			return err
		}
	}
}

// admitted sends the request that build makes, again only while the server is overloaded. It is for requests to
// which any other refusal is an answer.
func (c *Client) admitted(ctx context.Context, timeout time.Duration, reply any, build func() esapi.Request) error {
	var pause backoff
	for {
		err := c.once(ctx, timeout, build(), reply)
		if !hasStatus(err, http.StatusTooManyRequests) || !c.wait(ctx, &pause, err) {
			return err
		}
	}
}

type backoff struct{ next, waited time.Duration }

// wait pauses before another try, or reports false if err calls for none.
func (c *Client) wait(ctx context.Context, b *backoff, err error) bool {
	refusal, ok := errors.AsType[*serverError](err)
	if !ok || fault.IsPermanent(err) {
		return false
	}
	patience := failingPatience
	if refusal.Status == http.StatusTooManyRequests {
		patience = busyPatience
	}
	if b.waited >= patience {
		return false
	}
	if c.observer.Retry != nil {
		c.observer.Retry()
	}
	b.next = min(max(2*b.next, 100*time.Millisecond), 8*time.Second)
	pause := b.next/2 + rand.N(b.next/2)
	b.waited += pause
	select {
	case <-ctx.Done():
		return false
	case <-time.After(pause):
		return true
	}
}

// escape makes a name one segment of a path. esapi joins names into its URLs as they are.
func escape(name string) string { return url.PathEscape(name) }

func only(name string) []string { return []string{escape(name)} }
