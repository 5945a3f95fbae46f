package source

import (
	"context"
	"fmt"
	"strings"

	"trino2es/internal/run"
)

// Distinct gives each combination of values that the columns at some positions have in a scope, as a
// row whose other values are NULL. It leaves out the rows that fail an expectation, and returns each's error as it is.
func (r *Relation) Distinct(ctx context.Context, scope run.Scope, columns []int, each func(values []any) error) error {
	return r.distinct(ctx, r.from(scope, passingRows), columns, each)
}

// DistinctDeleted is Distinct for all the rows that deleted_when marks. The job must have that.
func (r *Relation) DistinctDeleted(ctx context.Context, columns []int, each func(values []any) error) error {
	return r.distinct(ctx, r.from(nil, deletedRows), columns, each)
}

func (r *Relation) distinct(ctx context.Context, from string, columns []int, each func(values []any) error) error {
	selected := make([]string, len(columns))
	for n, i := range columns {
		selected[n] = wire(quoteName(r.shape.Columns[i].Name), r.shape.Columns[i].Type, 0)
	}
	values := make([]any, len(r.shape.Columns))
	sql := fmt.Sprintf("SELECT DISTINCT %s %s", strings.Join(selected, ", "), from)
	return r.client.query(ctx, sql, func(fetched []any) error {
		for n, i := range columns {
			values[i] = fetched[n]
		}
		return each(values)
	})
}
