package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/client"
)

// pastRuns returns what `history --json` prints of the job called Name, once it has so many runs.
func (e *env) pastRuns(count int, flags ...string) (runs []runResult) {
	e.t.Helper()
	e.Eventually("the runs to be listed", func() bool {
		runs = decodeJSON[[]runResult](e.t, []byte(e.CLI(0, append([]string{"history", e.Name, "--json"}, flags...)...).Stdout()))
		return len(runs) >= count
	})
	require.Len(e.t, runs, count)
	return runs
}

func TestAScheduledJobByNameAndItsHistory(t *testing.T) {
	e := newEnv(t)
	e.Worker()
	yearly := object{"schedule": "@yearly", "page_by": "id"}
	ticks := e.schedule("trino2es-" + e.Name)
	job := e.Job("SELECT * FROM "+e.Table("AS "+numbered(3)), yearly)
	e.apply(job)

	// It has never run.
	require.Contains(t, e.CLI(0, "check", e.Name).Stdout(), "is valid")
	require.Contains(t, e.CLI(0, "schedule-command", e.Name).Stdout(), "temporal schedule create")
	require.Contains(t, e.CLI(1, "cancel", e.Name).Stderr(), "is not running")
	require.Empty(t, e.DeadLetters())
	require.Empty(t, e.pastRuns(0))
	require.NotContains(t, e.CLI(0, "check", job).Stderr(), "differs")
	require.Contains(t, e.CLI(2, "run", e.Name+"x").Stderr(), "no schedule")
	require.Contains(t, e.CLI(1, "cancel", e.Name+"x").Stderr(), "no schedule")
	e.File(e.Name+"/notes.txt", "A folder that only has the job's name.")
	require.Contains(t, e.CLI(0, "check", e.Name).Stdout(), "A sample document")

	require.NoError(t, ticks.Trigger(t.Context(), client.ScheduleTriggerOptions{}))
	e.pastRuns(1)
	require.NoError(t, ticks.Trigger(t.Context(), client.ScheduleTriggerOptions{Overlap: enums.SCHEDULE_OVERLAP_POLICY_BUFFER_ONE}))
	idle := e.pastRuns(2)[0]
	require.Equal(t, []any{"completed", "nothing", 3}, []any{idle.Status, idle.Compared, idle.Unchanged})
	require.NotEqual(t, e.WorkflowID(), idle.WorkflowID, "an idle tick has no child")
	require.Equal(t, idle.RunID, e.statuses()[e.Name].LastSuccess.RunID)
	require.Regexp(t, ` ok .* nothing: \S+ has no new commit`, e.CLI(0, "status").Stdout())
	e.Run(0, "verify", e.Name)
	e.CLI(0, "adopt", e.Name)
	e.Run(0, "backfill", e.Name, "--from", "2")

	edited := e.Job("SELECT * FROM tpch.tiny.absent", yearly, object{"max_attempts": 2})
	const differs = "differs from the job in the schedule trino2es-%s, in max_attempts, query. The schedule runs its own copy until: trino2es apply "
	for command, status := range map[string]int{"run": 2, "check": 2, "status": 0, "history": 0} {
		require.Contains(t, e.CLI(status, command, edited).Stderr(), strings.Replace(differs, "%s", e.Name, 1))
	}
	require.Contains(t, e.CLI(3, "status", "--check").Stderr(), "Failing: "+e.Name)
	require.Equal(t, tally{Rows: 3, Unchanged: 3}, e.Sync(e.Name).tally, "a name stands for the schedule's job, not the last run's")
	e.CLI(0, "status", "--check")

	past := e.pastRuns(5)
	require.Equal(t, []string{"completed", "failed", "backfill", "ranges"}, []string{past[0].Status, past[1].Status, past[2].Kind, past[2].Compared})
	require.Contains(t, past[1].Error, "tpch.tiny.absent")
	require.Equal(t, tally{Rows: 3, Written: 3}, past[4].tally, "a tick and its child are one run")
	require.Equal(t, past[:1], e.pastRuns(1, "--limit", "1"))
	require.Equal(t, past, e.pastRuns(5, "--since", "1h"))
	e.pastRuns(0, "--since", "1ms")
	require.Regexp(t, `backfill +ok +\S+s +2 +0 +0 +0 +ranges: the run was given a range of id`, e.CLI(0, "history", e.Name).Stdout())
}

func TestAnInvalidScheduleHidesNeitherHistoryNorDeadLetters(t *testing.T) {
	e := newEnv(t)
	e.Worker()
	e.Sync(e.Job(numbered(1)))
	ticks, err := e.Temporal().ScheduleClient().Create(t.Context(), client.ScheduleOptions{
		ID: e.schedule("trino2es-" + e.Name).GetID(), TriggerImmediately: true,
		Action: &client.ScheduleWorkflowAction{Workflow: "Sync", TaskQueue: e.Name, Args: []any{object{"name": e.Name, "indx": "x"}}},
	})
	require.NoError(t, err)
	require.Contains(t, e.CLI(2, "run", e.Name).Stderr(), ticks.GetID()+`" is invalid`)
	require.Contains(t, e.pastRuns(2)[0].Error, "indx")

	e.File(e.Name, "A file that only has the job's name.")
	require.Empty(t, e.DeadLetters())
}

func TestAFolderOfJobsAndTheirRejectedRows(t *testing.T) {
	e := newEnv(t)
	write := func(suffix, query string) {
		e.File("jobs/"+suffix+".json", encodeJSON(t, object{
			"name": e.Name + suffix, "index": e.Name + suffix, "key": "id", "query": query, "max_rejected": 5000,
			"mappings": object{"properties": object{"n": object{"type": "long"}, "m": object{"type": "date"}}},
		}))
	}
	write("a", "SELECT * FROM tpch.tiny.absent")
	// More dead letters than one page of a search holds.
	write("b", numbered(1203, "IF(id BETWEEN 2 AND 1201, 'x' || CAST(id AS varchar), '1') AS n", "IF(id > 1201, 'day ' || CAST(id AS varchar)) AS m"))
	e.File("jobs/c.yaml", "indx: c")
	require.Contains(t, e.CLI(2, "run", "jobs", "--with-worker").Stderr(), "c.yaml:1: indx")
	require.Empty(t, e.Indices(), "nothing runs beside an invalid file")
	e.File("jobs/c.yaml", "{name: "+e.Name+", index: "+e.Name+", key: id, query: SELECT 1 AS id}")

	checked := e.CLI(2, "check", "jobs")
	require.Contains(t, checked.Stderr(), "1 of 3 jobs failed: "+e.Name+"a")
	require.Regexp(t, e.Name+"b is valid.\n  warning: .*\n"+e.Name+" is valid.\n", checked.Stdout())
	results := decodeJSON[[]runResult](t, []byte(e.CLI(2, "run", "jobs", "--with-worker", "--json").Stdout()))
	require.Contains(t, results[0].Error, "a.json")
	require.Equal(t, []tally{{Rows: 1203, Written: 1, Rejected: 1202}, {Rows: 1, Written: 1}}, []tally{results[1].tally, results[2].tally})
	require.Contains(t, e.CLI(3, "status", "--check", e.Name+"b").Stderr(), "With rejected rows")

	list := func(flags ...string) string {
		return e.CLI(0, append([]string{"rejects", "list", "jobs/b.json"}, flags...)...).Stdout()
	}
	require.Len(t, decodeJSON[[]deadLetter](t, []byte(list("--json"))), 1202)
	require.Len(t, decodeJSON[[]deadLetter](t, []byte(list("--json", "--limit", "3"))), 3)
	require.Len(t, decodeJSON[[]deadLetter](t, []byte(list("--json", "--cause", "FIELD [m]"))), 2)
	require.Equal(t, []struct{ Count int }{{1200}, {2}}, decodeJSON[[]struct{ Count int }](t, []byte(list("--json", "--by-cause"))))
	require.Regexp(t, `^(.*\n){4}1,200 rows: .*field \[n\] of type \[long\]\n2 rows: .*field \[m\] of type \[date\]\n.*dead letters: 1,202\n$`, list("--limit", "1"))
}

func TestNamesThatAreNotASCII(t *testing.T) {
	e := newEnv(t)
	e.Worker()
	name := e.Name + "_größe"
	e.Index = name
	schedule := func(verb string) {
		e.tool(stackPath(t, "temporal"), "schedule", verb,
			"--address", temporalAddress, "--namespace", temporalNamespace, "--schedule-id", "trino2es-"+name)
	}
	e.CLI(0, "apply", e.Job(numbered(3), object{"name": name, "schedule": "@yearly"}))
	t.Cleanup(func() { schedule("delete") })

	// The one tick must have ended, or the command would meet its run.
	schedule("trigger")
	named := e.With(t)
	named.Name = name
	require.Equal(t, tally{Rows: 3, Written: 3}, named.pastRuns(1)[0].tally)
	require.Equal(t, tally{Rows: 3, Unchanged: 3}, e.Sync(name).tally)
	e.CLI(0, "status", name, "--check")
}
