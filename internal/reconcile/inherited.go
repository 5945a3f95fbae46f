package reconcile

import (
	"context"
	"slices"

	"trino2es/internal/index"
	"trino2es/internal/run"
	"trino2es/internal/source"
)

// inheritedIDs are ids that imitate another program's, and that can tell from its documents when they do not.
type inheritedIDs interface {
	CheckInherited(rows [][]any, count func(ids []string) (int64, error)) error
}

// checkInheritedIDs refuses the first run into another program's index if it would double that index.
func (e *Env) checkInheritedIDs(ctx context.Context, s *Sides, plan run.Plan) error {
	style, err := e.Servers.Style(plan.Job, plan.Columns)
	scheme, inherits := style.IDs.(inheritedIDs)
	if err != nil || !inherits || plan.Foreign == 0 {
		return err
	}
	documents := s.Cluster.Documents(plan.Target)
	ours, err := documents.Count(ctx, index.Ours())
	if err != nil || ours > 0 {
		return err
	}
	var rows [][]any
	err = s.Source.Sample(ctx, sampledIDs, func(row source.Row) error {
		rows = append(rows, slices.Clone(row.Values))
		return nil
	})
	if err != nil || len(rows) == 0 {
		return err
	}
	return scheme.CheckInherited(rows, func(ids []string) (int64, error) {
		return documents.Count(ctx, index.WithIDs(ids))
	})
}
