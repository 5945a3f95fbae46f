package source

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"trino2es/internal/bucket"
	"trino2es/internal/run"
	"trino2es/internal/sqltype"
)

// Slice is a short run of a column's values.
type Slice struct {
	// First is the lowest value. It is nil in the slice of NULLs.
	First *string
	bucket.Fingerprint
}

// Slices cuts a scope along a column into slices of about so many rows, and calls each in the
// column's order with NULL last. A slice is larger when many rows share a value.
// Without hashes, only the column is read and the fingerprints hold just counts.
func (r *Relation) Slices(
	ctx context.Context, scope run.Scope, column sqltype.Column, rows int64, hashes bool, each func(Slice),
) error {
	slice := "v"
	if column.Type.Kind != sqltype.Varchar {
		width, err := r.sliceWidth(ctx, scope, column, rows)
		if err != nil {
			return err
		}
		slice = fmt.Sprintf("floor(%s / %s)", numberSQL("v", column.Type), strconv.FormatFloat(width, 'E', -1, 64))
	}
	hash := "BIGINT '0'"
	if hashes {
		hash = r.summedHash()
	}
	sql := fmt.Sprintf("SELECT %s, %s FROM (SELECT %s AS v, %s AS h %s) GROUP BY %s ORDER BY min(v) NULLS LAST",
		boundSQL("min(v)", column.Type), fingerprintSQL, shortSQL(column), hash, r.from(scope, liveRows), slice)
	return r.client.query(ctx, sql, func(values []any) error {
		each(Slice{text(values[0]), fingerprint(values[1:])})
		return nil
	})
}

// shortSQL cuts a column's text short, because the bounds of pages go into history.
func shortSQL(column sqltype.Column) string {
	if column.Type.Kind == sqltype.Varchar {
		return "substr(" + quoteName(column.Name) + ", 1, 64)"
	}
	return quoteName(column.Name)
}

// numberSQL maps a column to doubles, keeping its order. Times count in whole seconds, so that
// slices part where an index that keeps only milliseconds can part them too.
func numberSQL(x string, t sqltype.Type) string {
	switch t.Kind {
	case sqltype.Date:
		x = daysSQL(x)
	case sqltype.Timestamp:
		x = fmt.Sprintf("date_diff('second', TIMESTAMP '1970-01-01 00:00:00', date_trunc('second', %s))", x)
	case sqltype.TimestampTZ:
		x = fmt.Sprintf("floor(to_unixtime(%s))", x)
	}
	return "CAST(" + x + " AS double)"
}

// sliceWidth goes by the dense parts of the column, so that outliers and gaps do not widen it.
func (r *Relation) sliceWidth(ctx context.Context, scope run.Scope, column sqltype.Column, rows int64) (float64, error) {
	const steps = 20
	width := 1.0
	sql := fmt.Sprintf("SELECT count(v), approx_percentile(v, transform(sequence(0, %d), i -> i / %dE0)) FROM (SELECT %s AS v %s)",
		steps, steps, numberSQL(quoteName(column.Name), column.Type), r.from(scope, liveRows))
	err := r.client.query(ctx, sql, func(values []any) error {
		quantiles, _ := values[1].([]any)
		var gaps []float64
		for i := 1; i < len(quantiles); i++ {
			low, _ := quantiles[i-1].(float64)
			high, _ := quantiles[i].(float64)
			if high > low {
				gaps = append(gaps, high-low)
			}
		}
		slices.Sort(gaps)
		if len(gaps) > 0 {
			width = gaps[len(gaps)/4] * float64(rows) * steps / float64(integer(values[0]))
		}
		return nil
	})
	return width, err
}
