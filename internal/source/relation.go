package source

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"trino2es/internal/bucket"
	"trino2es/internal/fault"
	"trino2es/internal/run"
	"trino2es/internal/sqltype"
)

// Shape says what a query's rows are, and which of them count.
type Shape struct {
	Columns, Key []sqltype.Column
	// Salt must change whenever equal rows would give other documents.
	Salt string
	// LatestBy, if set, names a column: of the rows with one key, only that with its highest value counts.
	LatestBy string
	// FirstBy, if set, names a column: of the rows with one key, that with its highest value is read first.
	// If deleted_when marks that one, the others count as marked too.
	FirstBy string
}

// Relation is a query's result, with a hash of each row's key and one of the whole row.
type Relation struct {
	client *Client
	shape  Shape
	// table is what follows FROM.
	table   string
	keyHash string
	rowHash string
}

// Relation returns the query's result. Closing it closes the client.
func (c *Client) Relation(shape Shape) *Relation {
	c.prepareInline(shape.Columns)
	rowHash, parts := rowHashSQL(shape.Columns, shape.Salt, c.zone.String())
	table := c.marked()
	if len(parts) > 0 {
		table = "(SELECT *, " + strings.Join(parts, ", ") + " FROM " + table + ")"
	}
	return &Relation{
		table:   table,
		client:  c,
		shape:   shape,
		keyHash: "CAST(from_big_endian_32(substr(" + keyDigestSQL(shape.Key) + ", 1, 4)) AS bigint)",
		rowHash: rowHash,
	}
}

// Close frees the connections.
func (r *Relation) Close() { r.client.Close() }

// Row is one row of the result. Values is valid until the next row is read.
type Row struct {
	Key    int32
	Hash   int64
	Values []any
	// Deleted means that deleted_when marks the row.
	Deleted bool
}

// Selection is the rows of a scope that are in some buckets, and past a key hash if After is set.
type Selection struct {
	Scope   run.Scope
	Buckets bucket.Set
	After   *int32
	// Key, if set, takes only the rows that have it.
	Key *Key
	// KeysOnly leaves the other columns NULL and the hash zero, so that Trino need not read them.
	KeysOnly bool
	// WithDeleted also reads the rows that deleted_when marks.
	WithDeleted bool
	// Rows is about how many there are. It decides only how they are best read.
	Rows int64
}

// Rows reads a selection in the order of key hash, then Shape.FirstBy, then row hash. It returns
// each's error as it is.
func (r *Relation) Rows(ctx context.Context, s Selection, each func(Row) error) error {
	if s.Buckets.IsEmpty() {
		return nil
	}
	conditions := []string{setSQL(r.keyHash, s.Buckets)}
	if s.After != nil {
		conditions = append(conditions, fmt.Sprintf("%s > %d", r.keyHash, *s.After))
	}
	if s.Key != nil {
		conditions = append(conditions, s.Key.conditions...)
	}
	which := r.rivals()
	if s.WithDeleted {
		which = everyRow
	}
	if r.client.condition != "" {
		each = Bury(r.shape, s.WithDeleted, each)
	}
	each = inOrder(each)
	sorted := func(span bucket.Span) reading {
		return reading{keysOnly: s.KeysOnly, from: r.from(s.Scope, which, append(slices.Clip(conditions), spanSQL(r.keyHash, span))...), ordered: true}
	}
	if s.Rows < packRows || s.KeysOnly {
		return r.read(ctx, sorted(bucket.Everything), each)
	}

	begun, err := r.readPacked(ctx, sorted(bucket.Everything), each)
	if begun || !IsOutOfMemory(err) {
		return err
	}
	// Pages are sized by their rows, so wide rows may be too much for one sort.
	span, _ := s.Buckets.Hull()
	for _, half := range span.Halves() {
		if _, err := r.readPacked(ctx, sorted(half), each); err != nil {
			return err
		}
	}
	return nil
}

// readPacked reports whether any row came. Trino's sort sees every row before it returns the first, so a row
// that it cannot take fails the read before that, and the read can start again in another way.
func (r *Relation) readPacked(ctx context.Context, plain reading, each func(Row) error) (begun bool, err error) {
	packed, noting := plain, func(row Row) error {
		begun = true
		return each(row)
	}
	packed.pack = newPack(r.shape.Columns, r.shape.Key)
	// Trino cannot pack a row of over a megabyte.
	if err = r.read(ctx, packed, noting); !begun && failedWith(err, "INVALID_FUNCTION_ARGUMENT") {
		err = r.read(ctx, plain, noting)
	}
	return begun, err
}

// rivals are the rows that must be seen to know which of a key's rows counts.
func (r *Relation) rivals() standing {
	if r.shape.FirstBy != "" {
		return everyRow
	}
	return liveRows
}

// inOrder fails a read whose key hashes go down. Checkpoints and deletes take every key that the
// read has passed as done with, so rows out of order would be skipped and their documents deleted.
func inOrder(each func(Row) error) func(Row) error {
	last := int32(math.MinInt32)
	return func(row Row) error {
		if row.Key < last {
			return fault.Permanentf("Trino gave rows out of the order that was asked for; see whether a gateway or a session property drops ORDER BY")
		}
		last = row.Key
		return each(row)
	}
}

// Sample reads some rows, whichever Trino finds first.
func (r *Relation) Sample(ctx context.Context, rows int, each func(Row) error) error {
	return r.read(ctx, reading{from: fmt.Sprintf("%s LIMIT %d", r.from(nil, liveRows), rows)}, each)
}

// reading is a query for rows.
type reading struct {
	from              string
	ordered, keysOnly bool
	pack              pack
}

func (r *Relation) read(ctx context.Context, q reading, each func(Row) error) error {
	// The sort sees the inner columns, whose own types are smaller than their text.
	inner, outer := []string{r.keyHash + " AS k", r.rowHash + " AS h"}, []string{"k", "h"}
	if q.keysOnly {
		inner[1] = "0 AS h"
	}
	ties, marks := "h", r.client.condition != ""
	if marks {
		ties = "d, h"
		inner, outer = append(inner, deletedColumn+" AS d"), append(outer, "d")
	}
	var loose []int
	for i, column := range r.shape.Columns {
		isPacked := slices.ContainsFunc(q.pack, func(member packed) bool { return member.column == i })
		if isPacked || (q.keysOnly && sqltype.Find(r.shape.Key, column.Name) < 0) {
			continue
		}
		alias := fmt.Sprintf("c%d", i)
		inner, outer = append(inner, quoteName(column.Name)+" AS "+alias), append(outer, wire(alias, column.Type, 0))
		loose = append(loose, i)
	}
	if len(q.pack) > 0 {
		inner, outer = append(inner, q.pack.sql(r.shape.Columns)+" AS p"), append(outer, "p")
	}
	order := ""
	switch {
	case q.ordered && r.shape.FirstBy != "":
		inner, order = append(inner, quoteName(r.shape.FirstBy)+" AS o"), " ORDER BY k, o DESC NULLS LAST, "+ties
	case q.ordered:
		order = " ORDER BY k, " + ties
	}
	sql := fmt.Sprintf("SELECT %s FROM (SELECT %s %s)%s", strings.Join(outer, ", "), strings.Join(inner, ", "), q.from, order)

	values, pages := make([]any, len(r.shape.Columns)), &shelf{columns: len(outer)}
	var in decoder
	var dates dateTexts
	readRows := func(rows []byte) error {
		in.reset(rows)
		for in.token('['); in.more(); {
			in.token('[')
			row := Row{Key: int32(in.integer()), Hash: in.integer(), Values: values, Deleted: marks && in.boolean()}
			for _, i := range loose {
				values[i] = in.value(&r.shape.Columns[i].Type)
			}
			var packed []byte
			if len(q.pack) > 0 {
				packed = in.binary()
			}
			if in.token(']'); in.err != nil {
				break
			}
			if len(q.pack) > 0 {
				q.pack.unpack(packed, values, &dates)
			}
			if err := each(row); err != nil {
				return err
			}
		}
		return in.err
	}
	return r.client.watchQuery(ctx, sql, &watch{shelf: pages}, func(ticket []any) error { return pages.redeem(ticket, readRows) })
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
