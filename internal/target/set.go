package target

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"

	"trino2es/internal/document"
	"trino2es/internal/index"
	"trino2es/internal/job"
	"trino2es/internal/run"
	"trino2es/internal/source"
	"trino2es/internal/sqltype"
)

// Set is the indices of one job. Its home has the job's record, and its members have the documents.
// Most jobs have a set of one, whose only member is also its home. It is safe for concurrent use.
type Set struct {
	// spec is that of the home.
	spec
	// name is what the job calls its index, and split means that this is a pattern which gives one for each value.
	name  string
	split bool
}

// soleMember stands for the member of a set of one, wherever members go by the names that rows give them.
const soleMember = ""

// Config is a job, and the servers that are asked about its indices.
type Config struct {
	Job       job.Job
	Encoder   *document.Encoder
	Rows      Rows
	Indices   Indices
	Documents func(index string) Documents
}

// Rows are those of a job's query, as source.Relation describes them.
type Rows interface {
	Sample(ctx context.Context, rows int, each func(source.Row) error) error
	Exceeding(ctx context.Context, scope run.Scope, capacities []sqltype.Capacity, groupBy []int, each func(int, []any)) error
}

// spec is what a job wants of one index, which Job.Index names.
type spec struct {
	Config
	gauge *gauge

	// member is set if the index is one of several, and internal are the aliases that make it so.
	member   *Member
	internal index.Aliases
}

// NewSet takes the naming that Resolve gave for a job. It contacts no server.
func NewSet(c Config, naming run.Naming) *Set {
	home := spec{Config: c, gauge: newGauge(c.Rows, c.Encoder.Indices)}
	home.Job.Index = cmp.Or(naming.Home, c.Job.Index)
	return &Set{spec: home, name: c.Job.Index, split: naming.Split}
}

// specOf returns what the job wants of one of a home's members.
func (s *Set) specOf(home, name string) spec {
	sp := s.spec
	if name != soleMember {
		sp.Job.Index = name
		sp.member = &Member{Of: s.Job.Index, Name: name}
		sp.internal = memberAliases(home, name)
	}
	return sp
}

// Fresh returns the definition that a new index of the job gets.
func (s *Set) Fresh(ctx context.Context) (index.Definition, error) {
	d, err := s.designFor(ctx, nil, s.Job.Index)
	return d.Definition, err
}

// find is Find for one of the job's own indices, whose record may need the job to be migrated.
func (sp spec) find(ctx context.Context, name string) (*Index, error) {
	x, err := Find(ctx, sp.Indices, name)
	if err != nil || x == nil {
		return nil, err
	}
	return x, x.migrateFor(sp.Job)
}

// whole returns an index with all of its mapping, given one that was listed with only _meta.
func (sp spec) whole(ctx context.Context, listed *Index) (*Index, error) {
	x, err := FindAgain(ctx, sp.Indices, listed.Name, listed.UUID())
	if err != nil {
		return nil, err
	}
	return x, x.migrateFor(sp.Job)
}

// eachMember visits each member of a home with its whole definition, several at once.
func (s *Set) eachMember(ctx context.Context, home *Index, visit func(ctx context.Context, name string, x *Index) error) error {
	if !s.split {
		return visit(ctx, soleMember, home)
	}
	members, err := Members(ctx, s.Indices, home.Name)
	if err != nil {
		return err
	}
	return forEach(ctx, namesOf(members), func(ctx context.Context, name string) error {
		x, err := s.whole(ctx, members[name])
		if err != nil {
			return err
		}
		return visit(ctx, name, x)
	})
}

// indicesAtOnce lets the cluster's master take several changes in one step.
const indicesAtOnce = 8

func forEach[T any](ctx context.Context, items []T, do func(context.Context, T) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(indicesAtOnce)
	for _, item := range items {
		group.Go(func() error { return do(ctx, item) })
	}
	return group.Wait()
}

func namesOf(members map[string]*Index) []string { return slices.Sorted(maps.Keys(members)) }
