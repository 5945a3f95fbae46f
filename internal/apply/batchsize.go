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
	// batchesAhead outlasts the second or two for which a shard holds a request while it writes out a segment.
	batchesAhead = 64
)

// batchSize is when a batch is full, and how many may be in flight.
type batchSize struct {
	rows, bytes, atOnce int
	// ahead is how many later batches may finish while an earlier one is unanswered. A retry reads them again.
	ahead int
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
	size := batchSize{rows: batchRows, bytes: batchBytes, atOnce: batchesAtOnce}
	switch {
	case task.DocsPerSecond > 0 && plan.Writes(): // a quarter of a second's worth keeps the load even
		size.rows = min(max(int(task.DocsPerSecond/4), 1), batchRows)
		return size
	case len(plan.Job.Embeddings) > 0: // the model has a batch waiting while one is embedded and one written
		size.atOnce++
		return size
	case page.Rows < bulkyPageRows:
		return size
	// The search for a batch's foreign copies gives at most 10,000 hits, so ForeignCopies keeps batches small.
	case plan.Index.ForeignCopies:
	case plan.Index.Split:
		size = spreadSize(plan, page)
	case plan.Job.LeavesPaging() && page.Range == nil:
		size = batchSize{rows: 2 * batchRows, bytes: 2 * batchBytes, atOnce: batchesAtOnce + 1}
	}
	size.ahead = batchesAhead
	return size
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
	return batchSize{rows: rows, bytes: rows * (batchBytes / batchRows), atOnce: max(2/pages, 1)}
}
