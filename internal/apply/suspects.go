package apply

import (
	"context"
	"errors"
	"slices"

	"trino2es/internal/bucket"
	"trino2es/internal/decide"
	"trino2es/internal/index"
	"trino2es/internal/run"
)

// suspects returns the buckets that may hold an extra. Each difference has its count of documents in its rows field,
// which pack goes by. documents counts those that the run covers.
func (f extraFinder) suspects(ctx context.Context, counts run.Counts, documents int64) (c comparison, err error) {
	plan := f.plan
	c.bits = bucket.BitsFor(documents)
	accountedFor, err := f.countsAgree(ctx, counts, documents)
	if err != nil {
		return c, err
	}
	mindsExtras := plan.Delete.Rowless != run.Ignore || decide.MayHaveCopies(plan, counts)
	if mindsExtras && !accountedFor {
		all := comparing{scope: f.scope, span: bucket.Everything, stored: f.stored.Inside(f.scope), documents: documents, exact: true}
		if c, err = compareBuckets(ctx, f.source, f.stored, all); err != nil {
			return c, err
		}
		for i, d := range c.differences {
			c.differences[i].rows = d.documents
		}
	}

	// Under a cursor, a row that deleted_when marks also deletes the older rows of its key. The counts include those
	// rows, so equal counts prove nothing. Nor do they of foreign documents.
	countsShowMarked := plan.Job.Cursor == nil && !f.foreign
	allAreCovered := plan.Delete.Rowless == run.Delete || (accountedFor && plan.Read.Rows != run.TouchedRows)
	if !plan.Delete.Marked || (countsShowMarked && allAreCovered) {
		return c, nil
	}
	buckets, err := f.source.Deleted(ctx, plan.Read.Scope, c.bits)
	for _, b := range buckets {
		c.differences = append(c.differences, difference{bucket: b, rows: documents>>c.bits + 1})
	}
	c.differences = slices.DeleteFunc(c.differences, func(d difference) bool { return d.rows == 0 })
	slices.SortFunc(c.differences, func(a, b difference) int { return a.bucket - b.bucket })
	c.differences = slices.CompactFunc(c.differences, func(a, b difference) bool { return a.bucket == b.bucket })
	return c, err
}

// countsAgree reports whether the rows that the run accounted for leave no room for another document in its scope.
func (f extraFinder) countsAgree(ctx context.Context, counts run.Counts, documents int64) (_ bool, err error) {
	if len(f.rows) > 0 {
		if documents, err = f.stored.Count(ctx, f.stored.Inside(f.scope)); err != nil {
			return false, err
		}
	}
	if documents == 0 {
		return true, nil
	}
	eachRowHasADocument := f.plan.Writes() || counts.Written+counts.Unclaimed == 0
	areEqual := documents == counts.Found()
	return eachRowHasADocument && areEqual && !f.mayHaveCountedTwice(ctx, counts), nil
}

// mayHaveCountedTwice reports whether a row may have moved between two ranges of page_by during the run.
func (f extraFinder) mayHaveCountedTwice(ctx context.Context, counts run.Counts) bool {
	plan := f.plan
	if !plan.RowsCrossPages() || counts.Written == 0 {
		return false
	}
	if plan.RowsMove() || !f.encoder.IDs.FollowKey() {
		return true
	}
	// The run's last fingerprint shows what such a move left behind, and to ask for a version would list every file again.
	if plan.Next.Version.MayRecur {
		return false
	}
	// The next run would find what such a move left behind, unless it follows commits. So a commit during this run
	// counts as a possible move.
	return plan.Next.Version.FixesRows() && !plan.Index.Empty && f.isOvertaken(ctx)
}

// eachIn visits the extras in the suspect buckets, which it shares out among queries.
func (f extraFinder) eachIn(ctx context.Context, suspects comparison, visit func(index.Stamped, extra) error) error {
	limits := f.plan.Job.Limits()
	limits.PageRows = scanKeys
	for _, page := range suspects.pack(limits.Scans) {
		if err := f.each(ctx, page.Buckets, visit); err != nil {
			return err
		}
	}
	return nil
}

// errKeyElsewhere means that the scope which commits led to was not enough to compare.
var errKeyElsewhere = errors.New("a key in the touched ranges has a document outside them")

// checkUntouched fails if a key in the run's scope has a document outside it, and so may have a row there too.
// If the run wrote such a key, the count of documents outside the scope has changed.
func (f extraFinder) checkUntouched(ctx context.Context, suspects comparison) error {
	f.documents = f.stored.Outside(f.scope)
	f.foreign = false
	documents, err := f.stored.Count(ctx, f.documents)
	switch {
	case err != nil:
		return err
	case documents != f.plan.Read.Unread:
		return errKeyElsewhere
	case !f.plan.Delete.Marked || f.plan.Delete.Rowless == run.Delete:
		return nil
	}
	return f.eachIn(ctx, suspects, func(_ index.Stamped, kind extra) error {
		if kind == marked {
			return errKeyElsewhere
		}
		return nil
	})
}
