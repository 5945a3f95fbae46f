package partitions

import (
	"cmp"
	"encoding/json/v2"
	"errors"
	"slices"

	"github.com/cespare/xxhash/v2"

	"trino2es/internal/source/versioned"
	"trino2es/internal/sqltype"
)

// A listing is kept in an index's record and in the input of each step of a run. These keep it small.
const (
	maxRanges = 128
	maxBytes  = 8 << 10
)

const listingFormat = 1

// listing is the stored form. Each digest in it is the sum of some partitions' digests, so that ranges can be compared
// wherever each listing has cut them.
type listing struct {
	Format  int            `json:"format"`
	Digest  uint64         `json:"digest"`
	Columns []listedColumn `json:"columns,omitempty"`
}

// listedColumn divides all the partitions by one column.
type listedColumn struct {
	Name string `json:"name"`
	Type string `json:"type"`
	Null uint64 `json:"null,omitzero"`
	// Lows, Highs and Digests describe ranges, which do not overlap. A range of one value has an empty high.
	Lows    []string `json:"lows"`
	Highs   []string `json:"highs"`
	Digests []uint64 `json:"digests"`
}

// span is the partitions whose values in a column lie from low to high.
type span struct {
	low, high value
	digest    uint64
}

type value struct {
	text  string
	point sqltype.Point
}

func parseValue(text, typeName string) (value, error) {
	point, err := sqltype.ParsePoint(text, versioned.Column{TypeName: typeName}.Type())
	return value{text, point}, err
}

func byLow(a, b span) int { return a.low.point.Compare(b.low.point) }

// sums adds up partitions' digests: all of them, and those with each value of each usable column.
type sums struct {
	all     uint64
	columns []columnSums
}

type columnSums struct {
	versioned.Column
	// position is the column's among a partition's values.
	position int
	null     uint64
	byValue  map[string]uint64
}

func newSums(columns []versioned.Column) *sums {
	s := &sums{}
	for _, column := range Usable(columns) {
		s.columns = append(s.columns, columnSums{Column: column, position: slices.Index(columns, column), byValue: map[string]uint64{}})
	}
	return s
}

func (s *sums) add(p partition) {
	s.all += p.digest
	for i := range s.columns {
		column := &s.columns[i]
		if text, hasValue := p.values[column.position].(string); hasValue {
			column.byValue[text] += p.digest
		} else {
			column.null += p.digest
		}
	}
}

// encode leaves out a column whose values cannot be ordered, or are too long. Its partitions still count in the whole.
func (s *sums) encode() (string, error) {
	stored := listing{Format: listingFormat, Digest: s.all}
	const framing = 100
	for _, column := range s.columns {
		if listed, fits := column.within(maxRanges/len(s.columns), (maxBytes-framing)/len(s.columns)); fits {
			stored.Columns = append(stored.Columns, listed)
		}
	}
	text, err := json.Marshal(stored)
	return string(text), err
}

// within lists the column in no more than so many ranges and bytes, and reports whether that can be done.
func (c columnSums) within(ranges, bytes int) (listedColumn, bool) {
	spans := make([]span, 0, len(c.byValue))
	for text, digest := range c.byValue {
		v, err := parseValue(text, c.TypeName)
		if err != nil {
			return listedColumn{}, false
		}
		spans = append(spans, span{low: v, high: v, digest: digest})
	}
	slices.SortFunc(spans, byLow)
	for ; ranges > 0; ranges /= 2 {
		listed := listedColumn{Name: c.Name, Type: c.TypeName, Null: c.null}
		for _, s := range coarsen(spans, ranges) {
			if s.high.text == s.low.text {
				s.high.text = ""
			}
			listed.Lows = append(listed.Lows, s.low.text)
			listed.Highs = append(listed.Highs, s.high.text)
			listed.Digests = append(listed.Digests, s.digest)
		}
		if text, err := json.Marshal(listed); err == nil && len(text) <= bytes {
			return listed, true
		}
	}
	return listedColumn{}, false
}

// coarsen joins single values, which are in order, into no more than so many ranges.
//
// The highest stay single, as the latest days change most often. The others are cut after the values with the lowest
// hashes, so that the cuts stay where they are as partitions come and go.
func coarsen(values []span, ranges int) (joined []span) {
	if len(values) <= ranges {
		return values
	}
	older, latest := values[:len(values)-ranges/2], values[len(values)-ranges/2:]
	hashes := make([]uint64, len(older))
	places := make([]int, len(older)-1)
	for i := range places {
		places[i] = i
		hashes[i] = xxhash.Sum64String(older[i].low.text)
	}
	slices.SortFunc(places, func(a, b int) int { return cmp.Compare(hashes[a], hashes[b]) })
	ends := append(places[:ranges-len(latest)-1], len(older)-1)
	slices.Sort(ends)

	start := 0
	for _, end := range ends {
		whole := span{low: older[start].low, high: older[end].high}
		for _, s := range older[start : end+1] {
			whole.digest += s.digest
		}
		joined = append(joined, whole)
		start = end + 1
	}
	return append(joined, latest...)
}

var errUnreadable = errors.New("the last run's listing of its files cannot be read")

func decode(text string) (stored listing, err error) {
	if json.Unmarshal([]byte(text), &stored) != nil || stored.Format != listingFormat {
		return listing{}, errUnreadable
	}
	return stored, nil
}

func (c listedColumn) spans() (spans []span, err error) {
	if len(c.Highs) != len(c.Lows) || len(c.Digests) != len(c.Lows) {
		return nil, errUnreadable
	}
	for i, text := range c.Lows {
		low, lowErr := parseValue(text, c.Type)
		high, highErr := parseValue(cmp.Or(c.Highs[i], text), c.Type)
		if lowErr != nil || highErr != nil {
			return nil, errUnreadable
		}
		spans = append(spans, span{low: low, high: high, digest: c.Digests[i]})
	}
	return spans, nil
}
