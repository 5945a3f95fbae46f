package source

import (
	"context"
	"fmt"
	"math"
	"slices"

	"trino2es/internal/bucket"
	"trino2es/internal/fault"
	"trino2es/internal/run"
	"trino2es/internal/source/statement"
)

// Row is one row of the result. Values is valid until the next row is read.
type Row struct {
	Key    int32
	Hash   int64
	Values []any
	// Deleted means that deleted_when marks the row.
	Deleted bool
	// Unmet is the first of the job's expectations that the row fails, if any.
	Unmet string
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
	// Unordered spares Trino the sort, so that a search can end early. It needs WithDeleted, as marks depend on the order.
	Unordered bool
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
		var ofKey []string
		ofKey, each = r.narrowTo(*s.Key, each)
		conditions = append(conditions, ofKey...)
	}
	which := r.decidingRows()
	if s.WithDeleted {
		which = everyRow
	}
	if s.Unordered {
		return r.read(ctx, rowQuery{from: r.from(s.Scope, which, conditions...), keysOnly: s.KeysOnly}, each)
	}
	if r.client.condition != "" {
		each = Bury(r.shape, s.WithDeleted, each)
	}
	each = inOrder(each)
	hull, _ := s.Buckets.Hull()
	sorted := func(span bucket.Span) rowQuery {
		inSpan := slices.Clip(conditions)
		if span != hull {
			inSpan = append(inSpan, spanSQL(r.keyHash, span))
		}
		return rowQuery{from: r.from(s.Scope, which, inSpan...), ordered: true, keysOnly: s.KeysOnly}
	}
	if s.Rows < packRows || s.KeysOnly {
		return r.read(ctx, sorted(hull), each)
	}
	return r.readInHalves(ctx, sorted, hull, s.Rows, each)
}

// readInHalves reads a span that has about so many rows. Pages are sized by their rows, so wide rows may be too much
// for one sort. Each half is then read in the same way.
func (r *Relation) readInHalves(
	ctx context.Context, sorted func(bucket.Span) rowQuery, span bucket.Span, rows int64, each func(Row) error,
) error {
	const fewRows = 50_000
	begun, err := r.readPacked(ctx, sorted(span), each)
	if begun || !IsOutOfMemory(err) || rows <= fewRows {
		return err
	}
	for _, half := range span.Halves() {
		if err := r.readInHalves(ctx, sorted, half, rows/2, each); err != nil {
			return err
		}
	}
	return nil
}

// readPacked reports whether any row came. Trino's sort sees every row before it returns the first, so a row
// that it cannot take fails the read before that, and the read can start again in another way.
func (r *Relation) readPacked(ctx context.Context, plain rowQuery, each func(Row) error) (begun bool, err error) {
	track := func(row Row) error {
		begun = true
		return each(row)
	}
	packed := plain
	packed.pack = newPack(r.shape.Columns, r.shape.Key)
	err = r.read(ctx, packed, track)
	// Trino cannot pack a row of over a megabyte.
	if !begun && statement.FailedWith(err, "INVALID_FUNCTION_ARGUMENT") {
		err = r.read(ctx, plain, track)
	}
	return begun, err
}

// decidingRows are the rows that must be seen to know which of a key's rows counts.
func (r *Relation) decidingRows() rowFilter {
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
			return fault.Permanentf("Trino gave rows out of the order that was asked for; " +
				"see whether a gateway or a session property drops ORDER BY")
		}
		last = row.Key
		return each(row)
	}
}

// Sample reads some rows, whichever Trino finds first.
func (r *Relation) Sample(ctx context.Context, rows int, each func(Row) error) error {
	return r.read(ctx, rowQuery{from: fmt.Sprintf("%s LIMIT %d", r.from(nil, liveRows), rows)}, each)
}
