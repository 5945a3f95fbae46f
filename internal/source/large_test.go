//go:build large

package source

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"trino2es/internal/job"
)

// Trino compiles an expression into one Java method, which has a size limit.
func TestLargestTableIsReadAndHashed(t *testing.T) {
	t.Parallel()
	types := []string{"bigint", "varchar", "double", "boolean", "integer"}
	var names, fields []string
	for i := range maxColumns - 1 {
		names = append(names, fmt.Sprintf("c%d", i))
		fields = append(fields, names[i]+" "+types[i%len(types)])
	}
	// Row i has NULL in one column, and ones in the others. They come from JSON, which is quick to plan.
	var data []string
	for _, null := range []int{0, 1, 502, 998} {
		values := slices.Repeat([]string{"1"}, len(names))
		values[null] = "null"
		data = append(data, "["+strings.Join(values, ",")+"]")
	}
	r := open(t, job.Job{Query: fmt.Sprintf("SELECT *, from_unixtime(c0) z FROM UNNEST(CAST(JSON '[%s]' AS array(row(%s)))) t(%s)",
		strings.Join(data, ","), strings.Join(fields, ", "), strings.Join(names, ", "))})
	hashes := map[int64]bool{}
	for _, row := range readRows(t, r, Selection{Rows: packRows}) {
		if hashes[row.Hash] = true; len(row.Values) != maxColumns {
			t.Errorf("a row has %d values", len(row.Values))
		}
	}
	if len(hashes) != len(data) {
		t.Errorf("%d rows have %d hashes", len(data), len(hashes))
	}
}
