package workflows

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	row "trino2es/internal/explain"
	"trino2es/internal/index"
)

// askID also reports whether Trino had to read the whole query.
func (q *inquiry) askID(id string) (report *row.Report, scanned bool) {
	report, err := q.askOf(row.Question{ID: id, Say: func(string, ...any) { scanned = true }})
	require.NoError(q.t, err)
	return report, scanned
}

// edit writes the document with an id again, with a part of its body replaced.
func (q *inquiry) edit(id, old, replacement string) {
	hits := q.hits()
	hit := hits[slices.IndexFunc(hits, func(hit index.Hit) bool { return hit.ID == id })]
	require.Contains(q.t, string(hit.Source), old)
	q.write(id, hit.Routing, strings.Replace(string(hit.Source), old, replacement, 1))
}

func (q *inquiry) write(id, routing, body string) {
	op := &index.Op{Action: index.Put, ID: []byte(id), Routing: []byte(routing), Body: []byte(body)}
	require.NoError(q.t, q.Documents("x").Write(q.t.Context(), index.Ingest{}, []*index.Op{op}))
}

func TestExplainFindsTheRowOfEveryKindOfID(t *testing.T) {
	for kind, own := range map[string]fields{
		"hashed":                  {},
		"hashed, with routing":    {"routing": "v"},
		"of several columns":      {"id": fields{"template": "{k}/{k}"}},
		"beyond the key":          {"id": fields{"template": "v{v}"}},
		"an index for each value": {"index": "x-{k}"},
	} {
		for name, c := range map[string]struct {
			fault   func(q *inquiry, id string)
			state   row.State
			scanned bool
		}{
			"in sync":         {func(*inquiry, string) {}, row.InSync, false},
			"changed":         {func(q *inquiry, _ string) { q.set(int64(70)) }, row.Stale, false},
			"its row is gone": {func(q *inquiry, _ string) { q.set() }, row.Extra, false},
			"never written":   {func(q *inquiry, _ string) { q.set(); q.sync(); q.set(int64(7)) }, row.Missing, true},
			"rejected and not written": {func(q *inquiry, _ string) {
				q.set()
				q.sync()
				q.own["expect"] = []string{"v > 7"}
				q.set(int64(7))
				q.sync()
			}, row.Rejected, false},
			"with another's key":       {func(q *inquiry, id string) { q.edit(id, `"k":7`, `"k":8`) }, row.Stale, true},
			"with no key, and changed": {func(q *inquiry, id string) { q.edit(id, `"k":7,`, ""); q.set(int64(70)) }, row.Stale, true},
		} {
			if own["index"] != nil && strings.HasPrefix(name, "with ") {
				continue // edit knows one index
			}
			t.Run(kind+"/"+name, func(t *testing.T) {
				q := newInquiry(t, maps.Clone(own))
				id := q.ask().ID
				c.fault(q, id)
				report, scanned := q.askID(id)
				require.Equal(t, []any{c.state, `{"k":7}`, id, c.scanned}, []any{report.State, string(report.Key), report.ID, scanned}, report.Why)
			})
		}
	}
}

func TestExplainAnIDThatNoRowHas(t *testing.T) {
	const hashLike = "AAAAAAAAAAAAAAAAAAAAAA"
	q := newInquiry(t, fields{})
	gone := q.ask().ID
	q.edit(gone, `"k":7,`, "")
	q.set()
	q.write("by hand", "", `{"k":8}`)
	for id, want := range map[string][]any{
		"nothing": {row.Absent, row.Cause(""), false},
		hashLike:  {row.Absent, row.Cause(""), true},
		"by hand": {row.Extra, row.Foreign, false},
		gone:      {row.Extra, row.NotRun, true},
	} {
		report, scanned := q.askID(id)
		require.Equal(t, want, []any{report.State, report.Cause, scanned}, id)
		require.Equal(t, id, report.ID)
		require.Nil(t, report.Key)
		require.Contains(t, report.Why, "no row with this id")
	}

	q = newInquiry(t, fields{"id": fields{"template": "a{k}z"}})
	for id, key := range map[string]string{"a99z": `{"k":99}`, "anullz": `{"k":null}`, "a07z": "", "7": "", "axz": ""} {
		report, scanned := q.askID(id)
		require.Equal(t, []any{row.Absent, key, id, false}, []any{report.State, string(report.Key), report.ID, scanned}, id)
	}
}

func TestExplainAnIDThatItsRowHasLeft(t *testing.T) {
	q := newInquiry(t, fields{"id": fields{"template": "v{v}"}, "delete_missing": false})
	q.set(int64(70))
	q.sync()
	report, err := q.askOf(row.Question{ID: "v7", Flags: []string{"--var", "env=prod"}})
	require.NoError(t, err)
	require.Equal(t, row.Extra, report.State)
	require.Contains(t, report.Why, "The id v7 leads to this key, which also has the id v70.")
	require.Equal(t, [][]string{{"trino2es", "backfill", "a", "--var", "env=prod"}}, report.Next)
}

func TestExplainRefusesAnIDThatIsNotOneOfTheJobsRows(t *testing.T) {
	q := newInquiry(t, fields{"id": fields{"template": "{gone}"}, "index": "x-{k}"})
	_, err := q.askOf(row.Question{ID: "false"})
	require.ErrorContains(t, err, `the documents of 20 keys have this id`)
	require.ErrorContains(t, err, `{"k":10} or {"k":11}`)

	q = newInquiry(t, fields{"id": fields{"template": "a{k}"}})
	q.run(fields{"name": "b", "id": fields{"template": "b{k}"}}, nil)
	_, err = q.askOf(row.Question{ID: "b7"})
	require.ErrorContains(t, err, `written by the job "b"`)
}
