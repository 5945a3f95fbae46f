package embed

import (
	"encoding/json/v2"
	"flag"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"trino2es/internal/fault"
)

// busyUntil answers 429 until a time.
type busyUntil struct {
	end        time.Time
	retryAfter string
	asked      []time.Time
}

func (b *busyUntil) RoundTrip(*http.Request) (*http.Response, error) {
	b.asked = append(b.asked, time.Now())
	response := &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader(`{"data": [{"embedding": [1]}]}`))}
	if time.Now().Before(b.end) {
		response.StatusCode = http.StatusTooManyRequests
		response.Header = http.Header{"Retry-After": {b.retryAfter}}
	}
	return response, nil
}

// The clock of these tests is synctest's, which starts at midnight on 1 January 2000.
func TestRetryAfterIsKept(t *testing.T) {
	for _, c := range []struct {
		retryAfter string
		busy       time.Duration
		seconds    []float64
		fails      bool
	}{
		{"20", 30 * time.Second, []float64{0, 20, 40}, false},
		{"1.5", time.Second, []float64{0, 1.5}, false},
		{"Sat, 01 Jan 2000 00:01:00 GMT", time.Second, []float64{0, 60}, false},
		{"50", time.Hour, []float64{0, 50, 100}, true},
		{"1e300", time.Hour, []float64{0}, true},
	} {
		synctest.Test(t, func(t *testing.T) {
			began := time.Now()
			server := &busyUntil{end: began.Add(c.busy), retryAfter: c.retryAfter}
			client := NewClient(Connection{URL: "http://127.0.0.1"}, func() {})
			client.http = &http.Client{Transport: server}
			client.gate = &gate{slots: make(chan struct{}, 1)}
			_, err := client.Embed(t.Context(), "m", []string{"text"})
			assert.Equal(t, c.fails, err != nil, c.retryAfter)
			assert.False(t, fault.IsPermanent(err))
			assert.Equal(t, c.fails, client.gate.pauseLeft() > 0, "the next attempt waits too")
			var seconds []float64
			for _, at := range server.asked {
				seconds = append(seconds, at.Sub(began).Seconds())
			}
			assert.Equal(t, c.seconds, seconds)
		})
	}
}

func TestAVectorIsReadExactly(t *testing.T) {
	require.NoError(t, flag.Set("rapid.seed", "1"))
	rapid.Check(t, func(t *rapid.T) {
		want := rapid.SliceOfN(rapid.Float32(), 1, 20).Draw(t, "vector")
		text, err := json.Marshal(want)
		require.NoError(t, err)
		var got vector
		require.NoError(t, json.Unmarshal([]byte(strings.ReplaceAll(string(text), ",", " ,\r\n\t")), &got))
		require.Equal(t, want, []float32(got))
	})
}
