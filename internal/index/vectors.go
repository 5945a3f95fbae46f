package index

import (
	"context"
	"io"
	"strings"

	"github.com/elastic/go-elasticsearch/v8/esapi"
)

// Sources returns our documents that have one of the key hashes, wherever they are. withheld asks for the vectors
// that Elasticsearch leaves out since 9.2; a server that never does may refuse that.
func (d *Documents) Sources(ctx context.Context, keys []int32, withheld bool) ([]Hit, error) {
	body := object{"query": All(WithKeys(keys)), "size": min(2*len(keys)+100, maxHits), "track_total_hits": false}
	if withheld {
		body["_source"] = object{"exclude_vectors": false}
	}
	return d.hits(ctx, body)
}

// IsOpenSearch tells OpenSearch from Elasticsearch, whose fields for vectors differ.
func (x Indices) IsOpenSearch(ctx context.Context) (bool, error) {
	var reply struct {
		// OpenSearch keeps its own tagline even where it is set to give Elasticsearch's version.
		Tagline string `json:"tagline"`
	}
	err := x.client.do(ctx, nil, &reply, func(io.Reader) esapi.Request { return esapi.InfoRequest{} })
	return strings.Contains(reply.Tagline, "OpenSearch"), err
}
