package statement

import "context"

// Meter is told of each further number of rows that Trino says it has read. It must be safe for concurrent use.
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

// count passes on what a page adds to the query's running total.
func (q *query) count(ctx context.Context, p *page) {
	meter, isMetered := ctx.Value(meterKey{}).(Meter)
	if more := p.Stats.RowsRead - q.rowsRead; isMetered && more > 0 {
		q.rowsRead += more
		meter(more)
	}
}
