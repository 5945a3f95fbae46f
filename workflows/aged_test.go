package workflows

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"trino2es/internal/check"
	"trino2es/internal/connect"
	row "trino2es/internal/explain"
	"trino2es/internal/index"
	"trino2es/internal/job"
	"trino2es/internal/reconcile"
	"trino2es/internal/run"
	"trino2es/internal/target"
)

func (l *lab) set(name, setting, value string) {
	l.t.Helper()
	require.NoError(l.t, l.Indices.PutSettings(l.t.Context(), name, index.Settings{setting: []byte(value)}))
}

// ageings are the ways in which an index stops taking writes, and takes them again.
var ageings = map[run.Age]func(l *lab, name string, aged bool){
	run.Closed:   func(l *lab, name string, aged bool) { l.SetClosed(name, aged) },
	run.Blocked:  func(l *lab, name string, aged bool) { l.set(name, index.WriteBlock, fmt.Sprint(aged)) },
	run.ReadOnly: func(l *lab, name string, aged bool) { l.set(name, index.ReadOnlyBlock, fmt.Sprint(aged)) },
}

func eachAgeing(t *testing.T, test func(t *testing.T, l *lab, age run.Age, setAged func(bool))) {
	for age, set := range ageings {
		t.Run(string(age), func(t *testing.T) {
			l := newLab(t)
			test(t, l, age, func(aged bool) { set(l, "x-old", aged) })
		})
	}
}

// months commits rows of k, v and t.
func (l *lab) months(rows ...[]any) {
	result := tenants()
	result.Table, result.Rows = "t", rows
	l.SetResult(theQuery, result)
}

func in(month string, k, v int64) []any { return []any{k, v, month} }

var monthly = job.Job{Name: "a", Query: theQuery, Key: job.Names{"k"}, Index: "x-{t}", Alias: "all", DeleteMissing: new(true)}

func (l *lab) requireIdle() {
	l.t.Helper()
	plan, _, err := reconcile.PlanIfIdle(l.t.Context(), &connect.Env{Servers: l.Servers}, monthly)
	require.NoError(l.t, err)
	require.NotNil(l.t, plan, "a tick is idle")
}

func (l *lab) requireRight(own, request fields) run.Result {
	l.t.Helper()
	result := l.run(own, request)
	require.False(l.t, result.NeedsAttention(), "%+v", result)
	return result
}

func (l *lab) requireBehind(age run.Age, own, request fields) run.Result {
	l.t.Helper()
	result := l.run(own, request)
	require.Equal(l.t, []string{"x-old"}, result.Behind)
	require.Contains(l.t, strings.Join(result.Flaws, " "), age.Remedy("x-old"))
	require.Equal(l.t, result.Rows, result.Written+result.Unchanged+result.Rejected)
	return result
}

func TestAnAgedIndexThatEqualsItsRowsIsNoFault(t *testing.T) {
	eachAgeing(t, func(t *testing.T, l *lab, _ run.Age, setAged func(bool)) {
		l.months(in("old", 1, 1), in("old", 2, 2), in("new", 3, 3), in("new", 4, 4))
		l.run(split(nil), nil)
		setAged(true)
		before := l.info("x-old")
		l.requireIdle()
		require.EqualValues(t, 4, l.requireRight(split(nil), nil).Unchanged)

		l.months(in("old", 1, 1), in("old", 2, 2), in("new", 3, 30), in("next", 5, 5))
		result := l.requireRight(split(nil), nil)
		require.Equal(t, []any{run.ComparedKeys, int64(4), int64(2), int64(1)}, []any{result.Compared, result.Rows, result.Written, result.Deleted})
		l.requireIdle()
		for _, request := range []fields{verifying, {"kind": "verify"}, {"kind": "backfill"}, {"kind": "backfill", "dry_run": true}} {
			require.EqualValues(t, 4, l.requireRight(split(nil), request).Unchanged)
		}
		report, err := check.Job(t.Context(), &connect.Env{Servers: l.Servers}, monthly, false)
		require.NoError(t, err)
		require.Contains(t, fmt.Sprint(report.Warnings), "such as x-old")
		require.Equal(t, before, l.info("x-old"))
	})
}

func TestChangesToAnAgedIndexWaitForIt(t *testing.T) {
	for name, c := range map[string]struct {
		rows [][]any
		want map[string][]int
	}{
		"update": {[][]any{in("old", 1, 10), in("old", 2, 2), in("new", 3, 3)}, map[string][]int{"x-old": {1, 2}, "x-new": {3, 9}}},
		"insert": {[][]any{in("old", 1, 1), in("old", 2, 2), in("new", 3, 3), in("old", 4, 4)}, map[string][]int{"x-old": {1, 2, 4}, "x-new": {3, 9}}},
		"delete": {[][]any{in("old", 2, 2), in("new", 3, 3)}, map[string][]int{"x-old": {2}, "x-new": {3, 9}}},
		"enter":  {[][]any{in("old", 1, 1), in("old", 2, 2), in("old", 3, 3)}, map[string][]int{"x-old": {1, 2, 3}, "x-new": {9}}},
		"leave":  {[][]any{in("new", 1, 1), in("old", 2, 2), in("new", 3, 3)}, map[string][]int{"x-old": {2}, "x-new": {1, 3, 9}}},
	} {
		for kind, more := range map[string]fields{"commits": nil, "all": {"compare_all_every": "always"}, "ranges": {"page_by": "v"}} {
			t.Run(name+" "+kind, func(t *testing.T) {
				eachAgeing(t, func(t *testing.T, l *lab, age run.Age, setAged func(bool)) {
					own := split(more)
					l.months(in("old", 1, 1), in("old", 2, 2), in("new", 3, 3))
					l.run(own, nil)
					setAged(true)
					l.months(append(slices.Clone(c.rows), in("new", 9, 9))...)
					require.Zero(t, l.requireBehind(age, own, nil).Deleted)
					require.Subset(t, l.keysIn("x-new")["x-new"], []int{3, 9})
					if age != run.Closed {
						require.NotContains(t, l.keysIn("x-new")["x-new"], 1, "a search finds no row twice")
					}
					if more == nil {
						l.requireIdle()
					}
					l.requireBehind(age, own, nil)
					verified := l.run(own, verifying)
					require.True(t, verified.NeedsAttention())

					setAged(false)
					l.requireRight(own, nil)
					require.Equal(t, c.want, l.keysIn("all"))
					l.requireRight(own, verifying)
				})
			})
		}
	}
}

func TestExplainNamesTheAgedIndex(t *testing.T) {
	eachAgeing(t, func(t *testing.T, l *lab, age run.Age, setAged func(bool)) {
		l.months(in("old", 1, 1), in("new", 2, 2))
		l.run(split(nil), nil)
		setAged(true)
		l.months(in("old", 1, 10), in("new", 2, 20))
		for key, want := range map[string]row.Cause{"1": row.Aged, "2": row.NotRun} {
			report, err := row.Row(t.Context(), &connect.Env{Servers: l.Servers}, row.Question{Job: monthly, Key: []row.Value{{Text: &key}}})
			require.NoError(t, err)
			require.Equal(t, want, report.Cause)
			require.Equal(t, want == row.Aged, strings.Contains(report.Why, age.Remedy("x-old")), report.Why)
		}
	})
}

func TestANewColumnReachesAnAgedIndexLater(t *testing.T) {
	eachAgeing(t, func(t *testing.T, l *lab, age run.Age, setAged func(bool)) {
		own, rows := split(fields{"max_rejected": 1}), tenants("old", "old", "old", "new")
		l.SetResult(theQuery, rows)
		l.run(own, nil)
		setAged(true)
		rows = tenants("old", "old", "old", "new")
		rows.Columns = append(rows.Columns, rows.Columns[2])
		rows.Columns[3].Name = "w"
		for i := range rows.Rows {
			rows.Rows[i] = append(rows.Rows[i], "text")
		}
		l.SetResult(theQuery, rows)
		result := l.requireBehind(age, own, nil)
		require.Equal(t, []int64{1, 3, 3, 0}, []int64{result.Written, result.Rejected, result.Aged, result.Owed})

		setAged(false)
		require.EqualValues(t, 3, l.requireRight(own, nil).Written)
		require.NotNil(t, l.info("x-old").Mapping.Find("w"))
		require.Equal(t, l.info("x-new").Mapping.Find("w"), l.info("x-old").Mapping.Find("w"))
	})
}

func TestAWindowMovesPastAnAgedIndex(t *testing.T) {
	eachAgeing(t, func(t *testing.T, l *lab, _ run.Age, setAged func(bool)) {
		own := split(fields{"delete_missing": false, "cursor": fields{"column": "v"}})
		l.months(in("old", 1, 1), in("old", 2, 2), in("new", 3, 3))
		l.run(own, nil)
		setAged(true)
		l.months(in("new", 3, 3), in("new", 4, 4))
		require.Equal(t, run.ComparedCursor, l.requireRight(own, nil).Compared)
		l.requireRight(own, fields{"kind": "backfill"})
		setAged(false)
		l.requireRight(own, nil)
		require.Equal(t, map[string][]int{"x-old": {1, 2}, "x-new": {3, 4}}, l.keysIn("all"))
	})
}

func TestARowThatLeavesAClosedIndexAndComesBackIsNotLeftBehind(t *testing.T) {
	l := newLab(t)
	l.months(in("old", 1, 1), in("new", 2, 2))
	l.run(split(nil), nil)
	l.SetClosed("x-old", true)
	l.months(in("new", 1, 1), in("new", 2, 2))
	l.requireBehind(run.Closed, split(nil), nil)
	l.months(in("old", 1, 1), in("new", 2, 2))
	for _, request := range []fields{nil, {"kind": "backfill"}, verifying} {
		l.requireBehind(run.Closed, split(nil), request)
	}
	l.SetClosed("x-old", false)
	l.requireRight(split(nil), nil)
	require.Equal(t, map[string][]int{"x-old": {1}, "x-new": {2}}, l.keysIn("all"))
}

func TestAClosedIndexThatNoRunHasSummedUpIsBehind(t *testing.T) {
	l := newLab(t)
	l.months(in("old", 1, 1), in("new", 2, 2))
	l.run(split(nil), nil)
	l.SetClosed("x-old", true)
	l.DeleteIndex(homeAlias)
	l.requireBehind(run.Closed, split(nil), nil)
	l.requireIdle()
	require.Equal(t, []string{"x-new", "x-old"}, l.visible())
}

func TestAnIndexThatIsClosedDuringARunFailsOnlyThatRun(t *testing.T) {
	l := newLab(t)
	l.months(in("old", 1, 1), in("old", 3, 3), in("new", 2, 2))
	l.run(split(nil), nil)
	l.months(in("old", 1, 1), in("new", 2, 20))
	l.Intercept(func(_ string, _ []*index.Op, apply func() error) error {
		l.SetClosed("x-old", true)
		return apply()
	})
	_, err := l.try(split(nil), fields{"kind": "backfill"})
	require.ErrorContains(t, err, "x-old was closed or opened during the run")
	l.requireBehind(run.Closed, split(nil), nil)
}

func TestAFullDiskStillFailsTheRun(t *testing.T) {
	l := newLab(t)
	l.months(in("old", 1, 1))
	l.run(split(nil), nil)
	l.set("x-old", "index.blocks.read_only_allow_delete", "true")
	l.months(in("old", 1, 10))
	result, err := l.try(split(nil), nil)
	require.ErrorContains(t, err, "blocked")
	require.Zero(t, result.Rejected)
}

func TestALoadTunesOnlyTheIndicesThatTakeWrites(t *testing.T) {
	eachAgeing(t, func(t *testing.T, l *lab, _ run.Age, setAged func(bool)) {
		l.months(in("old", 1, 1), in("new", 2, 2))
		l.run(split(nil), nil)
		setAged(true)
		home, err := target.Find(t.Context(), l.Indices, homeAlias)
		require.NoError(t, err)
		require.NoError(t, home.RefreshSeldom(t.Context()))
		require.Contains(t, l.info("x-new").Settings, "index.refresh_interval")
		require.NotContains(t, l.info("x-old").Settings, "index.refresh_interval")
		l.requireRight(split(nil), nil)
		require.NotContains(t, l.info("x-new").Settings, "index.refresh_interval")
	})
}

func TestARebuildAndARollbackLiftNoBlock(t *testing.T) {
	eachAgeing(t, func(t *testing.T, l *lab, age run.Age, setAged func(bool)) {
		l.months(in("old", 1, 1), in("new", 2, 2))
		l.run(split(nil), nil)
		setAged(true)
		l.months(in("old", 1, 10), in("new", 2, 2))
		l.requireBehind(age, split(nil), nil)
		if age != run.Blocked {
			_, err := l.try(split(nil), rebuilding)
			require.ErrorContains(t, err, age.Remedy("x-old"))
			require.Nil(t, l.info("x-new-v1"))
			return
		}
		require.EqualValues(t, 2, l.requireRight(split(nil), rebuilding).Written)
		l.set("x-old", index.ReadOnlyBlock, "true")
		_, err := l.try(split(nil), rollingBack)
		require.ErrorContains(t, err, "x-old-v1 is read-only")
		l.set("x-old", index.ReadOnlyBlock, "null")
		l.run(split(nil), rollingBack)
		l.requireBehind(age, split(nil), nil)
	})
}

func TestAReadOnlyIndexThatLacksTheAliasIsAFlaw(t *testing.T) {
	l := newLab(t)
	l.months(in("old", 1, 1), in("new", 2, 2))
	l.run(split(nil), nil)
	l.set("x-old", index.ReadOnlyBlock, "true")
	require.Contains(t, fmt.Sprint(l.run(split(fields{"alias": "more"}), nil).Flaws), "x-old is read-only, so it cannot be given the alias more")
	l.set("x-old", index.ReadOnlyBlock, "null")
	l.requireRight(split(fields{"alias": "more"}), nil)
	require.Len(t, l.keysIn("more"), 2)
}

// replace does what ILM does to shrink or mount an index, and gives the copy some settings.
func (l *lab) replace(from, to string, settings index.Settings) {
	l.set(from, index.WriteBlock, "true")
	require.NoError(l.t, l.Indices.Clone(l.t.Context(), from, to, settings))
	l.set(to, index.WriteBlock, "true")
	changes := []index.AliasChange{{Action: index.RemoveIndex, Index: from}, {Action: index.AddAlias, Index: to, Alias: from}}
	for alias, options := range l.info(from).Aliases {
		changes = append(changes, index.AliasChange{Action: index.AddAlias, Index: to, Alias: alias, Options: options})
	}
	require.NoError(l.t, l.Indices.ChangeAliases(l.t.Context(), changes))
}

func TestARebuildLeavesOutWhatAPolicyHasSet(t *testing.T) {
	l := newLab(t)
	l.months(in("old", 1, 1), in("mid", 2, 2), in("new", 3, 3))
	l.run(split(nil), nil)
	fresh := slices.Sorted(maps.Keys(l.info("x-new").Settings))
	l.set("x-new", "index.routing.allocation.require.rack", `"a"`)
	l.replace("x-mid", "shrink-1a2b-x-mid", index.FlatSettings([]byte(`{"resize.source.name":"x-mid",
		"routing.allocation":{"initial_recovery._id":"n1","require._name":"n1","include._tier_preference":"data_warm"}}`)))
	l.replace("x-old", "restored-x-old", nil)
	l.replace("restored-x-old", "partial-restored-x-old", index.FlatSettings([]byte(`{"store":{"type":"snapshot","snapshot.partial":true},
		"recovery.type":"snapshot_prewarm","allocation.existing_shards_allocator":"searchable_snapshot_allocator","shard_limit.group":"frozen",
		"shard.check_on_startup":false,"number_of_replicas":0,"auto_expand_replicas":false,
		"routing.allocation":{"include._tier_preference":"data_frozen","disk.watermark.ignore":true}}`)))
	l.requireIdle()
	l.months(in("old", 1, 10), in("mid", 2, 2), in("new", 3, 30))
	require.EqualValues(t, 1, l.requireBehind(run.Mounted, split(nil), nil).Written)
	require.Equal(t, []string{"x-new"}, l.visible(), "no index is made beside a renamed one")

	l.requireRight(split(nil), rebuilding)
	require.Equal(t, map[string][]int{"x-old-v1": {1}, "x-mid-v1": {2}, "x-new-v1": {3}}, l.keysIn("all"))
	for _, name := range []string{"x-old", "x-mid"} {
		require.Equal(t, fresh, slices.Sorted(maps.Keys(l.info(name).Settings)))
	}
	require.Equal(t, "a", l.info("x-new").Settings.Text("index.routing.allocation.require.rack"))
}

func TestAClosedShrunkenIndexGetsTheNameAndNoSecondIndex(t *testing.T) {
	l, own := newLab(t), split(nil)
	l.months(in("old", 1, 1), in("new", 2, 2))
	l.run(own, nil)
	l.set("x-old", index.WriteBlock, "true")
	require.NoError(t, l.Indices.Clone(t.Context(), "x-old", "x-old_shrunken", nil))
	l.SetClosed("x-old_shrunken", true)
	l.requireRight(own, nil)
	l.requireIdle()
	l.DeleteIndex("x-old")
	l.requireBehind(run.Closed, own, nil)
	l.SetClosed("x-old", false)
	require.Zero(t, l.requireRight(own, nil).Written)
	require.Equal(t, map[string][]int{"x-old_shrunken": {1}, "x-new": {2}}, l.keysIn("all"))
}

const policy = "index.lifecycle.name"

// managed has a template that gives every new index a lifecycle policy, and notes the indices that were made with it.
type managed struct {
	target.Indices
	forbidden bool
	madeWith  map[string]bool
}

func (x managed) Templates(context.Context, string) (index.Templates, error) {
	if x.forbidden {
		return index.Templates{Forbidden: true}, nil
	}
	return index.Templates{Layers: []index.Definition{{Settings: index.Settings{policy: []byte(`"monthly"`)}}}}, nil
}

func (x managed) Create(ctx context.Context, name string, definition index.Definition) (*index.Info, error) {
	settings := index.Settings{policy: []byte(`"monthly"`)}
	maps.Copy(settings, definition.Settings)
	definition.Settings = settings
	x.madeWith[name] = settings.Text(policy) != ""
	return x.Indices.Create(ctx, name, definition)
}

func TestNoPolicyManagesTheHomeOrTheDeadLetters(t *testing.T) {
	hidden := []string{homeAlias + "_v0", homeAlias + "_rejects"}
	for _, forbidden := range []bool{false, true} {
		l, madeWith := newLab(t), map[string]bool{}
		l.SetResult(theQuery, tenants("a", nil))
		require.NoError(t, l.tryThrough(func(x target.Indices) target.Indices { return managed{x, forbidden, madeWith} }, split(nil), nil))
		require.Equal(t, map[string]bool{hidden[0]: forbidden, hidden[1]: forbidden, "x-a": true}, madeWith)
		for range 2 {
			for _, name := range hidden {
				require.Empty(t, l.info(name).Settings.Text(policy), name)
				l.set(name, policy, `"monthly"`) // as an earlier version left them
			}
			l.run(split(nil), nil)
		}
		require.Equal(t, "monthly", l.info("x-a").Settings.Text(policy))

		l.replace(hidden[0], "restored-"+hidden[0], nil)
		_, err := l.try(split(nil), nil)
		require.ErrorContains(t, err, "has replaced the job's state index")
		l.DeleteIndex("restored-" + hidden[0])
		require.EqualValues(t, 1, l.run(split(nil), nil).Unchanged)
	}

	l, rows := newLab(t), counting(1, 2)
	rows.Rows[1][0] = int64(1)
	l.SetResult(theQuery, rows)
	l.run(nil, nil)
	l.set("x-rejects", policy, `"monthly"`)
	l.run(nil, nil)
	require.Empty(t, l.info("x-rejects").Settings.Text(policy))
}
