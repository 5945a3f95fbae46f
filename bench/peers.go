package main

import (
	"context"
	"maps"
	"net/http"
	"os"
	"path/filepath"

	"trino2es/internal/localtrino"
)

const bentoBatch = 500

// peerSettings are what trino2es sets for a load by itself, and the users of the others would by hand.
var peerSettings = object{"refresh_interval": "5s"}

// freshOrdersIndex creates an index as trino2es would, for a contender that does not.
func (b *bench) freshOrdersIndex(ctx context.Context, scale float64) (o orders, index string, err error) {
	if o, err = ordersAt(ctx, scale); err == nil {
		err = dropIndices(ctx)
	}
	if err != nil {
		return o, "", err
	}
	settings := maps.Clone(indexSettings)
	maps.Copy(settings, peerSettings)
	index = b.programs.prefix + "-peer"
	return o, index, search(ctx, http.MethodPut, index, encode(object{"mappings": ordersMapping, "settings": settings}), nil)
}

// measurePeer records another contender's load, and checks its documents. work notes what that contender used.
func (b *bench) measurePeer(ctx context.Context, name, index string, o orders, work func(used *sample) error) error {
	var used sample
	s, err := measure(ctx, index, o.query(), func() error { return work(&used) })
	s.CPUSeconds = used.CPUSeconds
	s.Megabytes = used.Megabytes
	if err == nil {
		err = checkOrders(ctx, index, o.query())
	}
	if err == nil {
		b.record(name, s)
	}
	return err
}

func (b *bench) bento(ctx context.Context) error {
	o, index, err := b.freshOrdersIndex(ctx, b.scale)
	if err != nil {
		return err
	}
	config := filepath.Join(b.programs.dir, "bento.yaml")
	err = os.WriteFile(config, encode(object{
		"http":  object{"enabled": false},
		"input": object{"sql_raw": object{"driver": "trino", "dsn": localtrino.URL("bento"), "query": o.query()}},
		"output": object{"opensearch": object{
			"urls": []string{b.programs.front}, "index": index, "action": "index", "id": "${! this.orderkey }", "max_in_flight": inFlight,
			// Without a period the last, short batch is never sent.
			"batching": object{"count": bentoBatch, "period": "500ms"},
		}},
	}), 0o600)
	if err != nil {
		return err
	}
	return b.measurePeer(ctx, bentoLoad, index, o, func(used *sample) error {
		p, err := b.programs.start(ctx, []string{"GOGC=400"}, "bento", "-c", config)
		if err != nil {
			return err
		}
		return p.wait(used)
	})
}
