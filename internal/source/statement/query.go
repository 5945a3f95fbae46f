package statement

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/trinodb/trino-go-client/trino"
)

const (
	cancelTimeout = 5 * time.Second
	// maxRefusalBytes is how much of a refusal's body is kept for its message.
	maxRefusalBytes = 8 << 10
	// usualKeepAlive is well within the five minutes after which Trino abandons a query that nobody asks about.
	usualKeepAlive = 30 * time.Second
)

// query is a statement that Trino has accepted.
type query struct {
	id        string
	submitted *http.Request
	transport http.RoundTripper
}

// follow sends the query's pages, from p on, until the last. If it cannot get that far, it cancels the query.
func (q *query) follow(ctx context.Context, p *page, pages chan<- *page, keepAlive time.Duration) (err error) {
	address := ""
	// Only the last total counts: while a query runs, Trino also counts some rows that its stages pass on.
	last := p
	defer func() { count(ctx, last) }()
	for {
		last = p
		if p.Error != nil {
			return p.Error
		}
		next := p.NextURI
		for waiting := true; waiting; {
			select {
			case pages <- p:
				waiting = false
			case <-ctx.Done(): // fetch fails at once
				waiting = false
			case <-time.After(keepAlive):
				if address != "" && next != "" {
					q.remind(ctx, address)
				}
			}
		}
		if next == "" {
			return nil
		}
		if p, err = q.fetch(ctx, next); err != nil {
			q.cancel(ctx, next)
			return err
		}
		address = next
	}
}

// remind keeps a query alive while its rows are handled slowly, by asking again for the last page. Trino takes that
// as a sign of life; it has a request for just that only since 475. If this fails, the next fetch says why.
func (q *query) remind(ctx context.Context, lastPage string) {
	ctx, stop := context.WithTimeout(ctx, usualKeepAlive)
	defer stop()
	if response, err := q.send(ctx, http.MethodGet, lastPage); err == nil {
		_, _ = io.Copy(io.Discard, response.Body)
		_ = response.Body.Close()
	}
}

// fetch gets a page. Trino gives the same page again until the next one is asked for, so a retry loses no rows.
func (q *query) fetch(ctx context.Context, address string) (*page, error) {
	retries := newBackoff()
	for {
		p, header, err := q.fetchOnce(ctx, address)
		if err == nil || !isTransient(err) || !retries.wait(ctx, err, header) {
			return p, err
		}
	}
}

// fetchOnce also returns the header of a refusal, which may say when to try again.
func (q *query) fetchOnce(ctx context.Context, address string) (*page, http.Header, error) {
	response, err := q.send(ctx, http.MethodGet, address)
	if err != nil {
		return nil, nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		body, _ := io.ReadAll(io.LimitReader(response.Body, maxRefusalBytes))
		return nil, response.Header, &trino.ErrQueryFailed{StatusCode: response.StatusCode, Reason: errors.New(string(body))}
	}
	p, err := readPage(response.Body)
	return p, nil, err
}

// cancel ends the query on the server. If that fails, Trino abandons the query within minutes.
func (q *query) cancel(ctx context.Context, nextPage string) {
	ctx, stop := context.WithTimeout(context.WithoutCancel(ctx), cancelTimeout)
	defer stop()
	// Gateways route the address of a page best, but it may be the very thing that cannot be reached.
	for _, address := range []string{nextPage, detailsURL(q.submitted, q.id)} {
		response, err := q.send(ctx, http.MethodDelete, address)
		if err != nil {
			continue
		}
		_ = response.Body.Close()
		if redirected := response.StatusCode/100 == 3; !redirected {
			return
		}
	}
}

// send makes a request with the query's credentials. It follows no redirect.
func (q *query) send(ctx context.Context, method, address string) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, address, nil)
	if err != nil {
		return nil, err
	}
	if q.submitted.URL.Scheme == "https" && request.URL.Scheme != "https" {
		return nil, fmt.Errorf("its next page is at %s, which does not use https, so the credentials were not sent there; "+
			"a coordinator behind a proxy that ends TLS needs http-server.process-forwarded=true", request.URL.Redacted())
	}
	request.Header = q.submitted.Header.Clone()
	request.Header.Del("Content-Type")
	request.Header.Del("X-Trino-Extra-Credential") // Trino reads these secrets only with the statement
	return q.transport.RoundTrip(request)
}

// detailsURL is the address of a query itself, at the server to which it was submitted.
func detailsURL(submitted *http.Request, queryID string) string {
	return submitted.URL.Scheme + "://" + submitted.URL.Host + "/v1/query/" + url.PathEscape(queryID)
}
