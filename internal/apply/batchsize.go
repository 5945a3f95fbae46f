package apply

import (
	"math"

	"trino2es/internal/run"
)

const (
	batchBytes = 512 << 10
	// batchRows keeps narrow rows from taking more memory than wide ones: each has 350 bytes of bookkeeping.
	batchRows = 1500
	// batchesAtOnce bounds a page's requests in flight, and so its memory. The read waits for them.
	batchesAtOnce = 2
)

// batchSize is when a batch is full, and how many may be in flight.
type batchSize struct{ rows, bytes, atOnce int }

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
