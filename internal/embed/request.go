package embed

import (
	"bytes"
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"time"

	"trino2es/internal/fault"
)

const (
	// requestTimeout is long enough for a large model on a processor.
	requestTimeout = 4 * time.Minute
	// busyPatience outlasts a limit that is counted by the minute.
	busyPatience = 2 * time.Minute
	// failingPatience is short, as the activity's own retries take over.
	failingPatience = 2 * time.Second
	// maxReplyBytes has room for a full request's vectors of 16,000 dimensions, the most that a search server takes.
	maxReplyBytes = 32 << 20
)

// request names no encoding_format. Numbers are every server's default, and some refuse the field.
type request struct {
	Model string   `json:"model"`
	Input []string `json:"input"`
}

// send returns a vector for each text, and asks again while the server is busy or failing.
// The error is a *refusal if the server may take fewer or other texts.
func (m *model) send(ctx context.Context, texts []string) ([][]float32, error) {
	c := m.client
	if err := c.gate.enter(ctx); err != nil {
		return nil, err
	}
	defer c.gate.leave()
	body, err := json.Marshal(request{m.name, texts}, jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return nil, err
	}
	var step, waited time.Duration
	for {
		if err := c.gate.awaitOpen(ctx); err != nil {
			return nil, err
		}
		reply, err := m.post(ctx, body)
		if err == nil {
			return m.decode(reply, len(texts))
		}
		again, ok := errors.AsType[*transient](err)
		if !ok {
			return nil, err
		}
		step = min(max(2*step, 100*time.Millisecond), 8*time.Second)
		pause := max(again.retryAfter, step/2+rand.N(step/2))
		c.gate.pause(min(pause, busyPatience))
		waited += pause
		if waited > again.patience {
			return nil, again.error
		}
		c.onRetry()
	}
}

// post makes one request, and returns the body of a successful answer.
func (m *model) post(ctx context.Context, body []byte) ([]byte, error) {
	c := m.client
	post, err := http.NewRequestWithContext(ctx, http.MethodPost, c.conn.URL+"/embeddings", bytes.NewReader(body))
	if err != nil {
		return nil, fault.Permanentf("the address of the embeddings server is not a URL: %w", err)
	}
	post.Header.Set("Content-Type", "application/json")
	post.Header.Set("User-Agent", "trino2es")
	if c.conn.APIKey != "" {
		post.Header.Set("Authorization", "Bearer "+c.conn.APIKey)
	}
	response, err := c.http.Do(post)
	if err != nil {
		return nil, c.unanswered(ctx, err)
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(io.LimitReader(response.Body, maxReplyBytes+1))
	switch {
	case err != nil:
		return nil, c.unanswered(ctx, err)
	case response.StatusCode != http.StatusOK:
		return nil, c.classify(m.name, response, reply)
	case len(reply) > maxReplyBytes:
		return nil, c.badReply(fmt.Sprintf("more than the limit of %d MiB", maxReplyBytes>>20))
	}
	return reply, nil
}
