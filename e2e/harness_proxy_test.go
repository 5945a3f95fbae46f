package e2e

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/stretchr/testify/require"
)

// httpProxy stands between the product and a real server. It records requests and stages faults.
type httpProxy struct {
	URL      string
	upstream *url.URL

	mu         sync.Mutex
	intercept  func(*proxyRequest) *proxyReply
	seen       []proxyRecord
	statements map[string]string // by Trino's query id
}

// proxyRecord is what is kept of a request.
type proxyRecord struct {
	Method, Path string
	// SQL is the statement that a request to Trino starts, polls or cancels.
	SQL string
	// QueryID is Trino's, in polls and cancellations.
	QueryID string
	// IDs are those of a bulk request's items.
	IDs []string
}

// proxyRequest is a request that an interceptor may answer.
type proxyRequest struct {
	proxyRecord
	Body []byte
	// Ctx ends when the product gives up on the request.
	Ctx context.Context

	proxy    *httpProxy
	original *http.Request
}

type proxyReply struct {
	Status int
	Body   []byte
	header http.Header
}

// resetConnection is the reply that is none.
var resetConnection = &proxyReply{}

func jsonReply(status int, body string) *proxyReply {
	return &proxyReply{status, []byte(body), http.Header{"Content-Type": {"application/json"}}}
}

// trinoFailure is Trino's reply to a statement that it fails at once.
func trinoFailure(name, kind, message string) *proxyReply {
	const reply = `{"id":"","stats":{"state":"FAILED"},"error":{"message":%q,"errorName":%q,"errorType":%q}}`
	return jsonReply(http.StatusOK, fmt.Sprintf(reply, message, name, kind))
}

// ProxyTrino sends the processes that start from now on to Trino through a proxy.
func (e *env) ProxyTrino() *httpProxy { return e.proxy("TRINO_URL", trinoURL) }

// ProxySearch does the same for the search server.
func (e *env) ProxySearch() *httpProxy { return e.proxy("ELASTICSEARCH_URL", e.SearchURL) }

func (e *env) proxy(variable, target string) *httpProxy {
	upstream, err := url.Parse(target)
	require.NoError(e.t, err)
	p := &httpProxy{upstream: upstream, statements: map[string]string{}}
	server := httptest.NewServer(p)
	e.t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	p.URL = server.URL
	e.Setenv(variable, (&url.URL{Scheme: "http", User: upstream.User, Host: server.Listener.Addr().String()}).String())
	return p
}

// Intercept shows each request to f, concurrently. A nil reply lets the request through, and
// so does a nil f.
func (p *httpProxy) Intercept(f func(*proxyRequest) *proxyReply) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.intercept = f
}

// Cut resets every request until Restore.
func (p *httpProxy) Cut() { p.Intercept(func(*proxyRequest) *proxyReply { return resetConnection }) }

// Restore ends any fault.
func (p *httpProxy) Restore() { p.Intercept(nil) }

// Take returns the requests since the last call.
func (p *httpProxy) Take() []proxyRecord {
	p.mu.Lock()
	defer p.mu.Unlock()
	seen := p.seen
	p.seen = nil
	return seen
}

var trinoQueryID = regexp.MustCompile(`\d{8}_\d{6}_\d{5}_\w{5}`)

func (p *httpProxy) ServeHTTP(w http.ResponseWriter, original *http.Request) {
	r := &proxyRequest{Ctx: original.Context(), proxy: p, original: original}
	r.Method, r.Path, r.QueryID = original.Method, original.URL.Path, trinoQueryID.FindString(original.URL.Path)
	var err error
	if r.Body, err = plainBody(original); err != nil {
		panic(http.ErrAbortHandler) // the sender died
	}
	for _, item := range r.BulkItems() {
		r.IDs = append(r.IDs, item.ID)
	}

	p.mu.Lock()
	if r.SQL = p.statements[r.QueryID]; r.StartsQuery() {
		r.SQL = string(r.Body)
	}
	p.seen = append(p.seen, r.proxyRecord)
	intercept := p.intercept
	p.mu.Unlock()

	var reply *proxyReply
	if intercept != nil {
		reply = intercept(r)
	}
	if reply == nil {
		reply = r.Forward()
	}
	if reply == resetConnection {
		if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
			_ = conn.(*net.TCPConn).SetLinger(0)
			_ = conn.Close()
		}
		return
	}
	maps.Copy(w.Header(), reply.header)
	w.Header().Del("Content-Length")
	w.WriteHeader(reply.Status)
	_, _ = w.Write(reply.Body)
}

func plainBody(r *http.Request) ([]byte, error) {
	if r.Header.Get("Content-Encoding") != "gzip" {
		return io.ReadAll(r.Body)
	}
	body, err := gzip.NewReader(r.Body)
	if err != nil {
		return nil, err
	}
	return io.ReadAll(body)
}

var proxyTransport = &http.Transport{DisableCompression: true, MaxIdleConnsPerHost: 32}

// Forward sends the request, with Body as it now is, to the real server. The Host header stays
// the proxy's, so that Trino's nextUri leads back through it.
func (r *proxyRequest) Forward() *proxyReply {
	out := r.original.Clone(context.Background())
	out.RequestURI, out.URL.Scheme, out.URL.Host = "", r.proxy.upstream.Scheme, r.proxy.upstream.Host
	out.Body, out.ContentLength, out.TransferEncoding = http.NoBody, int64(len(r.Body)), nil
	if len(r.Body) > 0 {
		out.Body = io.NopCloser(bytes.NewReader(r.Body))
	}
	out.Header.Del("Content-Encoding")
	out.Header.Del("Accept-Encoding")
	response, err := proxyTransport.RoundTrip(out)
	if err != nil {
		return resetConnection
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return resetConnection
	}
	if id := trinoQueryID.Find(body); id != nil && r.StartsQuery() {
		r.proxy.mu.Lock()
		defer r.proxy.mu.Unlock()
		r.proxy.statements[string(id)] = r.SQL
	}
	return &proxyReply{response.StatusCode, body, response.Header}
}

func (r proxyRecord) StartsQuery() bool {
	return r.Method == http.MethodPost && r.Path == "/v1/statement"
}

// IsBulk reports whether the request writes documents, not counting dead letters.
func (r proxyRecord) IsBulk() bool {
	return strings.HasSuffix(r.Path, "/_bulk") && !strings.Contains(r.Path, "-rejects") && !strings.Contains(r.Path, "_rejects")
}

// bulkItem is one operation of a bulk request.
type bulkItem struct {
	ID    string
	Lines []byte
}

// BulkItems splits a bulk request. Any other has none.
func (r *proxyRequest) BulkItems() (items []bulkItem) {
	if !r.IsBulk() {
		return nil
	}
	lines := slices.Collect(bytes.Lines(r.Body))
	for len(lines) > 0 {
		var action map[string]struct {
			ID string `json:"_id"`
		}
		_ = json.Unmarshal(lines[0], &action) // the real server reports a bad line
		item, length := bulkItem{}, min(2, len(lines))
		for verb, meta := range action {
			if item.ID = meta.ID; verb == "delete" {
				length = 1
			}
		}
		item.Lines, lines = bytes.Join(lines[:length], nil), lines[length:]
		items = append(items, item)
	}
	return items
}
