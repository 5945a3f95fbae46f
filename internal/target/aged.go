package target

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"trino2es/internal/bucket"
	"trino2es/internal/fault"
	"trino2es/internal/index"
	"trino2es/internal/run"
)

// A member that takes no writes is aged. Runs go on without it, and its home remembers what they could not do.

// Ageing is what a home's record keeps for the time when a member is aged. It has them by the names that rows give.
type Ageing struct {
	// Seen has each member as the last run that could read it left it. A closed one cannot be asked.
	Seen map[string]Seen `json:"seen,omitempty"`
	// Behind are those that have missed changes, or may have.
	Behind []string `json:"behind,omitempty"`
	// Closed are those that a run could not look into, since the last one that compared everything.
	Closed []string `json:"closed,omitempty"`
}

// Seen is the fingerprint of our documents in an index.
type Seen struct {
	UUID string             `json:"uuid"`
	Sum  bucket.Fingerprint `json:"sum"`
}

// age leaves out the block that a server sets on a full disk, and the one that a swap sets for a clone.
func (x *Index) age() run.Age {
	switch {
	case x.IsClosed():
		return run.Closed
	case x.isReadOnly():
		return run.ReadOnly
	case x.isMounted():
		return run.Mounted
	case x.untuned().Text(index.WriteBlock) == "true":
		return run.Blocked
	}
	return ""
}

// isLeftAlone reports whether runs leave even the index's definition and aliases alone. A closed one would take the changes,
// but an alias of it fails every search that goes through that alias.
func (x *Index) isLeftAlone() bool { return x.IsClosed() || x.isReadOnly() }

// noteAge takes in a member, if it is aged.
func (l *Layout) noteAge(name string, x *Index) {
	if name == soleMember || x.age() == "" {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.ages[name] = x.age()
	if seen, known := l.Home.seen(name, x); known && x.IsClosed() {
		l.closedSums[name] = seen.Sum
	}
}

// seen returns what a home knows of a member's documents. The home may be nil.
func (x *Index) seen(name string, member *Index) (Seen, bool) {
	if x == nil {
		return Seen{}, false
	}
	seen, known := x.Record.Ageing.Seen[name]
	return seen, known && seen.UUID == member.UUID()
}

// Ages returns the members that take no writes.
func (l *Layout) Ages() map[string]run.Age { return maps.Clone(l.ages) }

// ClosedSums returns the fingerprint of each closed member that a run has seen open.
func (l *Layout) ClosedSums() map[string]bucket.Fingerprint { return l.closedSums }

// Flaws returns what stays wrong for searches, because a read-only index refuses the change that would mend it.
func (l *Layout) Flaws() []string { return shortened(slices.Sorted(slices.Values(l.flaws))) }

func (l *Layout) refusedBy(x *Index, wrong string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.flaws = append(l.flaws, fmt.Sprintf("%s is read-only, so %s; %s", x.Name, wrong, run.ReadOnly.Remedy(x.Name)))
}

// ClosedAmong returns the names of the closed ones among some aged members, in order.
func ClosedAmong(ages map[string]run.Age) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(ages)), func(name string) bool { return ages[name] != run.Closed })
}

// RequireSameClosed returns a home's members. It fails if other ones are closed than a run began with, as searches have
// then left out documents that the run counted on, or found ones that it did not.
func (x *Index) RequireSameClosed(ctx context.Context, began map[string]run.Age) (map[string]*Index, error) {
	members, err := Members(ctx, x.indices, x.Name)
	if err != nil {
		return nil, err
	}
	for _, name := range namesOf(members) {
		if members[name].IsClosed() != (began[name] == run.Closed) {
			return nil, fault.Permanentf("the index %s was closed or opened during the run; the next run goes on from there", name)
		}
	}
	return members, nil
}

// NoteSums records what each of a home's members holds. sums has those of the open ones with documents, which may be
// too large to be exact. The caller saves the record.
func (s *Set) NoteSums(ctx context.Context, home *Index, members map[string]*Index, sums map[string]bucket.Fingerprint) (err error) {
	all := map[string]Seen{}
	for name, x := range members {
		if x.IsClosed() {
			if seen, known := home.seen(name, x); known {
				all[name] = seen
			}
			continue
		}
		sum := sums[name]
		if !sum.IsExact() {
			if sum, err = Tally(ctx, s.Documents(WriteAlias(home.Name, name)), true); err != nil {
				return err
			}
		}
		all[name] = Seen{UUID: x.UUID(), Sum: sum}
	}
	home.Record.Ageing.Seen = all
	return nil
}

// requireMovable refuses a rebuild that would have to take a member's name from a closed or read-only index. Nobody can
// tell what the one would lose, and the other keeps its aliases.
func requireMovable(name string, x *Index) error {
	if name == soleMember || !x.isLeftAlone() {
		return nil
	}
	return fault.Permanentf("%s is %s, so a rebuild cannot replace it; %s, or delete it", name, x.age(), x.age().Remedy(name))
}

// requireOwnHome refuses a home that ILM has replaced with a mounted copy, as the members' aliases go by the home's name.
func (s *Set) requireOwnHome(home *Index) error {
	if !s.split || home == nil || strings.HasPrefix(home.Name, Suffixed(s.Job.Index, "v")) {
		return nil
	}
	return fault.Permanentf("a lifecycle policy has replaced the job's state index with %s; delete that, "+
		"and the next run compares everything", home.Name)
}
