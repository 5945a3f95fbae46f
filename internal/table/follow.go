package table

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/syndtr/goleveldb/leveldb"
	"github.com/twmb/franz-go/pkg/kerr"
	"golang.org/x/sync/errgroup"

	"trino2es/internal/fault"
)

// refreshEvery is how often an idle view reads the topic's settings and notes that it is current.
const refreshEvery = time.Minute

// outdated is the reason why a store can no longer be brought up to date by reading on.
type outdated string

func (o outdated) Error() string { return string(o) }

// catchUp reads all that was committed when it was called, short of what lies behind an open
// transaction. It returns the topic's layout at that time.
func (v *View) catchUp(ctx context.Context) (layout, error) {
	for attempt := 1; ; attempt++ {
		began := time.Now()
		l, err := v.topic.inspect(ctx)
		if err != nil {
			return l, err
		}
		if v.store == nil {
			if v.store, err = claimStore(v.dir); err != nil {
				return l, fault.Permanentf("cannot keep a copy of topic %q (%w); "+
					"set TRINO2ES_DATA_DIR to a folder that can be written", v.topic.name, err)
			}
		}
		err = v.advance(ctx, l, began)
		if reason, ok := errors.AsType[outdated](err); ok {
			v.logger.Warn("rebuilding the view", "reason", string(reason))
			if err = v.discard(); err == nil {
				err = v.advance(ctx, l, began)
			}
		}
		v.publish(l)
		// The leader or the log changed under the read: look again.
		moved := kerr.IsRetriable(err) || errors.Is(err, kerr.OffsetOutOfRange) || errors.Is(err, kerr.FencedLeaderEpoch)
		if !moved || attempt == 5 || !pause(ctx, 200*time.Millisecond) {
			return l, err
		}
	}
}

func (v *View) advance(ctx context.Context, l layout, began time.Time) error {
	if err := v.validate(ctx, l); err != nil {
		return err
	}
	next := v.store.state
	fresh := next.Identity == ""
	changed := fresh || len(next.Positions) < len(l.partitions) || v.behind(l) >= 0
	if !changed && time.Since(v.refreshedAt) < refreshEvery {
		return nil
	}
	var err error
	if v.settings, err = v.topic.settings(ctx); err != nil {
		return err
	}
	retention := v.settings.retention.Milliseconds()
	if fresh {
		next = state{Identity: l.identity, CurrentAt: began, RetentionMillis: retention, Annotated: true}
	} else if len(next.Positions) < len(l.partitions) {
		next.Mixed = true // with more partitions, keys hash to other ones
	}
	next.RetentionMillis = min(next.RetentionMillis, retention)
	next.Positions = slices.Clone(next.Positions)
	for _, p := range l.partitions[len(next.Positions):] {
		next.Positions = append(next.Positions, position{Start: p.start, Next: p.start, Epoch: p.epoch})
	}
	v.store.state = next // saved with the first update
	if err := v.drain(ctx, l, fresh); err != nil {
		return err
	}
	next = v.store.state
	next.CurrentAt = began
	next.RetentionMillis = retention
	if err := v.store.commit(new(leveldb.Batch), next); err != nil {
		return v.storeFailed(err)
	}
	v.refreshedAt = began
	return v.enforceLimit()
}

// validate returns an outdated error if the store holds something that the topic no longer does.
func (v *View) validate(ctx context.Context, l layout) error {
	s := v.store.state
	switch {
	case v.damaged.Load():
		return outdated("its files are damaged")
	case s.Identity == "":
		return nil
	case s.Identity != l.identity || len(s.Positions) > len(l.partitions):
		return outdated("the topic was recreated")
	}
	for i, at := range s.Positions {
		p := l.partitions[i]
		if p.start != at.Start {
			return outdated(fmt.Sprintf("partition %d has lost its first records", i))
		}
		end := p.end
		if p.epoch != at.Epoch && at.Next > at.Start {
			// After an unclean election the log may have been cut, and have grown past the cut since.
			diverged, err := v.topic.endOfEpoch(ctx, l, i, at.Epoch)
			if err != nil {
				return err
			}
			end = min(end, diverged)
		}
		if end < at.Next {
			return outdated(fmt.Sprintf("partition %d has lost its last records", i))
		}
		s.Positions[i].Epoch = p.epoch // all that was read is in this leader's log too
	}
	if err := v.validateKeys(ctx); err != nil {
		return err
	}
	return v.validateForms(ctx, l)
}

// behind returns a partition of which the store has not read all that l shows, or -1.
func (v *View) behind(l layout) int {
	for i, at := range v.store.state.Positions {
		if i < len(l.partitions) && at.Next < l.partitions[i].end {
			return i
		}
	}
	return -1
}

// drain fetches and sorts one chunk while the one before it is written.
func (v *View) drain(ctx context.Context, l layout, fresh bool) error {
	s := v.store.state
	expiry := s.CurrentAt.Add(time.Duration(s.RetentionMillis) * time.Millisecond)
	updates := make(chan update)
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		defer close(updates)
		for i, at := range s.Positions {
			for from := at.Next; from < l.partitions[i].end; {
				c, err := v.topic.fetch(ctx, l, i, from)
				switch {
				case err != nil:
					return err
				case c.next == from && !c.blocked:
					return fmt.Errorf("topic %q, partition %d, gave nothing at offset %d: %w",
						v.topic.name, i, from, kerr.OffsetNotAvailable)
				case c.next == from:
				case !fresh && c.hasGap() && time.Now().After(expiry):
					return outdated("it was away for longer than delete.retention.ms, and a tombstone may have been compacted")
				default:
					u := prepare(c, len(l.partitions))
					if err := v.decodeKeys(ctx, &u); err != nil {
						return err
					}
					select {
					case updates <- u:
					case <-ctx.Done():
						return ctx.Err()
					}
				}
				from = c.next
				if c.blocked {
					break
				}
			}
		}
		return nil
	})
	group.Go(func() error {
		batch := new(leveldb.Batch)
		for u := range updates {
			if err := v.store.apply(batch, u, l.partitions[u.partition].epoch); err != nil {
				return v.storeFailed(err)
			}
			v.uncounted = true
			if err := v.enforceLimit(); err != nil {
				return err
			}
			v.publish(l)
		}
		return nil
	})
	return group.Wait()
}

// discard empties the store. Readers get an error until it has been filled again.
func (v *View) discard() error {
	v.setFailure(fmt.Errorf("the view of topic %q is being rebuilt; try again", v.topic.name))
	v.swap.Lock()
	defer v.swap.Unlock()
	v.generation++
	v.keyCounts = keyCounts{}
	v.uncounted = true
	v.reclaimAbove = 0
	err := v.store.clear()
	v.damaged.Store(err != nil)
	if err != nil {
		return v.store.explain(err)
	}
	return nil
}

// storeFailed has the next catch-up rebuild a store whose files are damaged.
func (v *View) storeFailed(err error) error {
	if isDamage(err) {
		v.damaged.Store(true)
	}
	return v.store.explain(err)
}
