package target

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"trino2es/internal/fault"
	"trino2es/internal/index"
)

// beginGeneration gives a layout the home that a rebuild fills: the one that an earlier rebuild of the same job left
// unfinished, or else the next in line. live may be nil.
func (s *Set) beginGeneration(ctx context.Context, l *Layout, live *Index) (err error) {
	if s.split {
		if live, err = s.readyLiveHome(ctx, live); err != nil {
			return err
		}
	}
	next, number, err := s.unfinished(ctx, l, live)
	if err != nil {
		return err
	}
	if s.split {
		return s.buildMembers(ctx, l, live, next, number)
	}

	d, err := s.nextDesign(ctx, live)
	if err != nil {
		return err
	}
	if next == nil {
		name, err := Beside(ctx, s.Indices, s.Job.Index, "v"+strconv.Itoa(number))
		if err != nil {
			return err
		}
		if next, err = s.create(ctx, name, d, s.buildDigest()); err != nil {
			return err
		}
	}
	l.Home = next
	l.noteForm(soleMember, next)
	l.warnings.add(soleMember, d.warnings)
	return s.beginLoad(ctx, next)
}

func (s *Set) buildDigest() string { return s.Digest(s.Job.Mappings, s.Job.Settings) }

// unfinished returns the generation that an earlier rebuild of the same job began, if it still fits, and the number
// of the next in line. It warns of those that no longer fit.
func (s *Set) unfinished(ctx context.Context, l *Layout, live *Index) (begun *Index, next int, err error) {
	generations, err := generationsOf(ctx, s.Indices, s.Job.Index)
	if err != nil {
		return nil, 0, err
	}
	next = 1
	for _, g := range generations {
		next = max(next, g.number+1)
		serves := live != nil && g.Name == live.Name
		if g.Record.Building == "" || serves {
			continue
		}
		fits, err := s.fits(ctx, g.Index, live)
		if err != nil {
			return nil, 0, err
		}
		if fits {
			begun = g.Index
			continue
		}
		warning := g.Name + " is an unfinished rebuild of an earlier form of the job or the index, and can be deleted"
		if g.Record.Pattern != "" {
			warning = "the indices that GET " + MembersAlias(g.Name) + "/_alias lists are an unfinished rebuild " +
				"of an earlier form of the job, and can be deleted"
		}
		l.warnings.add(soleMember, []string{warning})
	}
	return begun, next, nil
}

// fits reports whether an unfinished generation is of the job as it is, and has all that the live indices define.
func (s *Set) fits(ctx context.Context, next, live *Index) (bool, error) {
	if next.Record.Building != s.buildDigest() {
		return false, nil
	}
	var outdated atomic.Bool
	err := s.eachPair(ctx, next, live, func(ctx context.Context, p pair) error {
		d, err := p.nextDesign(ctx, p.live)
		if err == nil && len(missingFrom(p.next, p.live, d)) > 0 {
			outdated.Store(true)
		}
		return err
	})
	return !outdated.Load(), err
}

// pair is a member of a generation, and the index that has its name now, which may be nil.
type pair struct {
	spec
	name       string
	next, live *Index
}

// eachPair visits each member of a generation. live is the home that serves, or nil.
func (s *Set) eachPair(ctx context.Context, next, live *Index, visit func(context.Context, pair) error) error {
	return s.eachMember(ctx, next, func(ctx context.Context, name string, x *Index) (err error) {
		p := pair{spec: s.specOf(next.Name, name), name: name, next: x, live: live}
		if name != soleMember {
			if p.live, err = s.claimToRebuild(ctx, name); err != nil {
				return err
			}
		}
		return visit(ctx, p)
	})
}

func (s *Set) claimToRebuild(ctx context.Context, name string) (*Index, error) {
	x, refusal, err := s.claim(ctx, name)
	if refusal != "" {
		return nil, fault.Permanentf("%s cannot be rebuilt, as a row would be rejected: %s", name, refusal)
	}
	return x, err
}

// beginLoad makes the job the owner of a generation, keeps it out of people's searches, and applies
// the settings for a load.
func (sp spec) beginLoad(ctx context.Context, next *Index) error {
	next.Record.HandOver(sp.Job) // the rebuild may have begun before the job was renamed
	next.Record.Member = sp.member
	next.Record.Edit(sp.Job.Name, sp.describe)
	// An index template may have given the generation an alias, under which readers would find each row twice.
	removals := next.removals(func(alias string) bool { return !internalAlias.MatchString(alias) })
	for _, removal := range removals {
		if next.Record.Withheld == nil {
			next.Record.Withheld = index.Aliases{}
		}
		next.Record.Withheld[removal.Alias] = next.Aliases[removal.Alias]
	}
	if err := next.tuneForLoad(ctx, layered(fastLoad, hidden)); err != nil {
		return err
	}
	return sp.Indices.ChangeAliases(ctx, removals)
}

// missingFrom lists what the live index defines and the generation next lacks, among the things that cannot be
// added to a filled index: fields, mapping options, analysis and the number of shards.
func missingFrom(next, live *Index, d design) []string {
	if live == nil {
		return nil
	}
	has := next.outline()
	return slices.DeleteFunc(has.lacks(live.outline(), outlineOf(d.Definition)), func(name string) bool {
		if setting, ok := strings.CutPrefix(name, settingEntry); ok {
			return !component.MatchString(setting) && setting != "index.number_of_shards"
		}
		// A mapping option that next has with another value is accepted, as an index template may have added to it.
		return strings.HasPrefix(name, metaEntry) || (has[name] != "" && !strings.HasPrefix(name, fieldEntry))
	})
}
