package reconcile

import (
	"context"
	"encoding/json/jsontext"
	"slices"

	"trino2es/internal/document"
	"trino2es/internal/index"
	"trino2es/internal/run"
	"trino2es/internal/sqltype"
)

// maxStaleTokens keeps a query that lists them well within the 65,536 terms that it may have.
const maxStaleTokens = 20_000

// rangeFields finds the fields by which the index can select the documents of a range.
func (s *session) rangeFields(mapping document.Mapping) map[string]string {
	names := []string{s.job.PageBy}
	if s.job.Cursor != nil {
		names = append(names, s.job.Cursor.Column)
	}
	fields := map[string]string{}
	for _, name := range names {
		if name == "" {
			continue
		}
		column, field := s.column(name), s.encoder.Field(name)
		actual := mapping.Find(field)
		subfields := document.Mapping{"properties": actual["fields"]}
		switch {
		case ordersLike(actual, column.Type.Kind):
			fields[column.Name] = field
		case ordersLike(subfields.Find("keyword"), column.Type.Kind): // as dynamic mapping makes for text
			fields[column.Name] = field + ".keyword"
		}
	}
	return fields
}

func ordersLike(field document.Mapping, kind sqltype.Kind) bool {
	types := []string{"byte", "short", "integer", "long", "float", "double", "scaled_float"}
	switch {
	case kind == sqltype.Varchar:
		types = []string{"keyword"}
	case kind.IsTemporal():
		types = []string{"date", "date_nanos"}
	}
	return slices.Contains(types, field.Type()) && field["index"] != false && field["normalizer"] == nil
}

// filter selects a scope's documents. Where the index rounds a value it may select a few more or
// fewer; that costs a comparison, and never a row, as the hashes decide what is equal.
func (s *session) filter(scope run.Scope) index.Query {
	filters := []index.Query{}
	for _, r := range scope {
		field := s.plan.Fields[r.Column]
		bound := func(text *string) jsontext.Value {
			if text == nil {
				return nil
			}
			return s.encoder.Bound(r.Column, *text)
		}
		values := index.Between(field, bound(r.From), bound(r.To), s.column(r.Column).Type.Kind.IsTemporal())
		switch nulls := index.Not(index.Has(field)); r.Nulls {
		case run.OnlyNulls:
			values = nulls
		case run.AndNulls:
			values = index.Any(values, nulls)
		}
		filters = append(filters, values)
	}
	return index.All(filters...)
}

// current selects those of our documents in a scope whose lookups still hold, and counts them.
// Trino's hashes cannot see a changed lookup entry; leaving its documents out makes their buckets differ.
// The count is zero where fingerprints can tell nothing.
func (s *session) current(ctx context.Context, scope run.Scope) (q index.Query, documents int64, err error) {
	if s.plan.Empty || s.plan.Kind == run.Verify || !s.plan.CanFilter(scope) {
		return nil, 0, nil
	}
	q = index.All(index.Ours(), s.filter(scope))
	stale, err := s.staleTokens(ctx, q, maxStaleTokens)
	if err != nil || len(stale) == maxStaleTokens {
		return nil, 0, err
	}
	if len(stale) > 0 {
		q = index.All(q, index.Not(index.Uses(stale)))
	}
	documents, err = s.index.Count(ctx, s.plan.Target, q)
	return q, documents, err
}

// staleTokens returns up to limit of the matching documents' tokens whose entries have changed.
func (s *session) staleTokens(ctx context.Context, q index.Query, limit int) (stale []string, err error) {
	if len(s.job.Lookups) == 0 {
		return nil, nil
	}
	for token, err := range s.index.Tokens(ctx, s.plan.Target, q) {
		if err != nil {
			return nil, err
		}
		changed, err := s.encoder.IsStale(token)
		if err != nil {
			return nil, err
		}
		if changed {
			if stale = append(stale, token); len(stale) == limit {
				break
			}
		}
	}
	return stale, nil
}
