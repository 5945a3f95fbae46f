// Package reconcile holds the steps that make an index equal to a query. Each may run twice, or
// die at any point: the only state is in the index.
package reconcile

import (
	"context"
	"time"

	"trino2es/internal/config"
	"trino2es/internal/document"
	"trino2es/internal/fault"
	"trino2es/internal/index"
	"trino2es/internal/job"
	"trino2es/internal/metrics"
	"trino2es/internal/rejects"
	"trino2es/internal/run"
	"trino2es/internal/source"
	"trino2es/internal/sqltype"
	"trino2es/internal/table"
)

// Env is what the steps share on one worker.
type Env struct {
	Config  *config.Config
	Views   *table.Views
	Metrics *metrics.Metrics
}

// session is one step's connections, and what follows from the job and its columns.
type session struct {
	*Env
	plan     run.Plan
	job      job.Job
	limits   job.Limits
	trino    *source.Client
	index    *index.Client
	letters  *rejects.Store
	encoder  *document.Encoder
	relation *source.Relation
}

// Index connects to a job's cluster. The caller closes the client.
func (e *Env) Index(j job.Job) (*index.Client, error) {
	conn, err := e.Config.Elasticsearch(j.Elasticsearch)
	if err != nil {
		return nil, err
	}
	return index.NewClient(conn, index.Observer{
		Bulk:  func(took time.Duration) { e.Metrics.Bulk(j.Name, took) },
		Retry: func() { e.Metrics.Retry(j.Name, "elasticsearch") },
	})
}

// open starts a step. A plan that has no columns yet gets them from Trino.
func (e *Env) open(ctx context.Context, plan run.Plan) (*session, error) {
	if plan.Version > run.PlanVersion {
		return nil, fault.Permanentf("the run was planned by a newer trino2es; upgrade this worker")
	}
	s := &session{Env: e, plan: plan, job: plan.Job, limits: plan.Job.Limits()}
	conn, err := e.Config.Trino(s.job.Trino)
	if err != nil {
		return nil, err
	}
	if s.trino, err = source.NewClient(conn, s.job); err != nil {
		return nil, err
	}
	if s.index, err = e.Index(s.job); err != nil {
		return nil, err
	}
	s.letters = rejects.Open(s.index, s.job)
	if err := s.bindColumns(ctx); err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

func (s *session) bindColumns(ctx context.Context) (err error) {
	if s.plan.Columns == nil {
		if s.plan.Columns, err = s.trino.Describe(ctx); err != nil {
			return err
		}
	}
	secret := ""
	if id := s.job.ID; id != nil && id.Logstash != nil && id.Logstash.KeyEnv != "" {
		if secret, err = s.Config.Secret(id.Logstash.KeyEnv); err != nil {
			return err
		}
	}
	if s.encoder, err = document.NewEncoder(s.job, s.plan.Columns, secret); err != nil {
		return err
	}
	s.relation = s.trino.Relation(s.plan.Columns, s.encoder.Key(), s.encoder.Salt())
	return nil
}

func (s *session) close() {
	s.trino.Close()
	s.index.Close()
}

// openTables catches the lookups' views up with their topics, and returns their warnings.
func (s *session) openTables(ctx context.Context) (warnings []string, err error) {
	for i, lookup := range s.job.Lookups {
		conn, err := s.Config.Kafka(lookup.Kafka)
		if err != nil {
			return nil, err
		}
		view, err := s.Views.Open(ctx, conn, lookup.Topic)
		if err != nil {
			return nil, err
		}
		s.encoder.UseTable(i, view.Get)
		warnings = append(warnings, view.Warnings()...)
	}
	return warnings, nil
}

// column returns a column that Prepare has found already.
func (s *session) column(name string) sqltype.Column {
	return s.plan.Columns[sqltype.Find(s.plan.Columns, name)]
}

// target describes the index that the run writes, and fails if that is no longer the one it began with.
func (s *session) target(ctx context.Context) (*index.Info, error) {
	info, err := s.index.Inspect(ctx, s.plan.Target)
	switch {
	case err != nil:
		return nil, err
	case info == nil:
		return nil, fault.Permanentf("the index %s was deleted during the run; the next run fills it again", s.plan.Target)
	case info.UUID() != s.plan.TargetUUID:
		return nil, fault.Permanentf("the index %s was deleted or replaced during the run; if writes brought it back, its mapping is a guess, so delete it once more", s.plan.Target)
	}
	return info, nil
}
