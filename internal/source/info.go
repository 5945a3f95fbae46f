package source

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
)

const (
	// infoAttempts is how often a statement is run for its details. A busy Trino soon forgets a finished query.
	infoAttempts = 3
	maxInfoBytes = 64 << 20
)

var (
	// errNoInfo means that Trino ran a statement, but its details cannot be had.
	errNoInfo    = errors.New("Trino does not give a query's details at /v1/query")
	errForgotten = fmt.Errorf("%w: it had forgotten the query", errNoInfo)
)

// inspect runs a statement that reads no row, and hands Trino's details of it to read. read returns errForgotten
// if they lack what it looks for.
func (c *Client) inspect(ctx context.Context, statement string, read func(details []byte) error) (err error) {
	for range infoAttempts {
		var w watch
		if err := c.watchQuery(ctx, statement, &w, func([]any) error { return nil }); err != nil {
			return err
		}
		var details []byte
		if details, err = c.fetchInfo(ctx, &w); err == nil {
			err = read(details)
		}
		if !errors.Is(err, errForgotten) {
			break
		}
	}
	return err
}

// fetchInfo asks for a finished query's details where the query was sent, with the same credentials.
func (c *Client) fetchInfo(ctx context.Context, w *watch) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, c.job.Limits().QueryTimeout)
	defer cancel()
	start := w.start.Load()
	address := *start.URL
	address.Path = strings.TrimSuffix(address.Path, "statement") + "query/" + w.lastReply.Load().ID
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return nil, err
	}
	request.Header = start.Header.Clone()
	response, err := c.authorized.RoundTrip(request)
	if err != nil {
		return nil, c.classify(err)
	}
	defer response.Body.Close()
	switch response.StatusCode {
	case http.StatusOK:
		return io.ReadAll(io.LimitReader(response.Body, maxInfoBytes))
	case http.StatusGone:
		return nil, errForgotten
	}
	return nil, fmt.Errorf("%w: it answered HTTP %d", errNoInfo, response.StatusCode)
}
