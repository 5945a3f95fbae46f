package target

import (
	"context"
	"slices"

	"trino2es/internal/run"
)

// ReadableHome is an open home in which a run's rows may have documents.
type ReadableHome struct {
	Name string
	// WithholdsVectors means that it gives vectors back only when it is asked to.
	WithholdsVectors bool
}

// ReadableHomes returns the home that a run writes and, if that is another, the one that serves.
func (s *Set) ReadableHomes(ctx context.Context, began run.Index) (homes []ReadableHome, err error) {
	for _, name := range []string{began.Name, s.Job.Index} {
		if name == "" {
			continue
		}
		x, err := Find(ctx, s.Indices, name)
		if err != nil {
			return nil, err
		}
		if x == nil || x.IsClosed() {
			continue
		}
		home := ReadableHome{Name: x.Name, WithholdsVectors: withholdsVectors(x.Info)}
		if s.split && !home.WithholdsVectors {
			if home.WithholdsVectors, err = s.newestWithholds(ctx, x); err != nil {
				return nil, err
			}
		}
		homes = append(homes, home)
	}
	return slices.Compact(homes), nil
}

// newestWithholds looks at a home's last member by name. The server may have been upgraded since the home was made.
func (s *Set) newestWithholds(ctx context.Context, home *Index) (bool, error) {
	members, err := Members(ctx, s.Indices, home.Name)
	if err != nil || len(members) == 0 {
		return false, err
	}
	x, err := s.whole(ctx, members[slices.Max(namesOf(members))])
	return err == nil && withholdsVectors(x.Info), err
}
