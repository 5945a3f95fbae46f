package connect

import (
	"context"
	"maps"
	"slices"

	"trino2es/internal/bucket"
	"trino2es/internal/index"
	"trino2es/internal/run"
	"trino2es/internal/source"
)

// Agrees reports whether the documents in a scope have the fingerprint that its rows have now. With except, it leaves
// that scope out of both. What cannot be told does not agree: only a cancellation or a busy Trino is an error.
func (s Stored) Agrees(ctx context.Context, scope, except run.Scope) (bool, error) {
	agrees, err := s.agrees(ctx, scope, except)
	if err != nil && (ctx.Err() != nil || source.IsBusy(err)) {
		return false, err
	}
	return agrees && err == nil, nil
}

func (s Stored) agrees(ctx context.Context, scope, except run.Scope) (bool, error) {
	if !s.index.CanFilter(slices.Concat(scope, except)) {
		return false, nil
	}
	documents := s.Inside(scope)
	var excepted bucket.Fingerprint
	var err error
	// The small scope goes first, so that the long statement begins before the tables have moved on.
	if except != nil {
		documents = index.All(documents, s.Outside(except))
		if excepted, err = s.sumRows(ctx, slices.Concat(scope, except)); err != nil {
			return false, err
		}
	}
	rows, err := s.sumRows(ctx, scope)
	if err != nil {
		return false, err
	}
	// The server sums in doubles, which are exact only for a limited number of documents.
	stored, err := s.Buckets(ctx, documents, bucket.ExactBitsFor(rows.Rows))
	return rows == bucket.Sum(append(slices.Collect(maps.Values(stored)), excepted)), err
}

func (s Stored) sumRows(ctx context.Context, scope run.Scope) (bucket.Fingerprint, error) {
	halves, err := s.conn.Source.Buckets(ctx, scope, bucket.Everything, 1)
	return bucket.Sum(halves), err
}
