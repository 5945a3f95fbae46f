package twin

import (
	"cmp"
	"context"
	"encoding/json/v2"
	"iter"
	"maps"
	"slices"

	"trino2es/internal/bucket"
	"trino2es/internal/document"
	"trino2es/internal/index"
)

type documents struct {
	*Servers
	name string
}

var stampOrder = []string{"trino2es.key", "trino2es.high", "trino2es.low"}

func (doc *storedDocument) stamped() index.Stamped {
	stamp, _ := document.ReadStamp(doc.Source)
	return index.Stamped{Stamp: stamp.Stamp, Address: doc.Address(), Version: doc.Version}
}

// foundIn returns a copy of a document, with Index set unless the request used that index's own name.
func (d documents) foundIn(x *storedIndex, doc storedDocument) *storedDocument {
	if x.Name != d.name {
		doc.Index = x.Name
	}
	return &doc
}

// search returns the searchable documents that match, in the order of some fields.
func (d documents) search(q index.Query, order ...string) (found []*storedDocument, _ error) {
	defer d.lock()()
	all, err := d.openBehind(d.name)
	if err != nil {
		return nil, err
	}
	query := copyOf[any](q)
	for _, x := range all {
		for _, doc := range x.searchable {
			if doc.matches(query) {
				found = append(found, d.foundIn(x, *doc))
			}
		}
	}
	slices.SortFunc(found, func(a, b *storedDocument) int {
		for _, field := range order {
			if c := slices.CompareFunc(a.values(field), b.values(field), compareJSON); c != 0 {
				return c
			}
		}
		return cmp.Compare(a.SeqNo, b.SeqNo)
	})
	return found, nil
}

// yielded turns a search's outcome into a sequence.
func yielded[T any](items []T, err error) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		if err != nil {
			yield(*new(T), err)
		}
		for _, item := range items {
			if !yield(item, nil) {
				return
			}
		}
	}
}

func (d documents) Refresh(context.Context) error {
	defer d.lock()()
	all, err := d.openBehind(d.name)
	for _, x := range all {
		x.searchable = maps.Clone(x.latest)
	}
	return err
}

func (d documents) Count(_ context.Context, q index.Query) (int64, error) {
	found, err := d.search(q)
	return int64(len(found)), err
}

func (d documents) hits(q index.Query, withSource bool, order ...string) (hits []index.Hit, _ error) {
	found, err := d.search(q, order...)
	for _, doc := range found {
		hit := doc.Hit
		for _, field := range order {
			value, _ := json.Marshal(doc.values(field)[0])
			hit.Sort = append(hit.Sort, value)
		}
		if !withSource {
			hit.Source = nil
		}
		hits = append(hits, hit)
	}
	return hits, err
}

func (d documents) Sample(_ context.Context, q index.Query, size int, withSource bool) ([]index.Hit, error) {
	hits, err := d.hits(q, withSource)
	return hits[:min(size, len(hits))], err
}

func (d documents) Scan(_ context.Context, q index.Query, withSource bool, order ...string) iter.Seq2[index.Hit, error] {
	return yielded(d.hits(q, withSource, order...))
}

func (d documents) Get(_ context.Context, addresses []index.Address, whole bool) (hits []*index.Hit, _ error) {
	defer d.lock()()
	for _, address := range addresses {
		x := d.find(cmp.Or(address.Index, d.name))
		if x == nil {
			return nil, index.ErrNoIndex
		}
		if x.IsClosed() {
			return nil, errClosed(x)
		}
		var hit *index.Hit
		if doc := x.latest[x.placeOf(address)]; doc != nil {
			hit = &d.foundIn(x, *doc).Hit
			if !whole {
				stamp := maps.Clone(doc.fields)
				maps.DeleteFunc(stamp, func(name string, _ any) bool { return name != document.StampField })
				hit.Source, _ = json.Marshal(stamp)
			}
		}
		hits = append(hits, hit)
	}
	return hits, nil
}

func (d documents) stamps(q index.Query) (stamps []index.Stamped, _ error) {
	found, err := d.search(index.All(index.Ours(), q), stampOrder...)
	for _, doc := range found {
		stamps = append(stamps, doc.stamped())
	}
	return stamps, err
}

func (d documents) Buckets(_ context.Context, q index.Query, bits int) (map[int]bucket.Fingerprint, error) {
	stamps, err := d.stamps(q)
	buckets := map[int]bucket.Fingerprint{}
	for _, stamp := range stamps {
		sum := buckets[bucket.Of(stamp.Key, bits)]
		sum.Add(bucket.One(stamp.Hash))
		buckets[bucket.Of(stamp.Key, bits)] = sum
	}
	return buckets, err
}

func (d documents) Fingerprint(ctx context.Context, q index.Query) (bucket.Fingerprint, error) {
	buckets, err := d.Buckets(ctx, q, 1)
	return bucket.Sum(slices.Collect(maps.Values(buckets))), err
}

func (d documents) Fingerprints(_ context.Context, q index.Query) (map[string]bucket.Fingerprint, error) {
	stamps, err := d.stamps(q)
	sums := map[string]bucket.Fingerprint{}
	for _, stamp := range stamps {
		name := cmp.Or(stamp.Index, d.name)
		sums[name] = bucket.Sum([]bucket.Fingerprint{sums[name], bucket.One(stamp.Hash)})
	}
	return sums, err
}

func (d documents) Stamps(_ context.Context, keys []int32, withAddresses bool) ([]index.Stamped, error) {
	stamps, err := d.stamps(index.WithKeys(keys))
	for i := range stamps {
		stamps[i].Version = index.Version{}
		if !withAddresses {
			stamps[i].Address = index.Address{}
		}
	}
	return stamps, err
}

func (d documents) Probe(_ context.Context, wanted []document.Stamp) (probe index.Probe, err error) {
	keys, isWanted := map[int32]bool{}, map[document.Stamp]bool{}
	for _, stamp := range wanted {
		keys[stamp.Key] = true
		isWanted[stamp] = true
	}
	stamps, err := d.stamps(index.All())
	for _, stored := range stamps {
		if keys[stored.Key] {
			probe.Add(bucket.One(stored.Hash))
			probe.MayMatch = probe.MayMatch || isWanted[stored.Stamp]
		}
	}
	return probe, err
}

func (d documents) ScanBuckets(_ context.Context, q index.Query, set bucket.Set) iter.Seq2[index.Stamped, error] {
	stamps, err := d.stamps(q)
	for i := range stamps {
		stamps[i].Lookups = 0
	}
	return yielded(slices.DeleteFunc(stamps, func(stamp index.Stamped) bool { return !inSet(set, stamp.Key) }), err)
}

func (d documents) Tokens(_ context.Context, q index.Query) iter.Seq2[string, error] {
	found, err := d.search(q)
	var tokens []string
	for _, doc := range found {
		for _, token := range doc.values("trino2es.uses") {
			tokens = append(tokens, token.(string))
		}
	}
	slices.Sort(tokens)
	return yielded(slices.Compact(tokens), err)
}

// Sources withholds nothing.
func (d documents) Sources(_ context.Context, keys []int32, _ bool) ([]index.Hit, error) {
	return d.hits(index.WithKeys(keys), true)
}
