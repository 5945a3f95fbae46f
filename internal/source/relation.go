package source

import (
	"context"
	"fmt"
	"strings"

	"github.com/trinodb/trino-go-client/trino"

	"trino2es/internal/bucket"
	"trino2es/internal/run"
	"trino2es/internal/sqltype"
)

// Relation is a query's result, with a hash of each row's key and one of the whole row.
type Relation struct {
	client  *Client
	columns []sqltype.Column
	key     []sqltype.Column
	// table is what follows FROM.
	table   string
	keyHash string
	rowHash string
}

// Relation returns the query's result. salt must change whenever equal rows would give other documents.
func (c *Client) Relation(columns, key []sqltype.Column, salt string) *Relation {
	rowHash, parts := rowHashSQL(columns, salt, c.zone)
	table := c.subquery()
	if len(parts) > 0 {
		table = "(SELECT *, " + strings.Join(parts, ", ") + " FROM " + table + ")"
	}
	return &Relation{
		table:   table,
		client:  c,
		columns: columns,
		key:     key,
		keyHash: "CAST(from_big_endian_32(substr(" + keyDigestSQL(key) + ", 1, 4)) AS bigint)",
		rowHash: rowHash,
	}
}

// Row is one row of the result. Values is valid until the next row is read.
type Row struct {
	Key    int32
	Hash   int64
	Values []any
}

// Selection is the rows of a scope that are in some buckets, and past a key hash if After is set.
type Selection struct {
	Scope   run.Scope
	Buckets bucket.Set
	After   *int32
	// KeysOnly leaves the other columns NULL and the hash zero, so that Trino need not read them.
	KeysOnly bool
}

// Rows reads a selection in the order of key hash, then row hash. It returns each's error as it is.
func (r *Relation) Rows(ctx context.Context, s Selection, each func(Row) error) error {
	if s.Buckets.IsEmpty() {
		return nil
	}
	conditions := []string{setSQL(r.keyHash, s.Buckets)}
	if s.After != nil {
		conditions = append(conditions, fmt.Sprintf("%s > %d", r.keyHash, *s.After))
	}
	// The sort sees the columns in their own types, which are smaller than their text.
	return r.read(ctx, s.KeysOnly, r.from(s.Scope, conditions...), " ORDER BY k, h", each)
}

// Sample reads some rows, whichever Trino finds first.
func (r *Relation) Sample(ctx context.Context, rows int, each func(Row) error) error {
	return r.read(ctx, false, fmt.Sprintf("%s LIMIT %d", r.from(nil), rows), "", each)
}

func (r *Relation) read(ctx context.Context, keysOnly bool, from, order string, each func(Row) error) error {
	inner, outer := []string{r.keyHash + " AS k", r.rowHash + " AS h"}, []string{"k", "h"}
	if keysOnly {
		inner[1] = "0 AS h"
	}
	var nested []int
	for i, column := range r.columns {
		if keysOnly && sqltype.Find(r.key, column.Name) < 0 {
			outer = append(outer, "NULL")
			continue
		}
		alias := fmt.Sprintf("c%d", i)
		inner, outer = append(inner, quoteName(column.Name)+" AS "+alias), append(outer, wire(alias, column.Type, 0))
		if column.Type.Kind.IsNested() {
			nested = append(nested, i)
		}
	}
	sql := fmt.Sprintf("SELECT %s FROM (SELECT %s %s)%s", strings.Join(outer, ", "), strings.Join(inner, ", "), from, order)
	return r.client.query(ctx, sql, func(values []any) error {
		row := Row{int32(integer(values[0])), integer(values[1]), values[2:]}
		for _, i := range nested {
			row.Values[i] = unwrapRows(row.Values[i])
		}
		return each(row)
	})
}

// from ends a SELECT over the scope's rows.
func (r *Relation) from(scope run.Scope, conditions ...string) string {
	for _, bounds := range scope {
		conditions = append(conditions, rangeSQL(bounds, r.typeOf(bounds.Column)))
	}
	if len(conditions) == 0 {
		return "FROM " + r.table
	}
	return "FROM " + r.table + " WHERE " + strings.Join(conditions, " AND ")
}

func (r *Relation) typeOf(column string) sqltype.Type {
	return r.columns[sqltype.Find(r.columns, column)].Type
}

// unwrapRows replaces the driver's rows with plain slices, at any depth.
func unwrapRows(value any) any {
	switch value := value.(type) {
	case trino.Row:
		fields := make([]any, value.Len())
		for i := range fields {
			fields[i] = unwrapRows(value.Value(i))
		}
		return fields
	case []any:
		for i, element := range value {
			value[i] = unwrapRows(element)
		}
	}
	return value
}

// integer reads a bigint that this package selected. NULL, as the sum of no rows, is zero.
func integer(value any) int64 {
	n, _ := value.(int64)
	return n
}

// text reads a varchar that this package selected.
func text(value any) *string {
	if s, ok := value.(string); ok {
		return &s
	}
	return nil
}
