package workflows

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"testing"

	"github.com/stretchr/testify/require"

	"trino2es/internal/check"
	"trino2es/internal/connect"
	"trino2es/internal/document"
	"trino2es/internal/index"
	"trino2es/internal/job"
	"trino2es/internal/run"
	"trino2es/internal/sqltype"
	"trino2es/internal/target"
	"trino2es/internal/twin"
)

var homeAlias = "x-trino2es_" + run.Digest("x-{t}")[:8]

// wrappedIndices puts something between a run and the cluster's indices.
type wrappedIndices struct {
	*twin.Servers
	wrap func(target.Indices) target.Indices
}

func (w wrappedIndices) Cluster(j job.Job) (connect.Cluster, error) {
	c, err := w.Servers.Cluster(j)
	c.Indices = w.wrap(c.Indices)
	return c, err
}

func (l *lab) tryThrough(wrap func(target.Indices) target.Indices, own, request fields) error {
	j, input := fields{"name": "a", "index": "x", "key": "k", "query": theQuery, "max_attempts": 2}, fields{}
	maps.Copy(j, own)
	maps.Copy(input, request)
	input["job"] = j
	l.runs++
	_, err := runOn(l.t, wrappedIndices{l.Servers, wrap}, j["index"].(string), fmt.Sprint(l.runs), input)
	return err
}

// visible returns the indices that a search of x-* reaches.
func (l *lab) visible() (names []string) {
	infos, err := l.Indices.InspectPrefix(l.t.Context(), "x-")
	require.NoError(l.t, err)
	for _, info := range infos {
		if info.Settings.Text("index.hidden") != "true" {
			names = append(names, info.Name)
		}
	}
	return names
}

func TestARowIsNotWrittenInAnotherIndexsDateFormat(t *testing.T) {
	dated := func(values ...any) twin.Result {
		rows := tenants(values...)
		rows.Columns = append(rows.Columns, sqltype.Column{Name: "d", Type: sqltype.Type{Kind: sqltype.Date}})
		for i := range rows.Rows {
			rows.Rows[i] = append(rows.Rows[i], "2024-01-02")
		}
		return rows
	}
	for name, more := range map[string]fields{"plain": nil, "cursor": {"cursor": fields{"column": "v"}}} {
		t.Run(name, func(t *testing.T) {
			l, own := newLab(t), split(more)
			for name, format := range map[string]string{"x-a": "dd/MM/yyyy", "x-b": "MM/dd/yyyy"} {
				_, err := l.Indices.Create(t.Context(), name, index.Definition{Mapping: document.Object(map[string]document.Mapping{"d": {"type": "date", "format": format}})})
				require.NoError(t, err)
			}
			l.SetResult(theQuery, dated("a"))
			l.run(own, nil)
			l.SetResult(theQuery, dated("a", "b", "c", "a"))
			require.EqualValues(t, 2, l.run(own, nil).Rejected)
			require.Equal(t, map[string][]int{"x-a": {1, 4}}, l.keysIn("all"))

			require.Zero(t, l.run(own, nil).Owed)
			for name, want := range map[string]string{"x-a": "02/01/2024", "x-b": "01/02/2024", "x-c": "2024-01-02"} {
				hits, err := l.Documents(name).Sample(t.Context(), index.All(), 1, true)
				require.NoError(t, err)
				require.Contains(t, string(hits[0].Source), want)
			}
		})
	}
}

func TestAnAliasCannotBeTheNameOfARebuiltIndex(t *testing.T) {
	l := newLab(t)
	l.SetResult(theQuery, tenants("a", "v7"))
	l.run(nil, nil)
	for _, request := range []fields{rebuilding, rollingBack} {
		l.run(nil, request)
		_, err := l.try(split(fields{"alias": "x"}), nil)
		require.ErrorContains(t, err, "x is the name of a rebuilt index")
	}
	l.run(split(nil), rebuilding)
	_, err := l.try(fields{"index": "y", "alias": "x-a"}, nil)
	require.ErrorContains(t, err, "x-a is the name of a rebuilt index")
	for range 2 { // a job's own indices may look like generations
		l.run(fields{"index": "y-v2", "alias": "y"}, nil)
		l.run(fields{"index": "z-{t}", "alias": "z"}, nil)
	}
}

func TestANewHomeDoesNotInheritRetiredMembers(t *testing.T) {
	l := newLab(t)
	l.SetResult(theQuery, tenants("a"))
	l.run(split(nil), nil)
	l.run(split(fields{"mappings": fields{"properties": fields{"v": fields{"type": "keyword"}}}}), rebuilding)
	l.run(split(nil), rollingBack)
	l.DeleteIndex(homeAlias + "_v1")
	l.run(split(nil), rebuilding)
	require.Equal(t, "long", l.info("x-a").Mapping.Find("v").Type())

	l.DeleteIndex(homeAlias + "_v0")
	l.DeleteIndex(homeAlias)
	l.SetResult(theQuery, tenants("a", "a"))
	l.run(split(nil), nil)
	require.Equal(t, map[string][]int{"x-a-v2": {1, 2}}, l.keysIn("all"))
}

func TestARollbackDoesNotDeleteAClosedIndex(t *testing.T) {
	l := newLab(t)
	l.SetResult(theQuery, tenants("a"))
	l.run(split(nil), nil)
	l.run(split(nil), rebuilding)
	l.DeleteIndex("x-a")
	l.run(split(nil), nil)
	require.NoError(t, l.Indices.PutSettings(t.Context(), "x-a", index.Settings{"index.verified_before_close": []byte("true")}))
	_, err := l.try(split(nil), rollingBack)
	require.ErrorContains(t, err, "x-a is closed")
	require.Equal(t, []string{"x-a"}, l.visible())
}

// templated has a template for data streams, and one that gives every index an alias.
type templated struct {
	target.Indices
	streams []string
}

func (x templated) Templates(_ context.Context, name string) (found index.Templates, _ error) {
	if index.Matches(x.streams, name) {
		found.StreamsOnly = "logs"
	}
	return found, nil
}

func (x templated) Create(ctx context.Context, name string, definition index.Definition) (*index.Info, error) {
	if index.Matches(x.streams, name) {
		return nil, job.Mistakef("settings", "refused")
	}
	aliases := index.Aliases{"theirs": []byte("{}")}
	maps.Copy(aliases, definition.Aliases)
	definition.Aliases = aliases
	return x.Indices.Create(ctx, name, definition)
}

func TestIndexTemplatesLeaveTheHomeAndTheDeadLettersAlone(t *testing.T) {
	l := newLab(t)
	wrap := func(x target.Indices) target.Indices { return templated{x, []string{"x-*-*"}} }
	l.SetResult(theQuery, tenants("a", nil))
	require.NoError(t, l.tryThrough(wrap, split(nil), nil))
	require.Empty(t, l.info(homeAlias+"_rejects").Aliases)
	require.Equal(t, "x-a", l.info("theirs").Name)

	rows := counting(1, 2)
	rows.Rows[1][0] = int64(1)
	l.SetResult(theQuery, rows)
	require.ErrorContains(t, l.tryThrough(wrap, fields{"index": "x-one"}, nil), `x-one-rejects matches the index template "logs"`)
}

func TestACheckKnowsWhichNamesTheJobCannotHave(t *testing.T) {
	l := newLab(t)
	l.SetResult(theQuery, tenants("a"))
	l.run(fields{"name": "other", "index": "x-a"}, nil)
	env, j := &connect.Env{Servers: l.Servers}, job.Job{Name: "a", Query: theQuery, Key: job.Names{"k"}, Index: "x-{t}"}
	_, err := check.Job(t.Context(), env, j, false)
	require.ErrorContains(t, err, `no row that was tried would go in`)
	require.ErrorContains(t, err, `belongs to the job "other"`)
	l.SetResult(theQuery, tenants("a", "b"))
	report, err := check.Job(t.Context(), env, j, false)
	require.NoError(t, err)
	require.Contains(t, fmt.Sprint(report.Warnings), "indices that the job cannot have: 1")
	require.Nil(t, l.info("x-b"))
}

// failingSwaps stages a fault in each change to aliases that moves the job's.
type failingSwaps struct {
	target.Indices
	fault func(apply func() error) error
}

func (f failingSwaps) ChangeAliases(ctx context.Context, changes []index.AliasChange) error {
	for _, change := range changes {
		if change.Alias == homeAlias {
			return f.fault(func() error { return f.Indices.ChangeAliases(context.WithoutCancel(ctx), changes) })
		}
	}
	return f.Indices.ChangeAliases(ctx, changes)
}

func TestAFailedSwapLeavesEachRowVisibleOnce(t *testing.T) {
	l, own := newLab(t), split(nil)
	refusing := func(x target.Indices) target.Indices {
		return failingSwaps{x, func(func() error) error { return errors.New("refused") }}
	}
	l.foreignIndex("x-b-v0", nil)
	l.SetResult(theQuery, tenants("a", "b"))
	l.run(own, nil)
	require.ErrorContains(t, l.tryThrough(refusing, own, rebuilding), "refused")
	require.Equal(t, []string{"x-a", "x-b", "x-b-v0"}, l.visible())

	l.SetResult(theQuery, tenants("a", "b", "a"))
	l.run(own, nil)
	l.run(own, rebuilding)
	require.Nil(t, l.info("x-a-v0-2"))
	require.ErrorContains(t, l.tryThrough(refusing, own, rollingBack), "refused")
	require.Equal(t, []string{"x-a-v1", "x-b-v0", "x-b-v1"}, l.visible())
	l.run(own, rollingBack)
	require.Equal(t, []string{"x-a-v0", "x-b-v0", "x-b-v0-2"}, l.visible())
	require.Equal(t, map[string][]int{"x-a-v0": {1, 3}, "x-b-v0-2": {2}}, l.keysIn("all"))
	require.Equal(t, map[string][]int{"x-b-v0": {99}}, l.keysIn("x-b-v0"))
}

func TestASwapThatIsCarriedOutLateEndsVisible(t *testing.T) {
	l, own := newLab(t), split(nil)
	l.SetResult(theQuery, tenants("a"))
	l.run(own, nil)
	for _, step := range []struct {
		request fields
		want    string
	}{{rebuilding, "x-a-v1"}, {rollingBack, "x-a-v0"}} {
		var pending func() error
		late := func(x target.Indices) target.Indices {
			if pending != nil { // the next try is connecting
				require.NoError(t, pending())
				pending = nil
			}
			return failingSwaps{x, func(apply func() error) error {
				pending = apply
				return errors.New("no answer")
			}}
		}
		require.NoError(t, l.tryThrough(late, own, step.request))
		require.Equal(t, []string{step.want}, l.visible())
	}
}

func TestARebuildSkipsANumberThatIsAnotherValuesName(t *testing.T) {
	l := newLab(t)
	l.SetResult(theQuery, tenants("api", "api-v2"))
	for _, request := range []fields{nil, rebuilding, rebuilding} {
		l.run(split(nil), request)
	}
	require.Equal(t, map[string][]int{"x-api-v3": {1}, "x-api-v2-v2": {2}}, l.keysIn("all"))
}

func TestARebuildDoesNotInheritAFailedRunsRefreshInterval(t *testing.T) {
	l := newLab(t)
	l.SetResult(theQuery, tenants("a"))
	l.run(split(nil), nil)
	home, err := target.Find(t.Context(), l.Indices, homeAlias)
	require.NoError(t, err)
	require.NoError(t, home.RefreshSeldom(t.Context()))
	require.Contains(t, l.info("x-a").Settings, "index.refresh_interval")
	l.run(split(nil), rebuilding)
	require.NotContains(t, l.info("x-a").Settings, "index.refresh_interval")
}
