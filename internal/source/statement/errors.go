package statement

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/trinodb/trino-go-client/trino"

	"trino2es/internal/fault"
)

// Error is a failure that Trino itself reported.
type Error struct{ *trino.ErrTrino }

func (e Error) Error() string {
	return fmt.Sprintf("Trino failed the query (%s): %s", e.ErrorName, e.Message)
}

// Failed reports whether Trino itself failed a query.
func Failed(err error) bool {
	_, ok := errors.AsType[Error](err)
	return ok
}

// FailedWith reports whether Trino failed a query with an error of one of some names.
func FailedWith(err error, names ...string) bool {
	failure, ok := errors.AsType[Error](err)
	return ok && slices.Contains(names, failure.ErrorName)
}

// IsBusy reports whether Trino turned a query away for now, which says nothing about the query.
func IsBusy(err error) bool {
	return FailedWith(err, "QUERY_QUEUE_FULL", "SERVER_STARTING_UP", "SERVER_SHUTTING_DOWN", "NO_NODES_AVAILABLE")
}

// Refused reports whether Trino tried a query, and failed it.
func Refused(err error) bool { return Failed(err) && !IsBusy(err) }

// IsOutOfMemory reports whether a query failed for want of memory in Trino.
func IsOutOfMemory(err error) bool {
	return FailedWith(err, "EXCEEDED_LOCAL_MEMORY_LIMIT", "EXCEEDED_GLOBAL_MEMORY_LIMIT")
}

// failure prefers the reason for a cancellation to the error that it caused.
func (c *Client) failure(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return c.classify(err)
}

// classify is the one place that decides which of Trino's failures are worth another attempt.
func (c *Client) classify(err error) error {
	if reported, ok := errors.AsType[*trino.ErrTrino](err); ok {
		return classifyReported(Error{reported})
	}
	server := "Trino at " + c.config.Address
	if refusal, ok := errors.AsType[*trino.ErrQueryFailed](err); ok {
		switch status := refusal.StatusCode; {
		// The reply's body is left out: a gateway may echo the credentials in it.
		case status == http.StatusUnauthorized || status == http.StatusForbidden:
			return fault.Permanentf("%s refused the credentials (HTTP %d); check the user and its password or token", server, status)
		case status == http.StatusNotAcceptable:
			return fault.Permanentf("%s refused the request (HTTP 406), as it does when a proxy adds X-Forwarded headers; "+
				"set http-server.process-forwarded=true on the coordinator", server)
		case status == http.StatusBadRequest:
			return fault.Permanentf("%s refused the request: %w", server, refusal.Reason)
		case status >= http.StatusMultipleChoices:
			return fmt.Errorf("%s answered HTTP %d %s; check that it is up", server, status, http.StatusText(status))
		}
	}
	return fault.Network(err, server, "TRINO_URL")
}

func classifyReported(failure Error) error {
	switch {
	case FailedWith(failure, "ABANDONED_QUERY", "ADMINISTRATIVELY_KILLED", "ADMINISTRATIVELY_PREEMPTED", "USER_CANCELED"):
		return failure // typed USER_ERROR, though nothing is wrong with the query
	case IsOutOfMemory(failure):
		return fault.Permanentf("%w; make pages smaller with page_by and page_rows, or with a higher max_scans", failure)
	case FailedWith(failure, "EXCEEDED_SCAN_LIMIT", "EXCEEDED_CPU_LIMIT"): // each attempt would use up the quota again
		return fault.Permanentf("%w; raise that limit for the job's user, or make each query read less with page_by and page_rows", failure)
	case failure.ErrorType == "USER_ERROR":
		return fault.Permanentf("%w", failure)
	}
	return failure
}
