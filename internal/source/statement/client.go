// Package statement runs SQL statements in Trino, and reads their rows.
//
// The driver, trino-go-client, submits a statement: it checks the settings and sends the credentials and the session.
// This package then follows the statement's pages, by https://trino.io/docs/current/develop/client-protocol.html.
// Reading them through the driver takes nearly twice the processor time. The driver also takes a reply with no next
// page for the end of the result, and may leave a cancelled query running.
package statement

import (
	"cmp"
	"context"
	"net/http"
	"sync"
	"time"

	"github.com/trinodb/trino-go-client/trino"

	"trino2es/internal/fault"
	"trino2es/internal/sqltype"
)

// Config says how to reach Trino.
type Config struct {
	// Address holds no credentials, so errors may quote it.
	Address string
	// Driver has the credentials and the session. Its HTTP client, timeout and retries are set here.
	Driver    trino.Config
	Transport http.RoundTripper
	// Timeout is how long Trino may take to give the next row.
	Timeout time.Duration
	// KeepAlive is how long Trino may hear nothing while rows are being handled. Zero is 30 seconds.
	KeepAlive time.Duration
}

// Client runs statements. It is safe for concurrent use.
type Client struct{ config Config }

// NewClient checks the settings. It does not contact the server.
func NewClient(config Config) (*Client, error) {
	c := &Client{config}
	if _, err := c.connector(config.Transport); err != nil {
		return nil, fault.Permanentf("the connection to Trino at %s cannot be used: %w", config.Address, err)
	}
	return c, nil
}

// Statement is SQL to run.
type Statement struct {
	SQL string
	// Session, if set, has further session properties, as name=value with commas between them.
	Session string
}

// Result describes a statement that has finished.
type Result struct {
	Columns []Column
	queryID string
	// submitted is the request that started the query.
	submitted *http.Request
}

// Run calls each for every row, which must read all the row's values. It returns each's error as it is.
// It succeeds only if Trino said that the result is complete, and it never leaves the query running.
func (c *Client) Run(ctx context.Context, s Statement, each func(*Row) error) (Result, error) {
	release, err := takeSlot(ctx) // the wait is not Trino's, so it comes before the timeout
	if err != nil {
		return Result{}, err
	}
	defer release()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	timeout := time.AfterFunc(c.config.Timeout, func() {
		cancel(fault.Permanentf("the query timed out: Trino gave no row for %s; "+
			"see what it waits for in Trino's UI, or raise query_timeout", c.config.Timeout))
	})
	defer timeout.Stop()

	q, first, err := c.submit(ctx, s)
	if err != nil {
		return Result{}, c.failure(ctx, err)
	}

	// Pages are fetched ahead, so that Trino does not wait while rows are handled.
	pages := make(chan *page, 1)
	var fetchErr error
	var fetching sync.WaitGroup
	fetching.Go(func() {
		defer close(pages)
		fetchErr = q.follow(ctx, first, pages, cmp.Or(c.config.KeepAlive, usualKeepAlive))
	})
	defer func() {
		cancel(nil)
		fetching.Wait()
	}()

	result := Result{queryID: q.id, submitted: q.submitted}
	var row Row
	for p := range pages {
		if ctx.Err() != nil {
			break
		}
		result.Columns = p.Columns
		if p.hasRows() {
			timeout.Stop() // the time that each takes is not Trino's
			if err := row.readPage(p.rows(), p.Columns, each); err != nil {
				return Result{}, err
			}
			timeout.Reset(c.config.Timeout)
		}
		p.release()
	}
	if ctx.Err() != nil {
		return Result{}, context.Cause(ctx)
	}
	if fetchErr != nil {
		return Result{}, c.classify(fetchErr)
	}
	return result, nil
}

// Query runs some SQL, and calls each with the values of every row.
func (c *Client) Query(ctx context.Context, sql string, each func(values []any) error) error {
	_, err := c.Run(ctx, Statement{SQL: sql}, Values(each))
	return err
}

// Values reads the rows of one statement by the types that Trino gives for its columns, into a slice that it reuses.
func Values(each func(values []any) error) func(*Row) error {
	var types []sqltype.Type
	var values []any
	return func(row *Row) (err error) {
		if types == nil {
			if types, err = typesOf(row.columns); err != nil {
				return err
			}
			values = make([]any, len(types))
		}
		for i := range types {
			values[i] = row.Value(&types[i])
		}
		if err := row.End(); err != nil {
			return err
		}
		return each(values)
	}
}

// Discard is for a statement whose rows do not matter.
func Discard([]any) error { return nil }
