package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/api/common/v1"
	"go.temporal.io/api/schedule/v1"
	"go.temporal.io/api/taskqueue/v1"
	"go.temporal.io/api/workflow/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
)

// stackPath asks the local stack where one of its files is.
func stackPath(t *testing.T, name string) string {
	path, err := exec.Command("../dev/stack", "path", name).Output()
	require.NoError(t, err)
	return strings.TrimSpace(string(path))
}

// schedule returns a schedule's handle, and deletes the schedule when the test ends.
func (e *env) schedule(id string) client.ScheduleHandle {
	handle := e.Temporal().ScheduleClient().GetHandle(context.Background(), id)
	e.t.Cleanup(func() { _ = handle.Delete(context.Background()) }) // it may be gone already
	return handle
}

// apply returns each job's action, with the test's own prefix cut from its name.
func (e *env) apply(args ...string) map[string]string {
	e.t.Helper()
	output := e.CLI(0, append([]string{"apply", "--json"}, args...)...).Stdout()
	actions := map[string]string{}
	for _, step := range decodeJSON[struct {
		Steps []struct{ Job, Action string }
	}](e.t, []byte(output)).Steps {
		actions[strings.TrimPrefix(step.Job, e.Name)] = step.Action
		if step.Action == "create" && !slices.Contains(args, "--dry-run") {
			e.awaitScheduleListed("trino2es-" + step.Job)
		}
	}
	return actions
}

// awaitScheduleListed waits for Temporal's list of schedules, which lags. status and apply --prune go by it.
func (e *env) awaitScheduleListed(id string) {
	e.t.Helper()
	e.Eventually("Temporal to list "+id, func() bool {
		entries, err := e.Temporal().ScheduleClient().List(e.t.Context(), client.ScheduleListOptions{})
		require.NoError(e.t, err)
		for entries.HasNext() {
			entry, err := entries.Next()
			if err != nil {
				return false
			}
			if entry.ID == id {
				return true
			}
		}
		return false
	})
}

func TestScheduleMadeByTheTemporalCommand(t *testing.T) {
	e := newEnv(t)
	e.Worker()
	query := numbered(3, `'it''s $HOME `+"`id`"+` \ "<b>" é!' AS text`) + "\n-- the end"
	job := e.Job(query, object{"schedule": "@every 3s"})
	e.schedule("trino2es-" + e.Name)

	shell := exec.Command("sh", "-c", e.CLI(0, "schedule-command", job).Stdout())
	shell.Env = append(os.Environ(), "TEMPORAL_ADDRESS="+temporalAddress,
		"PATH="+filepath.Dir(stackPath(t, "temporal"))+string(os.PathListSeparator)+os.Getenv("PATH"))
	output, err := shell.CombinedOutput()
	require.NoError(t, err, "%s", output)

	e.Eventually("documents", func() bool { return e.Count() == 3 })
	e.RequireIndexEquals(query)
	require.Equal(t, map[string]string{"": "unchanged"}, e.apply(job), "the line makes the schedule that apply would")
	require.Empty(t, e.apply(t.TempDir(), "--prune"), "apply did not make it, so does not prune it")

	idle := e.awaitStatus("a run with nothing to write", func(s jobStatus) bool {
		return s.LastSuccess != nil && s.LastSuccess.Result.Unchanged == 3
	}).LastSuccess
	require.Less(t, len(e.History(idle.WorkflowID, idle.RunID)), 30, "events in a run that changes nothing")
}

// scheduleAsTctl sends what tctl does: one json/plain payload that has been through Go's untyped
// JSON, and no memo, retry policy or timeout. The schedule is triggered at once.
func (e *env) scheduleAsTctl(id, cron, input string) {
	e.t.Helper()
	e.schedule(id)
	var untyped any
	require.NoError(e.t, json.Unmarshal([]byte(input), &untyped))
	payload := &common.Payload{Metadata: map[string][]byte{"encoding": []byte("json/plain")}, Data: []byte(encodeJSON(e.t, untyped))}
	_, err := e.Temporal().WorkflowService().CreateSchedule(e.t.Context(), &workflowservice.CreateScheduleRequest{
		Namespace: temporalNamespace, ScheduleId: id, RequestId: id,
		InitialPatch: &schedule.SchedulePatch{TriggerImmediately: &schedule.TriggerImmediatelyRequest{}},
		Schedule: &schedule.Schedule{
			Spec: &schedule.ScheduleSpec{CronString: []string{cron}},
			Action: &schedule.ScheduleAction{Action: &schedule.ScheduleAction_StartWorkflow{StartWorkflow: &workflow.NewWorkflowExecutionInfo{
				WorkflowId: id, WorkflowType: &common.WorkflowType{Name: "Sync"}, TaskQueue: &taskqueue.TaskQueue{Name: e.Name},
				Input: &common.Payloads{Payloads: []*common.Payload{payload}},
			}}},
		},
	})
	require.NoError(e.t, err)
}

func TestScheduleMadeByTctl(t *testing.T) {
	e := newEnv(t)
	query := numbered(5) + " WHERE id < 4"
	job := e.Job(query, object{"schedule": "0 0 1 1 *", "page_rows": 1e9, "max_deletes": 25, "settings": object{"number_of_shards": 1}})
	args := decodeJSON[struct{ Args []string }](t, []byte(e.CLI(0, "schedule-command", job, "--tctl", "--json").Stdout())).Args
	flag := func(name string) string { return args[slices.Index(args, name)+1] }
	require.Equal(t, []string{"tctl", "Sync", e.Name}, []string{args[0], flag("--workflow_type"), flag("--taskqueue")})
	e.scheduleAsTctl(e.Name+"-by-hand", flag("--cron"), flag("--input"))
	e.scheduleAsTctl(e.Name+"-typo", flag("--cron"), `{"name":"typo","query":"SELECT 1 AS id","key":["id"],"indx":"typo"}`)

	waiting := e.awaitStatus("the schedule", func(s jobStatus) bool { return len(s.Schedules) == 1 })
	require.Equal(t, "waiting", waiting.State)
	require.Contains(t, waiting.Problems[0], "no worker polls")

	e.Worker()
	done := e.awaitStatus("a success", func(s jobStatus) bool { return s.State == "ok" })
	e.RequireIndexEquals(query)
	require.Equal(t, tally{Rows: 3, Written: 3}, done.LastSuccess.Result.tally)
	require.Equal(t, time.Date(time.Now().UTC().Year()+1, 1, 1, 0, 0, 0, 0, time.UTC), done.NextRun.UTC())
	e.Eventually("the invalid job to fail", func() bool { return e.statuses()["typo"].State == "failing" })
	require.Contains(t, e.statuses()["typo"].LastFailure.Error, `did you mean "index"`)
	require.Contains(t, e.CLI(0, "apply", job, "--dry-run").Stdout(), "made by hand, also runs this job")
}

func TestApply(t *testing.T) {
	e := newEnv(t)
	write := func(path, suffix, rest string) {
		e.File(path, fmt.Sprintf("name: %s%s\nindex: %[1]s%[2]s\nkey: id\n%s\n", e.Name, suffix, rest))
	}
	exists := func(handle client.ScheduleHandle) bool {
		_, err := handle.Describe(t.Context())
		return err == nil
	}
	a, b, c := e.schedule("trino2es-"+e.Name+"a"), e.schedule("trino2es-"+e.Name+"b"), e.schedule("trino2es-"+e.Name+"c")
	write("jobs/a.yaml", "a", "query: SELECT 1 AS id\nschedule: 30 2 1 jan mon\ntime_zone: Asia/Kolkata")
	write("jobs/deep/b.YML", "b", "query: SELECT 2 AS id\nschedule: '@every 1000d'")
	write("jobs/manual.yaml", "m", "query: SELECT 3 AS id")
	write("other/c.yaml", "c", "query: SELECT 4 AS id\nschedule: '@yearly'")
	e.File("jobs/.hidden/a.yaml", "not a job")
	e.File("jobs/README.md", "not a job")

	created := map[string]string{"a": "create", "b": "create", "m": "unscheduled"}
	require.Equal(t, created, e.apply("jobs", "--dry-run"))
	require.False(t, exists(a))
	require.Equal(t, created, e.apply("jobs"))
	require.Equal(t, map[string]string{"c": "create"}, e.apply("other", "--group", "other", "--prune"))
	require.Contains(t, e.CLI(1, "apply", "other").Stderr(), `--group="other"`)
	require.Equal(t, map[string]string{"a": "unchanged", "b": "unchanged", "m": "unscheduled"}, e.apply("jobs", "--prune"))

	described, err := a.Describe(t.Context())
	require.NoError(t, err)
	for _, next := range described.Info.NextActionTimes {
		local := next.In(time.FixedZone("", 5*3600+1800))
		require.Equal(t, "Jan 02:30:00", local.Format("Jan 15:04:05"))
		require.True(t, local.Day() == 1 || local.Weekday() == time.Monday, local)
	}
	require.Len(t, described.Info.NextActionTimes, 10)

	require.NoError(t, a.Pause(t.Context(), client.SchedulePauseOptions{Note: "for the move"}))
	write("jobs/a.yaml", "a", "query: SELECT 5 AS id\nschedule: '@monthly'")
	require.NoError(t, os.RemoveAll(filepath.Join(e.Dir, "jobs/deep")))
	write("jobs/bad/x.yaml", "x", "query: SELECT 1\nschedule: 61 * * * *")
	write("jobs/bad/y.yaml", "a", "query: SELECT 1")
	refused := e.CLI(2, "apply", "jobs", "--prune").Stderr()
	require.Contains(t, refused, "x.yaml:5: schedule:")
	require.Contains(t, refused, "is also the name of the job in")
	require.NoError(t, os.RemoveAll(filepath.Join(e.Dir, "jobs/bad")))

	updated := e.CLI(0, "apply", "jobs").Stdout()
	require.Contains(t, updated, "query: SELECT 1 AS id -> SELECT 5 AS id")
	require.Contains(t, updated, "0 created, 1 updated, 0 deleted")
	require.True(t, exists(b))
	require.Equal(t, map[string]string{"a": "unchanged", "b": "delete", "m": "unscheduled"}, e.apply("jobs", "--prune"))
	require.False(t, exists(b))
	require.True(t, exists(c))
	described, err = a.Describe(t.Context())
	require.NoError(t, err)
	require.Equal(t, client.ScheduleState{Paused: true, Note: "for the move"}, *described.Schedule.State)
	require.Equal(t, "paused", e.statuses()[e.Name+"a"].State)
}

func TestSlowAndHungQueriesOnAFastSchedule(t *testing.T) {
	e := newEnv(t)
	trino := e.ProxyTrino()
	release := make(chan struct{})
	var held atomic.Int32
	trino.Intercept(func(r *proxyRequest) *proxyReply {
		if r.StartsQuery() {
			held.Add(1)
			select {
			case <-release:
			case <-r.Ctx.Done():
			}
		}
		return nil
	})
	e.Worker()
	handle := e.schedule("trino2es-" + e.Name)
	e.apply(e.Job(numbered(3), object{"schedule": "@every 1s"}))

	slow := e.awaitStatus("five skipped ticks", func(s jobStatus) bool {
		return held.Load() > 0 && s.Running != nil && len(s.Schedules) > 0 && s.Schedules[0].SkippedTicks >= 5
	})
	require.Equal(t, "running", slow.State)
	described, err := handle.Describe(t.Context())
	require.NoError(t, err)
	require.Equal(t, 1, described.Info.NumActions)

	close(release)
	e.Eventually("a second run", func() bool {
		described, err = handle.Describe(t.Context())
		require.NoError(t, err)
		return described.Info.NumActions > 1
	})
	runs := described.Info.RecentActions
	require.Greater(t, runs[1].ScheduleTime.Sub(runs[0].ScheduleTime), 5*time.Second, "no skipped tick was kept for later")
	require.Equal(t, 3, e.Count())

	trino.Intercept(func(r *proxyRequest) *proxyReply {
		if r.Method == http.MethodGet && strings.Contains(r.SQL, "hangs") {
			<-r.Ctx.Done()
			return resetConnection
		}
		return nil
	})
	e.apply(e.Job(numbered(3, "1 AS hangs"), object{"schedule": "@every 1s", "query_timeout": "1s"}))
	hung := e.awaitStatus("the hang to time out", func(s jobStatus) bool { return s.State == "failing" })
	require.Contains(t, hung.LastFailure.Error, "the query timed out")
	require.Equal(t, 3, hung.LastSuccess.Result.Rows)
}
