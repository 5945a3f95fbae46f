package reconcile

import (
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"trino2es/internal/bucket"
	"trino2es/internal/index"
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

// Survey finds the pages that differ, in the plan's scope or in a range that an earlier survey left for later.
func (e *Env) Survey(ctx context.Context, plan run.Plan, within *run.Range) (run.Survey, error) {
	s, err := e.open(ctx, plan)
	if err != nil {
		return run.Survey{}, err
	}
	defer s.close()
	survey, err := s.survey(ctx, within)
	if err != nil || plan.DryRun {
		return survey, err
	}
	if survey.IsLarge() {
		if err := s.refreshSeldom(ctx); err != nil {
			return survey, err
		}
	}
	e.Metrics.Rows(s.job.Name, run.Counts{Unchanged: survey.Unchanged})
	return survey, nil
}

func (s *session) survey(ctx context.Context, within *run.Range) (run.Survey, error) {
	if s.plan.Kind == run.Retry {
		return s.surveyLetters(ctx)
	}
	if _, err := s.openTables(ctx); err != nil {
		return run.Survey{}, err
	}
	if !s.plan.Empty {
		if err := s.index.Refresh(ctx, s.plan.Target); err != nil {
			return run.Survey{}, err
		}
	}
	stored, documents, err := s.current(ctx, s.plan.Scope.And(within))
	if err != nil {
		return run.Survey{}, err
	}
	if s.job.PageBy == "" {
		return s.surveyHashes(ctx, stored, documents)
	}

	column := s.column(s.job.PageBy)
	obstacle := "the index cannot search it by range"
	if documents == 0 || s.plan.Fields[column.Name] != "" {
		survey, err := s.surveyRanges(ctx, column, within, stored, documents)
		if err != nil || within != nil || len(survey.Pages) == 0 || len(survey.Pages)+survey.Skipped == 1 {
			return survey, err
		}
		if safe, err := s.keysStayInRange(ctx, column, &survey); safe || err != nil {
			return survey, err
		}
		obstacle = "rows with the same key have different values of it"
	}
	survey, err := s.surveyHashes(ctx, stored, documents)
	survey.Warnings = append(survey.Warnings, fmt.Sprintf("page_by %s was not used, as %s", column.Name, obstacle))
	return survey, err
}

// keysStayInRange reports whether all rows of a key are in one page, where duplicates can be seen.
func (s *session) keysStayInRange(ctx context.Context, column sqltype.Column, survey *run.Survey) (bool, error) {
	if sqltype.Find(s.encoder.Key(), column.Name) >= 0 {
		return true, nil
	}
	spans, err := s.relation.KeySpansValues(ctx, s.plan.Scope, column)
	if source.IsOutOfMemory(err) {
		survey.Warnings = append(survey.Warnings, fmt.Sprintf("Trino lacks the memory to look for keys with several values of %s; such duplicates go unnoticed", column.Name))
		return true, nil
	}
	return !spans, err
}

// surveyHashes makes pages of buckets.
func (s *session) surveyHashes(ctx context.Context, stored index.Query, documents int64) (run.Survey, error) {
	if documents == 0 {
		rows, err := s.relation.Count(ctx, s.plan.Scope)
		return run.Survey{Rows: rows, Pages: s.shares(nil, rows, false)}, err
	}
	c, err := s.compare(ctx, comparing{scope: s.plan.Scope, span: bucket.Everything, stored: stored, documents: documents})
	if err != nil {
		return run.Survey{}, err
	}
	survey := run.Survey{Rows: c.rows, Unchanged: c.rows, Pages: c.pack(s.limits.Scans)}
	survey.Skipped = s.limits.Scans(c.rows) - len(survey.Pages)
	for _, page := range survey.Pages {
		survey.Unchanged -= page.Rows
	}
	return survey, nil
}

// shares splits a range's rows by their key hashes.
func (s *session) shares(r *run.Range, rows int64, narrow bool) []run.Page {
	count := s.limits.Scans(rows)
	if r != nil && rows <= 2*s.limits.PageRows {
		count = min(count, 1) // ranges end between slices, so most are a little over
	}
	pages := make([]run.Page, count)
	for i := range pages {
		pages[i] = run.Page{Range: r, Buckets: bucket.Share(i, len(pages)), Rows: rows / int64(len(pages)), Narrow: narrow}
	}
	return pages
}

// stretch is a range of page_by with the fingerprints of both sides.
type stretch struct {
	run.Range
	rows, stored bucket.Fingerprint
}

// surveyRanges makes pages of page_by's ranges.
func (s *session) surveyRanges(ctx context.Context, column sqltype.Column, within *run.Range, stored index.Query, documents int64) (run.Survey, error) {
	stretches, err := s.cut(ctx, column, within, documents > 0)
	if err != nil {
		return run.Survey{}, err
	}
	if documents > 0 {
		group, ctx := errgroup.WithContext(ctx)
		group.SetLimit(4)
		for _, st := range stretches {
			group.Go(func() (err error) {
				st.stored, err = s.index.Fingerprint(ctx, s.plan.Target, index.All(stored, s.filter(run.Scope{st.Range})))
				return err
			})
		}
		if err := group.Wait(); err != nil {
			return run.Survey{}, err
		}
	}

	var survey run.Survey
	room := maxPages
	for _, st := range stretches {
		survey.Rows += st.rows.Rows
		pages := s.shares(&st.Range, st.rows.Rows, st.stored.Rows > 0)
		matches := st.rows.Matches(st.stored)
		if room <= 0 && !matches {
			survey.Later, room = append(survey.Later, st.Range), maxPages
		}
		switch {
		case len(survey.Later) > 0:
			survey.Later[len(survey.Later)-1].To = st.To
		case matches:
			survey.Unchanged += st.rows.Rows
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
func (s *session) cut(ctx context.Context, column sqltype.Column, within *run.Range, hashes bool) ([]*stretch, error) {
	var stretches []*stretch
	var open *stretch
	pageRows := s.limits.PageRows
	err := s.relation.Slices(ctx, s.plan.Scope.And(within), column, max(pageRows/slicesPerPage, 1), hashes, func(slice source.Slice) {
		if slice.First == nil {
			nulls := &stretch{Range: run.Range{Column: column.Name, Nulls: run.OnlyNulls}, rows: slice.Fingerprint}
			stretches = slices.Insert(stretches, 0, nulls)
			return
		}
		if open == nil || open.rows.Rows >= pageRows || slice.Rows > pageRows {
			if open != nil {
				open.To = slice.First
			}
			// Beginning at the first row leaves out the documents that a moving window has passed.
			open = &stretch{Range: run.Range{Column: column.Name, From: slice.First}}
			stretches = append(stretches, open)
		}
		open.rows.Add(slice.Fingerprint)
	})
	if within != nil && open != nil {
		open.To = within.To
	}
	return stretches, err
}

// surveyLetters makes one page of the rows that have dead letters.
func (s *session) surveyLetters(ctx context.Context) (run.Survey, error) {
	if !s.plan.HasLetters {
		return run.Survey{}, nil
	}
	keys, err := s.letters.KeyHashes(ctx)
	page := run.Page{Buckets: bucket.Set{Bits: bucket.MaxBits}, Rows: int64(len(keys))}
	for _, key := range keys {
		page.Buckets.Add(bucket.Of(key, bucket.MaxBits))
	}
	return run.Survey{Rows: page.Rows, Pages: []run.Page{page}}, err
}
