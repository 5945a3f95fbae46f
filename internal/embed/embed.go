// Package embed turns texts into vectors, by any server with OpenAI's interface for embeddings.
package embed

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"net/http"
	"sync"

	"golang.org/x/sync/errgroup"
)

// DefaultRequests keeps a server busy while answers are on their way, and is few enough for one that runs on a processor.
const DefaultRequests = 4

// Probe is a text that every working model takes.
const Probe = "trino2es"

// EmptyText is the refusal of a text with nothing in it. Servers differ on that, so none is asked.
const EmptyText = "the text is empty"

// Connection is how to reach one server.
type Connection struct {
	// URL holds no credentials, so errors may quote it. Requests go to URL/embeddings.
	URL    string
	APIKey string
	// MaxRequests bounds the requests that this process has in flight to the server. Zero is DefaultRequests.
	MaxRequests int
	// TLS is nil for the system's trust store.
	TLS *tls.Config
}

// Result is what became of one text.
type Result struct {
	// Vector is finite, and not all zeros. It is nil for a refused text.
	Vector []float32
	// Refusal says why the text has no vector. It never quotes the text.
	Refusal string
}

// Count returns how many texts got a vector.
func Count(results []Result) (embedded int) {
	for _, result := range results {
		if result.Vector != nil {
			embedded++
		}
	}
	return embedded
}

// Client reaches one server. It is safe for concurrent use.
type Client struct {
	conn    Connection
	server  string
	http    *http.Client
	gate    *gate
	onRetry func()

	mu     sync.Mutex
	models map[string]*model
}

// NewClient does not contact the server. onRetry is called before a request is sent again.
func NewClient(conn Connection, onRetry func()) *Client {
	conn.MaxRequests = cmp.Or(conn.MaxRequests, DefaultRequests)
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.TLSClientConfig = conn.TLS.Clone() // a transport writes to it
	transport.MaxIdleConnsPerHost = conn.MaxRequests
	return &Client{
		conn:   conn,
		server: "the embeddings server at " + conn.URL,
		http: &http.Client{
			Transport: transport,
			Timeout:   requestTimeout,
			// A redirect would take the texts to a server that no setting names.
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
		gate:    gateTo(conn),
		onRetry: onRetry,
		models:  map[string]*model{},
	}
}

// Close frees the client's connections.
func (c *Client) Close() { c.http.CloseIdleConnections() }

// Embed returns a result for each text, in order. It sends equal texts as often as they are given.
// An error is about the server and not about a text; the results then hold the vectors that did arrive.
func (c *Client) Embed(ctx context.Context, modelName string, texts []string) ([]Result, error) {
	results := make([]Result, len(texts))
	waiting := make([]input, 0, len(texts))
	for i, text := range texts {
		if text == "" {
			results[i].Refusal = EmptyText
			continue
		}
		waiting = append(waiting, input{text, &results[i]})
	}
	m := c.model(modelName)
	queue := newQueue(waiting, &m.limits)
	senders, ctx := errgroup.WithContext(ctx)
	for range min(c.conn.MaxRequests, len(waiting)) {
		senders.Go(func() error {
			for inputs := queue.next(); len(inputs) > 0; inputs = queue.next() {
				if err := m.embed(ctx, inputs); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return results, senders.Wait()
}

// Dimensions sends Probe, and returns the length of its vector.
func (c *Client) Dimensions(ctx context.Context, modelName string) (int, error) {
	vectors, err := c.model(modelName).send(ctx, []string{Probe})
	if refused, ok := errors.AsType[*refusal](err); ok {
		return 0, c.refusesEverything(modelName, refused)
	}
	if err != nil {
		return 0, err
	}
	if isZero(vectors[0]) {
		return 0, c.badReply("a vector of zeros")
	}
	return len(vectors[0]), nil
}

func (c *Client) model(name string) *model {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.models[name] == nil {
		c.models[name] = &model{client: c, name: name}
	}
	return c.models[name]
}
