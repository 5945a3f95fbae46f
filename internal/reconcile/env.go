// Package reconcile holds the steps that make an index equal to a query. Each may run twice, or
// die at any point: the only state is in the index. The glossary in docs/architecture.md explains the words used
// here, such as stamp, mark, witness and owed.
package reconcile

import (
	"cmp"
	"context"
	"encoding/json/jsontext"
	"iter"
	"sync/atomic"

	"trino2es/internal/bucket"
	"trino2es/internal/document"
	"trino2es/internal/index"
	"trino2es/internal/job"
	"trino2es/internal/metrics"
	"trino2es/internal/rejects"
	"trino2es/internal/run"
	"trino2es/internal/source"
	"trino2es/internal/sqltype"
	"trino2es/internal/target"
)

// Env is what the steps share on one worker. Each step is a method of it.
type Env struct {
	Servers Servers
	Metrics *metrics.Metrics
}

// Servers connects a job to what it reads and writes.
type Servers interface {
	Columns(ctx context.Context, j job.Job) ([]sqltype.Column, error)
	// Explain returns the version of the query's result, or why it has none.
	Explain(ctx context.Context, j job.Job) (source.Explained, error)
	Style(j job.Job, columns []sqltype.Column) (document.Style, error)
	Source(j job.Job, shape source.Shape) (Source, error)
	Cluster(j job.Job) (Cluster, error)
	// Table returns a lookup's table, caught up with its topic. With binaryKeys its keys are the topic's own bytes.
	Table(ctx context.Context, lookup job.Lookup, binaryKeys bool) (get document.Getter, warnings []string, err error)
}

// Source is a query's result, as source.Relation describes it.
type Source interface {
	target.Values
	Count(ctx context.Context, scope run.Scope) (int64, error)
	Buckets(ctx context.Context, scope run.Scope, span bucket.Span, bits int) ([]bucket.Fingerprint, error)
	Deleted(ctx context.Context, scope run.Scope, bits int) ([]int, error)
	Slices(ctx context.Context, scope run.Scope, column sqltype.Column, rows int64, hashes bool, each func(source.Slice)) error
	KeySpansValues(ctx context.Context, scope run.Scope, column sqltype.Column) (bool, error)
	HasNulls(ctx context.Context, column sqltype.Column) (bool, error)
	Max(ctx context.Context, scope run.Scope, column sqltype.Column) (*string, error)
	Bound(ctx context.Context, column sqltype.Column, typed string) (*string, error)
	Key(ctx context.Context, typed []*string) (source.Key, error)
	Rows(ctx context.Context, selection source.Selection, each func(source.Row) error) error
	Sample(ctx context.Context, rows int, each func(source.Row) error) error
	Hashes(ctx context.Context, rows [][]jsontext.Value) ([]int64, error)
	Distinct(ctx context.Context, scope run.Scope, columns []int, each func(values []any) error) error
	Commits
	Close()
}

// Documents are those of one index, as index.Documents describes them.
type Documents interface {
	target.Documents
	rejects.Documents
	Get(ctx context.Context, addresses []index.Address, whole bool) ([]*index.Hit, error)
	Fingerprint(ctx context.Context, q index.Query) (bucket.Fingerprint, error)
	Stamps(ctx context.Context, keys []int32, withAddresses bool) ([]index.Stamped, error)
	Glimpse(ctx context.Context, stamps []document.Stamp) (index.Glimpse, error)
	ScanBuckets(ctx context.Context, q index.Query, set bucket.Set) iter.Seq2[index.Stamped, error]
	Tokens(ctx context.Context, q index.Query) iter.Seq2[string, error]
}

// Cluster is a connection to Elasticsearch.
type Cluster struct {
	Indices   target.Indices
	Documents func(index string) Documents
	Close     func()
	// Denials says what the credentials may not do with an index. It is nil if the connection has none.
	Denials func(ctx context.Context, index, alias string) ([]index.Denial, error)

	naming run.Naming
	// spared says whether a read-only cluster was asked to change an index. It is nil in any other.
	spared *atomic.Bool
}

// Connect opens a job's cluster, and finds which indices the job's index name stands for. The caller closes the
// cluster.
func (e *Env) Connect(ctx context.Context, j job.Job) (c Cluster, warnings []string, err error) {
	if c, err = e.Servers.Cluster(j); err != nil {
		return c, nil, err
	}
	naming, warnings, err := target.Resolve(ctx, c.Indices, j)
	if err != nil {
		c.Close()
	}
	return c.named(naming), warnings, err
}

func (c Cluster) named(naming run.Naming) Cluster {
	if c.naming = naming; naming.Split {
		return acrossMembers(c)
	}
	return c
}

// Home returns the name of the index that has a job's record.
func (c Cluster) Home(j job.Job) string { return cmp.Or(c.naming.Home, j.Index) }

func (c Cluster) targetDocuments(name string) target.Documents { return c.Documents(name) }

// DeadLetters returns a job's rejected rows.
func (c Cluster) DeadLetters(j job.Job) *rejects.Store {
	name := c.DeadLetterIndex(j)
	return rejects.Open(c.Indices, c.Documents(name), name, j.Name)
}

// DeadLetterIndex returns the name of the index that holds a job's dead letters.
func (c Cluster) DeadLetterIndex(j job.Job) string {
	return cmp.Or(c.naming.DeadLetters, target.Suffixed(c.Home(j), target.DeadLetterSuffix))
}

// Sides are the source and the index of one step, and what turns rows of one into documents of the other.
type Sides struct {
	Source  Source
	Encoder *document.Encoder
	Cluster Cluster
	Keeper  target.Keeper
	parts
	// life is split for a job with an index for each value. For any other job it is Keeper, and split is nil.
	life  life
	split *target.Split
	// narrow is set by observe.
	narrow target.Narrow
}

// life makes and changes a job's index, as target.Keeper describes it.
type life interface {
	Live(ctx context.Context, replaces bool) (*target.Index, error)
	Join(ctx context.Context, live *target.Index) (*target.Index, []string, error)
	Preview(ctx context.Context, live *target.Index) (*run.Preview, error)
	Generation(ctx context.Context, live *target.Index) (*target.Index, []string, error)
	Serve(ctx context.Context, next *target.Index, swap target.Swap) ([]string, error)
}

// Open connects a step. The caller closes the sides.
func (e *Env) Open(plan run.Plan) (*Sides, error) {
	if plan.Version > run.PlanVersion {
		return nil, run.ErrNewerPlan
	}
	j, s := plan.Job, &Sides{parts: partsOf(plan.Request, e.Metrics)}
	style, err := e.Servers.Style(j, plan.Columns)
	if err != nil {
		return nil, err
	}
	if s.Encoder, err = document.NewEncoder(j, plan.Columns, style); err != nil {
		return nil, err
	}
	if plan.Split {
		if s.Encoder.Indices, err = document.NewIndexNames(j, plan.Columns); err != nil {
			return nil, err
		}
	}
	s.Encoder.UseFormats(plan.Formats)
	s.Encoder.Signed, s.Encoder.Withheld, s.Encoder.Synthetic = plan.Sharing != nil, plan.Withheld, plan.Synthetic
	s.Encoder.PipelineEdit, s.Encoder.Former = plan.PipelineEdit, plan.Former
	shape := source.Shape{Columns: plan.Columns, Key: s.Encoder.Key(), Salt: s.Encoder.Salt(), LatestBy: j.LatestBy}
	// A cursor run replaces a key's row with a newer one. A run that sees both must not put the older back.
	if j.Cursor != nil && j.LatestBy == "" && sqltype.Find(shape.Key, j.Cursor.Column) < 0 {
		shape.FirstBy = j.Cursor.Column
	}
	if s.Source, err = e.Servers.Source(j, shape); err != nil {
		return nil, err
	}
	if s.Cluster, err = e.Servers.Cluster(j); err != nil {
		return nil, err
	}
	s.Cluster = s.into(s.Cluster.named(plan.Naming))
	s.Keeper = target.Keeper{Indices: s.Cluster.Indices, Documents: s.Cluster.targetDocuments, Job: j, Encoder: s.Encoder}
	s.Keeper.Job.Index = s.Cluster.Home(j)
	s.Keeper.Gauge = target.NewGauge(s.Source, s.Encoder.Indices)
	if s.life = s.Keeper; plan.Split {
		s.split = target.NewSplit(s.Keeper, j.Index)
		s.life = s.split
	}
	return s, nil
}

// Forms returns x, the index that the run writes. If x is a home, Forms returns one member for each distinct
// definition among its members.
func (s *Sides) Forms(x *target.Index) []*target.Index {
	if s.split == nil {
		return []*target.Index{x}
	}
	return s.split.Forms()
}

// fit makes the encoder write values in the formats that x, or each of its members, expects.
func (s *Sides) fit(ctx context.Context, x *target.Index) (fit target.Fit, err error) {
	if s.split == nil {
		fit, err = s.Keeper.Fit(ctx, x.Definition)
	} else {
		fit, err = s.split.Fit(ctx)
	}
	s.Encoder.UseFormats(fit.Formats)
	return fit, err
}

// Close frees the connections.
func (s *Sides) Close() {
	s.Source.Close()
	s.Cluster.Close()
}

// OpenTables gives the encoder the tables of a job's lookups, and returns their warnings.
func (e *Env) OpenTables(ctx context.Context, j job.Job, encoder *document.Encoder) (all []string, err error) {
	for i, lookup := range j.Lookups {
		get, warnings, err := e.Servers.Table(ctx, lookup, encoder.Lookups.HasBinaryKeys(i))
		if err != nil {
			return nil, err
		}
		encoder.Lookups.Use(i, get)
		all = append(all, warnings...)
	}
	return all, nil
}

// column returns a column that Prepare has found already.
func column(columns []sqltype.Column, name string) sqltype.Column {
	return columns[sqltype.Find(columns, name)]
}
