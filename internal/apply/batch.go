package apply

import (
	"math"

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
	// unseen means that the row is unchanged, and that its document is in a closed index.
	unseen bool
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
	// It is nil unless hashes were compared.
	outdated *bucket.Fingerprint
	// settled is closed once the batch has passed every stage.
	settled chan struct{}
}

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

const (
	// spreadRows is how many rows a run's pages have in flight together, when each batch is spread over many indices.
	spreadRows = 10_000
	// bulkyPageRows is the smallest page for which larger batches are worth their memory.
	bulkyPageRows = 100_000
	// largePageRows is the size of page from which it matters what each row costs the search server.
	largePageRows = 10_000
)

// sizeFor gives larger batches to a page that has few others beside it, and to one that spreads each batch over many indices.
func sizeFor(task run.PageTask) batchSize {
	plan, page := task.Plan, task.Page
	switch {
	case task.DocsPerSecond > 0 && plan.Writes(): // a quarter of a second's worth keeps the load even
		return batchSize{min(max(int(task.DocsPerSecond/4), 1), batchRows), batchBytes, batchesAtOnce}
	case len(plan.Job.Embeddings) > 0: // the model has a batch waiting while one is embedded and one written
		return batchSize{batchRows, batchBytes, batchesAtOnce + 1}
	// The search for a batch's foreign copies gives at most 10,000 hits, so ForeignCopies keeps batches small.
	case page.Rows < bulkyPageRows || plan.Index.ForeignCopies:
	case plan.Index.Split:
		return spreadSize(plan, page)
	case plan.Job.LeavesPaging() && page.Range == nil:
		return batchSize{2 * batchRows, 2 * batchBytes, batchesAtOnce + 1}
	}
	return batchSize{batchRows, batchBytes, batchesAtOnce}
}

// spreadSize keeps each shard from syncing its log for only a few documents. One such request keeps all
// of the server's threads busy, so a page sends a second only if it is the run's only page.
func spreadSize(plan run.Plan, page run.Page) batchSize {
	pages := plan.PagesAtOnce()
	if page.Range == nil { // the run has as many as it takes to cover the key hashes
		span, _ := page.Buckets.Hull()
		hashes := float64(span.Last) - float64(span.First) + 1
		pages = min(pages, int(math.Round((1<<32)/hashes)))
	}
	rows := max(spreadRows/max(pages, 2), 2*batchRows)
	return batchSize{rows, rows * (batchBytes / batchRows), max(2/pages, 1)}
}
