package status

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/api/common/v1"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/history/v1"
	"go.temporal.io/api/schedule/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflow/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/converter"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/timestamppb"

	"trino2es/internal/job"
	"trino2es/internal/run"
	"trino2es/starter/internal/runs"
	"trino2es/starter/internal/schedules"
	"trino2es/workflows"
)

// namespace stands for a Temporal with more runs than a test could make on a real one. It counts listings.
type namespace struct {
	client.Client
	// runs has the newest last.
	runs      []*workflow.WorkflowExecutionInfo
	results   map[string]run.Result
	schedules map[string]*workflowservice.DescribeScheduleResponse
	listings  int
}

func newNamespace() *namespace {
	return &namespace{results: map[string]run.Result{}, schedules: map[string]*workflowservice.DescribeScheduleResponse{}}
}

func (n *namespace) reader() *Reader {
	return &Reader{Runs: &runs.Runs{Client: n}, Schedules: schedules.Store{Service: scheduleService{namespace: n}}}
}

func payload(value any) *common.Payload {
	p, _ := converter.GetDefaultDataConverter().ToPayload(value)
	return p
}

func jobNamed(name string) job.Job {
	return job.Job{Name: name, Index: name, Query: "SELECT 1 k", Key: job.Names{"k"}}
}

// end adds a run that began a second after the last one ended.
func (n *namespace) end(workflowID string, result run.Result) *workflow.WorkflowExecutionInfo {
	id, began := strconv.Itoa(len(n.runs)), time.Unix(int64(2*len(n.runs)), 0)
	e := &workflow.WorkflowExecutionInfo{
		Execution: &common.WorkflowExecution{WorkflowId: workflowID, RunId: id}, Status: completed,
		StartTime: timestamppb.New(began), CloseTime: timestamppb.New(began.Add(time.Second)),
		Memo: &common.Memo{Fields: map[string]*common.Payload{workflows.MemoJob: payload(result.Job), workflows.MemoKind: payload(run.Sync)}},
	}
	if result.Status = run.Completed; result.Error != "" {
		e.Status = enums.WORKFLOW_EXECUTION_STATUS_TERMINATED
	}
	result.WorkflowID, result.RunID = workflowID, id
	n.runs, n.results[id] = append(n.runs, e), result
	return e
}

// tick adds a run that a job's schedule started, and that had no child.
func (n *namespace) tick(result run.Result) *workflow.WorkflowExecutionInfo {
	id, e := schedules.ID(result.Job), n.end(fmt.Sprintf("%s-%d", result.Job, len(n.runs)), result)
	e.SearchAttributes = &common.SearchAttributes{IndexedFields: map[string]*common.Payload{runs.ScheduledBy: payload(id)}}
	if n.schedules[id] == nil {
		start := &workflow.NewWorkflowExecutionInfo{
			WorkflowType: &common.WorkflowType{Name: workflows.SyncType}, Input: &common.Payloads{Payloads: []*common.Payload{payload(jobNamed(result.Job))}},
		}
		n.schedules[id] = &workflowservice.DescribeScheduleResponse{Info: &schedule.ScheduleInfo{}, Schedule: &schedule.Schedule{
			State: &schedule.ScheduleState{Paused: true}, Action: &schedule.ScheduleAction{Action: &schedule.ScheduleAction_StartWorkflow{StartWorkflow: start}},
		}}
	}
	info := n.schedules[id].Info
	info.ActionCount++
	info.RecentActions = append(info.RecentActions[max(len(info.RecentActions)-9, 0):],
		&schedule.ScheduleActionResult{ActualTime: e.StartTime, StartWorkflowResult: e.Execution, StartWorkflowStatus: e.Status})
	return e
}

var (
	condition = regexp.MustCompile(`(\w+) (=|!=|IN|NOT IN|STARTS_WITH) (\([^)]*\)|'[^']*')`)
	literal   = regexp.MustCompile(`'([^']*)'`)
)

// matcher reads conditions joined by AND, of which the first two may be joined by OR.
func matcher(query string) func(*runs.Execution) bool {
	var tests []func(*runs.Execution) bool
	for _, c := range condition.FindAllStringSubmatch(query, -1) {
		values := map[string]bool{}
		for _, value := range literal.FindAllStringSubmatch(c[3], -1) {
			values[value[1]] = true
		}
		tests = append(tests, func(e *runs.Execution) bool {
			value := map[string]string{"WorkflowId": e.WorkflowID, "ExecutionStatus": e.Status.String(), runs.ScheduledBy: e.Schedule}[c[1]]
			if c[2] == "STARTS_WITH" {
				return strings.HasPrefix(value, strings.Trim(c[3], "'"))
			}
			return values[value] == (c[2] == "=" || c[2] == "IN")
		})
	}
	if a, b := tests[0], tests[1]; strings.Contains(query, " OR ") {
		tests = append(tests[2:], func(e *runs.Execution) bool { return a(e) || b(e) })
	}
	return func(e *runs.Execution) bool {
		return !slices.ContainsFunc(tests, func(test func(*runs.Execution) bool) bool { return !test(e) })
	}
}

func (n *namespace) ListWorkflow(_ context.Context, request *workflowservice.ListWorkflowExecutionsRequest) (*workflowservice.ListWorkflowExecutionsResponse, error) {
	n.listings++
	page, matches := &workflowservice.ListWorkflowExecutionsResponse{}, matcher(request.Query)
	before, err := strconv.Atoi(string(request.NextPageToken))
	if err != nil {
		before = len(n.runs)
	}
	for i, e := range slices.Backward(n.runs[:before]) {
		if e != nil && matches(runs.ExecutionOf(e)) {
			if page.Executions = append(page.Executions, e); len(page.Executions) == int(request.PageSize) {
				page.NextPageToken = []byte(strconv.Itoa(i))
				break
			}
		}
	}
	return page, nil
}

func (n *namespace) DescribeWorkflow(_ context.Context, id, _ string) (*client.WorkflowExecutionDescription, error) {
	for _, e := range slices.Backward(n.runs) {
		if e.GetExecution().GetWorkflowId() == id {
			return &client.WorkflowExecutionDescription{RawResponse: &workflowservice.DescribeWorkflowExecutionResponse{WorkflowExecutionInfo: e}}, nil
		}
	}
	return nil, serviceerror.NewNotFound(id)
}

type oneEvent struct {
	event *history.HistoryEvent
	err   error
}

func (oneEvent) HasNext() bool                          { return true }
func (l oneEvent) Next() (*history.HistoryEvent, error) { return l.event, l.err }

func (n *namespace) GetWorkflowHistory(_ context.Context, _, runID string, _ bool, filter enums.HistoryEventFilterType) client.HistoryEventIterator {
	at, _ := strconv.Atoi(runID)
	e := n.runs[at]
	if e == nil {
		return oneEvent{err: serviceerror.NewNotFound(runID)}
	}
	if filter == enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT {
		input := payload(workflows.RunInput{Request: run.Request{Job: jobNamed(n.results[runID].Job)}})
		return oneEvent{event: &history.HistoryEvent{Attributes: &history.HistoryEvent_WorkflowExecutionStartedEventAttributes{
			WorkflowExecutionStartedEventAttributes: &history.WorkflowExecutionStartedEventAttributes{Input: &common.Payloads{Payloads: []*common.Payload{input}}},
		}}}
	}
	event := &history.HistoryEvent{EventTime: e.CloseTime, EventType: enums.EVENT_TYPE_WORKFLOW_EXECUTION_TERMINATED}
	if e.Status == completed {
		event.EventType = enums.EVENT_TYPE_WORKFLOW_EXECUTION_COMPLETED
		event.Attributes = &history.HistoryEvent_WorkflowExecutionCompletedEventAttributes{
			WorkflowExecutionCompletedEventAttributes: &history.WorkflowExecutionCompletedEventAttributes{Result: &common.Payloads{Payloads: []*common.Payload{payload(n.results[runID])}}},
		}
	}
	return oneEvent{event: event}
}

type scheduleService struct {
	workflowservice.WorkflowServiceClient
	namespace *namespace
}

func (s scheduleService) ListSchedules(context.Context, *workflowservice.ListSchedulesRequest, ...grpc.CallOption) (*workflowservice.ListSchedulesResponse, error) {
	s.namespace.listings++
	listed := &workflowservice.ListSchedulesResponse{}
	for id := range s.namespace.schedules {
		listed.Schedules = append(listed.Schedules, &schedule.ScheduleListEntry{ScheduleId: id})
	}
	return listed, nil
}

func (s scheduleService) DescribeSchedule(_ context.Context, request *workflowservice.DescribeScheduleRequest, _ ...grpc.CallOption) (*workflowservice.DescribeScheduleResponse, error) {
	if described := s.namespace.schedules[request.ScheduleId]; described != nil {
		return described, nil
	}
	return nil, serviceerror.NewNotFound(request.ScheduleId)
}

var idle = run.Comparison{Compared: run.ComparedNothing, Because: "no table has changed"}

// Temporal's default limit is ten listings a second.
func TestFiveHundredJobsTakeNoMoreThanTenListings(t *testing.T) {
	n := newNamespace()
	for i := range 500 {
		name := fmt.Sprintf("job%03d", i)
		n.end(workflows.WriterPrefix+name, run.Result{Job: name, Error: "terminated"})
		n.end(workflows.WriterPrefix+name, run.Result{Job: name})
		n.tick(run.Result{Job: name, Comparison: idle, Counts: run.Counts{Rows: int64(i)}})
		for range 12 * (i % 2) { // more than a schedule remembers
			n.tick(run.Result{Job: name, Error: "terminated"})
		}
	}
	for range 5000 {
		n.end(workflows.WriterPrefix+"busy", run.Result{Job: "busy"})
	}
	report, err := n.reader().Read(t.Context(), Query{})
	require.NoError(t, err)
	require.LessOrEqual(t, n.listings, 10)
	require.Len(t, report.Jobs, 501)
	require.Equal(t, strconv.Itoa(len(n.runs)-1), report.Jobs[0].LastSuccess.RunID)
	for i, j := range report.Jobs[1:] {
		require.Equal(t, []State{Paused, Failing}[i%2], j.State)
		require.Equal(t, idle, j.LastSuccess.Result.Comparison, "an idle tick is a success")
		require.EqualValues(t, i, j.LastSuccess.Result.Rows)
		require.Equal(t, "the run was terminated", j.LastFailure.Error)
	}
}

func TestAJobThatNeverSucceededInABusySharedIndexHidesNoOther(t *testing.T) {
	n := newNamespace()
	n.end(workflows.WriterPrefix+"old", run.Result{Job: "old"})
	for range 9000 {
		n.end(workflows.WriterPrefix+"shared", run.Result{Job: "busy"})
	}
	n.end(workflows.WriterPrefix+"shared", run.Result{Job: "never", Error: "terminated"})
	report, err := n.reader().Read(t.Context(), Query{})
	require.NoError(t, err)
	require.Equal(t, []State{OK, Failing, OK}, []State{report.Jobs[0].State, report.Jobs[1].State, report.Jobs[2].State})
	require.LessOrEqual(t, n.listings, 10)
}

func TestAScheduleRemembersASuccessThatTheNamespaceHasForgotten(t *testing.T) {
	n := newNamespace()
	tick := n.tick(run.Result{Job: "a"})
	n.tick(run.Result{Job: "a", Skipped: "another run is writing"})
	n.runs[0] = nil
	report, err := n.reader().Read(t.Context(), Query{Names: []string{"a"}})
	require.NoError(t, err)
	require.Equal(t, tick.StartTime.AsTime(), report.Jobs[0].LastSuccess.Time)
	require.Nil(t, report.Jobs[0].LastSuccess.Result)
}

func TestHistoryHasEachRunOnce(t *testing.T) {
	n, writer := newNamespace(), workflows.WriterPrefix+"a"
	n.end(writer, run.Result{Job: "other"})
	child := n.end(writer, run.Result{Job: "a", Counts: run.Counts{Rows: 1500, Written: 2}, Seconds: 1})
	tick := n.tick(run.Result{Job: "a"})
	n.results[tick.Execution.RunId] = n.results[child.Execution.RunId]
	n.end(writer, run.Result{Job: "a", Error: "terminated"})
	n.tick(run.Result{Job: "a", Skipped: "a backfill is writing"})
	for range 50 {
		n.tick(run.Result{Job: "a", Comparison: idle, Counts: run.Counts{Rows: 1500}})
	}

	all, err := n.reader().History(t.Context(), HistoryQuery{Job: jobNamed("a")})
	require.NoError(t, err)
	require.Len(t, all.Runs, 53)
	require.False(t, all.More)
	var out strings.Builder
	require.NoError(t, PrintHistory(&out, all.Runs))
	require.Equal(t, `STARTED               KIND  OUTCOME  TOOK  ROWS   WRITTEN  DELETED  REJECTED  COMPARED, OR WHY IT FAILED
1970-01-01T00:01:48Z  sync  ok       0.0s  1,500  0        0        0         nothing: no table has changed (and 49 more like it, back to 1970-01-01T00:00:10Z)
1970-01-01T00:00:08Z  sync  skipped  0.0s  0      0        0        0         a backfill is writing
1970-01-01T00:00:06Z  sync  failed   1.0s  0      0        0        0         the run was terminated
1970-01-01T00:00:04Z  sync  ok       1.0s  1,500  2        0        0         -
`, out.String())

	some, err := n.reader().History(t.Context(), HistoryQuery{Job: jobNamed("a"), Limit: 3})
	require.NoError(t, err)
	require.Equal(t, History{Runs: all.Runs[:3], More: true}, some)
}

// write adds a run of some kind under the lock of the job's index.
func (n *namespace) write(kind run.Kind, result run.Result) {
	result.Job = "a"
	n.end(workflows.WriterPrefix+"a", result).Memo.Fields[workflows.MemoKind] = payload(kind)
}

func (n *namespace) status(t *testing.T) Job {
	t.Helper()
	j, err := n.reader().Of(t.Context(), jobNamed("a"))
	require.NoError(t, err)
	return j
}

func TestOwedRowsAreThoseOfTheLastRunThatCountedThem(t *testing.T) {
	n := newNamespace()
	n.write(run.Sync, run.Result{Owed: 5})
	n.write(run.Rollback, run.Result{})
	require.EqualValues(t, 5, n.status(t).Owed)

	n.write(run.Retry, run.Result{Owed: 2})
	n.end(workflows.WriterPrefix+"a", run.Result{}) // a hold names no job
	require.EqualValues(t, 2, n.status(t).Owed)

	n.runs = nil
	reader := n.reader()
	reader.Recall = func(context.Context, job.Job) run.Recalled {
		return run.Recalled{Succeeded: time.Unix(9, 0), Rejected: 3}
	}
	forgotten, err := reader.Of(t.Context(), jobNamed("a"))
	require.NoError(t, err)
	require.EqualValues(t, 3, forgotten.Owed)
}

func TestAJobFailsUntilWhatFailedHasBeenDone(t *testing.T) {
	n := newNamespace()
	for _, step := range []struct {
		kind  run.Kind
		error string
		then  State
	}{
		{run.Sync, "", OK},
		{run.Rollback, "refused", OK},
		{run.Retry, "terminated", Failing},
		{run.Retry, "", OK},
		{run.Sync, "terminated", Failing},
		{run.Retry, "", Failing},
		{run.Rollback, "refused", Failing},
		{run.Sync, "", OK},
	} {
		n.write(step.kind, run.Result{Error: step.error})
		require.Equal(t, step.then, n.status(t).State, "after %+v", step)
	}
}

func TestHistoryHasATerminatedTickAndItsChildOnce(t *testing.T) {
	n := newNamespace()
	tick := n.tick(run.Result{Job: "a", Error: "terminated"})
	n.end(workflows.WriterPrefix+"a", run.Result{Job: "a", Error: "terminated"}).ParentExecution = tick.Execution
	all, err := n.reader().History(t.Context(), HistoryQuery{Job: jobNamed("a")})
	require.NoError(t, err)
	require.Len(t, all.Runs, 1)
}
