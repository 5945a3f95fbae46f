package twin

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"trino2es/internal/bucket"
	"trino2es/internal/connect"
	"trino2es/internal/job"
	"trino2es/internal/run"
	"trino2es/internal/source"
	"trino2es/internal/sqltype"
)

// The contract's table, in SQL and as values. The key 1 has three rows.
const contractQuery = `SELECT CAST(id AS bigint) AS id, CAST(seq AS bigint) AS seq, CAST(name AS varchar) AS name
FROM (VALUES (1, 10, 'c'), (1, 30, 'a'), (1, NULL, 'z'), (2, 20, 'b'), (3, NULL, 'd'), (4, 40, NULL)) t(id, seq, name)`

var contractResult = Result{
	Columns: []sqltype.Column{{Name: "id", Type: sqltype.Type{Kind: sqltype.BigInt}}, {Name: "seq", Type: sqltype.Type{Kind: sqltype.BigInt}}, {Name: "name", Type: sqltype.Type{Kind: sqltype.Varchar}}},
	Rows: [][]any{
		{int64(1), int64(10), "c"}, {int64(1), int64(30), "a"}, {int64(1), nil, "z"}, {int64(2), int64(20), "b"}, {int64(3), nil, "d"}, {int64(4), int64(40), nil},
	},
}

func TestTheTwinKeepsTheSourceContract(t *testing.T) {
	servers := New()
	servers.SetResult(contractQuery, contractResult)
	sourceContract(t, servers)
}

// sourceContract is what the core relies on in a source. The hashes themselves are each source's own.
func sourceContract(t *testing.T, servers connect.Servers) {
	ctx, j := t.Context(), job.Job{Name: "contract", Query: contractQuery}
	columns := must(servers.Describe(ctx, j)).Columns
	require.Equal(t, contractResult.Columns, columns)
	id, seq := columns[0], columns[1]
	open := func(shape source.Shape) connect.Source {
		shape.Columns, shape.Key = columns, columns[:1]
		s := must(servers.Source(j, shape))
		t.Cleanup(s.Close)
		return s
	}
	read := func(s connect.Source, selection source.Selection) (rows []source.Row) {
		require.NoError(t, s.Rows(ctx, selection, func(row source.Row) error {
			row.Values = slices.Clone(row.Values)
			rows = append(rows, row)
			return nil
		}))
		return rows
	}
	names := func(s connect.Source, scope ...run.Range) (all []any) {
		for _, row := range read(s, source.Selection{Scope: scope}) {
			all = append(all, row.Values[2])
		}
		return all
	}
	plain, latest := open(source.Shape{FirstBy: "seq"}), open(source.Shape{LatestBy: "seq"})

	rows := read(plain, source.Selection{})
	require.True(t, slices.IsSortedFunc(rows, func(a, b source.Row) int { return int(a.Key) - int(b.Key) }))
	require.Equal(t, []any{"a", "c", "z"}, names(plain, run.Range{Column: "id", To: new("2")}), "the highest of a key comes first")
	require.NotEqual(t, rows[0].Hash, read(open(source.Shape{FirstBy: "seq", Salt: "other"}), source.Selection{})[0].Hash)
	key := must(plain.Key(ctx, []*string{new("1")}))
	ofKey := read(plain, source.Selection{Key: &key})
	require.Len(t, ofKey, 3)
	require.Equal(t, source.Row{Key: ofKey[0].Key, Values: []any{int64(1), nil, nil}}, key.Row)
	require.Equal(t, "a", read(latest, source.Selection{Key: &key})[0].Values[2])
	require.Empty(t, read(plain, source.Selection{Key: new(must(plain.Key(ctx, []*string{nil})))}))
	require.Equal(t, ofKey, read(plain, source.Selection{Key: new(source.KeyOf(ofKey[0]))}))
	require.ElementsMatch(t, read(plain, source.Selection{WithDeleted: true}), read(plain, source.Selection{WithDeleted: true, Unordered: true}))
	_, err := plain.Key(ctx, []*string{new("one")})
	require.ErrorContains(t, err, "--key")
	last := rows[len(rows)-1].Key
	require.Empty(t, read(plain, source.Selection{After: &last}))
	require.Len(t, slices.Concat(read(plain, source.Selection{Buckets: bucket.Share(0, 2)}), read(plain, source.Selection{Buckets: bucket.Share(1, 2)})), 6)
	require.Equal(t, source.Row{Key: rows[0].Key, Values: []any{rows[0].Values[0], nil, nil}}, read(plain, source.Selection{KeysOnly: true})[0])

	sums, keyOfTwo := make([]bucket.Fingerprint, 256), int32(0)
	for _, row := range rows {
		if sums[bucket.Of(row.Key, 8)].Add(bucket.One(row.Hash)); row.Values[0] == int64(2) {
			keyOfTwo = row.Key
		}
	}
	require.Equal(t, sums, must(plain.Buckets(ctx, nil, bucket.Everything, 8)))
	windowed, lowest, err := plain.BucketsFrom(ctx, nil, seq, 8)
	require.NoError(t, err)
	require.Equal(t, sums, windowed)
	require.Equal(t, new("10"), lowest)
	require.False(t, must(plain.Prunes(ctx, run.Scope{{Column: "seq", Nulls: run.OnlyNulls}}, seq, 2)))
	var sliced []bucket.Fingerprint
	var firsts []*string
	require.NoError(t, plain.Slices(ctx, nil, seq, 1, true, func(s source.Slice) { sliced, firsts = append(sliced, s.Fingerprint), append(firsts, s.First) }))
	require.Equal(t, bucket.Sum(sums), bucket.Sum(sliced))
	require.Equal(t, []*string{new("10"), nil}, []*string{firsts[0], firsts[len(firsts)-1]})

	require.ElementsMatch(t, []any{"b", "a"}, names(plain, run.Range{Column: "seq", From: new("20"), To: new("40")}))
	require.ElementsMatch(t, []any{"z", "d"}, names(plain, run.Range{Column: "seq", Nulls: run.OnlyNulls}))
	require.ElementsMatch(t, []any{nil, "z", "d", "b"}, names(plain, run.Range{Column: "seq", From: new("40"), Nulls: run.AndNulls, AndKeys: []int32{keyOfTwo}}))
	require.ElementsMatch(t, []any{"a", "b", "d", nil}, names(latest))
	require.ElementsMatch(t, []any{"a", nil}, names(latest, run.Range{Column: "seq", From: new("25")}))
	require.ElementsMatch(t, []any{"b"}, names(latest, run.Range{Column: "seq", To: new("25")}), "an outdated row stays out of any range")
	require.ElementsMatch(t, []any{"d", nil}, names(latest, run.Range{Column: "seq", From: new("35"), Nulls: run.AndNulls}))
	require.ElementsMatch(t, []any{"d"}, names(latest, run.Range{Column: "name", From: new("c")}))
	require.ElementsMatch(t, []any{"a", "d"}, names(latest, run.Range{Column: "name", From: new("c"), ByKey: true}))
	require.Equal(t, new("z"), must(latest.Max(ctx, nil, columns[2])))

	require.EqualValues(t, 4, must(latest.Count(ctx, nil)))
	require.Equal(t, new("30"), must(plain.Max(ctx, run.Scope{{Column: "id", To: new("4")}}, seq)))
	require.Nil(t, must(plain.Max(ctx, run.Scope{{Column: "id", From: new("9")}}, seq)))
	require.Equal(t, []bool{true, false}, []bool{must(latest.HasNulls(ctx, seq)), must(latest.HasNulls(ctx, id))})
	require.Equal(t, []bool{true, false}, []bool{must(plain.KeySpansValues(ctx, nil, seq)), must(latest.KeySpansValues(ctx, nil, seq))})
	require.Equal(t, new("7"), must(plain.Bound(ctx, seq, "7")))
	_, err = plain.Bound(ctx, seq, "seven")
	require.ErrorAs(t, err, new(*job.Mistake))
	distinct := func(s connect.Source, column int, scope ...run.Range) (all [][]any) {
		require.NoError(t, s.Distinct(ctx, scope, []int{column}, func(values []any) error { all = append(all, slices.Clone(values)); return nil }))
		return all
	}
	require.ElementsMatch(t, [][]any{{int64(1), nil, nil}, {int64(2), nil, nil}}, distinct(plain, 0, run.Range{Column: "seq", To: new("40")}))
	require.ElementsMatch(t, [][]any{{nil, nil, "a"}, {nil, nil, nil}}, distinct(latest, 2, run.Range{Column: "seq", From: new("25")}))
	byID := map[any]bucket.Fingerprint{}
	require.NoError(t, plain.Sums(ctx, nil, []int{0}, func(values []any, sum bucket.Fingerprint) { byID[values[0]] = sum }))
	require.Len(t, byID, len(distinct(plain, 0)))
	require.Equal(t, bucket.Sum(must(plain.Buckets(ctx, run.Scope{{Column: "id", In: []string{"1"}}}, bucket.Everything, 1))), byID[int64(1)])
	sampled := 0
	require.NoError(t, plain.Sample(ctx, 2, func(source.Row) error { sampled++; return nil }))
	require.Equal(t, 2, sampled)

	j.Expect = []string{"id < 4", "seq > 15"}
	judged, judgedLatest := open(source.Shape{FirstBy: "seq"}), open(source.Shape{LatestBy: "seq"})
	unmet := map[any]string{}
	for i, row := range read(judged, source.Selection{}) {
		require.Equal(t, rows[i].Hash, row.Hash, "an expectation changes no row's hash")
		unmet[row.Values[2]] = row.Unmet
	}
	require.Equal(t, map[any]string{"a": "", "b": "", "c": "seq > 15", "z": "seq > 15", "d": "seq > 15", nil: "id < 4"}, unmet)
	keyOfFour := must(judged.Key(ctx, []*string{new("4")}))
	require.Equal(t, "id < 4", read(judged, source.Selection{Key: &keyOfFour, KeysOnly: true})[0].Unmet)
	judgedSums := must(judged.Buckets(ctx, nil, bucket.Everything, 8))
	for _, row := range rows {
		b := bucket.Of(row.Key, 8)
		require.Equal(t, row.Key == keyOfTwo, sums[b] == judgedSums[b], "a bucket with a failing row matches no documents")
	}
	sliced = nil
	require.NoError(t, judged.Slices(ctx, nil, seq, 1, true, func(s source.Slice) { sliced = append(sliced, s.Fingerprint) }))
	require.Equal(t, bucket.Sum(judgedSums), bucket.Sum(sliced))
	require.EqualValues(t, 6, must(judged.Count(ctx, nil)))
	require.Equal(t, new("30"), must(judged.Max(ctx, nil, seq)))
	require.ElementsMatch(t, [][]any{{nil, nil, "a"}, {nil, nil, "b"}}, distinct(judgedLatest, 2))
}
