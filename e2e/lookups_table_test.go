package e2e

import (
	"cmp"
	"context"
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

var kafkaBrokers = cmp.Or(os.Getenv("KAFKA_BROKERS"), "127.0.0.1:9092")

// kafkaTopic is a compacted topic of a test's own.
type kafkaTopic struct {
	env    *env
	Name   string
	client *kgo.Client
}

// Topic creates a topic that holds keys and values, given in turn.
func (e *env) Topic(pairs ...string) kafkaTopic {
	e.t.Helper()
	name := e.objectName("e2e")
	client, err := kgo.NewClient(kgo.SeedBrokers(strings.Split(kafkaBrokers, ",")...), kgo.DefaultProduceTopic(name), kgo.UnknownTopicRetries(100))
	require.NoError(e.t, err)
	admin := kadm.NewClient(client)
	e.t.Cleanup(func() {
		_, _ = admin.DeleteTopic(context.Background(), name)
		client.Close()
	})
	_, err = admin.CreateTopic(e.t.Context(), 3, 1, map[string]*string{"cleanup.policy": new("compact")}, name)
	require.NoError(e.t, err, "is Kafka up? Run `make up`")
	topic := kafkaTopic{e, name, client}
	topic.Put(pairs...)
	return topic
}

func (k kafkaTopic) Put(pairs ...string) {
	k.env.t.Helper()
	var records []*kgo.Record
	for i := 0; i < len(pairs); i += 2 {
		records = append(records, &kgo.Record{Key: []byte(pairs[i]), Value: []byte(pairs[i+1])})
	}
	require.NoError(k.env.t, k.client.ProduceSync(k.env.t.Context(), records...).FirstErr())
}

func (k kafkaTopic) Delete(key string) {
	k.env.t.Helper()
	require.NoError(k.env.t, k.client.ProduceSync(k.env.t.Context(), &kgo.Record{Key: []byte(key)}).FirstErr())
}

func TestTableCommands(t *testing.T) {
	e := newEnv(t)
	topic := e.Topic("b", "two\nlines", "c", "\xff", "d", "4", "e", "5").Name
	table := func(status int, command string, args ...string) *process {
		return e.CLI(status, append([]string{"table", command, topic}, args...)...)
	}

	table(0, "put", "a", `{"n":12345678901234567890}`, "--format", "json")
	require.Contains(t, table(2, "put", "a", "{", "--format", "json").Stderr(), "is not JSON")
	require.Equal(t, `{"n":12345678901234567890}`+"\n", table(0, "get", "a").Stdout())
	require.Equal(t, object{"key": "a", "found": true, "value": object{"n": json.Number("12345678901234567890")}},
		decodeJSON[object](t, []byte(table(0, "get", "a", "--json", "--format", "json").Stdout())))

	require.Contains(t, e.CLIWithInput(2, "b\nc\tvalue\n", "table", "delete", topic).Stderr(), "line 2")
	e.CLIWithInput(0, "\ufeffd\r\n\r\ne\r\n", "table", "delete", topic, "-")
	table(0, "delete", "a")
	require.Empty(t, table(1, "get", "a").Stdout())
	require.JSONEq(t, `{"key":"a","found":false}`, table(1, "get", "a", "--json").Stdout())

	require.Equal(t, "b\t\"two\\nlines\"\nc\t\"\\xff\"\n", table(0, "dump").Stdout())
	require.JSONEq(t, `[{"key":"b","value":"two\nlines"},{"key":"c","value_base64":"/w=="}]`, table(0, "dump", "--json").Stdout())
	require.Contains(t, decodeJSON[object](t, []byte(table(1, "dump", "--json", "--format", "json").Stdout()))["error"], `key "b" is not JSON`)
	require.Regexp(t, `(?m)^all +2 +12 +0$`, table(0, "status").Stdout())
}

func TestTableCommandsWithTheBrokerDown(t *testing.T) {
	e := newEnv(t)
	e.ProxyTCP("KAFKA_BROKERS", kafkaBrokers).Cut()
	for _, args := range [][]string{{"get", "t", "a"}, {"put", "t", "a", "1"}, {"delete", "t", "a"}} {
		require.Contains(t, e.CLI(1, append([]string{"table"}, args...)...).Stderr(), "Kafka at 127.0.0.1")
	}
}
