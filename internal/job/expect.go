package job

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// maxExpectations keeps them within what Trino compiles into one expression.
const maxExpectations = 100

var (
	// These are reserved words, so no column has such a name without quotes.
	subqueryWords = []string{"select", "table"}
	clockWords    = []string{"current_date", "current_time", "current_timestamp", "localtime", "localtimestamp"}

	unsteadyFunctions = []string{"now", "rand", "random", "shuffle", "uuid", "current_groups"}
)

// ExpectField returns the path of the expectation at a position, for a Mistake.
func ExpectField(i int) string { return fmt.Sprintf("expect.%d", i) }

// Expectations returns each of expect ready to stand in parentheses.
func (j Job) Expectations() ([]string, error) {
	if len(j.Expect) > maxExpectations {
		return nil, Mistakef("expect", "has %d entries; the limit is %d", len(j.Expect), maxExpectations)
	}
	if size := len(strings.Join(j.Expect, "")); size > maxConditionBytes {
		return nil, Mistakef("expect", "is %d bytes long in all; the limit is %d", size, maxConditionBytes)
	}
	var conditions []string
	var errs []error
	for i, sql := range j.Expect {
		condition, err := checkExpectation(ExpectField(i), sql)
		conditions = append(conditions, condition)
		errs = append(errs, err)
	}
	return conditions, errors.Join(errs...)
}

// checkExpectation refuses SQL that depends on more than its row. Runs pass over the rows that have not changed, so
// they would not see its answer change.
func checkExpectation(field, sql string) (string, error) {
	condition, err := checkSQL(field, sql, maxConditionBytes)
	if err != nil {
		return "", err
	}
	if condition == "" {
		return "", Mistakef(field, "holds no SQL; write a condition such as price > 0")
	}
	const remedy = "but an expectation may depend only on its row; work that out in a column of the query, and expect the column"
	var previous string
	for _, token := range Tokens(condition) {
		word := strings.ToLower(token)
		switch {
		case slices.Contains(subqueryWords, word):
			return "", Mistakef(field, "has a subquery, %s", remedy)
		case slices.Contains(clockWords, word):
			return "", Mistakef(field, "reads %s, %s", word, remedy)
		case word == "(" && slices.Contains(unsteadyFunctions, previous):
			return "", Mistakef(field, "calls %s(), %s", previous, remedy)
		}
		previous = strings.Trim(word, `"`)
	}
	return condition, nil
}
