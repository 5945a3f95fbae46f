package reconcile

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"trino2es/internal/run"
	"trino2es/internal/target"
)

// A job with an index for each value gets its indices at three moments. Prepare admits them if the run
// must read every row anyway, so that what it notes of the index covers the adopted ones. Otherwise Survey
// does, once it has found rows to fetch. A page admits what is left: values that came up meanwhile.

var errEnoughNames = errors.New("enough names")

// indexNames returns the names that the rows of a scope give their indices, up to one more than the job may have.
func indexNames(ctx context.Context, s *Sides, scope run.Scope) ([]string, error) {
	names := map[string]bool{}
	err := s.Source.Distinct(ctx, scope, s.Encoder.Indices.Columns(), func(values []any) error {
		if name := s.Encoder.Indices.Of(values); name != "" {
			names[name] = true
		}
		if len(names) > s.Keeper.Job.IndexLimit() {
			return errEnoughNames
		}
		return nil
	})
	if err != nil && !errors.Is(err, errEnoughNames) {
		return nil, err
	}
	return slices.Sorted(maps.Keys(names)), nil
}

// admit gives a home the members that some names call for. It returns the names that the home lacked, and the
// reason for each one that was refused. home may be nil.
func admit(ctx context.Context, s *Sides, home *target.Index, names []string) (lacking []string, refusals map[string]string, err error) {
	if lacking, err = s.split.Lacking(ctx, home, names); err == nil {
		refusals, err = s.split.Admit(ctx, home, lacking)
	}
	return lacking, refusals, err
}

// placeAndObserve picks the index that a run writes, which may be nil, and notes in the plan what it is like.
func placeAndObserve(ctx context.Context, c *chooser, s *Sides) (x *target.Index, err error) {
	plan := c.plan
	admits := plan.Split && !plan.PreviewOnly
	names := sync.OnceValues(func() ([]string, error) { return indexNames(ctx, s, plan.Scope) })
	if admits {
		if err := checkLimit(ctx, s, names); err != nil {
			return nil, err
		}
	}
	copies, err := s.hideCopies(ctx)
	if err != nil {
		return nil, err
	}
	if x, err = s.place(placer{plan, s.Keeper, s.life, s.Source}, ctx); err != nil {
		return nil, err
	}
	warnings := slices.Clip(plan.Warnings)
	if x != nil {
		err = observe(ctx, c, s, x)
	}
	if err == nil && admits && !plan.Intact {
		var wanted []string
		var refusals map[string]string
		if wanted, err = names(); err == nil {
			wanted, refusals, err = admit(ctx, s, x, wanted)
		}
		if err == nil && x != nil && len(wanted) > 0 {
			plan.Warnings = warnings // what was said of the indices is said afresh
			err = observe(ctx, c, s, x)
		}
		if len(refusals) > 0 && !s.writes { // a check tries only some rows, and a real run has its dead letters
			warnf(plan, "indices that the job cannot have: %d; a row is rejected if %s", len(refusals), refusals[slices.Min(slices.Collect(maps.Keys(refusals)))])
		}
	}
	if plan.Split {
		plan.Warnings = append(plan.Warnings, s.split.Warnings()...)
	}
	if err != nil {
		return nil, err
	}
	reportCopies(plan, s, copies)
	return x, reportAbandoned(ctx, plan, s)
}

// checkLimit checks max_indices before a run creates a home.
func checkLimit(ctx context.Context, s *Sides, names func() ([]string, error)) error {
	live, err := s.split.Live(ctx, false)
	if err != nil || (live != nil && !s.rebuilds) {
		return err
	}
	wanted, err := names()
	if err == nil {
		_, err = s.split.Lacking(ctx, live, wanted)
	}
	return err
}

// admitSurveyed gives a home the members that a survey's pages call for, unless Prepare has.
func admitSurveyed(ctx context.Context, s *Sides, plan run.Plan, survey *run.Survey) error {
	if !plan.Split || !plan.Intact || len(survey.Pages) == 0 {
		return nil
	}
	home, err := target.FindAgain(ctx, s.Cluster.Indices, plan.Target, plan.TargetUUID)
	if err != nil {
		return err
	}
	names, err := indexNames(ctx, s, plan.Scope.And(hullOf(*survey)))
	if err == nil {
		_, _, err = admit(ctx, s, home, names)
	}
	survey.Warnings = append(survey.Warnings, s.split.Warnings()...)
	return err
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

// usher is the stage that makes sure each changed row's index exists. It rejects a row whose index the job cannot
// have.
type usher struct {
	sides *Sides
	plan  run.Plan

	mu sync.Mutex
	// refusals gives, for each index name met so far, why rows may not go there. The reason is empty if they may.
	refusals map[string]string
}

func (u *usher) admit(ctx context.Context, b *batch) error {
	u.mu.Lock()
	defer u.mu.Unlock()
	rows, unmet := b.where(changed), map[string]string{}
	for _, r := range rows {
		if _, met := u.refusals[string(r.Index)]; !met {
			unmet[string(r.Index)] = ""
		}
	}
	if len(unmet) > 0 {
		refusals, err := u.sides.Admit(ctx, u.plan, slices.Sorted(maps.Keys(unmet)))
		if err != nil {
			return err
		}
		maps.Copy(u.refusals, unmet)
		maps.Copy(u.refusals, refusals)
	}
	for _, r := range rows {
		r.Refusal = u.refusals[string(r.Index)]
	}
	return nil
}

// Admit gives a plan's home the members that some names call for, and returns why rows may not go to
// the others. In a dry run it changes nothing. A job with one index has no refusals.
func (s *Sides) Admit(ctx context.Context, plan run.Plan, names []string) (refusals map[string]string, err error) {
	if !plan.Split {
		return nil, nil
	}
	var home *target.Index
	if plan.Target != "" {
		if home, err = target.FindAgain(ctx, s.Cluster.Indices, plan.Target, plan.TargetUUID); err != nil {
			return nil, err
		}
	}
	if _, refusals, err = admit(ctx, s, home, names); err != nil || home == nil {
		return refusals, err
	}
	// Survey or another page may have admitted a member since Prepare read the formats.
	misfits, err := target.Misfits(ctx, s.Keeper, home, names, plan.Formats)
	maps.Copy(refusals, misfits)
	return refusals, err
}
