package index

import (
	"context"
	"encoding/json/jsontext"
	"fmt"
	"io"
	"iter"
	"sync/atomic"

	"github.com/elastic/go-elasticsearch/v8/esapi"

	"trino2es/internal/document"
)

// Documents makes the requests about the documents of one index, or of those behind an alias. If only some of those are
// closed, searches and refreshes leave them out. It is safe for concurrent use.
type Documents struct {
	client *Client
	index  string
	// tooLarge is the smallest bulk request that the server has refused for its size. Zero is none.
	tooLarge atomic.Int64
}

// Hit is a document that a search or a get found.
type Hit struct {
	// Index is as in Address.
	Index   string `json:"_index"`
	ID      string `json:"_id"`
	Routing string `json:"_routing"`
	Version
	Source jsontext.Value   `json:"_source"`
	Sort   []jsontext.Value `json:"sort"`
}

// Address returns where the document is.
func (h *Hit) Address() Address { return Address{Index: h.Index, ID: h.ID, Routing: h.Routing} }

// inner returns a hit's index name for an Address: empty if it is the index that the request named.
func (d *Documents) inner(index string) string {
	if index == d.index {
		return ""
	}
	return index
}

func (d *Documents) hits(ctx context.Context, body object) ([]Hit, error) {
	reply, err := search[Hit, struct{}](ctx, d, body, "hits.hits")
	for i := range reply.Hits.Hits {
		reply.Hits.Hits[i].Index = d.inner(reply.Hits.Hits[i].Index)
	}
	return reply.Hits.Hits, err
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
func search[H, A any](ctx context.Context, d *Documents, body object, paths ...string) (searchReply[H, A], error) {
	var reply searchReply[H, A]
	shards, err := d.shards(ctx)
	if err != nil {
		return reply, err
	}
	err = d.client.do(ctx, body, &reply, func(body io.Reader) esapi.Request {
		return esapi.SearchRequest{
			Index: only(d.index), Body: body, AllowPartialSearchResults: new(false), Preference: shards.preference,
			IgnoreUnavailable: shards.skipsClosed, FilterPath: append([]string{"timed_out", "_shards"}, paths...),
		}
	})
	lacksShards := reply.Shards.Failed > 0 || reply.Shards.Successful < max(reply.Shards.Total, shards.open)
	if err == nil && (reply.TimedOut == nil || *reply.TimedOut || lacksShards) {
		err = fmt.Errorf("%s searched only part of %s; check its health", d.client.server, d.index)
	}
	return reply, err
}

// Refresh makes everything that has been written searchable.
func (d *Documents) Refresh(ctx context.Context) error {
	var reply struct {
		Shards shardCounts `json:"_shards"`
	}
	shards, err := d.shards(ctx)
	if err != nil {
		return err
	}
	err = d.client.do(ctx, nil, &reply, func(io.Reader) esapi.Request {
		return esapi.IndicesRefreshRequest{Index: only(d.index), IgnoreUnavailable: shards.skipsClosed}
	})
	if err == nil && (reply.Shards.Failed > 0 || reply.Shards.Successful == 0) {
		err = fmt.Errorf("%s could not refresh all of %s; check its health", d.client.server, d.index)
	}
	return err
}

// Count returns how many documents match.
func (d *Documents) Count(ctx context.Context, q Query) (int64, error) {
	reply, err := search[Hit, struct{}](ctx, d, object{"query": q, "size": 0, "track_total_hits": true}, "hits.total")
	return reply.Hits.Total.Value, err
}

// Sample returns some of the documents that match, up to 10,000.
func (d *Documents) Sample(ctx context.Context, q Query, size int, withSource bool) ([]Hit, error) {
	return d.hits(ctx, object{"query": q, "size": size, "_source": withSource, "track_total_hits": false})
}

// Scan yields the documents that match, in the order of fields that together tell them apart.
func (d *Documents) Scan(ctx context.Context, q Query, withSource bool, order ...string) iter.Seq2[Hit, error] {
	size := 2000
	if withSource {
		size = 100
	}
	return func(yield func(Hit, error) bool) {
		body := object{
			"query":               q,
			"size":                size,
			"sort":                order,
			"_source":             withSource,
			"seq_no_primary_term": true,
			"track_total_hits":    false,
		}
		for {
			hits, err := d.hits(ctx, body)
			if err != nil {
				yield(Hit{}, err)
				return
			}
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
	// Index is one of those behind an alias. It is empty where the request names the index itself.
	Index   string `json:"_index,omitzero"`
	ID      string `json:"_id"`
	Routing string `json:"routing,omitzero"`
}

// Get returns the documents as they are now, refreshed or not. One that does not exist is nil.
// Unless whole is set, a document's source holds only its stamp.
func (d *Documents) Get(ctx context.Context, addresses []Address, whole bool) ([]*Hit, error) {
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
	fields := []string{document.StampField}
	if whole {
		fields = nil
	}
	shards, err := d.shards(ctx)
	if err != nil {
		return nil, err
	}
	err = d.client.do(ctx, object{"docs": addresses}, &reply, func(body io.Reader) esapi.Request {
		return esapi.MgetRequest{Index: escape(d.index), Body: body, SourceIncludes: fields, Preference: shards.preference}
	})
	if err != nil {
		return nil, err
	}
	if len(reply.Docs) != len(addresses) {
		return nil, fmt.Errorf("%s answered for %d of %d documents", d.client.server, len(reply.Docs), len(addresses))
	}
	hits := make([]*Hit, len(addresses))
	for i, doc := range reply.Docs {
		switch {
		case doc.Error != nil && doc.Error.Type == "routing_missing_exception": // such a document cannot exist
		case doc.Error != nil:
			return nil, fmt.Errorf("%s could not read a document (%w); check its health", d.client.server, doc.Error)
		case doc.Found == nil:
			return nil, fmt.Errorf("%s did not say whether a document exists", d.client.server)
		case *doc.Found:
			hits[i] = &reply.Docs[i].Hit
			hits[i].Index = d.inner(doc.Index)
		}
	}
	return hits, nil
}
