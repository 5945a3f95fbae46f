package connect

import (
	"context"
	"errors"
	"maps"
	"slices"

	"trino2es/internal/document"
	"trino2es/internal/fault"
	"trino2es/internal/job"
	"trino2es/internal/metrics"
	"trino2es/internal/rejects"
	"trino2es/internal/run"
	"trino2es/internal/source"
	"trino2es/internal/sqltype"
	"trino2es/internal/target"
)

// Conn is the source and the index of one step, and what turns rows of one into documents of the other.
type Conn struct {
	Source  Source
	Encoder *document.Encoder
	Cluster Cluster
	// Set is the job's indices.
	Set *target.Set
	// Metrics is nil in a dry run, which counts nothing.
	Metrics *metrics.Metrics

	servers Servers
	job     job.Job
	columns []sqltype.Column
	// models are those that OpenModels has opened.
	models []Embedder
}

// Open connects a step that works from a plan. The caller closes the connection.
func (e *Env) Open(plan run.Plan) (*Conn, error) {
	switch {
	case plan.Version > run.PlanVersion:
		return nil, run.ErrNewerPlan
	case plan.Version < run.PlanVersion:
		return nil, fault.Permanentf("%w", run.ErrOlderPlan)
	}
	j := plan.Job
	encoder, err := e.encoder(plan)
	if err != nil {
		return nil, err
	}
	c := &Conn{Encoder: encoder, servers: e.Servers, job: j, columns: plan.Columns}
	if !plan.DryRun {
		c.Metrics = e.Metrics
	}
	if c.Source, err = e.Servers.Source(j, shapeOf(plan, encoder)); err != nil {
		return nil, err
	}
	cluster, err := e.Servers.Cluster(j)
	if err != nil {
		c.Source.Close()
		return nil, err
	}
	c.Cluster = cluster.named(plan.Index.Naming)
	config := target.Config{Job: j, Encoder: encoder, Rows: c.Source, Indices: c.Cluster.Indices, Documents: c.Cluster.Reader}
	c.Set = target.NewSet(config, plan.Index.Naming)
	return c, nil
}

func (e *Env) encoder(plan run.Plan) (*document.Encoder, error) {
	style, err := e.Servers.Style(plan.Job, plan.Columns)
	if err != nil {
		return nil, err
	}
	encoder, err := document.NewEncoder(plan.Job, plan.Columns, style)
	if err != nil {
		return nil, err
	}
	if plan.Index.Split {
		if encoder.Indices, err = document.NewIndexNames(plan.Job, plan.Columns); err != nil {
			return nil, err
		}
	}
	encoding := plan.Write.Encoding
	encoder.UseFormats(encoding.Formats)
	encoder.Signed = plan.Index.Sharing != nil
	encoder.Withheld = encoding.Withheld
	encoder.Synthetic = encoding.Synthetic
	encoder.PipelineEdit = encoding.PipelineEdit
	encoder.Former = encoding.Former
	return encoder, nil
}

func shapeOf(plan run.Plan, encoder *document.Encoder) source.Shape {
	j, key := plan.Job, encoder.Key()
	return source.Shape{
		Columns:        plan.Columns,
		Key:            key,
		Salt:           encoder.Salt(),
		LatestBy:       j.LatestBy,
		FirstBy:        firstBy(j, key),
		SkipsEstimates: plan.Read.SkipsEstimates,
	}
}

// firstBy names the cursor's column, if that orders the rows of one key. A cursor run replaces a key's row with a
// newer one, so a run that sees both must not put the older back.
func firstBy(j job.Job, key []sqltype.Column) string {
	if j.Cursor == nil || j.LatestBy != "" || sqltype.Find(key, j.Cursor.Column) >= 0 {
		return ""
	}
	return j.Cursor.Column
}

// NewestBy returns the position of the column by which a key's newer rows are read first. It is negative if there is none.
func (c *Conn) NewestBy() int { return sqltype.Find(c.columns, firstBy(c.job, c.Encoder.Key())) }

// Close frees the connections.
func (c *Conn) Close() {
	c.Source.Close()
	c.Cluster.Close()
	for _, model := range c.models {
		model.Close()
	}
}

// OpenModels returns the server of each of the job's embeddings. It sends no request.
func (c *Conn) OpenModels() ([]Embedder, error) {
	for _, e := range c.job.Embeddings[len(c.models):] {
		model, err := c.servers.Embedder(c.job, e.Connection)
		if err != nil {
			return nil, err
		}
		c.models = append(c.models, model)
	}
	return c.models, nil
}

// OpenLookups gives the encoder the tables of the job's lookups, and returns their warnings.
func (c *Conn) OpenLookups(ctx context.Context) (all []string, err error) {
	for i, lookup := range c.job.Lookups {
		get, warnings, err := c.servers.Table(ctx, lookup, c.Encoder.Lookups.HasBinaryKeys(i))
		if err != nil {
			return nil, err
		}
		c.Encoder.Lookups.Use(i, get)
		all = append(all, warnings...)
	}
	return all, nil
}

// Explain returns the version of the job's query now.
func (c *Conn) Explain(ctx context.Context) (source.Explained, error) {
	return c.servers.Explain(ctx, c.job, source.Description{})
}

// StaysAtVersion reports whether a run's reads, with those of this step, are all known to be of its plan's version.
func (c *Conn) StaysAtVersion(ctx context.Context, plan run.Plan) bool {
	return plan.Next.AtVersion && c.Source.WasReadAt(ctx, plan.Next.Version)
}

// Column returns one that the job names, and that the query is known to have.
func (c *Conn) Column(name string) sqltype.Column { return c.columns[sqltype.Find(c.columns, name)] }

// Home returns the index that a run began with, and fails if it has been deleted or replaced since.
func (c *Conn) Home(ctx context.Context, began run.Index) (*target.Index, error) {
	return target.FindAgain(ctx, c.Cluster.Indices, began.Name, began.UUID)
}

// DeadLetters returns the job's rejected rows.
func (c *Conn) DeadLetters() *rejects.Store { return c.Cluster.DeadLetters(c.job) }

var errEnoughNames = errors.New("enough names")

// IndexNames returns the names that some rows give their indices, up to one more than the job may have.
func (c *Conn) IndexNames(ctx context.Context, scope run.Scope) ([]string, error) {
	names := map[string]bool{}
	err := c.Source.Distinct(ctx, scope, c.Encoder.Indices.Columns(), func(values []any) error {
		if name := c.Encoder.Indices.Of(values); name != "" {
			names[name] = true
		}
		if len(names) > c.job.IndexLimit() {
			return errEnoughNames
		}
		return nil
	})
	if err != nil && !errors.Is(err, errEnoughNames) {
		return nil, err
	}
	return slices.Sorted(maps.Keys(names)), nil
}
