package connect

import (
	"context"
	"encoding/json/jsontext"

	"trino2es/internal/index"
	"trino2es/internal/run"
	"trino2es/internal/target"
)

// maxStaleTokens keeps a query that lists them well within the 65,536 terms that it may have.
const maxStaleTokens = 20_000

// Stored reads a job's documents in the index that a run writes.
type Stored struct {
	Reader
	conn  *Conn
	index run.Index
}

// Stored returns the job's documents in an index.
func (c *Conn) Stored(x run.Index) Stored {
	return Stored{Reader: c.Cluster.Documents(x.Name), conn: c, index: x}
}

// Own selects the job's documents: ours, less those of the jobs that it shares the index with.
func (s Stored) Own() index.Query {
	switch sharing := s.index.Sharing; {
	case sharing == nil:
		return index.Ours()
	case sharing.First != "":
		return index.WrittenBy(sharing.Partners)
	default:
		return index.All(index.Ours(), index.Not(index.WrittenBy(sharing.Others)))
	}
}

// Inside selects the job's documents in a scope.
func (s Stored) Inside(scope run.Scope) index.Query { return index.All(s.Own(), s.Filter(scope)) }

// Outside selects the rest of the job's documents.
func (s Stored) Outside(scope run.Scope) index.Query {
	return index.All(s.Own(), index.Not(s.Filter(scope)))
}

// Filter selects anyone's documents in a scope. Where the index rounds a value it may select a few more or fewer; that
// costs a comparison, and never a row, as the hashes decide what is equal.
func (s Stored) Filter(scope run.Scope) index.Query {
	filters := []index.Query{}
	for _, r := range scope {
		filters = append(filters, s.inRange(r))
	}
	return index.All(filters...)
}

func (s Stored) inRange(r run.Range) index.Query {
	field := s.index.RangeFields[r.Column]
	isTemporal := s.conn.Column(r.Column).Type.Kind.IsTemporal()
	bound := func(text *string) jsontext.Value {
		if text == nil {
			return nil
		}
		return s.conn.Encoder.Bound(r.Column, *text)
	}
	var spans []index.Query
	for _, span := range r.Spans() {
		spans = append(spans, index.Between(field, bound(span.From), bound(span.To), isTemporal))
	}
	values, nulls := index.Any(spans...), index.Not(index.Has(field))
	if r.In != nil {
		values = index.Among(field, s.valuesOf(r))
	}
	switch r.Nulls {
	case run.OnlyNulls:
		values = nulls
	case run.AndNulls:
		values = index.Any(values, nulls)
	}
	if len(r.AndKeys) > 0 {
		values = index.Any(values, index.WithKeys(r.AndKeys))
	}
	return values
}

func (s Stored) valuesOf(r run.Range) []jsontext.Value {
	values := make([]jsontext.Value, len(r.In))
	for i, text := range r.In {
		values[i] = s.conn.Encoder.Bound(r.Column, text)
	}
	return values
}

// Current selects those of the job's documents in a scope whose lookups still hold, and counts them.
// Trino's hashes cannot see a changed lookup entry; leaving its documents out makes their buckets differ.
// The count is zero where fingerprints can tell nothing.
func (s Stored) Current(ctx context.Context, scope run.Scope) (q index.Query, documents int64, err error) {
	if !s.index.CanFilter(scope) {
		return nil, 0, nil
	}
	q = s.Inside(scope)
	stale, err := s.staleTokens(ctx, q, maxStaleTokens)
	if err != nil || len(stale) == maxStaleTokens {
		return nil, 0, err
	}
	if len(stale) > 0 {
		q = index.All(q, index.Not(index.Uses(stale)))
	}
	documents, err = s.Count(ctx, q)
	return q, documents, err
}

// HasStaleLookups reports whether an entry that some document looked up has changed since.
func (s Stored) HasStaleLookups(ctx context.Context) (bool, error) {
	stale, err := s.staleTokens(ctx, s.Own(), 1)
	return len(stale) > 0, err
}

// staleTokens returns up to limit of the matching documents' tokens whose entries have changed.
func (s Stored) staleTokens(ctx context.Context, q index.Query, limit int) (stale []string, err error) {
	lookups := s.conn.Encoder.Lookups
	if !lookups.Exist() {
		return nil, nil
	}
	for token, err := range s.Tokens(ctx, q) {
		if err != nil {
			return nil, err
		}
		changed, err := lookups.IsStale(token)
		if err != nil {
			return nil, err
		}
		if changed {
			stale = append(stale, token)
		}
		if len(stale) == limit {
			break
		}
	}
	return stale, nil
}

// Ignored describes the fields from which the server has dropped values of the job's documents.
func (s Stored) Ignored(ctx context.Context) ([]string, error) {
	return target.Ignored(ctx, s, s.Inside(nil), s.index.Lenient)
}
