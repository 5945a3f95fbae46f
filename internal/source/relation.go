package source

import (
	"context"
	"fmt"
	"slices"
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
	// Rows is about how many there are. It decides only how they are best read.
	Rows int64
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
	plain := reading{keysOnly: s.KeysOnly, from: r.from(s.Scope, conditions...), order: " ORDER BY k, h"}
	if s.Rows < packRows || s.KeysOnly {
		return r.read(ctx, plain, each)
	}
	joined, begun := plain, false
	joined.pack = newPack(r.columns, r.key)
	err := r.read(ctx, joined, func(row Row) error {
		begun = true
		return each(row)
	})
	// Trino joins no more than a megabyte. The sort meets every row before it gives the first.
	if !begun && failedWith(err, "INVALID_FUNCTION_ARGUMENT") {
		return r.read(ctx, plain, each)
	}
	return err
}

// Sample reads some rows, whichever Trino finds first.
func (r *Relation) Sample(ctx context.Context, rows int, each func(Row) error) error {
	return r.read(ctx, reading{from: fmt.Sprintf("%s LIMIT %d", r.from(nil), rows)}, each)
}

// reading is a query for rows.
type reading struct {
	from, order string
	keysOnly    bool
	pack        pack
}

func (r *Relation) read(ctx context.Context, q reading, each func(Row) error) error {
	// The sort sees the inner columns, whose own types are smaller than their text.
	inner, outer := []string{r.keyHash + " AS k", r.rowHash + " AS h"}, []string{"k", "h"}
	if q.keysOnly {
		inner[1] = "0 AS h"
	}
	var loose []int
	for i, column := range r.columns {
		isPacked := slices.ContainsFunc(q.pack, func(member packed) bool { return member.column == i })
		if isPacked || (q.keysOnly && sqltype.Find(r.key, column.Name) < 0) {
			continue
		}
		alias := fmt.Sprintf("c%d", i)
		inner, outer = append(inner, quoteName(column.Name)+" AS "+alias), append(outer, wire(alias, column.Type, 0))
		loose = append(loose, i)
	}
	if len(q.pack) > 0 {
		inner, outer = append(inner, q.pack.sql(r.columns)+" AS p"), append(outer, "p")
	}
	sql := fmt.Sprintf("SELECT %s FROM (SELECT %s %s)%s", strings.Join(outer, ", "), strings.Join(inner, ", "), q.from, q.order)
	values := make([]any, len(r.columns))
	return r.client.query(ctx, sql, func(fetched []any) error {
		for n, i := range loose {
			values[i] = unwrapRows(fetched[2+n])
		}
		if len(q.pack) > 0 {
			q.pack.unpack(fetched[len(fetched)-1].([]byte), values)
		}
		return each(Row{int32(integer(fetched[0])), integer(fetched[1]), values})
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
