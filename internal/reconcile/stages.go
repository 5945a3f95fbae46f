package reconcile

import (
	"math"

	"golang.org/x/time/rate"

	"trino2es/internal/index"
	"trino2es/internal/run"
	"trino2es/internal/sqltype"
)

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
	// The search for a batch's foreign copies gives at most 10,000 hits, so ForeignCopies keeps batches small.
	case page.Rows < bulkyPageRows || task.DocsPerSecond > 0 || plan.ForeignCopies:
	case plan.Split:
		return spreadSize(plan, page)
	case plan.Job.LeavesPaging():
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
		pages = min(pages, int(math.Round((1<<32)/(float64(span.Last)-float64(span.First)+1))))
	}
	rows := max(spreadRows/max(pages, 2), 2*batchRows)
	return batchSize{rows, rows * (batchBytes / batchRows), max(2/pages, 1)}
}

// newPipeline picks the stages that the job and the kind of run call for.
func newPipeline(s *Sides, task run.PageTask, done run.Counts, again bool) *pipeline {
	plan, j := task.Plan, task.Plan.Job
	documents := s.Cluster.Documents(plan.Target)
	// In an index that began empty, only an earlier try can have put a document of this page.
	vacant := plan.Empty && (!again || !s.writes)
	p := &pipeline{source: s.Source, encoder: s.Encoder, size: sizeFor(task), rejected: done.Rejected, maxRejected: j.Limits().MaxRejected}

	if p.pageBy = -1; j.PageBy != "" {
		p.pageBy = sqltype.Find(plan.Columns, j.PageBy)
	}

	switch {
	case s.bodies:
		p.stages = append(p.stages, bodyComparer{documents, s.Encoder, vacant, plan.Piped, s.writes}.mark)
	case !vacant:
		// A changed lookup leaves the row's hash as it was, which is all that the quick test sees.
		p.stages = append(p.stages, (&hashComparer{documents: documents, mayTestQuickly: len(j.Lookups) == 0}).mark)
	}
	if plan.Split {
		p.stages = append(p.stages, (&usher{sides: s, plan: plan, refusals: map[string]string{}}).admit)
	}
	w := writer{
		documents: documents, ingest: index.Ingest{Pipeline: j.Pipeline, Runs: plan.Piped}, pace: rate.NewLimiter(rate.Inf, batchRows),
		vacant: vacant, merges: j.Merge, idsCollide: s.Encoder.IDs.AreCustom(), sharing: plan.Sharing, former: plan.Former,
	}
	needsOccupants := w.merges || w.idsCollide || w.sharing != nil || plan.Piped
	w.looksFirst = needsOccupants || plan.Witnessed
	w.looksOnlyToCount = plan.Witnessed && !needsOccupants && !plan.RowsMove() && task.Page.Rows >= largePageRows
	if limit := task.DocsPerSecond; limit > 0 && s.writes {
		p.size.rows = min(max(int(limit/4), 1), batchRows) // a quarter of a second's worth keeps the load even
		w.pace = rate.NewLimiter(rate.Limit(limit), p.size.rows)
	}
	if (plan.RowsMove() || plan.ForeignCopies) && !vacant && s.writes {
		m := mover{
			documents: documents, sharing: plan.Sharing, merges: j.Merge, foreign: plan.ForeignCopies,
			routingIsKey: sqltype.Find(s.Encoder.Key(), j.Routing) >= 0,
		}
		p.stages = append(p.stages, m.findCopies, w.write, m.deleteCopies)
	} else {
		p.stages = append(p.stages, w.write)
	}
	if plan.Piped || plan.Split { // a member that joins during the run may bring a pipeline
		allowed := task.Page.MayDelete
		d := &dropper{documents: documents, mayDelete: max(allowed-done.Deleted, 0), again: again && allowed > 0}
		p.stages = append(p.stages, d.drop)
	}
	a := accountant{pageBy: j.PageBy, runID: plan.RunID, beganEmpty: plan.Empty, clears: plan.HasDeadLetters, samplesWrites: !s.writes && !s.bodies}
	if p.stages = append(p.stages, a.count); s.writes {
		a.deadLetters = s.Cluster.DeadLetters(j)
		p.stages = append(p.stages, a.keepDeadLetters)
	} else {
		p.maxRejected = noLimit
	}
	return p
}
