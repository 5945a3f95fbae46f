package schedules

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.temporal.io/api/common/v1"
	"go.temporal.io/api/schedule/v1"
	"go.temporal.io/api/workflowservice/v1"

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

	stake stake
	want  desired
	// clash is set if the step gives one environment's schedule to another. otherVars are why a schedule is Kept.
	clash     *Clash
	otherVars job.Vars
}

// Change is one difference between a schedule and its job. An empty side is absent.
type Change struct {
	Field string `json:"field"`
	From  string `json:"from"`
	To    string `json:"to"`
}

const taskQueueField = "task queue"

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
		if wanted || !owned || !s.IsSync() || m.Group != o.Group || s.TaskQueue() != o.TaskQueue {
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

func changesBetween(from, to map[string]string) (changes []Change) {
	fields := slices.AppendSeq(slices.Collect(maps.Keys(from)), maps.Keys(to))
	slices.Sort(fields)
	for _, field := range slices.Compact(fields) {
		if from[field] != to[field] {
			changes = append(changes, Change{field, from[field], to[field]})
		}
	}
	return changes
}

func (d desired) changesFrom(old Schedule) []Change {
	changes := changesBetween(fieldsOf(old.GetSchedule()), fieldsOf(d.over(old.GetSchedule())))
	if slices.ContainsFunc(changes, func(c Change) bool { return c.Field == "schedule" }) {
		// These follow from the job's schedule, and would say it again.
		implied := []string{"runs", "offset", "catch-up window"}
		changes = slices.DeleteFunc(changes, func(c Change) bool { return slices.Contains(implied, c.Field) })
	}
	return changes
}

// fieldsOf writes all that a job decides in a form that is the same whoever made the schedule.
func fieldsOf(s *schedule.Schedule) map[string]string {
	whole := Schedule{DescribeScheduleResponse: &workflowservice.DescribeScheduleResponse{Schedule: s}}
	fields := map[string]string{
		"runs":            whole.When(),
		taskQueueField:    whole.TaskQueue(),
		"workflow id":     whole.start().GetWorkflowId(),
		"vars":            describeVars(whole.vars()),
		"overlap":         s.GetPolicies().GetOverlapPolicy().String(),
		"catch-up window": shortDuration(s.GetPolicies().GetCatchupWindow().AsDuration()),
	}
	for _, interval := range s.GetSpec().GetInterval() {
		fields["offset"] += shortDuration(interval.GetPhase().AsDuration())
	}
	maps.Copy(fields, membersOf(whole.input()))
	return fields
}

func membersOf(input []byte) map[string]string {
	var members map[string]jsontext.Value
	fields := map[string]string{}
	if json.Unmarshal(input, &members) != nil {
		fields["input"] = string(input)
	}
	for name, value := range members {
		var text string
		if json.Unmarshal(value, &text) != nil || strings.TrimSpace(text) == "" {
			_ = value.Canonicalize(jsontext.CanonicalizeRawInts(false)) // valid, having been decoded
			text = string(value)
		}
		fields[name] = text
	}
	return fields
}

// Differences names the fields in which a job differs from the schedule's.
func (s Schedule) Differences(j job.Job) (fields []string) {
	held, _ := s.Job()       // an invalid job is compared as far as it can be read
	if !held.IsScheduled() { // in a schedule made by hand, the job's schedule field has no effect
		j.Schedule = ""
	}
	membersOfJob := func(j job.Job) map[string]string {
		input, _ := json.Marshal(j) // a job that was read from JSON can be written
		return membersOf(input)
	}
	for _, change := range changesBetween(membersOfJob(held), membersOfJob(j)) {
		fields = append(fields, change.Field)
	}
	return fields
}
