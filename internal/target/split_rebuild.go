package target

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"

	"trino2es/internal/document"
	"trino2es/internal/fault"
	"trino2es/internal/index"
	"trino2es/internal/run"
)

// Preview says what a rebuild would change and lose in the live home's members. live may be nil.
func (s *Split) Preview(ctx context.Context, live *Index) (*run.Preview, error) {
	if live == nil {
		return s.keeper.Preview(ctx, nil)
	}
	members, err := Members(ctx, s.keeper.Indices, live.Name)
	if err != nil {
		return nil, err
	}
	var changes remarks
	var lost memberLosses
	err = forEach(ctx, namesOf(members), func(ctx context.Context, name string) error {
		x, err := Find(ctx, s.keeper.Indices, name)
		if err != nil {
			return err
		}
		preview, err := s.keeperOf(live.Name, name).Preview(ctx, x)
		if err == nil {
			changes.add(name, s.pattern, preview.Changes)
			lost.add(name, preview.Losses)
		}
		return err
	})
	return &run.Preview{Changes: changes.list(), Losses: lost.list()}, err
}

// memberLosses gathers what a rebuild would lose with each member. It is safe for concurrent use.
type memberLosses struct {
	mu    sync.Mutex
	plain int
	texts []string
}

func (l *memberLosses) add(member string, losses []string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, loss := range losses {
		if loss == plainLoss(member) {
			l.plain++
		} else {
			l.texts = append(l.texts, member+": "+loss)
		}
	}
}

func (l *memberLosses) list() []string {
	losses := shortened(slices.Sorted(slices.Values(l.texts)))
	if l.plain > 0 {
		losses = append(losses, fmt.Sprintf("plain indices that are deleted to give their names to aliases, and kept as clones if the server makes those: %d", l.plain))
	}
	return losses
}

// Generation returns the home that a rebuild fills, with a member for each of the live one's: a name
// that has no rows left must come to stand for an empty index. live may be nil.
func (s *Split) Generation(ctx context.Context, live *Index) (next *Index, warnings []string, err error) {
	k := s.keeper
	if live == nil { // existing indices are adopted into a live home, so that the guard covers them too
		if live, err = s.createLive(ctx); err != nil {
			return nil, nil, err
		}
	}
	// A large run that failed has left the members refreshing seldom, which the new ones would inherit.
	if err := live.endLoad(ctx); err != nil {
		return nil, nil, err
	}
	next, name, warnings, err := k.unfinished(ctx, live, func(home *Index) (bool, error) { return s.fits(ctx, home) })
	if err == nil && next == nil {
		if name, err = freeHome(ctx, k.Indices, k.Job.Index, generationOf(name), false); err == nil {
			next, err = s.createHome(ctx, name, k.buildDigest())
		}
	}
	if err != nil {
		return nil, nil, err
	}
	next.Record.HandOver(k.Job)
	next.Record.Edit(k.Job.Name, k.describe)
	if err := next.Save(ctx); err != nil {
		return nil, nil, err
	}
	members, err := s.serving(ctx, live)
	if err != nil {
		return nil, nil, err
	}
	begun, err := Members(ctx, k.Indices, next.Name)
	if err != nil {
		return nil, nil, err
	}
	maps.Copy(members, begun)
	refusals, err := s.Admit(ctx, next, namesOf(members))
	for _, name := range slices.Sorted(maps.Keys(refusals)) {
		return nil, nil, fault.Permanentf("%s cannot be rebuilt, as a row would be rejected: %s", name, refusals[name])
	}
	return next, warnings, err
}

// fits reports whether the members of an unfinished home have all that the live ones define.
func (s *Split) fits(ctx context.Context, home *Index) (bool, error) {
	var outdated atomic.Bool
	err := s.eachPair(ctx, home, func(ctx context.Context, k Keeper, next, live *Index) error {
		d, err := k.nextDesign(ctx, live)
		if err == nil && len(missingFrom(next, live, d)) > 0 {
			outdated.Store(true)
		}
		return err
	})
	return !outdated.Load(), err
}

// eachPair visits each member of a home that is being built, and the index that has its name now, which may be nil.
func (s *Split) eachPair(ctx context.Context, home *Index, visit func(ctx context.Context, k Keeper, next, live *Index) error) error {
	members, err := Members(ctx, s.keeper.Indices, home.Name)
	if err != nil {
		return err
	}
	return forEach(ctx, namesOf(members), func(ctx context.Context, name string) error {
		next, err := FindAgain(ctx, s.keeper.Indices, members[name].Name, members[name].UUID())
		if err != nil {
			return err
		}
		live, refusal, err := s.claim(ctx, name)
		if refusal != "" {
			err = fault.Permanentf("%s cannot be rebuilt, as a row would be rejected: %s", name, refusal)
		}
		if err != nil {
			return err
		}
		return visit(ctx, s.keeperOf(home.Name, name), next, live)
	})
}

// build gives a home that is being built its member for a name. live is the index that has the name now, or nil.
func (s *Split) build(ctx context.Context, home *Index, name string, live *Index) error {
	k := s.keeperOf(home.Name, name)
	if live != nil && !live.Record.isMemberOf(k.member.Of) {
		liveHome, err := Find(ctx, k.Indices, k.member.Of)
		if err == nil && liveHome != nil {
			err = s.join(ctx, liveHome.Name, name, live)
		}
		if err != nil {
			return err
		}
	}
	d, err := k.nextDesign(ctx, live)
	if err != nil {
		return err
	}
	d.Aliases = k.internal
	// Pages that meet a new value at the same moment all try the same names, and so end with one index.
	own := WriteAlias(home.Name, name)
	next, err := Find(ctx, k.Indices, own)
	for number := generationOf(home.Name); err == nil && (next == nil || !next.answersTo(own)); number++ {
		var taken []*index.Info
		var candidate string
		if candidate, err = Beside(ctx, k.Indices, name, "v"+strconv.Itoa(number)); err != nil {
			break
		}
		// Skip a candidate that is an alias: it is the name of another value's index, which has been rebuilt.
		if taken, err = k.Indices.Behind(ctx, candidate); err == nil && (len(taken) == 0 || taken[0].Name == candidate) {
			next, err = k.create(ctx, candidate, d, "")
		}
	}
	if err != nil {
		return err
	}
	s.meet(name, next)
	s.said.add(name, s.pattern, d.warnings)
	return k.beginLoad(ctx, next)
}

// Serve moves the names and aliases of all the members to those of a filled home, in one step.
func (s *Split) Serve(ctx context.Context, next *Index, swap Swap) (warnings []string, err error) {
	k := s.keeper
	live, err := Find(ctx, k.Indices, k.Job.Index)
	if err != nil {
		return nil, err
	}
	if live == nil || live.Name != next.Name {
		if err := s.swap(ctx, next, live, swap); err != nil {
			return nil, err
		}
	} else if err := finishSwap(ctx, next, next.Record.Previous); err != nil {
		return nil, err
	}
	if previous := next.Record.Previous; previous != "" {
		warnings = append(warnings, fmt.Sprintf("%s now stands for new indices; the old ones that are kept are hidden, until you delete them: GET %s/_alias lists them", s.pattern, MembersAlias(previous)))
	}
	next.Record.Building = ""
	return warnings, next.Save(ctx)
}

func (s *Split) swap(ctx context.Context, next, live *Index, swap Swap) error {
	if err := s.guard(ctx, next, live, swap); err != nil {
		return err
	}
	var mu sync.Mutex
	moves := []*move{{name: s.keeper.Job.Index, from: live, to: next}}
	err := s.eachPair(ctx, next, func(ctx context.Context, k Keeper, to, from *Index) error {
		if err := to.RestoreSettings(ctx); err != nil {
			return err
		}
		if from != nil {
			if err := k.catchUp(ctx, to, from); err != nil {
				return err
			}
			from.Mapping = document.Mapping{"_meta": from.Mapping["_meta"]} // keep only _meta, as hundreds of members are in memory at once
		}
		to.Mapping = document.Mapping{"_meta": to.Mapping["_meta"]}
		mu.Lock()
		defer mu.Unlock()
		moves = append(moves, &move{name: k.Job.Index, from: from, to: to, alias: k.Job.Alias})
		return nil
	})
	if err == nil {
		err = s.keeper.Indices.AwaitReplicas(ctx, MembersAlias(next.Name))
	}
	if err != nil {
		return err
	}
	return s.keeper.swapper().forward(ctx, moves)
}

// guard checks again all that was checked before the rebuild began, and holds the members together to max_deletes.
func (s *Split) guard(ctx context.Context, next, live *Index, swap Swap) error {
	var lost memberLosses
	err := s.eachPair(ctx, next, func(ctx context.Context, k Keeper, _, from *Index) error {
		if from == nil {
			return nil
		}
		losses, err := k.losses(ctx, from)
		lost.add(k.Job.Index, losses)
		return err
	})
	if err == nil {
		err = Accept(lost.list(), swap.Yes)
	}
	if err != nil || live == nil {
		return err
	}
	k := s.keeper
	k.Job.Index = s.pattern
	if err := k.Documents(live.Name).Refresh(ctx); err != nil {
		return err
	}
	return k.guard().check(ctx, next, live, swap)
}
