package embed_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"trino2es/internal/embed"
	"trino2es/internal/embed/embedtest"
	"trino2es/internal/fault"
)

const (
	model = "test-4"
	key   = "sk-secret"
)

func start(t *testing.T) (*embedtest.Server, *embed.Client) {
	server := embedtest.NewServer()
	t.Cleanup(server.Close)
	server.RequireKey(key)
	client := embed.NewClient(embed.Connection{URL: server.URL, APIKey: key}, func() {})
	t.Cleanup(client.Close)
	return server, client
}

func private(n int) (texts []string) {
	for i := range n {
		texts = append(texts, fmt.Sprintf("private %04d", i))
	}
	return texts
}

// embedsAllBut checks that each other text is embedded once, and gets its own vector.
func embedsAllBut(t *testing.T, server *embedtest.Server, client *embed.Client, texts []string, refused ...string) []embed.Result {
	t.Helper()
	server.Reset()
	results, err := client.Embed(t.Context(), model, texts)
	require.NoError(t, err)
	for i, text := range texts {
		if slices.Contains(refused, text) {
			require.Nil(t, results[i].Vector)
			require.NotEmpty(t, results[i].Refusal)
			require.NotContains(t, results[i].Refusal, "private")
			continue
		}
		require.Equal(t, embed.Result{Vector: embedtest.Vector(model, text)}, results[i])
	}
	require.Equal(t, len(texts)-len(refused), server.Count())
	return results
}

func TestLimitsAreLearnt(t *testing.T) {
	for limits, requests := range map[embedtest.Limits]int{
		{}: 4, {Inputs: 32}: 8, {Inputs: 10}: 32, {Inputs: 1}: 256, {Bytes: 200}: 16,
	} {
		t.Run(fmt.Sprint(limits), func(t *testing.T) {
			server, client := start(t)
			server.SetLimits(limits)
			embedsAllBut(t, server, client, private(256))
			before := server.Requests()
			embedsAllBut(t, server, client, private(256))
			assert.Equal(t, requests, server.Requests()-before)
		})
	}
}

func TestALongTextIsFoundInFourRequests(t *testing.T) {
	for name, answer := range map[string]struct {
		status int
		body   string
	}{
		"OpenAI":    {400, `{"error": {"message": "This model's maximum context length is 8192 tokens", "code": null}}`},
		"vLLM":      {400, `{"object": "error", "message": "This model's maximum context length is 512 tokens.", "code": 400}`},
		"Ollama":    {500, `{"error": "the input length exceeds the context length"}`},
		"llama.cpp": {500, `{"error": {"code": 500, "message": "input (992 tokens) is too large to process."}}`},
		"TEI":       {413, `{"message": "inputs must have less than 512 tokens. Given: 620", "type": "Validation"}`},
		"Infinity":  {422, `{"detail": [{"msg": "String should have at most 122880 characters", "input": "private"}]}`},
	} {
		t.Run(name, func(t *testing.T) {
			server, client := start(t)
			texts := private(64)
			texts[20] += " and long"
			server.Fault(func(w http.ResponseWriter, sent []string) bool {
				if !slices.Contains(sent, texts[20]) {
					return false
				}
				w.WriteHeader(answer.status)
				_, _ = io.WriteString(w, answer.body)
				return true
			})
			results := embedsAllBut(t, server, client, texts, texts[20])
			assert.Contains(t, results[20].Refusal, "21 characters as too long")
			assert.Equal(t, 4, server.Requests())
		})
	}
}

func TestRefusedTextsAreFoundByHalvingAndShrinkNoRequest(t *testing.T) {
	server, client := start(t)
	texts := private(64)
	server.Refuse(func(text string) bool { return text == texts[37] })
	embedsAllBut(t, server, client, texts, texts[37])
	assert.Equal(t, 14, server.Requests())

	server.Refuse(nil)
	embedsAllBut(t, server, client, texts)
	assert.Equal(t, 15, server.Requests())

	server.Refuse(func(text string) bool { return text != embed.Probe })
	embedsAllBut(t, server, client, texts[:5], texts[:5]...)
}

func TestAFailingServerRefusesNoTextAndLeaksNone(t *testing.T) {
	for _, c := range []struct {
		status        int
		message, want string
		permanent     bool
	}{
		{400, "no such model", `refuses even one word for the model "test-4" (HTTP 400 "no such model [key] trino2es")`, true},
		{422, "", "refuses even one word", true},
		{500, "context length", "refuses even one word", true},
		{401, "", "check EMBEDDINGS_API_KEY", true},
		{403, "", "check EMBEDDINGS_API_KEY", true},
		{404, "", "check the model's name", true},
		{307, "", "HTTP 307", true},
		{429, "You exceeded your current quota", "quota is used up", true},
		{424, "", "check its health", false},
		{500, "", "check its health", false},
		{503, "", "check its health", false},
	} {
		t.Run(fmt.Sprint(c.status, c.message), func(t *testing.T) {
			t.Parallel()
			server, client := start(t)
			server.Fault(func(w http.ResponseWriter, texts []string) bool {
				w.Header().Set("Location", server.URL+"/embeddings")
				embedtest.Fail(w, c.status, c.message+" "+key+" "+texts[0])
				return true
			})
			results, err := client.Embed(t.Context(), model, private(50))
			require.ErrorContains(t, err, c.want)
			assert.Equal(t, c.permanent, fault.IsPermanent(err))
			assert.NotRegexp(t, "private|"+key, err.Error())
			assert.Equal(t, make([]embed.Result, 50), results)
			assert.LessOrEqual(t, server.Requests(), 8)
		})
	}
}

func TestALostConnectionIsTriedAgainAndThenFails(t *testing.T) {
	t.Parallel()
	server, client := start(t)
	server.Fault(func(http.ResponseWriter, []string) bool {
		server.Fault(nil)
		panic(http.ErrAbortHandler)
	})
	embedsAllBut(t, server, client, private(3))

	server.Fault(func(http.ResponseWriter, []string) bool { panic(http.ErrAbortHandler) })
	results, err := client.Embed(t.Context(), model, private(1))
	require.ErrorContains(t, err, "did not answer in full")
	assert.False(t, fault.IsPermanent(err))
	assert.Equal(t, []embed.Result{{}}, results)
}

func TestABusyServerIsAskedAgain(t *testing.T) {
	t.Parallel()
	server, client := start(t)
	server.Fault(func(w http.ResponseWriter, texts []string) bool {
		switch {
		case server.Requests() <= 2:
			embedtest.Fail(w, http.StatusTooManyRequests, "Rate limit reached")
		case len(texts) > 2:
			embedtest.Fail(w, http.StatusTooManyRequests, "Request too large for this model")
		default:
			return false
		}
		return true
	})
	embedsAllBut(t, server, client, private(4))
	assert.Equal(t, 5, server.Requests())
}

func TestABadReplyIsAnError(t *testing.T) {
	const first = `{"data": [{"index": 0, "embedding": [1, 2]}`
	for body, want := range map[string]string{
		first + `]}`: "1 vectors for 2 texts",
		first + `, {"index": 1, "embedding": [1]}]}`:         "both 2 and 1 dimensions",
		first + `, {"index": 0, "embedding": [1, 2]}]}`:      "each text once",
		first + `, {"index": 2, "embedding": [1, 2]}]}`:      "each text once",
		first + `, {"index": -1, "embedding": [1, 2]}]}`:     "each text once",
		first + `, {"index": 1}]}`:                           "no vector",
		first + `, {"index": 1, "embedding": null}]}`:        "finite numbers",
		first + `, {"index": 1, "embedding": []}]}`:          "finite numbers",
		first + `, {"index": 1, "embedding": [1, null]}]}`:   "finite numbers",
		first + `, {"index": 1, "embedding": [1, 1e39]}]}`:   "finite numbers",
		first + `, {"index": 1, "embedding": [1, "NaN"]}]}`:  "finite numbers",
		first + `, {"index": 1, "embedding": [[1, 2]]}]}`:    "finite numbers",
		first + `, {"index": 1, "embedding": [1, NaN]}]}`:    "NaN",
		first + `, {"index": "private", "embedding": [1]}]}`: "OpenAI's form",
		`<html>private</html>`:                               "OpenAI's form",
	} {
		server, client := start(t)
		server.Fault(func(w http.ResponseWriter, _ []string) bool {
			_, _ = io.WriteString(w, body)
			return true
		})
		results, err := client.Embed(t.Context(), model, private(2))
		require.ErrorContains(t, err, want, body)
		assert.NotContains(t, err.Error(), "private")
		assert.Equal(t, make([]embed.Result, 2), results)
	}
}

func TestAVectorOfZerosRefusesItsTextUnlessAllAreZeros(t *testing.T) {
	server, client := start(t)
	var always atomic.Bool
	server.Fault(func(w http.ResponseWriter, texts []string) bool {
		if texts[0] == embed.Probe && !always.Load() {
			return false
		}
		_, _ = io.WriteString(w, `{"data": [{"embedding": [0, 0, -0.0, 0]}]}`)
		return true
	})
	embedsAllBut(t, server, client, private(1), private(1)...)
	always.Store(true)
	_, err := client.Embed(t.Context(), model, private(1))
	require.ErrorContains(t, err, "a vector of zeros")
}

func TestClientsShareTheBoundOnRequestsAndReachIt(t *testing.T) {
	server, _ := start(t)
	var inFlight, over atomic.Int64
	full, fill := context.WithCancel(t.Context())
	defer fill()
	server.Intercept(func([]string) error {
		n := inFlight.Add(1)
		defer inFlight.Add(-1)
		if n == embed.DefaultRequests {
			fill()
		}
		if n > embed.DefaultRequests {
			over.Add(1)
		}
		<-full.Done()
		return nil
	})
	var steps sync.WaitGroup
	for range 5 {
		steps.Go(func() {
			client := embed.NewClient(embed.Connection{URL: server.URL, APIKey: key}, func() {})
			defer client.Close()
			_, err := client.Embed(t.Context(), model, private(500))
			assert.NoError(t, err)
		})
	}
	steps.Wait()
	assert.Zero(t, over.Load())
	assert.Equal(t, 2500, server.Count())
}

func TestLongTextsGoInSmallerRequests(t *testing.T) {
	server, client := start(t)
	server.SetLimits(embedtest.Limits{Bytes: 64 << 10})
	embedsAllBut(t, server, client, slices.Repeat([]string{strings.Repeat("x", 20_000)}, 9))
	assert.Equal(t, 3, server.Requests())
}
