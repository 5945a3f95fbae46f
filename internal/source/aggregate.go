package source

import (
	"context"
	"fmt"

	"trino2es/internal/bucket"
	"trino2es/internal/run"
	"trino2es/internal/sqltype"
)

// fingerprintSQL sums up the row hash h as bucket.Fingerprint does.
const fingerprintSQL = "count(*), sum(bitwise_right_shift_arithmetic(h, 32)), " +
	"sum(bitwise_right_shift_arithmetic(bitwise_left_shift(h, 32), 32))"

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
		fingerprintSQL, bucketSQL(r.keyHash, bits), r.summedHash(), r.from(scope, liveRows, spanSQL(r.keyHash, span)))
	err := r.client.query(ctx, sql, func(values []any) error {
		buckets[integer(values[0])] = fingerprint(values[1:])
		return nil
	})
	return buckets, err
}

// BucketsFrom is Buckets for all key hashes. It also returns a bound that no value of a column is below, or nil if it has none.
func (r *Relation) BucketsFrom(
	ctx context.Context, scope run.Scope, column sqltype.Column, bits int,
) (buckets []bucket.Fingerprint, lowest *string, err error) {
	buckets = make([]bucket.Fingerprint, 1<<bits)
	sql := fmt.Sprintf("SELECT b, %s, %s FROM (SELECT %s AS b, %s AS v, %s AS h %s) GROUP BY b",
		boundSQL("min(min(v)) OVER ()", column.Type), fingerprintSQL,
		bucketSQL(r.keyHash, bits), shortSQL(column), r.summedHash(), r.from(scope, liveRows))
	err = r.client.query(ctx, sql, func(values []any) error {
		lowest = text(values[1])
		buckets[integer(values[0])] = fingerprint(values[2:])
		return nil
	})
	return buckets, lowest, err
}

// Deleted returns the buckets in which a scope has rows that deleted_when marks.
func (r *Relation) Deleted(ctx context.Context, scope run.Scope, bits int) (buckets []int, err error) {
	if r.client.condition == "" {
		return nil, nil
	}
	sql := fmt.Sprintf("SELECT DISTINCT %s %s ORDER BY 1", bucketSQL(r.keyHash, bits), r.from(scope, deletedRows))
	err = r.client.query(ctx, sql, func(values []any) error {
		buckets = append(buckets, int(integer(values[0])))
		return nil
	})
	return buckets, err
}

// Max returns a column's highest value in a scope, or nil if it has none. Rows that are not the latest of their key count too.
// Those that fail an expectation do not, as one wrong value could take a cursor past all that is to come.
func (r *Relation) Max(ctx context.Context, scope run.Scope, column sqltype.Column) (highest *string, err error) {
	conditions := r.client.passing()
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
	return r.client.hasRows(ctx, fmt.Sprintf("SELECT 1 FROM %s WHERE %s IS NULL", r.table, quoteName(column.Name)))
}

// KeySpansValues reports whether one key has rows with different values of a column.
func (r *Relation) KeySpansValues(ctx context.Context, scope run.Scope, column sqltype.Column) (bool, error) {
	const maxHalvings = 8
	return r.keySpansValuesIn(ctx, scope, column, bucket.Everything, maxHalvings)
}

// keySpansValuesIn asks about some key hashes. If they are too many for Trino's memory, it asks about each half.
func (r *Relation) keySpansValuesIn(
	ctx context.Context, scope run.Scope, column sqltype.Column, span bucket.Span, halvings int,
) (bool, error) {
	hashes := fmt.Sprintf("SELECT from_big_endian_64(substr(%s, 1, 8)) AS k, from_big_endian_64(%s) AS v %s",
		keyDigestSQL(r.shape.Key), digest(quoteName(column.Name), column.Type, "", 0),
		r.from(scope, r.decidingRows(), spanSQL(r.keyHash, span)))
	found, err := r.client.hasRows(ctx, "SELECT 1 FROM ("+hashes+") GROUP BY k HAVING min(v) <> max(v)")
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
