// Package bucket divides the 32-bit key hashes into equal ranges, and sums up the rows in them.
package bucket

import (
	"iter"
	"math"
	"math/bits"
)

const (
	// MaxBits gives the finest division: 262,144 buckets, or a 32 KB Set.
	MaxBits = 18
	minBits = 8
	// rowsPerBucket is about how many rows are read again for one that changed.
	rowsPerBucket = 32
	// maxExactRows is where sums of 32-bit numbers may outgrow the doubles that Elasticsearch adds in.
	maxExactRows = 1 << 21
)

// BitsFor returns how many leading bits of a key hash should name its bucket among so many rows.
func BitsFor(rows int64) int {
	return min(max(bits.Len64(uint64(rows/rowsPerBucket)), minBits), MaxBits)
}

// ExactBitsFor returns the fewest bits that keep the sums of so many rows exact, with room for uneven buckets.
func ExactBitsFor(rows int64) int { return max(bits.Len64(uint64(2*rows/maxExactRows)), 1) }

// Of returns the bucket of a key hash. Buckets are numbered from zero in key-hash order.
func Of(key int32, bits int) int {
	return int((int64(key) - math.MinInt32) >> (32 - bits))
}

// Span is the key hashes from First to Last, both included.
type Span struct{ First, Last int32 }

// Everything is the span of all key hashes.
var Everything = Span{math.MinInt32, math.MaxInt32}

// Halves cuts a span in two, in order. A span of one key hash stays whole.
func (s Span) Halves() []Span {
	middle := int32((int64(s.First) + int64(s.Last)) >> 1)
	if middle == s.Last {
		return []Span{s}
	}
	return []Span{{s.First, middle}, {middle + 1, s.Last}}
}

// SpanOf returns the key hashes in a bucket.
func SpanOf(bucket, bits int) Span {
	first := int64(bucket)<<(32-bits) + math.MinInt32
	return Span{int32(first), int32(first + 1<<(32-bits) - 1)}
}

// Fingerprint sums up rows: how many, and the totals of their hashes' two signed halves.
type Fingerprint struct {
	Rows int64 `json:"rows"`
	High int64 `json:"high"`
	Low  int64 `json:"low"`
}

// One returns the fingerprint of the one row with a hash.
func One(hash int64) Fingerprint { return Fingerprint{1, hash >> 32, int64(int32(hash))} }

// Add takes other's rows in.
func (f *Fingerprint) Add(other Fingerprint) {
	f.Rows += other.Rows
	f.High += other.High
	f.Low += other.Low
}

// Remove takes other's rows out.
func (f *Fingerprint) Remove(other Fingerprint) {
	f.Add(Fingerprint{-other.Rows, -other.High, -other.Low})
}

// Matches reports whether both sides hold the same rows. Sums too large to be exact never match.
func (f *Fingerprint) Matches(other Fingerprint) bool {
	return *f == other && f.IsExact()
}

// IsExact reports whether the search server can sum so many rows without rounding.
func (f *Fingerprint) IsExact() bool { return f.Rows <= maxExactRows }

// Sum returns the fingerprint of all the parts together.
func Sum(parts []Fingerprint) Fingerprint {
	var sum Fingerprint
	for _, part := range parts {
		sum.Add(part)
	}
	return sum
}

// Set is some of the buckets of one division. With no Bits it stands for every key.
type Set struct {
	Bits int `json:"bits"`
	// First is the bucket of Bitmap's first bit, which is the highest of its first byte. It may be below zero.
	First  int    `json:"first,omitzero"`
	Bitmap []byte `json:"bitmap,omitzero"`
}

// Share returns the i-th of n nearly equal runs of buckets, for n up to 256.
func Share(i, n int) Set {
	if n == 1 {
		return Set{}
	}
	set := Set{Bits: minBits}
	for b := (i << minBits) / n; b < ((i+1)<<minBits)/n; b++ {
		set.Add(b)
	}
	return set
}

// Add puts in a bucket.
func (s *Set) Add(bucket int) {
	if len(s.Bitmap) == 0 {
		s.First = bucket
	}
	if bucket < s.First {
		room := (s.First - bucket + 7) / 8
		s.First -= 8 * room
		s.Bitmap = append(make([]byte, room), s.Bitmap...)
	}
	at := bucket - s.First
	for len(s.Bitmap) <= at/8 {
		s.Bitmap = append(s.Bitmap, 0)
	}
	s.Bitmap[at/8] |= 0x80 >> (at % 8)
}

// IsEmpty reports whether the set holds no key.
func (s *Set) IsEmpty() bool { return s.Bits > 0 && len(s.Bitmap) == 0 }

// Spans yields the set's key hashes in order, with neighbouring buckets joined.
func (s *Set) Spans() iter.Seq[Span] {
	return func(yield func(Span) bool) {
		if s.Bits == 0 {
			yield(Everything)
			return
		}
		has := func(at int) bool { return at < 8*len(s.Bitmap) && s.Bitmap[at/8]&(0x80>>(at%8)) != 0 }
		for at := 0; at < 8*len(s.Bitmap); at++ {
			if !has(at) {
				continue
			}
			first := SpanOf(s.First+at, s.Bits).First
			for has(at + 1) {
				at++
			}
			if !yield(Span{first, SpanOf(s.First+at, s.Bits).Last}) {
				return
			}
		}
	}
}

// Hull returns the least span that covers a set that is not empty, and whether the set fills it.
func (s *Set) Hull() (hull Span, full bool) {
	spans := 0
	for span := range s.Spans() {
		spans++
		if spans == 1 {
			hull = span
		}
		hull.Last = span.Last
	}
	return hull, spans == 1
}
