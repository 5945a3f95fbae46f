package source

import (
	"cmp"
	"slices"
	"time"

	"trino2es/internal/run"
	"trino2es/internal/sqltype"
)

// maxSpans keeps the conditions for some ranges short.
const maxSpans = 24

// extent is the lowest and the highest value of a column in some rows.
type extent struct{ low, high sqltype.Point }

// spansOf covers some bounds with few spans, by closing the smallest gaps between them.
func spansOf(bounds []extent, t sqltype.Type, zone *time.Location) (spans []run.Span) {
	enclosed := make([]extent, len(bounds))
	for i, b := range bounds {
		enclosed[i].low, enclosed[i].high = sqltype.Enclose(b.low, b.high, t, zone)
	}
	apart := mergeOverlaps(enclosed, t)
	starts := spanStarts(apart)
	for n, first := range starts {
		last := len(apart) - 1
		if n+1 < len(starts) {
			last = starts[n+1] - 1
		}
		spans = append(spans, run.Span{From: apart[first].low.Bound(t), To: apart[last].high.Bound(t)})
	}
	return spans
}

// mergeOverlaps sorts some bounds, and joins those with no gap between them that the type can express.
func mergeOverlaps(bounds []extent, t sqltype.Type) (apart []extent) {
	slices.SortFunc(bounds, func(a, b extent) int { return a.low.Compare(b.low) })
	for _, b := range bounds {
		if len(apart) == 0 {
			apart = append(apart, b)
			continue
		}
		last := &apart[len(apart)-1]
		hasGap := b.low.Compare(last.high) > 0 && b.low.Bound(t) != nil && last.high.Bound(t) != nil
		if hasGap {
			apart = append(apart, b)
		} else if b.high.Compare(last.high) > 0 {
			last.high = b.high
		}
	}
	return apart
}

// spanStarts returns the positions of the bounds that begin a span: the first, and those after the widest gaps.
func spanStarts(apart []extent) []int {
	starts := make([]int, len(apart))
	gaps := make([]float64, len(apart))
	for i := 1; i < len(apart); i++ {
		starts[i] = i
		gaps[i] = apart[i-1].high.Distance(apart[i].low)
	}
	if len(starts) <= maxSpans {
		return starts
	}
	slices.SortStableFunc(starts[1:], func(a, b int) int { return cmp.Compare(gaps[b], gaps[a]) })
	return slices.Sorted(slices.Values(starts[:maxSpans]))
}
