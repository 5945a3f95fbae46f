package embed

import (
	"cmp"
	"context"
	"encoding/json/v2"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"trino2es/internal/fault"
)

// tooLong matches how servers say that a text has too many tokens: OpenAI, vLLM and Ollama first, then llama.cpp,
// Text Embeddings Inference and Infinity.
var tooLong = regexp.MustCompile(`(?i)context length|maximum input length` +
	`|too large to process|context size|must have less than|should have at most \d+ characters`)

// refusal is an answer that may be due to a request's size, or to one of its texts.
type refusal struct {
	status  int
	tooLong bool
	// message is the server's own. Servers echo their input, so it is shown only for Probe.
	message string
}

func (r *refusal) Error() string { return fmt.Sprintf("HTTP %d", r.status) }

// reason is for a text that was refused alone.
func (r *refusal) reason(text string) string {
	if r.tooLong || r.status == http.StatusRequestEntityTooLarge || r.status == http.StatusTooManyRequests {
		return fmt.Sprintf("the embeddings server refuses a text of %d characters as too long (%v); set chunks, or a smaller chunks.size",
			utf8.RuneCountInString(text), r)
	}
	return fmt.Sprintf("the embeddings server refuses the text (%v), though it takes others; its log may say why", r)
}

// transient is a failure that is worth another request, for as long as patience.
type transient struct {
	error
	patience, retryAfter time.Duration
}

// classify is the one place that decides what an answer other than 200 means.
func (c *Client) classify(model string, response *http.Response, body []byte) error {
	status := response.StatusCode
	message := messageOf(body)
	refused := &refusal{status: status, tooLong: tooLong.MatchString(message), message: message}
	busy := status == http.StatusTooManyRequests
	switch {
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		return fault.Permanentf("%s refused the credentials for the model %q (HTTP %d); check EMBEDDINGS_API_KEY, "+
			"or the connection's api_key", c.server, model, status)
	case status == http.StatusPaymentRequired || (busy && strings.Contains(message, "exceeded your current quota")):
		return fault.Permanentf("%s says that the account's quota is used up (HTTP %d); raise it", c.server, status)
	case status == http.StatusBadRequest || status == http.StatusRequestEntityTooLarge || status == http.StatusUnprocessableEntity:
		return refused
	// llama.cpp and Ollama fail for a long text, and OpenAI is busy for ever for more tokens than a minute allows.
	case status == http.StatusInternalServerError && refused.tooLong, busy && strings.HasPrefix(message, "Request too large"):
		return refused
	case busy:
		err := fmt.Errorf("%s is overloaded (HTTP 429); raise its rate limit, or lower EMBEDDINGS_MAX_REQUESTS", c.server)
		return &transient{err, busyPatience, retryAfter(response.Header)}
	// Text Embeddings Inference answers 424 when its model fails.
	case status >= http.StatusInternalServerError || status == http.StatusFailedDependency || status == http.StatusRequestTimeout:
		err := fmt.Errorf("%s failed (HTTP %d); check its health", c.server, status)
		if after := retryAfter(response.Header); after > 0 {
			return &transient{err, busyPatience, after}
		}
		return &transient{error: err, patience: failingPatience}
	}
	return fault.Permanentf("%s/embeddings answers HTTP %d for the model %q; check the model's name, and EMBEDDINGS_URL, "+
		"which often ends in /v1", c.server, status, model)
}

// unanswered explains a request that got no whole answer. A connection may have been closed just as it was reused.
func (c *Client) unanswered(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	explained := fault.Network(err, c.server, "EMBEDDINGS_URL")
	if fault.IsPermanent(explained) || errors.Is(err, context.DeadlineExceeded) {
		return explained
	}
	return &transient{error: explained, patience: failingPatience}
}

// refusesEverything is the error for a refusal of Probe.
func (c *Client) refusesEverything(model string, r *refusal) error {
	said := r.message
	if c.conn.APIKey != "" {
		said = strings.ReplaceAll(said, c.conn.APIKey, "[key]")
	}
	return fault.Permanentf("%s refuses even one word for the model %q (%v %.200q); check the model's name, and that it makes embeddings",
		c.server, model, r, said)
}

func (c *Client) badReply(what string) error {
	return fault.Permanentf("%s answered with %s; check the server and its model", c.server, what)
}

// messageOf finds the message in each server's form of error. A gateway's page has none.
func messageOf(body []byte) string {
	var value any
	_ = json.Unmarshal(body, &value) // the status alone will do
	return messageIn(value)
}

func messageIn(value any) string {
	switch v := value.(type) {
	case string:
		return v
	case []any:
		if len(v) > 0 {
			return messageIn(v[0])
		}
	case map[string]any:
		return cmp.Or(messageIn(v["error"]), messageIn(v["message"]), messageIn(v["detail"]), messageIn(v["msg"]))
	}
	return ""
}

// retryAfter reads seconds or a date. It is zero or less if the server names no time to come.
func retryAfter(header http.Header) time.Duration {
	value := header.Get("Retry-After")
	if seconds, err := strconv.ParseFloat(value, 64); err == nil && seconds > 0 {
		return time.Duration(min(seconds, time.Hour.Seconds()) * float64(time.Second))
	}
	if date, err := http.ParseTime(value); err == nil {
		return min(time.Until(date), time.Hour)
	}
	return 0
}
