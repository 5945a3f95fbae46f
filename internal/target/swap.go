package target

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"trino2es/internal/index"
)

// notCloned are the settings for which a server may give a clone its defaults, and not the original's values.
var notCloned = []string{"index.number_of_replicas", expandReplicas, "index.replication.type"}

// move takes a name, and every other alias that people search by, from one index to another.
type move struct {
	name string
	// from is nil if nothing has the name yet.
	from, to *Index
	// alias is the job's own, or empty.
	alias string
	// kept is the index that holds from's documents afterwards. It is empty if none does.
	kept string
}

// deletes reports whether from is a plain index, whose name the alias needs.
func (m *move) deletes() bool { return m.from != nil && m.from.Name == m.name }

func (m *move) changes() (changes []index.AliasChange) {
	aliases := index.Aliases{m.name: nil}
	if m.to.Record.Pattern != "" {
		aliases[m.name] = hiddenAlias
	}
	if m.alias != "" && !m.to.answersTo(m.alias) {
		aliases[m.alias] = nil
	}
	maps.Copy(aliases, m.to.Record.Withheld)
	if m.from != nil {
		maps.Copy(aliases, m.from.Aliases)
	}
	if m.deletes() {
		changes = append(changes, index.AliasChange{Action: index.RemoveIndex, Index: m.name})
	}
	for _, alias := range slices.Sorted(maps.Keys(aliases)) {
		add := index.AliasChange{Action: index.AddAlias, Index: m.to.Name, Alias: alias, Options: aliases[alias]}
		if internalAlias.MatchString(alias) { // an internal alias belongs to one generation, so it stays with the old documents
			if m.deletes() && m.kept != "" {
				add.Index = m.kept
				changes = append(changes, add)
			}
			continue
		}
		if m.from != nil && alias == m.from.formerName(m.name) { // as does the name of a generation
			add.Index, add.Options = m.from.Name, hiddenAlias
		} else if m.from != nil && !m.deletes() && m.from.answersTo(alias) {
			changes = append(changes, index.AliasChange{Action: index.RemoveAlias, Index: m.from.Name, Alias: alias})
		}
		changes = append(changes, add)
	}
	return changes
}

// swapper carries out moves in one request. It first clones each plain index that a move deletes.
type swapper struct {
	indices   Indices
	documents func(index string) Documents
	// mayLose means that the user has agreed to lose a plain index where the server makes no clones.
	mayLose bool
}

func (sp spec) swapper() swapper {
	return swapper{indices: sp.Indices, documents: sp.Documents, mayLose: true}
}

// forward moves to new generations, and records in each which one it follows.
func (s swapper) forward(ctx context.Context, moves []*move) error {
	return s.swap(ctx, moves, nil, func(m *move) { m.to.Record.Previous = m.kept })
}

// swap carries out the moves, and the further alias changes in the same request. Before that it calls edit for
// each move, and saves the record of the index that is about to serve.
//
// Both sides of a move are hidden while the aliases move, so a pattern finds only the one that has the name.
func (s swapper) swap(ctx context.Context, moves []*move, changes []index.AliasChange, edit func(*move)) error {
	err := forEach(ctx, moves, func(ctx context.Context, m *move) (err error) {
		switch {
		case m.from == nil:
		case !m.deletes():
			m.kept = m.from.Name
			if err := m.from.hide(ctx); err != nil {
				return err
			}
		case !m.from.IsClosed():
			m.kept, err = s.clone(ctx, m.from)
			lossIsAgreed := s.mayLose && errors.Is(err, index.ErrUnavailable)
			if err != nil && !lossIsAgreed {
				return fmt.Errorf("%s cannot be cloned, so it keeps serving: %w", m.name, err)
			}
		}
		edit(m)
		return m.to.Save(ctx)
	})
	if err != nil {
		return errors.Join(err, s.resume(ctx, moves))
	}
	for _, m := range moves {
		changes = append(changes, m.changes()...)
	}
	if err := s.indices.ChangeAliases(ctx, changes); err != nil {
		return errors.Join(err, s.resume(ctx, moves))
	}
	return forEach(ctx, moves, func(ctx context.Context, m *move) error {
		m.to.Aliases = index.Aliases{m.name: nil} // show goes by the name that it has gained
		return m.to.show(ctx)
	})
}

// clone blocks writes to a plain index, and returns the name of a full copy of it.
func (s swapper) clone(ctx context.Context, x *Index) (name string, err error) {
	// A clone from an earlier try is up to date only if writes have stayed blocked since.
	if x.Record.Clone == "" || x.Settings.Text(index.WriteBlock) != "true" {
		if x.Record.Clone, err = s.freeCloneName(ctx, x); err != nil {
			return "", err
		}
		// The clone inherits the record, so it too knows which settings to restore if it ever serves.
		x.Record.Original = x.UUID()
		x.willRestore(hidden)
		if err := x.tune(ctx, index.Settings{index.WriteBlock: []byte("true")}); err != nil {
			return "", err
		}
	}
	name = x.Record.Clone
	own := index.Settings{}
	for _, setting := range notCloned {
		own[setting] = x.Settings[setting]
	}
	if err := s.indices.Clone(ctx, x.Name, name, layered(hidden, own)); err != nil {
		return "", err
	}
	// A search fails unless every shard answers, so equal counts also show that the clone has come up.
	var counts [2]int64
	for i, side := range []string{x.Name, name} {
		if err := s.documents(side).Refresh(ctx); err != nil {
			return "", err
		}
		if counts[i], err = s.documents(side).Count(ctx, index.All()); err != nil {
			return "", err
		}
	}
	if counts[0] != counts[1] {
		return "", fmt.Errorf("%s has %d of its %d documents", name, counts[1], counts[0])
	}
	return name, nil
}

// freeCloneName returns a name for a plain index's clone. It deletes the outdated clone that a failed
// swap of this very index left under that name, unless someone has given that an alias.
func (s swapper) freeCloneName(ctx context.Context, x *Index) (string, error) {
	first, err := Beside(ctx, s.indices, x.Name, "v0")
	if err != nil {
		return "", err
	}
	separator := first[len(x.Name):][:1]
	for n := 1; ; n++ {
		name := first
		if n > 1 {
			name = fmt.Sprint(first, separator, n)
		}
		taken, err := s.indices.Behind(ctx, name)
		if err != nil || len(taken) == 0 {
			return name, err
		}
		// An index whose record cannot be read is not ours to delete.
		old, err := open(s.indices, taken[0])
		if err != nil {
			continue
		}
		isOurClone := old.Name == name && old.Record.Clone == name && old.Record.Original == x.UUID()
		if isOurClone && len(old.Aliases) == 0 {
			return name, s.indices.ChangeAliases(ctx, []index.AliasChange{{Action: index.RemoveIndex, Index: name}})
		}
	}
}

// tidying returns a context for undoing the first part of a swap, which outlasts a cancellation.
func tidying(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
}

// resume unblocks and shows whichever indices serve after a swap that failed, or was cancelled.
func (s swapper) resume(ctx context.Context, moves []*move) error {
	ctx, cancel := tidying(ctx)
	defer cancel()
	return forEach(ctx, moves, func(ctx context.Context, m *move) error {
		// The swap may have been made, and only its answer lost.
		x, err := Find(ctx, s.indices, m.name)
		if err != nil || x == nil {
			return err
		}
		if err := x.unblock(ctx); err != nil {
			return err
		}
		return x.show(ctx)
	})
}

// unblock lifts the block that an index was given for its clone.
func (x *Index) unblock(ctx context.Context) error {
	if x.Record.Clone == "" {
		return nil
	}
	return x.endLoad(ctx)
}
