package apply

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"trino2es/internal/connect"
	"trino2es/internal/document"
	"trino2es/internal/index"
	"trino2es/internal/run"
	"trino2es/internal/sqltype"
)

// recentKeys are the keys that have the last row's key hash.
type recentKeys struct {
	hash int32
	// rows counts those with that hash.
	rows int
	keys []recentKey
}

type recentKey struct {
	id [keyIDBytes]byte
	// newest is the cursor's value in the key's first row, which has the highest.
	newest any
}

// meet takes in the next row, with its value of the cursor's column if that orders a key's rows. It reports whether the key
// came before, and if so whether with a higher value.
func (k *recentKeys) meet(doc *document.Document, cursor any) (repeated, older bool) {
	if doc.Key != k.hash {
		*k = recentKeys{hash: doc.Key, keys: k.keys[:0]}
	}
	k.rows++
	id := [keyIDBytes]byte(doc.KeyID)
	for _, key := range k.keys {
		if key.id == id {
			return true, key.newest != cursor
		}
	}
	k.keys = append(k.keys, recentKey{id, cursor})
	return false, false
}

// lose rejects a row because another of its key counts. One that fails an expectation keeps that as its reason.
func (r *row) lose() {
	r.duplicate = true
	if !r.unmet {
		r.Refusal = fmt.Sprintf("duplicate key %s: another row has it and is kept; latest_by can pick one", r.KeyJSON)
	}
}

// pickAmongRivals leaves one row of each key in a batch, and rejects the others.
func pickAmongRivals(ctx context.Context, picker *connect.Picker, b *batch) error {
	if !b.hasRivals {
		return nil
	}
	byKey := map[string]*connect.Rivals{}
	var all []*connect.Rivals
	for i := range b.rows {
		r := &b.rows[i]
		if r.duplicate {
			continue
		}
		if byKey[string(r.KeyID)] == nil {
			all = append(all, &connect.Rivals{})
			byKey[string(r.KeyID)] = all[len(all)-1]
		}
		rivals := byKey[string(r.KeyID)]
		rivals.Rows = append(rivals.Rows, &r.Document)
	}
	if err := picker.Pick(ctx, all); err != nil {
		return cmp.Or(context.Cause(ctx), err) // a pause is no failure
	}
	for i := range b.rows {
		r := &b.rows[i]
		if !r.duplicate && byKey[string(r.KeyID)].Kept != &r.Document {
			r.lose()
		}
	}
	return nil
}

// carryOver moves the rows that count so far for the last key hash into the next batch, where more of their rivals follow.
func (b *batch) carryOver(next *batch) {
	isOpen := func(r row) bool { return r.Key == b.lastKey && !r.duplicate }
	for _, r := range b.rows {
		if isOpen(r) {
			next.rows = append(next.rows, r)
			next.texts += len(r.Texts)
		}
	}
	b.rows = slices.DeleteFunc(b.rows, isOpen)
	b.buf = nil // their bytes are in it, so no later batch may reuse it
}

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
	hits, err := d.stored.Sample(ctx, elsewhere, min(2*len(rows)+100, maxForeignHits), true)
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
		b.outdated = nil // it has their documents
	}
	return nil
}
