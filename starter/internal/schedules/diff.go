package schedules

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"maps"
	"slices"
	"strings"

	"go.temporal.io/api/schedule/v1"
	"go.temporal.io/api/workflowservice/v1"

	"trino2es/internal/job"
)

// Change is one difference between a schedule and its job. An empty side is absent.
type Change struct {
	Field string `json:"field"`
	From  string `json:"from"`
	To    string `json:"to"`
}

const taskQueueField = "task queue"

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
