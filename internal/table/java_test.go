//go:build !short

package table

import (
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
)

// java runs a program from testdata against the fixture's topic, and returns the lines it prints.
func (f *fixture) java(program string, args ...string) []string {
	f.t.Helper()
	command := exec.CommandContext(f.t.Context(), stackPath(f.t, "java"), append([]string{
		"-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Djava.io.tmpdir=" + f.t.TempDir(), "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
		"-cp", filepath.Join(stackPath(f.t, "kafka-libs"), "*"), filepath.Join("testdata", program), strings.Join(f.conn.Brokers, ","), f.topic,
	}, args...)...)
	var log strings.Builder
	command.Stderr = &log
	output, err := command.Output()
	require.NoError(f.t, err, log.String())
	return strings.Fields(string(output))
}

func TestEqualToAKafkaStreamsGlobalKTable(t *testing.T) {
	f := newFixture(t, 3)
	random := rand.New(rand.NewPCG(6, 6))
	producer := f.transactional()
	for round := range 24 {
		records := make([]*kgo.Record, 40)
		for i := range records {
			key := fmt.Sprintf("clé\xff%d", random.IntN(300))
			if records[i] = tombstone(key); random.IntN(4) > 0 {
				records[i] = put(key, strings.Repeat(fmt.Sprint(round, i, "\x00"), random.IntN(3)))
			}
		}
		if how := random.IntN(3); how == 0 {
			f.write(records...)
		} else {
			f.begin(producer, records...)(how == 1)
		}
		// Ours reads the history in pieces and across restarts, Kafka Streams in one go.
		if round%4 == 0 {
			f.restart()
			f.open()
		}
	}
	f.begin(producer, put("aborted", "last"))(kgo.TryAbort)
	var ours []string
	for key, value := range f.contents() {
		ours = append(ours, fmt.Sprintf("%x:%x", key, value))
	}

	theirs := f.java("GlobalTable.java", t.TempDir(), "dump")[1:]
	require.Greater(t, len(theirs), 100)
	require.Equal(t, slices.Sorted(slices.Values(theirs)), slices.Sorted(slices.Values(ours)))

	groups, err := f.admin.DescribeGroups(t.Context())
	require.NoError(t, err)
	for name, group := range groups {
		require.NotContains(t, name, "trino2es")
		for _, member := range group.Members {
			require.NotEqual(t, "trino2es", member.ClientID)
		}
		offsets, err := f.admin.FetchOffsets(t.Context(), name)
		require.NoError(t, err)
		require.NotContains(t, offsets, f.topic)
	}
}

func TestWritersPartitionAsJavaDoes(t *testing.T) {
	f := newFixture(t, 7)
	random := rand.New(rand.NewPCG(7, 7))
	var keys [][]byte
	var inHex []string
	for length := range 100 {
		key := make([]byte, length)
		for i := range key {
			key[i] = byte(random.Uint32())
		}
		keys, inHex = append(keys, key), append(inHex, hex.EncodeToString(key))
	}
	f.java("Produce.java", inHex...)
	require.Len(t, f.contents(), len(keys))

	for _, key := range keys[:8] {
		require.NoError(t, Put(t.Context(), f.conn, f.topic, key, nil))
	}
	require.Len(t, f.contents(), len(keys), "an empty value is no tombstone")
	written, err := Delete(t.Context(), f.conn, f.topic, keys)
	require.NoError(t, err)
	require.Equal(t, len(keys), written)
	require.Empty(t, f.contents())

	homes := map[string]int32{}
	for _, r := range f.records() {
		if home, seen := homes[string(r.Key)]; seen {
			require.Equal(t, home, r.Partition, "key %x", r.Key)
		}
		homes[string(r.Key)] = r.Partition
	}
	require.Len(t, homes, len(keys))
}
