package workflows

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"trino2es/internal/apply"
	"trino2es/internal/connect"
	"trino2es/internal/document"
	"trino2es/internal/index"
	"trino2es/internal/job"
	"trino2es/internal/reconcile"
	"trino2es/internal/run"
	"trino2es/internal/source"
	"trino2es/internal/sqltype"
	"trino2es/internal/target"
	"trino2es/internal/twin"
)

// split returns a job with an index for each value of the column t, and some further fields.
func split(more fields) fields {
	own := fields{"index": "x-{t}", "alias": "all", "delete_missing": true, "max_deletes": "100%"}
	maps.Copy(own, more)
	return own
}

// tenants returns a row for each value, whose columns k and v count from 1.
func tenants(values ...any) twin.Result {
	result := counting(1, int64(len(values)))
	result.Columns = append(result.Columns, sqltype.Column{Name: "t", Type: sqltype.Type{Kind: sqltype.Varchar}})
	for i, value := range values {
		result.Rows[i] = append(result.Rows[i], value)
	}
	return result
}

// keysIn returns the column k of the documents that a search of some name finds, by their indices.
func (l *lab) keysIn(name string) map[string][]int {
	l.t.Helper()
	require.NoError(l.t, l.Documents(name).Refresh(l.t.Context()))
	found := map[string][]int{}
	for hit, err := range l.Documents(name).Scan(l.t.Context(), index.All(), true, "k") {
		require.NoError(l.t, err)
		var doc struct{ K int }
		require.NoError(l.t, json.Unmarshal(hit.Source, &doc))
		if hit.Index == "" {
			hit.Index = name
		}
		found[hit.Index] = append(found[hit.Index], doc.K)
	}
	return found
}

func (l *lab) info(name string) *index.Info {
	info, err := l.Indices.Inspect(l.t.Context(), name)
	require.NoError(l.t, err)
	return info
}

// foreignIndex makes an index that trino2es has not touched, with one document.
func (l *lab) foreignIndex(name string, aliases index.Aliases) {
	_, err := l.Indices.Create(l.t.Context(), name, index.Definition{Mapping: document.Mapping{}, Aliases: aliases})
	require.NoError(l.t, err)
	require.NoError(l.t, l.Documents(name).Write(l.t.Context(), index.Ingest{}, []*index.Op{{Action: index.Put, ID: []byte("theirs"), Body: []byte(`{"k":99}`)}}))
}

// watchedValues calls a function after each query for the distinct values.
type watchedValues struct {
	*twin.Servers
	asked func(run.Scope)
}

type watchedSource struct {
	connect.Source
	asked func(run.Scope)
}

func (w watchedValues) Source(j job.Job, shape source.Shape) (connect.Source, error) {
	s, err := w.Servers.Source(j, shape)
	return watchedSource{s, w.asked}, err
}

func (w watchedSource) Distinct(ctx context.Context, scope run.Scope, columns []int, each func([]any) error) error {
	defer w.asked(scope)
	return w.Source.Distinct(ctx, scope, columns, each)
}

func (l *lab) runWatched(own fields, asked func(run.Scope)) {
	l.t.Helper()
	j := fields{"name": "a", "key": "k", "query": theQuery}
	maps.Copy(j, own)
	l.runs++
	_, err := runOn(l.t, watchedValues{l.Servers, asked}, "x-{t}", fmt.Sprint(l.runs), fields{"job": j})
	require.NoError(l.t, err)
}

func TestRowsGoToTheIndexOfTheirValueAndMoveWithIt(t *testing.T) {
	for name, own := range map[string]fields{
		"plain": nil, "keeping": {"delete_missing": false}, "cursor": {"cursor": fields{"column": "v"}}, "paged": {"page_by": "v", "page_rows": 1},
		"routed": {"routing": "v", "settings": fields{"number_of_shards": 3}}, "merged": {"merge": true}, "ids": {"id": fields{"template": "{k}"}},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLab(t)
			l.SetResult(theQuery, tenants("a", "a", "b"))
			require.EqualValues(t, 3, l.run(split(own), nil).Written)
			require.Equal(t, map[string][]int{"x-a": {1, 2}, "x-b": {3}}, l.keysIn("all"))
			require.Zero(t, l.run(split(own), nil).Written)

			moved := tenants("a", "c", "a")
			moved.Rows[1][1], moved.Rows[2][1] = int64(7), int64(8)
			l.SetResult(theQuery, moved)
			require.EqualValues(t, 2, l.run(split(own), nil).Written)
			require.Equal(t, map[string][]int{"x-a": {1, 3}, "x-c": {2}}, l.keysIn("all"))
			verified := l.run(split(own), fields{"kind": "verify", "dry_run": true})
			require.False(t, verified.NeedsAttention())
		})
	}
}

func TestAValueThatMakesNoSafeNameRejectsItsRow(t *testing.T) {
	l, own := newLab(t), split(fields{"alias": "x-all"})
	l.foreignIndex("theirs", index.Aliases{"x-aliased": []byte("{}")})
	l.SetResult(theQuery, counting(1, 3))
	l.run(fields{"name": "other", "index": "x-taken"}, nil)
	l.SetResult(theQuery, tenants("a", "a"))
	l.run(own, nil)

	bad := []any{nil, "", "*", "a,x-b", "A", "a b", "a/../b", "all", "taken", "aliased", "trino2es_0123abcd", string(make([]byte, 300))}
	l.SetResult(theQuery, tenants(append([]any{"a"}, bad...)...))
	result := l.run(own, nil)
	require.EqualValues(t, len(bad), result.Rejected)
	require.EqualValues(t, len(bad), result.Owed)
	require.Equal(t, map[string][]int{"x-a": {1, 2}}, l.keysIn("x-all"), "a rejected row keeps its old document")
	require.Equal(t, map[string][]int{"x-taken": {1, 2, 3}}, l.keysIn("x-taken"))
	require.NotContains(t, l.info("theirs").Mapping, "_meta")
	require.Nil(t, l.info("theirs").Mapping.Find("trino2es"))

	l.SetResult(theQuery, tenants("a", "b"))
	require.Zero(t, l.run(own, fields{"kind": "retry"}).Owed)
	require.Equal(t, map[string][]int{"x-a": {1}, "x-b": {2}}, l.keysIn("x-all"))
}

func TestOnlyAnIndexThatARowNamesIsAdopted(t *testing.T) {
	l := newLab(t)
	l.foreignIndex("x-archive", nil)
	l.foreignIndex("x-b", nil)
	archive := l.info("x-archive")
	l.SetResult(theQuery, tenants("a", "b"))
	require.EqualValues(t, 1, l.run(split(nil), nil).Foreign)
	require.Equal(t, map[string][]int{"x-a": {1}, "x-b": {2, 99}}, l.keysIn("all"))
	l.run(split(nil), rebuilding)
	require.Equal(t, archive, l.info("x-archive"))

	_, err := l.try(fields{"name": "other", "index": "x-a"}, nil)
	require.ErrorContains(t, err, `belongs to the job "a"`)
	_, err = l.try(split(fields{"name": "other", "delete_missing": false}), nil)
	require.ErrorContains(t, err, "jobs cannot share an index for each value")
}

func TestTheDeleteGuardCoversAllTheIndicesTogether(t *testing.T) {
	l, own := newLab(t), split(fields{"max_deletes": "50%"})
	l.SetResult(theQuery, tenants("a", "a", "a", "a", "b", "c"))
	l.run(own, nil)
	l.SetResult(theQuery, tenants("a", "a"))
	_, err := l.try(own, nil)
	require.ErrorContains(t, err, "4 of 6 documents have no row")
	_, err = l.try(own, rebuilding)
	require.ErrorContains(t, err, "lacks 4 of the 6 documents that x-{t} has")
	l.SetResult(theQuery, tenants("b", "b", "b", "b"))
	require.EqualValues(t, 2, l.run(own, nil).Deleted, "a row that moves is no delete")
	require.Equal(t, map[string][]int{"x-b": {1, 2, 3, 4}}, l.keysIn("all"))
}

func TestPastMaxIndicesARunCreatesNone(t *testing.T) {
	l, own := newLab(t), split(fields{"max_indices": 2})
	count := func() int {
		infos, err := l.Indices.InspectPrefix(t.Context(), "")
		require.NoError(t, err)
		return len(infos)
	}
	for _, rows := range []twin.Result{tenants("a", "b", "c"), tenants("b", "c")} {
		before := count()
		l.SetResult(theQuery, rows)
		for _, request := range []fields{nil, rebuilding} {
			_, err := l.try(own, request)
			require.ErrorContains(t, err, "than the 2 that max_indices allows")
			require.Equal(t, before, count())
		}
		l.SetResult(theQuery, tenants("a"))
		l.run(own, nil)
	}
}

func TestTheValuesAreAskedForOnceAndOnlyWhereRowsDiffer(t *testing.T) {
	l, own := newLab(t), split(fields{"page_by": "v", "page_rows": 1})
	var scopes []run.Scope
	note := func(scope run.Scope) { scopes = append(scopes, scope) }
	l.SetResult(theQuery, tenants("a", "b", "c", "d"))
	l.runWatched(own, note)
	l.runWatched(own, note)
	l.SetResult(theQuery, tenants("a", "e", "f", "d"))
	l.runWatched(own, note)
	require.Len(t, scopes, 2)
	require.Equal(t, "v from 2 to 4", scopes[1][len(scopes[1])-1].String())
}

func TestAValueThatAppearsDuringARunGetsItsIndex(t *testing.T) {
	l := newLab(t)
	l.SetResult(theQuery, tenants("a", "a"))
	l.runWatched(split(nil), func(run.Scope) { l.SetResult(theQuery, tenants("a", "late")) })
	require.Equal(t, map[string][]int{"x-a": {1}, "x-late": {2}}, l.keysIn("all"))
	require.Equal(t, "long", l.info("x-late").Mapping.Find("k").Type())
}

func TestADeletedIndexIsFilledAgainWhateverTheCursorSays(t *testing.T) {
	l, own := newLab(t), split(fields{"cursor": fields{"column": "v"}})
	l.SetResult(theQuery, tenants("a", "b", "b"))
	var once sync.Once
	l.Intercept(func(_ string, _ []*index.Op, apply func() error) error {
		once.Do(func() { l.DeleteIndex("x-a") })
		return apply()
	})
	_, err := l.try(own, nil)
	require.ErrorContains(t, err, "deleted during the run")
	for _, lost := range []string{"x-a", "x-trino2es_" + run.Digest("x-{t}")[:8], "x-b"} {
		l.DeleteIndex(lost)
		require.Equal(t, run.ComparedEverything, l.run(own, nil).Compared)
		require.Equal(t, map[string][]int{"x-a": {1}, "x-b": {2, 3}}, l.keysIn("all"))
	}
}

func TestACopyThatAFailedRunLeftInAnotherIndexGoes(t *testing.T) {
	l, own := newLab(t), split(fields{"delete_missing": false, "max_attempts": 1})
	l.SetResult(theQuery, tenants("a", "a"))
	l.run(own, nil)
	var failed atomic.Bool
	l.Intercept(func(_ string, ops []*index.Op, apply func() error) error {
		if ops[0].Action == index.Delete && !failed.Swap(true) {
			return fmt.Errorf("cut off")
		}
		return apply()
	})
	l.SetResult(theQuery, tenants("a", "b"))
	_, err := l.try(own, nil)
	require.ErrorContains(t, err, "cut off")
	l.run(own, nil)
	require.Equal(t, map[string][]int{"x-a": {1}, "x-b": {2}}, l.keysIn("all"))
}

func TestAPageThatIsCutOffAfterItDeletedAnOldCopyFailsNothing(t *testing.T) {
	l := newLab(t)
	l.SetResult(theQuery, tenants("a", "a"))
	l.run(split(nil), nil)
	l.Intercept(func(_ string, ops []*index.Op, apply func() error) error {
		if ops[0].Action == index.Delete {
			return fmt.Errorf("cut off before the delete")
		}
		return apply()
	})
	l.SetResult(theQuery, tenants("a", "b"))
	_, err := l.try(split(fields{"max_attempts": 1}), nil)
	require.ErrorContains(t, err, "cut off before")

	var failed atomic.Bool
	l.Intercept(func(_ string, ops []*index.Op, apply func() error) error {
		err := apply()
		if ops[0].Action == index.Delete && !failed.Swap(true) {
			return fmt.Errorf("cut off after the delete")
		}
		return err
	})
	l.run(split(nil), nil)
	require.True(t, failed.Load())
	require.Equal(t, map[string][]int{"x-a": {1}, "x-b": {2}}, l.keysIn("all"))
}

func TestBracesThatAreNoColumn(t *testing.T) {
	l := newLab(t)
	l.SetResult(theQuery, tenants("a", "b"))
	for pattern, want := range map[string]string{"x-{t": "stray {", "x-{tt}": `no column "tt"`} {
		_, err := l.try(fields{"index": pattern}, nil)
		require.ErrorContains(t, err, want)
	}
	require.Empty(t, l.run(fields{"index": "x-{{t}}"}, nil).Warnings)
	// The job now owns x-{t}, as one would that ran before braces meant anything.
	kept := l.run(fields{"index": "x-{t}"}, nil)
	require.Zero(t, kept.Written)
	require.Contains(t, kept.Warnings[0], `write index: "x-{{t}}"`)
	require.Equal(t, map[string][]int{"x-{t}": {1, 2}}, l.keysIn("x-{t}"))
	require.Nil(t, l.info("x-a"))
}

func TestOneIndexKeepsItsAlias(t *testing.T) {
	l, own := newLab(t), fields{"alias": "all"}
	l.SetResult(theQuery, counting(1, 2))
	l.run(nil, nil)
	require.Zero(t, l.run(own, nil).Written)
	require.Equal(t, "x", l.info("all").Name)
	l.run(own, rebuilding)
	require.Equal(t, "x-v1", l.info("all").Name)
	_, err := l.try(fields{"alias": "x-v0"}, nil)
	require.ErrorContains(t, err, "alias: x-v0 is the name of an index")
}

func TestALargePageWritesEveryRowInFewRequests(t *testing.T) {
	l, values := newLab(t), make([]any, 20_000)
	for i := range values {
		values[i] = fmt.Sprint(i % 3)
	}
	l.SetResult(theQuery, tenants(values...))
	env := &connect.Env{Servers: l.Servers}
	plan, err := reconcile.Prepare(t.Context(), env, run.Request{Kind: run.Sync, Job: job.Job{Name: "a", Query: theQuery, Key: job.Names{"k"}, Index: "x-{t}"}}, nil)
	require.NoError(t, err)
	var sizes []int
	l.Intercept(func(_ string, ops []*index.Op, apply func() error) error {
		sizes = append(sizes, len(ops))
		return apply()
	})
	outcome, err := apply.Page(t.Context(), env, run.PageTask{Plan: plan, Page: run.Page{Rows: 100_000}}, apply.Attempt{Report: func(run.Checkpoint) {}})
	require.NoError(t, err)
	require.EqualValues(t, len(values), outcome.Counts.Written)
	require.Equal(t, []int{5000, 5000, 5000, 5000}, sizes)
}

func TestAJobWithAnIndexForEachValueFollowsCommits(t *testing.T) {
	l, own := newLab(t), split(fields{"page_by": "v"})
	commit := func(values ...any) {
		rows := tenants(values...)
		rows.Table = "t"
		l.SetResult(theQuery, rows)
	}
	var scopes []run.Scope
	note := func(scope run.Scope) { scopes = append(scopes, scope) }
	commit("a", "a", "b", "b")
	l.run(own, nil)
	require.Equal(t, run.ComparedNothing, l.run(own, nil).Compared)
	l.runWatched(own, note)
	commit("a", "c", "b", "b")
	l.runWatched(own, note)
	require.Equal(t, map[string][]int{"x-a": {1}, "x-b": {3, 4}, "x-c": {2}}, l.keysIn("all"))
	require.Len(t, scopes, 1)
	require.Equal(t, "k 2, with v 2", scopes[0].String())

	// A scheduled run that has no rows to read still puts the alias back.
	idle := func() bool {
		j := job.Job{Name: "a", Query: theQuery, Key: job.Names{"k"}, Index: "x-{t}", Alias: "all", PageBy: "v", DeleteMissing: new(true)}
		plan, _, err := reconcile.PlanIfIdle(t.Context(), &connect.Env{Servers: l.Servers}, j)
		require.NoError(t, err)
		return plan != nil
	}
	require.True(t, idle())
	require.NoError(t, l.Indices.ChangeAliases(t.Context(), []index.AliasChange{{Action: index.RemoveAlias, Index: "x-b", Alias: "all"}}))
	require.False(t, idle())
	require.Equal(t, run.ComparedNothing, l.run(own, nil).Compared)
	require.Len(t, l.keysIn("all"), 3)
}

func TestTheIndicesGoWithTheJobWhenItIsRenamed(t *testing.T) {
	l, renamed := newLab(t), split(fields{"name": "b"})
	l.SetResult(theQuery, tenants("a", "b"))
	l.run(split(nil), nil)
	l.run(split(nil), rebuilding)
	home, err := target.Find(t.Context(), l.Indices, "x-trino2es_"+run.Digest("x-{t}")[:8])
	require.NoError(t, err)
	home.Record.HandOver(job.Job{Name: "b"})
	require.NoError(t, home.Save(t.Context()))
	require.Zero(t, l.run(renamed, nil).Written)
	l.run(renamed, rollingBack)
	require.Zero(t, l.run(renamed, nil).Written)
	require.Equal(t, map[string][]int{"x-a-v0": {1}, "x-b-v0": {2}}, l.keysIn("all"))
}
