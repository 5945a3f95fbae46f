package table

import (
	"context"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// chunk is the committed records, transaction markers included, at the offsets from <= o < next.
type chunk struct {
	partition  int
	from, next int64
	records    []*kgo.Record
	// blocked says that an open transaction begins at next.
	blocked bool
}

// hasGap reports whether some offset gave no record, because it was compacted or aborted.
func (c chunk) hasGap() bool { return int64(len(c.records)) < c.next-c.from }

var decompressor = kgo.DefaultDecompressor()

func (t *topic) fetch(ctx context.Context, l layout, number int, from int64) (chunk, error) {
	wanted := kmsg.NewFetchRequestTopicPartition()
	wanted.Partition = int32(number)
	wanted.CurrentLeaderEpoch = l.partitions[number].epoch
	wanted.FetchOffset = from
	wanted.PartitionMaxBytes = fetchBytes
	request := kmsg.NewPtrFetchRequest()
	request.ReplicaID = -1
	request.MaxBytes = fetchBytes
	request.IsolationLevel = 1 // read committed
	request.Topics = []kmsg.FetchRequestTopic{{Topic: t.name, TopicID: l.id, Partitions: []kmsg.FetchRequestTopicPartition{wanted}}}
	send := func() (*kmsg.FetchResponse, error) {
		ctx, cancel := context.WithTimeout(ctx, transferTimeout)
		defer cancel()
		return request.RequestWith(ctx, t.broker(l.partitions[number].leader))
	}
	response, err := send()
	// A client that is over its quota gets an empty answer, and the time for which to hold off.
	for err == nil && response.ThrottleMillis > 0 && response.ErrorCode == 0 && len(response.Topics) == 0 {
		pause(ctx, time.Duration(response.ThrottleMillis)*time.Millisecond) // the next request fails if ctx has ended
		response, err = send()
	}
	if err == nil {
		err = kerr.ErrorForCode(response.ErrorCode)
	}
	if err == nil && (len(response.Topics) != 1 || len(response.Topics[0].Partitions) != 1) {
		err = errIncomplete
	}
	if err != nil {
		return chunk{}, t.conn.explain(err, t.name)
	}
	got, next := kgo.ProcessFetchPartition(kgo.ProcessFetchPartitionOpts{
		Topic: t.name, Partition: int32(number), Offset: from, IsolationLevel: kgo.ReadCommitted(), KeepControlRecords: true,
	}, &response.Topics[0].Partitions[0], decompressor, nil)
	if got.Err != nil {
		return chunk{}, fmt.Errorf("reading Kafka topic %q, partition %d, offset %d: %w", t.name, number, from, got.Err)
	}
	blocked := next >= got.LastStableOffset && got.LastStableOffset < got.HighWatermark
	return chunk{partition: number, from: from, next: next, records: got.Records, blocked: blocked}, nil
}
