//go:build !short

package table

import (
	"cmp"
	"context"
	"crypto/rand"
	"flag"
	"log/slog"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

// patience is the longest that a test waits for anything. It is reached only on failure.
const patience = 3 * time.Minute

var local = Connection{Brokers: strings.Split(cmp.Or(os.Getenv("KAFKA_BROKERS"), "127.0.0.1:9092"), ",")}

func TestMain(m *testing.M) {
	if job := os.Getenv(dieVariable); job != "" {
		restoreAndDie(job)
	}
	// Tests mostly wait for the broker, so more run at once than there are cores.
	if err := flag.Set("test.parallel", "6"); err != nil {
		panic(err)
	}
	m.Run()
}

type pairs = map[string]string

// fixture is a compacted topic of a test's own, and a process's views.
type fixture struct {
	t     *testing.T
	conn  Connection
	topic string
	dir   string
	views *Views
	log   logText
	// client writes where Java would; manual writes to the partition that a record names.
	client, manual *kgo.Client
	admin          *kadm.Client
}

// newFixture makes the test parallel. Settings are the topic's, as name=value.
func newFixture(t *testing.T, partitions int32, settings ...string) *fixture {
	t.Parallel()
	f := fixtureOn(t, local)
	f.create(partitions, settings...)
	t.Cleanup(func() { _, _ = f.admin.DeleteTopic(context.Background(), f.topic) })
	return f
}

func fixtureOn(t *testing.T, conn Connection) *fixture {
	f := &fixture{t: t, conn: conn, topic: "table-test-" + rand.Text(), dir: t.TempDir()}
	f.client, f.manual = f.newClient(), f.newClient(kgo.RecordPartitioner(kgo.ManualPartitioner()))
	f.admin = kadm.NewClient(f.client)
	f.restart()
	return f
}

func (f *fixture) newClient(options ...kgo.Opt) *kgo.Client {
	client, err := kgo.NewClient(append(options, kgo.SeedBrokers(f.conn.Brokers...), kgo.DefaultProduceTopic(f.topic),
		kgo.ProducerLinger(0), kgo.MetadataMinAge(50*time.Millisecond), kgo.UnknownTopicRetries(100))...)
	require.NoError(f.t, err)
	f.t.Cleanup(client.Close)
	return client
}

func (f *fixture) create(partitions int32, settings ...string) {
	f.t.Helper()
	configs := map[string]*string{"cleanup.policy": new("compact")}
	for _, setting := range settings {
		name, value, _ := strings.Cut(setting, "=")
		configs[name] = &value
	}
	_, err := f.admin.CreateTopic(f.t.Context(), partitions, 1, configs, f.topic)
	require.NoError(f.t, err, "is Kafka up? Run `make up`")
	f.awaitPartitions(int(partitions))
}

func (f *fixture) awaitPartitions(count int) {
	f.t.Helper()
	f.eventually("the partitions to have leaders", func() bool {
		l, err := (&topic{name: f.topic, conn: f.conn, client: f.client}).inspect(f.t.Context())
		return err == nil && len(l.partitions) == count
	})
}

// restart stands for a new process on the same data folder.
func (f *fixture) restart() {
	if f.views != nil {
		f.views.Close()
	}
	f.views = f.newViews()
}

func (f *fixture) newViews() *Views {
	views := NewViews(f.dir, slog.New(slog.NewTextHandler(&f.log, nil)))
	f.t.Cleanup(views.Close)
	return views
}

func put(key, value string) *kgo.Record { return &kgo.Record{Key: []byte(key), Value: []byte(value)} }
func tombstone(key string) *kgo.Record  { return &kgo.Record{Key: []byte(key)} }

func in(partition int32, r *kgo.Record) *kgo.Record {
	r.Partition = partition
	return r
}

func (f *fixture) write(records ...*kgo.Record) {
	f.t.Helper()
	f.writeWith(f.client, records...)
}

func (f *fixture) writeWith(client *kgo.Client, records ...*kgo.Record) {
	f.t.Helper()
	require.NoError(f.t, client.ProduceSync(f.t.Context(), records...).FirstErr())
}

func (f *fixture) transactional() *kgo.Client {
	return f.newClient(kgo.TransactionalID(rand.Text()), kgo.TransactionTimeout(2*patience))
}

// begin writes records in a transaction, and returns the way to end it.
func (f *fixture) begin(producer *kgo.Client, records ...*kgo.Record) (end func(kgo.TransactionEndTry)) {
	f.t.Helper()
	require.NoError(f.t, producer.BeginTransaction())
	f.writeWith(producer, records...)
	return func(how kgo.TransactionEndTry) { require.NoError(f.t, producer.EndTransaction(f.t.Context(), how)) }
}

func (f *fixture) open() *View {
	f.t.Helper()
	view, err := f.views.Open(f.t.Context(), f.conn, f.topic)
	require.NoError(f.t, err)
	return view
}

func (f *fixture) contents() pairs {
	f.t.Helper()
	return contentsOf(f.t, f.open())
}

func contentsOf(t *testing.T, view *View) pairs {
	t.Helper()
	all := pairs{}
	require.NoError(t, view.Each(func(key, value []byte) error {
		all[string(key)] = string(value)
		return nil
	}))
	return all
}

func (f *fixture) status() Status {
	f.t.Helper()
	status, err := f.views.Status(f.t.Context(), f.conn, f.topic)
	require.NoError(f.t, err)
	return status
}

// records returns what the broker holds now, as a plain consumer sees it.
func (f *fixture) records() (all []*kgo.Record) {
	f.t.Helper()
	ends, err := f.admin.ListEndOffsets(f.t.Context(), f.topic)
	require.NoError(f.t, err)
	consumer := f.newClient(kgo.ConsumeTopics(f.topic), kgo.FetchMaxWait(100*time.Millisecond))
	defer consumer.Close()
	ctx, cancel := context.WithTimeout(f.t.Context(), patience)
	defer cancel()
	next := map[int32]int64{}
	for partition, end := range ends[f.topic] {
		for next[partition] < end.Offset {
			fetches := consumer.PollFetches(ctx)
			require.NoError(f.t, fetches.Err())
			for _, r := range fetches.Records() {
				all, next[r.Partition] = append(all, r), r.Offset+1
			}
		}
	}
	return all
}

// withStore gives the test the store's files between two processes.
func (f *fixture) withStore(use func(*store)) {
	f.t.Helper()
	f.restart()
	s, err := claimStore(f.views.dirOf(f.conn, f.topic))
	require.NoError(f.t, err)
	use(s)
	require.NoError(f.t, s.close())
}

func (f *fixture) eventually(what string, done func() bool) {
	f.t.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(50 * time.Millisecond) {
		require.True(f.t, time.Now().Before(deadline), "waited %s for %s", patience, what)
	}
}

func stackPath(t *testing.T, name string) string {
	t.Helper()
	path, err := exec.Command("../../dev/stack", "path", name).Output()
	require.NoError(t, err)
	return strings.TrimSpace(string(path))
}

type logText struct {
	mu   sync.Mutex
	text strings.Builder
}

func (l *logText) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(p)
}

func (l *logText) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}
