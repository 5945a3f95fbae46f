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

// reportAbandoned finds the indices that an edit of the job's index has left under its alias. No run keeps them right.
// They may be history that someone means to keep there, so the alias is not taken off them.
func reportAbandoned(ctx context.Context, plan *run.Plan, s *Sides) error {
	j := plan.Job
	keepsOthers := j.DeleteMissing != nil && !*j.DeleteMissing
	if keepsOthers || plan.Target == "" {
		return nil
	}
	names, err := s.Keeper.Abandoned(ctx)
	if len(names) > 0 {
		plan.Flaws = append(plan.Flaws, fmt.Sprintf("the alias %s also finds indices that the job no longer writes: %d, such as %s; "+
			"take the alias off them or delete them, or set delete_missing: false if they are meant to stay", j.Alias, len(names), names[0]))
	}
	return err
}
