package partitions

import (
	"errors"
	"slices"

	"trino2es/internal/source/versioned"
)

// ErrUnpartitioned means that listings differ, and no column says where.
var ErrUnpartitioned = errors.New("it has no partitions by which the changed files could be told from the rest")

// Differing returns, by the names of partition columns, values among which are those of every partition that is not the
// same in all of some listings. It returns nil if there is no such partition.
func Differing(listings ...string) (map[string]versioned.Values, error) {
	decoded := make([]listing, len(listings))
	digests := make([]uint64, len(listings))
	for i, text := range listings {
		var err error
		if decoded[i], err = decode(text); err != nil {
			return nil, err
		}
		digests[i] = decoded[i].Digest
	}
	if !vary(digests) {
		return nil, nil
	}
	differing := map[string]versioned.Values{}
	for _, column := range decoded[0].Columns {
		states := statesOf(column, decoded)
		if len(states) < len(decoded) {
			continue
		}
		values, err := differingValues(states)
		if err != nil {
			return nil, err
		}
		differing[column.Name] = values
	}
	if len(differing) == 0 {
		return nil, ErrUnpartitioned
	}
	return differing, nil
}

func vary(digests []uint64) bool {
	return slices.ContainsFunc(digests, func(digest uint64) bool { return digest != digests[0] })
}

// statesOf returns a column as it is in each of the listings that have it.
func statesOf(column listedColumn, listings []listing) (states []listedColumn) {
	for _, l := range listings {
		at := slices.IndexFunc(l.Columns, func(c listedColumn) bool { return c.Name == column.Name && c.Type == column.Type })
		if at >= 0 {
			states = append(states, l.Columns[at])
		}
	}
	return states
}

// differingValues joins the ranges that overlap, and compares what each state has in the joined ones.
func differingValues(states []listedColumn) (values versioned.Values, err error) {
	type ofState struct {
		span
		state int
	}
	var all []ofState
	for i, state := range states {
		spans, err := state.spans()
		if err != nil {
			return values, err
		}
		for _, s := range spans {
			all = append(all, ofState{s, i})
		}
		values.Null = values.Null || state.Null != states[0].Null
	}
	slices.SortFunc(all, func(a, b ofState) int { return byLow(a.span, b.span) })

	for len(all) > 0 {
		low, high := all[0].low, all[0].high
		digests := make([]uint64, len(states))
		for ; len(all) > 0 && all[0].low.point.Compare(high.point) <= 0; all = all[1:] {
			digests[all[0].state] += all[0].digest
			if all[0].high.point.Compare(high.point) > 0 {
				high = all[0].high
			}
		}
		switch {
		case !vary(digests):
		case low.text == high.text:
			values.Listed = append(values.Listed, low.text)
		default:
			values.Spans = append(values.Spans, [2]string{low.text, high.text})
		}
	}
	return values, nil
}
