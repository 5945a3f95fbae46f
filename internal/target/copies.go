package target

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"trino2es/internal/fault"
	"trino2es/internal/index"
)

// A clone, a shrink or a restore of an index has its record too, which says whose rows it holds.
//
// ISM shrinks orders into orders_shrunken, may move the aliases there, and may delete orders later. The index that has
// the name is the one that runs keep right, so the aliases go back to it. The shrunken one gets the name once it is
// free. ILM does all of that in one step, and leaves no copy.
const (
	ismSuffix = "_shrunken"
	// heirSuffix ends a hidden alias, which marks a shrunken index after its other aliases have gone back.
	heirSuffix = ".trino2es_shrunken"
)

// HideCopies leaves searches only the index that has the job's name. It returns the copies in which the job's own
// names found rows a second time.
func (k Keeper) HideCopies(ctx context.Context) (copies []string, err error) {
	name := k.Job.Index
	all, err := k.matching(ctx, name+"*")
	if err != nil {
		return nil, err
	}
	return k.settle(ctx, name, all, func(x *Index) bool {
		related := x.answersTo(name) || namesGenerationOf(x.Name, name) || x.formerName(name) != "" || k.isShrunken(x)
		return related && x.Record.Member == nil && x.Record.isOwnedBy(k.Job.Name)
	})
}

// HideCopies is Keeper.HideCopies for each member.
func (s *Split) HideCopies(ctx context.Context) (copies []string, err error) {
	j, homeAlias := s.keeper.Job, s.keeper.Job.Index
	j.Index = s.pattern
	pattern, err := j.IndexPattern()
	if err != nil {
		return nil, err
	}
	all, err := s.keeper.matching(ctx, strings.Join(pattern.Texts, "*")+"*", homeAlias+"*")
	if err != nil {
		return nil, err
	}
	home, names, related := "", map[string]*Index{}, map[string][]*Index{}
	for _, x := range all {
		if x.answersTo(homeAlias) {
			home = x.Name
		}
		own := append(slices.Collect(maps.Keys(x.Aliases)), x.Name)
		if x.Record.isMemberOf(homeAlias) {
			names[x.Record.Member.Name], own = x, append(own, x.Record.Member.Name)
		}
		for _, name := range own {
			related[name] = append(related[name], x)
		}
	}
	for _, name := range namesOf(names) {
		k := s.keeperOf(home, name)
		if home == "" {
			k.internal = nil
		}
		found, err := k.settle(ctx, name, related[name], func(x *Index) bool {
			return x.Record.isMemberOf(homeAlias) && x.Record.Member.Name == name
		})
		if err != nil {
			return nil, err
		}
		copies = append(copies, found...)
	}
	return copies, nil
}

// matching returns the indices that fit some patterns, or have the job's alias.
func (k Keeper) matching(ctx context.Context, patterns ...string) (all []*Index, err error) {
	if k.Job.Alias != "" {
		patterns = append(patterns, k.Job.Alias)
	}
	infos, err := k.Indices.Matching(ctx, patterns)
	for _, info := range infos {
		x, unreadable := open(k.Indices, info)
		if unreadable != nil { // it is not the job's, but it has its name
			x = &Index{Info: info}
		}
		all = append(all, x)
	}
	return all, err
}

// settle shows the index that has a name, and hides the others that hold its rows.
func (k Keeper) settle(ctx context.Context, name string, all []*Index, holdsRows func(*Index) bool) (copies []string, err error) {
	var serving *Index
	var others []*Index
	for _, x := range all {
		switch {
		case x.answersTo(name):
			serving = x
		case holdsRows(x) && !x.isClosed():
			others = append(others, x)
		}
	}
	if serving == nil {
		if serving, err = k.promoteShrunken(ctx, others); err != nil {
			return nil, err
		}
	}
	for _, x := range others {
		if x == serving {
			continue
		}
		// Only a pattern of the reader's own finds a single index's old generation.
		doubles := x.Record.Member != nil || k.isShrunken(x)
		changes := k.aliasesOffCopy(x, serving)
		if doubles && (len(changes) > 0 || !x.isHidden()) {
			copies = append(copies, x.Name)
		}
		if err = k.Indices.ChangeAliases(ctx, changes); err == nil {
			err = x.hide(ctx)
		}
		if err != nil && (doubles || !fault.IsPermanent(err)) {
			return nil, err
		}
	}
	if serving == nil || !holdsRows(serving) {
		return copies, nil
	}
	return copies, serving.show(ctx)
}

// isShrunken reports whether x was shrunk from an index while that had the job's name.
func (k Keeper) isShrunken(x *Index) bool {
	name := k.Job.Index
	switch {
	case x.answersTo(name + heirSuffix):
		return true
	case x.isHiddenByUs() || namesGenerationOf(x.Name, name): // it is an old generation, or was made from one
		return false
	}
	isSource := func(source string) bool { return source == name || namesGenerationOf(source, name) }
	if source, usual := strings.CutSuffix(x.Name, ismSuffix); usual && isSource(source) {
		return true
	}
	// Under any other name, only its aliases tell it from someone's backup.
	hasOurs := slices.ContainsFunc(slices.Collect(maps.Keys(k.aliases())), x.answersTo)
	return hasOurs && isSource(x.Settings.Text("index.resize.source.name"))
}

// promoteShrunken gives the job's name, which is free, to the newest shrunken index among some. It may return nil.
func (k Keeper) promoteShrunken(ctx context.Context, candidates []*Index) (*Index, error) {
	shrunken := slices.DeleteFunc(slices.Clone(candidates), func(x *Index) bool { return !k.isShrunken(x) })
	if len(shrunken) == 0 {
		return nil, nil
	}
	const created = "index.creation_date"
	x := slices.MaxFunc(shrunken, func(a, b *Index) int { return cmp.Compare(a.Settings.Text(created), b.Settings.Text(created)) })
	aliases := k.aliases()
	aliases[k.Job.Index] = nil
	changes := append(x.additions(aliases), x.removals(func(alias string) bool { return alias == k.Job.Index+heirSuffix })...)
	x.Aliases = aliases
	return x, k.Indices.ChangeAliases(ctx, changes)
}

// aliasesOffCopy returns the changes after which no alias leads searches to a copy. serving may be nil.
func (k Keeper) aliasesOffCopy(x, serving *Index) []index.AliasChange {
	if former := x.formerName(k.Job.Index); former != "" && !x.hasHiddenAlias(former) {
		return []index.AliasChange{{Action: index.AddAlias, Index: x.Name, Alias: former, Options: hiddenAlias}}
	}
	if serving == nil || !k.isShrunken(x) {
		return nil
	}
	mark := k.Job.Index + heirSuffix
	moved := maps.Clone(x.Aliases)
	delete(moved, mark)
	return slices.Concat(
		x.removals(func(alias string) bool { return alias != mark }),
		x.additions(index.Aliases{mark: hiddenAlias}),
		serving.additions(moved),
	)
}

// formerName returns what a generation of some name was called before ILM replaced it, or "". ILM puts a prefix
// before the name, as in shrink-1a2b-orders-v1, and keeps the name as an alias.
func (x *Index) formerName(name string) string {
	for alias := range x.Aliases {
		if namesGenerationOf(alias, name) && strings.HasSuffix(x.Name, "-"+alias) {
			return alias
		}
	}
	return ""
}
