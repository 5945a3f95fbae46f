// Package status says how jobs are doing, from what Temporal knows of their schedules and runs.
// It needs no custom search attribute. It makes a few requests for each job, and a few listings for all of them.
package status

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"trino2es/internal/job"
	"trino2es/internal/run"
	"trino2es/starter/internal/runs"
	"trino2es/starter/internal/schedules"
	"trino2es/workflows"
)

// atOnce is how many requests are under way together.
const atOnce = 8

// State sums a job up in a word.
type State string

// The states, of which a job has the first that fits.
const (
	// Failing is a job whose last run to end did not succeed, even while another runs.
	Failing State = "failing"
	Running State = "running"
	Paused  State = "paused"
	OK      State = "ok"
	// Waiting is a job with no run on record.
	Waiting State = "waiting"
)

// Job is one job's status. Every JSON name here is relied on by scripts.
type Job struct {
	Name      string     `json:"job"`
	State     State      `json:"state"`
	Schedules []Schedule `json:"schedules"`
	NextRun   *time.Time `json:"next_run"`
	// LastSuccess is the last run that brought the whole index up to date.
	LastSuccess *Ended `json:"last_success"`
	// AgeSeconds is the time since LastSuccess.
	AgeSeconds  *float64 `json:"age_seconds"`
	LastFailure *Ended   `json:"last_failure"`
	Running     *Current `json:"running"`
	// AsOf is the instant up to which the index is known to equal the query, and LagSeconds the time since.
	AsOf       *time.Time `json:"as_of"`
	LagSeconds *float64   `json:"lag_seconds"`
	// Owed counts the rejected rows that are out of the index, as the last runs tell.
	Owed int64 `json:"owed"`
	// Flaws say what else the last success left wrong.
	Flaws []string `json:"flaws,omitzero"`
	// Comparison is that of the last run to end, if it came as far as choosing one.
	run.Comparison
	// Problems are what keeps the job from running, other than a failed run.
	Problems []string `json:"problems,omitzero"`
	// Stale is set by MarkStale, and Lagging by MarkLagging.
	Stale   bool `json:"stale"`
	Lagging bool `json:"lagging"`

	freshness run.Freshness
	// mended means that LastFailure covered only a part of the job, and that a later run has done that part.
	mended bool
}

// Schedule is one of the schedules that start a job.
type Schedule struct {
	ID        string `json:"id"`
	When      string `json:"schedule"`
	TaskQueue string `json:"task_queue"`
	Paused    bool   `json:"paused"`
	Note      string `json:"note,omitzero"`
	// SkippedTicks came while the schedule's last run was still going.
	SkippedTicks int64 `json:"skipped_ticks"`
	// MissedTicks came while Temporal was down.
	MissedTicks int64 `json:"missed_ticks"`
}

// Ref points at a run.
type Ref = runs.Ref

// Ended is a run that is over.
type Ended struct {
	Ref
	Time time.Time `json:"time"`
	// Result is nil for a run that left none, or whose history Temporal no longer keeps.
	Result *run.Result `json:"result,omitzero"`
	Error  string      `json:"error,omitzero"`
	// FromIndex marks a success that only the index remembers. It has no Ref, and a later one may have gone unrecorded.
	FromIndex bool `json:"from_index,omitzero"`
}

// Current is a run that is under way.
type Current struct {
	Ref
	Started time.Time `json:"started"`
	// Progress is nil when no worker answers.
	Progress *run.Progress `json:"progress"`
	// Retrying is why a step is being tried again.
	Retrying string `json:"retrying,omitzero"`
}

// Query picks jobs.
type Query struct {
	// TaskQueue is empty for every queue of the namespace.
	TaskQueue string
	// Names is empty for every job.
	Names []string
	// Files are the jobs among Names that were read from files. Temporal need not know them.
	Files []job.Job
}

// Report is the answer to a Query.
type Report struct {
	Jobs []Job
	// OtherQueues have scheduled jobs that the query's task queue left out.
	OtherQueues []string
	// Unread are the ids of the schedules that Temporal was too busy to give.
	Unread []string
}

// Reader asks one namespace, and remembers the answers that cannot change within a command.
type Reader struct {
	Runs      *runs.Runs
	Schedules schedules.Store
	// Recall may be nil.
	Recall Recall

	polled   sync.Map // task queue to bool
	outcomes sync.Map // Ref to *Ended
}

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

// Read returns the status of the jobs that have a schedule, or a run that Temporal remembers.
func (r *Reader) Read(ctx context.Context, q Query) (Report, error) {
	byName, report, err := r.subjects(ctx, q)
	if err != nil {
		return Report{}, err
	}
	names := q.Names
	if len(names) == 0 {
		names = slices.Sorted(maps.Keys(byName))
	}
	var subjects []*subject
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		if byName[name] == nil {
			return Report{}, r.unknown(ctx, name)
		}
		subjects = append(subjects, byName[name])
	}
	if err := r.readRuns(ctx, subjects); err != nil {
		return Report{}, err
	}
	r.recall(ctx, subjects)
	for _, name := range names {
		byName[name].conclude(time.Now())
		report.Jobs = append(report.Jobs, byName[name].Job)
	}
	return report, nil
}

// Of returns the status of one job, which may never have run.
func (r *Reader) Of(ctx context.Context, j job.Job) (Job, error) {
	report, err := r.Read(ctx, Query{Names: []string{j.Name}, Files: []job.Job{j}})
	if err != nil {
		return Job{}, err
	}
	return report.Jobs[0], nil
}

func (r *Reader) unknown(ctx context.Context, name string) error {
	all, _, _ := r.subjects(ctx, Query{}) // they only give a hint
	hint := job.Suggest(name, slices.Sorted(maps.Keys(all)))
	return fmt.Errorf("no job named %q has a schedule or a run on record%s; `trino2es status --all` lists those that do", name, hint)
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
	report.Unread, err = r.bearWith(err, q.Names...)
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

// each does something with several items at a time, until the first error.
func each[T any](ctx context.Context, items []T, do func(context.Context, T) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(atOnce)
	for _, item := range items {
		group.Go(func() error { return do(ctx, item) })
	}
	return group.Wait()
}

// Troubled names the jobs that are failing, those that have rejected rows, and those whose index is wrong in another way.
func (r Report) Troubled() (failing, owing, flawed []string) {
	for _, j := range r.Jobs {
		if j.State == Failing {
			failing = append(failing, j.Name)
		}
		if j.Owed > 0 {
			owing = append(owing, j.Name)
		}
		if len(j.Flaws) > 0 {
			flawed = append(flawed, j.Name)
		}
	}
	return failing, owing, flawed
}

// MarkStale marks the jobs that have not succeeded within maxAge, and returns their names.
func (r Report) MarkStale(maxAge time.Duration, judgeAll bool) (names []string) {
	for _, j := range r.judged(judgeAll) {
		if j.AgeSeconds == nil || *j.AgeSeconds > maxAge.Seconds() {
			j.Stale = true
			names = append(names, j.Name)
		}
	}
	return names
}

// judged passes over the jobs that only run by hand if some are scheduled, unless judgeAll is set.
func (r Report) judged(judgeAll bool) (jobs []*Job) {
	isScheduled := func(j Job) bool { return len(j.Schedules) > 0 }
	judgeAll = judgeAll || !slices.ContainsFunc(r.Jobs, isScheduled)
	for i, j := range r.Jobs {
		if judgeAll || isScheduled(j) {
			jobs = append(jobs, &r.Jobs[i])
		}
	}
	return jobs
}

// lastEnded returns the later of the last success and the last failure, or nil.
func (j Job) lastEnded() *Ended {
	if j.LastFailure != nil && !j.mended && (j.LastSuccess == nil || j.LastFailure.Time.After(j.LastSuccess.Time)) {
		return j.LastFailure
	}
	return j.LastSuccess
}

// conclude fills in what follows from the job's runs and schedules.
func (j *Job) conclude(now time.Time) {
	secondsSince := func(t time.Time) *float64 { return new(max(now.Sub(t).Round(time.Millisecond).Seconds(), 0)) }
	if j.LastSuccess != nil {
		j.AgeSeconds = secondsSince(j.LastSuccess.Time)
	}
	if asOf := j.freshness.AsOf; !asOf.IsZero() {
		j.AsOf = &asOf
		j.LagSeconds = secondsSince(asOf)
	}
	if j.LastSuccess != nil && j.LastSuccess.Result != nil {
		j.Flaws = j.LastSuccess.Result.LeftWrong()
	}
	if last := j.lastEnded(); last != nil && last.Result != nil {
		j.Comparison = last.Result.Comparison
	}
	j.State = j.state()
}

func (j Job) state() State {
	switch {
	case j.LastFailure != nil && j.lastEnded() == j.LastFailure:
		return Failing
	case j.Running != nil:
		return Running
	case len(j.Schedules) > 0 && !slices.ContainsFunc(j.Schedules, func(s Schedule) bool { return !s.Paused }):
		return Paused
	case j.LastSuccess != nil:
		return OK
	}
	return Waiting
}
