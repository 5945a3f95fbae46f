package statement

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/trinodb/trino-go-client/trino"

	"trino2es/internal/fault"
)

const (
	columns  = `"columns":[{"name":"n","typeSignature":{"rawType":"bigint"}}]`
	lastPage = `{"id":"q",` + columns + `,"data":[[1],[2]],"stats":{"state":"FINISHED"}}`
)

// fakeTrino accepts any statement, and answers the requests for its page with replies in turn. The last one repeats.
type fakeTrino struct {
	*httptest.Server
	nextPage string
	replies  []http.HandlerFunc

	mu       sync.Mutex
	requests []*http.Request
}

func newFakeTrino(t *testing.T, replies ...http.HandlerFunc) *fakeTrino {
	f := &fakeTrino{replies: replies}
	f.Server = httptest.NewTLSServer(f)
	f.nextPage = f.URL + "/v1/statement/q/1"
	t.Cleanup(f.Close)
	return f
}

func (f *fakeTrino) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.requests = append(f.requests, r)
	switch r.Method {
	case http.MethodPost:
		fmt.Fprintf(w, `{"id":"q","nextUri":%q}`, f.nextPage)
	case http.MethodGet:
		reply := f.replies[0]
		if len(f.replies) > 1 {
			f.replies = f.replies[1:]
		}
		reply(w, r)
	}
}

// read returns the values of a statement's rows, and the methods of the requests that it took.
func (f *fakeTrino) read(t *testing.T) (values []any, methods string, err error) {
	client, err := NewClient(Config{Address: f.URL, Transport: f.Client().Transport, Timeout: time.Minute, Driver: trino.Config{
		ServerURI: f.URL, AccessToken: "token", ExtraCredentials: map[string]string{"key": "secret"},
	}})
	require.NoError(t, err)
	_, err = client.Run(t.Context(), Statement{SQL: "SELECT n", Session: "a=b"}, Values(func(row []any) error {
		values = append(values, row...)
		return nil
	}))
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, request := range f.requests {
		methods += request.Method + " "
	}
	return values, strings.TrimSpace(methods), err
}

func body(text string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, text) }
}

func status(code int, header ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		if header != nil {
			w.Header().Set(header[0], header[1])
		}
		w.WriteHeader(code)
	}
}

func brokenConnection(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Length", fmt.Sprint(len(lastPage)))
	_, _ = io.WriteString(w, lastPage[:len(lastPage)-30])
}

func TestAPageIsAskedForAgainAndItsRowsComeOnce(t *testing.T) {
	for _, failure := range []http.HandlerFunc{status(429), status(502), status(503), status(504), brokenConnection} {
		values, methods, err := newFakeTrino(t, failure, body(lastPage)).read(t)
		require.NoError(t, err)
		require.Equal(t, []any{int64(1), int64(2)}, values)
		require.Equal(t, "POST GET GET", methods)
	}
}

func TestAPageThatCannotBeHadCancelsTheQuery(t *testing.T) {
	const once = "POST GET DELETE"
	for _, c := range []struct {
		reply            http.HandlerFunc
		message, methods string
		permanent        bool
	}{
		{status(503, "Retry-After", "0"), "HTTP 503", "POST GET GET GET GET DELETE", false},
		{status(500), "HTTP 500", once, false},
		{status(302, "Location", "/login"), "HTTP 302", once, false},
		{status(403), "refused the credentials", once, true},
		{body(`{"id":"q","stats":{"state":"RUNNING"}}`), "ended before", once, false},
		{body(`{"id":"q","data":{"segments":[]},"stats":{"state":"FINISHED"}}`), "not asked for", once, false},
	} {
		_, methods, err := newFakeTrino(t, c.reply).read(t)
		require.ErrorContains(t, err, c.message)
		require.Equal(t, c.permanent, fault.IsPermanent(err), c.message)
		require.Equal(t, c.methods, methods, c.message)
	}
}

func TestRowsAreFoundAnywhereInAPage(t *testing.T) {
	page := `{"id":"data", "stats":{"data":[[9]],"state":"FINISHED"}, "data" : [ [1], [2] ] , ` + columns + `}`
	values, _, err := newFakeTrino(t, body(page)).read(t)
	require.NoError(t, err)
	require.Equal(t, []any{int64(1), int64(2)}, values)
}

func TestWhatEachRequestCarries(t *testing.T) {
	f := newFakeTrino(t, body(lastPage))
	_, _, err := f.read(t)
	require.NoError(t, err)
	submitted, polled := f.requests[0].Header, f.requests[1].Header
	require.Equal(t, "a=b", submitted.Get("X-Trino-Session"))
	require.Equal(t, "key=secret", submitted.Get("X-Trino-Extra-Credential"))
	require.Empty(t, submitted.Get("X-Trino-Query-Data-Encoding"))
	require.Equal(t, "Bearer token", polled.Get("Authorization"))
	require.Empty(t, polled.Get("X-Trino-Extra-Credential"))
}

func TestCredentialsDoNotFollowAPageFromHTTPSToHTTP(t *testing.T) {
	f := newFakeTrino(t)
	f.nextPage = strings.Replace(f.nextPage, "https", "http", 1)
	_, methods, err := f.read(t)
	require.ErrorContains(t, err, "process-forwarded")
	require.Equal(t, "POST DELETE", methods)
	require.Equal(t, "/v1/query/q", f.requests[1].URL.Path)
}

func TestABusyServerSaysHowLongToPause(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 3*firstPause)
	defer cancel()
	busy := &trino.ErrQueryFailed{StatusCode: http.StatusTooManyRequests, Reason: errors.New("busy")}
	require.False(t, newBackoff().wait(ctx, busy, http.Header{"Retry-After": {"60"}}))
}

func TestARefusalOfAProxysHeadersNamesTheSetting(t *testing.T) {
	server := httptest.NewServer(status(http.StatusNotAcceptable))
	defer server.Close()
	client, err := NewClient(Config{
		Address: server.URL, Transport: server.Client().Transport, Timeout: time.Minute, Driver: trino.Config{ServerURI: server.URL},
	})
	require.NoError(t, err)
	err = client.Query(t.Context(), "SELECT 1", Discard)
	require.ErrorContains(t, err, "http-server.process-forwarded=true")
	require.True(t, fault.IsPermanent(err))
}
