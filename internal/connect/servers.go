// Package connect opens a job's source and index for one step of a run, behind interfaces that the real servers and
// their in-memory twins both have.
package connect

import (
	"context"
	"encoding/json/jsontext"
	"iter"

	"trino2es/internal/bucket"
	"trino2es/internal/changes"
	"trino2es/internal/document"
	"trino2es/internal/embed"
	"trino2es/internal/index"
	"trino2es/internal/job"
	"trino2es/internal/metrics"
	"trino2es/internal/rejects"
	"trino2es/internal/run"
	"trino2es/internal/source"
	"trino2es/internal/sqltype"
	"trino2es/internal/target"
)

// Env is what the steps share on one worker.
type Env struct {
	Servers Servers
	Metrics *metrics.Metrics
}

// Servers connects a job to what it reads and writes.
type Servers interface {
	Describe(ctx context.Context, j job.Job) (source.Description, error)
	// Explain returns the version of the query's result, or why it has none. description may be zero.
	Explain(ctx context.Context, j job.Job, description source.Description) (source.Explained, error)
	Style(j job.Job, columns []sqltype.Column) (document.Style, error)
	Source(j job.Job, shape source.Shape) (Source, error)
	Cluster(j job.Job) (Cluster, error)
	// Table returns a lookup's table, caught up with its topic. With binaryKeys its keys are the topic's own bytes.
	Table(ctx context.Context, lookup job.Lookup, binaryKeys bool) (get document.Getter, warnings []string, err error)
	// Embedder opens a connection to an embeddings server. An empty name is the default one.
	Embedder(j job.Job, connection string) (Embedder, error)
}

// Embedder turns texts into vectors, as embed.Client describes it.
type Embedder interface {
	Embed(ctx context.Context, model string, texts []string) ([]embed.Result, error)
	Dimensions(ctx context.Context, model string) (int, error)
	Close()
}

// Source is a query's result, as source.Relation describes it.
type Source interface {
	target.Rows
	changes.Source
	Count(ctx context.Context, scope run.Scope) (int64, error)
	Buckets(ctx context.Context, scope run.Scope, span bucket.Span, bits int) ([]bucket.Fingerprint, error)
	BucketsFrom(ctx context.Context, scope run.Scope, column sqltype.Column, bits int) ([]bucket.Fingerprint, *string, error)
	Prunes(ctx context.Context, scope run.Scope, column sqltype.Column, rows int64) (bool, error)
	Deleted(ctx context.Context, scope run.Scope, bits int) ([]int, error)
	Slices(ctx context.Context, scope run.Scope, column sqltype.Column, rows int64, hashes bool, each func(source.Slice)) error
	KeySpansValues(ctx context.Context, scope run.Scope, column sqltype.Column) (bool, error)
	Bound(ctx context.Context, column sqltype.Column, typed string) (*string, error)
	Key(ctx context.Context, typed []*string) (source.Key, error)
	Rows(ctx context.Context, selection source.Selection, each func(source.Row) error) error
	Hashes(ctx context.Context, rows [][]jsontext.Value) ([]int64, error)
	Distinct(ctx context.Context, scope run.Scope, columns []int, each func(values []any) error) error
	DistinctDeleted(ctx context.Context, columns []int, each func(values []any) error) error
	Sums(ctx context.Context, scope run.Scope, columns []int, each func(values []any, sum bucket.Fingerprint)) error
	WasReadAt(ctx context.Context, version run.Version) bool
	Close()
}

// Reader reads the documents of one index, as index.Documents describes them.
type Reader interface {
	target.Documents
	Get(ctx context.Context, addresses []index.Address, whole bool) ([]*index.Hit, error)
	Fingerprint(ctx context.Context, q index.Query) (bucket.Fingerprint, error)
	Fingerprints(ctx context.Context, q index.Query) (map[string]bucket.Fingerprint, error)
	Stamps(ctx context.Context, keys []int32, withAddresses bool) ([]index.Stamped, error)
	Sources(ctx context.Context, keys []int32, withheld bool) ([]index.Hit, error)
	Probe(ctx context.Context, stamps []document.Stamp) (index.Probe, error)
	ScanBuckets(ctx context.Context, q index.Query, set bucket.Set) iter.Seq2[index.Stamped, error]
	Tokens(ctx context.Context, q index.Query) iter.Seq2[string, error]
}

// Documents reads and writes those of one index.
type Documents interface {
	Reader
	rejects.Documents
}
