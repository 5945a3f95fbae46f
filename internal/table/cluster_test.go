//go:build !short

package table

import (
	"errors"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"trino2es/internal/fault"
)

// newCluster is a fake of two brokers, for faults that the one shared broker cannot have.
func newCluster(t *testing.T) (*fixture, *kfake.Cluster) {
	t.Parallel()
	cluster, err := kfake.NewCluster(kfake.NumBrokers(2))
	require.NoError(t, err)
	t.Cleanup(cluster.Close)
	f := fixtureOn(t, Connection{Brokers: cluster.ListenAddrs()})
	f.create(1)
	f.write(put("a", "1"), put("b", "2"))
	return f, cluster
}

func changeLeader(f *fixture, cluster *kfake.Cluster) {
	require.NoError(f.t, cluster.MoveTopicPartition(f.topic, 0, 1-cluster.LeaderFor(f.topic, 0)))
}

func TestNothingIsServedWhileTheBrokerIsDown(t *testing.T) {
	f, cluster := newCluster(t)
	view := f.open()
	var down atomic.Bool
	down.Store(true)
	cluster.Control(func(kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		return nil, errors.New("down"), down.Load()
	})

	_, err := f.views.Open(t.Context(), f.conn, f.topic)
	require.ErrorContains(t, err, "Kafka at 127.0.0.1")
	require.False(t, fault.IsPermanent(err))
	_, _, err = view.Get([]byte("a"))
	require.Error(t, err)
	require.Error(t, view.Each(func(_, _ []byte) error { return nil }))

	down.Store(false)
	require.Equal(t, pairs{"a": "1", "b": "2"}, f.contents())
}

func TestCleanElectionRebuildsNothing(t *testing.T) {
	f, cluster := newCluster(t)
	f.open()
	changeLeader(f, cluster)
	f.write(put("c", "3"))
	require.Equal(t, pairs{"a": "1", "b": "2", "c": "3"}, f.contents())
	require.NotContains(t, f.log.String(), "rebuilding")
}

func TestUncleanElectionRebuilds(t *testing.T) {
	f, cluster := newCluster(t)
	f.open()
	f.withStore(func(s *store) {
		require.NoError(t, s.db.Put(storedKey(nil, entryPrefix, []byte("lost")), entry{value: []byte("in the election")}.append(nil), nil))
	})
	changeLeader(f, cluster)
	// The new leader's log is as long as the old one's, but shares only its first record.
	cluster.ControlKey(kmsg.OffsetForLeaderEpoch.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		response := request.ResponseKind().(*kmsg.OffsetForLeaderEpochResponse)
		response.Topics = []kmsg.OffsetForLeaderEpochResponseTopic{{Topic: f.topic, Partitions: []kmsg.OffsetForLeaderEpochResponseTopicPartition{{EndOffset: 1}}}}
		return response, nil, true
	})
	require.Equal(t, pairs{"a": "1", "b": "2"}, f.contents())
	require.Contains(t, f.log.String(), "lost its last records")
}

func TestAThrottledFetchIsWaitedOut(t *testing.T) {
	f, cluster := newCluster(t)
	var throttled atomic.Int32
	cluster.ControlKey(kmsg.Fetch.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		response := request.ResponseKind().(*kmsg.FetchResponse)
		response.ThrottleMillis = 50
		return response, nil, throttled.Add(1) <= 7
	})
	require.Equal(t, pairs{"a": "1", "b": "2"}, f.contents())
	require.Greater(t, throttled.Load(), int32(7))
}
