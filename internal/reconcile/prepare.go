package reconcile

import (
	"context"
	"fmt"
	"slices"
	"time"

	"trino2es/internal/document"
	"trino2es/internal/job"
	"trino2es/internal/run"
	"trino2es/internal/sqltype"
	"trino2es/internal/target"
)

// Prepare checks a job against the servers, creates or adopts its index, and decides what to read.
// It finds every mistake in the job before it changes anything.
func (e *Env) Prepare(ctx context.Context, request run.Request, runID string) (run.Plan, error) {
	plan, err := e.prepare(ctx, request, partsOf(request, e.Metrics))
	plan.RunID = runID
	plan.FitPages()
	return plan, err
}

func (e *Env) prepare(ctx context.Context, request run.Request, p parts) (plan run.Plan, err error) {
	plan = run.Plan{Version: run.PlanVersion, Request: request, Empty: true, Began: time.Now().UTC().Truncate(time.Second)}
	if err := request.Validate(); err != nil {
		return plan, err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	// This request goes before any other, so that a wrong password is sent only once: a second try may lock the
	// account.
	if plan.Columns, err = e.Servers.Columns(ctx, plan.Job); err != nil {
		return plan, err
	}
	awaitVersion := e.explain(ctx, request, p.versioned)
	if err := e.resolve(ctx, &plan); err != nil {
		return plan, err
	}
	s, err := e.Open(plan)
	if err != nil {
		return plan, err
	}
	defer s.Close()
	if err := checkColumns(plan, s.Encoder); err != nil {
		return plan, err
	}
	if plan.Scope, err = givenScope(ctx, s.Source, plan); err != nil {
		return plan, err
	}
	warnings, err := e.OpenTables(ctx, plan.Job, s.Encoder)
	if err != nil {
		return plan, err
	}
	plan.Warnings = slices.Concat(plan.Warnings, warnings, s.Encoder.IDs.Warnings(), plan.Job.QueryWarnings())
	pipelines, err := s.Keeper.Pipelines(ctx, nil)
	if err != nil {
		return plan, err
	}
	plan.Piped = pipelines != ""

	c := chooser{plan: &plan, source: s.Source, deadLetters: s.Cluster.DeadLetters(plan.Job)}
	if c.query = awaitVersion(); c.query.err == nil {
		plan.Source = &c.query.Version
	}
	x, err := placeAndObserve(ctx, &c, s)
	if err != nil {
		return plan, err
	}
	if err := e.checkInheritedIDs(ctx, s, plan); err != nil {
		return plan, err
	}
	c.digest, c.markDigest = s.Keeper.Digest(), markDigest(s.Keeper, plan)
	c.redefines = s.Cluster.spared != nil && s.Cluster.spared.Load()
	err = p.choose(c, ctx)
	if err == nil && plan.Idle == nil && p.movesCursor {
		err = c.findNextCursor(ctx)
	}
	if err == nil && x != nil { // after the next cursor is known, so that it passes no row that was not measured
		err = findLosses(ctx, &plan, s, x)
	}
	if err == nil && plan.Idle != nil {
		err = passOver(ctx, plan, s, x)
	}
	return plan, err
}

// passOver is all that an idle run does. It changes the record only after commits that changed no row.
func passOver(ctx context.Context, plan run.Plan, s *Sides, x *target.Index) error {
	s.metrics.Rows(plan.Job.Name, run.Counts{Unchanged: plan.Idle.Rows})
	x.Record.Edit(plan.Job.Name, func(owner *target.Owner) { owner.Mark.From, owner.Mark.To = *plan.Source, *plan.Source })
	return x.Save(ctx)
}

// resolve notes in the plan what the job's index stands for.
func (e *Env) resolve(ctx context.Context, plan *run.Plan) error {
	cluster, warnings, err := e.Connect(ctx, plan.Job)
	if err == nil {
		plan.Naming, plan.Warnings = cluster.naming, warnings
		cluster.Close()
	}
	return err
}

// checkColumns checks the job's fields that name a column to order rows by.
func checkColumns(plan run.Plan, encoder *document.Encoder) error {
	j := plan.Job
	if j.PageBy != "" {
		if err := checkOrdered(plan.Columns, "page_by", j.PageBy, true); err != nil {
			return err
		}
	}
	if j.LatestBy != "" {
		if err := checkOrdered(plan.Columns, "latest_by", j.LatestBy, true); err != nil {
			return err
		}
		if sqltype.Find(encoder.Key(), j.LatestBy) >= 0 {
			return job.Mistakef("latest_by", "%s is part of the key, so the rows of one key cannot differ in it; take it out of the key", j.LatestBy)
		}
	}
	if j.Cursor == nil {
		return nil
	}
	if err := checkOrdered(plan.Columns, "cursor.column", j.Cursor.Column, false); err != nil {
		return err
	}
	t, example := column(plan.Columns, j.Cursor.Column).Type, "0"
	if t.Kind.IsTemporal() {
		example = "2000-01-01"
	}
	_, err := stepBack(example, t, j.Cursor.Lookback)
	return err
}

func checkOrdered(columns []sqltype.Column, field, name string, textToo bool) error {
	i, err := document.FindColumn(columns, field, name)
	if err != nil {
		return err
	}
	if kind := columns[i].Type.Kind; kind.IsInteger() || kind == sqltype.Decimal || kind.IsTemporal() || (textToo && kind == sqltype.Varchar) {
		return nil
	}
	allowed := "an integer, a decimal, a date or a timestamp"
	if textToo {
		allowed = "a varchar, " + allowed
	}
	return job.Mistakef(field, "%s has the type %s, but must be %s", columns[i].Name, columns[i].Type, allowed)
}

// givenScope reads --from and --to as values of page_by.
func givenScope(ctx context.Context, rows Source, plan run.Plan) (_ run.Scope, err error) {
	if !plan.IsRanged() {
		return nil, nil
	}
	pageBy := column(plan.Columns, plan.Job.PageBy)
	bounds := run.Range{Column: pageBy.Name}
	if plan.From != nil {
		if bounds.From, err = rows.Bound(ctx, pageBy, *plan.From); err != nil {
			return nil, err
		}
	}
	if plan.To != nil {
		bounds.To, err = rows.Bound(ctx, pageBy, *plan.To)
	}
	return run.Scope{bounds}, err
}

func warnf(plan *run.Plan, format string, args ...any) {
	plan.Warnings = append(plan.Warnings, fmt.Sprintf(format, args...))
}
