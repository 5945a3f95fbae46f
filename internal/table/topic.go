package table

import (
	"context"
	"encoding/hex"
	"errors"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// topic asks the brokers about one topic. It sends its own requests because a consumer hides
// what a view must know: how far it has read when the last offsets hold no record.
type topic struct {
	name   string
	conn   Connection
	client *kgo.Client
}

// layout is a topic at one moment.
type layout struct {
	id         [16]byte
	identity   string // differs for a recreated topic, and for another cluster at the same address
	partitions []partition
}

type partition struct {
	leader, epoch int32
	// end is the high watermark. The last stable offset would hide records that were committed
	// behind another producer's open transaction.
	start, end int64
}

// settings are the parts of a topic's configuration that bear on a view.
type settings struct {
	known     bool
	policy    string
	retention time.Duration // of tombstones
}

const (
	earliestOffset = -2
	latestOffset   = -1
	// fetchBytes keeps a fetch small: it may be compressed, and each record in it becomes a struct.
	fetchBytes = 1 << 20
	// defaultRetention is Kafka's own default for delete.retention.ms.
	defaultRetention = 24 * time.Hour
)

// inspect describes the topic as it is now, waiting out a change of leader.
func (t *topic) inspect(ctx context.Context) (layout, error) {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	for attempt := 1; ; attempt++ {
		l, err := t.describe(ctx)
		if err == nil {
			err = t.listOffsets(ctx, l, earliestOffset, func(p *partition, offset int64) { p.start = offset })
		}
		if err == nil {
			err = t.listOffsets(ctx, l, latestOffset, func(p *partition, offset int64) { p.end = offset })
		}
		if err == nil {
			return l, nil
		}
		// A topic that was just created takes a moment to be known to every broker.
		missing := errors.Is(err, kerr.UnknownTopicOrPartition) && attempt > 3
		if missing || !kerr.IsRetriable(err) || !pause(ctx, 200*time.Millisecond) {
			return layout{}, t.conn.explain(err, t.name)
		}
	}
}

func (t *topic) describe(ctx context.Context) (layout, error) {
	request := kmsg.NewPtrMetadataRequest()
	request.Topics = []kmsg.MetadataRequestTopic{{Topic: &t.name}}
	response, err := request.RequestWith(ctx, t.client)
	if err != nil {
		return layout{}, err
	}
	if len(response.Topics) != 1 {
		return layout{}, errIncomplete
	}
	found := response.Topics[0]
	if err := kerr.ErrorForCode(found.ErrorCode); err != nil {
		return layout{}, err
	}
	l := layout{id: found.TopicID, identity: hex.EncodeToString(found.TopicID[:]), partitions: make([]partition, len(found.Partitions))}
	if response.ClusterID != nil {
		l.identity += "@" + *response.ClusterID
	}
	for _, p := range found.Partitions {
		if p.Leader < 0 || int(p.Partition) >= len(l.partitions) {
			return layout{}, kerr.LeaderNotAvailable
		}
		l.partitions[p.Partition] = partition{leader: p.Leader, epoch: p.LeaderEpoch}
	}
	return l, nil
}

var errIncomplete = errors.New("the reply leaves out part of the topic")

func (t *topic) listOffsets(ctx context.Context, l layout, which int64, set func(*partition, int64)) error {
	byLeader := map[int32][]kmsg.ListOffsetsRequestTopicPartition{}
	for i, p := range l.partitions {
		byLeader[p.leader] = append(byLeader[p.leader],
			kmsg.ListOffsetsRequestTopicPartition{Partition: int32(i), CurrentLeaderEpoch: p.epoch, Timestamp: which, MaxNumOffsets: 1})
	}
	for leader, partitions := range byLeader {
		request := kmsg.NewPtrListOffsetsRequest()
		request.Topics = []kmsg.ListOffsetsRequestTopic{{Topic: t.name, Partitions: partitions}}
		response, err := request.RequestWith(ctx, t.broker(leader))
		if err != nil {
			return err
		}
		if len(response.Topics) != 1 || len(response.Topics[0].Partitions) != len(partitions) {
			return errIncomplete
		}
		for _, p := range response.Topics[0].Partitions {
			if p.ErrorCode == kerr.UnknownTopicOrPartition.Code {
				// The metadata knows the partition, so this leader has yet to hear of it.
				return kerr.NotLeaderForPartition
			}
			if err := kerr.ErrorForCode(p.ErrorCode); err != nil {
				return err
			}
			set(&l.partitions[p.Partition], p.Offset)
		}
	}
	return nil
}

// endOfEpoch returns the offset at which a past leader epoch ends in the present leader's log.
func (t *topic) endOfEpoch(ctx context.Context, l layout, number int, epoch int32) (int64, error) {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	p := l.partitions[number]
	request := kmsg.NewPtrOffsetForLeaderEpochRequest()
	request.ReplicaID = -1
	request.Topics = []kmsg.OffsetForLeaderEpochRequestTopic{{Topic: t.name, Partitions: []kmsg.OffsetForLeaderEpochRequestTopicPartition{
		{Partition: int32(number), CurrentLeaderEpoch: p.epoch, LeaderEpoch: epoch}}}}
	response, err := request.RequestWith(ctx, t.broker(p.leader))
	if err == nil && (len(response.Topics) != 1 || len(response.Topics[0].Partitions) != 1) {
		err = errIncomplete
	}
	if err == nil {
		err = kerr.ErrorForCode(response.Topics[0].Partitions[0].ErrorCode)
	}
	if err != nil {
		return 0, t.conn.explain(err, t.name)
	}
	return response.Topics[0].Partitions[0].EndOffset, nil
}

func (t *topic) settings(ctx context.Context) (settings, error) {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	request := kmsg.NewPtrDescribeConfigsRequest()
	request.Resources = []kmsg.DescribeConfigsRequestResource{{ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: t.name,
		ConfigNames: []string{"cleanup.policy", "delete.retention.ms"}}}
	response, err := request.RequestWith(ctx, t.client)
	if err != nil {
		return settings{}, t.conn.explain(err, t.name)
	}
	s := settings{retention: defaultRetention}
	for _, resource := range response.Resources {
		for _, config := range resource.Configs {
			switch {
			case config.Value == nil:
			case config.Name == "cleanup.policy":
				s.known = true
				s.policy = *config.Value
			case config.Name == "delete.retention.ms":
				if ms, err := strconv.ParseInt(*config.Value, 10, 64); err == nil {
					const century = 100 * 365 * 24 * time.Hour // "for ever" would overflow
					s.retention = time.Duration(min(ms, century.Milliseconds())) * time.Millisecond
				}
			}
		}
	}
	return s, nil
}

// broker returns a client for one broker, which sends a request again if an idle connection has been closed.
func (t *topic) broker(id int32) kmsg.Requestor { return retrying{t.client.Broker(int(id))} }

type retrying struct{ broker *kgo.Broker }

func (r retrying) Request(ctx context.Context, request kmsg.Request) (kmsg.Response, error) {
	return r.broker.RetriableRequest(ctx, request)
}

// pause waits for d, and reports false if ctx ended first.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
