package table

import (
	"bytes"
	"slices"

	"github.com/syndtr/goleveldb/leveldb"
	"github.com/twmb/franz-go/pkg/kgo"
)

// update is a chunk made ready to be written.
type update struct {
	chunk
	// latest has the last record of each key, in key order, which the store inserts fastest.
	latest []*kgo.Record
	// aliases and unreadable are the entries for aliasPrefix and unreadablePrefix.
	aliases, unreadable []*kgo.Record
	nullKeys            int64
	unknownSchemas      []int
	misplaced           bool // a key may also be in another partition
}

func prepare(c chunk, partitions int) update {
	u := update{chunk: c, latest: make([]*kgo.Record, 0, len(c.records))}
	partitioner := javaPartitioner.ForTopic("")
	for _, r := range c.records {
		switch {
		case r.Attrs.IsControl():
		case r.Key == nil:
			u.nullKeys++
		default:
			u.latest = append(u.latest, r)
			u.misplaced = u.misplaced || partitioner.Partition(r, partitions) != c.partition
		}
	}
	u.latest = latestOf(u.latest)
	u.annotate()
	return u
}

// latestOf keeps the last record of each key, in key order.
func latestOf(records []*kgo.Record) []*kgo.Record {
	slices.SortFunc(records, func(a, b *kgo.Record) int {
		if order := bytes.Compare(a.Key, b.Key); order != 0 {
			return order
		}
		return int(b.Offset - a.Offset)
	})
	return slices.CompactFunc(records, func(a, b *kgo.Record) bool { return bytes.Equal(a.Key, b.Key) })
}

// apply writes an update's entries and its offset together. batch is scratch space.
func (s *store) apply(batch *leveldb.Batch, u update, epoch int32) error {
	next := s.state
	next.Positions = slices.Clone(next.Positions)
	next.Positions[u.partition].Next = u.next
	next.Positions[u.partition].Epoch = epoch
	next.NullKeys += u.nullKeys
	next.Mixed = next.Mixed || u.misplaced
	unknown := slices.Compact(slices.Sorted(slices.Values(slices.Concat(next.UnknownSchemas, u.unknownSchemas))))
	next.UnknownSchemas = unknown[:min(len(unknown), maxUnknownSchemas)]
	batch.Reset()
	moved, err := s.put(batch, entryPrefix, u.latest, next.Mixed)
	if err != nil {
		return err
	}
	next.Moved = next.Moved || moved
	// Keys with one text can be in any partitions.
	if _, err := s.put(batch, aliasPrefix, u.aliases, true); err != nil {
		return err
	}
	if next.Unreadable {
		for _, r := range u.latest {
			batch.Delete(storedKey(nil, unreadablePrefix, r.Key))
		}
	}
	next.Unreadable = next.Unreadable || len(u.unreadable) > 0
	if _, err := s.put(batch, unreadablePrefix, u.unreadable, false); err != nil {
		return err
	}
	return s.commit(batch, next)
}

// put adds records to a batch. With mixed it looks for each key in other partitions, and reports whether it found one.
func (s *store) put(batch *leveldb.Batch, prefix byte, records []*kgo.Record, mixed bool) (moved bool, err error) {
	var key, value []byte
	for _, r := range records {
		e := entry{partition: r.Partition, millis: r.Timestamp.UnixMilli(), tombstone: r.Value == nil, value: r.Value}
		if mixed {
			// Offsets cannot order records of two partitions. Timestamps can, and give the same order in every process.
			old, found, err := s.getIn(prefix, r.Key)
			if err != nil {
				return moved, err
			}
			if found && old.partition != e.partition {
				moved = true
				if old.millis > e.millis || old.millis == e.millis && old.partition > e.partition {
					continue
				}
			}
		}
		key = storedKey(key[:0], prefix, r.Key)
		value = e.append(value[:0])
		batch.Put(key, value)
	}
	return moved, nil
}
