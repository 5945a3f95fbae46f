package source

import (
	"fmt"
	"strings"
)

// unmetColumn has the number, from 1, of the first expectation that a row fails. It is 0 if the row fails none.
const unmetColumn = `"trino2es.unmet"`

// meetsSQL is true of the rows that meet an expectation. One that it cannot be worked out for, as when it divides
// by zero, does not.
func meetsSQL(expectation string) string { return "coalesce(try((\n" + expectation + "\n)), false)" }

// judged is marked with unmetColumn added, if the job has expectations. A row that deleted_when marks fails none.
func (c *Client) judged() string {
	if len(c.expectations) == 0 {
		return c.marked()
	}
	var cases []string
	if c.condition != "" {
		cases = append(cases, "WHEN "+deletedColumn+" THEN 0")
	}
	for i, expectation := range c.expectations {
		cases = append(cases, fmt.Sprintf("WHEN NOT %s THEN %d", meetsSQL(expectation), i+1))
	}
	return "(SELECT *, CASE " + strings.Join(cases, " ") + " ELSE 0 END AS " + unmetColumn + " FROM " + c.marked() + ")"
}

// passing returns the conditions that leave out the rows which fail an expectation.
func (c *Client) passing() []string {
	if len(c.expectations) == 0 {
		return nil
	}
	return []string{unmetColumn + " = 0"}
}

// summedHash is the row hash as fingerprints have it. A row that fails an expectation gets another than its document
// may have, so that it is read even if only the expectation is new. Every bit is flipped, as small changes could cancel out.
func (r *Relation) summedHash() string {
	if len(r.client.expectations) == 0 {
		return r.rowHash
	}
	return fmt.Sprintf("bitwise_xor(%s, IF(%s > 0, -1, 0))", r.rowHash, unmetColumn)
}
