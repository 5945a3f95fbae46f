package twin

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"trino2es/internal/document"
	"trino2es/internal/index"
)

// behind returns the indices that a name stands for, in the order of their names. The caller holds the lock.
func (s *Servers) behind(name string) (found []*storedIndex) {
	for _, own := range slices.Sorted(maps.Keys(s.indices)) {
		if _, aliased := s.indices[own].Aliases[name]; aliased || own == name {
			found = append(found, s.indices[own])
		}
	}
	return found
}

// DeleteIndex deletes the indices that a name stands for, as their owner might.
func (s *Servers) DeleteIndex(name string) {
	defer s.lock()()
	for _, x := range s.behind(name) {
		delete(s.indices, x.Name)
	}
}

func (s indices) Behind(_ context.Context, name string) (infos []*index.Info, _ error) {
	defer s.lock()()
	for _, x := range s.behind(name) {
		info := x.info()
		if meta := info.Mapping["_meta"]; meta != nil {
			info.Mapping = document.Mapping{"_meta": meta}
		} else {
			info.Mapping = nil
		}
		infos = append(infos, info)
	}
	return infos, nil
}

func (s indices) ChangeAliases(ctx context.Context, changes []index.AliasChange) error {
	if err := index.CheckLease(ctx); err != nil && len(changes) > 0 {
		return err
	}
	defer s.lock()()
	for _, c := range changes {
		freed := slices.ContainsFunc(changes, func(other index.AliasChange) bool {
			return other.Action == index.RemoveIndex && other.Index == c.Alias
		})
		switch {
		case s.indices[c.Index] == nil:
			return index.ErrNoIndex
		case s.indices[c.Index].isReadOnly():
			return errBlocked(s.indices[c.Index])
		case s.indices[c.Alias] != nil && !freed:
			return fmt.Errorf("the alias %s has the name of an index", c.Alias)
		}
	}
	for _, c := range changes {
		switch c.Action {
		case index.RemoveIndex:
			delete(s.indices, c.Index)
		case index.RemoveAlias:
			delete(s.indices[c.Index].Aliases, c.Alias)
		case index.AddAlias:
			options := c.Options
			if options == nil {
				options = []byte("{}")
			}
			s.indices[c.Index].Aliases[c.Alias] = options
		}
	}
	return nil
}

func (s indices) Clone(ctx context.Context, from, to string, settings index.Settings) error {
	if err := index.CheckLease(ctx); err != nil {
		return err
	}
	defer s.lock()()
	switch original := s.indices[from]; {
	case original == nil:
		return index.ErrNoIndex
	case original.Settings.Text(index.WriteBlock) != "true":
		return fmt.Errorf("%s must be read-only to be cloned", from)
	case s.indices[to] == nil:
		s.counter++
		x := &storedIndex{Info: *original.info(), latest: maps.Clone(original.latest), searchable: maps.Clone(original.latest)}
		x.Name = to
		x.Aliases = index.Aliases{}
		x.set(index.Settings{index.WriteBlock: nil, "index.uuid": fmt.Append(nil, s.counter)})
		x.set(settings)
		s.indices[to] = x
	}
	return nil
}
