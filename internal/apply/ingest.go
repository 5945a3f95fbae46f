package apply

import (
	"context"
	"errors"
	"time"

	"trino2es/internal/connect"
	"trino2es/internal/fault"
	"trino2es/internal/run"
	"trino2es/internal/target"
)

// lastLook is how long a page that has failed or was cancelled may still take to look at the pipelines.
const lastLook = 5 * time.Second

var errPipelineEdited = fault.Permanentf("an ingest pipeline was changed during the run; the next run writes every document again")

// requireSamePipelines fails a run during which the pipelines were edited. Some of its documents have then passed
// through other steps than their stamps say. The record keeps the edit, so they are rewritten even if it is undone.
func requireSamePipelines(ctx context.Context, conn *connect.Conn, plan run.Plan, x *target.Index) error {
	edit, err := conn.Set.NotePipelines(ctx, x, false)
	if err != nil || edit == plan.Write.Encoding.PipelineEdit {
		return err
	}
	if err := x.Save(ctx); err != nil {
		return err
	}
	return errPipelineEdited
}

// checkPipelines is requireSamePipelines after a try at a page, however that ended: the run may never get to Finish.
func (t *pageTry) checkPipelines(ctx context.Context, ended error) error {
	plan := t.task.Plan
	if !plan.Index.Piped || !plan.Writes() {
		return ended
	}
	if ended != nil {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(context.WithoutCancel(ctx), lastLook)
		defer cancel()
	}
	x, err := t.conn.Home(ctx, plan.Index)
	if err == nil {
		err = requireSamePipelines(ctx, t.conn, plan, x)
	}
	if ended == nil || errors.Is(err, errPipelineEdited) {
		return err
	}
	return ended
}
