package source

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"trino2es/internal/run"
	"trino2es/internal/sqltype"
)

// extentsAt returns an extent of each value alone.
func extentsAt(t *testing.T, of sqltype.Type, values ...string) (extents []extent) {
	t.Helper()
	for _, value := range values {
		point, err := sqltype.ParsePoint(value, of)
		require.NoError(t, err)
		extents = append(extents, extent{point, point})
	}
	return extents
}

func TestSpansHoldEachOfTheirValuesOnce(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	moment := func() time.Time { return time.Unix(r.Int64N(4e9)-2e9, r.Int64N(1e6)*1e3).UTC() }
	for _, c := range []struct {
		sqltype.Type
		draw func() string
	}{
		{sqltype.Type{Kind: sqltype.TinyInt}, func() string { return fmt.Sprint(r.IntN(256) - 128) }},
		{sqltype.Type{Kind: sqltype.BigInt}, func() string { return fmt.Sprint(int64(r.Uint64()) >> r.IntN(64)) }},
		{sqltype.Type{Kind: sqltype.Decimal, Precision: 3, Scale: 2}, func() string { return fmt.Sprintf("%.2f", float64(r.IntN(1999)-999)/100) }},
		{sqltype.Type{Kind: sqltype.Varchar}, func() string { return string([]rune{'a' + r.Int32N(3), r.Int32N(300), r.Int32N(3)}[:r.IntN(4)]) }},
		{sqltype.Type{Kind: sqltype.Date}, func() string { return moment().AddDate(r.IntN(2)*7990, 0, 0).Format(time.DateOnly) }},
		{sqltype.Type{Kind: sqltype.TimestampTZ}, func() string { return moment().Format("2006-01-02T15:04:05.999999+00:00") }},
	} {
		compare := func(a, b string) int {
			points := extentsAt(t, c.Type, a, b)
			return points[0].low.Compare(points[1].low)
		}
		holding := func(spans []run.Span, value string) (count int) {
			for _, s := range spans {
				if (s.From == nil || compare(value, *s.From) >= 0) && (s.To == nil || compare(value, *s.To) < 0) {
					count++
				}
			}
			return count
		}
		for range 20 {
			values := make([]string, 1+r.IntN(60))
			for i := range values {
				values[i] = c.draw()
			}
			spans := spansOf(extentsAt(t, c.Type, values...), c.Type, time.UTC)
			require.LessOrEqual(t, len(spans), maxSpans)
			for _, value := range values {
				require.Equal(t, 1, holding(spans, value), "%s %q", c.Type, value)
			}
		}
	}
}

func TestSpansEndAwayFromAChangeOfTheClocks(t *testing.T) {
	berlin, err := sqltype.LoadZone("Europe/Berlin")
	require.NoError(t, err)
	timestamp := sqltype.Type{Kind: sqltype.Timestamp, Precision: 6}
	bounds := extentsAt(t, timestamp, "2024-03-31T02:30:00.5", "2024-06-01 12:00:00.999")
	require.Equal(t, []run.Span{
		{From: new("2024-03-29 02:30:00"), To: new("2024-04-01 02:30:01")}, {From: new("2024-06-01 12:00:00"), To: new("2024-06-01 12:00:01")},
	}, spansOf(bounds, timestamp, berlin))
}
