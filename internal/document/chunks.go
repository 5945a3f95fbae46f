package document

import (
	"iter"
	"slices"
	"strings"
	"unicode"

	"github.com/cespare/xxhash/v2"

	"trino2es/internal/job"
)

// contextRunes is how much of the text before a possible cut decides between cuts of one rank.
const contextRunes = 16

// chunksOf yields the pieces of a text, without the white space around them.
func chunksOf(text string, c job.Chunks) iter.Seq[string] {
	return func(yield func(string) bool) {
		rest := []rune(strings.TrimSpace(text))
		for len(rest) > c.Size {
			end := cutOf(rest, c)
			chunk := strings.TrimSpace(string(rest[:end]))
			if chunk != "" && !yield(chunk) {
				return
			}
			next := end - c.Overlap
			// The repeated part begins with a whole word, if it has one.
			if space := slices.IndexFunc(rest[next-1:end], unicode.IsSpace); space >= 0 {
				next += space
			}
			rest = rest[next:]
		}
		if chunk := strings.TrimSpace(string(rest)); chunk != "" {
			yield(chunk)
		}
	}
}

// cutOf returns where a text's first chunk ends: at the strongest break in the second half of what it may add to the
// overlap. Among equal breaks the words before them decide, and not their positions. So after an edit the cuts soon
// fall where they did before, and the later chunks keep their vectors.
func cutOf(text []rune, c job.Chunks) int {
	best, bestRank, bestHash := c.Size, 0, uint64(0)
	for end := c.Overlap + (c.Size-c.Overlap+1)/2; end <= c.Size; end++ {
		rank := breakRank(text, end)
		if rank == 0 || rank < bestRank {
			continue
		}
		hash := xxhash.Sum64String(string(text[max(end-contextRunes, 0):end]))
		if rank > bestRank || hash >= bestHash {
			best, bestRank, bestHash = end, rank, hash
		}
	}
	return best
}

// breakRank says how good a place it is to cut before text[at]. Zero is inside a word.
func breakRank(text []rune, at int) int {
	const word, sentence, line, paragraph = 1, 2, 3, 4
	before := text[at-1]
	after := strings.ReplaceAll(string(text[at:min(at+4, len(text))]), "\r", "")
	switch {
	case unicode.IsSpace(before):
		return 0
	case strings.HasPrefix(after, "\n\n"):
		return paragraph
	case strings.HasPrefix(after, "\n"):
		return line
	case strings.ContainsRune("。！？", before):
		return sentence
	case !unicode.IsSpace(text[at]):
		return 0
	case strings.ContainsRune(".!?", before):
		return sentence
	}
	return word
}
