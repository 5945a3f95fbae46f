package apply

import (
	"context"
	"iter"
	"maps"
	"math"
	"slices"

	"trino2es/internal/bucket"
	"trino2es/internal/connect"
	"trino2es/internal/document"
	"trino2es/internal/index"
	"trino2es/internal/rejects"
	"trino2es/internal/run"
	"trino2es/internal/source"
)

// extra is why no row calls for a document.
type extra int

const (
	// rowless has no row.
	rowless extra = iota
	// marked has a row, for which deleted_when is true.
	marked
	// markedForeign is like marked, but trino2es did not write it. It has the id of its row, and only that row's key
	// hash for a stamp.
	markedForeign
	// rowCopy is a row's old document, at another address.
	rowCopy
)

// walker reads rows and documents side by side, in key-hash order, to find the extras.
type walker struct {
	source  connect.Source
	encoder *document.Encoder
	stored  connect.Stored
	// deadLetters tell which rows the server has refused.
	deadLetters *rejects.Store
	// documents selects those that may be extras, and rows is where their rows are looked for.
	documents index.Query
	rows      run.Scope
	// keysOnly means that a row's key is enough to give its address.
	keysOnly bool
	// foreign means that other writers' documents may be at the ids of marked rows. routingIsKey is as in mover.
	foreign, routingIsKey bool
}

// rowsAt are the rows with one key hash.
type rowsAt struct {
	live, deleted []index.Address
	// keys has the key of each live row, and rejected those of the live rows that may have been rejected.
	keys, rejected []string
}

// each visits the extras in some buckets.
func (w walker) each(ctx context.Context, buckets bucket.Set, visit func(index.Stamped, extra) error) error {
	if buckets.IsEmpty() {
		return nil
	}
	rejectedKeys, err := w.deadLetters.KeyHashes(ctx)
	if err != nil {
		return err
	}
	next, stop := iter.Pull2(w.stored.ScanBuckets(ctx, w.documents, buckets))
	defer stop()
	m := &merge{walker: w, visit: visit, rejectedKeys: rejectedKeys, nextDocument: next, key: math.MinInt64}
	m.advance()
	selection := source.Selection{Scope: w.rows, Buckets: buckets, KeysOnly: w.keysOnly, WithDeleted: true}
	if err := w.source.Rows(ctx, selection, func(row source.Row) error { return m.addRow(ctx, row) }); err != nil {
		return err
	}
	return m.passTo(ctx, math.MaxInt64)
}

// merge is one pass over rows and documents. The rows lead, and the documents catch up at each new key hash.
type merge struct {
	walker
	visit func(index.Stamped, extra) error
	// rejectedKeys are the key hashes that have dead letters, in order.
	rejectedKeys []int32

	// document is the first that is yet to be judged, if hasDocument is set.
	document     index.Stamped
	hasDocument  bool
	nextDocument func() (index.Stamped, error, bool)
	scanErr      error

	// key is the hash of the last row, and atKey has the rows with that hash.
	key   int64
	atKey rowsAt
	// marked are the addresses of marked rows, at which foreign documents are yet to be looked for.
	marked []index.Stamped
}

func (m *merge) advance() {
	m.document, m.scanErr, m.hasDocument = m.nextDocument()
	m.hasDocument = m.hasDocument && m.scanErr == nil
}

func (m *merge) addRow(ctx context.Context, row source.Row) error {
	if int64(row.Key) != m.key {
		if err := m.passTo(ctx, int64(row.Key)); err != nil {
			return err
		}
	}
	id, routing := m.encoder.Address(row.Values)
	address := index.Address{Index: m.encoder.Indices.Of(row.Values), ID: id, Routing: routing}
	if row.Deleted {
		m.atKey.deleted = append(m.atKey.deleted, address)
		return nil
	}
	key := m.encoder.IDs.KeyID(row.Values)
	m.atKey.live = append(m.atKey.live, address)
	m.atKey.keys = append(m.atKey.keys, key)
	// A dry run leaves no dead letter for a row that fails an expectation.
	if _, hasLetter := slices.BinarySearch(m.rejectedKeys, row.Key); hasLetter || row.Unmet != "" {
		m.atKey.rejected = append(m.atKey.rejected, key)
	}
	return nil
}

// passTo judges the documents before a key hash, as all their rows have been read.
func (m *merge) passTo(ctx context.Context, end int64) error {
	if m.foreign {
		m.marked = m.atKey.appendGone(m.marked, int32(m.key))
	}
	isLast := end == math.MaxInt64
	if len(m.marked) >= batchRows || (len(m.marked) > 0 && isLast) {
		if err := m.eachForeign(ctx, m.marked, m.visit); err != nil {
			return err
		}
		m.marked = m.marked[:0]
	}
	for m.hasDocument && int64(m.document.Key) < end {
		key := m.document.Key
		var group []index.Stamped
		for m.hasDocument && m.document.Key == key {
			group = append(group, m.document)
			m.advance()
		}
		var rows rowsAt
		if int64(key) == m.key {
			rows = m.atKey
		}
		if err := rows.judge(group, m.visit); err != nil {
			return err
		}
	}
	m.key = end
	m.atKey = rowsAt{live: m.atKey.live[:0], deleted: m.atKey.deleted[:0], keys: m.atKey.keys[:0]}
	return m.scanErr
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

// hasDocument reports whether one of some documents has the id of one of a key's live rows.
func (r rowsAt) hasDocument(key string, group []index.Stamped) bool {
	for i, address := range r.live {
		if r.keys[i] == key && slices.ContainsFunc(group, func(doc index.Stamped) bool { return doc.ID == address.ID }) {
			return true
		}
	}
	return false
}

// judge visits the extras among the documents of the rows' key hash. A document at the wrong routing or index is
// a copy only if the right one is there too; if that was rejected, the old one stays.
func (r rowsAt) judge(group []index.Stamped, visit func(index.Stamped, extra) error) (err error) {
	// A rejected row may have another id now than its last good document.
	mayBeLastGood := slices.ContainsFunc(slices.Compact(r.rejected), func(key string) bool { return !r.hasDocument(key, group) })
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
		case !mayBeLastGood:
			err = visit(doc, rowless)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// eachForeign visits the foreign documents that have the ids of some marked rows.
func (w walker) eachForeign(ctx context.Context, gone []index.Stamped, visit func(index.Stamped, extra) error) error {
	byID := map[string][]index.Stamped{}
	for _, row := range gone {
		byID[row.ID] = append(byID[row.ID], row)
	}
	ids := slices.Sorted(maps.Keys(byID))
	found, err := w.stored.Sample(ctx, index.All(index.Foreign(), index.WithIDs(ids)), index.MaxHits, false)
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
			keys = append(keys, byID[hit.ID][at].Key)
			addresses = append(addresses, hit.Address())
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
