package decide

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"trino2es/internal/bucket"
	"trino2es/internal/job"
	"trino2es/internal/run"
)

var (
	now     = time.Date(2030, 1, 2, 3, 0, 0, 0, time.UTC)
	version = run.Version{Definitions: "d", Result: "r", Tables: map[string]string{"t": "1"}}
	touched = run.Scope{{Column: "day", Among: []run.Span{{From: new("1"), To: new("2")}}}}
)

// situation is a request and its facts. It begins as a sync of an index that the last run left right.
type situation struct {
	run.Request
	Facts
}

func upToDate() *situation {
	documents := bucket.Fingerprint{Rows: 100, High: 1, Low: 2}
	position := run.Position{
		Job: "job", BeforeRead: version, AfterRead: version, Rows: 100,
		Checksum: run.NewChecksum(documents, nil), ComparedAll: now.Add(-time.Hour),
	}
	return &situation{
		Request: run.Request{Kind: run.Sync, Job: job.Job{Name: "a", PageBy: "day"}},
		Facts: Facts{
			Now:     now,
			Version: version,
			Index:   run.Index{Name: "x", Before: documents, Intact: true, RangeFields: map[string]string{"day": "day"}},
			Record:  Record{Position: position, JobDigest: "job", Exclusive: true},
			Changes: run.Changes{None: true, Because: "no new commit"},
		},
	}
}

type edit = func(*situation)

func afterCommit(s *situation) {
	s.Version.Tables = map[string]string{"t": "2"}
	s.Changes = run.Changes{Scope: touched, Because: "a new commit"}
}

func withCursor(s *situation) {
	s.Job.Cursor = &job.Cursor{Column: "day"}
	s.Record.Position.Cursor = &run.Cursor{Column: "day", Value: new("1")}
}

func ranged(s *situation) {
	s.From = new("1")
	s.GivenRange = touched
}

func dry(s *situation)       { s.DryRun = true }
func disturbed(s *situation) { s.Index.Before.Rows, s.Index.Intact = 99, false }
func adopted(s *situation)   { s.Record.Exclusive = false }
func routed(s *situation)    { s.Job.Routing = "shop" }
func overdue(s *situation)   { s.Now = now.Add(24 * time.Hour) }

func kind(k run.Kind) edit { return func(s *situation) { s.Kind = k } }

func deleteMissing(says bool) edit { return func(s *situation) { s.Job.DeleteMissing = &says } }

func situationAfter(edits ...edit) *situation {
	s := upToDate()
	for _, edit := range edits {
		edit(s)
	}
	return s
}

func planAfter(edits ...edit) run.Plan {
	s := situationAfter(edits...)
	return Plan(s.Request, s.Facts)
}

func TestEachKindOfRun(t *testing.T) {
	for name, c := range map[string]struct {
		edits   []edit
		rows    run.Rows
		to      run.Destination
		rowless run.Action
		// bodies is ComparesBodies, moves is MovesCursor, and commits says whether the run records which it holds.
		bodies, moves, commits bool
	}{
		"an idle sync":          {nil, run.NoRows, run.Live, run.Ignore, false, false, true},
		"a sync after a commit": {[]edit{afterCommit}, run.TouchedRows, run.Live, run.Delete, false, false, true},
		"a sync with a cursor":  {[]edit{withCursor, afterCommit}, run.CursorRows, run.Live, run.Ignore, false, true, true},
		"a sync in doubt":       {[]edit{disturbed}, run.AllRows, run.Live, run.Delete, false, true, true},
		"a sync of a range":     {[]edit{withCursor, ranged}, run.GivenRows, run.Live, run.Delete, false, false, false},
		"a dry sync":            {[]edit{afterCommit, dry}, run.TouchedRows, run.Nowhere, run.Delete, false, false, true},
		"a backfill":            {[]edit{kind(run.Backfill)}, run.AllRows, run.Live, run.Delete, false, true, true},
		"a backfill of a range": {[]edit{kind(run.Backfill), ranged}, run.GivenRows, run.Live, run.Delete, false, false, false},
		"a check":               {[]edit{kind(run.Backfill), dry}, run.AllRows, run.Nowhere, run.Delete, false, false, false},
		"a rebuild":             {[]edit{kind(run.Rebuild), deleteMissing(false)}, run.AllRows, run.Generation, run.Delete, false, true, true},
		"a verify":              {[]edit{kind(run.Verify), dry, deleteMissing(false)}, run.AllRows, run.Nowhere, run.Count, true, false, false},
		"a repair":              {[]edit{kind(run.Verify)}, run.AllRows, run.Live, run.Delete, true, false, true},
		"a retry":               {[]edit{kind(run.Retry)}, run.RejectedRows, run.Live, run.Ignore, false, false, false},
	} {
		t.Run(name, func(t *testing.T) {
			s := situationAfter(c.edits...)
			plan := Plan(s.Request, s.Facts)
			require.Equal(t, c.rows, plan.Read.Rows)
			require.NotEmpty(t, plan.Read.Because)
			require.Equal(t, c.to, plan.Write.To)
			require.Equal(t, c.rowless, plan.Delete.Rowless)
			require.Equal(t, c.bodies, plan.Write.ComparesBodies)
			require.Equal(t, c.moves, Choose(s.Request, s.Facts).MovesCursor)
			require.Equal(t, c.commits, plan.Next.Version.FixesRows())
		})
	}
}

func TestWhyASyncComparesEverything(t *testing.T) {
	for because, edits := range map[string][]edit{
		"compare_all_every is always":     {func(s *situation) { s.Job.CompareAllEvery = "always" }},
		"left documents that have no row": {func(s *situation) { s.Record.Extras = 1 }},
		"no longer says delete_missing":   {func(s *situation) { s.Record.Keeps = true }},
		"no snapshot, and the job has no": {func(s *situation) { s.Version.Result, s.NoVersion = "", "no snapshot" }},
		"the index is empty":              {afterCommit, func(s *situation) { s.Index.Empty = true }},
		"the cursor is not set":           {func(s *situation) { s.Job.Cursor = &job.Cursor{Column: "day"} }},
		"which commits the index holds":   {func(s *situation) { s.Record.Position.BeforeRead = run.Version{} }},
		"while a pipeline drops rows":     {func(s *situation) { s.Record.Position.BeforeRead, s.Index.Piped = run.Version{}, true }},
		"the job or its query's columns":  {func(s *situation) { s.Record.JobDigest = "edited" }},
		"have changed since the last run": {withCursor, func(s *situation) { s.Job.Cursor = nil }},
		"columns have changed":            {withCursor, func(s *situation) { s.Job.Cursor.Column = "other" }},
		"the state in which it left":      {func(s *situation) { s.Record.Position.Checksum = run.Checksum{} }},
		"the index is not as the last":    {disturbed},
		"the dead letters are not as":     {func(s *situation) { s.Index.Intact = false }},
		"older than compare_all_every":    {overdue},
		"the last full comparison":        {func(s *situation) { s.Now = now.Add(-48 * time.Hour) }},
		"was cut short":                   {func(s *situation) { s.Record.Unrestored = true }},
		"more than 1,000 rejected rows":   {func(s *situation) { s.Rejected = make([]int32, 1001) }},
		"another job merges into the same": {func(s *situation) {
			s.Job.Lookups, s.Index.Sharing = []job.Lookup{{}}, &run.Sharing{Partners: []string{"a", "b"}}
		}},
	} {
		s := situationAfter(edits...)
		read := Choose(s.Request, s.Facts).Read
		require.Equal(t, run.AllRows, read.Rows, because)
		require.Contains(t, read.Because, because)
		require.Empty(t, read.Scope, because)
		require.False(t, TrustsPosition(s.Request, s.Facts), because)
		require.False(t, MayBeIdle(s.Request, s.Facts), because)
	}
	read := planAfter(func(s *situation) { s.Changes = run.Changes{Doubt: "rolled back"} }).Read
	require.Equal(t, run.Reading{Rows: run.AllRows, Because: "rolled back"}, read)
}

func TestWhenATickNeedsNoLock(t *testing.T) {
	for name, c := range map[string]struct {
		edits []edit
		idle  bool
	}{
		"nothing is new":               {nil, true},
		"with a cursor":                {[]edit{withCursor}, true},
		"page_by was edited":           {[]edit{func(s *situation) { s.Job.PageBy = "" }}, true},
		"it reports the same extras":   {[]edit{adopted, func(s *situation) { s.Record.Extras = 3 }}, true},
		"a commit":                     {[]edit{afterCommit}, false},
		"a commit during the last run": {[]edit{func(s *situation) { s.Record.Position.BeforeRead.Tables = map[string]string{"t": "0"} }}, false},
		"a longer lookback":            {[]edit{withCursor, func(s *situation) { s.Job.Cursor.Lookback = "5" }}, false},
		"a rejected row":               {[]edit{func(s *situation) { s.Rejected = []int32{7} }}, false},
		"an alias to add":              {[]edit{func(s *situation) { s.Setup = []string{"add aliases to x"} }}, false},
		"a field to measure":           {[]edit{func(s *situation) { s.LossesUnknown = true }}, false},
	} {
		s := situationAfter(c.edits...)
		require.Equal(t, c.idle, MayBeIdle(s.Request, s.Facts), name)
	}
}

func TestWhatARunMayDelete(t *testing.T) {
	unsearchable := func(s *situation) { s.Index.RangeFields = nil }
	for name, c := range map[string]struct {
		edits []edit
		want  run.Deleting
	}{
		"in its own index": {[]edit{disturbed}, run.Deleting{Missing: run.DeleteMissing, Rowless: run.Delete, TrustsCounts: true}},
		"in another":       {[]edit{disturbed, adopted}, run.Deleting{Missing: run.ReportMissing, Rowless: run.Count, TrustsCounts: true}},
		"if told to":       {[]edit{afterCommit, adopted, deleteMissing(true)}, run.Deleting{Missing: run.DeleteMissing, Rowless: run.Delete}},
		"if told not to":   {[]edit{disturbed, deleteMissing(false)}, run.Deleting{}},
		"in a range that the index cannot search": {[]edit{ranged, unsearchable}, run.Deleting{Missing: run.DeleteMissing, Rowless: run.Count}},
		"marked rows under a cursor": {
			[]edit{withCursor, afterCommit, func(s *situation) { s.Job.DeletedWhen = "gone" }},
			run.Deleting{Missing: run.DeleteMissing, Marked: true},
		},
		"when a cursor is in doubt": {
			[]edit{withCursor, disturbed},
			run.Deleting{Missing: run.DeleteMissing, Rowless: run.Delete, TrustsCounts: true, OutlastsRefusal: true},
		},
		"in a cursor's daily comparison": {
			[]edit{withCursor, overdue},
			run.Deleting{Missing: run.DeleteMissing, Rowless: run.Delete, TrustsCounts: true},
		},
		"copies in a disturbed index": {[]edit{routed, disturbed, deleteMissing(false)}, run.Deleting{Copies: run.Always}},
		"copies between ranges":       {[]edit{routed, afterCommit, deleteMissing(false)}, run.Deleting{Copies: run.AfterWrites}},
	} {
		require.Equal(t, c.want, planAfter(c.edits...).Delete, name)
	}
}

func TestTheGuard(t *testing.T) {
	some := run.Counts{Rows: 80, Unchanged: 80}
	for name, c := range map[string]struct {
		edits  []edit
		counts run.Counts
		extras run.Extras
		// sweeps and left are how many extras go, and how many stay.
		sweeps, left   int64
		refuses, fails bool
	}{
		"within the limit":       {nil, some, run.Extras{Count: 10}, 10, 0, false, false},
		"past it":                {nil, some, run.Extras{Count: 11}, 11, 0, true, true},
		"past it, but allowed":   {[]edit{func(s *situation) { s.AllowDeletes = 11 }}, some, run.Extras{Count: 11}, 11, 0, false, false},
		"dropped rows count too": {nil, run.Counts{Rows: 80, Outdated: 5}, run.Extras{Count: 6}, 6, 0, true, true},
		"an empty result":        {nil, run.Counts{}, run.Extras{Count: 1}, 1, 0, true, true},
		"an undecided job":       {[]edit{adopted}, some, run.Extras{Count: 50, Marked: 2}, 2, 48, false, false},
		"a cursor in doubt":      {[]edit{withCursor}, some, run.Extras{Count: 50, Marked: 2}, 2, 48, true, false},
		"too many marked rows":   {[]edit{withCursor}, some, run.Extras{Count: 50, Marked: 11}, 50, 0, true, true},
		"a rebuild":              {[]edit{kind(run.Rebuild)}, some, run.Extras{Count: 99}, 99, 0, false, false},
	} {
		plan := planAfter(append(c.edits, disturbed)...)
		c.extras.Limit = DeleteLimit(plan, c.counts, 100)
		verdict := Guard(plan, c.counts, c.extras)
		got := []any{verdict.Sweep.Count, verdict.Left, verdict.Refusal != "", verdict.Fails}
		require.Equal(t, []any{c.sweeps, c.left, c.refuses, c.fails}, got, name)
	}
}

func TestClonesAreAFlawOnlyWhereNoRunHidesThem(t *testing.T) {
	cloned := func(s *situation) { s.Clones = []string{"x_shrunken"} }
	require.Contains(t, planAfter(cloned).Warnings[0], "hidden now")
	require.Contains(t, planAfter(cloned, dry).Warnings[0], "the next run hides them")
	require.Len(t, planAfter(cloned, dry, kind(run.Verify)).Flaws, 1)
}
