// Package schedules keeps jobs in Temporal's schedules: it reads them, whoever made them, makes
// them equal to job files, and writes the command lines that would create them.
package schedules

import (
	"cmp"
	"context"
	"encoding/json/v2"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"go.temporal.io/api/schedule/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflow/v1"
	"go.temporal.io/api/workflowservice/v1"
	"golang.org/x/sync/errgroup"

	"trino2es/internal/job"
	"trino2es/workflows"
)

// requestsAtOnce keeps dozens of jobs quick and stays below Temporal's rate limits.
const requestsAtOnce = 8

// ID returns the id of a job's schedule. Schedules made by hand may have any other.
func ID(jobName string) string { return "trino2es-" + jobName }

// Schedule is one that Temporal holds.
type Schedule struct {
	ID string
	*workflowservice.DescribeScheduleResponse
}

func (s Schedule) start() *workflow.NewWorkflowExecutionInfo {
	return s.GetSchedule().GetAction().GetStartWorkflow()
}

// IsSync reports whether the schedule starts a job, rather than another program's workflow.
func (s Schedule) IsSync() bool { return s.start().GetWorkflowType().GetName() == workflows.SyncType }

// TaskQueue is where the schedule's runs go.
func (s Schedule) TaskQueue() string { return s.start().GetTaskQueue().GetName() }

// When says in one line when the schedule runs.
func (s Schedule) When() string { return describeSpec(s.GetSchedule().GetSpec()) }

func (s Schedule) input() []byte {
	if payloads := s.start().GetInput().GetPayloads(); len(payloads) > 0 {
		return payloads[0].GetData()
	}
	return nil
}

// Job returns the job that the schedule starts. Even with an error the job has a name: its own, or else the schedule's id.
func (s Schedule) Job() (job.Job, error) {
	j, err := job.FromJSON(s.input())
	if err != nil {
		var named struct {
			Name string `json:"name"`
		}
		_ = json.Unmarshal(s.input(), &named) // err says what is wrong with it
		j.Name = cmp.Or(j.Name, named.Name, s.ID)
	}
	return j, err
}

// Store is the schedules of one namespace.
type Store struct {
	Service   workflowservice.WorkflowServiceClient
	Namespace string
}

// Find returns the schedule with an id, whatever it starts.
func (st Store) Find(ctx context.Context, id string) (s Schedule, found bool, err error) {
	described, err := st.Service.DescribeSchedule(ctx, &workflowservice.DescribeScheduleRequest{Namespace: st.Namespace, ScheduleId: id})
	if _, ok := errors.AsType[*serviceerror.NotFound](err); ok {
		return s, false, nil
	}
	if err != nil {
		return s, false, fmt.Errorf("reading the schedule %q: %w", id, err)
	}
	return Schedule{id, described}, true, nil
}

// All returns the schedules that start jobs, by id. The list that Temporal keeps can lag by a
// second or so; those with the expected ids are found regardless. Like Of, it may return some with a PartialError.
func (st Store) All(ctx context.Context, expected ...string) ([]Schedule, error) {
	return st.describe(ctx, expected, func(*schedule.ScheduleListEntry) bool { return true })
}

// Of returns the schedules of some jobs. It reads those made by hand, which can hold any job, but
// not those that apply made for other jobs.
func (st Store) Of(ctx context.Context, names ...string) ([]Schedule, error) {
	ids := make([]string, len(names))
	for i, name := range names {
		ids[i] = ID(name)
	}
	unowned := func(entry *schedule.ScheduleListEntry) bool { return entry.GetMemo().GetFields()[ownerMemoKey] == nil }
	all, err := st.describe(ctx, ids, unowned)
	return slices.DeleteFunc(all, func(s Schedule) bool {
		j, _ := s.Job()
		return !s.IsSync() || !slices.Contains(names, j.Name)
	}), err
}

// Main returns a job's schedule on a task queue, or on any if that is "". It prefers the one with the job's ID to one made by hand.
func (st Store) Main(ctx context.Context, name, taskQueue string) (s Schedule, found bool, err error) {
	all, err := st.Of(ctx, name)
	all = slices.DeleteFunc(all, func(s Schedule) bool { return taskQueue != "" && s.TaskQueue() != taskQueue })
	// Any schedule that could not be read may hold the job, but only the job's own would be preferred.
	if unread, _ := Partial(err); len(all) == 0 || unread.has(ID(name)) {
		return s, false, err
	}
	return all[max(slices.IndexFunc(all, func(s Schedule) bool { return s.ID == ID(name) }), 0)], true, nil
}

func (st Store) describe(ctx context.Context, expected []string, wanted func(*schedule.ScheduleListEntry) bool) ([]Schedule, error) {
	entries, err := st.list(ctx)
	if err != nil {
		return nil, err
	}
	ids := slices.Clone(expected)
	owned := map[string]bool{}
	for _, entry := range entries {
		// A new entry has no type yet.
		if name := entry.GetInfo().GetWorkflowType().GetName(); (name == "" || name == workflows.SyncType) && wanted(entry) {
			ids = append(ids, entry.GetScheduleId())
			_, owned[entry.GetScheduleId()] = ownerIn(entry.GetMemo())
		}
	}
	slices.Sort(ids)
	ids = slices.Compact(ids)

	all := make([]Schedule, len(ids))
	failures := make([]error, len(ids))
	var busy atomic.Int32
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(requestsAtOnce)
	for i, id := range ids {
		group.Go(func() error {
			all[i], _, failures[i] = st.Find(ctx, id)
			if isBusy(failures[i]) && busy.Add(1) <= maxUnread {
				return nil
			}
			return failures[i]
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	all = slices.DeleteFunc(all, func(s Schedule) bool { return !s.IsSync() && !slices.Contains(expected, s.ID) })
	var unread PartialError
	for i, id := range ids {
		if failures[i] != nil {
			unread = append(unread, Unreadable{id, failures[i], owned[id]})
		}
	}
	if len(unread) > 0 {
		return all, unread
	}
	return all, nil
}

func (st Store) list(ctx context.Context) (entries []*schedule.ScheduleListEntry, err error) {
	request := &workflowservice.ListSchedulesRequest{Namespace: st.Namespace}
	for {
		page, err := st.Service.ListSchedules(ctx, request)
		if err != nil {
			return nil, fmt.Errorf("listing Temporal's schedules: %w", err)
		}
		entries = append(entries, page.GetSchedules()...)
		request.NextPageToken = page.GetNextPageToken()
		if len(request.NextPageToken) == 0 {
			return entries, nil
		}
	}
}

// describeSpec writes what Temporal has made of a schedule as a job would say it.
func describeSpec(spec *schedule.ScheduleSpec) string {
	var parts []string
	for _, interval := range spec.GetInterval() {
		parts = append(parts, "@every "+shortDuration(interval.GetInterval().AsDuration()))
	}
	parts = append(parts, spec.GetCronString()...)
	for _, c := range spec.GetStructuredCalendar() {
		var calendar job.Calendar
		for i, ranges := range [][]*schedule.Range{c.Second, c.Minute, c.Hour, c.DayOfMonth, c.Month, c.DayOfWeek, c.Year} {
			calendar[i] = expand(ranges)
		}
		parts = append(parts, calendar.String())
	}
	if len(parts) == 0 {
		return "when triggered"
	}
	when := strings.Join(parts, " or ")
	if zone := spec.GetTimezoneName(); zone != "" {
		when += " in " + zone
	}
	return when
}

func expand(ranges []*schedule.Range) (values []int) {
	for _, r := range ranges {
		for v := r.GetStart(); v <= max(r.GetStart(), r.GetEnd()); v += max(r.GetStep(), 1) {
			values = append(values, int(v))
		}
	}
	slices.Sort(values)
	return slices.Compact(values)
}
