package job

import (
	"iter"
	"strings"
)

// Tokens gives the words, quoted texts and signs of some SQL, each with its offset. It leaves out comments.
func Tokens(sql string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		for at, token := range sqlTokens(sql) {
			isComment := strings.HasPrefix(token, "--") || strings.HasPrefix(token, "/*")
			if !isComment && !yield(at, token) {
				return
			}
		}
	}
}
