// Package metrics defines what a worker reports to Prometheus.
package metrics

import (
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"trino2es/internal/run"
)

// jobLabel is not "job", which Prometheus gives to the scrape target.
const jobLabel = "job_name"

const skipped = "skipped"

// Metrics records a worker's activity. A nil *Metrics records nothing.
type Metrics struct {
	Registry *prometheus.Registry

	compared, embedded, rowsRead           *prometheus.CounterVec
	lastCompared                           *prometheus.GaugeVec
	rows, deleted, retries, runs           *prometheus.CounterVec
	bulk, runTime                          *prometheus.HistogramVec
	lastSuccess, lastFailure, lastRejected *prometheus.GaugeVec
	lastFlaws, asOf, asOfReported          *prometheus.GaugeVec
}

// New returns metrics in a registry of their own, with those of the Go runtime and the process.
func New() *Metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	factory := promauto.With(registry)
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return factory.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, append([]string{jobLabel}, labels...))
	}
	gauge := func(name, help string) *prometheus.GaugeVec {
		return factory.NewGaugeVec(prometheus.GaugeOpts{Name: name, Help: help}, []string{jobLabel})
	}
	histogram := func(name, help string, buckets []float64) *prometheus.HistogramVec {
		return factory.NewHistogramVec(prometheus.HistogramOpts{Name: name, Help: help, Buckets: buckets}, []string{jobLabel})
	}
	return &Metrics{
		Registry: registry,
		rows:     counter("trino2es_rows_total", "Rows by outcome: written, unchanged, rejected or dropped.", "outcome"),
		deleted:  counter("trino2es_deleted_documents_total", "Documents deleted."),
		embedded: counter("trino2es_embedded_texts_total", "Texts that a model gave vectors for."),
		rowsRead: counter("trino2es_rows_read_total", "Rows that Trino read, by its own count."),
		retries:  counter("trino2es_retries_total", "Requests and steps tried again.", "system"),
		runs: counter("trino2es_runs_total", "Runs ended, by kind and status: completed, failed or skipped.",
			"kind", "status", "dry_run"),
		compared: counter("trino2es_runs_compared_total",
			"Completed runs by what they compared: nothing, keys, ranges, cursor or everything.", "compared"),
		lastCompared: factory.NewGaugeVec(prometheus.GaugeOpts{
			Name: "trino2es_last_run_compared_info", Help: "Always 1; the labels say what the last successful run compared, and why.",
		}, []string{jobLabel, "compared", "compared_because"}),
		bulk: histogram("trino2es_bulk_duration_seconds", "Time that one bulk request took.",
			prometheus.ExponentialBuckets(0.01, 2, 13)),
		runTime: histogram("trino2es_run_duration_seconds", "Time that a completed run took.",
			prometheus.ExponentialBuckets(0.5, 3, 11)),
		lastSuccess:  gauge("trino2es_last_success_timestamp_seconds", "When a run that writes the whole job last completed."),
		lastFailure:  gauge("trino2es_last_failure_timestamp_seconds", "When a run last failed."),
		lastRejected: gauge("trino2es_last_run_rejected_rows", "Rejected rows that the last successful run left out of the index."),
		lastFlaws:    gauge("trino2es_last_run_flaws", "Other ways in which the last successful run left the index wrong."),
		asOf:         gauge("trino2es_as_of_timestamp_seconds", "Up to when the index is known to equal the query; 0 if that is unknown."),
		asOfReported: gauge("trino2es_as_of_reported_timestamp_seconds", "When a run last reported that; 0 if none has."),
	}
}

// Version publishes the version of the program, once.
func (m *Metrics) Version(version string) {
	promauto.With(m.Registry).NewGauge(prometheus.GaugeOpts{
		Name:        "trino2es_build_info",
		Help:        "Always 1; the label gives the worker's version.",
		ConstLabels: prometheus.Labels{"version": version},
	}).Set(1)
}

// Rows adds counts that have not been reported yet.
func (m *Metrics) Rows(job string, c run.Counts) {
	if m == nil {
		return
	}
	// A counter panics on a negative step.
	m.rows.WithLabelValues(job, "written").Add(float64(max(c.Written, 0)))
	m.rows.WithLabelValues(job, "unchanged").Add(float64(max(c.Unchanged, 0)))
	m.rows.WithLabelValues(job, "rejected").Add(float64(max(c.Rejected, 0)))
	if c.Dropped > 0 {
		m.rows.WithLabelValues(job, "dropped").Add(float64(c.Dropped))
	}
	if c.Embedded > 0 {
		m.embedded.WithLabelValues(job).Add(float64(c.Embedded))
	}
	m.deleted.WithLabelValues(job).Add(float64(max(c.Deleted, 0)))
}

// RowsRead adds rows that Trino has read for a job.
func (m *Metrics) RowsRead(job string, rows int64) {
	if m != nil {
		m.rowsRead.WithLabelValues(job).Add(float64(rows))
	}
}

// Bulk records one bulk request.
func (m *Metrics) Bulk(job string, took time.Duration) {
	if m != nil {
		m.bulk.WithLabelValues(job).Observe(took.Seconds())
	}
}

// Retry counts one retry. system is "elasticsearch" for a request and "activity" for a step.
func (m *Metrics) Retry(job, system string) {
	if m != nil {
		m.retries.WithLabelValues(job, system).Inc()
	}
}

// RunEnded records a run's outcome. Its rows are reported through Rows and RowsRead.
func (m *Metrics) RunEnded(r run.Result) {
	if m == nil {
		return
	}
	status := r.Status
	if r.Skipped != "" {
		status = skipped
	}
	m.runs.WithLabelValues(r.Job, string(r.Kind), status, strconv.FormatBool(r.DryRun)).Inc()
	if !r.DryRun {
		m.noteFreshness(r.Job, r.Freshness)
	}
	coversJob := r.Kind != run.Retry && r.Kind != run.Rollback && !r.Ranged
	switch {
	case r.DryRun || status == skipped:
	case status == run.Failed:
		m.lastFailure.WithLabelValues(r.Job).SetToCurrentTime()
	case coversJob:
		m.compared.WithLabelValues(r.Job, string(r.Compared)).Inc()
		m.lastCompared.DeletePartialMatch(prometheus.Labels{jobLabel: r.Job})
		m.lastCompared.WithLabelValues(r.Job, string(r.Compared), reasonOf(r.Because)).Set(1)
		m.runTime.WithLabelValues(r.Job).Observe(r.Seconds)
		m.lastSuccess.WithLabelValues(r.Job).SetToCurrentTime()
		m.lastRejected.WithLabelValues(r.Job).Set(float64(max(r.Refused(), r.Owed)))
		m.lastFlaws.WithLabelValues(r.Job).Set(float64(len(r.LeftWrong())))
	}
}

// noteFreshness gives a job its series even if nothing is known, so that an alert can see a job that is never right.
func (m *Metrics) noteFreshness(job string, f run.Freshness) {
	asOf, reported := m.asOf.WithLabelValues(job), m.asOfReported.WithLabelValues(job)
	if f.IndexUUID != "" {
		asOf.Set(float64(max(f.AsOf.UnixMilli(), 0)) / 1000)
		reported.SetToCurrentTime()
	}
}

// reasonOf leaves out a sentence's details, which differ from run to run and would each make a new series.
func reasonOf(because string) string {
	if at := strings.IndexAny(because, ";("); at >= 0 {
		because = because[:at]
	}
	return strings.TrimSpace(because)
}
