package reconcile

import (
	"context"
	"fmt"
)

// checkLogstashIDs warns of the rows that narrow ids can be expected to lose.
func (s *session) checkLogstashIDs(ctx context.Context, _ [][]any, report *Report) error {
	rows, err := s.relation.Count(ctx, nil)
	if lost := s.encoder.LogstashIDs().ExpectedCollisions(rows); lost > 0 {
		report.Warnings = append(report.Warnings, fmt.Sprintf("32-bit ids can be expected to collide for %.3g of %d rows", lost, rows))
	}
	return err
}
