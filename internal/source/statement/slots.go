package statement

import "context"

// Slots bound how many statements are in Trino at once, over all the clients that share them. The first to wait is
// the first to run.
//
// A statement keeps its slot while its rows are handled, which may take another statement. So there must be more
// slots than callers who may do that at once, or each could wait for the others.
type Slots chan struct{}

// NewSlots makes room for n statements.
func NewSlots(n int) Slots { return make(Slots, n) }

type slotsKey struct{}

// WithSlots makes each statement under ctx wait for one of the slots, in place of any that ctx had.
func WithSlots(ctx context.Context, slots Slots) context.Context {
	return context.WithValue(ctx, slotsKey{}, slots)
}

// takeSlot returns at once if ctx has no slots.
func takeSlot(ctx context.Context) (release func(), err error) {
	slots, bounded := ctx.Value(slotsKey{}).(Slots)
	if !bounded {
		return func() {}, nil
	}
	select {
	case slots <- struct{}{}:
		return func() { <-slots }, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}
