package schedules

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"slices"

	"go.temporal.io/api/common/v1"
	"go.temporal.io/api/schedule/v1"

	"trino2es/internal/job"
)

// Action is what apply does about one job or schedule.
type Action string

// The actions.
const (
	Create    Action = "create"
	Update    Action = "update"
	Unchanged Action = "unchanged"
	Delete    Action = "delete"
	// Orphan is a schedule that pruning would delete.
	Orphan Action = "orphan"
	// Kept is a schedule that pruning leaves, as it was applied with other vars.
	Kept Action = "kept"
	// Unread is a schedule that Temporal was too busy to describe. It stays as it is.
	Unread Action = "unread"
	// Unscheduled is a job that has no schedule and needs none.
	Unscheduled Action = "unscheduled"
)

// Step is one line of a plan.
type Step struct {
	Action     Action   `json:"action"`
	Job        string   `json:"job"`
	ScheduleID string   `json:"schedule_id,omitzero"`
	When       string   `json:"schedule,omitzero"`
	Paused     bool     `json:"paused,omitzero"`
	Changes    []Change `json:"changes,omitzero"`
	Warnings   []string `json:"warnings,omitzero"`

	undone undoneWork
	want   desired
	// clash is set if the step gives one environment's schedule to another. otherVars are why a schedule is Kept.
	clash     *Clash
	otherVars job.Vars
}

// Options say where schedules go, and which ones a plan may delete.
type Options struct {
	TaskQueue string
	// Group sets apart folders that share a task queue, so that none prunes another's schedules.
	Group string
	Prune bool
	// GivenVars are those of the command line. JobVars has, by each job's name, those that the job uses.
	GivenVars map[string]string
	JobVars   map[string]job.Vars
}

// ownerMemo is kept in the memo of the schedules that apply makes, and tells them from those made by hand.
type ownerMemo struct {
	Version int    `json:"version"`
	Group   string `json:"group,omitzero"`
}

const (
	ownerMemoKey     = "trino2es"
	ownerMemoVersion = 1
)

func (m ownerMemo) memo() *common.Memo {
	data, _ := json.Marshal(m, jsontext.AllowInvalidUTF8(true)) // cannot fail
	return &common.Memo{Fields: map[string]*common.Payload{ownerMemoKey: jsonPayload(data)}}
}

func (s Schedule) ownerMemo() (m ownerMemo, owned bool) { return ownerIn(s.GetMemo()) }

func ownerIn(memo *common.Memo) (m ownerMemo, owned bool) {
	err := json.Unmarshal(memo.GetFields()[ownerMemoKey].GetData(), &m)
	return m, err == nil && m.Version == ownerMemoVersion
}

// Plan returns the steps that would make the schedules equal to the jobs. It changes nothing.
func (st Store) Plan(ctx context.Context, jobs []job.Job, o Options) ([]Step, error) {
	ids := make([]string, len(jobs))
	for i, j := range jobs {
		ids[i] = ID(j.Name)
	}
	existing, err := st.describe(ctx, ids, func(entry *schedule.ScheduleListEntry) bool {
		m, owned := ownerIn(entry.GetMemo())
		return !owned || m.Group == o.Group
	})
	unread, err := Partial(err)
	if err != nil {
		return nil, err
	}
	steps := []Step{}
	for _, u := range unread {
		steps = append(steps, u.step(jobs, o))
	}
	var errs []error
	for _, j := range jobs {
		if j.IsScheduled() && !unread.has(ID(j.Name)) {
			step, err := planJob(j, existing, o)
			step.Warnings = warningsFor(j, existing)
			steps = append(steps, step)
			errs = append(errs, err)
		}
	}
	for _, s := range existing {
		m, owned := s.ownerMemo()
		wanted := slices.ContainsFunc(steps, func(step Step) bool { return step.ScheduleID == s.ID })
		inScope := m.Group == o.Group && s.TaskQueue() == o.TaskQueue
		prunable := owned && s.IsSync() && inScope
		if wanted || !prunable {
			continue
		}
		j, _ := s.Job()
		step := Step{Action: Orphan, Job: j.Name, ScheduleID: s.ID, When: s.When(), Paused: s.GetSchedule().GetState().GetPaused()}
		step.otherVars = o.otherVars(s)
		switch {
		case len(step.otherVars) > 0 && !o.Prune:
			continue
		case len(step.otherVars) > 0:
			step.Action = Kept
		case o.Prune:
			step.Action = Delete
		}
		steps = append(steps, step)
	}
	for _, j := range jobs {
		if !slices.ContainsFunc(steps, func(step Step) bool { return step.ScheduleID == ID(j.Name) }) {
			steps = append(steps, Step{Action: Unscheduled, Job: j.Name})
		}
	}
	return steps, errors.Join(errs...)
}

func planJob(j job.Job, existing []Schedule, o Options) (Step, error) {
	want, err := desiredFor(j, o.TaskQueue)
	if err != nil {
		return Step{}, err
	}
	want.vars = o.JobVars[j.Name]
	step := Step{Action: Create, Job: j.Name, ScheduleID: ID(j.Name), When: describeSpec(want.over(nil).GetSpec()), want: want}
	at := slices.IndexFunc(existing, func(s Schedule) bool { return s.ID == step.ScheduleID })
	if at < 0 {
		return step, nil
	}
	old := existing[at]
	if !old.IsSync() {
		return step, fmt.Errorf("the schedule %q starts another program's workflow; rename the job %q", old.ID, j.Name)
	}
	if m, owned := old.ownerMemo(); owned && m.Group != o.Group {
		return step, fmt.Errorf("the schedule %q was applied with --group=%q; "+
			"give that group, rename the job, or delete the schedule first", old.ID, m.Group)
	}
	step.Action = Update
	step.Paused = old.GetSchedule().GetState().GetPaused()
	step.Changes = want.changesFrom(old)
	step.clash = old.Clash(want.vars)
	if len(step.Changes) == 0 {
		step.Action = Unchanged
	}
	return step, nil
}

func warningsFor(j job.Job, existing []Schedule) (warnings []string) {
	for _, s := range existing {
		if other, _ := s.Job(); other.Name == j.Name && s.ID != ID(j.Name) {
			warnings = append(warnings, fmt.Sprintf("the schedule %q, made by hand, also runs this job; delete it with `%s`",
				s.ID, Quote([]string{"temporal", "schedule", "delete", "--schedule-id", s.ID})))
		}
	}
	return warnings
}
