package status

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflow/v1"

	"trino2es/internal/run"
	"trino2es/starter/internal/runs"
	"trino2es/starter/internal/schedules"
	"trino2es/workflows"
)

const (
	// queryTimeout is how long a worker gets to report progress. With no worker, a query hangs.
	queryTimeout = 5 * time.Second

	completed      = enums.WORKFLOW_EXECUTION_STATUS_COMPLETED
	continuedAsNew = enums.WORKFLOW_EXECUTION_STATUS_CONTINUED_AS_NEW
)

// readRuns finds each subject's last success and last failure, and what it is doing now.
func (r *Reader) readRuns(ctx context.Context, subjects []*subject) error {
	var sources []runSource
	byName := map[string]*subject{}
	for _, s := range subjects {
		byName[s.Name] = s
		for _, id := range s.writerIDs {
			sources = append(sources, runSource{id, s.Name})
		}
	}
	// Each search passes a job's runs to its subject, the newest first, until one is what it looks for.
	take := func(ctx context.Context, e *runs.Execution) (bool, error) { return r.take(ctx, byName[e.Job], e) }
	filters := []string{"ExecutionStatus = 'Completed'", "ExecutionStatus IN ('Failed', 'Canceled', 'Terminated', 'TimedOut')"}
	for _, filter := range filters {
		if err := r.newest(ctx, byWriter(filter, take), sources); err != nil {
			return err
		}
	}
	err := each(ctx, subjects, func(ctx context.Context, s *subject) (err error) {
		for _, id := range s.writerIDs {
			err = cmp.Or(err, r.addWriter(ctx, s, id))
		}
		for _, schedule := range s.schedules {
			err = cmp.Or(err, r.addSchedule(ctx, s, schedule))
		}
		return s.explain(err)
	})
	if err != nil {
		return err
	}
	if err := r.addOlderTicks(ctx, subjects); err != nil {
		return err
	}
	return each(ctx, subjects, func(ctx context.Context, s *subject) (err error) {
		if s.LastSuccess, err = r.read(ctx, s.success); err != nil {
			return s.explain(err)
		}
		if s.LastFailure, err = r.read(ctx, s.failure); err != nil {
			return s.explain(err)
		}
		mended, err := r.read(ctx, s.mend)
		if err == nil {
			err = r.readFreshness(ctx, s, mended)
		}
		s.Owed = rejectedAfter(s.LastSuccess, s.LastFailure, mended)
		if err == nil && s.failure.Execution != nil && s.mend.isAfter(s.failure.Ended) && s.mend.Kind == s.failure.Kind {
			s.mended, err = r.Runs.Covers(ctx, s.mend.Execution, s.failure.Execution)
		}
		return s.explain(err)
	})
}

func (s *subject) explain(err error) error {
	if err != nil {
		return fmt.Errorf("reading the runs of %q: %w", s.Name, err)
	}
	return nil
}

// addWriter takes in the last run under the workflow id that writes an index. Lists lag, and a description does not.
func (r *Reader) addWriter(ctx context.Context, s *subject, id string) error {
	description, err := r.Runs.Client.DescribeWorkflow(ctx, id, "")
	if _, none := errors.AsType[*serviceerror.NotFound](err); none {
		return nil
	}
	if err != nil {
		return err
	}
	described := description.RawResponse
	switch last := runs.ExecutionOf(described.GetWorkflowExecutionInfo()); {
	case last.Job != s.Name && last.Job != "" && last.Running():
		s.Problems = append(s.Problems, fmt.Sprintf("it cannot run while the job %q writes the same index", last.Job))
	case last.Job != s.Name || last.Status == continuedAsNew:
	case last.Running():
		return r.addCurrent(ctx, &s.Job, last, described.GetPendingActivities())
	default:
		_, err = r.take(ctx, s, last)
	}
	return err
}

// take notes a run that has ended, and reports whether it was a success or a failure of the job.
func (r *Reader) take(ctx context.Context, s *subject, e *runs.Execution) (bool, error) {
	switch {
	case e.Kind == run.Rollback: // it moves aliases or is refused, and says nothing of the job's rows
		s.rollbacks = append(s.rollbacks, e)
		return false, nil
	case e.Status != completed:
		s.failure.keepLater(e)
		return true, nil
	}
	covers, err := r.coversIndex(ctx, e)
	if covers {
		s.success.keepLater(e)
	} else {
		s.mend.keepLater(e)
	}
	return covers, err
}

// coversIndex reports whether a completed run brought the whole index up to date, rather than a part of it.
func (r *Reader) coversIndex(ctx context.Context, e *runs.Execution) (bool, error) {
	if e.Kind != run.Backfill && e.Kind != run.Verify {
		return e.Kind == run.Sync || e.Kind == run.Rebuild, nil
	}
	ended, err := r.listedOutcome(ctx, e)
	return err == nil && ended.Result != nil && !ended.Result.Ranged, err
}

// rejectedAfter returns the rejected rows that are out of the index after some runs, any of which may be nil.
// A completed run's count replaces the earlier ones. A failed run counts only its own rejects, so it can only raise the number.
func rejectedAfter(success, failure, mend *Ended) (rejected int64) {
	ended := slices.DeleteFunc([]*Ended{success, failure, mend}, func(e *Ended) bool { return e == nil || e.Result == nil })
	slices.SortFunc(ended, func(a, b *Ended) int { return a.Time.Compare(b.Time) })
	for _, e := range ended {
		if e.Error == "" {
			rejected = 0
		}
		rejected = max(rejected, e.Result.Owed, e.Result.Refused())
	}
	return rejected
}

func (r *Reader) addSchedule(ctx context.Context, of *subject, s schedules.Schedule) error {
	j := &of.Job
	info := s.GetInfo()
	state := s.GetSchedule().GetState()
	j.Schedules = append(j.Schedules, Schedule{
		ID: s.ID, When: s.When(), TaskQueue: s.TaskQueue(), Paused: state.GetPaused(), Note: state.GetNotes(),
		SkippedTicks: info.GetOverlapSkipped(), MissedTicks: info.GetMissedCatchupWindow(),
	})
	next := info.GetFutureActionTimes()
	willRun := len(next) > 0 && !state.GetPaused()
	if willRun && (j.NextRun == nil || next[0].AsTime().Before(*j.NextRun)) {
		j.NextRun = new(next[0].AsTime())
	}
	if _, err := s.Job(); err != nil {
		j.Problems = append(j.Problems, fmt.Sprintf("the job in the schedule %q is invalid: %v", s.ID, err))
	}
	if !state.GetPaused() {
		if _, err := r.checkWorkers(ctx, j, s.TaskQueue()); err != nil {
			return err
		}
	}
	older, err := r.addTicks(ctx, of, s)
	if older {
		of.olderTicks = append(of.olderTicks, s.ID)
	}
	return err
}

func (r *Reader) addCurrent(ctx context.Context, j *Job, e *runs.Execution, steps []*workflow.PendingActivityInfo) error {
	j.Running = &Current{Ref: e.Ref, Started: e.Started}
	for _, step := range steps {
		if failure := step.GetLastFailure(); failure != nil {
			j.Running.Retrying = fmt.Sprintf("%s (%s, attempt %d)",
				failure.GetMessage(), step.GetActivityType().GetName(), step.GetAttempt())
		}
	}
	if polled, err := r.checkWorkers(ctx, j, e.TaskQueue); !polled {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	var progress run.Progress
	reply, queryErr := r.Runs.Client.QueryWorkflow(ctx, j.Running.WorkflowID, j.Running.RunID, workflows.ProgressQuery)
	if queryErr == nil && reply.Get(&progress) == nil {
		j.Running.Progress = &progress
		j.Running.Started = cmp.Or(progress.Started, j.Running.Started)
	}
	return nil
}

// checkWorkers notes a problem unless a worker polls the task queue.
func (r *Reader) checkWorkers(ctx context.Context, j *Job, taskQueue string) (bool, error) {
	polled, known := r.polled.Load(taskQueue)
	if !known {
		var err error
		if polled, err = r.Runs.IsPolled(ctx, taskQueue); err != nil {
			return false, err
		}
		r.polled.Store(taskQueue, polled)
	}
	problem := fmt.Sprintf("no worker polls the task queue %q; start trino2es-worker with that TEMPORAL_TASK_QUEUE", taskQueue)
	if polled == false && !slices.Contains(j.Problems, problem) {
		j.Problems = append(j.Problems, problem)
	}
	return polled == true, nil
}
