package index

import (
	"context"
	"strconv"
	"sync"
	"sync/atomic"

	"trino2es/internal/fault"
)

// replication is what a client has learnt of its indices' shards and their copies, from their descriptions.
type replication struct {
	// known has a shardChoice for each index that was described, and for each alias whose indices all were.
	known sync.Map
	// bySegments means that one of them uses OpenSearch's segment replication.
	bySegments atomic.Bool
}

// shardChoice says which shards answer a read.
type shardChoice struct {
	preference string
	// skipsClosed is set for an alias of both closed and open indices, and open then counts the shards of the latter.
	// The server skips whatever is closed at that moment, so an answer from fewer is only a part.
	skipsClosed *bool
	open        int
}

func (r *replication) note(info *Info) {
	if info.Settings.Text("index.replication.type") == "SEGMENT" {
		r.bySegments.Store(true)
	}
	r.known.Store(info.Name, shardChoice{})
}

// noteBehind takes in all the indices that a name stands for.
func (r *replication) noteBehind(name string, infos []*Info) {
	closed, shards := 0, 0
	for _, info := range infos {
		if info.IsClosed() {
			closed++
			continue
		}
		count, _ := strconv.Atoi(info.Settings.Text("index.number_of_shards")) // a serverless cluster does not say
		shards += max(count, 1)
	}
	var choice shardChoice
	if closed > 0 && shards > 0 {
		choice = shardChoice{skipsClosed: new(true), open: shards}
	}
	r.known.Store(name, choice)
}

// shards returns which shards answer a read, and which of their copies may. A refresh reaches every replica that
// indexes documents itself. One that copies the primary's segments catches up later, and would miss acknowledged
// writes. Elasticsearch has neither such replicas nor the preference _primary.
func (d *Documents) shards(ctx context.Context) (shardChoice, error) {
	replicas := &d.client.replicas
	if _, known := replicas.known.Load(d.index); !known {
		infos, err := d.client.Indices().Behind(ctx, d.index)
		if err != nil {
			return shardChoice{}, err
		}
		if len(infos) == 0 {
			return shardChoice{}, fault.Permanentf("%s has %w as %s", d.client.server, ErrNoIndex, d.index)
		}
	}
	known, _ := replicas.known.Load(d.index)
	choice, _ := known.(shardChoice)
	if replicas.bySegments.Load() {
		choice.preference = "_primary"
	}
	return choice, nil
}
