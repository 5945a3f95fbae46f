package target

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"trino2es/internal/fault"
	"trino2es/internal/index"
	"trino2es/internal/job"
)

// This file has what only a set with an index for each value needs: a home apart, and members that come and go.

// planMembers plans a home, unless the layout has one, and brings each of its members up to date with the job.
func (s *Set) planMembers(ctx context.Context, l *Layout) (err error) {
	if l.Home != nil {
		l.homeName = l.Home.Name
		l.Home.Record.Edit(s.Job.Name, s.describe)
	} else {
		if l.homeName, err = s.nameLiveHome(ctx); err != nil {
			return err
		}
		create := func(ctx context.Context) (err error) {
			l.Home, err = s.createHome(ctx, l.homeName, "")
			return err
		}
		validate := func(ctx context.Context) error {
			definition := homeDefinition(l.homeName)
			definition.Settings = hidden
			return tryCreate(ctx, s.Indices, l.homeName, definition)
		}
		l.homeChanges = append(l.homeChanges, change{what: "create " + l.homeName, apply: create, validate: validate})
	}
	// A new home may inherit the members of a deleted one.
	members, releases, err := s.serving(ctx, l.homeName)
	if err != nil {
		return err
	}
	l.homeChanges = append(l.homeChanges, releases...)
	return forEach(ctx, namesOf(members), func(ctx context.Context, name string) error {
		x, err := s.whole(ctx, members[name])
		if err != nil {
			return err
		}
		return s.planMember(ctx, l, name, x)
	})
}

// nameLiveHome returns the name for a live home, where there is none.
func (s *Set) nameLiveHome(ctx context.Context) (string, error) {
	generations, err := generationsOf(ctx, s.Indices, s.Job.Index)
	if err != nil {
		return "", err
	}
	number := 0
	if len(generations) > 0 { // the live home was deleted, and these hold retired members
		number = generations[len(generations)-1].number + 1
	}
	return freeHome(ctx, s.Indices, s.Job.Index, number, true)
}

// createHome makes a home, which is the live one unless a rebuild is building it.
func (s *Set) createHome(ctx context.Context, name, building string) (*Index, error) {
	definition := homeDefinition(name)
	if building == "" {
		definition.Aliases[s.Job.Index] = hiddenAlias
	}
	record := Record{Pattern: s.name, Building: building}
	record.Edit(s.Job.Name, s.describe)
	home, err := CreateHidden(ctx, s.Indices, name, definition, record)
	if err != nil {
		return nil, err
	}
	// An index template that is meant for the members may have given the home their aliases.
	isPublic := func(alias string) bool { return !reservedName.MatchString(alias) }
	return home, s.Indices.ChangeAliases(ctx, home.removals(isPublic))
}

// serving returns a live home's members. The changes take the job's aliases off the strays, and off any member whose
// name now stands for another index.
func (s *Set) serving(ctx context.Context, home string) (map[string]*Index, []change, error) {
	members, strays, err := behind(ctx, s.Indices, home)
	if err != nil {
		return nil, nil, err
	}
	for name, x := range members {
		if !x.answersTo(name) {
			strays = append(strays, x)
			delete(members, name)
		}
	}
	isTheJobs := func(alias string) bool {
		return alias == s.Job.Alias || strings.HasSuffix(alias, MembersAlias(homeName.FindString(home)))
	}
	var removals []index.AliasChange
	for _, x := range strays {
		removals = append(removals, x.removals(isTheJobs)...)
	}
	return members, aliasing(s.Indices, "take the job's aliases off indices that are no longer its own", removals), nil
}

// Include adds to a layout the members that some names call for: each is to be created, or is the index that has just
// that name. It fails if they would exceed max_indices.
func (s *Set) Include(ctx context.Context, l *Layout, names []string) error {
	l.wanted = names
	lacking := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return l.members[name] })
	if limit := s.Job.IndexLimit(); len(lacking) > 0 && len(l.members)+len(lacking) > limit {
		return fault.Permanentf("%s would need more indices than the %d that max_indices allows, such as %s; "+
			"raise max_indices, or name them by a column with fewer values", s.name, limit, slices.Max(lacking))
	}
	isUnfinished := l.Home != nil && l.Home.Record.Building != "" && !l.Home.answersTo(s.Job.Index)
	return forEach(ctx, lacking, func(ctx context.Context, name string) error {
		x, refusal, err := s.claim(ctx, name)
		switch {
		case err != nil:
			return err
		case refusal != "":
			l.refuse(name, refusal)
		case l.Rebuild != nil || isUnfinished:
			build := func(ctx context.Context) error { return s.buildMember(ctx, l, name, x) }
			l.addMember(name, change{what: "create a generation of " + name, apply: build})
		default:
			return s.planMember(ctx, l, name, x)
		}
		return nil
	})
}

// claim returns the index that has a name, or nil, unless there is a reason why rows may not go there.
// Names come from data, so a bad one rejects its rows and does not fail the run.
func (s *Set) claim(ctx context.Context, name string) (x *Index, refusal string, err error) {
	j := s.Job
	if name == j.Alias || reservedName.MatchString(name) {
		return nil, fmt.Sprintf("its index would be %s, which is a name that the job needs for something else", name), nil
	}
	x, err = s.find(ctx, name)
	if mistake, ok := errors.AsType[*job.Mistake](err); ok {
		return nil, "its index cannot be used: " + mistake.Message, nil
	}
	if err != nil || x == nil {
		return nil, "", err
	}
	member, others := x.Record.Member, x.Record.others(j.Name)
	switch {
	case member != nil && member.Name != name:
		refusal = "is in use for " + member.Name
	case x.isLeftAlone():
		refusal = "is " + string(x.age())
	case member != nil && member.Of == j.Index:
	case x.Record.DeadLetters:
		refusal = "holds another job's dead letters"
	case len(others) > 0:
		refusal = fmt.Sprintf("belongs to the job %q", others[0])
	case x.Name != name && !x.Record.isOwnedBy(j.Name):
		refusal = "is an alias of " + x.Name + ", which is not the job's"
	}
	if refusal != "" {
		return nil, fmt.Sprintf("its index would be %s, which %s", name, refusal), nil
	}
	return x, "", nil
}
