// Package status says how jobs are doing, from what Temporal knows of their schedules and runs.
// It needs no custom search attribute. It makes a few requests for each job, and a few listings for all of them.
package status

import (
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

// each does something with several items at a time, until the first error.
func each[T any](ctx context.Context, items []T, do func(context.Context, T) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(atOnce)
	for _, item := range items {
		group.Go(func() error { return do(ctx, item) })
	}
	return group.Wait()
}

// lastEnded returns the later of the last success and the last failure, or nil.
func (j Job) lastEnded() *Ended {
	if j.LastFailure == nil || j.mended {
		return j.LastSuccess
	}
	if j.LastSuccess == nil || j.LastFailure.Time.After(j.LastSuccess.Time) {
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
