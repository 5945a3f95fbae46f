package job

import (
	"cmp"
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strings"
)

// lint joins the mistakes that a run would find later, whatever the query's columns are. Only job files are
// checked for them, not Validate's callers: a workflow that has begun with such a job must still replay.
func (j Job) lint() error {
	inKey := func(column string) bool { return strings.EqualFold(column, j.LatestBy) }
	errs := []error{mistakeIf(j.LatestBy != "" && slices.ContainsFunc(j.Key, inKey), "latest_by",
		"%s is part of the key, so the rows of one key cannot differ in it; take it out of the key", j.LatestBy)}
	if j.Cursor != nil {
		_, err := j.Cursor.Lookback.Duration()
		errs = append(errs, mistakeIf(err != nil && !isAmount(j.Cursor.Lookback), "cursor.lookback",
			"%q is neither a duration such as 5m nor a number of zero or more", string(j.Cursor.Lookback)))
	}
	if j.ID != nil && j.ID.Template != "" {
		tokens := patternToken.FindAllString(j.ID.Template, -1)
		isStray := func(token string) bool { return token == "{" || token == "}" }
		isColumn := func(token string) bool { return token[0] == '{' && token != "{{" }
		errs = append(errs, cmp.Or(
			mistakeIf(slices.ContainsFunc(tokens, isStray), "id.template", "has a stray brace; put a column's name in braces, or double a brace to keep it"),
			mistakeIf(!slices.ContainsFunc(tokens, isColumn), "id.template", `names no column, so every row would have the same id; write it like "{id}"`)))
	}
	taken := map[string]bool{}
	for i, l := range j.Lookups {
		errs = append(errs, mistakeIf(taken[l.Into], fmt.Sprintf("lookups.%d.into", i), "the field name %q is taken; give into another", l.Into))
		taken[l.Into] = l.Into != ""
	}
	return errors.Join(errs...)
}

func isAmount(s Scalar) bool {
	amount, ok := new(big.Float).SetString(string(s))
	return ok && amount.Sign() >= 0 && !amount.IsInf()
}
