package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	partitions = 4
	keyBytes   = 21
)

// fillTopic writes distinct keys to a new compacted topic.
func fillTopic(ctx context.Context, keys int) (topic string, remove func(), err error) {
	topic = "bench-" + rand.Text()
	// The small buffer matters: Linux counts a parent's peak memory into that of its children.
	client, err := kgo.NewClient(kgo.SeedBrokers(strings.Split(brokers, ",")...),
		kgo.DefaultProduceTopic(topic), kgo.MaxBufferedRecords(5000))
	if err != nil {
		return "", nil, err
	}
	admin := kadm.NewClient(client)
	// The cleaner is held off, or it would compete with the restores for the processor.
	settings := map[string]*string{"cleanup.policy": new("compact"), "min.compaction.lag.ms": new("86400000")}
	if _, err := admin.CreateTopic(ctx, partitions, 1, settings, topic); err != nil {
		client.Close()
		return "", nil, fmt.Errorf("creating a topic at %s; run `make up`: %w", brokers, err)
	}
	remove = func() {
		defer client.Close()
		if _, err := admin.DeleteTopic(context.WithoutCancel(ctx), topic); err != nil {
			fmt.Fprintf(os.Stderr, "topic %s was not deleted: %v\n", topic, err)
		}
	}
	written := kgo.AbortingFirstErrPromise(client)
	for i := 0; i < keys && ctx.Err() == nil; i++ {
		n := uint64(i) * 0x9e3779b97f4a7c15 // an odd factor scatters the numbers and keeps them distinct
		client.Produce(ctx, &kgo.Record{
			Key:   fmt.Appendf(make([]byte, 0, keyBytes), "user-%016x", n),
			Value: fmt.Appendf(make([]byte, 0, 80), `{"street":"%d Harbour Road","city":"town-%x","zip":"%05d"}`, n%9973, n>>16, n%99991),
		}, written.Promise())
	}
	if err := written.Err(); err != nil {
		remove()
		return "", nil, err
	}
	return topic, remove, nil
}
