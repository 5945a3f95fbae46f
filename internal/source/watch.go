package source

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/text/encoding/unicode"
)

// watch follows one query's requests, to make up for three faults of the driver. The driver takes any reply
// without a next page for the end of the result, may leave a cancelled query running, and hides the structure of
// column types.
type watch struct {
	// session, if set, holds more session properties for this query alone.
	session string
	// shelf, if set, takes the rows out of the replies.
	shelf    *shelf
	finished atomic.Bool
	// start is the request that sent the query.
	start    atomic.Pointer[http.Request]
	lastPoll atomic.Pointer[http.Request]
	// lastReply is the final page, which has the columns.
	lastReply atomic.Pointer[finalReply]
}

type watchKey struct{}

type finalReply struct {
	ID      string         `json:"id"`
	NextURI string         `json:"nextUri"`
	Columns []wireColumn   `json:"columns"`
	Error   jsontext.Value `json:"error"`
	Stats   struct {
		State string `json:"state"`
	} `json:"stats"`
}

var errCutOff = errors.New("the result ended before Trino said that it was complete")

type watchedTransport struct{ next http.RoundTripper }

func (t watchedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	w, _ := request.Context().Value(watchKey{}).(*watch)
	isPage := w != nil && strings.Contains(request.URL.Path, "/v1/statement") &&
		(request.Method == http.MethodGet || request.Method == http.MethodPost)
	if isPage && request.Method == http.MethodGet {
		w.lastPoll.Store(request)
	}
	if isPage && request.Method == http.MethodPost {
		request = request.Clone(request.Context())
		// The driver always asks for spooling, and would then hold up to 160 MB for each query, fetched from
		// addresses that expire. Without this header Trino sends the rows itself, as fast as they are read.
		request.Header.Del("X-Trino-Query-Data-Encoding")
		if w.session != "" {
			request.Header.Add("X-Trino-Session", w.session)
		}
		w.start.Store(request)
	}
	response, err := t.next.RoundTrip(request)
	if err != nil || !isPage || response.StatusCode != http.StatusOK {
		return response, err
	}
	body, err := w.inspect(response.Body)
	if err != nil {
		_ = response.Body.Close()
		return nil, err
	}
	response.Body = struct {
		io.Reader
		io.Closer
	}{body, response.Body}
	return response, nil
}

// inspect lets a page through if it names the next one, reports a failure, or says FINISHED.
func (w *watch) inspect(body io.Reader) (_ io.Reader, err error) {
	if w.shelf != nil {
		if body, err = w.shelf.swap(body); err != nil {
			return nil, err
		}
	}
	// The driver would refuse a whole page for one byte that is not UTF-8.
	buffered := bufio.NewReader(unicode.UTF8.NewDecoder().Reader(body))
	// Trino names the next page before the data, so only the last page is decoded twice.
	if head, _ := buffered.Peek(1024); bytes.Contains(head, []byte(`"nextUri":"`)) {
		return buffered, nil
	}
	page, err := io.ReadAll(buffered)
	if err != nil {
		return nil, err
	}
	var reply finalReply
	if json.Unmarshal(page, &reply) != nil {
		return nil, errCutOff
	}
	if reply.NextURI == "" && reply.Error.Kind() != '{' {
		if reply.Stats.State != "FINISHED" {
			return nil, errCutOff
		}
		w.lastReply.Store(&reply)
		w.finished.Store(true)
	}
	return bytes.NewReader(page), nil
}

// cancelUnfinished ends the query on the server. If that fails, Trino abandons it within minutes.
func (w *watch) cancelUnfinished(ctx context.Context, transport http.RoundTripper) {
	poll := w.lastPoll.Load()
	if poll == nil || w.finished.Load() {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer cancel()
	request := poll.Clone(ctx)
	request.Method = http.MethodDelete
	if response, err := transport.RoundTrip(request); err == nil {
		_ = response.Body.Close()
	}
}
