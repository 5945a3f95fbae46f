package embed_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"trino2es/internal/embed"
	"trino2es/internal/embed/embedtest"
)

type embedder interface {
	Embed(ctx context.Context, model string, texts []string) ([]embed.Result, error)
	Dimensions(ctx context.Context, model string) (int, error)
}

func TestTheTwinKeepsTheContract(t *testing.T) { contract(t, embedtest.NewModel()) }

func TestTheStandInKeepsTheContract(t *testing.T) {
	_, client := start(t)
	contract(t, client)
}

func cosine(a, b []float32) (sum float64) {
	for i := range a {
		sum += float64(a[i] * b[i])
	}
	return sum
}

// contract is what the twin, the stand-in and a real server must all do.
func contract(t *testing.T, e embedder) {
	const model = embedtest.RealModel
	embedAll := func(t *testing.T, texts ...string) []embed.Result {
		results, err := e.Embed(t.Context(), model, texts)
		require.NoError(t, err)
		require.Len(t, results, len(texts))
		return results
	}

	t.Run("dimensions", func(t *testing.T) {
		dimensions, err := e.Dimensions(t.Context(), model)
		require.NoError(t, err)
		assert.Equal(t, 384, dimensions)
	})
	t.Run("each text gets its own vector, over several requests", func(t *testing.T) {
		texts := []string{"a \"quoted\"\n\nline \\ with \x00, é and 🎒", "cut \xff off", "kettle", "kettle"}
		for i := range 70 {
			texts = append(texts, fmt.Sprint(strings.Repeat("red ", i%3), i))
		}
		results := embedAll(t, texts...)
		assert.Equal(t, len(texts), embed.Count(results))
		for _, i := range []int{0, 1, 3, 40, 72} {
			alone := embedAll(t, texts[i])[0].Vector
			require.Len(t, alone, 384)
			assert.InDelta(t, 1, cosine(alone, results[i].Vector), 1e-3, i)
			assert.Less(t, cosine(alone, results[i+1].Vector), 0.99, i)
		}
	})
	t.Run("a refused text has a reason, and the rest go in", func(t *testing.T) {
		results := embedAll(t, "kettle", strings.Repeat(embedtest.Refused+" ", 20_000), "", "tent")
		assert.Equal(t, 2, embed.Count(results))
		for i, refused := range []bool{false, true, true, false} {
			assert.Equal(t, refused, results[i].Vector == nil, i)
			assert.Equal(t, refused, results[i].Refusal != "", i)
			assert.NotContains(t, results[i].Refusal, embedtest.Refused)
		}
	})
	t.Run("no texts", func(t *testing.T) { embedAll(t) })
	t.Run("a cancelled call refuses nothing", func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		results, err := e.Embed(ctx, model, []string{"kettle"})
		require.ErrorIs(t, err, context.Canceled)
		assert.Equal(t, []embed.Result{{}}, results)
	})
}
