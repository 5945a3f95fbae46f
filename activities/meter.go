package activities

import (
	"context"
	"sync/atomic"

	"trino2es/internal/run"
	"trino2es/internal/source/statement"
)

// metered adds the rows that Trino reads under the context to a count, and at once to the job's metric. So the metric
// also has those of an attempt whose count is lost.
func (a *Activities) metered(ctx context.Context, job string, count *atomic.Int64) context.Context {
	a.Env.Metrics.RowsRead(job, 0) // so that a job which reads nothing has its series too
	return statement.WithMeter(ctx, func(rows int64) {
		count.Add(rows)
		a.Env.Metrics.RowsRead(job, rows)
	})
}

// counted returns the step's checkpoint with the rows read so far. It is nil while there is nothing to tell.
func (h *heartbeat) counted() *run.Checkpoint {
	at, rowsRead := h.checkpoint.Load(), h.rowsRead.Load()
	if rowsRead == 0 {
		return at
	}
	var counted run.Checkpoint
	if at != nil {
		counted = *at
	}
	counted.RowsRead = rowsRead
	return &counted
}

// classify is for the error of a step that got as far as a checkpoint. It tells both the workflow and the step's next
// attempt of the rows read.
func (h *heartbeat) classify(ctx context.Context, err error, at run.Checkpoint, more ...any) error {
	at.RowsRead = h.rowsRead.Load()
	if err != nil && at.RowsRead > 0 {
		h.checkpoint.CompareAndSwap(nil, &run.Checkpoint{}) // so that end has one to leave
	}
	return classify(ctx, err, append([]any{at}, more...)...)
}
