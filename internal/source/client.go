// Package source reads a job's query from Trino: its columns, its fingerprints and its rows.
// All SQL is built here.
package source

import (
	"cmp"
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/trinodb/trino-go-client/trino"

	"trino2es/internal/fault"
	"trino2es/internal/job"
	"trino2es/internal/sqltype"
)

// Client runs statements for one job.
type Client struct {
	address   string
	connector *trino.Connector
	transport *http.Transport
	// authorized is transport, with the token of single sign-on if there is one.
	authorized http.RoundTripper
	job        job.Job
	// statement is the job's query, and condition its deleted_when.
	statement, condition string
	zone                 *time.Location
	// user and catalog are the session's.
	user, catalog string
	// inline are the functions that a query may have to declare.
	inline []inlineFunction
}

// NewClient prepares a connection for a job. It does not contact the server.
func NewClient(conn Connection, j job.Job) (*Client, error) {
	statement, err := j.Statement()
	if err != nil {
		return nil, err
	}
	condition, err := j.DeleteCondition()
	if err != nil {
		return nil, err
	}
	zone, err := sqltype.LoadZone(j.TimeZone)
	if err != nil {
		return nil, job.Mistakef("time_zone", "%v", err)
	}
	server, err := url.Parse(conn.URL)
	if err != nil {
		return nil, fault.Permanentf("the address of Trino is not a URL: %w", err)
	}
	server.User = url.User(conn.User)
	if conn.Password != "" {
		server.User = url.UserPassword(conn.User, conn.Password)
	}

	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.TLSClientConfig = conn.TLS.Clone() // a transport writes to it
	// Compressing results costs both ends more than it saves on a data centre's network.
	transport.DisableCompression = true
	// Trino answers every poll within seconds, however slow the query.
	transport.ResponseHeaderTimeout = time.Minute
	var authorized http.RoundTripper = transport
	if conn.OAuth.TokenURL != "" {
		// The driver can get tokens too, but would ask for a new one in every step of every run.
		authorized = conn.OAuth.Authorize(transport)
	}

	catalog := cmp.Or(j.Catalog, conn.Catalog)
	connector, err := trino.NewConnector(&trino.Config{
		ServerURI:         server.String(),
		Source:            "trino2es",
		Catalog:           catalog,
		Schema:            cmp.Or(j.Schema, conn.Schema),
		SessionProperties: conn.Session,
		AccessToken:       conn.Token,
		Roles:             conn.Roles,
		ExtraCredentials:  conn.ExtraCredentials,
		ClientTags:        conn.ClientTags,
		TimeZone:          zone.String(),
		ClientInfo:        url.PathEscape(j.Name),
		HTTPClient:        &http.Client{Transport: watchedTransport{authorized}},
		// The job's query_timeout and the activity's retries take the place of the driver's own.
		QueryTimeout:            new(365 * 24 * time.Hour),
		RequestRetryMaxAttempts: new(4),
	})
	if err != nil {
		return nil, fault.Permanentf("the connection to Trino at %s cannot be used: %w", conn.URL, err)
	}
	return &Client{conn.URL, connector, transport, authorized, j, statement, condition, zone, conn.User, catalog, nil}, nil
}

// Close frees the client's connections.
func (c *Client) Close() { c.transport.CloseIdleConnections() }

// query calls each for every row, with a slice that it reuses. It returns nil only if Trino said
// that the result is whole, and it never leaves the query running.
func (c *Client) query(ctx context.Context, sql string, each func([]any) error) error {
	return c.watchQuery(ctx, sql, &watch{}, each)
}

func (c *Client) watchQuery(ctx context.Context, sql string, w *watch, each func([]any) error) error {
	declared := c.declare(sql)
	if declared == sql || !strings.HasPrefix(sql, "SELECT") {
		return c.send(ctx, sql, w, each)
	}
	err := c.send(ctx, declared, w, each)
	// Trino 434 refuses lambdas in inline functions, before it reads any row.
	if failedWith(err, "INVALID_ARGUMENTS") && strings.Contains(err.Error(), "declared DETERMINISTIC") {
		return c.send(ctx, c.expand(sql), w, each)
	}
	return err
}

func (c *Client) send(ctx context.Context, sql string, w *watch, each func([]any) error) error {
	ctx, cancel := context.WithCancelCause(context.WithValue(ctx, watchKey{}, w))
	defer cancel(nil)
	defer w.cancelUnfinished(ctx, c.authorized)

	timeout := c.job.Limits().QueryTimeout
	hung := time.AfterFunc(timeout, func() {
		cancel(fault.Permanentf("the query timed out: Trino gave no row for %s; see what it waits for in Trino's UI, or raise query_timeout", timeout))
	})
	defer hung.Stop()
	failed := func(err error) error {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		return c.classify(err)
	}

	conn, err := c.connector.Connect(ctx)
	if err != nil {
		return failed(err)
	}
	defer conn.Close()
	statement, err := conn.(driver.ConnPrepareContext).PrepareContext(ctx, sql)
	if err != nil {
		return failed(err)
	}
	// Cancelling first keeps Close from waiting for a page that nobody will read.
	defer func() { cancel(nil); _ = statement.Close() }()
	rows, err := statement.(driver.StmtQueryContext).QueryContext(ctx, nil)
	if err != nil {
		return failed(err)
	}

	// The driver is used without database/sql, whose Scan would copy every value again.
	fetched := make([]driver.Value, len(rows.Columns()))
	values := make([]any, len(fetched))
	for {
		switch err := rows.Next(fetched); {
		case err == io.EOF && w.finished.Load() && ctx.Err() == nil: //nolint:errorlint // a wrapped EOF is a cut-off reply
			return nil
		case err != nil:
			return failed(err)
		}
		hung.Stop()
		for i, value := range fetched {
			values[i] = value
		}
		if err := each(values); err != nil {
			return err
		}
		hung.Reset(timeout)
	}
}

// queryError is a failure that Trino itself reported.
type queryError struct{ *trino.ErrTrino }

func (e queryError) Error() string {
	return fmt.Sprintf("Trino failed the query (%s): %s", e.ErrorName, e.Message)
}

// IsOutOfMemory reports whether a query failed for want of memory in Trino.
func IsOutOfMemory(err error) bool {
	return failedWith(err, "EXCEEDED_LOCAL_MEMORY_LIMIT", "EXCEEDED_GLOBAL_MEMORY_LIMIT")
}

func failedWith(err error, names ...string) bool {
	failure, ok := errors.AsType[queryError](err)
	return ok && slices.Contains(names, failure.ErrorName)
}

// classify is the one place that decides which of Trino's failures are worth another attempt.
func (c *Client) classify(err error) error {
	if reported, ok := errors.AsType[*trino.ErrTrino](err); ok {
		failure := queryError{reported}
		switch failure.ErrorName {
		case "ABANDONED_QUERY", "ADMINISTRATIVELY_KILLED", "ADMINISTRATIVELY_PREEMPTED", "USER_CANCELED":
			return failure // typed USER_ERROR, though nothing is wrong with the query
		}
		switch {
		case IsOutOfMemory(failure):
			return fault.Permanentf("%w; make pages smaller with page_by, or with a higher max_scans", failure)
		case failedWith(failure, "EXCEEDED_SCAN_LIMIT", "EXCEEDED_CPU_LIMIT"): // each attempt would use up the quota again
			return fault.Permanentf("%w; raise that limit for the job's user, or make each query read less with page_by", failure)
		case failure.ErrorType == "USER_ERROR":
			return fault.Permanentf("%w", failure)
		}
		return failure
	}
	server := "Trino at " + c.address
	if failure, ok := errors.AsType[*trino.ErrQueryFailed](err); ok {
		switch status := failure.StatusCode; {
		// The reply's body is left out: a gateway may echo the credentials in it.
		case status == http.StatusUnauthorized || status == http.StatusForbidden:
			return fault.Permanentf("%s refused the credentials (HTTP %d); check the user and its password or token", server, status)
		case status == http.StatusBadRequest:
			return fault.Permanentf("%s refused the request: %w", server, failure.Reason)
		case status >= http.StatusMultipleChoices:
			return fmt.Errorf("%s answered HTTP %d %s; check that it is up", server, status, http.StatusText(status))
		}
	}
	return fault.Network(err, server, "TRINO_URL")
}
