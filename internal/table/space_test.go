//go:build !short

package table

import (
	"crypto/rand"
	"strconv"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
)

// fill writes keys from 0 up, each with a kilobyte that does not compress.
func (f *fixture) fill(count int) (keys [][]byte) {
	records := make([]*kgo.Record, count)
	for i := range records {
		records[i] = &kgo.Record{Key: []byte(strconv.Itoa(i)), Value: make([]byte, 1000)}
		rand.Read(records[i].Value)
		keys = append(keys, records[i].Key)
	}
	f.write(records...)
	return keys
}

func TestSpaceIsReclaimedAfterTombstones(t *testing.T) {
	f := newFixture(t, 2)
	keys := f.fill(3000)
	require.Greater(t, f.status().DiskBytes, int64(3_000_000))

	_, err := Delete(t.Context(), f.conn, f.topic, keys[30:])
	require.NoError(t, err)
	require.EqualValues(t, 30, f.status().Keys)
	f.eventually("the files to shrink", func() bool { return f.status().Copies[0].DiskBytes < 100_000 })
	require.Len(t, f.contents(), 30)
}

func TestSizeLimit(t *testing.T) {
	f := newFixture(t, 1)
	f.conn.MaxBytes = 500_000
	for range 5 {
		f.fill(300)
		require.Len(t, f.contents(), 300, "overwritten values do not count")
	}

	f.fill(1000)
	_, err := f.views.Open(t.Context(), f.conn, f.topic)
	requirePermanent(t, err, "outgrew its limit of 500000 bytes")
	require.Less(t, copiesIn(f.views.dirOf(f.conn, f.topic))[0].DiskBytes, int64(50_000))

	f.conn.MaxBytes = 5_000_000
	require.Len(t, f.contents(), 1000)
}

func TestStatusAndMetricsByPartition(t *testing.T) {
	f := newFixture(t, 2)
	f.writeWith(f.manual, in(0, put("a", "1")), in(1, put("b", "22")), in(1, put("c", "333")), in(1, put("d", "4")), in(1, tombstone("d")))
	producer := f.newClient(kgo.TransactionalID(rand.Text()), kgo.RecordPartitioner(kgo.ManualPartitioner()))
	end := f.begin(producer, in(0, put("open", "1")))
	defer func() {
		end(kgo.TryAbort)
		// Deleting a topic whose marker is on its way stalls the broker's other transactions for 30 s.
		f.open()
	}()

	status := f.status()
	require.Equal(t, []PartitionStatus{{0, 1, 2, 1, 1}, {1, 2, 7, 4, 0}}, status.Partitions)
	require.Equal(t, []int64{3, 9, 1}, []int64{status.Keys, status.Bytes, status.Lag})

	registry := prometheus.NewPedanticRegistry()
	registry.MustRegister(f.views)
	families, err := registry.Gather()
	require.NoError(t, err)
	metrics := map[string][]float64{}
	for _, family := range families {
		for _, metric := range family.GetMetric() {
			metrics[family.GetName()] = append(metrics[family.GetName()], metric.GetGauge().GetValue())
		}
	}
	require.Positive(t, metrics["trino2es_table_disk_bytes"][0])
	delete(metrics, "trino2es_table_disk_bytes")
	require.Equal(t, map[string][]float64{
		"trino2es_table_keys": {1, 2}, "trino2es_table_bytes": {2, 7}, "trino2es_table_lag": {1, 0},
		"trino2es_table_ready": {1}, "trino2es_table_null_keys": {0},
	}, metrics)
}
