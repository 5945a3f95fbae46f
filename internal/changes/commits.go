package changes

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"trino2es/internal/run"
	"trino2es/internal/source"
)

// touched returns the rows that the commits since a position lead to, and the rejected ones.
func (q Query) touched(ctx context.Context, position run.Position, rejected Rejected) (run.Changes, error) {
	if position.BeforeRead.Result != q.Now.Result {
		return run.Changes{}, errRedefined + ", or the time that the query reads has moved on"
	}
	since := q.since()
	since.From = position.BeforeRead.Tables
	since.Listings = position.BeforeRead.Listings
	since.To = position.AfterRead.Tables
	if len(rejected.Keys) > 0 {
		since.Also = rejected.Values
		since.Columns = slices.DeleteFunc(slices.Clone(since.Columns), func(column source.Searchable) bool {
			_, isKnown := rejected.Values[column.Name]
			return !isKnown
		})
		if len(since.Columns) == 0 {
			why := cmp.Or(q.NotSearchable, errors.New("their dead letters do not say where they are"))
			return run.Changes{}, doubt("rejected rows are tried again, and " + why.Error())
		}
	}
	touched, err := q.Source.Touched(ctx, since)
	if err != nil {
		return run.Changes{}, asDoubt(ctx, err)
	}
	switch {
	case touched.Scope != nil:
		because := source.HaveNewCommits(touched.Tables) + "; the run covers " + run.Clip(touched.Scope.String(), 300)
		return run.Changes{Scope: touched.Scope, Because: because}, nil
	case len(touched.Tables) > 0:
		return run.Changes{None: true, Because: "the rows that the new commits changed lead to no document"}, nil
	}
	return run.Changes{None: true, Because: "the new commits changed no row in the columns that the query reads"}, nil
}

// Follows says how the changes of each of the query's tables would be followed.
func (q Query) Follows(ctx context.Context) []source.Following {
	return q.Source.Follows(ctx, q.since())
}

func (q Query) since() source.Since {
	return source.Since{Now: q.Now, Columns: q.Searchable, NoColumns: q.NotSearchable, Documents: q.Documents}
}
