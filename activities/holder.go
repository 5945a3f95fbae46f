package activities

import (
	"context"

	"go.temporal.io/sdk/activity"

	"trino2es/internal/run"
)

// The memo fields of every run.
const (
	MemoJob  = "job"
	MemoKind = "kind"
)

// Holder is the run that has, or last had, a workflow id.
type Holder struct {
	Job  string   `json:"job"`
	Kind run.Kind `json:"kind"`
}

// FindHolder says who holds an index's lock.
func (a *Activities) FindHolder(ctx context.Context, workflowID string) (holder Holder, err error) {
	described, err := activity.GetClient(ctx).DescribeWorkflow(ctx, workflowID, "")
	if err != nil {
		return holder, err
	}
	_ = described.GetMemoValue(MemoJob, &holder.Job) // a command that only holds the lock names none
	err = described.GetMemoValue(MemoKind, &holder.Kind)
	return holder, err
}
