package observe

import (
	"context"

	"trino2es/internal/decide"
	"trino2es/internal/index"
	"trino2es/internal/run"
)

// observeUntouched counts the documents outside the scope that commits have led to. If some of them may need to change,
// or they cannot be counted, it notes a doubt in the facts.
func (o *Observer) observeUntouched(ctx context.Context, rejectedIDs []string) error {
	doubt, err := o.countUntouched(ctx, rejectedIDs)
	if err != nil && ctx.Err() != nil {
		return err
	}
	if err != nil { // the index may refuse a value that its field cannot hold
		doubt = run.Clip(err.Error(), 500)
	}
	if doubt != "" {
		o.Facts.Changes = run.Changes{Doubt: doubt}
	}
	return nil
}

func (o *Observer) countUntouched(ctx context.Context, rejectedIDs []string) (doubt string, err error) {
	facts := &o.Facts
	column := facts.Changes.Scope[0].Column
	if facts.Changes.Scope, err = o.searchablePart(ctx, facts.Changes.Scope); err != nil {
		return "", err
	}
	if len(facts.Changes.Scope) == 0 {
		return "some documents have no " + column + ", which the index cannot tell from one that it ignores", nil
	}
	documents := o.Conn.Stored(facts.Index)
	outside := documents.Outside(facts.Changes.Scope)
	if len(rejectedIDs) > 0 {
		// A row's last good document may be under another id than the row has now.
		theirs := index.Any(index.WithIDs(rejectedIDs), index.WithKeys(facts.Rejected))
		found, err := documents.Count(ctx, index.All(outside, theirs))
		if err != nil || found > 0 {
			return "a rejected row's id has a document with another value of " + column, err
		}
	}
	if facts.Unread, err = documents.Count(ctx, outside); err != nil {
		return "", err
	}
	// After a sweep only a rejected row's document has no row, and that is inside the scope.
	if decide.Missing(o.request.Job, facts.Record.Exclusive) == run.DeleteMissing {
		return "", nil
	}
	if err := o.observeClosed(ctx); err != nil {
		return "", err
	}
	own, err := documents.Count(ctx, documents.Own())
	facts.Kept = max(own+facts.Unseen(o.request.Job)-facts.Record.Position.Rows, 0)
	return "", err
}

// searchablePart returns those of a scope's ranges whose documents the index is sure to find, and notes their fields.
// Each of them alone holds all the rows that may have changed.
func (o *Observer) searchablePart(ctx context.Context, scope run.Scope) (kept run.Scope, err error) {
	documents := o.Conn.Stored(o.Facts.Index)
	for _, r := range scope {
		field := o.fields[r.Column]
		if field.mayHideValues {
			hidden, err := documents.Count(ctx, index.All(documents.Own(), index.Not(index.Has(field.path))))
			if err != nil {
				return nil, err
			}
			if hidden > 0 {
				continue
			}
		}
		o.Facts.Index.RangeFields[r.Column] = field.path
		kept = append(kept, r)
	}
	return kept, nil
}
