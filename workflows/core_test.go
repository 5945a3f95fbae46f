package workflows

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"trino2es/internal/connect"
	"trino2es/internal/index"
	"trino2es/internal/job"
	"trino2es/internal/run"
	"trino2es/internal/sqltype"
	"trino2es/internal/target"
	"trino2es/internal/twin"
)

// fields are those of a job or of a request.
type fields = map[string]any

const theQuery = "TABLE t"

var rebuilding = fields{"kind": "rebuild", "replace_index": true}

// lab runs jobs on twins. Unless a job says otherwise it is called a, has the key k, and writes the index x.
type lab struct {
	*twin.Servers
	connect.Cluster
	t    *testing.T
	runs int
}

func newLab(t *testing.T) *lab {
	l := &lab{Servers: twin.New(), t: t}
	l.Cluster, _ = l.Servers.Cluster(job.Job{})
	return l
}

func bigints(names ...string) (columns []sqltype.Column) {
	for _, name := range names {
		columns = append(columns, sqltype.Column{Name: name, Type: sqltype.Type{Kind: sqltype.BigInt}})
	}
	return columns
}

// counting returns rows for the numbers from first to last, whose columns k and v both hold the number.
func counting(first, last int64) twin.Result {
	result := twin.Result{Columns: bigints("k", "v")}
	for n := first; n <= last; n++ {
		result.Rows = append(result.Rows, []any{n, n})
	}
	return result
}

func (l *lab) try(own, request fields) (run.Result, error) {
	j, input := fields{"name": "a", "index": "x", "key": "k", "query": theQuery}, fields{}
	maps.Copy(j, own)
	maps.Copy(input, request)
	input["job"] = j
	l.runs++
	return runOn(l.t, l.Servers, j["index"].(string), fmt.Sprint(l.runs), input)
}

func (l *lab) run(own, request fields) run.Result {
	l.t.Helper()
	result, err := l.try(own, request)
	require.NoError(l.t, err)
	return result
}

func (l *lab) hits() []index.Hit {
	require.NoError(l.t, l.Documents("x").Refresh(l.t.Context()))
	hits, err := l.Documents("x").Sample(l.t.Context(), index.All(), 10_000, true)
	require.NoError(l.t, err)
	return hits
}

func (l *lab) editRecord(edit func(*target.Record)) *target.Index {
	x, err := target.Find(l.t.Context(), l.Indices, "x")
	require.NoError(l.t, err)
	edit(&x.Record)
	require.NoError(l.t, x.Save(l.t.Context()))
	return x
}

func (l *lab) forgetChecksum() {
	l.editRecord(func(r *target.Record) { r.Edit("a", func(o *target.Owner) { o.Position.Checksum = run.Checksum{} }) })
}

func (l *lab) renameJob() {
	l.editRecord(func(r *target.Record) { r.HandOver(job.Job{Name: "b"}) })
}

func TestDocumentsThatLostTheirRoutingAreMovedAndNotDeleted(t *testing.T) {
	l, routed := newLab(t), fields{"routing": "v", "settings": fields{"number_of_shards": 3}}
	l.SetResult(theQuery, counting(1, 100))
	l.run(routed, nil)
	for _, hit := range l.hits() {
		require.NoError(t, l.Documents("x").Write(t.Context(), index.Ingest{}, []*index.Op{
			{Action: index.Delete, ID: []byte(hit.ID), Routing: []byte(hit.Routing)}, {Action: index.Put, ID: []byte(hit.ID), Body: hit.Source},
		}))
	}
	l.SetResult(theQuery, counting(1, 2000)) // so that most buckets are fetched
	l.run(routed, nil)
	require.Len(t, l.hits(), 2000)
	l.run(routed, fields{"kind": "verify"})
	require.Len(t, l.hits(), 2000)
	require.False(t, slices.ContainsFunc(l.hits(), func(hit index.Hit) bool { return hit.Routing == "" }))
}

func TestWhatAPipelineDropsIsGuardedAsDeletesAre(t *testing.T) {
	l := newLab(t)
	l.SetResult(theQuery, counting(1, 200))
	l.run(nil, nil)
	l.SetPipeline("p", func(map[string]any) bool { return true })
	_, err := l.try(fields{"pipeline": "p"}, nil)
	require.ErrorContains(t, err, "max_deletes")
	require.Len(t, l.hits(), 200)
	require.EqualValues(t, 200, l.run(fields{"pipeline": "p"}, fields{"allow_deletes": 200}).Deleted)
}

func TestADeleteWhoseAnswerIsLostFailsNothing(t *testing.T) {
	l, own := newLab(t), fields{"delete_missing": true, "pipeline": "p"}
	l.SetResult(theQuery, counting(1, 200))
	l.run(fields{"delete_missing": true}, nil)
	l.SetResult(theQuery, counting(1, 195))
	l.SetPipeline("p", func(document map[string]any) bool { return document["k"] == 3.0 })
	deletes := 0
	l.Intercept(func(_ string, ops []*index.Op, apply func() error) error {
		if ops[0].Action != index.Delete {
			return apply()
		}
		if deletes++; deletes == 1 { // the page is tried again
			return errors.Join(apply(), errors.New("reset"))
		}
		return errors.Join(apply(), apply()) // the sweep's request is sent again
	})
	l.run(own, nil)
	require.Len(t, l.hits(), 194)
}

func TestARebuildCountsItsLossByKey(t *testing.T) {
	l := newLab(t)
	l.SetResult(theQuery, counting(1, 200))
	l.run(nil, nil)
	l.SetResult(theQuery, counting(201, 400))
	_, err := l.try(nil, rebuilding)
	require.ErrorContains(t, err, "lacks 200 of the 200 documents")
	l.run(fields{"key": []string{"k", "v"}}, rebuilding) // under another key only the count can be compared
}

func TestARenamedJobTakesOverAnUnfinishedGeneration(t *testing.T) {
	l := newLab(t)
	l.SetResult(theQuery, counting(1, 200))
	l.run(nil, nil)
	l.SetResult(theQuery, counting(1, 100))
	_, err := l.try(nil, rebuilding)
	require.Error(t, err)
	l.renameJob()
	l.SetResult(theQuery, counting(11, 200))
	require.EqualValues(t, 90, l.run(fields{"name": "b"}, rebuilding).Unchanged)
	require.Len(t, l.hits(), 190)
	l.run(fields{"name": "b", "delete_missing": true}, nil)
}

func TestOnlyARealChangeOfIDsIsRefused(t *testing.T) {
	l, narrow := newLab(t), counting(1, 200)
	narrow.Columns[0].Type.Kind = sqltype.Integer
	l.SetResult(theQuery, narrow)
	l.run(nil, nil)
	l.SetResult(theQuery, counting(201, 400))
	l.run(fields{"delete_missing": false}, nil)

	l.renameJob()
	_, err := l.try(fields{"name": "b", "key": []string{"k", "v"}}, nil)
	require.ErrorContains(t, err, "--rebuild")
}

func TestACursorSeesAnOlderRowBecomeTheLatest(t *testing.T) {
	l, own := newLab(t), fields{"latest_by": "version", "cursor": fields{"column": "at"}}
	set := func(version, at int64) {
		l.SetResult(theQuery, twin.Result{Columns: bigints("k", "version", "at"), Rows: [][]any{{int64(1), int64(1), int64(1)}, {int64(1), version, at}}})
	}
	set(2, 2)
	l.run(own, nil)
	set(0, 3)
	result := l.run(own, nil)
	require.Equal(t, []string{"cursor", "3"}, []string{string(result.Compared), *result.Cursor})
	require.Contains(t, string(l.hits()[0].Source), `"version":1`)
}

func TestAPartnersStampDoesNotHideAChangedLookup(t *testing.T) {
	l, other := newLab(t), counting(1, 1)
	other.Columns[1].Name = "w"
	l.SetResult(theQuery, counting(1, 2))
	l.SetResult("TABLE u", other)
	own := fields{"merge": true, "cursor": fields{"column": "v"}, "lookups": []fields{{"topic": "t", "column": "k", "into": "found"}}}
	l.run(own, nil)
	l.run(fields{"name": "b", "query": "TABLE u", "merge": true}, nil)
	l.SetEntry("t", "1", "new")
	l.run(own, nil)
	require.True(t, slices.ContainsFunc(l.hits(), func(hit index.Hit) bool { return strings.Contains(string(hit.Source), `"found":"new"`) }))
}

// This is also the first run after an upgrade from a release that left no witness.
func TestACursorJobThatHasToCompareEverythingKeepsWorking(t *testing.T) {
	l, own := newLab(t), fields{"cursor": fields{"column": "v"}, "delete_missing": true, "max_rejected": 0}
	log := func(first, last int64) {
		result := counting(first, last)
		for _, row := range result.Rows {
			row[0] = row[0].(int64) % 100
		}
		l.SetResult(theQuery, result)
	}
	for _, last := range []int64{100, 150, 200} {
		log(1, last)
		l.run(own, nil)
	}
	l.forgetChecksum()
	result := l.run(own, nil)
	require.Equal(t, run.Counts{Rows: 200, Unchanged: 200, Superseded: 100}, result.Counts)
	require.Equal(t, run.ComparedCursor, l.run(own, nil).Compared)

	log(151, 200)
	l.forgetChecksum()
	comparedAll := func() time.Time { return l.editRecord(func(*target.Record) {}).Record.Jobs["a"].Position.ComparedAll }
	l.age(time.Hour)
	before := comparedAll()
	for range 2 {
		result = l.run(own, nil)
		require.EqualValues(t, 50, result.Extra)
		require.Contains(t, result.Flaws[0], "--allow-deletes 50")
		require.True(t, result.NeedsAttention())
		require.Len(t, l.hits(), 100)
		require.Equal(t, before, comparedAll())
	}
	result = l.run(own, fields{"allow_deletes": 50})
	require.Equal(t, []any{int64(50), false}, []any{result.Deleted, result.NeedsAttention()})
	require.Equal(t, run.ComparedCursor, l.run(own, nil).Compared)
}

func TestAFieldThatARowGainsIsDerived(t *testing.T) {
	l := newLab(t)
	for _, names := range [][]string{{"a"}, {"a", "b"}} {
		columns := bigints("k", "r")
		columns[1].Type = sqltype.Type{Kind: sqltype.Row, Fields: bigints(names...)}
		l.SetResult(theQuery, twin.Result{Columns: columns})
		l.run(nil, nil)
	}
	x := l.editRecord(func(*target.Record) {})
	require.Equal(t, []string{"long", "long"}, []string{x.Mapping.Find("r.b").Type(), x.Record.Derived["r.b"]})
}

func TestAnInputThatIsNotARequestIsRefusedByName(t *testing.T) {
	l := newLab(t)
	l.SetResult(theQuery, counting(1, 2))
	for named, request := range map[string]fields{
		"dryRun": {"dryRun": true}, "verfy": {"kind": "verfy"}, "allow_deletes": {"allow_deletes": -1}, "from": {"from": 5}, "dry_run": {"dry_run": "perhaps"},
	} {
		_, err := l.try(nil, request)
		require.NotNil(t, MistakeOf(err), named)
		require.ErrorContains(t, err, named)
	}
	_, err := runOn(t, l.Servers, "x", "", json.RawMessage(`"orders.yaml"`))
	require.ErrorContains(t, err, "must be an object")
	require.True(t, l.run(nil, fields{"Dry_Run": "yes"}).DryRun)
	require.ErrorIs(t, l.Documents("x").Refresh(t.Context()), index.ErrNoIndex)
}

func TestACursorIsFollowedWithUpToAThousandRowsOwed(t *testing.T) {
	for owed, compared := range map[int64]run.Compared{1000: run.ComparedCursor, 1001: run.ComparedEverything} {
		l, rows := newLab(t), counting(0, owed)
		rows.Columns[1].Type.Kind = sqltype.Varchar
		for i, row := range rows.Rows {
			row[1] = map[bool]string{true: "1", false: "x"}[i == 0]
		}
		l.SetResult(theQuery, rows)
		own := fields{"cursor": fields{"column": "k"}, "max_rejected": owed, "mappings": fields{"properties": fields{"v": fields{"type": "long"}}}}
		l.run(own, nil)
		again := l.run(own, nil)
		require.Equal(t, []any{compared, owed, owed}, []any{again.Compared, again.Rejected, again.Owed})
	}
}
