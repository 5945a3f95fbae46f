package status

import (
	"context"
	"maps"
	"slices"

	"trino2es/starter/internal/runs"
)

const (
	// runsEach is how many runs a first page has room for, for each id that it asks about.
	runsEach = 20
	// maxIdlePages is how many pages without a wanted run are read before the search gives up on the sources that filled them.
	maxIdlePages = 3
)

// runSource is where runs of a job are found: under the id of a workflow, or that of a schedule.
type runSource struct{ id, job string }

// search finds the newest of some sort of run in many sources at once.
type search struct {
	// attribute holds a source's id, and filter is the rest of the query.
	attribute, filter string
	sourceOf          func(*runs.Execution) runSource
	// wanted is shown the runs of a source, the last to end first, until it takes one.
	wanted func(context.Context, *runs.Execution) (bool, error)
}

func byWriter(filter string, wanted func(context.Context, *runs.Execution) (bool, error)) search {
	return search{"WorkflowId", filter, func(e *runs.Execution) runSource { return runSource{e.WorkflowID, e.Job} }, wanted}
}

// newest carries out a search. Each request asks only about the
// sources that are left, so a job that runs every minute does not hide one that ran last week.
func (r *Reader) newest(ctx context.Context, s search, sources []runSource) error {
	for some := range slices.Chunk(sources, runs.MaxPageSize) {
		left := map[runSource]bool{}
		for _, t := range some {
			left[t] = true
		}
		for len(left) > 0 {
			if err := r.narrow(ctx, s, left); err != nil {
				return err
			}
		}
	}
	return nil
}

// narrow makes one query, and takes at least one source out of left.
func (r *Reader) narrow(ctx context.Context, s search, left map[runSource]bool) error {
	var ids []string
	for t := range left {
		ids = append(ids, t.id)
	}
	slices.Sort(ids)
	before := len(left)
	pages := 0
	crowded := map[string]bool{}
	for page, err := range r.Runs.Pages(ctx, s.attribute+" IN "+runs.Literals(slices.Compact(ids))+" AND "+s.filter, runsEach*len(ids)) {
		if err != nil {
			return err
		}
		for _, e := range page.Runs {
			t := s.sourceOf(e)
			crowded[t.id] = true
			wanted := left[t]
			if wanted {
				if wanted, err = s.wanted(ctx, e); err != nil {
					return err
				}
			}
			if wanted {
				delete(left, t)
			}
		}
		pages++
		if pages >= maxIdlePages && len(left) == before {
			maps.DeleteFunc(left, func(t runSource, _ bool) bool { return crowded[t.id] })
		}
		if len(left) < before && !page.Last {
			return nil
		}
	}
	clear(left)
	return nil
}
