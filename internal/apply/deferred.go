package apply

import (
	"context"
	"slices"

	"trino2es/internal/connect"
	"trino2es/internal/document"
	"trino2es/internal/index"
	"trino2es/internal/run"
	"trino2es/internal/sqltype"
)

// maySplitKeys reports whether a run that follows commits may read only some of a key's rows.
func maySplitKeys(plan run.Plan, key []sqltype.Column) bool {
	isBesideKey := func(r run.Range) bool { return sqltype.Find(key, r.Column) < 0 }
	return plan.Read.Rows == run.TouchedRows && plan.Job.LatestBy == "" && slices.ContainsFunc(plan.Read.Scope, isBesideKey)
}

// deferrer is the stage that holds back a row whose key has a document outside the run's scope. That document may be of
// another row, which the run has not read. The run then starts over with every row.
type deferrer struct {
	stored connect.Stored
	scope  run.Scope
}

func (d deferrer) holdBack(ctx context.Context, b *batch) error {
	rows := b.where(changed)
	if len(rows) == 0 {
		return nil
	}
	elsewhere := index.All(d.stored.Outside(d.scope), index.WithKeys(each(rows, keyOf)))
	hits, err := d.stored.Sample(ctx, elsewhere, index.HitsFor(len(rows)), true)
	if err != nil || len(hits) == 0 {
		return err
	}
	byHash := map[int32][]index.Hit{}
	for _, hit := range hits {
		stamp, _ := document.ReadStamp(hit.Source)
		byHash[stamp.Key] = append(byHash[stamp.Key], hit)
	}
	read := len(b.rows)
	b.rows = slices.DeleteFunc(b.rows, func(r row) bool {
		isOfKey := func(hit index.Hit) bool { return connect.IsOfKey(&r.Document, hit) }
		return r.Refusal == "" && !r.unchanged && slices.ContainsFunc(byHash[r.Key], isOfKey)
	})
	if len(b.rows) < read {
		b.counts.Deferred = int64(read - len(b.rows))
		b.outdated = nil // that sum includes the documents of the rows that were taken out
	}
	return nil
}
