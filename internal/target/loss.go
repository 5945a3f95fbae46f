package target

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"trino2es/internal/document"
	"trino2es/internal/run"
	"trino2es/internal/sqltype"
)

// Excess gives, by the digest of a sqltype.Capacity, the indices whose rows exceed it. The one index of a job is
// called "". A capacity that no row exceeds has an empty list, and one that was not tested has none.
type Excess map[string][]string

// gauge tests a query's values against fields' capacities. It is safe for concurrent use.
type gauge struct {
	values Rows
	names  *document.IndexNames

	mu sync.Mutex
	// whole has what was found in all the rows, so that a rebuild asks once for all its indices.
	whole Excess
}

// newGauge takes the names of the job's indices, which are nil if it has only one.
func newGauge(values Rows, names *document.IndexNames) *gauge {
	return &gauge{values: values, names: names, whole: Excess{}}
}

func digestOf(n document.Narrowing) string { return run.Digest(n.String()) }

// measure asks Trino nothing if there are no narrowings, as in an index whose mapping follows from the columns.
func (g *gauge) measure(ctx context.Context, scope run.Scope, narrowings []document.Narrowing) (Excess, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	found := Excess{}
	var digests []string
	var capacities []sqltype.Capacity
	for _, n := range narrowings {
		digest := digestOf(n)
		if _, listed := found[digest]; listed {
			continue
		}
		indices, known := g.whole[digest]
		found[digest] = indices
		if !known {
			digests = append(digests, digest)
			capacities = append(capacities, n.Capacity)
		}
	}
	if len(capacities) == 0 {
		return found, nil
	}
	err := g.values.Exceeding(ctx, scope, capacities, g.names.Columns(), func(i int, values []any) {
		found[digests[i]] = append(found[digests[i]], g.names.Of(values))
	})
	if err != nil {
		return nil, err
	}
	for _, indices := range found {
		slices.Sort(indices)
	}
	if len(scope) == 0 {
		maps.Copy(g.whole, found)
	}
	return found, nil
}

// Narrow gives, by the name that rows give an index, the fields in it that may silently change values.
// Those under "" are for any index that is not listed.
type Narrow map[string][]document.Narrowing

func (all Narrow) list() []document.Narrowing {
	return slices.Concat(slices.Collect(maps.Values(all))...)
}

// IsMeasured reports whether an earlier result covers every field.
func (all Narrow) IsMeasured(before Excess) bool {
	return !slices.ContainsFunc(all.list(), func(n document.Narrowing) bool {
		_, measured := before[digestOf(n)]
		return !measured
	})
}

// Measure brings an earlier result up to date. If all values fitted then, it reads only the scope's rows.
func (s *Set) Measure(ctx context.Context, all Narrow, before Excess, scope run.Scope) (Excess, error) {
	if !all.IsMeasured(before) || len(all.Losses(before)) > 0 {
		return s.gauge.measure(ctx, nil, all.list())
	}
	found, err := s.gauge.measure(ctx, scope, all.list())
	if err != nil || len(scope) == 0 {
		return found, err
	}
	for digest, indices := range found {
		found[digest] = run.Union(indices, before[digest])
	}
	return found, nil
}

// Losses describes the fields in which searches see other values than the query holds.
func (all Narrow) Losses(excess Excess) []string {
	losses := map[string]bool{}
	for name, narrowings := range all {
		for _, n := range narrowings {
			isLost := slices.ContainsFunc(excess[digestOf(n)], func(index string) bool {
				_, listed := all[index]
				return index == name || (name == "" && !listed)
			})
			if isLost {
				losses[n.Effect] = true
			}
		}
	}
	return shortened(slices.Sorted(maps.Keys(losses)))
}

// narrowings lists the fields that hold less than their columns can, other than those that the job's own mappings
// ask for. derived is Record.Derived. Each Effect is a whole sentence.
func (sp spec) narrowings(mapping, own document.Mapping, derived map[string]string, in ingest) (all []document.Narrowing) {
	for leaf := range sp.Encoder.Leaves(mapping) {
		field := mapping.Find(leaf.Path)
		if field == nil || leaf.Opaque || in.reshapes(leaf.Path) {
			continue
		}
		narrowings := leaf.Narrowings(field)
		if derived[leaf.Path] == kindOf(field) && hides(field, leaf.Derived()) {
			narrowings = []document.Narrowing{{
				Path: leaf.Path, Option: "type", Effect: "in which its values cannot be searched as such", Wider: leaf.Derived(),
				Capacity: sqltype.Capacity{Column: leaf.Column, Within: leaf.Within, Holds: sqltype.Nothing},
			}}
		}
		asked := askedFor(own, leaf)
		for _, n := range narrowings {
			isAsked := asked[n.Option] != nil && covers(field[n.Option], asked[n.Option])
			n.Effect = fmt.Sprintf("%s is a %s, and its field is mapped as %s, %s", n.Path, leaf.Type, field.Type(), n.Effect)
			switch {
			case isAsked && !n.Unwanted:
				continue
			case isAsked:
				n.Effect += fmt.Sprintf("; give it %s in mappings, and run `trino2es backfill --rebuild`", n.Wider)
			case asked[n.Option] == nil && !n.Unwanted:
				n.Effect += fmt.Sprintf("%s, or give the field that %s in mappings to accept this", rebuildChangesIt, n.Option)
			default:
				n.Effect += rebuildChangesIt
			}
			all = append(all, n)
		}
	}
	return all
}

// hides reports whether a field that was derived from a column's former type keeps its values from the searches
// that suit its present one.
func hides(field, wanted document.Mapping) bool {
	switch kind := kindOf(field); kind {
	case "object", "binary":
		return kindOf(wanted) != kind
	case "keyword":
		return !slices.Contains([]string{"keyword", "boolean", "binary", "object"}, wanted.Type())
	case "date":
		return wanted.Type() != kind && wanted.Type() != "keyword"
	}
	return false
}

// askedFor returns the options that the job itself gives a leaf.
func askedFor(own document.Mapping, leaf document.Leaf) document.Mapping {
	templates, _ := own["dynamic_templates"].([]any)
	return merged(dynamicField(templates, leaf.Path, leaf.Derived()), own.Find(leaf.Path))
}

// widen gives the fields of a new generation the mappings that the query's values need.
func (sp spec) widen(ctx context.Context, d *design) error {
	narrowings := sp.narrowings(d.Mapping, d.own, d.derived, d.ingest)
	if len(narrowings) == 0 {
		return nil
	}
	excess, err := sp.gauge.measure(ctx, nil, narrowings)
	if err != nil {
		return err
	}
	name := ""
	if sp.member != nil {
		name = sp.member.Name
	}
	for _, n := range narrowings {
		if !slices.Contains(excess[digestOf(n)], name) {
			continue
		}
		wider := overlay(overlay(d.Mapping.Find(n.Path), n.Wider), d.own.Find(n.Path))
		d.Mapping = withField(d.Mapping, n.Path, wider)
		if n.Option == "type" {
			d.derived[n.Path] = kindOf(wider)
		}
	}
	return nil
}
