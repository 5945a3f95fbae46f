package twin

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"iter"
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"trino2es/internal/bucket"
	"trino2es/internal/connect"
	"trino2es/internal/document"
	"trino2es/internal/index"
	"trino2es/internal/job"
)

func TestTheTwinKeepsTheIndexContract(t *testing.T) {
	servers := New()
	cluster, err := servers.Cluster(job.Job{})
	require.NoError(t, err)
	indexContract(t, cluster, "contract", func(name string) { servers.SetClosed(name, true) })
}

// indexContract is what the core relies on in a cluster. Its indices' names begin with prefix. closeIndex does
// what the core never does.
func indexContract(t *testing.T, cluster connect.Cluster, prefix string, closeIndex func(name string)) {
	for name, test := range map[string]func(*testing.T, fixture){
		"definitions": keepsDefinitions, "aliases": movesAliases, "writes": answersWrites,
		"routing": placesByRouting, "searches": searchesStamps, "leases": heedsTheLease,
		"clones": clonesABlockedIndex, "several": reachesSeveralIndices, "numbers": guessesTheTypesOfNumbers,
		"ageing": agesIndices,
	} {
		t.Run(name, func(t *testing.T) {
			f := fixture{t: t, Cluster: cluster, close: closeIndex, name: prefix + "_" + strings.ToLower(rand.Text())}
			f.docs = cluster.Documents(f.name)
			require.ErrorIs(t, f.docs.Refresh(t.Context()), index.ErrNoIndex)
			f.create(f.name)
			test(t, f)
		})
	}
}

type fixture struct {
	connect.Cluster
	t    *testing.T
	name string
	docs connect.Documents
	// close closes an index.
	close func(name string)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func collect[T any](all iter.Seq2[T, error]) (items []T) {
	for item, err := range all {
		items = append(items, must(item, err))
	}
	return items
}

func (f fixture) create(name string) *index.Info {
	fields := document.StampMapping(true).Properties()
	fields["n"] = document.Mapping{"type": "long"}
	settings := index.Settings{"index.number_of_shards": []byte("3"), "index.number_of_replicas": []byte("0"), "index.refresh_interval": []byte(`"-1"`)}
	return must(f.Indices.Create(f.t.Context(), name, index.Definition{Mapping: document.Object(fields), Settings: settings}))
}

func (f fixture) write(action index.Action, id, routing, body string, version index.Version) index.Outcome {
	op := &index.Op{Action: action, ID: []byte(id), Routing: []byte(routing), Body: []byte(body), Version: version}
	require.NoError(f.t, f.docs.Write(f.t.Context(), index.Ingest{}, []*index.Op{op}))
	return op.Outcome
}

func (f fixture) put(id, routing, body string) index.Outcome {
	return f.write(index.Put, id, routing, body, index.Version{})
}

func (f fixture) get(id, routing string, whole bool) *index.Hit {
	return must(f.docs.Get(f.t.Context(), []index.Address{{ID: id, Routing: routing}}, whole))[0]
}

func (f fixture) count(q index.Query) int {
	require.NoError(f.t, f.docs.Refresh(f.t.Context()))
	return int(must(f.docs.Count(f.t.Context(), q)))
}

func keepsDefinitions(t *testing.T, f fixture) {
	ctx, before := t.Context(), must(f.Indices.Inspect(t.Context(), f.name))
	require.Equal(t, before.UUID(), f.create(f.name).UUID(), "creating it again changes nothing")
	require.Nil(t, must(f.Indices.Inspect(ctx, f.name+"_absent")))
	require.Zero(t, must(f.Indices.Templates(ctx, f.name+"_absent")))
	require.NoError(t, f.Indices.PutMapping(ctx, f.name, document.Mapping{"_meta": map[string]any{"a": "1"}}))
	require.NoError(t, f.Indices.PutMapping(ctx, f.name, document.Mapping{"_meta": map[string]any{"b": "2"}}))
	require.NoError(t, f.Indices.PutMapping(ctx, f.name, document.Object(map[string]document.Mapping{"m": {"type": "ip"}})))
	require.NoError(t, f.Indices.PutSettings(ctx, f.name, index.Settings{"index.refresh_interval": nil, "index.priority": []byte("7")}))

	after := must(f.Indices.Inspect(ctx, f.name))
	require.Equal(t, map[string]any{"b": "2"}, after.Mapping["_meta"])
	require.Equal(t, []string{"long", "ip"}, []string{after.Mapping.Find("n").Type(), after.Mapping.Find("m").Type()})
	require.JSONEq(t, `"7"`, string(after.Settings["index.priority"]))
	require.NotContains(t, after.Settings, "index.refresh_interval")
	_, found, err := f.Indices.Pipeline(ctx, f.name)
	require.NoError(t, err)
	require.False(t, found)
}

func answersWrites(t *testing.T, f fixture) {
	require.Equal(t, index.Created, f.put("a", "", `{"n":1,"trino2es":{"key":1}}`))
	require.Zero(t, must(f.docs.Count(t.Context(), index.All())), "a search waits for a refresh")
	first := f.get("a", "", false)
	require.JSONEq(t, `{"trino2es":{"key":1}}`, string(first.Source))

	require.Equal(t, index.Conflict, f.write(index.Create, "a", "", `{}`, index.Version{}))
	require.Equal(t, index.Rejected, f.put("a", "", `{"n":"x"}`))
	require.Equal(t, index.Done, f.write(index.Put, "a", "", `{"n":2}`, first.Version))
	require.Equal(t, index.Conflict, f.write(index.Put, "a", "", `{"n":3}`, first.Version))
	require.Equal(t, index.Conflict, f.write(index.Delete, "a", "", "", first.Version))
	second := f.get("a", "", true)
	require.JSONEq(t, `{"n":2}`, string(second.Source))
	require.NotEmpty(t, f.get("a", "", false).Source, "a document with no stamp still has a source")

	require.Equal(t, index.Done, f.write(index.Delete, "a", "", "", second.Version))
	require.Equal(t, index.Absent, f.write(index.Delete, "a", "", "", index.Version{}))
	require.Equal(t, index.Conflict, f.write(index.Put, "a", "", `{}`, second.Version))
	require.Nil(t, f.get("a", "", true))
}

func guessesTheTypesOfNumbers(t *testing.T, f fixture) {
	f.put("a", "", `{"whole":2,"real":2.0}`)
	f.put("b", "", `{"whole":0.75,"real":0.75}`)
	mapping := must(f.Indices.Inspect(t.Context(), f.name)).Mapping
	require.Equal(t, []string{"long", "float"}, []string{mapping.Find("whole").Type(), mapping.Find("real").Type()})
	require.Equal(t, 1, f.count(index.Between("whole", []byte("0.5"), nil, false)), "a long has lost its fraction")
	require.Equal(t, 1, f.count(index.Query{"term": map[string]any{"whole": 0}}))
	require.Equal(t, 2, f.count(index.Between("real", []byte("0.5"), nil, false)))
	require.JSONEq(t, `{"whole":0.75,"real":0.75}`, string(f.get("b", "", true).Source))
}

func placesByRouting(t *testing.T, f fixture) {
	for routing := range 30 {
		f.put("a", fmt.Sprint(routing), `{}`)
	}
	f.put("b", "", `{}`)
	require.Equal(t, 3, f.count(index.WithIDs([]string{"a"})), "one a shard")
	require.Equal(t, 3, f.count(index.Routed()))
	require.Equal(t, "29", f.get("a", "29", false).Routing)
	require.NotEqual(t, "0", f.get("a", "0", false).Routing, "a get finds whatever the shard has under the id")
}

func searchesStamps(t *testing.T, f fixture) {
	ctx := t.Context()
	f.put("low", "r", `{"n":1,"trino2es":{"key":-2000000000,"high":1,"low":-2,"lookups":9,"uses":["x","y"],"job":"j"}}`)
	f.put("high", "", `{"n":5,"trino2es":{"key":2000000000,"high":3,"low":4,"uses":["x"]}}`)
	f.put("foreign", "", `{"n":null}`)
	for want, queries := range [][]index.Query{
		{index.WithKeys(nil), index.WrittenBy([]string{"k"}), index.All(index.Foreign(), index.Has("n"))},
		{index.Foreign(), index.Between("n", []byte("1"), []byte("5"), false), index.Uses([]string{"y"}), index.WrittenBy([]string{"j"}), index.InSpan(bucket.SpanOf(1, 1))},
		{index.Ours(), index.Between("n", nil, nil, false), index.Any(index.Foreign(), index.WithKeys([]int32{2000000000}))},
	} {
		for _, q := range queries {
			require.Equal(t, want, f.count(q), q)
		}
	}
	require.Equal(t, bucket.Fingerprint{Rows: 2, High: 4, Low: 2}, must(f.docs.Fingerprint(ctx, index.All())))
	require.Equal(t, map[int]bucket.Fingerprint{0: {Rows: 1, High: 1, Low: -2}, 3: {Rows: 1, High: 3, Low: 4}}, must(f.docs.Buckets(ctx, index.Ours(), 2)))

	low := document.Stamp{Key: -2000000000, Hash: document.JoinHash(1, -2), Lookups: 9}
	require.Equal(t, []index.Stamped{{Stamp: low}}, must(f.docs.Stamps(ctx, []int32{low.Key, math.MaxInt32}, false)))
	require.Equal(t, index.Address{ID: "low", Routing: "r"}, must(f.docs.Stamps(ctx, []int32{low.Key}, true))[0].Address)
	require.Equal(t, index.Probe{Fingerprint: bucket.One(low.Hash), MayMatch: true}, must(f.docs.Probe(ctx, []document.Stamp{low})))
	require.Equal(t, index.Probe{Fingerprint: bucket.One(low.Hash)}, must(f.docs.Probe(ctx, []document.Stamp{{Key: low.Key, Hash: 77}})))
	require.Zero(t, must(f.docs.Probe(ctx, []document.Stamp{{Key: math.MaxInt32, Hash: low.Hash}})))
	require.Equal(t, []string{"x", "y"}, collect(f.docs.Tokens(ctx, index.Ours())))

	sources := must(f.docs.Sources(ctx, []int32{2000000000, math.MaxInt32}, false))
	require.Len(t, sources, 1)
	require.Equal(t, f.get("high", "", true).Source, sources[0].Source)

	scanned := collect(f.docs.ScanBuckets(ctx, index.All(), bucket.Set{}))
	require.Len(t, scanned, 2)
	low.Lookups = 0
	require.Equal(t, index.Stamped{Stamp: low, Address: index.Address{ID: "low", Routing: "r"}, Version: f.get("low", "r", false).Version}, scanned[0])
	require.Len(t, collect(f.docs.ScanBuckets(ctx, index.All(), bucket.Share(1, 2))), 1)
	require.Equal(t, "5", string(collect(f.docs.Scan(ctx, index.Ours(), false, "n"))[1].Sort[0]))
	require.Empty(t, must(f.docs.Sample(ctx, index.Foreign(), 5, false))[0].Source)
}

func heedsTheLease(t *testing.T, f fixture) {
	lost := errors.New("lost")
	ctx := index.WithLease(t.Context(), func(context.Context) error { return lost })
	_, err := f.Indices.Create(ctx, f.name+"_new", index.Definition{})
	for _, err := range []error{
		err, f.docs.Write(ctx, index.Ingest{}, []*index.Op{{Action: index.Put, ID: []byte("a"), Body: []byte("{}")}}),
		f.Indices.PutMapping(ctx, f.name, nil), f.Indices.PutSettings(ctx, f.name, nil), f.Indices.Clone(ctx, f.name, f.name+"_clone", nil),
		f.Indices.ChangeAliases(ctx, []index.AliasChange{{Action: index.AddAlias, Index: f.name, Alias: f.name + "_alias"}}),
	} {
		require.ErrorIs(t, err, lost)
	}
	require.NoError(t, f.docs.Refresh(ctx))
	require.Zero(t, must(f.docs.Count(ctx, index.All())), "reads go on")
}
