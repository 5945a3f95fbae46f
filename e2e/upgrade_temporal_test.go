package e2e

import (
	"encoding/json"
	"hash/crc32"
	"slices"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/api/common/v1"
	"go.temporal.io/api/temporalproto"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"google.golang.org/protobuf/types/known/durationpb"
)

// readablePayloads writes a payload as its JSON rather than in base64.
var readablePayloads = map[string]any{common.EnablePayloadShorthandMetadataKey: true}

func recordSchedule(e *pinnedCase) {
	id, job := "trino2es-"+e.Index, e.pinnedJob(e.name)
	e.schedule(id)
	e.Sync(job)
	e.apply(job, "--group", "pinned")
	stored, err := e.Temporal().WorkflowService().DescribeSchedule(e.t.Context(),
		&workflowservice.DescribeScheduleRequest{Namespace: temporalNamespace, ScheduleId: id})
	require.NoError(e.t, err)
	text, err := temporalproto.CustomJSONMarshalOptions{Metadata: readablePayloads}.Marshal(
		&workflowservice.CreateScheduleRequest{ScheduleId: id, Schedule: stored.GetSchedule(), Memo: stored.GetMemo()})
	require.NoError(e.t, err)
	e.writePinnedJSON("schedules/"+e.name+".json", json.RawMessage(text), 4)
}

func (e *pinnedCase) restoreSchedule() client.ScheduleHandle {
	e.t.Helper()
	request := &workflowservice.CreateScheduleRequest{}
	text := e.recorded("schedules/" + e.name + ".json")
	require.NoError(e.t, temporalproto.CustomJSONUnmarshalOptions{Metadata: readablePayloads}.Unmarshal(text, request))
	request.Namespace, request.RequestId = temporalNamespace, e.Index
	// The release took an interval's offset from the job's name, which is another in each test.
	for _, interval := range request.GetSchedule().GetSpec().GetInterval() {
		offset := int64(crc32.ChecksumIEEE([]byte(e.Index))) % interval.GetInterval().GetSeconds()
		interval.Phase = durationpb.New(time.Duration(offset) * time.Second)
	}
	handle := e.schedule(request.GetScheduleId())
	_, err := e.Temporal().WorkflowService().CreateSchedule(e.t.Context(), request)
	require.NoError(e.t, err)
	return handle
}

func checkSchedule(e *pinnedCase) {
	index, name := e.restoreIndices()[""], e.name
	handle, job := e.restoreSchedule(), e.pinnedJob(name)
	require.Equal(e.t, "unchanged", e.apply(job, "--group", "pinned")["_"+name])
	require.Contains(e.t, e.CLI(1, "apply", job).Stderr(), `--group="pinned"`, "the schedule's memo names its group")
	e.requireTickChangesNothing(handle, index)
}

// The release left delete_missing: false out of the job that it stored, and the next apply puts it in.
func checkScheduleThatLostFalse(e *pinnedCase) {
	index := e.restoreIndices()[""]
	e.requireTickChangesNothing(e.restoreSchedule(), index)
	for _, action := range []string{"update", "unchanged"} {
		require.Equal(e.t, action, e.apply(e.pinnedJob(e.name), "--group", "pinned")["_"+e.name])
	}
}

func (e *pinnedCase) requireTickChangesNothing(handle client.ScheduleHandle, index restoredIndex) {
	e.t.Helper()
	require.NoError(e.t, handle.Trigger(e.t.Context(), client.ScheduleTriggerOptions{}))
	var status jobStatus
	e.Eventually("status to show the schedule and its run", func() bool {
		status = e.statuses()[e.Index]
		require.Nil(e.t, status.LastFailure)
		// Until the run ends, the last success is the one that the index recorded, which names no run.
		return len(status.Schedules) == 1 && status.LastSuccess != nil && status.LastSuccess.Result.RunID != ""
	})
	require.Equal(e.t, allUnchanged(len(index.Documents)), status.LastSuccess.Result.tally)
	index.RequireUntouched()
}

const (
	// pagesBeforeContinuing is how many pages the release ran before it continued as new.
	pagesBeforeContinuing = 250
	// pinnedUUID stands in a recorded plan for that of its index, which the server picks.
	pinnedUUID = "INDEX-UUID"
)

// continuedRun is how the release started the rest of a long run.
type continuedRun struct {
	WorkflowType string          `json:"workflow_type"`
	Input        json.RawMessage `json:"input"`
}

func (e *env) indexUUID() string {
	_, settings := e.Settings()
	return settings["index.uuid"].(string)
}

// recordRunning stops a backfill at its first write after it has continued as new.
func recordRunning(e *pinnedCase, search *httpProxy) {
	// A document whose row is gone leaves the rest of the run something to delete.
	e.Sync(e.pinnedJob("running", "sequence(1, 260)", "sequence(0, 0)"))
	held := search.Hold(bulksAfter(pagesBeforeContinuing))
	run := e.Start("backfill", e.pinnedJob("running"), "--json")
	run.Await(held)

	started := e.History(e.WorkflowID(), "")[0].GetWorkflowExecutionStartedEventAttributes()
	require.NotEmpty(e.t, started.GetContinuedExecutionRunId())
	e.standIns[pinnedUUID] = e.indexUUID()
	input := started.GetInput().GetPayloads()[0].GetData()
	e.writePinnedJSON("running.json", continuedRun{started.GetWorkflowType().GetName(), input}, 4)
	e.recordIndices()
	before := goldenValues(e.t, e.storedDocuments(e.Index))

	held.Release()
	run.Result(0)
	rest := slices.DeleteFunc(e.storedDocuments(e.Index), func(doc storedDocument) bool { return before[doc.ID].Body != nil })
	e.writePinnedJSON("running-rest.json", rest, 1)
}

func checkRunning(e *pinnedCase) {
	index := e.restoreIndices()[""]
	e.standIns[pinnedUUID] = e.indexUUID()
	recorded := decodeJSON[continuedRun](e.t, e.recorded("running.json"))
	state := decodeJSON[struct {
		State struct {
			Result runResult
			Plan   struct {
				NextCursor string `json:"next_cursor"`
			}
		}
	}](e.t, recorded.Input).State

	options := client.StartWorkflowOptions{ID: e.WorkflowID(), TaskQueue: e.Name, WorkflowExecutionTimeout: patience}
	run, err := e.Temporal().ExecuteWorkflow(e.t.Context(), options, recorded.WorkflowType, recorded.Input)
	require.NoError(e.t, err)
	var result runResult
	require.NoError(e.t, run.Get(e.t.Context(), &result))

	rest := decodeJSON[[]storedDocument](e.t, e.recorded("running-rest.json"))
	rows := state.Result.Rows + len(rest)
	require.Equal(e.t, tally{Rows: rows, Written: rows, Deleted: 1}, result.tally, "the counts go on from the release's")
	index.RequireOnly(len(rest), 1)
	now := goldenValues(e.t, e.storedDocuments(e.Index))
	require.Subset(e.t, now, goldenValues(e.t, rest))
	for _, doc := range now {
		require.NotEqual(e.t, json.Number("0"), doc.Body["id"], "the document to delete is the one with no row")
	}
	require.Equal(e.t, state.Plan.NextCursor, e.cursorOf(e.pinnedJob("running")))
}

// A run from before the last release fails and says so. It changes nothing, and the next run does its work.
func checkRunningTooOld(e *pinnedCase) {
	index := e.restoreIndices()[""]
	e.standIns[pinnedUUID] = e.indexUUID()
	recorded := decodeJSON[continuedRun](e.t, e.recorded("running.json"))
	options := client.StartWorkflowOptions{ID: e.WorkflowID(), TaskQueue: e.Name, WorkflowExecutionTimeout: patience}
	run, err := e.Temporal().ExecuteWorkflow(e.t.Context(), options, recorded.WorkflowType, recorded.Input)
	require.NoError(e.t, err)
	require.ErrorContains(e.t, run.Get(e.t.Context(), nil), "too old to go on from")
	index.RequireUntouched()

	e.Run(0, "backfill", e.pinnedJob("running"))
	rest := decodeJSON[[]storedDocument](e.t, e.recorded("running-rest.json"))
	index.RequireOnly(len(rest), 1)
	require.Subset(e.t, goldenValues(e.t, e.storedDocuments(e.Index)), goldenValues(e.t, rest))
}
