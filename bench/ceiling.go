package main

import (
	"context"
	"fmt"
	"net/http"

	"golang.org/x/sync/errgroup"

	"trino2es/internal/localtrino"
)

const (
	inFlight     = 4
	ceilingBatch = 2000
)

// ceiling is what the search server takes when nothing else has work to do.
func (b *bench) ceiling(ctx context.Context) error {
	o, index, err := b.freshOrdersIndex(ctx, b.scale)
	if err == nil && b.bodies[o.table] == nil {
		b.bodies[o.table], err = bulkBodies(ctx, o.table)
	}
	if err != nil {
		return err
	}
	return b.measurePeer(ctx, ceilingLoad, index, o, func(*sample) error {
		group, ctx := errgroup.WithContext(ctx)
		group.SetLimit(inFlight)
		for _, body := range b.bodies[o.table] {
			// A refused item shows in the count of documents.
			group.Go(func() error {
				return request(ctx, http.MethodPost, b.programs.front+"/"+index+"/_bulk?filter_path=errors", body, nil)
			})
		}
		return group.Wait()
	})
}

func bulkBodies(ctx context.Context, table string) (bodies [][]byte, err error) {
	rows, err := localtrino.DB().QueryContext(ctx, "SELECT orderkey, "+orderJSON+" FROM "+table+" ORDER BY orderkey")
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for n := 0; rows.Next(); n++ {
		var id int64
		var document string
		if err := rows.Scan(&id, &document); err != nil {
			return nil, err
		}
		if n%ceilingBatch == 0 {
			bodies = append(bodies, nil)
		}
		last := &bodies[len(bodies)-1]
		*last = fmt.Appendf(*last, "{\"index\":{\"_id\":\"%d\"}}\n%s\n", id, document)
	}
	if err := rows.Err(); err != nil {
		return nil, err
	}
	return bodies, nil
}
