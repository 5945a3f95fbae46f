package reconcile

import (
	"context"
	"errors"
	"slices"

	"trino2es/internal/bucket"
	"trino2es/internal/fault"
	"trino2es/internal/index"
	"trino2es/internal/run"
	"trino2es/internal/sqltype"
	"trino2es/internal/target"
)

// scanKeys is how many keys one query sorts. It sorts more if max_scans allows too few queries.
const scanKeys = 5_000_000

// extraFinder finds the documents that no row calls for.
type extraFinder struct {
	walker
	plan run.Plan
	// scope is the plan's scope, or nil if the index cannot filter by it.
	scope run.Scope
	// covered selects the documents that max_deletes is a share of.
	covered index.Query
	// overtaken reports whether the source has had a commit since the run took its version.
	overtaken func(context.Context) bool
}

func (e *Env) newExtraFinder(s *Sides, plan run.Plan) extraFinder {
	f := extraFinder{plan: plan, scope: plan.Scope, walker: walker{
		source: s.Source, encoder: s.Encoder, stored: s.stored(plan), keysOnly: s.Encoder.AddressFollowsKey(),
		foreign: plan.RemovesMarked() && plan.Foreign > 0, routingIsKey: sqltype.Find(s.Encoder.Key(), plan.Job.Routing) >= 0,
	}}
	f.overtaken = func(ctx context.Context) bool {
		now, err := e.Servers.Explain(ctx, plan.Job)
		return err != nil || !now.Equal(*plan.Source)
	}
	if !plan.CanFilter(plan.Scope) {
		f.scope = nil // copies and the documents of marked rows may go from anywhere, and the rest are only counted
	}
	f.documents, f.covered = f.stored.inside(f.scope), f.stored.own
	switch {
	case plan.Untouched != nil:
		f.rows = plan.Scope
	case plan.FollowsCursor(): // a new row's document may be of any age
		f.rows, f.documents = plan.Scope, f.stored.own
	default: // a row may have moved out of a given range, so the whole query is asked
		f.covered = f.documents
	}
	return f
}

func (f extraFinder) count(ctx context.Context) (int64, error) {
	if err := f.stored.Refresh(ctx); err != nil {
		return 0, err
	}
	return f.stored.Count(ctx, f.covered)
}

// dooms reports whether the run deletes extras of some kind.
func (f extraFinder) dooms(kind extra) bool {
	return kind == rowCopy || f.plan.Sweeps() || (kind != rowless && f.plan.RemovesMarked())
}

// FindExtras counts the documents in the run's scope that no row calls for, and deletes nothing.
// counts are those of all the run's pages.
func (e *Env) FindExtras(ctx context.Context, plan run.Plan, counts run.Counts) (extras run.Extras, err error) {
	if plan.Target == "" {
		return extras, nil
	}
	s, err := e.Open(plan)
	if err != nil {
		return extras, err
	}
	defer s.Close()
	extras, err = e.newExtraFinder(s, plan).find(ctx, counts, s.writes)
	if d, ok := errors.AsType[doubt](err); ok {
		return run.Extras{Doubt: string(d)}, nil
	}
	if err != nil {
		return extras, err
	}
	if extras.Count > extras.Marked && !s.rebuilds {
		if err := requireStillExclusive(ctx, s, plan); err != nil {
			return extras, err
		}
	}
	switch {
	case s.rebuilds:
		extras.Limit = noLimit // nobody reads this index yet
		return extras, nil
	case plan.FindsNoRows(counts):
		extras.Limit = plan.AllowDeletes
	default:
		extras.Limit = plan.MayDelete(extras.Documents)
	}
	// The run will not get to Finish, and a cursor would take the next one past these documents.
	if verdict := plan.Guard(counts, extras); verdict.Fails && s.writes {
		err = noteLeft(ctx, s, plan, verdict.Needed)
	}
	return extras, err
}

// requireStillExclusive stops a run that deletes only by default, if it has adopted an index since it was planned.
func requireStillExclusive(ctx context.Context, s *Sides, plan run.Plan) error {
	if !plan.Split || !plan.DeletesMissing() || plan.Job.AsksToDeleteMissing() {
		return nil
	}
	home, err := target.FindAgain(ctx, s.Cluster.Indices, plan.Target, plan.TargetUUID)
	if err != nil {
		return err
	}
	exclusive, err := s.Keeper.IsExclusive(ctx, home)
	if err != nil || exclusive {
		return err
	}
	return fault.Permanentf("documents have no row, and the job has just adopted an index that may hold history, so nothing was deleted; " +
		"say delete_missing: true or false")
}

func (f extraFinder) find(ctx context.Context, counts run.Counts, writes bool) (extras run.Extras, err error) {
	extras.Documents, err = f.count(ctx)
	if err != nil || (extras.Documents == 0 && !f.foreign) {
		return extras, err
	}
	c, err := f.suspects(ctx, counts, extras.Documents, writes)
	if err == nil && f.plan.Untouched != nil {
		err = f.checkUntouched(ctx, c)
	}
	if err != nil {
		return extras, err
	}
	extras.Buckets.Bits = c.bits
	for _, page := range f.looks(c) {
		err := f.each(ctx, page.Buckets, func(doc index.Stamped, kind extra) error {
			f.tally(&extras, doc, kind)
			return nil
		})
		if err != nil {
			return extras, err
		}
	}
	return extras, nil
}

func (f extraFinder) tally(extras *run.Extras, doc index.Stamped, kind extra) {
	switch {
	case kind == rowCopy:
		extras.Copies++
	case kind == marked:
		extras.Count++
		extras.Marked++
	case kind == markedForeign:
		extras.Count++
		extras.Marked++
		extras.Foreign++
		extras.Documents++
	case f.plan.LooksForExtras():
		extras.Count++
	default:
		return
	}
	if len(extras.Samples) < run.MaxSamples {
		extras.Samples = append(extras.Samples, doc.ID)
	}
	if f.dooms(kind) {
		extras.Buckets.Add(bucket.Of(doc.Key, extras.Buckets.Bits))
	}
	if f.dooms(kind) && kind != markedForeign {
		extras.Doomed.Add(bucket.One(doc.Hash))
	}
}

// suspects returns the buckets that may hold an extra. Each difference has its count of documents in its rows
// field, which pack goes by.
func (f extraFinder) suspects(ctx context.Context, counts run.Counts, documents int64, writes bool) (c comparison, err error) {
	plan, j, inScope := f.plan, f.plan.Job, documents
	if c.bits = bucket.BitsFor(documents); len(f.rows) > 0 {
		if inScope, err = f.stored.Count(ctx, f.stored.inside(f.scope)); err != nil {
			return c, err
		}
	}
	// Each row that was accounted for has a document of its own, so equal counts leave room for no
	// other. That fails only if a row moved between ranges during the run, and was counted twice.
	allPresent := writes || counts.Written+counts.Unclaimed == 0
	mayHaveMoved := j.PageBy != "" && counts.Written > 0 && (plan.RowsMove() || !f.encoder.IDs.FollowKey())
	// The next run would find what such a move left behind, unless it follows commits. So a commit during this run
	// counts as a possible move, except where the touched rows were few enough to be paged by hash.
	if byRange := j.PageBy != "" && (plan.Untouched == nil || counts.Rows > run.LargeRows); byRange && plan.Source != nil && !plan.Empty && counts.Written > 0 {
		mayHaveMoved = mayHaveMoved || f.overtaken(ctx)
	}
	noRoom := inScope == 0 || (allPresent && !mayHaveMoved && inScope == counts.Written+counts.Unchanged-counts.Superseded)
	if !noRoom && (plan.LooksForExtras() || plan.MayHaveCopies(counts)) {
		c, err = compare(ctx, f.source, f.stored, comparing{scope: f.scope, span: bucket.Everything, stored: f.stored.inside(f.scope), documents: documents, exact: true})
		for i, d := range c.differences {
			c.differences[i].rows = d.documents
		}
	}
	// Under a cursor, a row that deleted_when marks also deletes the older rows of its key. The counts include those
	// rows, so equal counts prove nothing. Nor do they of foreign documents.
	markedAreFound := j.Cursor == nil && !f.foreign && (plan.Sweeps() || (noRoom && plan.Untouched == nil))
	if err != nil || !plan.RemovesMarked() || markedAreFound {
		return c, err
	}
	buckets, err := f.source.Deleted(ctx, plan.Scope, c.bits)
	for _, b := range buckets {
		c.differences = append(c.differences, difference{bucket: b, rows: documents>>c.bits + 1})
	}
	c.differences = slices.DeleteFunc(c.differences, func(d difference) bool { return d.rows == 0 })
	slices.SortFunc(c.differences, func(a, b difference) int { return a.bucket - b.bucket })
	c.differences = slices.CompactFunc(c.differences, func(a, b difference) bool { return a.bucket == b.bucket })
	return c, err
}

// looks shares the suspect buckets out among queries.
func (f extraFinder) looks(c comparison) []run.Page {
	limits := f.plan.Job.Limits()
	limits.PageRows = scanKeys
	return c.pack(limits.Scans)
}

// checkUntouched returns a doubt if a key in the touched ranges has a document outside them, and so may have a row
// there too. If the run wrote such a key, the count of documents outside the ranges has changed.
func (f extraFinder) checkUntouched(ctx context.Context, suspects comparison) error {
	elsewhere := doubt("a key in the ranges that the new commits touched has a document in another range of " + f.plan.Job.PageBy)
	f.documents, f.foreign = f.stored.outside(f.scope), false
	documents, err := f.stored.Count(ctx, f.documents)
	if err == nil && documents != f.plan.Untouched.Documents {
		return elsewhere
	}
	if err != nil || !f.plan.RemovesMarked() || f.plan.Sweeps() {
		return err
	}
	for _, page := range f.looks(suspects) {
		err = f.each(ctx, page.Buckets, func(_ index.Stamped, kind extra) error {
			if kind == marked {
				return elsewhere
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}
