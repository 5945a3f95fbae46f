package table

import (
	"bytes"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/gofrs/flock"
	"github.com/syndtr/goleveldb/leveldb"
	leveldberrors "github.com/syndtr/goleveldb/leveldb/errors"
	"github.com/syndtr/goleveldb/leveldb/filter"
	"github.com/syndtr/goleveldb/leveldb/opt"
	"github.com/syndtr/goleveldb/leveldb/util"
	"github.com/twmb/franz-go/pkg/kgo"
)

// store is one copy of a topic on disk, held by one process. It is an LSM tree read without mmap,
// so memory is the buffers below however many keys there are.
type store struct {
	dir   string
	lock  *flock.Flock
	db    *leveldb.DB
	state state
}

var storeOptions = &opt.Options{
	// Few, large merges: with the defaults, a restore spends half of its time rewriting files.
	WriteBuffer:            16 << 20,
	CompactionL0Trigger:    8,
	WriteL0SlowdownTrigger: 16,
	WriteL0PauseTrigger:    24,
	CompactionTableSize:    4 << 20,
	CompactionTotalSize:    32 << 20,
	// The cache holds the filters and indexes too, about 20 MB for ten million keys.
	BlockCacheCapacity:     32 << 20,
	OpenFilesCacheCapacity: 256,
	Filter:                 filter.NewBloomFilter(10),
	DisableSeeksCompaction: true,
	// By default a damaged stretch of the journal is skipped, which would leave offsets ahead of data.
	Strict: opt.StrictAll,
	// Large batches take the same path as small ones.
	DisableLargeBatchTransaction: true,
}

// Without a sync, a power cut could lose one journal's tail and keep the next journal.
var synced = &opt.WriteOptions{Sync: true}

// claimStore opens the first numbered copy under dir that no other process holds.
func claimStore(dir string) (*store, error) {
	for number := 0; ; number++ {
		s := &store{dir: filepath.Join(dir, strconv.Itoa(number))}
		if err := os.MkdirAll(s.dir, 0o700); err != nil {
			return nil, err
		}
		s.lock = flock.New(filepath.Join(s.dir, "lock"))
		locked, err := s.lock.TryLock()
		if err != nil {
			return nil, err
		}
		if !locked {
			continue
		}
		if err = s.open(); isDamage(err) {
			err = s.clear()
		}
		if err != nil {
			return nil, errors.Join(err, s.close())
		}
		return s, nil
	}
}

var errOtherFormat = errors.New("the store has another format")

func isDamage(err error) bool {
	return leveldberrors.IsCorrupted(err) || errors.Is(err, errOtherFormat) || errors.Is(err, fs.ErrNotExist)
}

func (s *store) open() error {
	if err := os.RemoveAll(filepath.Join(s.dir, "old")); err != nil {
		return err
	}
	db, err := leveldb.OpenFile(filepath.Join(s.dir, "db"), storeOptions)
	if err != nil {
		return err
	}
	s.db, s.state = db, state{}
	data, err := db.Get([]byte(stateKey), nil)
	switch {
	case errors.Is(err, leveldb.ErrNotFound):
		return nil
	case err != nil:
		return err
	case json.Unmarshal(data, &s.state) != nil || s.state.Version != formatVersion:
		return errOtherFormat
	}
	return nil
}

// clear empties the store. The rename makes that one step for a process that is killed in it.
func (s *store) clear() error {
	if s.db != nil {
		_ = s.db.Close() // its contents are being thrown away
	}
	if err := os.Rename(filepath.Join(s.dir, "db"), filepath.Join(s.dir, "old")); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return s.open()
}

func (s *store) close() error {
	var err error
	if s.db != nil {
		err = s.db.Close()
	}
	return errors.Join(err, s.lock.Unlock())
}

func (s *store) get(key []byte) (entry, bool, error) {
	data, err := s.db.Get(entryKey(make([]byte, 0, len(key)+1), key), nil)
	if errors.Is(err, leveldb.ErrNotFound) {
		return entry{}, false, nil
	}
	if err != nil {
		return entry{}, false, err
	}
	return parseEntry(data), true, nil
}

// each visits the entries of one moment, in key order. Key and value are valid only during the call.
func (s *store) each(visit func(key []byte, e entry) error) error {
	iterator := s.db.NewIterator(util.BytesPrefix([]byte{entryPrefix}), &opt.ReadOptions{DontFillCache: true})
	defer iterator.Release()
	for iterator.Next() {
		if err := visit(iterator.Key()[1:], parseEntry(iterator.Value())); err != nil {
			return err
		}
	}
	return iterator.Error()
}

// update is a chunk made ready to be written.
type update struct {
	chunk
	// latest has the last record of each key, in key order, which the store inserts fastest.
	latest   []*kgo.Record
	nullKeys int64
	stray    bool // some record is not in the partition that Java would choose
}

func prepare(c chunk, partitions int) update {
	u := update{chunk: c, latest: make([]*kgo.Record, 0, len(c.records))}
	home := javaPartitioner.ForTopic("")
	for _, r := range c.records {
		switch {
		case r.Attrs.IsControl():
		case r.Key == nil:
			u.nullKeys++
		default:
			u.latest = append(u.latest, r)
			u.stray = u.stray || home.Partition(r, partitions) != c.partition
		}
	}
	slices.SortFunc(u.latest, func(a, b *kgo.Record) int {
		if order := bytes.Compare(a.Key, b.Key); order != 0 {
			return order
		}
		return int(b.Offset - a.Offset)
	})
	u.latest = slices.CompactFunc(u.latest, func(a, b *kgo.Record) bool { return bytes.Equal(a.Key, b.Key) })
	return u
}

// apply writes an update's entries and its offset together. batch is scratch space.
func (s *store) apply(batch *leveldb.Batch, u update, epoch int32) error {
	next := s.state
	next.Positions = slices.Clone(next.Positions)
	next.Positions[u.partition].Next, next.Positions[u.partition].Epoch = u.next, epoch
	next.NullKeys += u.nullKeys
	next.Mixed = next.Mixed || u.stray
	batch.Reset()
	var key, value []byte
	for _, r := range u.latest {
		e := entry{partition: r.Partition, millis: r.Timestamp.UnixMilli(), tombstone: r.Value == nil, value: r.Value}
		if next.Mixed {
			// Offsets do not order two partitions. Timestamps do, and alike in every process.
			old, found, err := s.get(r.Key)
			if err != nil {
				return err
			}
			if found && old.partition != e.partition {
				next.Moved = true
				if old.millis > e.millis || old.millis == e.millis && old.partition > e.partition {
					continue
				}
			}
		}
		key, value = entryKey(key[:0], r.Key), e.append(value[:0])
		batch.Put(key, value)
	}
	return s.commit(batch, next)
}

func (s *store) commit(batch *leveldb.Batch, next state) error {
	next.Version = formatVersion
	data, err := json.Marshal(next)
	if err != nil {
		return err
	}
	batch.Put([]byte(stateKey), data)
	if err := s.db.Write(batch, synced); err != nil {
		return err
	}
	s.state = next
	return nil
}

// reclaim drops tombstones and overwritten values from the disk.
func (s *store) reclaim() error {
	batch := new(leveldb.Batch)
	err := s.each(func(key []byte, e entry) error {
		if e.tombstone {
			batch.Delete(entryKey(nil, key))
		}
		if len(batch.Dump()) < fetchBytes {
			return nil
		}
		defer batch.Reset()
		return s.db.Write(batch, synced)
	})
	if err == nil {
		err = s.db.Write(batch, synced)
	}
	if err == nil {
		err = s.db.CompactRange(util.Range{})
	}
	return err
}

// size is the space of the store's live files: replaced ones are deleted a moment later.
func (s *store) size() (int64, error) {
	var stats leveldb.DBStats
	if err := s.db.Stats(&stats); err != nil {
		return 0, err
	}
	journals, err := fs.Glob(os.DirFS(s.dir), "db/*.log")
	total := stats.LevelSizes.Sum()
	for _, journal := range journals {
		if info, err := os.Stat(filepath.Join(s.dir, journal)); err == nil {
			total += info.Size()
		}
	}
	return total, err
}

func (s *store) explain(err error) error {
	return fmt.Errorf("the local copy in %s failed (%w); check the disk, or set TRINO2ES_DATA_DIR", s.dir, err)
}
