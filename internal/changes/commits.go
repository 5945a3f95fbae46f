package changes

import (
	"context"
	"strings"

	"trino2es/internal/run"
	"trino2es/internal/source"
)

// touched returns the ranges of page_by that the commits since a position have touched, and those of the rejected rows.
func (q Query) touched(ctx context.Context, position run.Position, rejected Rejected) (run.Changes, error) {
	if position.BeforeRead.Result != q.Now.Result {
		return run.Changes{}, errRedefined + ", or the time that the query reads has moved on"
	}
	since := source.Since{
		From:     position.BeforeRead.Tables,
		To:       position.AfterRead.Tables,
		Now:      q.Now,
		NoRanges: q.NoRanges,
		Also:     rejected.Values,
	}
	switch {
	case q.NoRanges == nil:
		since.PageBy = q.column(q.Job.PageBy)
	case len(rejected.Keys) > 0:
		return run.Changes{}, doubt("rejected rows are tried again, and " + q.NoRanges.Error())
	}
	touched, err := q.Source.Touched(ctx, since)
	if err != nil {
		return run.Changes{}, asDoubt(ctx, err)
	}
	if len(touched.Tables) == 0 && len(rejected.Keys) == 0 {
		return run.Changes{None: true, Because: "the new commits changed no row"}, nil
	}

	bounds := run.Range{Column: since.PageBy.Name, Among: touched.Spans, Nulls: run.AndNulls}
	if len(touched.Spans) == 0 {
		bounds.Nulls = run.OnlyNulls
	}
	because := causeOf(touched.Tables) + "; the run covers " + run.Clip(bounds.String(), 200)
	return run.Changes{Scope: run.Scope{bounds}, Because: because}, nil
}

func causeOf(tables []string) string {
	switch len(tables) {
	case 0:
		return "rejected rows are tried again"
	case 1:
		return tables[0] + " has a new commit"
	}
	return strings.Join(tables, " and ") + " have new commits"
}
