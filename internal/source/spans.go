package source

import (
	"cmp"
	"slices"
	"time"

	"trino2es/internal/run"
	"trino2es/internal/source/versioned"
	"trino2es/internal/sqltype"
)

// maxSpans stays below the 32 ranges past which Trino's plans show only where they begin and end.
const maxSpans = 24

// boundsAt returns bounds that each hold one value.
func boundsAt(values []string, t sqltype.Type) (bounds []versioned.Bounds, _ error) {
	for _, value := range values {
		point, err := sqltype.ParsePoint(value, t)
		if err != nil {
			return nil, err
		}
		bounds = append(bounds, versioned.Bounds{Low: point, High: point})
	}
	return bounds, nil
}

// SpansAround covers some values with spans, as Touched does in UTC.
func SpansAround(values []string, t sqltype.Type) ([]run.Span, error) {
	bounds, err := boundsAt(values, t)
	return spansOf(bounds, t, time.UTC), err
}

// spansOf covers some bounds with few spans, by closing the smallest gaps between them.
func spansOf(bounds []versioned.Bounds, t sqltype.Type, zone *time.Location) (spans []run.Span) {
	enclosed := make([]versioned.Bounds, len(bounds))
	for i, b := range bounds {
		enclosed[i].Low, enclosed[i].High = sqltype.Enclose(b.Low, b.High, t, zone)
	}
	apart := mergeOverlaps(enclosed, t)
	starts := spanStarts(apart)
	for n, first := range starts {
		last := len(apart) - 1
		if n+1 < len(starts) {
			last = starts[n+1] - 1
		}
		spans = append(spans, run.Span{From: apart[first].Low.Bound(t), To: apart[last].High.Bound(t)})
	}
	return spans
}

// mergeOverlaps sorts some bounds, and joins those with no gap between them that the type can express.
func mergeOverlaps(bounds []versioned.Bounds, t sqltype.Type) (apart []versioned.Bounds) {
	slices.SortFunc(bounds, func(a, b versioned.Bounds) int { return a.Low.Compare(b.Low) })
	for _, b := range bounds {
		if len(apart) == 0 {
			apart = append(apart, b)
			continue
		}
		last := &apart[len(apart)-1]
		hasGap := b.Low.Compare(last.High) > 0 && b.Low.Bound(t) != nil && last.High.Bound(t) != nil
		if hasGap {
			apart = append(apart, b)
		} else if b.High.Compare(last.High) > 0 {
			last.High = b.High
		}
	}
	return apart
}

// spanStarts returns the positions of the bounds that begin a span: the first, and those after the widest gaps.
func spanStarts(apart []versioned.Bounds) []int {
	starts := make([]int, len(apart))
	gaps := make([]float64, len(apart))
	for i := 1; i < len(apart); i++ {
		starts[i] = i
		gaps[i] = apart[i-1].High.Distance(apart[i].Low)
	}
	if len(starts) <= maxSpans {
		return starts
	}
	slices.SortStableFunc(starts[1:], func(a, b int) int { return cmp.Compare(gaps[b], gaps[a]) })
	return slices.Sorted(slices.Values(starts[:maxSpans]))
}

// complement returns the values outside some spans, which are in order and apart.
func complement(spans []run.Span) (others []run.Span) {
	var from *string
	for _, span := range spans {
		if span.From != nil {
			others = append(others, run.Span{From: from, To: span.From})
		}
		from = span.To
		if from == nil {
			return others
		}
	}
	return append(others, run.Span{From: from})
}
