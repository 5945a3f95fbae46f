// Package decide turns a request and the observed facts into a plan. It touches no server and reads no clock.
package decide

import (
	"cmp"
	"time"

	"trino2es/internal/job"
	"trino2es/internal/run"
)

// Strategy is how a request is carried out.
type Strategy struct {
	Read           run.Reading
	To             run.Destination
	ComparesBodies bool
	MovesCursor    bool
}

// Choose is the one place that tells runs apart: from what was asked for and what was observed, it picks which rows a
// run reads and why, how it compares them, and where it writes.
func Choose(request run.Request, facts Facts) Strategy {
	strategy := Strategy{To: run.Live}
	everything := func(because string) run.Reading { return run.Reading{Rows: run.AllRows, Because: because} }
	changed := func(rows run.Rows) run.Reading {
		changes := facts.Changes
		return run.Reading{Rows: rows, Because: changes.Because, Scope: changes.Scope, Unread: facts.Unread, Kept: facts.Kept}
	}
	doubt := cmp.Or(doubtOfPosition(request, facts), facts.Changes.Doubt, doubtOfGain(request.Job, facts))

	switch {
	case request.Kind == run.Retry && mayLeaveOldIDs(request, facts):
		strategy.Read = everything("a rejected row may have a document under an earlier id")
		strategy.Read.FellBack = facts.hasCursor(request.Job)
	case request.Kind == run.Retry:
		strategy.Read = run.Reading{Rows: run.RejectedRows, Because: "a retry reads only the rejected rows", Scope: facts.GivenRange}
	case request.IsRanged():
		because := "the run was given a range of " + request.Job.PageBy
		strategy.Read = run.Reading{Rows: run.GivenRows, Because: because, Scope: facts.GivenRange}
	case request.Kind != run.Sync:
		strategy.Read = everything("a " + string(request.Kind) + " takes no shortcut")
	case doubt != "":
		strategy.Read = everything(doubt)
		strategy.Read.FellBack = facts.hasCursor(request.Job)
	case facts.Changes.None:
		strategy.Read = changed(run.NoRows)
		strategy.Read.Unmet = facts.StillUnmet(request.Job)
	case request.Job.Cursor != nil:
		strategy.Read = changed(run.CursorRows)
	default:
		strategy.Read = changed(run.TouchedRows)
		strategy.Read.SkipsEstimates = facts.NeedsNoEstimates
	}

	switch {
	case request.DryRun:
		strategy.To = run.Nowhere
	case request.Kind == run.Rebuild:
		strategy.To = run.Generation
	}
	strategy.ComparesBodies = request.Kind == run.Verify

	readsToTheEnd := strategy.Read.Rows == run.AllRows || strategy.Read.Rows == run.CursorRows
	strategy.MovesCursor = readsToTheEnd && strategy.To != run.Nowhere && !strategy.ComparesBodies
	return strategy
}

// mayLeaveOldIDs reports whether a retry of only the rejected rows could give one a second document that should not stay.
// The first is then an extra, which such a retry does not look for.
func mayLeaveOldIDs(request run.Request, facts Facts) bool {
	return facts.IDsMayChange && len(facts.Rejected) > 0 && !request.KeepsMissing() && !request.IsRanged()
}

// Plan returns all that a run means to do. A real run, a dry run, an idle tick, check and explain all go by it.
func Plan(request run.Request, facts Facts) run.Plan {
	strategy := Choose(request, facts)
	plan := run.Plan{
		Version: run.PlanVersion,
		Request: request,
		Began:   facts.Now,
		Columns: facts.Columns,
		Index:   facts.Index,
		Setup:   facts.Setup,
		Read:    strategy.Read,
		Next:    nextPosition(request, facts, strategy),
		Rebuild: facts.Rebuild,
	}
	plan.Write = run.Writing{
		To:             strategy.To,
		ComparesBodies: strategy.ComparesBodies,
		TracksEffect:   strategy.To != run.Nowhere && NeedsChecksum(request, facts),
		Encoding:       facts.Encoding,
	}
	plan.Delete = deleting(plan, facts)
	plan.Index.Aged = aged(plan, facts)
	plan.Warnings, plan.Flaws = remarks(plan, facts)
	plan.FitPages()
	return plan
}

// nextAsOf returns when a run began, if the rows that it reads are all that may have changed before then. A cursor shows
// neither a deleted row nor one that arrives behind it, and idle runs after it learn nothing more of those.
func nextAsOf(rows run.Rows, facts Facts) time.Time {
	cursor := facts.Record.Position.Cursor
	wasExact := cursor == nil || cursor.ComparedAll
	if rows == run.AllRows || rows == run.TouchedRows || (rows == run.NoRows && wasExact) {
		return facts.Now
	}
	return time.Time{}
}

func nextPosition(request run.Request, facts Facts, strategy Strategy) run.NextPosition {
	next := facts.Next
	next.Version = facts.Version
	next.AsOf = nextAsOf(strategy.Read.Rows, facts)
	if !followsCommits(request) {
		next.Version.Result = ""
	}
	if strategy.Read.Rows == run.NoRows {
		next.Cursor = facts.Record.Position.CursorValue()
	}
	return next
}

// The functions below tell package observe which of the costlier facts a plan will depend on.

// NeedsVersion reports whether the query's version matters to a run.
func NeedsVersion(request run.Request) bool {
	return followsCommits(request) || (request.Job.Cursor != nil && !alwaysComparesAll(request.Job))
}

// NeedsChecksum reports whether a run must sum up the index's documents, and not only count them.
func NeedsChecksum(request run.Request, facts Facts) bool {
	j := request.Job
	hasPosition := j.Cursor != nil || (followsCommits(request) && facts.Version.FixesRows())
	rowsMove := j.Routing != "" || facts.Index.Split
	return hasPosition || rowsMove || facts.Record.HasChecksums
}

// TrustsPosition reports whether a run can go on from the job's position, if the source can say what has changed.
func TrustsPosition(request run.Request, facts Facts) bool {
	return request.Kind == run.Sync && !request.IsRanged() && doubtOfPosition(request, facts) == ""
}

// MayBeIdle reports whether a sync has no row to read and nothing to store, unless a lookup's entry has changed: the
// job, its query's version and the index are all as the last run left them, and no full comparison is due.
func MayBeIdle(request run.Request, facts Facts) bool {
	hasChores := len(facts.Setup) > 0 || facts.LossesUnknown
	return !hasChores && facts.isUpToDate(request.Job) && TrustsPosition(request, facts)
}

// followsCommits reports whether a run goes on from the commits that the index holds, or leaves all of them in it.
func followsCommits(request run.Request) bool {
	isPartial := request.IsRanged() || request.Kind == run.Retry
	isOnlyAReport := request.DryRun && request.Kind != run.Sync
	return !isPartial && !isOnlyAReport && !alwaysComparesAll(request.Job)
}

func alwaysComparesAll(j job.Job) bool {
	interval, _ := j.ShortcutsLast() // the job is valid
	return interval == 0
}
