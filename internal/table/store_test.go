//go:build !short

package table

import (
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/syndtr/goleveldb/leveldb"
	"github.com/twmb/franz-go/pkg/kgo"
)

const dieVariable = "TABLE_TEST_RESTORE_AND_DIE"

// restoreAndDie is a process that gets SIGKILL once it has read a number of offsets.
func restoreAndDie(job string) {
	words := strings.SplitN(job, " ", 3)
	offsets, _ := strconv.ParseInt(words[0], 10, 64)
	views := NewViews(words[2], slog.Default())
	view, err := views.view(local, words[1])
	if err != nil {
		panic(err)
	}
	go func() { panic(fmt.Sprint("the restore ended: ", view.await(context.Background(), false))) }()
	for ; ; time.Sleep(time.Millisecond) {
		var read int64
		for _, p := range view.status.Load().Partitions {
			read += p.Offset
		}
		if read >= offsets {
			_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
		}
	}
}

func TestKilledDuringARestore(t *testing.T) {
	const total = 24_000
	f := newFixture(t, 12)
	want := pairs{}
	records := make([]*kgo.Record, total)
	for i := range records {
		key := strconv.Itoa(i % 10_000)
		records[i], want[key] = put(key, strconv.Itoa(i)), strconv.Itoa(i)
		if i%7 == 0 {
			records[i] = tombstone(key)
			delete(want, key)
		}
	}
	f.write(records...)
	// The open transaction keeps a restore from ending before it is killed.
	end := f.begin(f.transactional(), put("last", "1"))

	for _, offsets := range []int64{1, total / 3, 2 * total / 3} {
		child := exec.CommandContext(t.Context(), os.Args[0])
		child.Env = append(os.Environ(), fmt.Sprintf("%s=%d %s %s", dieVariable, offsets, f.topic, f.dir))
		output, err := child.CombinedOutput()
		require.EqualError(t, err, "signal: killed", "%s", output)
		f.withStore(func(s *store) {
			var kept int64
			for _, at := range s.state.Positions {
				kept += at.Next
			}
			require.GreaterOrEqual(t, kept, offsets, "what was read is kept")
		})
	}
	end(kgo.TryCommit)
	want["last"] = "1"
	require.Equal(t, want, f.contents())
	require.NotContains(t, f.log.String(), "rebuilding")
}

func TestRestartReadsOnlyWhatIsNew(t *testing.T) {
	f := newFixture(t, 1)
	f.write(put("a", "1"))
	f.open()
	f.withStore(func(s *store) {
		require.NoError(t, s.db.Put(storedKey(nil, entryPrefix, []byte("a")), entry{value: []byte("not read again")}.append(nil), nil))
	})
	f.write(put("b", "2"))
	require.Equal(t, pairs{"a": "not read again", "b": "2"}, f.contents())
}

func TestTwoProcessesShareADataFolder(t *testing.T) {
	f := newFixture(t, 1)
	f.write(put("a", "1"))
	f.open()
	for range 2 {
		command := f.newViews()
		view, err := command.Open(t.Context(), f.conn, f.topic)
		require.NoError(t, err)
		require.Equal(t, pairs{"a": "1"}, contentsOf(t, view))
		command.Close()
	}
	require.Len(t, f.status().Copies, 2, "the second command takes over the copy of the first")
}

func TestStoreOfAnotherFormatIsRebuilt(t *testing.T) {
	f := newFixture(t, 1)
	f.write(put("a", "1"))
	f.withStore(func(s *store) {
		require.NoError(t, s.db.Put([]byte(stateKey), []byte(`{"version":2}`), nil))
		require.NoError(t, s.db.Put(storedKey(nil, entryPrefix, []byte("b")), []byte("from the future"), nil))
	})
	require.Equal(t, pairs{"a": "1"}, f.contents())
}

func TestDamagedFilesAreRebuilt(t *testing.T) {
	flip := func(path string) error {
		data, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		data[len(data)/3] ^= 0xff
		return os.WriteFile(path, data, 0o600)
	}
	for name, test := range map[string]struct {
		files  string
		damage func(path string) error
	}{
		"a byte of the journal":  {"*.log", flip},
		"a byte of a table":      {"*.ldb", flip},
		"a byte of the manifest": {"MANIFEST-*", flip},
		"a table is gone":        {"*.ldb", os.Remove},
		"the manifest is gone":   {"MANIFEST-*", os.Remove},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, 1)
			want := pairs{}
			for range 2 { // the first half ends in a table, the second in the journal
				var records []*kgo.Record
				for range 500 {
					key, value := rand.Text(), rand.Text()
					records, want[key] = append(records, put(key, value)), value
				}
				f.write(records...)
				f.open()
				f.restart()
			}
			paths, err := filepath.Glob(filepath.Join(f.views.dirOf(f.conn, f.topic), "0", "db", test.files))
			require.NoError(t, err)
			require.NotEmpty(t, paths)
			require.NoError(t, test.damage(paths[0]))

			// Damage in a table shows only when it is read. That read may fail, the next may not.
			_ = f.open().Each(func(_, _ []byte) error { return nil })
			require.Equal(t, want, f.contents())
		})
	}
}

func TestUnwritableDataFolder(t *testing.T) {
	f := newFixture(t, 1)
	require.NoError(t, os.WriteFile(filepath.Join(f.dir, "tables"), nil, 0o600))
	_, err := f.views.Open(t.Context(), f.conn, f.topic)
	requirePermanent(t, err, "set TRINO2ES_DATA_DIR")
}

func TestAStoreWithoutAliasesGainsThem(t *testing.T) {
	f := newFixture(t, 1)
	f.write(put(`{"id":1}`, "Oslo"))
	f.open()
	f.withStore(func(s *store) {
		batch, older := new(leveldb.Batch), s.state
		batch.Delete(storedKey(nil, aliasPrefix, []byte("1")))
		older.Annotated = false
		require.NoError(t, s.commit(batch, older))
	})
	value, _, err := f.open().Get([]byte("1"))
	require.NoError(t, err)
	require.Equal(t, "Oslo", string(value))
}

func TestAnUnreadableRecordCountsUntilItIsDeleted(t *testing.T) {
	f := newFixture(t, 1)
	avro := put("\x02", "Rome")
	avro.Headers = []kgo.RecordHeader{{Key: "apicurio.key.globalId"}}
	f.write(put(`{"shop":"north", "id":1}`, "Oslo"), avro)
	_, err := f.open().Lookup(t.Context(), false, false)
	require.ErrorContains(t, err, "apicurio.key.globalId")

	f.write(tombstone("\x02"))
	get, err := f.open().Lookup(t.Context(), false, false)
	require.NoError(t, err)
	value, _, err := get([]byte(`{"id": 1, "shop": "north"}`))
	require.NoError(t, err)
	require.Equal(t, "Oslo", string(value))
}
