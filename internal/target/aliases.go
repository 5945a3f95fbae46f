package target

import (
	"context"
	"maps"
	"regexp"
	"slices"

	"trino2es/internal/index"
	"trino2es/internal/job"
)

// aliases returns the aliases that the job's index must have while it serves.
func (sp spec) aliases() index.Aliases {
	all := index.Aliases{}
	maps.Copy(all, sp.internal)
	if sp.Job.Alias != "" {
		all[sp.Job.Alias] = []byte("{}")
	}
	return all
}

// checkAlias refuses a job whose alias is the name of an index, even if a rebuild has turned that name into an alias.
func (sp spec) checkAlias(ctx context.Context) error {
	alias := sp.Job.Alias
	if alias == "" {
		return nil
	}
	infos, err := sp.Indices.Behind(ctx, alias)
	for _, info := range infos {
		if info.Name == alias {
			return job.Mistakef("alias", "%s is the name of an index; choose another, or delete that index first", alias)
		}
		x, err := open(sp.Indices, info)
		if err != nil {
			return err
		}
		// The job's own index may be called orders-v2, and have the alias orders.
		if x.isGenerationOf(alias) && !x.answersTo(sp.Job.Index) {
			return job.Mistakef("alias", "%s is the name of a rebuilt index, and would find the documents of %s too; "+
				"choose another, or take the alias off that index first", alias, x.Name)
		}
	}
	return err
}

// generationSuffix is what the name of a generation or a clone adds to that of its index.
var generationSuffix = regexp.MustCompile(`[-_]v\d+([-_]\d+)?$`)

// namesGenerationOf reports whether candidate is what a generation or a clone of an index would be called.
func namesGenerationOf(candidate, name string) bool {
	return candidate != name && generationSuffix.ReplaceAllString(candidate, "") == name
}

// isGenerationOf reports whether the index has the documents that a job wrote under some name.
func (x *Index) isGenerationOf(name string) bool {
	if member := x.Record.Member; member != nil {
		return member.Name == name
	}
	return len(x.Record.Jobs) > 0 && generationSuffix.ReplaceAllString(x.Name, "") == name
}

// additions returns the changes that give an index the aliases that it lacks. Those that it has keep their filters.
func (x *Index) additions(aliases index.Aliases) (changes []index.AliasChange) {
	for _, alias := range slices.Sorted(maps.Keys(aliases)) {
		if !x.answersTo(alias) {
			changes = append(changes, index.AliasChange{Action: index.AddAlias, Index: x.Name, Alias: alias, Options: aliases[alias]})
		}
	}
	return changes
}

// removals returns the changes that take from an index those of its aliases that pass a test.
func (x *Index) removals(test func(alias string) bool) (changes []index.AliasChange) {
	for _, alias := range slices.Sorted(maps.Keys(x.Aliases)) {
		if test(alias) {
			changes = append(changes, index.AliasChange{Action: index.RemoveAlias, Index: x.Name, Alias: alias})
		}
	}
	return changes
}

// ShedAliases removes the aliases that index templates gave a new index, if its record has Templated set.
func (x *Index) ShedAliases(ctx context.Context) error {
	if !x.Record.Templated {
		return nil
	}
	if err := x.indices.ChangeAliases(ctx, x.removals(func(string) bool { return true })); err != nil {
		// Another page may have taken them off first.
		if now, _ := Find(ctx, x.indices, x.Name); now == nil || len(now.Aliases) > 0 {
			return err
		}
	}
	x.Record.Templated = false
	return x.Save(ctx)
}

// Abandoned returns the indices that the job wrote under an earlier form of its index, and that its alias still finds.
func (s *Set) Abandoned(ctx context.Context) (names []string, err error) {
	if s.Job.Alias == "" {
		return nil, nil
	}
	all, err := s.matching(ctx)
	for _, x := range all {
		isCurrent := x.answersTo(s.Job.Index) || x.Record.isMemberOf(s.Job.Index) || s.isShrunken(x)
		if !isCurrent && x.Record.isOwnedBy(s.Job.Name) {
			names = append(names, x.Name)
		}
	}
	return names, err
}

// aliasing returns some changes to aliases as one change, or as none if there are none.
func aliasing(indices Indices, what string, changes []index.AliasChange) []change {
	if len(changes) == 0 {
		return nil
	}
	return []change{{what: what, apply: func(ctx context.Context) error { return indices.ChangeAliases(ctx, changes) }}}
}
