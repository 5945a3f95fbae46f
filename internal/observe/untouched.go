package observe

import (
	"context"

	"trino2es/internal/changes"
	"trino2es/internal/connect"
	"trino2es/internal/decide"
	"trino2es/internal/index"
	"trino2es/internal/run"
)

// rejectedRows are the rows that have dead letters, with their documents' ids if a run is narrowed to ranges.
type rejectedRows struct {
	changes.Rejected
	ids []string
}

// placeRejected finds the rejected rows' values of page_by. If it cannot, it notes a doubt in the facts.
func (o *Observer) placeRejected(ctx context.Context) (rows rejectedRows, err error) {
	j := o.request.Job
	rows.Keys = o.Facts.Rejected
	if len(rows.Keys) == 0 || j.Cursor != nil || o.query.NoRanges != nil {
		return rows, nil
	}
	for letter, err := range o.Conn.DeadLetters().Places(ctx) {
		if err != nil {
			return rows, err
		}
		isPlaced := letter.Place != nil && letter.Place.Column == j.PageBy
		if !isPlaced || len(rows.ids) == decide.MaxRejectedKeys {
			o.Facts.Changes.Doubt = "rejected rows are tried again, and their dead letters do not say where they are"
			return rows, nil
		}
		if letter.Place.Value != nil {
			rows.Values = append(rows.Values, *letter.Place.Value)
		}
		rows.ids = append(rows.ids, letter.ID)
	}
	return rows, nil
}

// observeUntouched counts the documents outside the ranges that commits touched. If some of them may need to change,
// or they cannot be counted, it notes a doubt in the facts.
func (o *Observer) observeUntouched(ctx context.Context, documents connect.Stored, rejectedIDs []string) error {
	doubt, err := o.doubtOfRanges(ctx, documents, rejectedIDs)
	if err == nil && doubt == "" {
		err = o.countUntouched(ctx, documents)
	}
	if err != nil && ctx.Err() != nil {
		return err
	}
	if err != nil { // the index may refuse a bound that its field cannot hold
		doubt = run.Clip(err.Error(), 500)
	}
	if doubt != "" {
		o.Facts.Changes = run.Changes{Doubt: doubt}
	}
	return nil
}

func (o *Observer) doubtOfRanges(ctx context.Context, documents connect.Stored, rejectedIDs []string) (string, error) {
	scope := o.Facts.Changes.Scope
	column := scope[0].Column
	if len(rejectedIDs) > 0 {
		found, err := documents.Count(ctx, index.All(documents.Outside(scope), index.WithIDs(rejectedIDs)))
		if err != nil || found > 0 {
			return "a rejected row's id has a document in another range of " + column, err
		}
	}
	if o.mayHideValues {
		found, err := documents.Count(ctx, documents.Inside(run.Scope{{Column: column, Nulls: run.OnlyNulls}}))
		if err != nil || found > 0 {
			return "some documents have no " + column + ", which the index cannot tell from one that it ignores", err
		}
	}
	return "", nil
}

func (o *Observer) countUntouched(ctx context.Context, documents connect.Stored) (err error) {
	facts := &o.Facts
	if facts.Unread, err = documents.Count(ctx, documents.Outside(facts.Changes.Scope)); err != nil {
		return err
	}
	// After a sweep only a rejected row's document has no row, and that is inside the ranges.
	if decide.Missing(o.request.Job, facts.Record.Exclusive) == run.DeleteMissing {
		return nil
	}
	own, err := documents.Count(ctx, documents.Own())
	facts.Kept = max(own-facts.Record.Position.Rows, 0)
	return err
}
