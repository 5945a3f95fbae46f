package index

import (
	"context"
	"encoding/json/jsontext"
	"fmt"
	"io"
	"iter"

	"github.com/elastic/go-elasticsearch/v8/esapi"
)

// Hit is a document that a search or a get found.
type Hit struct {
	ID      string `json:"_id"`
	Routing string `json:"_routing"`
	Version
	Source jsontext.Value   `json:"_source"`
	Sort   []jsontext.Value `json:"sort"`
}

type shardCounts struct {
	Total      int `json:"total"`
	Successful int `json:"successful"`
	Failed     int `json:"failed"`
}

// searchReply has hits of type H and aggregations of type A.
type searchReply[H, A any] struct {
	TimedOut *bool       `json:"timed_out"`
	Shards   shardCounts `json:"_shards"`
	Hits     struct {
		Total struct {
			Value int64 `json:"value"`
		} `json:"total"`
		Hits []H `json:"hits"`
	} `json:"hits"`
	Aggregations A `json:"aggregations"`
}

// search never returns part of an answer, which would make documents look absent.
func search[H, A any](ctx context.Context, c *Client, index string, body object, paths ...string) (searchReply[H, A], error) {
	var reply searchReply[H, A]
	err := c.do(ctx, body, &reply, func(body io.Reader) esapi.Request {
		return esapi.SearchRequest{
			Index: only(index), Body: body, AllowPartialSearchResults: new(false),
			FilterPath: append([]string{"timed_out", "_shards"}, paths...),
		}
	})
	if err == nil && (reply.TimedOut == nil || *reply.TimedOut || reply.Shards.Failed > 0 || reply.Shards.Successful < reply.Shards.Total) {
		err = fmt.Errorf("%s searched only part of %s; check its health", c.server, index)
	}
	return reply, err
}

// Count returns how many documents match.
func (c *Client) Count(ctx context.Context, index string, q Query) (int64, error) {
	reply, err := search[Hit, struct{}](ctx, c, index, object{"query": q, "size": 0, "track_total_hits": true}, "hits.total")
	return reply.Hits.Total.Value, err
}

// Sample returns some of the documents that match.
func (c *Client) Sample(ctx context.Context, index string, q Query, size int) ([]Hit, error) {
	reply, err := search[Hit, struct{}](ctx, c, index, object{"query": q, "size": size, "track_total_hits": false}, "hits.hits")
	return reply.Hits.Hits, err
}

// Scan yields the documents that match, in the order of fields that together tell them apart.
func (c *Client) Scan(ctx context.Context, index string, q Query, withSource bool, order ...string) iter.Seq2[Hit, error] {
	size := 2000
	if withSource {
		size = 100
	}
	return func(yield func(Hit, error) bool) {
		body := object{"query": q, "size": size, "sort": order, "_source": withSource, "seq_no_primary_term": true, "track_total_hits": false}
		for {
			reply, err := search[Hit, struct{}](ctx, c, index, body, "hits.hits")
			if err != nil {
				yield(Hit{}, err)
				return
			}
			hits := reply.Hits.Hits
			for _, hit := range hits {
				if !yield(hit, nil) {
					return
				}
			}
			if len(hits) < size {
				return
			}
			body["search_after"] = hits[size-1].Sort
		}
	}
}

// Address is where a document is.
type Address struct {
	ID      string `json:"_id"`
	Routing string `json:"routing,omitzero"`
}

// Get returns the documents as they are now, refreshed or not. One that does not exist is nil.
func (c *Client) Get(ctx context.Context, index string, addresses []Address) ([]*Hit, error) {
	if len(addresses) == 0 {
		return nil, nil
	}
	var reply struct {
		Docs []struct {
			Hit
			Found *bool        `json:"found"`
			Error *serverError `json:"error"`
		} `json:"docs"`
	}
	err := c.do(ctx, object{"docs": addresses}, &reply, func(body io.Reader) esapi.Request {
		return esapi.MgetRequest{Index: escape(index), Body: body}
	})
	if err != nil {
		return nil, err
	}
	if len(reply.Docs) != len(addresses) {
		return nil, fmt.Errorf("%s answered for %d of %d documents", c.server, len(reply.Docs), len(addresses))
	}
	hits := make([]*Hit, len(addresses))
	for i, doc := range reply.Docs {
		switch {
		case doc.Error != nil && doc.Error.Type == "routing_missing_exception": // such a document cannot exist
		case doc.Error != nil:
			return nil, fmt.Errorf("%s could not read a document (%w); check its health", c.server, doc.Error)
		case doc.Found == nil:
			return nil, fmt.Errorf("%s did not say whether a document exists", c.server)
		case *doc.Found:
			hits[i] = &reply.Docs[i].Hit
		}
	}
	return hits, nil
}
