package e2e

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestExpectationsFollowCommitsThroughAJoin(t *testing.T) {
	e := newEnv(t)
	e.Worker()
	j := e.join("SELECT p.id, p.name, c.price FROM {products} p JOIN {prices} c ON c.product = p.id",
		"{products}", numbered(10, "format('p%d', id) AS name"),
		"{prices}", numbered(10, "id AS product", "id * 10 AS price"))
	good := e.Docs()
	// The second divides by zero where the first would not have, and ends in a comment.
	j.job = e.Job(j.query, object{"expect": []string{"name <> ')'", "1000 / price > 0 -- (in cents"}})
	require.Zero(t, e.requireCompared(j.job, j.query, "everything", "the job").Written)

	j.commit("UPDATE {prices} SET price = IF(id = 2, 0) WHERE id IN (2, 3)")
	for _, compared := range []string{"keys", "nothing"} {
		result := e.Run(3, "run", j.job)
		require.Equal(t, []any{compared, tally{Rows: 10, Unchanged: 8, Rejected: 2}}, []any{result.Compared, result.tally})
	}
	letters := e.DeadLetters()
	require.Len(t, letters, 2)
	require.Equal(t, "expectation not met: 1000 / price > 0", letters[0].Reason)
	require.Contains(t, e.Run(1, "backfill", j.job, "--rebuild", "--yes").Error, "last good documents")
	require.Equal(t, good, e.Docs())

	// The prices are back, and each product gains three more.
	j.commit("UPDATE {prices} SET price = id * 10",
		"INSERT INTO {prices} SELECT id + 10 * n, product, price + n FROM {prices}, UNNEST(ARRAY[1, 2, 3]) t(n)")
	require.Equal(t, tally{Rows: 40, Unchanged: 10, Rejected: 30}, e.Run(3, "run", j.job).tally)
	resumed := e.Run(3, "backfill", j.job, "--rebuild", "--yes")
	require.Equal(t, tally{Rows: 40, Written: 2, Unchanged: 8, Rejected: 30}, resumed.tally)
	require.Equal(t, good, e.Docs())
}

func TestCheckTriesExpectations(t *testing.T) {
	e := newEnv(t)
	query := numbered(3, "id - 1 AS price", "id = 3 AS gone", "1 AS seq")
	check := func(status int, expect ...string) string {
		return e.CLI(status, "check", e.Job(query, object{"expect": expect, "deleted_when": "gone", "latest_by": "seq"})).Output()
	}
	for wrong, message := range map[string]string{
		"prize > 0":    "Column 'prize' cannot be resolved",
		"price":        "must evaluate to a boolean",
		"count(*) > 0": "aggregat",
	} {
		output := check(2, "id > 0", wrong)
		require.Contains(t, output, "expect.1: Trino refused it")
		require.Contains(t, output, message)
	}
	var most []string
	for i := range 99 {
		most = append(most, fmt.Sprintf("price BETWEEN %d AND 1000 AND CAST(id AS varchar) <> 'x'", -i))
	}
	require.Contains(t, check(0, append(most, "price > 0")...), `{"id":1} would be rejected: expectation not met: price > 0`)
}
