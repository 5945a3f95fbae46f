package reconcile

import (
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"trino2es/internal/bucket"
	"trino2es/internal/index"
	"trino2es/internal/job"
	"trino2es/internal/run"
	"trino2es/internal/source"
	"trino2es/internal/sqltype"
	"trino2es/internal/target"
)

const (
	// maxPages keeps a survey's result, and the workflow's state, far below Temporal's 2 MiB.
	maxPages = 500
	// slicesPerPage is how finely a column is cut before the cuts are joined into pages.
	slicesPerPage = 8
)

// surveyor compares fingerprints, and packs what differs into pages.
type surveyor struct {
	source Source
	stored stored
	scope  run.Scope
	limits job.Limits
	// current selects the documents to compare with, and documents counts them. With none, every row is fetched.
	current   index.Query
	documents int64
}

// Survey finds the pages that differ, in the plan's scope or in a range that an earlier survey left for later.
func (e *Env) Survey(ctx context.Context, plan run.Plan, within *run.Range) (survey run.Survey, err error) {
	s, err := e.Open(plan)
	if err != nil {
		return survey, err
	}
	defer s.Close()
	if s.onlyOwed {
		keys, err := s.Cluster.DeadLetters(plan.Job).KeyHashes(ctx)
		return surveyKeys(keys), err
	}
	if _, err := e.OpenTables(ctx, plan.Job, s.Encoder); err != nil {
		return survey, err
	}
	v := surveyor{source: s.Source, stored: s.stored(plan), scope: plan.Scope, limits: plan.Job.Limits()}
	if !plan.Empty && !s.bodies {
		if err := v.stored.Refresh(ctx); err != nil {
			return survey, err
		}
		if v.current, v.documents, err = v.stored.current(ctx, plan.Scope.And(within)); err != nil {
			return survey, err
		}
	}
	// A commit usually touches few rows. Comparing them by hash takes one query, whereas comparing by range takes
	// several.
	j, hashFirst := plan.Job, plan.Job.PageBy == "" || (plan.Untouched != nil && within == nil)
	if hashFirst {
		survey, err = v.byHash(ctx)
	}
	if !hashFirst || (err == nil && j.PageBy != "" && survey.IsLarge()) {
		keyHasOneValue := j.LatestBy != "" || sqltype.Find(s.Encoder.Key(), j.PageBy) >= 0
		survey, err = v.byColumn(ctx, column(plan.Columns, j.PageBy), within, keyHasOneValue)
	}
	if err == nil && within == nil {
		err = admitSurveyed(ctx, s, plan, &survey)
	}
	if err == nil && survey.IsLarge() && s.writes {
		var x *target.Index
		if x, err = target.FindAgain(ctx, s.Cluster.Indices, plan.Target, plan.TargetUUID); err == nil {
			err = x.RefreshSeldom(ctx)
		}
	}
	if err == nil {
		s.metrics.Rows(plan.Job.Name, run.Counts{Unchanged: survey.Unchanged})
	}
	return survey, err
}

// byColumn makes pages of a column's ranges, or of buckets where ranges would be wrong.
func (v surveyor) byColumn(ctx context.Context, column sqltype.Column, within *run.Range, keyHasOneValue bool) (run.Survey, error) {
	obstacle := "the index cannot search it by range"
	if v.documents == 0 || v.stored.fields[column.Name] != "" {
		survey, err := v.byRange(ctx, column, within)
		if err != nil || keyHasOneValue || within != nil || len(survey.Pages) == 0 || len(survey.Pages)+survey.Skipped == 1 {
			return survey, err
		}
		// Duplicates can be seen only if all rows of a key are in one page.
		spans, err := v.source.KeySpansValues(ctx, v.scope, column)
		if err != nil || !spans {
			return survey, err
		}
		obstacle = "rows with the same key have different values of it"
	}
	survey, err := v.byHash(ctx)
	survey.Warnings = append(survey.Warnings, fmt.Sprintf("page_by %s was not used, as %s", column.Name, obstacle))
	return survey, err
}

// byHash makes pages of buckets.
func (v surveyor) byHash(ctx context.Context) (run.Survey, error) {
	if v.documents == 0 {
		rows, err := v.source.Count(ctx, v.scope)
		return run.Survey{Rows: rows, Pages: v.shares(nil, rows, false)}, err
	}
	c, err := compare(ctx, v.source, v.stored, comparing{scope: v.scope, span: bucket.Everything, stored: v.current, documents: v.documents})
	if err != nil {
		return run.Survey{}, err
	}
	survey := run.Survey{Rows: c.rows, Unchanged: c.rows, Pages: c.pack(v.limits.Scans)}
	survey.Skipped = v.limits.Scans(c.rows) - len(survey.Pages)
	for _, page := range survey.Pages {
		survey.Unchanged -= page.Rows
	}
	return survey, nil
}

// shares splits a range's rows by their key hashes.
func (v surveyor) shares(r *run.Range, rows int64, narrow bool) []run.Page {
	count := v.limits.Scans(rows)
	if r != nil && rows <= 2*v.limits.PageRows {
		count = min(count, 1) // ranges end between slices, so most are a little over
	}
	pages := make([]run.Page, count)
	for i := range pages {
		pages[i] = run.Page{Range: r, Buckets: bucket.Share(i, len(pages)), Rows: rows / int64(len(pages)), Narrow: narrow}
	}
	return pages
}

// summedRange is a range of page_by with the fingerprints of both sides.
type summedRange struct {
	run.Range
	rows, stored bucket.Fingerprint
}

// byRange makes pages of page_by's ranges.
func (v surveyor) byRange(ctx context.Context, column sqltype.Column, within *run.Range) (run.Survey, error) {
	ranges, err := v.cut(ctx, column, within, v.documents > 0)
	if err != nil {
		return run.Survey{}, err
	}
	if v.documents > 0 {
		group, ctx := errgroup.WithContext(ctx)
		group.SetLimit(4)
		for _, r := range ranges {
			group.Go(func() (err error) {
				r.stored, err = v.stored.Fingerprint(ctx, index.All(v.current, v.stored.filter(run.Scope{r.Range})))
				return err
			})
		}
		if err := group.Wait(); err != nil {
			return run.Survey{}, err
		}
	}

	var survey run.Survey
	room := maxPages
	for _, r := range ranges {
		survey.Rows += r.rows.Rows
		pages := v.shares(&r.Range, r.rows.Rows, r.stored.Rows > 0)
		matches := r.rows.Matches(r.stored)
		if room <= 0 && !matches {
			survey.Later, room = append(survey.Later, r.Range), maxPages
		}
		switch {
		case len(survey.Later) > 0:
			survey.Later[len(survey.Later)-1].To = r.To
		case matches:
			survey.Unchanged += r.rows.Rows
			survey.Skipped += len(pages)
		default:
			survey.Pages = append(survey.Pages, pages...)
		}
		if !matches {
			room -= len(pages)
		}
	}
	return survey, nil
}

// cut divides a column into ranges of about a page each, with that of NULL first.
func (v surveyor) cut(ctx context.Context, column sqltype.Column, within *run.Range, hashes bool) ([]*summedRange, error) {
	var ranges []*summedRange
	var open *summedRange
	pageRows := v.limits.PageRows
	err := v.source.Slices(ctx, v.scope.And(within), column, max(pageRows/slicesPerPage, 1), hashes, func(slice source.Slice) {
		if slice.First == nil {
			nulls := &summedRange{Range: run.Range{Column: column.Name, Nulls: run.OnlyNulls}, rows: slice.Fingerprint}
			ranges = slices.Insert(ranges, 0, nulls)
			return
		}
		if open == nil || open.rows.Rows >= pageRows || slice.Rows > pageRows {
			if open != nil {
				open.To = slice.First
			}
			// Beginning at the first row leaves out the documents that a moving window has passed.
			open = &summedRange{Range: run.Range{Column: column.Name, From: slice.First}}
			ranges = append(ranges, open)
		}
		open.rows.Add(slice.Fingerprint)
	})
	if within != nil && open != nil {
		open.To = within.To
	}
	return ranges, err
}

// surveyKeys makes one page of the rows with some key hashes, which are in order.
func surveyKeys(keys []int32) run.Survey {
	if len(keys) == 0 {
		return run.Survey{}
	}
	page := run.Page{Buckets: bucket.Set{Bits: bucket.MaxBits}, Rows: int64(len(keys))}
	for _, key := range keys {
		page.Buckets.Add(bucket.Of(key, bucket.MaxBits))
	}
	return run.Survey{Rows: page.Rows, Pages: []run.Page{page}}
}
