package source

import (
	"context"
	"fmt"
	"sync/atomic"

	"trino2es/internal/run"
	"trino2es/internal/source/statement"
	"trino2es/internal/sqltype"
)

// Prunes reports whether a condition on a column lets Trino pass over most of a scope, which has so many rows.
// That depends on the files' layout and on the joins, which no plan shows, so it tries one of the column's values.
func (r *Relation) Prunes(ctx context.Context, scope run.Scope, column sqltype.Column, rows int64) (bool, error) {
	var value *string
	sql := fmt.Sprintf("SELECT %s FROM (SELECT %s AS v %s) WHERE v IS NOT NULL LIMIT 1",
		boundSQL("v", column.Type), shortSQL(column), r.from(scope, liveRows))
	err := r.client.query(ctx, sql, func(values []any) error {
		value = text(values[0])
		return nil
	})
	if err != nil || value == nil {
		return false, err
	}
	var read atomic.Int64
	metered := statement.WithMeter(ctx, func(rows int64) { read.Add(rows) })
	matching, err := r.Count(metered, scope.And(&run.Range{Column: column.Name, In: []string{*value}}))
	return read.Load()-matching <= (rows-matching)/2, err
}
