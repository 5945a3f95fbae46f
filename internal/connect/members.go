package connect

import (
	"context"
	"errors"
	"iter"
	"sync"

	"trino2es/internal/bucket"
	"trino2es/internal/fault"
	"trino2es/internal/index"
	"trino2es/internal/target"
)

// across presents the documents of all of a home's members as those of one index. Its addresses hold the index
// name that a row gives, not the name of the generation behind it.
type across struct {
	Documents
	indices target.Indices
	home    string

	mu sync.Mutex
	// list is nil until it is needed.
	list *memberList
}

// memberList is a home's members at one moment.
type memberList struct {
	members map[string]member
	// names maps each member's real index name to the name that rows give it.
	names map[string]string
	// piped means that some member has an ingest pipeline of its own.
	piped bool
}

type member struct{ index, alias string }

// acrossMembers returns a cluster on which a home's documents are those of its members.
func acrossMembers(c Cluster) Cluster {
	documents := c.Documents
	c.Documents = func(name string) Documents {
		if !target.IsHome(name) {
			return documents(name)
		}
		return &across{Documents: documents(target.MembersAlias(name)), indices: c.Indices, home: name}
	}
	return c
}

// listWith returns the cached list if it passes test, and otherwise reads it again: any page may have added a
// member.
func (a *across) listWith(ctx context.Context, test func(*memberList) bool) (*memberList, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.list != nil && test(a.list) {
		return a.list, nil
	}
	members, err := target.Members(ctx, a.indices, a.home)
	if err != nil {
		return nil, err
	}
	a.list = &memberList{members: map[string]member{}, names: map[string]string{}}
	for name, x := range members {
		a.list.members[name] = member{index: x.Name, alias: target.WriteAlias(a.home, name)}
		a.list.names[x.Name] = name
		a.list.piped = a.list.piped || x.HasPipeline()
	}
	return a.list, nil
}

// listOf returns a list that has the members of some names, if they exist.
func listOf[T any](ctx context.Context, a *across, items []T, name func(T) string) (*memberList, error) {
	return a.listWith(ctx, func(r *memberList) bool {
		for _, item := range items {
			if _, known := r.members[name(item)]; !known {
				return false
			}
		}
		return true
	})
}

// rename turns the index that the server found a document in into the name that rows give it.
func (a *across) rename(ctx context.Context, found *string) error {
	r, err := a.listWith(ctx, func(r *memberList) bool { return r.names[*found] != "" })
	if err != nil {
		return err
	}
	if r.names[*found] == "" {
		return fault.Permanentf("the index %s was deleted or taken over during the run", *found)
	}
	*found = r.names[*found]
	return nil
}

func (a *across) Write(ctx context.Context, ingest index.Ingest, ops []*index.Op) error {
	if len(ops) == 0 {
		return nil
	}
	r, err := listOf(ctx, a, ops, func(op *index.Op) string { return op.Index })
	if err != nil {
		return err
	}
	for _, op := range ops {
		m, known := r.members[op.Index]
		if !known {
			return fault.Permanentf("the index %s was deleted during the run; the next run fills it again", op.Index)
		}
		op.Index, op.Alias = m.index, m.alias
	}
	ingest.Runs = ingest.Runs || r.piped
	if err = a.Documents.Write(ctx, ingest, ops); errors.Is(err, index.ErrNoIndex) {
		return fault.Permanentf("one of the job's indices was deleted during the run; the next run fills it again (%w)", err)
	}
	return err
}

// Get finds nothing in an index that the job does not have.
func (a *across) Get(ctx context.Context, addresses []index.Address, whole bool) ([]*index.Hit, error) {
	if len(addresses) == 0 {
		return nil, nil
	}
	r, err := listOf(ctx, a, addresses, func(address index.Address) string { return address.Index })
	if err != nil {
		return nil, err
	}
	var asked []index.Address
	var at []int
	for i, address := range addresses {
		if m, known := r.members[address.Index]; known {
			address.Index = m.index
			asked = append(asked, address)
			at = append(at, i)
		}
	}
	found, err := a.Documents.Get(ctx, asked, whole)
	hits := make([]*index.Hit, len(addresses))
	for n, hit := range found {
		hits[at[n]] = hit
		if hit != nil {
			hit.Index = addresses[at[n]].Index
		}
	}
	return hits, err
}

func (a *across) Sample(ctx context.Context, q index.Query, size int, withSource bool) ([]index.Hit, error) {
	hits, err := a.Documents.Sample(ctx, q, size, withSource)
	for i := 0; i < len(hits) && err == nil; i++ {
		err = a.rename(ctx, &hits[i].Index)
	}
	return hits, err
}

func (a *across) Fingerprints(ctx context.Context, q index.Query) (map[string]bucket.Fingerprint, error) {
	found, err := a.Documents.Fingerprints(ctx, q)
	if err != nil {
		return nil, err
	}
	byName := map[string]bucket.Fingerprint{}
	for name, sum := range found {
		if err := a.rename(ctx, &name); err != nil {
			return nil, err
		}
		byName[name] = sum
	}
	return byName, nil
}

func (a *across) Stamps(ctx context.Context, keys []int32, withAddresses bool) ([]index.Stamped, error) {
	stamps, err := a.Documents.Stamps(ctx, keys, withAddresses)
	for i := 0; i < len(stamps) && err == nil && withAddresses; i++ {
		err = a.rename(ctx, &stamps[i].Index)
	}
	return stamps, err
}

func (a *across) Scan(ctx context.Context, q index.Query, withSource bool, order ...string) iter.Seq2[index.Hit, error] {
	return renamed(ctx, a, a.Documents.Scan(ctx, q, withSource, order...), func(hit *index.Hit) *string { return &hit.Index })
}

func (a *across) ScanBuckets(ctx context.Context, q index.Query, set bucket.Set) iter.Seq2[index.Stamped, error] {
	return renamed(ctx, a, a.Documents.ScanBuckets(ctx, q, set), func(doc *index.Stamped) *string { return &doc.Index })
}

func renamed[T any](ctx context.Context, a *across, all iter.Seq2[T, error], indexOf func(*T) *string) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for item, err := range all {
			if err == nil {
				err = a.rename(ctx, indexOf(&item))
			}
			if !yield(item, err) || err != nil {
				return
			}
		}
	}
}
