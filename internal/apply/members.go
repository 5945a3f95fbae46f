package apply

import (
	"context"
	"maps"
	"slices"
	"sync"

	"trino2es/internal/connect"
	"trino2es/internal/run"
	"trino2es/internal/target"
)

// A job with an index for each value gets its indices at three moments: with its plan, if the run must read every row
// anyway; else in the survey, once that has found rows to fetch; and in a page, for values that came up meanwhile.

// include gives a run the indices that some names call for. A dry run only finds out whether it could.
func include(ctx context.Context, conn *connect.Conn, plan run.Plan, names []string) (*target.Layout, error) {
	layout, err := conn.Set.Reopen(ctx, plan.Index)
	if err != nil {
		return nil, err
	}
	if err := conn.Set.Include(ctx, layout, names); err != nil {
		return nil, err
	}
	if !plan.Writes() {
		return layout, layout.Validate(ctx)
	}
	return conn.Set.Apply(ctx, layout)
}

// includeSurveyed gives a run the indices that a survey's pages call for, unless its plan has.
func includeSurveyed(ctx context.Context, conn *connect.Conn, plan run.Plan, survey run.Survey) (warnings []string, err error) {
	if !plan.Index.Split || !plan.Index.Intact || len(survey.Pages) == 0 {
		return nil, nil
	}
	names, err := conn.IndexNames(ctx, plan.Read.Scope.And(hullOf(survey)))
	if err != nil {
		return nil, err
	}
	layout, err := include(ctx, conn, plan, names)
	if err != nil {
		return nil, err
	}
	return layout.Warnings(), nil
}

// hullOf returns the least range that holds all of a survey's pages, which are in order. Nil is every row.
func hullOf(survey run.Survey) (hull *run.Range) {
	var ranges []run.Range
	for _, page := range survey.Pages {
		if page.Range == nil {
			return nil
		}
		ranges = append(ranges, *page.Range)
	}
	nulls := false
	for _, r := range append(ranges, survey.Later...) {
		switch {
		case r.Nulls == run.OnlyNulls:
			nulls = true
		case hull == nil:
			hull = &r
		default:
			hull.To = r.To
		}
	}
	switch {
	case hull == nil:
		return &ranges[0]
	case nulls:
		hull.Nulls = run.AndNulls
	}
	return hull
}

// indexChecker is the stage that makes sure each changed row's index exists. It rejects a row whose index the job
// cannot have.
type indexChecker struct {
	conn *connect.Conn
	plan run.Plan

	mu sync.Mutex
	// refusals gives, for each index name met so far, why rows may not go there. The reason is empty if they may.
	refusals map[string]string
	// ages has those of them that were aged or adopted after the run was planned, and take no writes.
	ages map[string]run.Age
}

func (c *indexChecker) check(ctx context.Context, b *batch) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	rows := b.where(changed)
	unchecked := map[string]string{}
	for _, r := range rows {
		if _, checked := c.refusals[string(r.Index)]; !checked {
			unchecked[string(r.Index)] = ""
		}
	}
	if len(unchecked) > 0 {
		layout, err := include(ctx, c.conn, c.plan, slices.Sorted(maps.Keys(unchecked)))
		if err != nil {
			return err
		}
		// The survey or another page may have included an index since the plan's formats were read.
		if err := c.conn.Set.Misfits(ctx, layout, c.plan.Write.Encoding.Formats); err != nil {
			return err
		}
		maps.Copy(c.refusals, unchecked)
		maps.Copy(c.refusals, layout.Refusals())
		if c.plan.Write.To != run.Generation { // a generation that lacks rows must not serve
			maps.Copy(c.ages, layout.Ages())
		}
	}
	for _, r := range rows {
		r.Refusal = c.refusals[string(r.Index)]
		if age := c.ages[string(r.Index)]; age != "" {
			r.waitFor(string(r.Index), age)
		}
	}
	return nil
}
