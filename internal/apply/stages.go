package apply

import (
	"context"
	"slices"

	"golang.org/x/time/rate"

	"trino2es/internal/connect"
	"trino2es/internal/index"
	"trino2es/internal/run"
)

// stage is one thing that is done to each batch.
type stage func(context.Context, *batch) error

// isVacant reports whether the index has no document of the page. If it began empty, only an earlier try can have put one.
func (t *pageTry) isVacant() bool {
	return t.task.Plan.Index.Empty && (!t.again || !t.task.Plan.Writes())
}

// stages returns what a page does with its batches: compare, embed, write or only inspect, and count.
func (t *pageTry) stages(size batchSize) []stage {
	plan, conn := t.task.Plan, t.conn
	documents := conn.Cluster.Documents(plan.Index.Name)
	vacant := t.isVacant()

	var stages []stage
	aged := agedIndices(plan.Index.Aged)
	if len(aged.Ages) > 0 {
		stages = append(stages, aged.passClosed)
	}
	switch {
	case plan.Write.ComparesBodies:
		bodies := bodyComparer{
			documents: documents,
			encoder:   conn.Encoder,
			vacant:    vacant,
			piped:     plan.Index.Piped,
			restamps:  plan.Writes(),
		}
		stages = append(stages, bodies.compare)
	case !vacant:
		// The quick test sees only hashes. A changed lookup leaves the row's as it was, and a run that reads only some
		// rows would take the documents of others with the same key hashes for outdated.
		mayTestQuickly := len(plan.Job.Lookups) == 0 && plan.Read.Rows == run.AllRows
		hashes := &hashComparer{documents: documents, mayTestQuickly: mayTestQuickly}
		stages = append(stages, hashes.compare)
	}
	if maySplitKeys(plan, conn.Encoder.Key()) {
		stages = append(stages, deferrer{stored: conn.Stored(plan.Index), scope: plan.Read.Scope}.holdBack)
	}
	if plan.Index.Split {
		indices := &indexChecker{conn: conn, plan: plan, refusals: map[string]string{}, ages: map[string]run.Age{}}
		stages = append(stages, aged.holdBack, indices.check)
	}

	counter := accountant{
		deadLetters:   conn.DeadLetters(),
		runID:         plan.RunID,
		clears:        plan.Index.HasDeadLetters,
		beganEmpty:    plan.Index.Empty,
		samplesWrites: !plan.Writes() && !plan.Write.ComparesBodies,
		pageBy:        plan.Job.PageBy,
		hidesValues:   t.embedder != nil,
	}
	in := inspector{documents: documents, merges: plan.Job.Merge, idsCollide: conn.Encoder.IDs.AreCustom(), sharing: plan.Index.Sharing}
	if plan.Writes() {
		stages = append(stages, t.writingStages(documents, in, size, vacant)...)
		return append(stages, counter.count, counter.keepDeadLetters)
	}
	if in.mayRefuse() && !vacant {
		stages = append(stages, in.inspect)
	}
	if t.embedder != nil {
		stages = append(stages, t.embedder.estimate)
	}
	return append(stages, counter.count)
}

func (t *pageTry) writingStages(documents connect.Documents, in inspector, size batchSize, vacant bool) []stage {
	plan, page, j := t.task.Plan, t.task.Page, t.task.Plan.Job
	needsExisting := in.mayRefuse() || plan.Index.Piped
	w := writer{
		inspector:        in,
		to:               documents,
		ingest:           index.Ingest{Pipeline: j.Pipeline, Runs: plan.Index.Piped},
		pace:             rate.NewLimiter(rate.Inf, batchRows),
		looksFirst:       needsExisting || plan.Write.TracksEffect,
		looksOnlyToCount: plan.Write.TracksEffect && !needsExisting && !plan.RowsMove() && page.Rows >= largePageRows,
		vacant:           vacant,
		former:           plan.Write.Encoding.Former,
	}
	if limit := t.task.DocsPerSecond; limit > 0 {
		w.pace = rate.NewLimiter(rate.Limit(limit), size.rows)
	}
	stages := []stage{w.write}
	if t.embedder != nil {
		stages = []stage{t.embedder.around(w.write)}
		if in.mayBeTaken() && !vacant { // a row that may not be written is not worth a vector
			stages = slices.Insert(stages, 0, in.inspect)
		}
	}

	deletes := newDeleter(documents, page.MayDelete-t.at.Counts.Deleted)
	if (plan.RowsMove() || plan.Index.ForeignCopies) && !vacant {
		m := mover{
			documents:    documents,
			deleter:      deletes,
			sharing:      plan.Index.Sharing,
			merges:       j.Merge,
			foreign:      plan.Index.ForeignCopies,
			routingIsKey: t.conn.Encoder.RoutingIsKey(),
			again:        t.again && !plan.Index.Intact && !plan.Index.Empty,
		}
		// Only a row's copies show that it would leave an aged index, so holdBack looks again once they are found.
		stages = slices.Concat([]stage{m.findCopies, agedIndices(plan.Index.Aged).holdBack}, stages, []stage{m.deleteCopies})
	}
	if plan.Index.Piped || plan.Index.Split { // an index that joins during the run may bring a pipeline
		stages = append(stages, dropper{deleter: deletes, again: t.again && page.MayDelete > 0}.drop)
	}
	return stages
}
