package reconcile

import (
	"context"
	"fmt"
	"regexp"

	"trino2es/internal/index"
	"trino2es/internal/run"
)

var volatile = regexp.MustCompile(`(?i)\b(now|rand|random|uuid|shuffle)\s*\(|\b(current_timestamp|current_time|localtimestamp|localtime)\b`)

// Finish makes the documents searchable, and then does what must wait until everything is
// acknowledged: it restores settings, moves the cursor and moves the alias.
func (e *Env) Finish(ctx context.Context, plan run.Plan, counts run.Counts) (closing run.Closing, err error) {
	if plan.Target == "" {
		return closing, nil
	}
	s, err := e.open(ctx, plan)
	if err != nil {
		return closing, err
	}
	defer s.close()
	info, err := s.target(ctx)
	if err != nil {
		return closing, err
	}
	if !plan.DryRun {
		if closing.Warnings, err = s.conclude(ctx, info, counts); err != nil {
			return closing, err
		}
	}
	if call := volatile.FindStringSubmatch(s.job.Query); call != nil && !plan.Empty && len(plan.Scope) == 0 && counts.Written > 0 && counts.Unchanged == 0 {
		closing.Warnings = append(closing.Warnings, fmt.Sprintf("every row was written; if a column comes from %s, it differs in each run and always will be", call[1]+call[2]))
	}
	err = s.findForeign(ctx, &closing)
	return closing, err
}

func (s *session) conclude(ctx context.Context, info *index.Info, counts run.Counts) (warnings []string, err error) {
	if err := s.index.Refresh(ctx, info.Name); err != nil {
		return nil, err
	}
	var documents int64
	if s.plan.Kind == run.Rebuild {
		if documents, err = s.checkGeneration(ctx, counts); err != nil {
			return nil, err
		}
	}
	// A row that still fails makes its bucket differ, so a run over all rows has renewed its letter.
	if s.plan.HasLetters && len(s.plan.Scope) == 0 {
		if err := s.letters.Clear(ctx, s.plan.RunID, nil); err != nil {
			return nil, err
		}
	}
	if err := s.restoreSettings(ctx, info); err != nil {
		return nil, err
	}
	if err := s.moveCursor(ctx, info); err != nil || s.plan.Kind != run.Rebuild {
		return nil, err
	}
	return s.serve(ctx, info, documents)
}

func (s *session) findForeign(ctx context.Context, closing *run.Closing) (err error) {
	if !s.plan.CanFilter(s.plan.Scope) {
		return nil
	}
	foreign := index.All(index.Not(index.Ours()), s.filter(s.plan.Scope))
	if closing.Foreign, err = s.index.Count(ctx, s.plan.Target, foreign); err != nil || closing.Foreign == 0 || s.plan.Kind != run.Verify {
		return err
	}
	hits, err := s.index.Sample(ctx, s.plan.Target, foreign, run.MaxSamples)
	for _, hit := range hits {
		closing.ForeignSamples = append(closing.ForeignSamples, hit.ID)
	}
	return err
}
