package statement

import (
	"context"
	"errors"
	"io"
	"math"
	"net"
	"net/http"
	"strconv"
	"syscall"
	"time"

	"github.com/trinodb/trino-go-client/trino"
)

// One request is tried only a few times. Longer outages are left to the retries of the step that made it.
const (
	maxAttempts  = 4
	maxRetryTime = 2 * time.Minute
	firstPause   = 100 * time.Millisecond
)

// isTransient reports whether a request for a page may succeed if it is sent again at once.
func isTransient(err error) bool {
	switch statusOf(err) {
	case http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return true
	}
	if failed, ok := errors.AsType[*net.OpError](err); ok && failed.Op == "dial" {
		return true
	}
	if failed, ok := errors.AsType[net.Error](err); ok && failed.Timeout() {
		return true
	}
	return errors.Is(err, syscall.ECONNRESET) || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
}

// statusOf returns the HTTP status of a refusal, or zero for any other error.
func statusOf(err error) int {
	if refusal, ok := errors.AsType[*trino.ErrQueryFailed](err); ok {
		return refusal.StatusCode
	}
	return 0
}

// backoff paces the attempts at one request.
type backoff struct {
	attempts int
	pause    time.Duration
	deadline time.Time
}

func newBackoff() *backoff {
	return &backoff{pause: firstPause, deadline: time.Now().Add(maxRetryTime)}
}

// wait pauses after a failed attempt, and reports whether to make another.
func (b *backoff) wait(ctx context.Context, failure error, header http.Header) bool {
	b.attempts++
	left := time.Until(b.deadline)
	if b.attempts >= maxAttempts || left <= 0 {
		return false
	}
	pause := b.pause
	b.pause = time.Duration(float64(b.pause) * math.Phi)
	if asked, ok := retryAfter(statusOf(failure), header); ok {
		pause = asked
	}
	select {
	case <-time.After(min(pause, left)):
		return true
	case <-ctx.Done():
		return false
	}
}

// retryAfter returns the pause that a busy server asks for, in seconds or as a date.
func retryAfter(status int, header http.Header) (time.Duration, bool) {
	if status != http.StatusTooManyRequests && status != http.StatusServiceUnavailable {
		return 0, false
	}
	value := header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(value, 10, 32); err == nil {
		return time.Duration(seconds) * time.Second, true
	}
	date, err := http.ParseTime(value)
	return time.Until(date), err == nil
}
