package connect

import (
	"cmp"
	"context"

	"trino2es/internal/index"
	"trino2es/internal/job"
	"trino2es/internal/rejects"
	"trino2es/internal/run"
	"trino2es/internal/target"
)

// Cluster is a connection to Elasticsearch.
type Cluster struct {
	Indices   target.Indices
	Documents func(index string) Documents
	Close     func()
	// Denials says what the credentials may not do with an index. It is nil if the connection has none.
	Denials func(ctx context.Context, index, alias string) ([]index.Denial, error)

	naming run.Naming
}

// Cluster opens a job's cluster, and finds which indices the job's index name stands for. The caller closes it.
func (e *Env) Cluster(ctx context.Context, j job.Job) (c Cluster, warnings []string, err error) {
	if c, err = e.Servers.Cluster(j); err != nil {
		return Cluster{}, nil, err
	}
	naming, warnings, err := target.Resolve(ctx, c.Indices, j)
	if err != nil {
		c.Close()
		return Cluster{}, nil, err
	}
	return c.named(naming), warnings, nil
}

func (c Cluster) named(naming run.Naming) Cluster {
	c.naming = naming
	if naming.Split {
		return acrossMembers(c)
	}
	return c
}

// Naming returns what the job's index name stands for.
func (c Cluster) Naming() run.Naming { return c.naming }

// Home returns the name of the index that has a job's record.
func (c Cluster) Home(j job.Job) string { return cmp.Or(c.naming.Home, j.Index) }

// Reader is Documents for package target, which only reads them.
func (c Cluster) Reader(name string) target.Documents { return c.Documents(name) }

// DeadLetters returns a job's rejected rows.
func (c Cluster) DeadLetters(j job.Job) *rejects.Store {
	name := c.DeadLetterIndex(j)
	return rejects.Open(c.Indices, c.Documents(name), name, j.Name)
}

// DeadLetterIndex returns the name of the index that holds a job's dead letters.
func (c Cluster) DeadLetterIndex(j job.Job) string {
	return cmp.Or(c.naming.DeadLetters, target.Suffixed(c.Home(j), target.DeadLetterSuffix))
}
