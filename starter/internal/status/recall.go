package status

import (
	"context"
	"time"

	"trino2es/internal/job"
)

// recallTimeout keeps status quick where only Temporal can be reached.
const recallTimeout = 2 * time.Second

// Recall returns when a job's index says that it last succeeded, and how many dead letters it has.
// Both are zero if the index does not say, or cannot be asked.
type Recall func(context.Context, job.Job) (succeeded time.Time, rejected int64)

// recall asks a job's index for its last success and dead letters, if Temporal has no result of a success.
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
		at, rejected := r.Recall(ctx, *j)
		s.Owed = max(s.Owed, rejected)
		if !at.IsZero() && !s.success.isAfter(at) {
			s.LastSuccess = &Ended{Time: at, FromIndex: true}
		}
		return nil
	})
}
