package index

import (
	"context"

	"github.com/elastic/go-elasticsearch/v8/esapi"
)

// ClusterUUID returns the id that all the nodes of a cluster share. It is empty for a node that has joined none.
func ClusterUUID(ctx context.Context, conn Connection) (string, error) {
	client, err := NewClient(conn, Observer{})
	if err != nil {
		return "", err
	}
	defer client.Close()
	var state struct {
		UUID string `json:"cluster_uuid"`
	}
	request := esapi.ClusterStateRequest{Metric: []string{"version"}, Local: new(true)}
	err = client.admitted(ctx, requestTimeout, &state, func() esapi.Request { return request })
	if err != nil || state.UUID == "_na_" {
		return "", err
	}
	return state.UUID, nil
}
