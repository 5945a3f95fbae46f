package runs

import (
	"context"
	"errors"

	"trino2es/internal/job"
	"trino2es/internal/run"
	"trino2es/workflows"
)

// placedRuns is how many of an index's last runs are searched for one that names its servers.
const placedRuns = 10

// LastPlaced returns the last result of a run into a job's index that names its servers, or nil.
func (r *Runs) LastPlaced(ctx context.Context, j job.Job, ownQueueOnly bool) (*run.Result, error) {
	id := workflows.WriterID(j)
	latest, err := r.Latest(ctx, id) // the listing may be behind
	if latest == nil {
		return nil, err
	}
	candidates := []*Execution{latest}
	for page, err := range r.Pages(ctx, "WorkflowId = "+Literal(id)+" AND ExecutionStatus != 'ContinuedAsNew'", placedRuns) {
		if err != nil {
			return nil, err
		}
		candidates = append(candidates, page.Runs...)
		break
	}
	for _, e := range candidates {
		if e.Running() || (ownQueueOnly && e.TaskQueue != r.TaskQueue) {
			continue
		}
		outcome, err := r.Outcome(ctx, e.Ref)
		if err != nil && !errors.Is(err, ErrForgotten) {
			return nil, err
		}
		if outcome != nil && outcome.Result != nil && outcome.Result.Servers.Elasticsearch != "" {
			return outcome.Result, nil
		}
	}
	return nil, nil
}
