package bucket

import (
	"encoding/json/v2"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestBucketsTileTheKeys(t *testing.T) {
	for bits := minBits; bits <= MaxBits; bits++ {
		next := int64(math.MinInt32)
		for b := range 1 << bits {
			span := SpanOf(b, bits)
			if int64(span.First) != next || Of(span.First, bits) != b || Of(span.Last, bits) != b {
				t.Fatalf("bucket %d of %d bits is %v", b, bits, span)
			}
			next = int64(span.Last) + 1
		}
		if next != math.MaxInt32+1 {
			t.Errorf("%d bits end at %d", bits, next)
		}
	}
}

func TestBitsFor(t *testing.T) {
	for rows, want := range map[int64]int{0: minBits, 8191: minBits, 8192: 9, 1_500_000: 16, math.MaxInt64: MaxBits} {
		if got := BitsFor(rows); got != want {
			t.Errorf("BitsFor(%d) = %d, want %d", rows, got, want)
		}
	}
}

func TestSharesTileTheKeys(t *testing.T) {
	for n := 1; n <= 256; n++ {
		next := int64(math.MinInt32)
		for i := range n {
			share := Share(i, n)
			hull, full := share.Hull()
			if share.IsEmpty() || !full || int64(hull.First) != next {
				t.Fatalf("share %d of %d is %v", i, n, hull)
			}
			next = int64(hull.Last) + 1
		}
		if next != math.MaxInt32+1 {
			t.Errorf("%d shares end at %d", n, next)
		}
	}
}

func TestAStoredSetHoldsWhatWasAdded(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		built, density := Set{Bits: minBits + random.IntN(4)}, random.Float64()
		var added, held []int
		for b := random.IntN(1 << built.Bits); b < 1<<built.Bits; b++ {
			if random.Float64() < density {
				added = append(added, b)
			}
		}
		for _, i := range random.Perm(len(added)) {
			built.Add(added[i])
		}
		var set Set
		stored, _ := json.Marshal(built)
		if err := json.Unmarshal(stored, &set); err != nil {
			t.Fatal(err)
		}
		spans := slices.Collect(set.Spans())
		for i, span := range spans {
			if i > 0 && span.First <= spans[i-1].Last+1 {
				t.Fatalf("%v and %v are not apart", spans[i-1], span)
			}
			for b := Of(span.First, set.Bits); b <= Of(span.Last, set.Bits); b++ {
				held = append(held, b)
			}
		}
		if !slices.Equal(held, added) || set.IsEmpty() != (len(added) == 0) {
			t.Fatalf("%s holds %v, want %v", stored, held, added)
		}
		if hull, full := set.Hull(); len(spans) > 0 && (hull != Span{spans[0].First, spans[len(spans)-1].Last} || full != (len(spans) == 1)) {
			t.Fatalf("the hull of %v is %v, full %v", spans, hull, full)
		}
	}
}

func TestMatches(t *testing.T) {
	sum := Sum([]Fingerprint{{1, -5, 7}, {2, 3, 1}})
	if !sum.Matches(Fingerprint{3, -2, 8}) {
		t.Errorf("the sum is %v", sum)
	}
	for _, other := range []Fingerprint{{2, -2, 8}, {3, -1, 8}, {3, -2, 9}} {
		if sum.Matches(other) {
			t.Errorf("%v matches %v", sum, other)
		}
	}
	if inexact := (Fingerprint{Rows: maxExactRows + 1}); inexact.Matches(inexact) {
		t.Error("sums that may be rounded match")
	}
}

func TestHalvesTileTheirSpan(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	spans := []Span{Everything, {-1, 0}, {math.MaxInt32 - 1, math.MaxInt32}}
	for range 1000 {
		if a, b := int32(random.Uint32())>>random.IntN(32), int32(random.Uint32())>>random.IntN(32); a != b {
			spans = append(spans, Span{min(a, b), max(a, b)})
		}
	}
	for _, span := range spans {
		h := span.Halves()
		surplus := (int64(h[0].Last) - int64(h[0].First)) - (int64(h[1].Last) - int64(h[1].First))
		if h[0].First != span.First || h[0].Last+1 != h[1].First || h[1].Last != span.Last || surplus < 0 || surplus > 1 {
			t.Fatalf("the halves of %v are %v", span, h)
		}
	}
	if one := (Span{7, 7}); !slices.Equal(one.Halves(), []Span{one}) {
		t.Errorf("the halves of one key hash are %v", one.Halves())
	}
}
