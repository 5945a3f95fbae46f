// Package servers connects jobs to the real Trino, Elasticsearch, Kafka and embeddings servers that a worker is configured with.
package servers

import (
	"context"
	"time"

	"trino2es/internal/config"
	"trino2es/internal/connect"
	"trino2es/internal/document"
	"trino2es/internal/embed"
	"trino2es/internal/fault"
	"trino2es/internal/index"
	"trino2es/internal/job"
	"trino2es/internal/logstash"
	"trino2es/internal/metrics"
	"trino2es/internal/source"
	"trino2es/internal/sqltype"
	"trino2es/internal/table"
)

// Env returns what the steps need to run on real servers. m may be nil.
func Env(cfg *config.Config, views *table.Views, m *metrics.Metrics) *connect.Env {
	return &connect.Env{Servers: configured{cfg, views, m, source.NewProofs()}, Metrics: m}
}

type configured struct {
	config  *config.Config
	views   *table.Views
	metrics *metrics.Metrics
	proofs  *source.Proofs
}

func (c configured) trino(j job.Job) (*source.Client, error) {
	conn, err := c.config.Trino(j.Trino)
	if err != nil {
		return nil, err
	}
	return source.NewClient(conn, j)
}

func (c configured) Describe(ctx context.Context, j job.Job) (source.Description, error) {
	client, err := c.trino(j)
	if err != nil {
		return source.Description{}, err
	}
	defer client.Close()
	return client.Describe(ctx)
}

func (c configured) Explain(ctx context.Context, j job.Job, description source.Description) (source.Explained, error) {
	client, err := c.trino(j)
	if err != nil {
		return source.Explained{}, err
	}
	defer client.Close()
	return client.Explain(ctx, description)
}

func (c configured) Style(j job.Job, columns []sqltype.Column) (style document.Style, err error) {
	secret := ""
	if id := j.ID; id != nil && id.Logstash != nil && id.Logstash.KeyEnv != "" {
		if secret, err = c.config.Secret(id.Logstash.KeyEnv); err != nil {
			return style, err
		}
	}
	return logstash.Style(j, columns, secret)
}

func (c configured) Source(j job.Job, shape source.Shape) (connect.Source, error) {
	client, err := c.trino(j)
	if err != nil {
		return nil, err
	}
	client.Proofs = c.proofs
	return client.Relation(shape), nil
}

func (c configured) Cluster(j job.Job) (connect.Cluster, error) {
	conn, err := c.config.Elasticsearch(j.Elasticsearch)
	if err != nil {
		return connect.Cluster{}, err
	}
	client, err := index.NewClient(conn, index.Observer{
		Bulk:  func(took time.Duration) { c.metrics.Bulk(j.Name, took) },
		Retry: func() { c.metrics.Retry(j.Name, "elasticsearch") },
	})
	cluster := connect.Cluster{
		Indices: client.Indices(), Close: client.Close,
		Documents: func(name string) connect.Documents { return client.Documents(name) },
	}
	if conn.HasCredentials() {
		cluster.Denials = client.Denials
	}
	return cluster, err
}

func (c configured) Table(ctx context.Context, lookup job.Lookup, binaryKeys bool) (document.Getter, []string, error) {
	conn, err := c.config.Kafka(lookup.Kafka)
	if err != nil {
		return nil, nil, err
	}
	if lookup.Format == "avro" && conn.Registry.URL == "" {
		return nil, nil, fault.Permanentf("the lookup in %s has format: avro, which needs a schema registry; "+
			"set KAFKA_SCHEMA_REGISTRY_URL, or the connection's schema_registry_url", lookup.Topic)
	}
	conn.BinaryKeys = binaryKeys
	view, err := c.views.Open(ctx, conn, lookup.Topic)
	if err != nil {
		return nil, nil, err
	}
	get, err := view.Lookup(ctx, binaryKeys, lookup.IsJSON())
	return get, view.Warnings(), err
}

func (c configured) Embedder(j job.Job, connection string) (connect.Embedder, error) {
	conn, err := c.config.Embeddings(connection)
	if err != nil {
		return nil, err
	}
	return embed.NewClient(conn, func() { c.metrics.Retry(j.Name, "embeddings") }), nil
}
