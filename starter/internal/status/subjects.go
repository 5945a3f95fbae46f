package status

import (
	"cmp"
	"context"
	"slices"

	"trino2es/internal/job"
	"trino2es/starter/internal/runs"
	"trino2es/starter/internal/schedules"
	"trino2es/workflows"
)

// subject is a job whose status is being read, and where its runs are to be found.
type subject struct {
	Job
	// definition is nil for a job that is known only by its runs.
	definition *job.Job
	writerIDs  []string
	schedules  []schedules.Schedule
	// mend is the last completed run that covered only a part of the job, such as a retry or a ranged backfill.
	success, failure, mend latestRun
	// rollbacks are those since the last success under the index's lock.
	rollbacks []*runs.Execution
	// olderTicks are the ids of the schedules whose recent ticks hold no success, so that older ones must be searched.
	olderTicks []string
}

// subjects returns the jobs by name, and a report of what they leave out.
func (r *Reader) subjects(ctx context.Context, q Query) (subjects map[string]*subject, report Report, err error) {
	subjects = map[string]*subject{}
	add := func(name, writerID string) *subject {
		s := cmp.Or(subjects[name], &subject{Job: Job{Name: name, Schedules: []Schedule{}}})
		if writerID != "" && !slices.Contains(s.writerIDs, writerID) {
			s.writerIDs = append(s.writerIDs, writerID)
		}
		subjects[name] = s
		return s
	}
	read := r.Schedules.All
	if len(q.Names) > 0 {
		read = r.Schedules.Of
	}
	all, err := read(ctx, q.Names...)
	report.Unread, err = r.skipUnread(err, q.Names...)
	if err != nil {
		return nil, Report{}, err
	}
	var otherQueues []string
	for _, schedule := range all {
		if q.TaskQueue != "" && schedule.TaskQueue() != q.TaskQueue {
			otherQueues = append(otherQueues, schedule.TaskQueue())
			continue
		}
		j, invalid := schedule.Job()
		s := add(j.Name, "")
		s.schedules = append(s.schedules, schedule)
		if invalid == nil {
			add(j.Name, workflows.WriterID(j)).definition = &j
		}
	}
	for _, j := range q.Files {
		add(j.Name, workflows.WriterID(j)).definition = &j
	}
	enough := func() bool {
		return len(q.Names) > 0 && !slices.ContainsFunc(q.Names, func(name string) bool { return subjects[name] == nil })
	}
	if !enough() {
		pages := 1
		if len(q.Names) > 0 {
			pages = runs.LookupPages
		}
		for e, err := range r.Runs.Writers(ctx, q.TaskQueue, pages) {
			if err != nil {
				return nil, Report{}, err
			}
			add(e.Job, e.WorkflowID)
			if enough() {
				break
			}
		}
	}
	slices.Sort(otherQueues)
	report.OtherQueues = slices.Compact(otherQueues)
	return subjects, report, nil
}

// skipUnread lets a command go on without the schedules that Temporal was too busy to give, and returns their ids.
// It fails if one of them is that of a job which the command names.
func (r *Reader) skipUnread(readErr error, names ...string) (ids []string, err error) {
	unread, err := schedules.Partial(readErr)
	for _, u := range unread {
		if slices.ContainsFunc(names, func(name string) bool { return schedules.ID(name) == u.ID }) {
			return nil, u.Err
		}
		r.Runs.Say("warning: %s; it is left out", Printable(u.Err.Error()))
		ids = append(ids, u.ID)
	}
	return ids, err
}
