package workflows

import (
	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/workflow"

	"trino2es/internal/run"
)

// MemoPrior is the memo field that holds a run.Prior, from the command or the tick that started the run.
const MemoPrior = "prior"

// priorOf returns what a job's run was handed. A schedule hands each tick the result of the last one that completed,
// at no cost and whatever the namespace's retention. That carries as_of from tick to tick, on any worker.
func priorOf(ctx workflow.Context, job string) (prior run.Prior) {
	if payload := workflow.GetInfo(ctx).Memo.GetFields()[MemoPrior]; payload != nil {
		//workflowcheck:ignore decoding has no side effects
		_ = converter.GetDefaultDataConverter().FromPayload(payload, &prior) // a memo of another form is not ours
		return prior
	}
	var last run.Result
	if workflow.GetLastCompletionResult(ctx, &last) == nil && last.Job == job {
		prior.Freshness = last.Freshness
	}
	return prior
}

// childMemo hands a child what this run knows, and has cost so far.
func (r *runner) childMemo() map[string]any {
	memo := Memo(r.request)
	memo[MemoPrior] = run.Prior{Freshness: r.known, RowsRead: r.state.Result.RowsRead}
	return memo
}
