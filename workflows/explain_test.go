package workflows

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"trino2es/internal/connect"
	row "trino2es/internal/explain"
	"trino2es/internal/index"
	"trino2es/internal/job"
	"trino2es/internal/run"
	"trino2es/internal/sqltype"
	"trino2es/internal/target"
	"trino2es/internal/twin"
)

// inquiry is a job of twenty rows that has run once. Its cases are about the key 7.
type inquiry struct {
	*lab
	own  fields
	rows twin.Result
	runs *row.Runs
}

func newInquiry(t *testing.T, own fields) *inquiry {
	q := &inquiry{lab: newLab(t), own: own, rows: counting(1, 20), runs: &row.Runs{}}
	q.rows.Columns = append(q.rows.Columns, sqltype.Column{Name: "gone", Type: sqltype.Type{Kind: sqltype.Boolean}})
	for i, values := range q.rows.Rows {
		q.rows.Rows[i] = append(values, false)
	}
	q.SetPipeline("p", func(document map[string]any) bool { return document["v"] == nil })
	q.set(int64(7))
	q.sync()
	require.Empty(t, q.runs.Failure)
	return q
}

// set gives the key a row for each value of v, in place of those that it had.
func (q *inquiry) set(values ...any) {
	rows := q.rows.Rows[:0:0]
	for _, values := range q.rows.Rows {
		if values[0] != int64(7) {
			rows = append(rows, values)
		}
	}
	for _, v := range values {
		rows = append(rows, []any{int64(7), v, false})
	}
	q.rows.Rows = rows
	q.SetResult(theQuery, q.rows)
}

func (q *inquiry) mark(v int64) {
	q.set(v)
	q.rows.Rows = append(slices.Clone(q.rows.Rows[:len(q.rows.Rows)-1]), []any{int64(7), v, true})
	q.SetResult(theQuery, q.rows)
}

// sync runs the job, and notes the outcome as Temporal would.
func (q *inquiry) sync() {
	result, err := q.try(q.own, nil)
	if q.runs.Failure = result.Error; err == nil {
		q.runs.Succeeded, q.runs.Success = time.Now(), &result
	}
}

func (q *inquiry) put(body, routing string) {
	require.NoError(q.t, q.Documents("x").Write(q.t.Context(), index.Ingest{}, []*index.Op{{Action: index.Put, ID: []byte("7"), Routing: []byte(routing), Body: []byte(body)}}))
}

func (q *inquiry) body() string {
	for _, hit := range q.hits() {
		if hit.ID == "7" {
			return string(hit.Source)
		}
	}
	return ""
}

// refusing is servers whose index x refuses every document.
type refusing struct{ *twin.Servers }

type refused struct{ connect.Documents }

func (s refusing) Cluster(j job.Job) (connect.Cluster, error) {
	c, err := s.Servers.Cluster(j)
	documents := c.Documents
	c.Documents = func(name string) connect.Documents {
		if name == "x" {
			return refused{documents(name)}
		}
		return documents(name)
	}
	return c, err
}

func (refused) Write(_ context.Context, _ index.Ingest, ops []*index.Op) error {
	for _, op := range ops {
		op.Outcome, op.Reason = index.Rejected, "no room for v"
	}
	return nil
}

// refuse has the index refuse the key's row in one run.
func (q *inquiry) refuse() {
	result, err := runOn(q.t, refusing{q.Servers}, "x", "refused", fields{"job": q.job()})
	require.NoError(q.t, err)
	require.EqualValues(q.t, 1, result.Rejected)
}

func (q *inquiry) job() job.Job {
	own := fields{"name": "a", "index": "x", "key": "k", "query": theQuery}
	maps.Copy(own, q.own)
	text, err := json.Marshal(own)
	require.NoError(q.t, err)
	j, err := job.FromJSON(text)
	require.NoError(q.t, err)
	return j
}

func (q *inquiry) ask() *row.Report {
	report, err := q.askOf(row.Question{Key: []row.Value{{Column: "K", Text: new("7")}}})
	require.NoError(q.t, err)
	return report
}

func (q *inquiry) askOf(question row.Question) (*row.Report, error) {
	q.Intercept(func(name string, _ []*index.Op, _ func() error) error {
		q.t.Errorf("explain wrote to %s", name)
		return nil
	})
	defer q.Intercept(nil)
	question.Job, question.Given, question.Runs = q.job(), "a", q.runs
	return row.Row(q.t.Context(), &connect.Env{Servers: q.Servers}, question)
}

// remedies are the requests that the commands make.
var remedies = map[string]fields{
	"run a": nil, "resume a": nil, "backfill a": {"kind": "backfill"}, "rejects retry a": {"kind": "retry"}, "verify a --repair": {"kind": "verify"},
	"resume a --allow-deletes 1": {"allow_deletes": 1}, "backfill a --allow-deletes 1": {"kind": "backfill", "allow_deletes": 1},
}

func TestExplainGivesEachStateAndCauseAndARemedyThatWorks(t *testing.T) {
	cursor, deletes := fields{"cursor": fields{"column": "v"}}, fields{"delete_missing": true}
	guarded, marks := fields{"delete_missing": true, "max_deletes": 0}, fields{"deleted_when": "gone"}
	looksUp := fields{"lookups": []fields{{"topic": "t", "column": "v", "into": "found"}}}
	both := func(a, b fields) fields { a = maps.Clone(a); maps.Copy(a, b); return a }
	const changed = `v:70:7`
	for name, c := range map[string]struct {
		own   fields
		fault func(*inquiry)
		state row.State
		cause row.Cause
		// fields has each as name:source:index, and next is the last command.
		fields, why, next string
	}{
		"in sync":         {nil, func(*inquiry) {}, row.InSync, "", "", "is what the row makes", ""},
		"on neither side": {deletes, func(q *inquiry) { q.set(); q.sync() }, row.Absent, "", "", "no row", ""},
		"marked and gone": {marks, func(q *inquiry) { q.mark(7); q.sync() }, row.Absent, row.Marked, "", "deleted_when", ""},

		"changed":       {nil, func(q *inquiry) { q.set(int64(70)) }, row.Stale, row.NotRun, changed, "has no schedule", "run a"},
		"before a tick": {nil, func(q *inquiry) { q.set(int64(70)); q.runs.Next = time.Unix(0, 0) }, row.Stale, row.NotRun, changed, "next tick is at 1970", "run a"},
		"no worker":     {nil, func(q *inquiry) { q.set(int64(70)); q.runs.Problems = []string{"no worker"} }, row.Stale, row.NotRun, changed, "no worker", "status a"},
		"no Temporal":   {nil, func(q *inquiry) { q.set(int64(70)); q.runs = nil }, row.Stale, row.NotRun, changed, "Temporal could not", "run a"},
		"failing":       {nil, func(q *inquiry) { q.set(int64(70)); q.runs.Failure = "it broke" }, row.Stale, row.Failing, changed, "it broke", "resume a"},
		"running":       {nil, func(q *inquiry) { q.set(int64(70)); q.runs.Running = true }, row.Stale, row.Running, changed, "under way", "status a"},
		"paused": {nil, func(q *inquiry) { q.set(int64(70)); q.runs.Paused = "s" }, row.Stale, row.Paused, changed, "paused",
			"schedule toggle --schedule-id s --unpause"},
		"new":      {deletes, func(q *inquiry) { q.set(); q.sync(); q.set(int64(7)) }, row.Missing, row.NotRun, "", "has no document", "run a"},
		"no index": {nil, func(q *inquiry) { q.own["index"] = "y" }, row.Missing, row.NotRun, "", "has no document", "run a"},
		"edited": {nil, func(q *inquiry) { q.put(strings.Replace(q.body(), `"v":7`, `"w":1`, 1), "") }, row.Stale, row.Edited, "v:7: w::1", "edited",
			"verify a --repair"},
		"overwritten":      {nil, func(q *inquiry) { q.put(`{"k":7,"v":1,"gone":false}`, "") }, row.Stale, row.NotRun, "v:7:1", "something else", "run a"},
		"moved":            {fields{"routing": "v"}, func(q *inquiry) { q.set(int64(70)) }, row.Stale, row.NotRun, changed, "belongs under another", "run a"},
		"in another index": {fields{"index": "x-{v}"}, func(q *inquiry) { q.set(int64(70)) }, row.Stale, row.NotRun, changed, "belongs under another", "run a"},
		"a copy": {fields{"routing": "v", "settings": fields{"number_of_shards": 50}}, func(q *inquiry) { q.put(q.body(), "elsewhere") }, row.Extra, row.Kept, "", "has another",
			"backfill a"},

		"refused": {nil, func(q *inquiry) { q.set(int64(70)); q.refuse() }, row.Rejected, row.Refused, changed, "no room for v", "rejects retry a"},
		"refused and corrected": {nil, func(q *inquiry) { q.set(int64(8)); q.refuse(); q.set(int64(70)) }, row.Stale, row.NotRun, changed, "earlier form of the row",
			"run a"},
		"unfit to send": {fields{"lookups": []fields{{"topic": "t", "column": "v", "into": "found", "format": "json"}}}, func(q *inquiry) { q.SetEntry("t", "7", "{") },
			row.Rejected, row.Refused, "", "is not JSON", "run a"},
		"refused and put back":  {nil, func(q *inquiry) { q.set(int64(8)); q.refuse(); q.set(int64(7)) }, row.InSync, "", "", "is what the row makes", ""},
		"duplicate":             {nil, func(q *inquiry) { q.set(int64(7), int64(8)); q.sync() }, row.Rejected, row.Duplicate, "", "latest_by", "rejects list a"},
		"the latest of several": {fields{"latest_by": "v"}, func(q *inquiry) { q.set(int64(7), int64(70)) }, row.Stale, row.NotRun, changed, "has changed", "run a"},

		"past the cursor":   {cursor, func(q *inquiry) { q.set(int64(70)) }, row.Stale, row.NotRun, changed, "has changed", "run a"},
		"behind the cursor": {cursor, func(q *inquiry) { q.set(int64(8)); q.sync() }, row.Stale, row.BehindCursor, "v:8:7", "only v from 20", "backfill a"},
		"within the lookback": {fields{"cursor": fields{"column": "v", "lookback": 12}}, func(q *inquiry) { q.set(int64(8)) }, row.Stale, row.NotRun, "v:8:7", "has changed",
			"run a"},
		"behind a void cursor":      {cursor, func(q *inquiry) { q.set(int64(8)); q.forgetChecksum() }, row.Stale, row.NotRun, "v:8:7", "has changed", "run a"},
		"deleted behind the cursor": {both(cursor, deletes), func(q *inquiry) { q.set(); q.sync() }, row.Extra, row.BehindCursor, "", "does not see", "backfill a"},
		"marked past the cursor":    {both(cursor, marks), func(q *inquiry) { q.mark(70) }, row.Extra, row.NotRun, "", "deleted_when marks", "run a"},

		"deleted": {deletes, func(q *inquiry) { q.set() }, row.Extra, row.NotRun, "", "no row", "run a"},
		"deleted, with an id beyond the key": {both(deletes, fields{"id": fields{"template": "{v}"}}), func(q *inquiry) { q.set() }, row.Extra, row.NotRun, "", "no row",
			"run a"},
		"kept":    {fields{"delete_missing": false}, func(q *inquiry) { q.set(); q.sync() }, row.Extra, row.Kept, "", "delete_missing", ""},
		"foreign": {deletes, func(q *inquiry) { q.set(); q.put(`{"k":7}`, "") }, row.Extra, row.Foreign, "", "never deletes", ""},
		"guarded": {guarded, func(q *inquiry) { q.set(); q.sync() }, row.Extra, row.DeleteGuard, "", "max_deletes", "resume a --allow-deletes 1"},
		"guarded beside a cursor": {both(cursor, guarded), func(q *inquiry) { q.set(); q.forgetChecksum(); q.sync() }, row.Extra, row.DeleteGuard, "", "max_deletes",
			"backfill a --allow-deletes 1"},

		"no entry yet": {looksUp, func(*inquiry) {}, row.InSync, row.Lookup, "", "the topic t has no entry", "table status t"},
		"a new entry":  {looksUp, func(q *inquiry) { q.SetEntry("t", "7", "seven") }, row.Stale, row.Lookup, `found:"seven":`, "looks up has changed", "run a"},
		"dropped":      {fields{"pipeline": "p"}, func(q *inquiry) { q.set(nil); q.sync() }, row.Missing, row.Pipeline, "", "pipeline dropped", "run a"},
		"piped": {fields{"pipeline": "p"}, func(q *inquiry) { q.put(strings.Replace(q.body(), `"v":7`, `"v":1`, 1), "") }, row.InSync, row.Pipeline, "v:7:1", "pipeline",
			""},
	} {
		t.Run(name, func(t *testing.T) {
			q := newInquiry(t, both(fields{"id": fields{"template": "{k}"}}, c.own))
			c.fault(q)

			report := q.ask()
			var differing []string
			for _, field := range report.Fields {
				differing = append(differing, field.Name+":"+string(field.Source)+":"+string(field.Index))
			}
			next := ""
			for _, words := range report.Next {
				next = strings.Join(words[1:], " ")
			}
			require.Equal(t, []any{c.state, c.cause, c.fields, c.next, "7"}, []any{report.State, report.Cause, strings.Join(differing, " "), next, report.ID}, report.Why)
			require.Contains(t, report.Why, c.why)
			byID, err := q.askOf(row.Question{ID: "7"})
			require.NoError(t, err)
			require.Equal(t, report, byID, "the id leads to the same answer as the key")
			if request, mends := remedies[next]; mends && c.cause != row.Pipeline && name != "unfit to send" {
				q.run(q.own, request)
				after := q.ask()
				require.True(t, after.State.IsRight(), "after the remedy: %+v", after)
			}
		})
	}
}

func TestTheRecordHasTheLastSuccessToWithinAnHour(t *testing.T) {
	l := newLab(t)
	l.SetResult(theQuery, counting(1, 3))
	after := func(age time.Duration, request fields) time.Duration {
		l.editRecord(func(r *target.Record) { r.Edit("a", func(o *target.Owner) { o.Succeeded = time.Now().Add(-age) }) })
		l.run(fields{"page_by": "k"}, request)
		return time.Since(l.editRecord(func(*target.Record) {}).Record.Jobs["a"].Succeeded).Round(30 * time.Minute)
	}
	l.run(fields{"page_by": "k"}, nil)
	require.False(t, l.editRecord(func(*target.Record) {}).Record.Jobs["a"].Succeeded.IsZero())
	require.Equal(t, 30*time.Minute, after(30*time.Minute, nil), "a job that runs every minute does not change the mapping every minute")
	require.Zero(t, after(2*time.Hour, nil))
	for _, partial := range []fields{{"kind": run.Retry}, {"kind": run.Backfill, "from": "2"}, {"dry_run": true}} {
		require.Equal(t, 2*time.Hour, after(2*time.Hour, partial), partial)
	}
}
