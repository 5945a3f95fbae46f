package index

import (
	"context"
	"errors"

	"github.com/elastic/go-elasticsearch/v8/esapi"
)

// Sources returns our documents that have one of the key hashes, wherever they are. withheld asks for the vectors
// that Elasticsearch leaves out since 9.2; a server that never does may refuse that.
func (d *Documents) Sources(ctx context.Context, keys []int32, withheld bool) ([]Hit, error) {
	body := object{"query": All(WithKeys(keys)), "size": HitsFor(len(keys)), "track_total_hits": false}
	if withheld {
		body["_source"] = object{"exclude_vectors": false}
	}
	return d.hits(ctx, body)
}

// productHeader is in every answer of Elasticsearch since 7.14, and its own clients insist on it.
const productHeader = "X-Elastic-Product"

// IsOpenSearch tells OpenSearch from Elasticsearch, whose fields for vectors differ. It asks about an index, which
// need not exist: GET / takes a further privilege, and Elastic's minimal build lacks it.
func (x Indices) IsOpenSearch(ctx context.Context, index string) (bool, error) {
	_, err := x.describe(ctx, esapi.IndicesGetRequest{Index: only(index)})
	if err != nil && !errors.Is(err, ErrNoIndex) {
		return false, err
	}
	return !x.client.isElastic.Load(), nil
}
