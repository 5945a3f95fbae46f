package twin

import (
	"testing"

	"github.com/stretchr/testify/require"

	"trino2es/internal/bucket"
	"trino2es/internal/document"
	"trino2es/internal/index"
)

func movesAliases(t *testing.T, f fixture) {
	ctx, first, second := t.Context(), f.create(f.name+"-v1").Name, f.create(f.name+"-v2").Name
	takeName := index.AliasChange{Action: index.AddAlias, Index: first, Alias: f.name, Options: []byte(`{"is_write_index":true}`)}
	require.Error(t, f.Indices.ChangeAliases(ctx, []index.AliasChange{{Action: index.AddAlias, Index: first, Alias: f.name + "_other"}, takeName}))
	require.Nil(t, must(f.Indices.Inspect(ctx, f.name+"_other")), "the changes are made together or not at all")

	require.NoError(t, f.Indices.ChangeAliases(ctx, []index.AliasChange{{Action: index.RemoveIndex, Index: f.name}, takeName}))
	require.JSONEq(t, `{"is_write_index":true}`, string(must(f.Indices.Inspect(ctx, f.name)).Aliases[f.name]))
	require.NoError(t, f.Indices.ChangeAliases(ctx, []index.AliasChange{
		{Action: index.RemoveAlias, Index: first, Alias: f.name}, {Action: index.AddAlias, Index: second, Alias: f.name},
	}))
	_, err := f.Indices.Create(ctx, f.name, index.Definition{Mapping: document.Mapping{}})
	require.ErrorContains(t, err, "alias", "an index cannot have the name of one")
	require.Equal(t, second, must(f.Indices.Inspect(ctx, f.name)).Name)
	require.NoError(t, f.Indices.PutSettings(ctx, first, index.Settings{"index.hidden": []byte("true")}))
	left := must(f.Indices.InspectPrefix(ctx, f.name))
	require.Len(t, left, 2, "the plain index is gone, and a hidden one is listed")
	require.Empty(t, left[0].Aliases)
}

func clonesABlockedIndex(t *testing.T, f fixture) {
	ctx, clone := t.Context(), f.name+"-v0"
	f.put("a", "", `{"n":1}`)
	require.Error(t, f.Indices.Clone(ctx, f.name, clone, nil))
	require.NoError(t, f.Indices.PutSettings(ctx, f.name, index.Settings{index.WriteBlock: []byte("true")}))
	require.ErrorContains(t, f.docs.Write(ctx, index.Ingest{}, []*index.Op{{Action: index.Put, ID: []byte("b"), Body: []byte("{}")}}), "blocked")
	require.NoError(t, f.Indices.PutMapping(ctx, f.name, document.Mapping{"_meta": map[string]any{"a": "1"}}), "the record can still be saved")
	for range 2 {
		require.NoError(t, f.Indices.Clone(ctx, f.name, clone, index.Settings{"index.hidden": []byte("true")}))
	}
	require.Equal(t, "true", must(f.Indices.Inspect(ctx, clone)).Settings.Text("index.hidden"))
	require.Equal(t, map[string]any{"a": "1"}, must(f.Indices.Inspect(ctx, clone)).Mapping["_meta"])
	f.docs = f.Documents(clone)
	require.Equal(t, index.Created, f.put("b", "", `{}`))
	require.Equal(t, 2, f.count(index.All()))
}

func reachesSeveralIndices(t *testing.T, f fixture) {
	ctx, all, hidden := t.Context(), f.name+".all", []byte(`{"is_hidden":true}`)
	require.Empty(t, must(f.Indices.Behind(ctx, all)))
	names := []string{f.name + "-a.b", f.name + "-{c}"}
	var ops []*index.Op
	for _, name := range names {
		mapping := document.StampMapping(false)
		mapping["_meta"] = map[string]any{"name": name}
		must(f.Indices.Create(ctx, name, index.Definition{Mapping: mapping, Aliases: index.Aliases{all: hidden, name + ".own": hidden}}))
		ops = append(ops, &index.Op{Action: index.Create, Index: name, Alias: name + ".own", ID: []byte("x"), Body: []byte(`{"trino2es":{"key":1,"high":2,"low":3}}`)})
	}
	require.NoError(t, f.Indices.PutSettings(ctx, all, index.Settings{"index.priority": []byte("7")}))
	infos := must(f.Indices.Behind(ctx, all))
	require.Len(t, infos, 2)
	for i, info := range infos {
		require.Equal(t, document.Mapping{"_meta": map[string]any{"name": names[i]}}, info.Mapping)
		require.Equal(t, "7", info.Settings.Text("index.priority"))
		require.Len(t, info.Aliases, 2)
	}

	f.docs = f.Documents(all)
	require.NoError(t, f.docs.Write(ctx, index.Ingest{Runs: true}, ops))
	require.Equal(t, 2, f.count(index.Ours()))
	var found []index.Address
	for _, doc := range must(f.docs.Stamps(ctx, []int32{1}, true)) {
		found = append(found, doc.Address)
	}
	require.ElementsMatch(t, []index.Address{{Index: names[0], ID: "x"}, {Index: names[1], ID: "x"}}, found)
	require.Equal(t, found[1], must(f.docs.Get(ctx, found, false))[1].Address())
	require.Contains(t, found, must(f.docs.Sample(ctx, index.All(), 1, false))[0].Address())

	gone := f.name + "-gone"
	require.ErrorIs(t, f.docs.Write(ctx, index.Ingest{}, []*index.Op{{Action: index.Put, Index: gone, Alias: gone + ".own", ID: []byte("x"), Body: []byte("{}")}}), index.ErrNoIndex)
	require.Empty(t, must(f.Indices.InspectPrefix(ctx, gone)), "a write brings no index back")
}

func agesIndices(t *testing.T, f fixture) {
	ctx, all := t.Context(), f.name+".all"
	old, young := f.create(f.name+"-old").Name, f.create(f.name+"-young").Name
	for _, name := range []string{old, young} {
		require.NoError(t, f.Indices.ChangeAliases(ctx, []index.AliasChange{{Action: index.AddAlias, Index: name, Alias: all}}))
		f.docs = f.Documents(name)
		f.put("a", "", `{"trino2es":{"key":1,"high":-2,"low":3}}`)
	}
	f.docs = f.Documents(all)
	one := bucket.Fingerprint{Rows: 1, High: -2, Low: 3}
	write := func() error {
		return f.Documents(old).Write(ctx, index.Ingest{}, []*index.Op{{Action: index.Put, ID: []byte("b"), Body: []byte("{}")}})
	}

	require.NoError(t, f.Indices.PutSettings(ctx, old, index.Settings{index.ReadOnlyBlock: []byte("true")}))
	require.Equal(t, 2, f.count(index.All()), "it can be refreshed and searched")
	require.Equal(t, map[string]bucket.Fingerprint{old: one, young: one}, must(f.docs.Fingerprints(ctx, index.All())))
	require.ErrorContains(t, write(), "blocked")
	require.ErrorContains(t, f.Indices.PutMapping(ctx, old, document.Mapping{"_meta": map[string]any{"a": "1"}}), "blocked")
	require.ErrorContains(t, f.Indices.PutSettings(ctx, all, index.Settings{"index.priority": []byte("7")}), "blocked")
	require.ErrorContains(t, f.Indices.ChangeAliases(ctx, []index.AliasChange{{Action: index.RemoveAlias, Index: old, Alias: all}}), "blocked")
	require.NoError(t, f.Indices.PutSettings(ctx, old, index.Settings{index.ReadOnlyBlock: nil}))

	f.close(old)
	infos := must(f.Indices.Behind(ctx, all))
	require.Equal(t, []bool{true, false}, []bool{infos[0].IsClosed(), infos[1].IsClosed()})
	require.Equal(t, 1, f.count(index.All()))
	require.Equal(t, map[string]bucket.Fingerprint{young: one}, must(f.docs.Fingerprints(ctx, index.All())))
	require.ErrorContains(t, write(), "closed")
	require.ErrorContains(t, f.Documents(old).Refresh(ctx), "closed")
	_, err := f.docs.Get(ctx, []index.Address{{Index: old, ID: "a"}}, false)
	require.ErrorContains(t, err, "closed")
	require.NoError(t, f.Indices.PutSettings(ctx, all, index.Settings{"index.refresh_interval": nil}))

	f.close(young)
	_, err = f.docs.Count(ctx, index.All())
	require.Error(t, err, "documents that cannot be read are not absent")
}
