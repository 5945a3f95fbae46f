package source

import (
	"context"
	"fmt"
	"strings"

	"trino2es/internal/bucket"
	"trino2es/internal/run"
)

// Sums gives the fingerprint of a scope's rows for each combination of values that the columns at some positions have.
// It gives those as a row whose other values are NULL.
func (r *Relation) Sums(ctx context.Context, scope run.Scope, columns []int, each func(values []any, sum bucket.Fingerprint)) error {
	selected, names := make([]string, len(columns)), make([]string, len(columns))
	for n, i := range columns {
		names[n] = fmt.Sprint("g", n)
		selected[n] = wire(quoteName(r.shape.Columns[i].Name), r.shape.Columns[i].Type, 0) + " AS " + names[n]
	}
	sql := fmt.Sprintf("SELECT %s, %s FROM (SELECT %s, %s AS h %s) GROUP BY %[1]s",
		strings.Join(names, ", "), fingerprintSQL, strings.Join(selected, ", "), r.summedHash(), r.from(scope, liveRows))
	values := make([]any, len(r.shape.Columns))
	return r.client.query(ctx, sql, func(fetched []any) error {
		for n, i := range columns {
			values[i] = fetched[n]
		}
		each(values, fingerprint(fetched[len(columns):]))
		return nil
	})
}
