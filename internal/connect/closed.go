package connect

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"trino2es/internal/bucket"
	"trino2es/internal/run"
)

// SumsOf returns the fingerprint of the rows that name each of some indices, and leaves out those that none names. It
// first finds which values those rows have, so that Trino can skip the others and need not hash them.
func (c *Conn) SumsOf(ctx context.Context, indices []string) (map[string]bucket.Fingerprint, error) {
	names := c.Encoder.Indices
	first := names.Columns()[0]
	listed := map[string]bool{}
	err := c.Source.Distinct(ctx, nil, names.Columns(), func(values []any) error {
		if slices.Contains(indices, names.Of(values)) {
			listed[fmt.Sprint(values[first])] = true
		}
		return nil
	})
	if err != nil || len(listed) == 0 {
		return nil, err
	}
	sums := map[string]bucket.Fingerprint{}
	scope := run.Scope{{Column: c.columns[first].Name, In: slices.Sorted(maps.Keys(listed))}}
	err = c.Source.Sums(ctx, scope, names.Columns(), func(values []any, sum bucket.Fingerprint) {
		if name := names.Of(values); slices.Contains(indices, name) {
			sum.Add(sums[name]) // different values can give one name
			sums[name] = sum
		}
	})
	return sums, err
}

// MarkedAmong returns those of some indices that a row which deleted_when marks names.
func (c *Conn) MarkedAmong(ctx context.Context, indices []string) (map[string]bool, error) {
	names, marked := c.Encoder.Indices, map[string]bool{}
	err := c.Source.DistinctDeleted(ctx, names.Columns(), func(values []any) error {
		if name := names.Of(values); slices.Contains(indices, name) {
			marked[name] = true
		}
		return nil
	})
	return marked, err
}
