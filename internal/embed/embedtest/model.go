// Package embedtest stands in for an embeddings model, in memory or behind HTTP. It counts texts and injects faults.
// The contract tests of package embed hold it to the answers of a real server.
package embedtest

import (
	"context"
	"crypto/sha256"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"

	"trino2es/internal/embed"
	"trino2es/internal/fault"
)

const (
	// Refused makes a model refuse any text that contains it, unless Refuse says otherwise.
	Refused = "REFUSE-ME"
	// RealModel is the one that the local stack serves. The stand-in knows its name and its dimensions.
	RealModel = "sentence-transformers/all-MiniLM-L6-v2"
	// RealURL is where the local stack serves it.
	RealURL = "http://127.0.0.1:7997"
)

// dimensions is zero for an unknown model. A name that ends in -N has N.
func dimensions(model string) int {
	if model == RealModel {
		return 384
	}
	n, _ := strconv.Atoi(model[strings.LastIndexByte(model, '-')+1:])
	return n
}

// Vector returns a text's vector, of length one. It has nothing to do with the text's meaning.
func Vector(model, text string) []float32 {
	random := rand.New(rand.NewChaCha8(sha256.Sum256([]byte(model + "\x00" + text))))
	vector := make([]float32, dimensions(model))
	var squares float64
	for i := range vector {
		x := random.NormFloat64()
		vector[i] = float32(x)
		squares += x * x
	}
	for i := range vector {
		vector[i] /= float32(math.Sqrt(squares))
	}
	return vector
}

// Model is the twin of embed.Client. It is safe for concurrent use.
type Model struct {
	mu        sync.Mutex
	texts     []string
	refuses   func(text string) bool
	intercept func(texts []string) error
}

// NewModel returns a model that has embedded nothing.
func NewModel() *Model {
	return &Model{refuses: func(text string) bool { return strings.Contains(text, Refused) }}
}

func (m *Model) lock() (unlock func()) {
	m.mu.Lock()
	return m.mu.Unlock
}

// Texts returns those that got a vector since Reset, but for embed.Probe.
func (m *Model) Texts() []string {
	defer m.lock()()
	return slices.Clone(m.texts)
}

// Count returns the number of Texts.
func (m *Model) Count() int {
	defer m.lock()()
	return len(m.texts)
}

// Reset forgets the texts so far.
func (m *Model) Reset() {
	defer m.lock()()
	m.texts = nil
}

// Refuse says which texts are refused from now on. Nil is none.
func (m *Model) Refuse(refuses func(text string) bool) {
	defer m.lock()()
	m.refuses = refuses
}

// Intercept is called before each request from now on. It may block, or fail the request as a server that is down. Nil ends it.
func (m *Model) Intercept(intercept func(texts []string) error) {
	defer m.lock()()
	m.intercept = intercept
}

func (m *Model) admit(texts []string) error {
	m.mu.Lock()
	intercept := m.intercept
	m.mu.Unlock()
	if intercept == nil {
		return nil
	}
	return intercept(texts)
}

func (m *Model) isRefused(text string) bool {
	m.mu.Lock()
	refuses := m.refuses
	m.mu.Unlock()
	return refuses != nil && refuses(text)
}

func (m *Model) vector(model, text string) []float32 {
	vector := Vector(model, text)
	defer m.lock()()
	if text != embed.Probe {
		m.texts = append(m.texts, text)
	}
	return vector
}

// Embed takes all the texts as one request.
func (m *Model) Embed(ctx context.Context, model string, texts []string) ([]embed.Result, error) {
	results := make([]embed.Result, len(texts))
	if len(texts) == 0 {
		return results, nil
	}
	if err := m.admit(texts); err != nil {
		return results, err
	}
	if ctx.Err() != nil {
		return results, context.Cause(ctx)
	}
	if dimensions(model) == 0 {
		return results, fault.Permanentf("the embeddings server has no model %q; check the model's name", model)
	}
	for i, text := range texts {
		switch {
		case text == "":
			results[i].Refusal = embed.EmptyText
		case m.isRefused(text):
			results[i].Refusal = "the embeddings server refuses the text"
		default:
			results[i].Vector = m.vector(model, text)
		}
	}
	return results, nil
}

// Dimensions embeds embed.Probe.
func (m *Model) Dimensions(ctx context.Context, model string) (int, error) {
	results, err := m.Embed(ctx, model, []string{embed.Probe})
	if err == nil && results[0].Refusal != "" {
		err = fault.Permanentf("the embeddings server refuses even one word for the model %q", model)
	}
	return len(results[0].Vector), err
}

// Close does nothing, so that many steps can share the model.
func (m *Model) Close() {}
