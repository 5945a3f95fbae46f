package reconcile

import (
	"cmp"
	"context"
	"fmt"
	"regexp"

	"trino2es/internal/fault"
	"trino2es/internal/index"
	"trino2es/internal/run"
	"trino2es/internal/target"
)

var volatile = regexp.MustCompile(`(?i)\b(now|rand|random|uuid|shuffle)\s*\(|\b(current_timestamp|current_time|localtimestamp|localtime)\b`)

// volatileCall returns the name of a function in sql whose result differs from run to run, or "".
func volatileCall(sql string) string {
	if call := volatile.FindStringSubmatch(sql); call != nil {
		return call[1] + call[2]
	}
	return ""
}

// Finish makes the documents searchable, and then does what must wait until everything is
// acknowledged: it restores settings, moves the cursor, leaves the witness and moves the aliases.
func (e *Env) Finish(ctx context.Context, plan run.Plan, counts run.Counts, effect run.Effect) (closing run.Closing, err error) {
	if plan.Target == "" {
		return closing, nil
	}
	s, err := e.Open(plan)
	if err != nil {
		return closing, err
	}
	defer s.Close()
	x, err := target.FindAgain(ctx, s.Cluster.Indices, plan.Target, plan.TargetUUID)
	if err != nil {
		return closing, err
	}
	documents := s.stored(plan)
	untouched, err := untouchedRows(ctx, documents, plan, counts)
	counts.Rows += untouched
	left := leftBy(plan, counts)
	if err == nil && s.writes {
		end := ending{effect: effect, left: left, fields: s.Encoder.Fields()}
		end.mark, plan.Origin = e.recheck(ctx, s, plan, counts)
		closing, err = conclude(ctx, s, plan, x, end)
	}
	closing.Untouched, closing.Left = untouched, left
	if err != nil {
		return closing, err
	}
	if closing.Flaws, err = findIgnored(ctx, plan, s); err != nil {
		return closing, err
	}
	s.metrics.Rows(plan.Job.Name, run.Counts{Unchanged: untouched})
	if plan.Untouched != nil {
		plan.Scope, counts.Unchanged = nil, counts.Unchanged+untouched // the result speaks for the whole index
	}
	if call := volatileCall(plan.Job.Query); call != "" && !plan.Empty && len(plan.Scope) == 0 && counts.Written > 0 && counts.Unchanged == 0 {
		closing.Warnings = append(closing.Warnings, fmt.Sprintf("every row was written; if a column comes from %s, it differs in each run and always will be", call))
	}
	if plan.FollowsCursor() { // a foreign document counts wherever the cursor is
		plan.Scope = nil
	}
	if !plan.CanFilter(plan.Scope) {
		return closing, nil
	}
	foreign := index.All(index.Foreign(), documents.filter(plan.Scope))
	if closing.Foreign, err = documents.Count(ctx, foreign); err != nil || closing.Foreign == 0 || !s.bodies {
		return closing, err
	}
	hits, err := documents.Sample(ctx, foreign, run.MaxSamples, false)
	for _, hit := range hits {
		closing.ForeignSamples = append(closing.ForeignSamples, hit.ID)
	}
	return closing, err
}

// leftBy returns how many of our documents should not be in the index after a run, as far as any run has seen.
func leftBy(plan run.Plan, counts run.Counts) int64 {
	left := counts.Extra + counts.Outdated
	if plan.ReadsEveryRow() {
		return left
	}
	return max(left, plan.LeftBefore-counts.Deleted)
}

// untouchedRows returns how many rows lie outside the ranges that the commits touched. It takes the documents
// outside them, and subtracts those with no row. Those are the whole index's leftovers, less the ones inside the
// ranges.
func untouchedRows(ctx context.Context, documents stored, plan run.Plan, counts run.Counts) (int64, error) {
	u := plan.Untouched
	if u == nil || u.Leftover == 0 {
		return cmp.Or(u, &run.Untouched{}).Documents, nil
	}
	if err := documents.Refresh(ctx); err != nil {
		return 0, err
	}
	inside, err := documents.Count(ctx, documents.inside(plan.Scope))
	met := max(inside-counts.Written-counts.Unchanged, 0)
	return max(u.Documents-max(u.Leftover-met, 0), 0), err
}

func conclude(ctx context.Context, s *Sides, plan run.Plan, x *target.Index, end ending) (closing run.Closing, err error) {
	documents, deadLetters := s.Cluster.Documents(x.Name), s.Cluster.DeadLetters(plan.Job)
	if err := documents.Refresh(ctx); err != nil {
		return closing, err
	}
	if end.after, err = target.Tally(ctx, documents, plan.Witnessed); err != nil {
		return closing, err
	}
	if plan.Before != nil && end.after.Rows < plan.Before.Rows+end.effect.Net {
		return closing, fault.Permanentf("%s has %d of our documents where %d were acknowledged: something else deleted some during the run, or a pipeline removes their field trino2es",
			x.Name, end.after.Rows, plan.Before.Rows+end.effect.Net)
	}
	// A row that still fails makes its bucket differ, so its dead letter has been renewed.
	if plan.HasDeadLetters && plan.ReadsOwedRows() {
		if err := deadLetters.Clear(ctx, plan.RunID, nil); err != nil {
			return closing, err
		}
	}
	end.owed, err = deadLetters.KeyHashes(ctx)
	if err == nil && len(end.owed) > 0 {
		closing.Owed, err = deadLetters.Count(ctx)
	}
	if err == nil {
		err = x.RestoreSettings(ctx)
	}
	if err != nil {
		return closing, err
	}
	if err := requireSamePipelines(ctx, s, plan, x); err != nil {
		return closing, err
	}
	end.record(&x.Record, plan, s.Keeper.Digest())
	if !s.onlyOwed && !plan.IsRanged() {
		x.Record.Edit(plan.Job.Name, (*target.Owner).NoteSuccess)
	}
	if !s.rebuilds {
		return closing, x.Save(ctx)
	}
	closing.Warnings, err = s.life.Serve(ctx, x, target.Swap{Documents: end.after.Rows, Rejected: closing.Owed, AllowDeletes: plan.AllowDeletes, Yes: plan.ReplaceIndex})
	return closing, err
}
