package main

import "context"

// largerShare takes the orders past two million rows, from which a load has more than one page.
const largerShare = 1.5

func (b *bench) unpruned(ctx context.Context) error {
	return b.pageWithoutPruning(ctx, b.scale, unprunedLoad, unprunedComparison)
}

func (b *bench) unprunedLarger(ctx context.Context) error {
	return b.pageWithoutPruning(ctx, largerShare*b.scale, largerUnprunedLoad, largerUnprunedComparison)
}

// pageWithoutPruning records a load and a full comparison with a page_by that cannot help, as every file has orders of every date.
func (b *bench) pageWithoutPruning(ctx context.Context, scale float64, load, comparison string) error {
	o, err := ordersAt(ctx, scale)
	if err != nil {
		return err
	}
	j := b.programs.ordersJob(o)
	j.PageBy = "orderdate"
	if err := b.loadOrders(ctx, load, j); err != nil {
		return err
	}
	return b.syncChanged(ctx, comparison, followingNothing(j), 0)
}
