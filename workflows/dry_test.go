package workflows

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/require"

	"trino2es/internal/connect"
	"trino2es/internal/document"
	"trino2es/internal/index"
	"trino2es/internal/job"
	"trino2es/internal/reconcile"
	"trino2es/internal/run"
	"trino2es/internal/target"
)

// unchangeable fails the test at any request that would change an index's definition.
type unchangeable struct {
	target.Indices
	t *testing.T
}

func (u unchangeable) refuse(what string) error {
	u.t.Errorf("a dry run tried to %s", what)
	return errors.New("refused")
}

func (u unchangeable) Create(context.Context, string, index.Definition) (*index.Info, error) {
	return nil, u.refuse("create an index")
}

func (u unchangeable) PutMapping(context.Context, string, document.Mapping) error {
	return u.refuse("change a mapping")
}

func (u unchangeable) PutSettings(context.Context, string, index.Settings) error {
	return u.refuse("change settings")
}

func (u unchangeable) ChangeAliases(context.Context, []index.AliasChange) error {
	return u.refuse("change aliases")
}

func TestADryRunOfAnyKindSendsNoWrite(t *testing.T) {
	for name, own := range map[string]fields{"one index": {}, "an index for each value": split(nil)} {
		t.Run(name, func(t *testing.T) {
			l := newLab(t)
			readOnly := func(x target.Indices) target.Indices { return unchangeable{x, t} }
			tryEachKind := func() {
				l.Intercept(func(string, []*index.Op, func() error) error { return unchangeable{t: t}.refuse("write documents") })
				defer l.Intercept(nil)
				for _, kind := range []run.Kind{run.Sync, run.Backfill, run.Rebuild, run.Verify, run.Retry} {
					require.NoError(t, l.tryThrough(readOnly, own, fields{"kind": kind, "dry_run": true}), kind)
				}
			}
			l.SetResult(theQuery, tenants("a", "b", "a"))
			tryEachKind()
			l.run(own, nil)

			own["alias"], own["mappings"] = "another", fields{"properties": fields{"note": fields{"type": "text"}}}
			l.SetResult(theQuery, tenants("c", "b"))
			tryEachKind()
		})
	}
}

func TestAPlanListsTheChangesToDefinitions(t *testing.T) {
	l := newLab(t)
	l.SetResult(theQuery, counting(1, 3))
	setup := func(alias string) []string {
		j := job.Job{Name: "a", Query: theQuery, Key: job.Names{"k"}, Index: "x", Alias: alias}
		plan, err := reconcile.Plan(t.Context(), &connect.Env{Servers: l.Servers}, run.Request{Job: j, Kind: run.Sync, DryRun: true})
		require.NoError(t, err)
		return plan.Setup
	}
	require.Equal(t, []string{"create x"}, setup(""))
	l.run(nil, nil)
	require.Empty(t, setup(""))
	require.Equal(t, []string{"add aliases to x"}, setup("all"))
}
