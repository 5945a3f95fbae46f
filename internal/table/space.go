package table

import (
	"context"
	"time"

	"trino2es/internal/fault"
)

// keyCounts is what a scan of the store found. Counting while writing would cost a read for each record.
type keyCounts struct {
	keys, bytes map[int32]int64 // by partition
	// due is the earliest time for the next scan, so that scans take a small share of the time.
	due time.Time
}

// tidy counts the keys, and reclaims space once tombstones are a good part of them.
func (v *View) tidy(ctx context.Context) error {
	began := time.Now()
	found := keyCounts{keys: map[int32]int64{}, bytes: map[int32]int64{}}
	var live, tombstones int64
	err := v.store.each(func(key []byte, e entry) error {
		if e.tombstone {
			tombstones++
		} else {
			live++
			found.keys[e.partition]++
			found.bytes[e.partition] += int64(len(key) + len(e.value))
		}
		return ctx.Err()
	})
	if err == nil && tombstones*8 > live {
		err = v.store.reclaim()
	}
	if err != nil {
		return v.storeFailed(err)
	}
	found.due = time.Now().Add(30 * time.Since(began))
	v.keyCounts = found
	v.uncounted = false
	return nil
}

// enforceLimit empties a store that outgrows its limit. Keeping it would not help,
// as it could not read on to the tombstones that would shrink it.
func (v *View) enforceLimit() error {
	limit := v.topic.conn.MaxBytes
	if limit <= 0 {
		return nil
	}
	size, err := v.store.size()
	if err == nil && size <= max(limit, v.reclaimAbove) {
		return nil
	}
	if err == nil {
		err = v.store.reclaim()
	}
	if err == nil {
		size, err = v.store.size()
	}
	if err != nil {
		return v.storeFailed(err)
	}
	if size <= limit {
		// Without some slack, a store just under its limit would be rewritten for each record.
		v.reclaimAbove = size + limit/10
		return nil
	}
	if err := v.discard(); err != nil {
		return err
	}
	return fault.Permanentf("the view of topic %q outgrew its limit of %d bytes and was removed; "+
		"raise the Kafka connection's max_view_size, or remove keys with `trino2es table delete` and let Kafka compact the topic",
		v.topic.name, limit)
}
