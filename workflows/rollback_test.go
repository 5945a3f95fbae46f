package workflows

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/require"

	"trino2es/internal/connect"
	"trino2es/internal/index"
	"trino2es/internal/job"
	"trino2es/internal/run"
	"trino2es/internal/target"
	"trino2es/internal/twin"
)

var rollingBack = fields{"kind": "rollback"}

func TestEachRollbackGoesOneGenerationBack(t *testing.T) {
	l, own := newLab(t), fields{"cursor": fields{"column": "v"}}
	l.foreignIndex("x", index.Aliases{"theirs": []byte(`{"routing":"1"}`)})
	for last, request := range []fields{nil, rebuilding, rebuilding} {
		l.SetResult(theQuery, counting(1, int64(last+1)))
		l.run(own, request)
	}
	require.Equal(t, &run.Generations{From: "x-v2", To: "x-v1"}, l.run(own, fields{"kind": "rollback", "dry_run": true}).Rollback)
	for _, want := range []map[string][]int{{"x-v1": {1, 2}}, {"x-v0": {1, 99}}} {
		l.run(own, rollingBack)
		require.Equal(t, want, l.keysIn("x"))
		require.Equal(t, want, l.keysIn("theirs"))
	}
	require.JSONEq(t, `{"routing":"1"}`, string(l.info("x").Aliases["theirs"]))
	_, err := l.try(own, rollingBack)
	require.ErrorContains(t, err, "no previous generation")

	require.EqualValues(t, 2, l.run(own, nil).Written, "the clone takes writes, from its own cursor on")
	l.run(own, rebuilding)
	require.Equal(t, &run.Generations{From: "x-v3", To: "x-v0"}, l.run(own, rollingBack).Rollback)
	require.Equal(t, map[string][]int{"x-v2": {1, 2, 3}}, l.keysIn("x-v2"), "nothing is deleted")
}

func TestARollbackFindsAGenerationThatWasNotRecordedButNoneThatIsGone(t *testing.T) {
	l := newLab(t)
	l.SetResult(theQuery, counting(1, 2))
	for range 3 {
		l.run(nil, rebuilding)
	}
	l.editRecord(func(r *target.Record) { r.Previous = "" })
	require.Equal(t, "x-v2", l.run(nil, rollingBack).Rollback.To)
	_, err := l.try(fields{"name": "other"}, rollingBack)
	require.ErrorContains(t, err, `belongs to the job "a"`)
	l.DeleteIndex("x-v1")
	_, err = l.try(nil, rollingBack)
	require.ErrorContains(t, err, "x-v1, is gone")
}

func TestARebuildAndItsRollbackCoverAllOfAJobsIndices(t *testing.T) {
	l, own := newLab(t), split(nil)
	l.SetResult(theQuery, tenants("a", "b"))
	l.run(own, nil)
	l.SetResult(theQuery, tenants("a", "c"))
	_, err := l.try(own, fields{"kind": "rebuild"})
	require.ErrorContains(t, err, "kept as clones if the server makes those: 2")
	l.run(own, rebuilding)
	require.Equal(t, map[string][]int{"x-a-v1": {1}, "x-c-v1": {2}}, l.keysIn("all"))
	require.Empty(t, l.keysIn("x-b"))
	hidden := func(name string) bool { return l.info(name).Settings.Text("index.hidden") == "true" }
	require.Equal(t, []bool{true, false}, []bool{hidden("x-a-v0"), hidden("x-a-v1")})
	require.NotContains(t, l.info("x-a").Settings, "index.refresh_interval")

	l.SetResult(theQuery, tenants("a", "c", "d", "a-v1"))
	require.EqualValues(t, 1, l.run(own, nil).Rejected, "a generation's name is no value's")
	require.Contains(t, l.run(own, rollingBack).Warnings[0], "stay as they are: 2")
	require.Equal(t, map[string][]int{"x-a-v0": {1}, "x-b-v0": {2}, "x-c-v1": {2}, "x-d": {3}}, l.keysIn("all"))
	require.Equal(t, []bool{false, true}, []bool{hidden("x-a-v0"), hidden("x-a-v1")})
	l.run(own, nil)
	require.Equal(t, map[string][]int{"x-a-v0": {1}, "x-c-v1": {2}, "x-d": {3}}, l.keysIn("all"))

	l.run(own, rebuilding)
	require.Equal(t, map[string][]int{"x-a-v2": {1}, "x-c-v2": {2}, "x-d-v2": {3}}, l.keysIn("all"))
	l.run(own, rollingBack)
	require.Equal(t, map[string][]int{"x-a-v0": {1}, "x-c-v1": {2}, "x-d-v0": {3}}, l.keysIn("all"))
}

// faultyAliases stages a fault in each change to aliases that moves one.
type faultyAliases struct {
	*twin.Servers
	fault func(apply func() error) error
}

type faultyIndices struct {
	target.Indices
	fault func(apply func() error) error
}

func (f faultyAliases) Cluster(j job.Job) (connect.Cluster, error) {
	c, err := f.Servers.Cluster(j)
	c.Indices = faultyIndices{c.Indices, f.fault}
	return c, err
}

func (f faultyIndices) ChangeAliases(ctx context.Context, changes []index.AliasChange) error {
	if len(changes) < 2 {
		return f.Indices.ChangeAliases(ctx, changes)
	}
	return f.fault(func() error { return f.Indices.ChangeAliases(ctx, changes) })
}

func TestASwapThatFailsOrLosesItsAnswerEndsRight(t *testing.T) {
	l := newLab(t)
	try := func(kind string, fault func(apply func() error) error) error {
		j := fields{"name": "a", "index": "x", "key": "k", "query": theQuery, "max_attempts": 2}
		_, err := runOn(t, faultyAliases{l.Servers, fault}, "x", kind, fields{"job": j, "kind": kind, "replace_index": true})
		return err
	}
	l.SetResult(theQuery, counting(1, 1))
	l.run(nil, nil)
	require.ErrorContains(t, try("rebuild", func(func() error) error { return errors.New("refused") }), "refused")
	require.NotContains(t, l.info("x").Settings, index.WriteBlock)
	l.SetResult(theQuery, counting(1, 2))
	l.run(nil, nil)

	lost := func(apply func() error) error { return errors.Join(apply(), errors.New("no answer")) }
	require.NoError(t, try("rebuild", lost))
	l.run(nil, rebuilding)
	require.NoError(t, try("rollback", lost))
	require.Equal(t, "x-v1", l.info("x").Name, "it went back once")
	back := l.run(nil, rollingBack).Rollback.To
	require.Equal(t, map[string][]int{back: {1, 2}}, l.keysIn("x"), "an outdated clone was not used")
}

func TestASyncLiftsTheBlockOfARebuildThatDiedInItsSwap(t *testing.T) {
	l := newLab(t)
	l.SetResult(theQuery, counting(1, 1))
	l.run(nil, nil)
	l.editRecord(func(r *target.Record) { r.Clone, r.Restore = "x-v0", index.Settings{index.WriteBlock: nil} })
	require.NoError(t, l.Indices.PutSettings(t.Context(), "x", index.Settings{index.WriteBlock: []byte("true")}))
	l.SetResult(theQuery, counting(1, 2))
	require.EqualValues(t, 1, l.run(nil, nil).Written)
}

func TestARollbackDoesNotMixIndicesWithOtherIDs(t *testing.T) {
	l := newLab(t)
	l.SetResult(theQuery, tenants("a"))
	l.run(split(nil), nil)
	l.SetResult(theQuery, tenants("a", "b"))
	l.run(split(fields{"id": fields{"template": "{k}"}}), rebuilding)
	_, err := l.try(split(nil), rollingBack)
	require.ErrorContains(t, err, "delete x-b-v1 to roll back")
	l.DeleteIndex("x-b-v1")
	l.run(split(nil), rollingBack)
	l.run(split(nil), nil)
	require.Equal(t, map[string][]int{"x-a-v0": {1}, "x-b": {2}}, l.keysIn("all"))
}
