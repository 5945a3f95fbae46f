package main

import (
	"context"
	"log"
)

const (
	// warmReads is high because Trino, started afresh, spends seconds of each early load on compiling itself.
	warmReads = 4
	// warmShare of the orders is still enough for a load to take the paths of a large one.
	warmShare = 0.2
	// Times have settled when none is more than settledRatio times that of a neighbouring round.
	settledRatio  = 1.1
	maxWarmRounds = 6
)

// warmUp brings the servers to the speed that they will keep.
func (b *bench) warmUp(ctx context.Context, s suite) error {
	log.Print("warming up")
	if err := b.warmServers(ctx); err != nil {
		return err
	}
	if !s.comparesLoads() {
		return nil
	}
	return settle(func() (results, error) { return b.warmRound(ctx) })
}

// warmServers takes the servers through a load and a comparison, and Trino through more reads, which a dry run makes cheaply.
func (b *bench) warmServers(ctx context.Context) error {
	all, err := ordersAt(ctx, b.scale)
	if err != nil {
		return err
	}
	some, err := ordersAt(ctx, warmShare*b.scale)
	if err != nil {
		return err
	}
	if err := dropIndices(ctx); err != nil {
		return err
	}
	return b.programs.withWorker(ctx, &sample{}, func() error {
		for range warmReads {
			if err := b.programs.runFile(ctx, b.programs.ordersJob(all), "run", "--dry-run"); err != nil {
				return err
			}
		}
		if err := b.programs.runFile(ctx, b.programs.ordersJob(some), "run"); err != nil {
			return err
		}
		return b.programs.runFile(ctx, b.programs.ordersJob(some.raised(0.2)), "run")
	})
}

// warmRound has each contender load all the orders, as shorter loads differ too much to tell when they have settled.
// Its results are never saved.
func (b *bench) warmRound(ctx context.Context) (results, error) {
	b.results = results{}
	if err := b.ceiling(ctx); err != nil {
		return nil, err
	}
	if err := b.load(ctx); err != nil {
		return nil, err
	}
	err := b.sparkOnce(ctx)
	return b.results, err
}

// settle repeats a round until two in a row agree. A machine that never settles is still measured, and its spreads show that.
func settle(round func() (results, error)) error {
	var previous results
	for n := 1; n <= maxWarmRounds; n++ {
		log.Printf("warming up: round %d of at most %d", n, maxWarmRounds)
		latest, err := round()
		if err != nil {
			return err
		}
		if latest.agreesWith(previous) {
			log.Print("the times have settled")
			return nil
		}
		previous = latest
	}
	log.Print("the times have NOT settled; is something else using the machine?")
	return nil
}

// agreesWith reports whether each run took about as long in another round.
func (r results) agreesWith(other results) bool {
	for name := range r {
		if len(other[name]) == 0 {
			return false
		}
		slower := max(r.seconds(name), other.seconds(name))
		faster := min(r.seconds(name), other.seconds(name))
		if slower > settledRatio*faster {
			return false
		}
	}
	return true
}
