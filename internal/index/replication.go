package index

import (
	"context"
	"sync"
	"sync/atomic"
)

// replication is what a client has learnt of how its indices' replicas are kept, from their descriptions.
type replication struct {
	// known has the names and the aliases of the indices that were described.
	known sync.Map
	// bySegments means that one of them uses OpenSearch's segment replication.
	bySegments atomic.Bool
}

func (r *replication) note(info *Info) {
	if info.Settings.Text("index.replication.type") == "SEGMENT" {
		r.bySegments.Store(true)
	}
	r.known.Store(info.Name, true)
	for alias := range info.Aliases {
		r.known.Store(alias, true)
	}
}

// preference returns which copies of a shard may answer a read. A refresh reaches every replica that indexes
// documents itself. One that copies the primary's segments catches up later, and would miss acknowledged writes.
// Elasticsearch has neither such replicas nor the preference _primary.
func (d *Documents) preference(ctx context.Context) (string, error) {
	replicas := &d.client.replicas
	if _, known := replicas.known.Load(d.index); !known {
		if _, err := d.client.Indices().Behind(ctx, d.index); err != nil {
			return "", err
		}
	}
	if replicas.bySegments.Load() {
		return "_primary", nil
	}
	return "", nil
}
