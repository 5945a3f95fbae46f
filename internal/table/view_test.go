//go:build !short

package table

import (
	"errors"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"
)

func TestReadyWhenATransactionMarkerIsLast(t *testing.T) {
	f := newFixture(t, 1)
	producer := f.transactional()
	f.begin(producer, put("a", "1"))(kgo.TryCommit)
	f.begin(producer, put("b", "2"))(kgo.TryAbort)

	require.Equal(t, pairs{"a": "1"}, f.contents())
	require.Equal(t, []PartitionStatus{{Keys: 1, Bytes: 2, Offset: 4}}, f.status().Partitions)
}

func TestNotReadyWhileAnOpenTransactionHidesACommit(t *testing.T) {
	f := newFixture(t, 1)
	end := f.begin(f.transactional(), put("a", "1"))
	f.begin(f.transactional(), put("b", "2"))(kgo.TryCommit)

	var view *View
	opened := make(chan error, 1)
	go func() {
		var err error
		view, err = f.views.Open(t.Context(), f.conn, f.topic)
		opened <- err
	}()
	f.eventually("the view to meet the transaction", func() bool { return strings.Contains(f.log.String(), "open transaction") })
	require.GreaterOrEqual(t, f.status().Lag, int64(2))
	require.Empty(t, opened)

	end(kgo.TryAbort)
	require.NoError(t, <-opened)
	require.Equal(t, pairs{"b": "2"}, contentsOf(t, view))
}

func TestTombstonesEmptyValuesAndNullKeys(t *testing.T) {
	// A compacted topic refuses a record with no key.
	f := newFixture(t, 1, "cleanup.policy=delete")
	f.write(put("a", "1"), tombstone("a"), put("b", ""), put("", "empty key"), &kgo.Record{Value: []byte("no key")})

	view := f.open()
	require.Equal(t, pairs{"b": "", "": "empty key"}, contentsOf(t, view))
	for key, want := range map[string]bool{"a": false, "b": true, "never": false} {
		value, found, err := view.Get([]byte(key))
		require.NoError(t, err)
		require.Equal(t, want, found, key)
		require.Empty(t, value)
	}
	f.restart()
	require.EqualValues(t, 1, f.status().NullKeys)
	warnings := f.open().Warnings()
	require.Len(t, warnings, 2)
	require.Contains(t, warnings[0], "is not compacted")
	require.Contains(t, warnings[1], "no key, which are skipped: 1")
}

func TestRebuiltWhenATombstoneWasCompactedInItsAbsence(t *testing.T) {
	f := newFixture(t, 1, "delete.retention.ms=100", "segment.ms=100", "min.cleanable.dirty.ratio=0.001")
	f.write(put("a", "1"), put("c", "3"))
	require.Equal(t, pairs{"a": "1", "c": "3"}, f.contents())
	f.restart()

	f.write(tombstone("c"))
	f.eventually("the broker to drop the tombstone", func() bool {
		f.write(put("filler", "rolls the segment"))
		return !slices.ContainsFunc(f.records(), func(r *kgo.Record) bool { return string(r.Key) == "c" })
	})
	require.Equal(t, pairs{"a": "1", "filler": "rolls the segment"}, f.contents())
	require.Contains(t, f.log.String(), "longer than delete.retention.ms")
}

func TestNotRebuiltAfterALongAbsenceInWhichNothingWasCompacted(t *testing.T) {
	f := newFixture(t, 1, "delete.retention.ms=0")
	f.write(put("a", "1"), put("c", "3"))
	f.open()
	f.restart()
	f.write(tombstone("c"))
	require.Equal(t, pairs{"a": "1"}, f.contents())
	require.NotContains(t, f.log.String(), "rebuilding")
}

func TestRecreatedTopic(t *testing.T) {
	for name, running := range map[string]bool{"while it runs": true, "in its absence": false} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, 1)
			// Fewer records than the new topic will have, so that offsets alone show nothing.
			f.write(put("old", "1"), put("x", "old"))
			f.open()
			if !running {
				f.restart()
			}
			_, err := f.admin.DeleteTopic(t.Context(), f.topic)
			require.NoError(t, err)
			f.awaitDeletion()
			f.create(1)
			f.writeWith(f.newClient(), put("x", "1"), put("y", "2"), put("z", "3"))
			require.Equal(t, pairs{"x": "1", "y": "2", "z": "3"}, f.contents())
		})
	}
}

func (f *fixture) awaitDeletion() {
	f.eventually("the topic to go", func() bool {
		_, err := (&topic{name: f.topic, client: f.client}).describe(f.t.Context())
		return err != nil
	})
}

func TestNewPartition(t *testing.T) {
	f := newFixture(t, 1)
	f.write(put("a", "1"), put("moves", "old"), put("goes", "old"))
	f.open()
	_, err := f.admin.CreatePartitions(t.Context(), 1, f.topic)
	require.NoError(t, err)
	f.awaitPartitions(2)
	f.writeWith(f.manual, in(1, put("b", "2")), in(1, put("moves", "new")), in(1, tombstone("goes")))

	require.Equal(t, pairs{"a": "1", "b": "2", "moves": "new"}, f.contents())
	require.Contains(t, f.open().Warnings()[0], "more than one partition")
}

func TestLatestRecordWinsWhicheverPartitionIsReadFirst(t *testing.T) {
	f := newFixture(t, 2)
	early := func(r *kgo.Record) *kgo.Record {
		r.Timestamp = time.Now().Add(-time.Minute)
		return r
	}
	var records []*kgo.Record
	for key, first := range map[string]int32{"0": 0, "1": 1} {
		records = append(records, in(first, early(put("kept"+key, "old"))), in(1-first, put("kept"+key, "new")),
			in(first, early(put("gone"+key, "old"))), in(1-first, tombstone("gone"+key)))
	}
	f.writeWith(f.manual, records...)
	require.Equal(t, pairs{"kept0": "new", "kept1": "new"}, f.contents())
}

func TestTruncatedTopic(t *testing.T) {
	f := newFixture(t, 1, "cleanup.policy=compact,delete")
	f.write(put("a", "1"), put("b", "2"), put("c", "3"))
	f.open()
	deleted, err := f.admin.DeleteRecords(t.Context(), kadm.OffsetsList{{Topic: f.topic, At: 2}}.Offsets())
	require.NoError(t, errors.Join(err, deleted.Error()))

	require.Equal(t, pairs{"c": "3"}, f.contents())
	require.Contains(t, f.open().Warnings()[0], "drops its keys as they age")
}

func TestFollowsTheTopicUnasked(t *testing.T) {
	f := newFixture(t, 2)
	view := f.open()
	require.Empty(t, contentsOf(t, view))
	require.Empty(t, view.Warnings())
	f.write(put("a", "1"))
	f.eventually("the record", func() bool { return contentsOf(t, view)["a"] == "1" })

	f.views.Close()
	_, _, err := view.Get([]byte("a"))
	require.ErrorIs(t, err, errClosed)
}

func TestEveryOpenSeesWhatWasWrittenBeforeIt(t *testing.T) {
	f := newFixture(t, 3)
	var pages errgroup.Group
	for page := range 4 {
		pages.Go(func() error {
			for round := range 10 {
				r := put(strconv.Itoa(page), strconv.Itoa(round))
				if err := f.client.ProduceSync(t.Context(), r).FirstErr(); err != nil {
					return err
				}
				view, err := f.views.Open(t.Context(), f.conn, f.topic)
				if err != nil {
					return err
				}
				if value, _, err := view.Get(r.Key); err != nil || string(value) != string(r.Value) {
					return errors.Join(err, errors.New("stale value "+string(value)))
				}
			}
			return nil
		})
	}
	require.NoError(t, pages.Wait())
}

func TestEveryCompression(t *testing.T) {
	f := newFixture(t, 1)
	want := pairs{}
	for i, codec := range []kgo.CompressionCodec{kgo.NoCompression(), kgo.GzipCompression(), kgo.SnappyCompression(), kgo.Lz4Compression(), kgo.ZstdCompression()} {
		key := strconv.Itoa(i)
		want[key] = strings.Repeat(key, 1000)
		f.writeWith(f.newClient(kgo.ProducerBatchCompression(codec)), put(key, want[key]))
	}
	require.Equal(t, want, f.contents())
}
