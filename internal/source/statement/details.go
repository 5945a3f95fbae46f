package statement

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
)

const (
	// DetailsAttempts is how often a statement is run for its details. A busy Trino soon forgets a finished query.
	DetailsAttempts = 3
	maxDetailsBytes = 64 << 20
)

var (
	// ErrNoDetails means that Trino ran a statement, but its details cannot be had.
	ErrNoDetails = errors.New("Trino does not give a query's details at /v1/query")
	// ErrForgotten is an ErrNoDetails that running the statement again may cure.
	ErrForgotten = fmt.Errorf("%w: it had forgotten the query", ErrNoDetails)
)

// Inspect runs a statement that reads no row, and hands Trino's details of it to read. read returns ErrForgotten
// if they lack what it looks for.
func (c *Client) Inspect(ctx context.Context, sql string, read func(details []byte) error) (err error) {
	for range DetailsAttempts {
		err = c.inspectOnce(ctx, sql, read)
		if !errors.Is(err, ErrForgotten) {
			break
		}
	}
	return err
}

func (c *Client) inspectOnce(ctx context.Context, sql string, read func(details []byte) error) error {
	result, err := c.Run(ctx, Statement{SQL: sql}, Values(Discard))
	if err != nil {
		return err
	}
	details, err := c.Details(ctx, result)
	if err != nil {
		return err
	}
	return read(details)
}

// Details returns Trino's account of a statement that has finished.
func (c *Client) Details(ctx context.Context, result Result) ([]byte, error) {
	return c.fetchDetails(ctx, result, "")
}

// BriefDetails is Details without the plan, which takes Trino most of the time.
func (c *Client) BriefDetails(ctx context.Context, result Result) ([]byte, error) {
	return c.fetchDetails(ctx, result, "?pruned=true")
}

// fetchDetails asks where the query was submitted, with the same credentials.
func (c *Client) fetchDetails(ctx context.Context, result Result, parameters string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, c.config.Timeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, detailsURL(result.submitted, result.queryID)+parameters, nil)
	if err != nil {
		return nil, err
	}
	request.Header = result.submitted.Header.Clone()
	response, err := c.config.Transport.RoundTrip(request)
	if err != nil {
		return nil, c.classify(err)
	}
	defer response.Body.Close()
	switch response.StatusCode {
	case http.StatusOK:
		return io.ReadAll(io.LimitReader(response.Body, maxDetailsBytes))
	case http.StatusGone:
		return nil, ErrForgotten
	}
	return nil, fmt.Errorf("%w: it answered HTTP %d", ErrNoDetails, response.StatusCode)
}
