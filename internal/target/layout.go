package target

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"trino2es/internal/bucket"
	"trino2es/internal/run"
)

// Layout is a job's indices as a run will write them, and the changes that they need first. Making one changes
// nothing; Set.Apply does.
type Layout struct {
	// Home has the job's record. It is nil until it exists, and until a rebuild has its generation.
	Home *Index
	// Rebuild is nil unless the run is one.
	Rebuild *run.Preview
	// Clones are the other indices in which searches find the job's rows a second time, until they are hidden.
	Clones []string

	request run.Request
	// homeName is the name that Home has, or will have.
	homeName string
	// wanted are the names that Include was given.
	wanted []string
	// The changes are made in this order, and those of the members side by side. cloneChanges also take lifecycle
	// policies off the job's own hidden indices, which the same search finds.
	cloneChanges, homeChanges []change
	warnings                  remarks

	mu            sync.Mutex
	memberChanges map[string][]change
	// members has an entry for each one that Home has, or will have.
	members  map[string]bool
	refusals map[string]string
	// forms holds one member for each distinct definition, by a digest of that. formOf gives each member's digest.
	forms      map[string]*Index
	formOf     map[string]string
	ages       map[string]run.Age
	closedSums map[string]bucket.Fingerprint
	flaws      []string
}

// change is one request, or a few, that a run must send before it writes documents.
type change struct {
	what  string
	apply func(context.Context) error
	// validate, if set, asks the server whether it would refuse the change.
	validate func(context.Context) error
}

func (s *Set) newLayout() *Layout {
	return &Layout{
		warnings:      remarks{pattern: s.name},
		memberChanges: map[string][]change{},
		members:       map[string]bool{},
		refusals:      map[string]string{},
		forms:         map[string]*Index{},
		formOf:        map[string]string{},
		ages:          map[string]run.Age{},
		closedSums:    map[string]bucket.Fingerprint{},
	}
}

// Inspect finds a job's indices, and what a run must change in them. It refuses a job that cannot write there.
func (s *Set) Inspect(ctx context.Context, request run.Request) (*Layout, error) {
	l := s.newLayout()
	l.request = request
	if err := s.planClones(ctx, l); err != nil {
		return nil, err
	}
	rebuilds := request.Kind == run.Rebuild
	live, err := s.live(ctx, rebuilds)
	if err != nil {
		return nil, err
	}
	if err := s.requireOwnHome(live); err != nil {
		return nil, err
	}
	if rebuilds {
		return l, s.planRebuild(ctx, l, live)
	}
	if err := s.checkIDs(ctx, live, request); err != nil {
		return nil, err
	}
	l.Home = live
	if s.split {
		return l, s.planMembers(ctx, l)
	}
	return l, s.planMember(ctx, l, soleMember, live)
}

// Reopen returns the layout of the indices that a run began with, for Include. It has no changes yet.
func (s *Set) Reopen(ctx context.Context, began run.Index) (_ *Layout, err error) {
	l := s.newLayout()
	if began.Name == "" { // a dry run
		l.homeName = generationName(s.Job.Index, 0)
		return l, nil
	}
	if l.Home, err = FindAgain(ctx, s.Indices, began.Name, began.UUID); err != nil {
		return nil, err
	}
	l.homeName = l.Home.Name
	members, err := Members(ctx, s.Indices, l.homeName)
	l.addMembers(members)
	return l, err
}

// Apply makes a layout's changes, and returns the layout as it is then.
func (s *Set) Apply(ctx context.Context, l *Layout) (*Layout, error) {
	// Hiding a clone may give a name to another index, so the rest is planned anew.
	if len(l.cloneChanges) > 0 {
		if err := applyAll(ctx, l.cloneChanges); err != nil {
			return nil, err
		}
		fresh, err := s.Inspect(ctx, l.request)
		if err != nil {
			return nil, err
		}
		if err := s.Include(ctx, fresh, l.wanted); err != nil {
			return nil, err
		}
		fresh.Clones = l.Clones
		l = fresh
	}
	if err := applyAll(ctx, l.homeChanges); err != nil {
		return nil, err
	}
	err := forEach(ctx, slices.Sorted(maps.Keys(l.memberChanges)), func(ctx context.Context, name string) error {
		return applyAll(ctx, l.memberChanges[name])
	})
	if err != nil {
		return nil, err
	}
	l.cloneChanges, l.homeChanges = nil, nil
	clear(l.memberChanges)
	return l, l.Home.Save(ctx)
}

func applyAll(ctx context.Context, changes []change) error {
	for _, c := range changes {
		if err := c.apply(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (l *Layout) changes() []change {
	all := slices.Concat(l.cloneChanges, l.homeChanges)
	for _, name := range slices.Sorted(maps.Keys(l.memberChanges)) {
		all = append(all, l.memberChanges[name]...)
	}
	return all
}

// HasChanges reports whether Apply has more to do than to save the home's record.
func (l *Layout) HasChanges() bool { return len(l.changes()) > 0 }

// Setup describes the changes that Apply would make.
func (l *Layout) Setup() (setup []string) {
	for _, c := range l.changes() {
		setup = append(setup, c.what)
	}
	if l.Home != nil && l.Home.isUnsaved() && !slices.Contains(setup, l.Home.saving().what) {
		setup = append(setup, l.Home.saving().what)
	}
	return shortened(setup)
}

// Validate reports what the server would refuse of the changes, and makes none.
func (l *Layout) Validate(ctx context.Context) error {
	return forEach(ctx, l.changes(), func(ctx context.Context, c change) error {
		if c.validate == nil {
			return nil
		}
		return c.validate(ctx)
	})
}

// Warnings returns what people should know of the indices.
func (l *Layout) Warnings() []string { return l.warnings.list() }

// Refusals says, for each name that Include could not make a member of, why rows may not go there.
func (l *Layout) Refusals() map[string]string { return l.refusals }

// Forms returns one member for each distinct definition among those that exist.
func (l *Layout) Forms() []*Index {
	return slices.SortedFunc(maps.Values(l.forms), func(a, b *Index) int { return strings.Compare(a.Name, b.Name) })
}

// noteForm takes in a member's definition.
func (l *Layout) noteForm(name string, x *Index) {
	mapping := maps.Clone(x.Mapping)
	delete(mapping, "_meta")
	pipelines := x.Settings.Text(defaultPipeline) + "," + x.Settings.Text(finalPipeline)
	form := run.Digest(fmt.Sprint(mapping.String(), pipelines, withholdsVectors(x.Info), IsSynthetic(x.Info)))

	l.mu.Lock()
	defer l.mu.Unlock()
	l.formOf[name] = form
	if known := l.forms[form]; known == nil || x.Name < known.Name {
		l.forms[form] = x
	}
}

func (l *Layout) addMember(name string, changes ...change) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.members[name] = true
	if len(changes) > 0 {
		l.memberChanges[name] = changes
	}
}

func (l *Layout) addMembers(members map[string]*Index) {
	for name := range members {
		l.addMember(name)
	}
}

func (l *Layout) refuse(name, reason string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.refusals[name] = reason
}
