package statement

import "context"

// Meter is told how many rows Trino has read for each statement that ends. It must be safe for concurrent use.
type Meter func(rows int64)

type meterKey struct{}

// WithMeter counts every statement that is run under the context. One that fails, or is cut short, counts as far as
// Trino's last reply. A meter that the context has already goes on counting too.
func WithMeter(ctx context.Context, meter Meter) context.Context {
	outer, hasOuter := ctx.Value(meterKey{}).(Meter)
	return context.WithValue(ctx, meterKey{}, Meter(func(rows int64) {
		meter(rows)
		if hasOuter {
			outer(rows)
		}
	}))
}

// count passes on the total in a query's last page.
func count(ctx context.Context, last *page) {
	if meter, isMetered := ctx.Value(meterKey{}).(Meter); isMetered && last.Stats.RowsRead > 0 {
		meter(last.Stats.RowsRead)
	}
}
