package apply

import (
	"trino2es/internal/bucket"
	"trino2es/internal/document"
	"trino2es/internal/index"
	"trino2es/internal/run"
)

// row is a document on its way through a batch. One with a Refusal is rejected.
type row struct {
	document.Document
	op index.Op
	// at is the row's value of page_by.
	at any
	// duplicate means that another row with the same key was kept. collided means that another key has the row's id.
	duplicate, collided bool
	// unmet means that the row fails an expectation.
	unmet     bool
	unchanged bool
	// unseen means that the row counts as unchanged without a comparison, as its document is in a closed index.
	unseen bool
	// outdated is the document that the row should replace, if the comparison found one with its key hash.
	outdated bucket.Fingerprint
	// waitsFor names the aged index that the row is rejected for, if any.
	waitsFor string
	// copies are the row's documents at other addresses.
	copies []*index.Hit
	// existing is our document at the row's own address, if a pipeline dropped the row.
	existing *index.Hit
	// vectors has those that were made for a rejected row.
	vectors document.Vectors
}

func (r *row) address() index.Address {
	return index.Address{Index: string(r.Index), ID: string(r.ID), Routing: string(r.Routing)}
}

func (r *row) sample(sort, reason string) run.Sample {
	return run.Sample{Sort: sort, ID: string(r.ID), Key: string(r.KeyJSON), Reason: reason}
}

// batch is consecutive rows of a page.
type batch struct {
	buf  []byte
	rows []row
	// texts counts those of the rows that need vectors.
	texts int
	// hasRivals means that some of the rows share a key, and that it is yet to be decided which counts.
	hasRivals bool
	// lastKey is the key hash of the last row that was read. endsKey means that no later row has it.
	lastKey int32
	endsKey bool
	counts  run.Counts
	effect  run.Effect
	// outdated sums up the documents that the changed rows should replace, going by their key hashes.
	// It is nil unless hashes were compared, and could tell.
	outdated *bucket.Fingerprint
}

// receipt is what the checkpoint needs of a batch that has passed every stage.
type receipt struct {
	lastKey int32
	endsKey bool
	counts  run.Counts
	effect  run.Effect
}

func (b *batch) receipt() receipt { return receipt{b.lastKey, b.endsKey, b.counts, b.effect} }

// where returns the rows that are not rejected and that pass a test.
func (b *batch) where(test func(*row) bool) []*row {
	rows := make([]*row, 0, len(b.rows))
	for i := range b.rows {
		if r := &b.rows[i]; r.Refusal == "" && test(r) {
			rows = append(rows, r)
		}
	}
	return rows
}

func anyRow(*row) bool { return true }

func toCompare(r *row) bool { return !r.unseen }

func changed(r *row) bool { return !r.unchanged }

// each maps rows through a function.
func each[T any](rows []*row, of func(*row) T) []T {
	all := make([]T, len(rows))
	for i, r := range rows {
		all[i] = of(r)
	}
	return all
}
