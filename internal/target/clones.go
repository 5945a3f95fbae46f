package target

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"trino2es/internal/fault"
	"trino2es/internal/index"
	"trino2es/internal/job"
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

// planClones plans what leaves searches only the indices that have the job's names.
func (s *Set) planClones(ctx context.Context, l *Layout) error {
	if s.split {
		return s.planClonesOfMembers(ctx, l)
	}
	name := s.Job.Index
	all, err := s.matching(ctx, name+"*")
	if err != nil {
		return err
	}
	s.planUnmanaging(l, all)
	s.planHiding(l, all, func(x *Index) bool {
		related := x.answersTo(name) || namesGenerationOf(x.Name, name) || x.formerName(name) != "" || s.isShrunken(x)
		return related && x.Record.Member == nil && x.Record.isOwnedBy(s.Job.Name)
	})
	return nil
}

func (s *Set) planClonesOfMembers(ctx context.Context, l *Layout) error {
	homeAlias := s.Job.Index
	pattern, err := job.Job{Index: s.name}.IndexPattern()
	if err != nil {
		return err
	}
	all, err := s.matching(ctx, strings.Join(pattern.Texts, "*")+"*", homeAlias+"*")
	if err != nil {
		return err
	}
	s.planUnmanaging(l, all)
	var home string
	members := map[string]*Index{}
	related := map[string][]*Index{}
	for _, x := range all {
		if x.answersTo(homeAlias) {
			home = x.Name
		}
		names := append(slices.Collect(maps.Keys(x.Aliases)), x.Name)
		if x.Record.isMemberOf(homeAlias) {
			members[x.Record.Member.Name] = x
			names = append(names, x.Record.Member.Name)
		}
		for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
			related[name] = append(related[name], x)
		}
	}
	for _, name := range namesOf(members) {
		sp := s.specOf(home, name)
		if home == "" {
			sp.internal = nil
		}
		sp.planHiding(l, related[name], func(x *Index) bool {
			return x.Record.isMemberOf(homeAlias) && x.Record.Member.Name == name
		})
	}
	return nil
}

// matching returns the indices that fit some patterns, or have the job's alias.
func (sp spec) matching(ctx context.Context, patterns ...string) (all []*Index, err error) {
	if sp.Job.Alias != "" {
		patterns = append(patterns, sp.Job.Alias)
	}
	infos, err := sp.Indices.Matching(ctx, patterns)
	for _, info := range infos {
		x, unreadable := open(sp.Indices, info)
		if unreadable != nil { // it is not the job's, but it has its name
			x = &Index{Info: info}
		}
		all = append(all, x)
	}
	return all, err
}

// planHiding plans what shows the index that has the spec's name, and hides the others that hold its rows.
func (sp spec) planHiding(l *Layout, all []*Index, holdsRows func(*Index) bool) {
	var serving *Index
	var others []*Index
	for _, x := range all {
		switch {
		case x.answersTo(sp.Job.Index):
			serving = x
		case holdsRows(x) && (!x.IsClosed() || sp.isShrunken(x)): // a closed one may still have aliases, or be the heir
			others = append(others, x)
		}
	}
	if serving == nil {
		serving = sp.planPromotion(l, others)
	}
	for _, x := range others {
		aliasChanges := sp.aliasesOffClone(x, serving)
		if x == serving || (len(aliasChanges) == 0 && (x.isHidden() || x.IsClosed())) {
			continue
		}
		// Only a pattern of the reader's own finds a single index's old generation.
		doubles := x.Record.Member != nil || sp.isShrunken(x)
		if x.isReadOnly() {
			if doubles {
				l.refusedBy(x, "it cannot be hidden, and searches find its rows a second time")
			}
			continue
		}
		if doubles {
			l.Clones = append(l.Clones, x.Name)
		}
		hide := func(ctx context.Context) error {
			err := sp.Indices.ChangeAliases(ctx, aliasChanges)
			if err == nil {
				err = x.hide(ctx)
			}
			if !doubles && fault.IsPermanent(err) { // the role need not allow it
				return nil
			}
			return err
		}
		l.cloneChanges = append(l.cloneChanges, change{what: "hide " + x.Name, apply: hide})
	}
	switch {
	case serving == nil || !holdsRows(serving) || !serving.isHiddenByUs():
	case serving.isReadOnly():
		l.refusedBy(serving, "it stays hidden from patterns")
	default:
		l.cloneChanges = append(l.cloneChanges, change{what: "show " + serving.Name, apply: serving.show})
	}
}

// isShrunken reports whether x was shrunk from an index while that had the job's name.
func (sp spec) isShrunken(x *Index) bool {
	name := sp.Job.Index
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
	hasOurs := slices.ContainsFunc(slices.Collect(maps.Keys(sp.aliases())), x.answersTo)
	return hasOurs && isSource(x.Settings.Text(resizeSource))
}

// planPromotion picks the newest shrunken index among some to get the spec's name, which is free. It may return nil.
func (sp spec) planPromotion(l *Layout, candidates []*Index) *Index {
	shrunken := slices.DeleteFunc(slices.Clone(candidates), func(x *Index) bool { return !sp.isShrunken(x) })
	if len(shrunken) == 0 {
		return nil
	}
	const created = "index.creation_date"
	x := slices.MaxFunc(shrunken, func(a, b *Index) int {
		return cmp.Compare(a.Settings.Text(created), b.Settings.Text(created))
	})
	aliases := sp.aliases()
	if x.IsClosed() { // it would fail every search of the job's alias
		delete(aliases, sp.Job.Alias)
	}
	aliases[sp.Job.Index] = nil
	isHeirs := func(alias string) bool { return alias == sp.Job.Index+heirSuffix }
	changes := append(x.additions(aliases), x.removals(isHeirs)...)
	l.cloneChanges = append(l.cloneChanges, aliasing(sp.Indices, "give the name "+sp.Job.Index+" to "+x.Name, changes)...)
	x.Aliases = aliases
	return x
}

// aliasesOffClone returns the changes after which no alias leads searches to a clone. serving may be nil.
func (sp spec) aliasesOffClone(x, serving *Index) []index.AliasChange {
	if former := x.formerName(sp.Job.Index); former != "" && !x.hasHiddenAlias(former) {
		return []index.AliasChange{{Action: index.AddAlias, Index: x.Name, Alias: former, Options: hiddenAlias}}
	}
	if serving == nil || !sp.isShrunken(x) {
		return nil
	}
	heirs := sp.Job.Index + heirSuffix
	moved := maps.Clone(x.Aliases)
	delete(moved, heirs)
	return slices.Concat(
		x.removals(func(alias string) bool { return alias != heirs }),
		x.additions(index.Aliases{heirs: hiddenAlias}),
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
