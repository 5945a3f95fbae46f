package statement

import (
	"context"
	"database/sql/driver"
	"errors"
	"net/http"
	"time"

	"github.com/trinodb/trino-go-client/trino"
)

// errAccepted stops the driver once Trino has accepted a statement. It has no call that only submits one.
var errAccepted = errors.New("Trino accepted the statement")

// submit has the driver send a statement, and returns the query that Trino has started with its first page.
func (c *Client) submit(ctx context.Context, s Statement) (*query, *page, error) {
	sent := &submission{transport: c.config.Transport, session: s.Session}
	connector, err := c.connector(sent)
	if err != nil {
		return nil, nil, err
	}
	conn, err := connector.Connect(ctx)
	if err != nil {
		return nil, nil, err
	}
	defer conn.Close()
	prepared, err := conn.(driver.ConnPrepareContext).PrepareContext(ctx, s.SQL)
	if err != nil {
		return nil, nil, err
	}
	defer prepared.Close()

	_, err = prepared.(driver.StmtQueryContext).QueryContext(ctx, nil)
	if sent.firstPage == nil {
		return nil, nil, err
	}
	return &query{id: sent.firstPage.ID, submitted: sent.request, transport: c.config.Transport}, sent.firstPage, nil
}

func (c *Client) connector(transport http.RoundTripper) (*trino.Connector, error) {
	config := c.config.Driver
	config.HTTPClient = &http.Client{Transport: transport}
	config.QueryTimeout = new(365 * 24 * time.Hour) // Config.Timeout takes its place
	config.RequestRetryMaxAttempts = new(maxAttempts)
	config.RequestRetryTimeout = new(maxRetryTime)
	return trino.NewConnector(&config)
}

// submission is the driver's transport for one statement. It keeps the request that Trino accepts, and the reply.
// A refusal goes back to the driver, which tries again or reports it.
type submission struct {
	transport http.RoundTripper
	session   string

	request   *http.Request
	firstPage *page
}

func (s *submission) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	// The driver always asks for spooled results, whose addresses expire. Without this header Trino sends the rows
	// itself, as fast as they are read.
	request.Header.Del("X-Trino-Query-Data-Encoding")
	if s.session != "" {
		request.Header.Add("X-Trino-Session", s.session)
	}
	response, err := s.transport.RoundTrip(request)
	if err != nil || response.StatusCode != http.StatusOK {
		return response, err
	}
	defer response.Body.Close()
	s.request = request
	s.firstPage, err = readPage(response.Body)
	if err != nil {
		return nil, err
	}
	return nil, errAccepted
}
