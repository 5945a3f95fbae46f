package job

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAnExpectationEndsAtItsLastToken(t *testing.T) {
	conditions, err := Job{Expect: []string{
		"price > 0 -- (in cents",
		"name <> ')'; /* ) */",
		`"select" IS NOT NULL AND note <> 'now()' AND random > 0 AND CAST(id AS uuid) IS NOT NULL`,
	}}.Expectations()
	require.NoError(t, err)
	require.Equal(t, []string{
		"price > 0",
		"name <> ')'",
		`"select" IS NOT NULL AND note <> 'now()' AND random > 0 AND CAST(id AS uuid) IS NOT NULL`,
	}, conditions)
}

func TestAMistakeInAnExpectationSaysWhich(t *testing.T) {
	for sql, message := range map[string]string{
		"":                               "holds no SQL",
		"-- to do":                       "holds no SQL",
		"true) OR (true":                 "has a ) that closes nothing",
		"(true":                          "has a ( that is never closed",
		"true /*":                        "has a /* that is never closed",
		"name = 'a":                      "has a ' that is never closed",
		"true; DROP TABLE t":             "has a second statement",
		"id IN (SELECT id FROM allowed)": "has a subquery",
		"id IN (table allowed)":          "has a subquery",
		"day <= Current_Date":            "reads current_date",
		"at < now /* sic */ ()":          "calls now()",
		`"RANDOM"() < 0.5`:               "calls random()",
	} {
		j := Job{Name: "a", Query: "SELECT 1", Key: Names{"id"}, Index: "a", Expect: []string{"price > 0", sql}}
		require.ErrorContains(t, j.Validate(), "expect.1: "+message, sql)
	}
}

func TestExpectationsHaveLimits(t *testing.T) {
	_, err := Job{Expect: slices.Repeat([]string{"true"}, 101)}.Expectations()
	require.EqualError(t, err, "expect: has 101 entries; the limit is 100")
	_, err = Job{Expect: slices.Repeat([]string{strings.Repeat("a", 1000)}, 51)}.Expectations()
	require.EqualError(t, err, "expect: is 51000 bytes long in all; the limit is 50000")
}
