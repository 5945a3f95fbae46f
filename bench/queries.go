package main

import (
	"bytes"
	"encoding/json/v2"
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
)

// queryCounter is a proxy that sees how many queries its clients have in Trino at once. A query counts from the request
// that submits it to the reply that names no next page, or to its cancellation.
type queryCounter struct {
	*httptest.Server
	transport http.RoundTripper

	mu sync.Mutex
	// submitting counts the queries that have no id yet, and open has the ids of the rest.
	submitting int
	open       map[string]bool
	most       int
}

func startQueryCounter(address string) *queryCounter {
	c := &queryCounter{transport: &http.Transport{MaxIdleConnsPerHost: 32, DisableCompression: true}, open: map[string]bool{}}
	c.Server = httptest.NewServer(&httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(&url.URL{Scheme: "http", Host: address})
			r.Out.Host = r.In.Host // so that Trino's next pages lead here too
		},
		Transport: c,
		ErrorLog:  log.New(io.Discard, "", 0), // the worker sees the failure
	})
	return c
}

// takeMost returns the most at once since it was last called.
func (c *queryCounter) takeMost() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	most := c.most
	c.most = c.submitting + len(c.open)
	return most
}

// queryPage is one of Trino's replies about a query.
type queryPage struct {
	ID   string `json:"id"`
	Next string `json:"nextUri"`
}

func (c *queryCounter) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.Method == http.MethodPost {
		c.noteSubmission()
	}
	var page queryPage
	defer func() { c.noteReply(request, page) }()
	response, err := c.transport.RoundTrip(request)
	if err != nil || !strings.HasPrefix(request.URL.Path, "/v1/statement") {
		return response, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return nil, err
	}
	_ = json.Unmarshal(body, &page) // a refusal is of no query
	response.Body = io.NopCloser(bytes.NewReader(body))
	return response, nil
}

func (c *queryCounter) noteSubmission() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.submitting++
	c.most = max(c.most, c.submitting+len(c.open))
}

func (c *queryCounter) noteReply(request *http.Request, page queryPage) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch request.Method {
	case http.MethodPost:
		c.submitting--
		c.open[page.ID] = true
	case http.MethodDelete:
		maps.DeleteFunc(c.open, func(id string, _ bool) bool { return strings.Contains(request.URL.Path, id) })
	}
	if page.Next == "" {
		delete(c.open, page.ID)
	}
}
