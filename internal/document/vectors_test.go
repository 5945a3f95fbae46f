package document

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"trino2es/internal/job"
	"trino2es/internal/sqltype"
)

func withoutSpace(text string) string {
	return strings.Join(strings.FieldsFunc(text, unicode.IsSpace), "")
}

func TestChunksAreShortAndCoverTheText(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringOfN(rapid.RuneFrom([]rune("abcé漢😀。.  \r\n")), 0, 300, -1).Draw(t, "text")
		size := rapid.IntRange(1, 40).Draw(t, "size")
		apart := slices.Collect(chunksOf(text, job.Chunks{Size: size}))
		require.Equal(t, withoutSpace(text), withoutSpace(strings.Join(apart, "")))

		overlapping := slices.Collect(chunksOf(text, job.Chunks{Size: size, Overlap: rapid.IntRange(0, size-1).Draw(t, "overlap")}))
		for _, chunk := range slices.Concat(apart, overlapping) {
			require.NotEmpty(t, chunk)
			require.LessOrEqual(t, utf8.RuneCountInString(chunk), size)
			require.Contains(t, text, chunk)
		}
	})
	require.Equal(t, []string{"abcde", "defgh", "ghij"}, slices.Collect(chunksOf("abcdefghij", job.Chunks{Size: 5, Overlap: 2})))
	require.Equal(t, []string{"One two three.", "three. Four five"},
		slices.Collect(chunksOf("One two three. Four five", job.Chunks{Size: 20, Overlap: 8})))
}

func TestAnInsertionLeavesTheLaterChunksAsTheyWere(t *testing.T) {
	r, c := rand.New(rand.NewPCG(1, 1)), job.Chunks{Size: 300, Overlap: 30}
	const texts = 20
	differing := 0
	for range texts {
		words := make([]string, 2000)
		for i := range words {
			words[i] = fmt.Sprint(r.IntN(100_000))
		}
		before := slices.Collect(chunksOf(strings.Join(words, " "), c))
		require.Greater(t, len(before), 40)
		for chunk := range chunksOf("a few more words "+strings.Join(words, " "), c) {
			if !slices.Contains(before, chunk) {
				differing++
			}
		}
	}
	require.LessOrEqual(t, differing, 3*texts)
}

func embeddingEncoder(t require.TestingT, embeddings ...job.Embedding) *Encoder {
	text := sqltype.Type{Kind: sqltype.Varchar}
	columns := []sqltype.Column{{Name: "k", Type: text}, {Name: "a", Type: text}, {Name: "b", Type: text}}
	e, err := NewEncoder(job.Job{Key: job.Names{"k"}, Embeddings: embeddings}, columns, Style{})
	require.NoError(t, err)
	return e
}

func TestVectorsAreReadBackAsTheyWereWritten(t *testing.T) {
	e := embeddingEncoder(t,
		job.Embedding{From: job.Names{"a", "b"}, Into: "whole", Model: "m"},
		job.Embedding{From: job.Names{"b"}, Into: "parts", Model: "n", Chunks: &job.Chunks{Size: 5, Overlap: 1}})
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.OneOf(rapid.String(), rapid.Just(`"trino2es":{,"vectors":{`))
		_, d, err := e.Append(nil, 1, 2, []any{"k", text.Draw(t, "a"), text.Draw(t, "b")})
		require.NoError(t, err)
		vectors := Vectors{}
		for _, text := range d.Texts {
			vectors[text.Digest] = append(rapid.SliceOfN(rapid.Float32Range(-1e9, 1e9), 0, 5).Draw(t, "vector"), 1)
		}
		body := e.WithVectors(&d, vectors)
		require.Equal(t, vectors, StoredVectors(body))
		require.Empty(t, e.Differences(&d, body, false))
		stamp, _ := ReadStamp(body)
		require.Equal(t, d.Stamp, stamp.Stamp)
	})
}

func TestAStampVouchesForARoundedVectorAndNotForAnother(t *testing.T) {
	stamp := stampVector(digestOf("m", "text"), []float32{0.6, 0, 0.8})
	require.True(t, stamp.fits([]float32{1.2001, 0, 1.5999}))
	for _, other := range [][]float32{nil, {0, 0, 0}, {0.8, 0, 0.6}, {0.6, 0.2, 0.8}, {0.6, 0}} {
		require.False(t, stamp.fits(other), other)
	}
	require.Equal(t, vectorStamp("IHNGZuGZzD0pg_ZOacvZ:-369:-127"), stamp, "it is a stored format")
}

func TestOnlyWhatShapesVectorsJoinsTheSalt(t *testing.T) {
	require.NotContains(t, embeddingEncoder(t).Salt(), "embeddings")
	plain := job.Embedding{From: job.Names{"a"}, Into: "v", Model: "m"}
	elsewhere := job.Embedding{From: job.Names{"A"}, Into: "v", Model: "m", Connection: "other"}
	require.Equal(t, embeddingEncoder(t, plain).Salt(), embeddingEncoder(t, elsewhere).Salt())
	require.Contains(t, embeddingEncoder(t, plain).Salt(), `"embeddings":[{"from":["a"],"into":"v","model":"m"}]`)
}
