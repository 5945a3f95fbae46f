// Package source reads a job's query from Trino: its columns, its fingerprints and its rows.
// All SQL is built here, or in the package for a kind of table. Package statement runs it.
package source

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/trinodb/trino-go-client/trino"

	"trino2es/internal/fault"
	"trino2es/internal/job"
	"trino2es/internal/source/statement"
	"trino2es/internal/sqltype"
)

// Client runs statements for one job.
type Client struct {
	trino     *statement.Client
	transport *http.Transport
	job       job.Job
	// sql is the job's query, and condition its deleted_when.
	sql, condition string
	// expectations are the job's expect.
	expectations []string
	zone         *time.Location
	// user and catalog are the session's.
	user, catalog string
	// session has further properties for the statements that may read the job's query.
	session string
	// inline are the functions that a query may have to declare.
	inline []inlineFunction
	// queries has what may have read the job's query, and directReads what read its tables to find changed rows.
	queries, directReads statementLog
	// Proofs may be nil.
	Proofs *Proofs
}

// NewClient prepares a connection for a job. It does not contact the server.
func NewClient(conn Connection, j job.Job) (*Client, error) {
	sql, err := j.Statement()
	if err != nil {
		return nil, err
	}
	condition, err := j.DeleteCondition()
	if err != nil {
		return nil, err
	}
	expectations, err := j.Expectations()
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

	transport := conn.newTransport()
	// Compressing results costs both ends more than it saves on a data centre's network.
	transport.DisableCompression = true
	// Trino answers every poll within seconds, however slow the query.
	transport.ResponseHeaderTimeout = time.Minute

	catalog := cmp.Or(j.Catalog, conn.Catalog)
	client, err := statement.NewClient(statement.Config{
		Address:   conn.URL,
		Transport: conn.authorize(transport),
		Timeout:   j.Limits().QueryTimeout,
		Driver: trino.Config{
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
		},
	})
	if err != nil {
		return nil, err
	}
	return &Client{
		trino: client, transport: transport, job: j, zone: zone, user: conn.User, catalog: catalog,
		sql: sql, condition: condition, expectations: expectations,
	}, nil
}

// Close frees the client's connections.
func (c *Client) Close() { c.transport.CloseIdleConnections() }

// IsOutOfMemory reports whether a query failed for want of memory in Trino.
func IsOutOfMemory(err error) bool { return statement.IsOutOfMemory(err) }

// IsBusy reports whether Trino turned a query away for now, as a full queue does.
func IsBusy(err error) bool { return statement.IsBusy(err) }

// query calls each with the values of every row, in a slice that it reuses.
func (c *Client) query(ctx context.Context, sql string, each func([]any) error) error {
	return c.run(ctx, sql, statement.Values(each))
}

// hasRows reports whether some SQL gives any row.
func (c *Client) hasRows(ctx context.Context, sql string) (found bool, err error) {
	err = c.query(ctx, sql+" LIMIT 1", func([]any) error {
		found = true
		return nil
	})
	return found, err
}

// run runs some SQL that may read the job's query.
func (c *Client) run(ctx context.Context, sql string, each func(*statement.Row) error) error {
	result, err := c.runDeclared(ctx, sql, c.session, each)
	c.queries.add(result, err)
	return err
}

// runDeclared runs some SQL with the inline functions that it calls.
func (c *Client) runDeclared(ctx context.Context, sql, session string, each func(*statement.Row) error) (statement.Result, error) {
	declared := sql
	if strings.HasPrefix(sql, "SELECT") {
		declared = c.declare(sql)
	}
	result, err := c.trino.Run(ctx, statement.Statement{SQL: declared, Session: session}, each)
	// Trino 434 refuses lambdas in inline functions, before it reads any row.
	refusesLambdas := statement.FailedWith(err, "INVALID_ARGUMENTS") && strings.Contains(err.Error(), "declared DETERMINISTIC")
	if refusesLambdas && declared != sql {
		return c.trino.Run(ctx, statement.Statement{SQL: c.expand(sql), Session: session}, each)
	}
	return result, err
}
