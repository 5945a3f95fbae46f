package reconcile

import (
	"context"
	"crypto/sha256"
	"fmt"

	"trino2es/internal/document"
	"trino2es/internal/index"
	"trino2es/internal/job"
	"trino2es/internal/run"
	"trino2es/internal/sqltype"
)

// Prepare checks a job against the servers, creates or adopts its index, and decides what to read.
// It finds every mistake in the job before it changes anything.
func (e *Env) Prepare(ctx context.Context, request run.Request, runID string) (run.Plan, error) {
	s, err := e.begin(ctx, request, runID)
	if err != nil {
		return run.Plan{}, err
	}
	defer s.close()
	info, err := s.prepareTarget(ctx)
	if err != nil {
		return run.Plan{}, err
	}
	if err := s.surveyTarget(ctx, info); err != nil {
		return run.Plan{}, err
	}
	if err := s.prepareCursor(ctx, info); err != nil {
		return run.Plan{}, err
	}
	if s.job.DeleteMissing && request.IsRanged() && !s.plan.Empty && !s.plan.CanFilter(s.plan.Scope) {
		s.warnf("nothing is deleted, as the index cannot search %s by range", s.job.PageBy)
	}
	return s.plan, nil
}

// begin makes the checks that need nothing of the index.
func (e *Env) begin(ctx context.Context, request run.Request, runID string) (*session, error) {
	if err := request.Job.Validate(); err != nil {
		return nil, err
	}
	s, err := e.open(ctx, run.Plan{Version: run.PlanVersion, Request: request, RunID: runID})
	if err != nil {
		return nil, err
	}
	for _, check := range []func(context.Context) error{s.checkPageBy, s.checkCursor, s.checkPipeline, s.checkTables} {
		if err := check(ctx); err != nil {
			s.close()
			return nil, err
		}
	}
	s.plan.Warnings = append(s.plan.Warnings, s.encoder.Warnings()...)
	return s, nil
}

func (s *session) warnf(format string, args ...any) {
	s.plan.Warnings = append(s.plan.Warnings, fmt.Sprintf(format, args...))
}

// orderedColumn finds a column whose values can bound a range.
func (s *session) orderedColumn(field, name string, textToo bool) (sqltype.Column, error) {
	i, err := document.FindColumn(s.plan.Columns, field, name)
	if err != nil {
		return sqltype.Column{}, err
	}
	column := s.plan.Columns[i]
	if kind := column.Type.Kind; kind.IsInteger() || kind == sqltype.Decimal || kind.IsTemporal() || (textToo && kind == sqltype.Varchar) {
		return column, nil
	}
	allowed := "an integer, a decimal, a date or a timestamp"
	if textToo {
		allowed = "a varchar, " + allowed
	}
	return column, job.Mistakef(field, "%s has the type %s, but must be %s", column.Name, column.Type, allowed)
}

func (s *session) checkPageBy(ctx context.Context) error {
	ranged := s.plan.IsRanged()
	switch {
	case ranged && s.job.PageBy == "":
		return job.Mistakef("page_by", "is missing; --from and --to are values of that column")
	case ranged && s.plan.Kind == run.Rebuild:
		return job.Mistakef("", "a rebuild replaces the whole index, so it takes no range")
	case s.job.PageBy == "":
		return nil
	}
	column, err := s.orderedColumn("page_by", s.job.PageBy, true)
	if err != nil || !ranged {
		return err
	}
	bounds := run.Range{Column: column.Name}
	if s.plan.From != nil {
		if bounds.From, err = s.relation.Bound(ctx, column, *s.plan.From); err != nil {
			return err
		}
	}
	if s.plan.To != nil {
		if bounds.To, err = s.relation.Bound(ctx, column, *s.plan.To); err != nil {
			return err
		}
	}
	s.plan.Scope = run.Scope{bounds}
	return nil
}

func (s *session) checkPipeline(ctx context.Context) error {
	if s.job.Pipeline == "" || s.job.Pipeline == "_none" {
		return nil
	}
	found, err := s.index.HasPipeline(ctx, s.job.Pipeline)
	if err == nil && !found {
		return job.Mistakef("pipeline", "the cluster has no ingest pipeline %q; create it first", s.job.Pipeline)
	}
	return err
}

func (s *session) checkTables(ctx context.Context) error {
	warnings, err := s.openTables(ctx)
	s.plan.Warnings = append(s.plan.Warnings, warnings...)
	return err
}

// surveyTarget notes in the plan what later steps need to know of the index. info may be nil.
func (s *session) surveyTarget(ctx context.Context, info *index.Info) error {
	if s.plan.Empty = true; info == nil {
		return nil
	}
	s.plan.Target, s.plan.TargetUUID = info.Name, info.UUID()
	s.plan.Fields = s.rangeFields(info.Mapping)
	if err := s.index.Refresh(ctx, info.Name); err != nil {
		return err
	}
	some, err := s.index.Sample(ctx, info.Name, index.All(), 1)
	if err != nil {
		return err
	}
	s.plan.Empty = len(some) == 0
	letters, err := s.letters.Count(ctx)
	s.plan.HasLetters = letters > 0
	return err
}

// digest changes with the rows that a job reads and the documents that it makes of them.
func (s *session) digest(more ...[]byte) string {
	j := s.job
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q", []string{j.Query, j.Trino, j.Catalog, j.Schema, j.TimeZone, s.encoder.Salt()}, more))
	return fmt.Sprintf("%x", sum[:8])
}
