package twin

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"trino2es/internal/run"
	"trino2es/internal/source"
)

// unmet returns the first expectation that a row fails. Each compares a column with a number, by > or <.
func (r relation) unmet(row source.Row) string {
	for _, expectation := range r.expect {
		words := strings.Fields(expectation)
		bound, _ := strconv.ParseFloat(words[2], 64)
		var sign int
		switch value := r.value(row, words[0]).(type) {
		case int64:
			sign = cmp.Compare(float64(value), bound)
		case float64:
			sign = cmp.Compare(value, bound)
		}
		holds := (words[1] == ">" && sign > 0) || (words[1] == "<" && sign < 0)
		if !holds && !row.Deleted {
			return expectation
		}
	}
	return ""
}

// passingIn returns a scope's live rows that meet every expectation.
func (r relation) passingIn(scope run.Scope) []source.Row {
	return slices.DeleteFunc(r.in(scope), func(row source.Row) bool { return row.Unmet != "" })
}

// summedHash is a row's hash in a fingerprint.
func summedHash(row source.Row) int64 {
	if row.Unmet != "" {
		return ^row.Hash
	}
	return row.Hash
}
