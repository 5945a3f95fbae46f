package status

import (
	"context"
	"time"

	"trino2es/internal/job"
	"trino2es/internal/run"
)

// recallTimeout keeps status quick where only Temporal can be reached.
const recallTimeout = 2 * time.Second

// Recall returns what a job's index remembers. That is zero if the index cannot be asked.
type Recall func(context.Context, job.Job) run.Recalled

// recall asks a job's index what it remembers, if Temporal has no result of a success.
func (r *Reader) recall(ctx context.Context, subjects []*subject) {
	if r.Recall == nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, recallTimeout+time.Duration(len(subjects))*10*time.Millisecond)
	defer cancel()
	_ = each(ctx, subjects, func(ctx context.Context, s *subject) error {
		if s.LastSuccess != nil && s.LastSuccess.Result != nil {
			return nil
		}
		j := s.definition
		if j == nil && s.failure.Execution != nil {
			if request, err := r.Runs.Request(ctx, s.failure.Execution); err == nil {
				j = &request.Job
			}
		}
		if j == nil {
			return nil
		}
		recalled := r.Recall(ctx, *j)
		s.Owed = max(s.Owed, recalled.Rejected)
		s.freshness = s.freshness.Then(recalled.Freshness)
		if at := recalled.Succeeded; !at.IsZero() && !s.success.isAfter(at) {
			s.LastSuccess = &Ended{Time: at, FromIndex: true}
		}
		return nil
	})
}
