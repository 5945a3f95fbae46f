package target

import (
	"context"
	"maps"
	"strconv"
)

// readyLiveHome returns a live home for a rebuild to begin from. live may be nil.
func (s *Set) readyLiveHome(ctx context.Context, live *Index) (*Index, error) {
	if live != nil {
		// A large run that failed has left the members refreshing seldom, which the new ones would inherit.
		return live, live.endLoad(ctx)
	}
	// Existing indices are adopted into a live home, so that the guard covers them too.
	name, err := s.nameLiveHome(ctx)
	if err != nil {
		return nil, err
	}
	return s.createHome(ctx, name, "")
}

// buildMembers gives a rebuild's home a member for each of the live one's: a name that has no rows left must come to
// stand for an empty index. If next is nil, the home is created under the first free number from the given one.
func (s *Set) buildMembers(ctx context.Context, l *Layout, live, next *Index, number int) error {
	if next == nil {
		name, err := freeHome(ctx, s.Indices, s.Job.Index, number, false)
		if err != nil {
			return err
		}
		if next, err = s.createHome(ctx, name, s.buildDigest()); err != nil {
			return err
		}
	}
	l.Home = next
	next.Record.HandOver(s.Job)
	next.Record.Edit(s.Job.Name, s.describe)
	if err := next.Save(ctx); err != nil {
		return err
	}

	members, releases, err := s.serving(ctx, live.Name)
	if err != nil {
		return err
	}
	if err := applyAll(ctx, releases); err != nil {
		return err
	}
	begun, err := Members(ctx, s.Indices, next.Name)
	if err != nil {
		return err
	}
	maps.Copy(members, begun)
	l.addMembers(members)
	return forEach(ctx, namesOf(members), func(ctx context.Context, name string) error {
		x, err := s.claimToRebuild(ctx, name)
		if err != nil {
			return err
		}
		return s.buildMember(ctx, l, name, x)
	})
}

// buildMember gives a rebuild's home its member for a name. live is the index that has the name now, or nil.
func (s *Set) buildMember(ctx context.Context, l *Layout, name string, live *Index) error {
	if live != nil && !live.Record.isMemberOf(s.Job.Index) {
		if err := s.adopt(ctx, name, live); err != nil {
			return err
		}
	}
	sp := s.specOf(l.Home.Name, name)
	d, err := sp.nextDesign(ctx, live)
	if err != nil {
		return err
	}
	d.Aliases = sp.internal
	next, err := sp.createMember(ctx, l.Home.Name, d)
	if err != nil {
		return err
	}
	l.noteForm(name, next)
	l.warnings.add(name, d.warnings)
	return sp.beginLoad(ctx, next)
}

// adopt makes an index a member of the live home, if there is one.
func (s *Set) adopt(ctx context.Context, name string, x *Index) error {
	home, err := Find(ctx, s.Indices, s.Job.Index)
	if err != nil || home == nil {
		return err
	}
	l := s.newLayout()
	l.homeName = home.Name
	if err := s.planMember(ctx, l, name, x); err != nil {
		return err
	}
	return applyAll(ctx, l.memberChanges[name])
}

// createMember returns the member that a rebuild's home has for the spec's name, and creates it if there is none.
// Pages that meet a new value at the same moment all try the same names, and so end with one index.
func (sp spec) createMember(ctx context.Context, home string, d design) (*Index, error) {
	writeAlias := WriteAlias(home, sp.Job.Index)
	x, err := Find(ctx, sp.Indices, writeAlias)
	if err != nil {
		return nil, err
	}
	for number := generationOf(home); x == nil || !x.answersTo(writeAlias); number++ {
		candidate, err := Beside(ctx, sp.Indices, sp.Job.Index, "v"+strconv.Itoa(number))
		if err != nil {
			return nil, err
		}
		taken, err := sp.Indices.Behind(ctx, candidate)
		if err != nil {
			return nil, err
		}
		// An alias is the name of another value's index, which has been rebuilt.
		if isAlias := len(taken) > 0 && taken[0].Name != candidate; isAlias {
			continue
		}
		if x, err = sp.create(ctx, candidate, d, ""); err != nil {
			return nil, err
		}
	}
	return x, nil
}
