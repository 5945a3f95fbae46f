package source

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"trino2es/internal/bucket"
	"trino2es/internal/fault"
	"trino2es/internal/job"
	"trino2es/internal/run"
	"trino2es/internal/source/statement"
	"trino2es/internal/sqltype"
)

// fingerprintSQL sums up the row hash h as bucket.Fingerprint does.
const fingerprintSQL = "count(*), sum(bitwise_right_shift_arithmetic(h, 32)), sum(bitwise_right_shift_arithmetic(bitwise_left_shift(h, 32), 32))"

func fingerprint(values []any) bucket.Fingerprint {
	return bucket.Fingerprint{Rows: integer(values[0]), High: integer(values[1]), Low: integer(values[2])}
}

// Count returns how many rows a scope has.
func (r *Relation) Count(ctx context.Context, scope run.Scope) (rows int64, err error) {
	err = r.client.query(ctx, "SELECT count(*) "+r.from(scope, liveRows), func(values []any) error {
		rows = integer(values[0])
		return nil
	})
	return rows, err
}

// Buckets returns the fingerprint of every bucket, of the scope's rows that are in span.
func (r *Relation) Buckets(ctx context.Context, scope run.Scope, span bucket.Span, bits int) ([]bucket.Fingerprint, error) {
	buckets := make([]bucket.Fingerprint, 1<<bits)
	sql := fmt.Sprintf("SELECT b, %s FROM (SELECT %s AS b, %s AS h %s) GROUP BY b",
		fingerprintSQL, bucketSQL(r.keyHash, bits), r.rowHash, r.from(scope, liveRows, spanSQL(r.keyHash, span)))
	return buckets, r.client.query(ctx, sql, func(values []any) error {
		buckets[integer(values[0])] = fingerprint(values[1:])
		return nil
	})
}

// Deleted returns the buckets in which a scope has rows that deleted_when marks.
func (r *Relation) Deleted(ctx context.Context, scope run.Scope, bits int) (buckets []int, err error) {
	if r.client.condition == "" {
		return nil, nil
	}
	err = r.client.query(ctx, fmt.Sprintf("SELECT DISTINCT %s %s ORDER BY 1", bucketSQL(r.keyHash, bits), r.from(scope, deletedRows)), func(values []any) error {
		buckets = append(buckets, int(integer(values[0])))
		return nil
	})
	return buckets, err
}

// Max returns a column's highest value in a scope, or nil if it has none. Rows that are not the latest of their key count too.
func (r *Relation) Max(ctx context.Context, scope run.Scope, column sqltype.Column) (highest *string, err error) {
	var conditions []string
	for _, bounds := range scope {
		conditions = append(conditions, r.rangeSQL(bounds))
	}
	sql := fmt.Sprintf("SELECT %s FROM %s%s", boundSQL("max("+quoteName(column.Name)+")", column.Type), r.table, where(conditions))
	err = r.client.query(ctx, sql, func(values []any) error {
		highest = text(values[0])
		return nil
	})
	return highest, err
}

// HasNulls reports whether a column is NULL in any row of the query, the latest of its key or not.
func (r *Relation) HasNulls(ctx context.Context, column sqltype.Column) (found bool, err error) {
	err = r.client.query(ctx, fmt.Sprintf("SELECT 1 FROM %s WHERE %s IS NULL LIMIT 1", r.table, quoteName(column.Name)), func([]any) error {
		found = true
		return nil
	})
	return found, err
}

func boundSQL(x string, t sqltype.Type) string { return "CAST(" + wire(x, t, 0) + " AS varchar)" }

var typedTimestamp = regexp.MustCompile(`^(\d{4}-\d\d-\d\d)[Tt ]([\d:.]+) ?(.*)$`)

// Bound reads what a user typed as a value of a column's type, by Trino's own rules.
func (r *Relation) Bound(ctx context.Context, column sqltype.Column, typed string) (bound *string, err error) {
	if column.Type.Kind == sqltype.Varchar {
		return &typed, nil
	}
	value := sqltype.Quote(typed)
	if parts := typedTimestamp.FindStringSubmatch(typed); parts != nil {
		zone := parts[3]
		if strings.EqualFold(zone, "Z") {
			zone = "UTC"
		}
		value = sqltype.Quote(strings.TrimSpace(parts[1] + " " + parts[2] + " " + zone))
		// A plain cast would drop the zone that was typed.
		if zone != "" && column.Type.Kind == sqltype.Timestamp {
			value = fmt.Sprintf("at_timezone(CAST(%s AS timestamp(12) with time zone), current_timezone())", value)
		}
	}
	cast := fmt.Sprintf("CAST(%s AS %s)", value, column.Type)
	err = r.client.query(ctx, "SELECT "+boundSQL(cast, column.Type), func(values []any) error {
		bound = text(values[0])
		return nil
	})
	if statement.Failed(err) && fault.IsPermanent(err) {
		return nil, job.Mistakef("page_by", "%q is not a value of %s, which has the type %s", typed, column.Name, column.Type)
	}
	return bound, err
}

// Slice is a short run of a column's values.
type Slice struct {
	// First is the lowest value. It is nil in the slice of NULLs.
	First *string
	bucket.Fingerprint
}

// Slices cuts a scope along a column into slices of about so many rows, and calls each in the
// column's order with NULL last. A slice is larger when many rows share a value.
// Without hashes, only the column is read and the fingerprints hold just counts.
func (r *Relation) Slices(ctx context.Context, scope run.Scope, column sqltype.Column, rows int64, hashes bool, each func(Slice)) error {
	// Text is cut short because it goes into history, as the bounds of pages.
	value, slice := "substr("+quoteName(column.Name)+", 1, 64)", "v"
	if column.Type.Kind != sqltype.Varchar {
		value = quoteName(column.Name)
		width, err := r.sliceWidth(ctx, scope, column, rows)
		if err != nil {
			return err
		}
		slice = fmt.Sprintf("floor(%s / %s)", numberSQL("v", column.Type), strconv.FormatFloat(width, 'E', -1, 64))
	}
	hash := "BIGINT '0'"
	if hashes {
		hash = r.rowHash
	}
	sql := fmt.Sprintf("SELECT %s, %s FROM (SELECT %s AS v, %s AS h %s) GROUP BY %s ORDER BY min(v) NULLS LAST",
		boundSQL("min(v)", column.Type), fingerprintSQL, value, hash, r.from(scope, liveRows), slice)
	return r.client.query(ctx, sql, func(values []any) error {
		each(Slice{text(values[0]), fingerprint(values[1:])})
		return nil
	})
}

// numberSQL maps a column to doubles, keeping its order. Times count in whole seconds, so that
// slices part where an index that keeps only milliseconds can part them too.
func numberSQL(x string, t sqltype.Type) string {
	switch t.Kind {
	case sqltype.Date:
		x = fmt.Sprintf("date_diff('day', DATE '1970-01-01', %s)", x)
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
			if high, _ := quantiles[i].(float64); high > low {
				gaps = append(gaps, high-low)
			}
		}
		if slices.Sort(gaps); len(gaps) > 0 {
			width = gaps[len(gaps)/4] * float64(rows) * steps / float64(integer(values[0]))
		}
		return nil
	})
	return width, err
}

// KeySpansValues reports whether one key has rows with different values of a column.
func (r *Relation) KeySpansValues(ctx context.Context, scope run.Scope, column sqltype.Column) (bool, error) {
	const maxHalvings = 8
	return r.keySpansValuesIn(ctx, scope, column, bucket.Everything, maxHalvings)
}

// keySpansValuesIn asks about some key hashes. If they are too many for Trino's memory, it asks about each half.
func (r *Relation) keySpansValuesIn(ctx context.Context, scope run.Scope, column sqltype.Column, span bucket.Span, halvings int) (found bool, err error) {
	sql := fmt.Sprintf("SELECT 1 FROM (SELECT from_big_endian_64(substr(%s, 1, 8)) AS k, from_big_endian_64(%s) AS v %s) GROUP BY k HAVING min(v) <> max(v) LIMIT 1",
		keyDigestSQL(r.shape.Key), digest(quoteName(column.Name), column.Type, "", 0), r.from(scope, r.rivals(), spanSQL(r.keyHash, span)))
	err = r.client.query(ctx, sql, func([]any) error {
		found = true
		return nil
	})
	if !IsOutOfMemory(err) || halvings == 0 {
		return found, err
	}
	for _, half := range span.Halves() {
		found, err = r.keySpansValuesIn(ctx, scope, column, half, halvings-1)
		if found || err != nil {
			break
		}
	}
	return found, err
}
