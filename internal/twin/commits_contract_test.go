package twin

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/require"

	"trino2es/internal/connect"
	"trino2es/internal/job"
	"trino2es/internal/run"
	"trino2es/internal/source"
	"trino2es/internal/source/iceberg"
	"trino2es/internal/sqltype"
)

func TestTheTwinKeepsTheCommitsContract(t *testing.T) {
	servers, result := New(), Result{Table: "t", Columns: []sqltype.Column{
		contractResult.Columns[0], contractResult.Columns[1], {Name: "gone", Type: sqltype.Type{Kind: sqltype.Boolean}},
	}}
	commitsContract(t, servers, "t", func(id, seq int64, gone bool) {
		result.Rows = append(result.Rows, []any{id, seq, gone})
		servers.SetResult("SELECT * FROM t", result)
	})
}

// commitsContract is what the core relies on in a table of id, seq and gone, to which insert commits a row.
func commitsContract(t *testing.T, servers connect.Servers, table string, insert func(id, seq int64, gone bool)) {
	insert(1, 10, false)
	ctx, j := t.Context(), job.Job{Name: "contract", Query: "SELECT * FROM " + table, DeletedWhen: "gone"}
	columns, before := must(servers.Describe(ctx, j)).Columns, must(servers.Explain(ctx, j, source.Description{}))
	require.True(t, before.HasSameRows(must(servers.Explain(ctx, j, source.Description{})).Version))
	open := func(shape source.Shape) connect.Source {
		shape.Columns, shape.Key = columns, columns[:1]
		s := must(servers.Source(j, shape))
		t.Cleanup(s.Close)
		return s
	}
	plain, newest, latest := open(source.Shape{}), open(source.Shape{FirstBy: "seq"}), open(source.Shape{LatestBy: "seq"})

	require.True(t, before.ShowsReads)
	read := func(s connect.Source) {
		require.NoError(t, s.Rows(ctx, source.Selection{}, func(source.Row) error { return nil }))
	}
	watched := open(source.Shape{})
	require.True(t, watched.WasReadAt(ctx, before.Version), "nothing has been read")
	read(watched)
	require.True(t, watched.WasReadAt(ctx, before.Version))

	insert(1, 20, true)
	insert(2, 30, false)
	since := source.Since{From: before.Tables, To: before.Tables, Now: must(servers.Explain(ctx, j, source.Description{})), Columns: []source.Searchable{{Column: columns[0]}, {Column: columns[1], Prunes: true}}}
	require.False(t, watched.WasReadAt(ctx, since.Now.Version))
	read(watched)
	require.False(t, watched.WasReadAt(ctx, before.Version))
	require.False(t, watched.WasReadAt(ctx, since.Now.Version))
	require.Equal(t, before.Result, since.Now.Result)
	require.NotEqual(t, before.Tables, since.Now.Tables)
	require.Equal(t, before.Definitions, since.Now.Definitions)
	require.NoError(t, plain.Continues(ctx, before.Tables, since.Now.Tables))
	touched := must(plain.Touched(ctx, since))
	byKey, bySeq := run.Range{Column: "id", In: []string{"1", "2"}}, run.Range{Column: "seq", In: []string{"20", "30"}}
	require.Equal(t, source.Touched{Tables: []string{table}, Scope: run.Scope{byKey, bySeq}}, touched)
	require.EqualValues(t, 1, must(plain.Count(ctx, touched.Scope)))
	require.Equal(t, run.Scope{byKey}, must(latest.Touched(ctx, since)).Scope, "a key's other rows may have any seq")
	furthest, err := plain.Furthest(ctx, since.Now.Tables)
	require.NoError(t, err)
	require.Equal(t, since.Now.Tables, furthest)
	following := source.Following{Table: table, Gives: iceberg.Gives(), By: []string{"id"}, To: []string{"id"}}
	require.Equal(t, []source.Following{following}, plain.Follows(ctx, since))

	since.Also = map[string]source.Values{"id": {Listed: []string{"7"}, Null: true}, "seq": {Listed: []string{"70"}}}
	withRejected := run.Scope{{Column: "id", In: []string{"1", "2", "7"}, Nulls: run.AndNulls}}
	require.Equal(t, withRejected, must(plain.Touched(ctx, since)).Scope)
	since.Also, since.Columns, since.NoColumns = nil, nil, errors.New("there are no columns")
	_, err = plain.Touched(ctx, since)
	require.EqualError(t, err, table+" has a new commit, and there are no columns")

	deleted := func(s connect.Source, selection source.Selection) map[any]bool {
		bySeq := map[any]bool{}
		require.NoError(t, s.Rows(ctx, selection, func(row source.Row) error { bySeq[row.Values[1]] = row.Deleted; return nil }))
		return bySeq
	}
	ten, twenty, thirty := int64(10), int64(20), int64(30)
	require.Equal(t, map[any]bool{ten: false, thirty: false}, deleted(plain, source.Selection{}))
	require.Equal(t, map[any]bool{thirty: false}, deleted(newest, source.Selection{}))
	require.Equal(t, map[any]bool{ten: true, twenty: true, thirty: false}, deleted(newest, source.Selection{WithDeleted: true}))
	require.Equal(t, map[any]bool{twenty: true, thirty: false}, deleted(latest, source.Selection{WithDeleted: true}))
	require.Len(t, must(plain.Deleted(ctx, nil, 8)), 1)
	var marked []any
	require.NoError(t, plain.DistinctDeleted(ctx, []int{1}, func(values []any) error { marked = append(marked, values[1]); return nil }))
	require.Equal(t, []any{twenty}, marked)
}
