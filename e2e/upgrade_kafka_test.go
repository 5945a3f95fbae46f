package e2e

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
)

// storedTopic is the topic whose view is recorded.
const storedTopic = "stored"

// pinnedRecord is a record of topics.json. A nil value is a tombstone.
type pinnedRecord struct {
	Key   string
	Value *string
}

// pinnedBroker is a Kafka of a test's own. The shared one cannot serve: the salt holds a topic's
// name and a stored view holds its id, so both must be the same in every test.
type pinnedBroker struct {
	env     *env
	address string
	Records map[string][]pinnedRecord
}

// pinnedServers provides what the pinned jobs name: a secret, a pipeline, and a broker with empty topics.
func (e *env) pinnedServers() *pinnedBroker {
	e.t.Helper()
	e.Setenv("TRINO2ES_SECRET_PINNED", "pebble")
	// The salt holds the pipeline's name too. It is never removed, as another test may be using it.
	e.Search("PUT", "_ingest/pipeline/trino2es-e2e-pinned", `{"processors":[]}`)

	b := &pinnedBroker{env: e, Records: decodeJSON[map[string][]pinnedRecord](e.t, e.readPinned("topics.json"))}
	var topics []object
	for name := range b.Records {
		id := sha256.Sum256([]byte(name))
		topics = append(topics, object{
			"name": name, "id": id[:16], "partitions": 3, "replicas": 1, "configs": object{"cleanup.policy": "compact"},
		})
	}
	// Only its own files can tell kfake which id a topic has.
	e.File("kafka/meta.json", `{"version":1,"cluster_id":"pinned"}`)
	e.File("kafka/topics.json", encodeJSON(e.t, object{"version": 1, "topics": topics}))
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.DataDir(filepath.Join(e.Dir, "kafka")))
	require.NoError(e.t, err)
	e.t.Cleanup(cluster.Close)

	b.address = cluster.ListenAddrs()[0]
	e.Setenv("KAFKA_BROKERS", b.address)
	e.Setenv("TRINO2ES_CONFIG", e.File("connections.yaml", fmt.Sprintf("version: 1\nkafka: {catalogue: {brokers: %q}}\n", b.address)))
	return b
}

// Fill writes Records to their topics.
func (b *pinnedBroker) Fill() {
	b.env.t.Helper()
	for topic, records := range b.Records {
		b.write(b.env, topic, records...)
	}
}

func (b *pinnedBroker) write(e *env, topic string, records ...pinnedRecord) {
	e.t.Helper()
	client, err := kgo.NewClient(kgo.SeedBrokers(b.address), kgo.DefaultProduceTopic(topic))
	require.NoError(e.t, err)
	defer client.Close()
	var batch []*kgo.Record
	for _, record := range records {
		next := &kgo.Record{Key: []byte(record.Key)}
		if record.Value != nil {
			next.Value = []byte(*record.Value)
		}
		batch = append(batch, next)
	}
	require.NoError(e.t, client.ProduceSync(e.t.Context(), batch...).FirstErr())
}

// DisguiseStoredTopic keeps the topic's keys and offsets but not its values, so that a program
// which reads it again, and not the stored view, gives itself away.
func (b *pinnedBroker) DisguiseStoredTopic() {
	for i := range b.Records[storedTopic] {
		b.Records[storedTopic][i].Value = new("read from the topic again")
	}
}

// storeDir is where the release kept its first copy of the stored topic.
func (b *pinnedBroker) storeDir() string {
	cluster := sha256.Sum256([]byte(b.address))
	return filepath.Join(b.env.Dir, "data", "tables", fmt.Sprintf("%x", cluster[:6]), storedTopic, "0")
}

// recordStore fills the view in two steps. Opening it again turns the first journal into a
// table, so the recording has a file of each sort.
func (b *pinnedBroker) recordStore(e *pinnedCase) {
	records := b.Records[storedTopic]
	for part := range slices.Chunk(records, (len(records)+1)/2) {
		b.write(e.env, storedTopic, part...)
		e.writePinned("table/dump.json", []byte(e.CLI(0, "table", "dump", storedTopic, "--json").Stdout()))
	}
	delete(b.Records, storedTopic) // Fill must not write them again

	recorded := e.recordedPath("table/store")
	require.NoError(e.t, os.RemoveAll(recorded))
	require.NoError(e.t, os.CopyFS(recorded, os.DirFS(b.storeDir())))
	for _, noData := range []string{"lock", "db/LOCK", "db/LOG", "db/LOG.old", "db/CURRENT.bak"} {
		require.NoError(e.t, os.RemoveAll(filepath.Join(recorded, noData)))
	}
}

func (b *pinnedBroker) checkStore(e *pinnedCase) {
	entries := func(dump []byte) map[string]string {
		values := map[string]string{}
		for _, entry := range decodeJSON[[]pinnedRecord](e.t, dump) {
			values[entry.Key] = *entry.Value
		}
		return values
	}
	require.NoError(e.t, os.CopyFS(b.storeDir(), os.DirFS(e.recordedPath("table/store"))))
	want := entries(e.recorded("table/dump.json"))
	want["newcomer"] = "Oslo"
	b.write(e.env, storedTopic, pinnedRecord{"newcomer", new("Oslo")})

	require.Equal(e.t, want, entries([]byte(e.CLI(0, "table", "dump", storedTopic, "--json").Stdout())), "the view reads on from its offsets")
	checkUnchanged(e)
}
