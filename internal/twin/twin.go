// Package twin has in-memory stand-ins for Trino, Elasticsearch and Kafka, on which the core's tests
// run in milliseconds. Its contract tests hold the twins and the real clients to the same answers.
package twin

import (
	"context"
	"sync"

	"trino2es/internal/connect"
	"trino2es/internal/document"
	"trino2es/internal/embed/embedtest"
	"trino2es/internal/index"
	"trino2es/internal/job"
	"trino2es/internal/run"
	"trino2es/internal/source"
	"trino2es/internal/sqltype"
)

// Servers is a connect.Servers. It is safe for concurrent use.
type Servers struct {
	mu        sync.Mutex
	results   map[string]Result
	snapshots map[string][]Result
	entries   map[[2]string]string
	indices   map[string]*storedIndex
	pipelines map[string]storedPipeline
	intercept Interceptor
	model     *embedtest.Model
	// counter numbers writes and indices.
	counter int64
}

// Result is what a query gives. Ranges can be over bigint and varchar columns, deleted_when
// can name a boolean one, and an expectation can compare one with a number.
type Result struct {
	Columns []sqltype.Column
	Rows    [][]any
	// Table, if set, names the one table that the query reads, whose commits can be followed.
	Table string
	// Definition stands for the text of the views that the query reads, and for the schemas of its tables.
	Definition string
}

// Pipeline reports whether a document is dropped. It may edit the document.
type Pipeline func(document map[string]any) (drop bool)

type storedPipeline struct {
	run   Pipeline
	steps []index.Processor
}

// Interceptor is called for each bulk request. It calls apply to carry the request out.
type Interceptor func(indexName string, ops []*index.Op, apply func() error) error

// New returns servers with nothing in them.
func New() *Servers {
	return &Servers{
		results: map[string]Result{}, snapshots: map[string][]Result{}, model: embedtest.NewModel(),
		entries: map[[2]string]string{}, indices: map[string]*storedIndex{}, pipelines: map[string]storedPipeline{},
	}
}

func (s *Servers) lock() (unlock func()) {
	s.mu.Lock()
	return s.mu.Unlock
}

// SetEntry puts a value in a topic.
func (s *Servers) SetEntry(topic, key, value string) {
	defer s.lock()()
	s.entries[[2]string{topic, key}] = value
}

// Intercept stages faults in the bulk requests from now on. Nil ends them.
func (s *Servers) Intercept(intercept Interceptor) {
	defer s.lock()()
	s.intercept = intercept
}

// SetPipeline defines an ingest pipeline. The steps are what the cluster shows of it, and are not run.
func (s *Servers) SetPipeline(name string, pipeline Pipeline, steps ...index.Processor) {
	defer s.lock()()
	s.pipelines[name] = storedPipeline{pipeline, steps}
}

// Describe gives the columns of the job's query.
func (s *Servers) Describe(_ context.Context, j job.Job) (source.Description, error) {
	defer s.lock()()
	result, ok := s.results[j.Query]
	if !ok {
		return source.Description{}, job.Mistakef("query", "has no result")
	}
	return source.Description{Columns: result.Columns}, nil
}

// Style is always trino2es's own.
func (s *Servers) Style(job.Job, []sqltype.Column) (document.Style, error) {
	return document.Style{}, nil
}

// Source returns the result of the job's query, as it is at each request.
func (s *Servers) Source(j job.Job, shape source.Shape) (connect.Source, error) {
	return relation{s, j.Query, j.DeletedWhen, j.Expect, shape, new([]run.Version)}, nil
}

// Cluster returns the one cluster.
func (s *Servers) Cluster(job.Job) (connect.Cluster, error) {
	return connect.Cluster{
		Indices:   indices{s},
		Documents: func(name string) connect.Documents { return documents{s, name} },
		Close:     func() {},
	}, nil
}

// Table returns a topic's entries, as they are at each request.
func (s *Servers) Table(_ context.Context, lookup job.Lookup, _ bool) (document.Getter, []string, error) {
	return func(key []byte) ([]byte, bool, error) {
		defer s.lock()()
		value, found := s.entries[[2]string{lookup.Topic, string(key)}]
		return []byte(value), found, nil
	}, nil, nil
}

// Model returns what embeds the texts of every connection.
func (s *Servers) Model() *embedtest.Model { return s.model }

// Embedder returns Model.
func (s *Servers) Embedder(job.Job, string) (connect.Embedder, error) { return s.model, nil }
