package schedules

import (
	"encoding/json/v2"
	"hash/crc32"
	"strings"
	"time"

	"go.temporal.io/api/common/v1"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/schedule/v1"
	"go.temporal.io/api/sdk/v1"
	"go.temporal.io/api/taskqueue/v1"
	"go.temporal.io/api/workflow/v1"
	"go.temporal.io/sdk/converter"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	"trino2es/internal/job"
	"trino2es/workflows"
)

// leastCatchUp is the shortest catch-up window that Temporal takes.
const leastCatchUp = 10 * time.Second

// desired is the schedule that a job asks for.
type desired struct {
	job       job.Job
	input     []byte
	taskQueue string
	timetable job.Timetable
	vars      job.Vars
}

func desiredFor(j job.Job, taskQueue string) (desired, error) {
	timetable, err := j.Timetable()
	if err != nil {
		return desired{}, err
	}
	input, err := json.Marshal(j, json.Deterministic(true))
	return desired{job: j, input: input, taskQueue: taskQueue, timetable: timetable}, err
}

// phase is the job's offset within its interval. Without one, Temporal would start all jobs of an interval in the same second.
func (d desired) phase() time.Duration {
	return time.Duration(int64(crc32.ChecksumIEEE([]byte(d.job.Name)))%int64(d.timetable.Every/time.Second)) * time.Second
}

// catchUp is the catch-up window. It is one gap between ticks, so that after an outage of Temporal only the last missed tick runs.
func (d desired) catchUp() time.Duration { return max(d.timetable.ShortestGap(), leastCatchUp) }

func (d desired) summary() string { return workflows.Summary(d.job) }

// over returns old with all that a job decides replaced. The rest, such as a pause, its note,
// jitter or an end time, is the operator's.
func (d desired) over(old *schedule.Schedule) *schedule.Schedule {
	s := &schedule.Schedule{Spec: &schedule.ScheduleSpec{}, Policies: &schedule.SchedulePolicies{}, State: &schedule.ScheduleState{}}
	proto.Merge(s, old)

	s.Spec.StructuredCalendar = nil
	s.Spec.Calendar = nil
	s.Spec.CronString = nil
	s.Spec.Interval = nil
	s.Spec.TimezoneName = d.timetable.Zone
	s.Spec.TimezoneData = nil
	for _, calendar := range d.timetable.Calendars {
		s.Spec.CronString = append(s.Spec.CronString, calendar.String())
	}
	if d.timetable.Every > 0 {
		s.Spec.Interval = []*schedule.IntervalSpec{{Interval: durationpb.New(d.timetable.Every), Phase: durationpb.New(d.phase())}}
	}
	s.Policies.OverlapPolicy = enums.SCHEDULE_OVERLAP_POLICY_SKIP
	s.Policies.CatchupWindow = durationpb.New(d.catchUp())

	start := &workflow.NewWorkflowExecutionInfo{}
	proto.Merge(start, s.GetAction().GetStartWorkflow())
	start.WorkflowId = d.job.Name // Temporal adds the tick's time
	start.WorkflowType = &common.WorkflowType{Name: workflows.SyncType}
	start.TaskQueue = &taskqueue.TaskQueue{Name: d.taskQueue, Kind: enums.TASK_QUEUE_KIND_NORMAL}
	start.Input = &common.Payloads{Payloads: []*common.Payload{jsonPayload(d.input)}}
	keepVars(start, d.vars)
	summary, _ := json.Marshal(d.summary()) // a valid job's names are valid UTF-8
	start.UserMetadata = &sdk.UserMetadata{Summary: jsonPayload(summary)}
	s.Action = &schedule.ScheduleAction{Action: &schedule.ScheduleAction_StartWorkflow{StartWorkflow: start}}
	return s
}

func jsonPayload(data []byte) *common.Payload {
	return &common.Payload{Metadata: map[string][]byte{converter.MetadataEncoding: []byte(converter.MetadataEncodingJSON)}, Data: data}
}

// shortDuration writes 1h rather than 1h0m0s.
func shortDuration(d time.Duration) string {
	return strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(d.String())
}
