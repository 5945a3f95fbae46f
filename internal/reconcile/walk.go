package reconcile

import (
	"context"
	"iter"
	"maps"
	"math"
	"slices"

	"trino2es/internal/bucket"
	"trino2es/internal/document"
	"trino2es/internal/index"
	"trino2es/internal/run"
	"trino2es/internal/source"
)

// extra is why no row calls for a document.
type extra int

const (
	rowless extra = iota
	// marked has a row, for which deleted_when is true.
	marked
	// markedForeign is like marked, but trino2es did not write it. It has the id of its row, and only that row's key hash for a stamp.
	markedForeign
	// rowCopy is a row's old document, at another address.
	rowCopy
)

// walker reads rows and documents side by side, in key-hash order, to find the extras.
type walker struct {
	source  Source
	encoder *document.Encoder
	stored  stored
	// documents selects those that may be extras, and rows is where their rows are looked for.
	documents index.Query
	rows      run.Scope
	// keysOnly means that a row's key is enough to give its address.
	keysOnly bool
	// foreign means that other writers' documents may be at the ids of marked rows. routingIsKey is as in mover.
	foreign, routingIsKey bool
}

// rowsAt are the addresses of the rows with one key hash.
type rowsAt struct{ live, deleted []index.Address }

// each visits the extras in some buckets.
func (w walker) each(ctx context.Context, buckets bucket.Set, visit func(index.Stamped, extra) error) error {
	if buckets.IsEmpty() {
		return nil
	}
	next, stop := iter.Pull2(w.stored.ScanBuckets(ctx, w.documents, buckets))
	defer stop()
	doc, scanErr, more := next()
	rows, key := rowsAt{}, int64(math.MinInt64)
	var gone []index.Stamped
	passTo := func(end int64) (err error) {
		if w.foreign {
			gone = rows.appendGone(gone, int32(key))
		}
		if len(gone) >= batchRows || (len(gone) > 0 && end == math.MaxInt64) {
			err, gone = w.eachForeign(ctx, gone, visit), gone[:0]
		}
		for err == nil && more && scanErr == nil && int64(doc.Key) < end {
			var group []index.Stamped
			for first := doc.Key; more && scanErr == nil && doc.Key == first; doc, scanErr, more = next() {
				group = append(group, doc)
			}
			if int64(group[0].Key) != key {
				rows = rowsAt{}
			}
			err = rows.judge(group, visit)
		}
		rows, key = rowsAt{rows.live[:0], rows.deleted[:0]}, end
		if err != nil {
			return err
		}
		return scanErr
	}
	err := w.source.Rows(ctx, source.Selection{Scope: w.rows, Buckets: buckets, KeysOnly: w.keysOnly, WithDeleted: true}, func(row source.Row) error {
		if int64(row.Key) != key {
			if err := passTo(int64(row.Key)); err != nil {
				return err
			}
		}
		id, routing := w.encoder.Address(row.Values)
		if address := (index.Address{Index: w.encoder.Indices.Of(row.Values), ID: id, Routing: routing}); row.Deleted {
			rows.deleted = append(rows.deleted, address)
		} else {
			rows.live = append(rows.live, address)
		}
		return nil
	})
	if err != nil {
		return err
	}
	return passTo(math.MaxInt64)
}

// appendGone adds the addresses that only marked rows have.
func (r rowsAt) appendGone(gone []index.Stamped, key int32) []index.Stamped {
	for i, address := range r.deleted {
		isLive := slices.ContainsFunc(r.live, func(live index.Address) bool { return live.ID == address.ID })
		if !isLive && !slices.Contains(r.deleted[:i], address) {
			gone = append(gone, index.Stamped{Stamp: document.Stamp{Key: key}, Address: address})
		}
	}
	return gone
}

// eachForeign visits the foreign documents that have the ids of some marked rows.
func (w walker) eachForeign(ctx context.Context, gone []index.Stamped, visit func(index.Stamped, extra) error) error {
	byID := map[string][]index.Stamped{}
	for _, row := range gone {
		byID[row.ID] = append(byID[row.ID], row)
	}
	found, err := w.stored.Sample(ctx, index.All(index.Foreign(), index.WithIDs(slices.Sorted(maps.Keys(byID)))), maxForeignHits, false)
	if err != nil {
		return err
	}
	var keys []int32
	var addresses []index.Address
	for _, hit := range found {
		at := slices.IndexFunc(byID[hit.ID], func(row index.Stamped) bool {
			return row.Index == hit.Index && (row.Routing == hit.Routing || hit.Routing == "" || !w.routingIsKey)
		})
		if at >= 0 {
			keys, addresses = append(keys, byID[hit.ID][at].Key), append(addresses, hit.Address())
		}
	}
	// A search may be behind, and gives no version to delete.
	hits, err := w.stored.Get(ctx, addresses, false)
	if err != nil {
		return err
	}
	for i, hit := range hits {
		doc, ours := stampedOf(hit)
		if hit == nil || ours || doc.Address != addresses[i] {
			continue
		}
		doc.Key = keys[i]
		if err := visit(doc, markedForeign); err != nil {
			return err
		}
	}
	return nil
}

// judge visits the extras among the documents of the rows' key hash. A document at the wrong routing or index is
// a copy only if the right one is there too; if that was rejected, the old one stays.
func (r rowsAt) judge(group []index.Stamped, visit func(index.Stamped, extra) error) (err error) {
	for _, doc := range group {
		hasID := func(a index.Address) bool { return a.ID == doc.ID }
		replaces := func(other index.Stamped) bool { return other.ID == doc.ID && slices.Contains(r.live, other.Address) }
		switch {
		case slices.Contains(r.live, doc.Address):
		case slices.ContainsFunc(group, replaces):
			err = visit(doc, rowCopy)
		case slices.ContainsFunc(r.live, hasID):
		case slices.ContainsFunc(r.deleted, hasID):
			err = visit(doc, marked)
		default:
			err = visit(doc, rowless)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
