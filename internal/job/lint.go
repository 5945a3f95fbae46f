package job

import (
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strings"
)

// lint joins the mistakes that a run would find later, whatever the query's columns are. Only job files are
// checked for them, not Validate's callers: a workflow that has begun with such a job must still replay.
func (j Job) lint() error {
	return errors.Join(lintLatestBy(j), lintLookback(j), lintIDTemplate(j), lintLookups(j))
}

func lintLatestBy(j Job) error {
	inKey := slices.ContainsFunc(j.Key, func(column string) bool { return strings.EqualFold(column, j.LatestBy) })
	return mistakeIf(j.LatestBy != "" && inKey, "latest_by",
		"%s is part of the key, so the rows of one key cannot differ in it; take it out of the key", j.LatestBy)
}

func lintLookback(j Job) error {
	if j.Cursor == nil {
		return nil
	}
	_, err := j.Cursor.Lookback.Duration()
	return mistakeIf(err != nil && !isAmount(j.Cursor.Lookback), "cursor.lookback",
		"%q is neither a duration such as 5m nor a number of zero or more", string(j.Cursor.Lookback))
}

func lintIDTemplate(j Job) error {
	if j.ID == nil || j.ID.Template == "" {
		return nil
	}
	pattern, err := ParsePattern("id.template", j.ID.Template)
	if err != nil {
		return Mistakef("id.template", "has a stray brace; put a column's name in braces, or double a brace to keep it")
	}
	return mistakeIf(len(pattern.Columns) == 0, "id.template",
		`names no column, so every row would have the same id; write it like "{id}"`)
}

func lintLookups(j Job) error {
	var errs []error
	taken := map[string]bool{}
	for i, lookup := range j.Lookups {
		if taken[lookup.Into] {
			field := fmt.Sprintf("lookups.%d.into", i)
			errs = append(errs, Mistakef(field, "the field name %q is taken; give into another", lookup.Into))
		}
		taken[lookup.Into] = lookup.Into != ""
	}
	return errors.Join(errs...)
}

func isAmount(s Scalar) bool {
	amount, ok := new(big.Float).SetString(string(s))
	return ok && amount.Sign() >= 0 && !amount.IsInf()
}
