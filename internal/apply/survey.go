package apply

import (
	"context"
	"slices"

	"trino2es/internal/bucket"
	"trino2es/internal/connect"
	"trino2es/internal/index"
	"trino2es/internal/job"
	"trino2es/internal/run"
	"trino2es/internal/source"
	"trino2es/internal/sqltype"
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
	// window, if set, is a column along which the query may have moved on from documents that the index keeps.
	window *sqltype.Column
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
		survey.ByHash = !slices.ContainsFunc(survey.Pages, func(page run.Page) bool { return page.Range != nil })
		warnings, err := includeSurveyed(ctx, conn, plan, survey)
		if err != nil {
			return run.Survey{}, err
		}
		survey.Warnings = append(survey.Warnings, warnings...)
	}
	if survey.IsLarge() && plan.Writes() {
		if err := speedUpLoad(ctx, conn, plan, survey); err != nil {
			return run.Survey{}, err
		}
	}
	conn.Metrics.Rows(plan.Job.Name, run.Counts{Unchanged: survey.Unchanged})
	survey.AtVersion = conn.StaysAtVersion(ctx, plan)
	return survey, nil
}

func speedUpLoad(ctx context.Context, conn *connect.Conn, plan run.Plan, survey run.Survey) error {
	home, err := conn.Home(ctx, plan.Index)
	if err != nil {
		return err
	}
	if err := home.RefreshSeldom(ctx); err != nil {
		return err
	}
	idsFollowKeyHash := !conn.Encoder.IDs.AreCustom() && source.HashesLikeIDs(conn.Encoder.Key())
	hasHugePages := survey.ByHash && plan.Job.LeavesPaging()
	if !plan.Index.Empty || !hasHugePages || !idsFollowKeyHash {
		return nil
	}
	return home.SkipIDFilter(ctx)
}

func findPages(ctx context.Context, conn *connect.Conn, plan run.Plan, within *run.Range) (_ run.Survey, err error) {
	j := plan.Job
	if _, err := conn.OpenLookups(ctx); err != nil {
		return run.Survey{}, err
	}
	v := surveyor{source: conn.Source, index: plan.Index, stored: conn.Stored(plan.Index), scope: plan.Read.Scope, limits: j.Limits()}
	// To sum a few rows costs Trino as much as to fetch them.
	keys, listed := plan.Read.Scope.ListedKeys(conn.Encoder.Key())
	if listed && keys <= narrowRows {
		return run.Survey{Rows: keys, Pages: v.shares(nil, keys, false)}, nil
	}
	sumsMayHideCopies := plan.Index.Aged.MayDouble && plan.Read.Rows == run.AllRows
	if !plan.Index.Empty && !plan.Write.ComparesBodies && !sumsMayHideCopies {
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
	column := conn.Column(j.PageBy)
	if within != nil {
		return v.byRange(ctx, column, within)
	}
	if plan.KeepsMissing() && plan.Index.RangeFields[column.Name] != "" {
		v.window = &column
	}
	return v.byColumn(ctx, column, keyHasOneValue(j, conn.Encoder.Key()))
}

// keyHasOneValue reports whether the job rules out that rows with the same key have different values of page_by.
func keyHasOneValue(j job.Job, key []sqltype.Column) bool {
	return j.LatestBy != "" || sqltype.Find(key, j.PageBy) >= 0
}

// byHash makes pages of buckets.
func (v surveyor) byHash(ctx context.Context) (run.Survey, error) {
	if v.documents == 0 {
		rows, err := v.source.Count(ctx, v.scope)
		return run.Survey{Rows: rows, Pages: v.shares(nil, rows, false)}, err
	}
	c, err := v.compare(ctx)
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

// compare leaves out the documents that a moving window has passed, which would make every bucket differ.
func (v surveyor) compare(ctx context.Context) (comparison, error) {
	c := comparing{scope: v.scope, span: bucket.Everything, stored: v.current, documents: v.documents}
	if v.window == nil {
		return compareBuckets(ctx, v.source, v.stored, c)
	}
	bits := bucket.BitsFor(c.documents)
	rows, lowest, err := v.source.BucketsFrom(ctx, v.scope, *v.window, bits)
	if err != nil {
		return comparison{}, err
	}
	c.stored = index.All(c.stored, v.stored.Filter(run.Scope{{Column: v.window.Name, From: lowest, Nulls: run.AndNulls}}))
	if c.documents, err = v.stored.Count(ctx, c.stored); err != nil {
		return comparison{}, err
	}
	return c.with(ctx, rows, bits, v.stored)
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
