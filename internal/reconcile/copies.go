package reconcile

import (
	"context"
	"fmt"

	"trino2es/internal/run"
)

// hideCopies takes the copies of the job's indices out of searches, and returns their names.
func (s *Sides) hideCopies(ctx context.Context) ([]string, error) {
	if s.split == nil {
		return s.Keeper.HideCopies(ctx)
	}
	return s.split.HideCopies(ctx)
}

// reportCopies says what hideCopies found. A verify that does not repair leaves them, so it must not pass.
func reportCopies(plan *run.Plan, s *Sides, copies []string) {
	if len(copies) == 0 {
		return
	}
	found := fmt.Sprintf("copies of the job's indices in which searches find rows a second time: %d, such as %s", len(copies), copies[0])
	switch {
	case s.writes:
		warnf(plan, "%s; they are hidden now, and nothing was deleted", found)
	case s.bodies:
		plan.Flaws = append(plan.Flaws, found+"; the next run hides them")
	default:
		warnf(plan, "%s; the next run hides them", found)
	}
}
