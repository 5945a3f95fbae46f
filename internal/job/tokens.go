package job

import (
	"iter"
)

// Tokens gives the words, quoted texts and signs of some SQL, each with its offset. It leaves out comments.
func Tokens(sql string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		for at, token := range sqlTokens(sql) {
			if !isComment(token) && !yield(at, token) {
				return
			}
		}
	}
}
