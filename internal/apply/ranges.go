package apply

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

// byColumn makes pages of a column's ranges where that is right and saves reading, and otherwise of buckets.
// It begins with buckets, as one query gives those, and ranges take several.
func (v surveyor) byColumn(ctx context.Context, column sqltype.Column, keyHasOneValue bool) (run.Survey, error) {
	hashed, err := v.byHash(ctx)
	if err != nil || !v.limits.WorthRanges(hashed.Rows-hashed.Unchanged, v.documents == 0) {
		return hashed, err
	}
	without := func(obstacle string) run.Survey {
		hashed.Warnings = append(hashed.Warnings, fmt.Sprintf("page_by %s was not used, as %s", column.Name, obstacle))
		return hashed
	}
	if v.documents > 0 && v.index.RangeFields[column.Name] == "" {
		return without("the index cannot search it by range"), nil
	}
	prunes, err := v.source.Prunes(ctx, v.scope, column, hashed.Rows)
	if err != nil || !prunes {
		return without("Trino reads most of the rows for each of its values; choose a partition or sort column"), err
	}
	ranged, err := v.byRange(ctx, column, nil)
	isOneRange := len(ranged.Pages)+ranged.Skipped == 1
	if err != nil || keyHasOneValue || len(ranged.Pages) == 0 || isOneRange {
		return ranged, err
	}
	// Duplicates can be seen only if all rows of a key are in one page.
	spans, err := v.source.KeySpansValues(ctx, v.scope, column)
	if err != nil || spans {
		return without("rows with the same key have different values of it"), err
	}
	return ranged, nil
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
