package apply

import (
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"trino2es/internal/bucket"
	"trino2es/internal/connect"
	"trino2es/internal/index"
	"trino2es/internal/job"
	"trino2es/internal/run"
	"trino2es/internal/source"
	"trino2es/internal/sqltype"
)

const (
	// maxPages keeps a survey's result, and the workflow's state, far below Temporal's 2 MiB.
	maxPages = 500
	// slicesPerPage is how finely a column is cut before the cuts are joined into pages.
	slicesPerPage = 8
)

// surveyor compares fingerprints, and packs what differs into pages.
type surveyor struct {
	source connect.Source
	index  run.Index
	stored connect.Stored
	scope  run.Scope
	limits job.Limits
	// current selects the documents to compare with, and documents counts them. With none, every row is fetched.
	current   index.Query
	documents int64
}

// Survey finds the pages that differ, in the plan's scope or in a range that an earlier survey left for later.
func Survey(ctx context.Context, env *connect.Env, plan run.Plan, within *run.Range) (run.Survey, error) {
	conn, err := env.Open(plan)
	if err != nil {
		return run.Survey{}, err
	}
	defer conn.Close()
	if plan.Read.Rows == run.RejectedRows {
		keys, err := conn.DeadLetters().KeyHashes(ctx)
		return surveyKeys(keys), err
	}
	survey, err := findPages(ctx, conn, plan, within)
	if err != nil {
		return run.Survey{}, err
	}
	if within == nil {
		warnings, err := includeSurveyed(ctx, conn, plan, survey)
		if err != nil {
			return run.Survey{}, err
		}
		survey.Warnings = append(survey.Warnings, warnings...)
	}
	if survey.IsLarge() && plan.Writes() {
		home, err := conn.Home(ctx, plan.Index)
		if err != nil {
			return run.Survey{}, err
		}
		if err := home.RefreshSeldom(ctx); err != nil {
			return run.Survey{}, err
		}
	}
	conn.Metrics.Rows(plan.Job.Name, run.Counts{Unchanged: survey.Unchanged})
	return survey, nil
}

func findPages(ctx context.Context, conn *connect.Conn, plan run.Plan, within *run.Range) (_ run.Survey, err error) {
	j := plan.Job
	if _, err := conn.OpenLookups(ctx); err != nil {
		return run.Survey{}, err
	}
	v := surveyor{source: conn.Source, index: plan.Index, stored: conn.Stored(plan.Index), scope: plan.Read.Scope, limits: j.Limits()}
	// To sum a few rows costs Trino as much as to fetch them.
	if keys, listed := plan.Read.Scope.ListedKeys(conn.Encoder.Key()); listed && keys <= narrowRows {
		return run.Survey{Rows: keys, Pages: v.shares(nil, keys, false)}, nil
	}
	if !plan.Index.Empty && !plan.Write.ComparesBodies {
		if err := v.stored.Refresh(ctx); err != nil {
			return run.Survey{}, err
		}
		if v.current, v.documents, err = v.stored.Current(ctx, v.scope.And(within)); err != nil {
			return run.Survey{}, err
		}
	}
	if j.PageBy == "" {
		return v.byHash(ctx)
	}
	// A commit usually touches few rows. Comparing them by hash takes one query, and by range several.
	if plan.Read.Rows == run.TouchedRows && within == nil {
		survey, err := v.byHash(ctx)
		if err != nil || !survey.IsLarge() {
			return survey, err
		}
	}
	keyHasOneValue := j.LatestBy != "" || sqltype.Find(conn.Encoder.Key(), j.PageBy) >= 0
	return v.byColumn(ctx, conn.Column(j.PageBy), within, keyHasOneValue)
}

// byColumn makes pages of a column's ranges, or of buckets where ranges would be wrong.
func (v surveyor) byColumn(ctx context.Context, column sqltype.Column, within *run.Range, keyHasOneValue bool) (run.Survey, error) {
	obstacle := "the index cannot search it by range"
	if v.documents == 0 || v.index.RangeFields[column.Name] != "" {
		survey, err := v.byRange(ctx, column, within)
		isOneRange := len(survey.Pages)+survey.Skipped == 1
		maySplitKey := !keyHasOneValue && within == nil && len(survey.Pages) > 0 && !isOneRange
		if err != nil || !maySplitKey {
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
	c, err := compareBuckets(ctx, v.source, v.stored, comparing{
		scope:     v.scope,
		span:      bucket.Everything,
		stored:    v.current,
		documents: v.documents,
	})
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
				r.stored, err = v.stored.Fingerprint(ctx, index.All(v.current, v.stored.Filter(run.Scope{r.Range})))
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
			survey.Later = append(survey.Later, r.Range)
			room = maxPages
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
