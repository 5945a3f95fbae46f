package table

import (
	"bytes"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"

	"github.com/gofrs/flock"
	"github.com/syndtr/goleveldb/leveldb"
	leveldberrors "github.com/syndtr/goleveldb/leveldb/errors"
	"github.com/syndtr/goleveldb/leveldb/filter"
	"github.com/syndtr/goleveldb/leveldb/opt"
	"github.com/syndtr/goleveldb/leveldb/util"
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
	s.db = db
	s.state = state{}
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

// clear empties the store. It renames the files first, so that a process killed midway leaves no half-deleted store.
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

func (s *store) get(key []byte) (entry, bool, error) { return s.getIn(entryPrefix, key) }

// find returns the value of a key or, if it has none, that of the key whose alias it is.
func (s *store) find(key []byte) (value []byte, found bool, err error) {
	e, found, err := s.get(key)
	if err != nil || (found && !e.tombstone) {
		return e.value, found, err
	}
	// The order of a key's fields makes no difference.
	text := keyText(key)
	if !isCompound(text) {
		text = key
	}
	alias, found, err := s.getIn(aliasPrefix, text)
	if err != nil || alias.tombstone {
		return nil, false, err
	}
	if found {
		text = alias.value
	}
	if bytes.Equal(text, key) {
		return nil, false, nil
	}
	if e, found, err = s.get(text); !found || e.tombstone {
		return nil, false, err
	}
	return e.value, true, nil
}

func (s *store) getIn(prefix byte, key []byte) (entry, bool, error) {
	data, err := s.db.Get(storedKey(make([]byte, 0, len(key)+1), prefix, key), nil)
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
	return s.eachIn(entryPrefix, visit)
}

func (s *store) eachIn(prefix byte, visit func(key []byte, e entry) error) error {
	iterator := s.db.NewIterator(util.BytesPrefix([]byte{prefix}), &opt.ReadOptions{DontFillCache: true})
	defer iterator.Release()
	for iterator.Next() {
		if err := visit(iterator.Key()[1:], parseEntry(iterator.Value())); err != nil {
			return err
		}
	}
	return iterator.Error()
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
	for _, prefix := range []byte{aliasPrefix, entryPrefix} {
		if err := s.dropTombstones(prefix); err != nil {
			return err
		}
	}
	return s.db.CompactRange(util.Range{})
}

func (s *store) dropTombstones(prefix byte) error {
	batch := new(leveldb.Batch)
	err := s.eachIn(prefix, func(key []byte, e entry) error {
		if e.tombstone {
			batch.Delete(storedKey(nil, prefix, key))
		}
		if len(batch.Dump()) < fetchBytes {
			return nil
		}
		defer batch.Reset()
		return s.db.Write(batch, synced)
	})
	if err != nil {
		return err
	}
	return s.db.Write(batch, synced)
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
