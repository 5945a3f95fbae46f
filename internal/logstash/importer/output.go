package importer

import (
	"cmp"
	"slices"

	"trino2es/internal/job"
)

// deliver makes the job that takes the flow's rows to one elasticsearch output.
func (f flow) deliver(o routedOutput) Job {
	f.findings = slices.Clone(f.findings)
	rows := o.rows.and(f.dropped.not())
	if rows.opaque != "" {
		rows = always
		f.blockf(o.plugin.At, "the conditions around this output make %s; write them as WHERE in the query", tooLong)
	}
	f.event = f.given(rows)
	s := f.settingsOf(o.plugin)
	j := f.base
	cluster := s.readElasticsearch()
	j.DeleteMissing = new(false) // Logstash kept the document of a row that was gone
	j.Pipeline = s.fixed("pipeline")
	s.readMappings(&j)

	q := newProjection(&f, o.plugin.At, rows)
	action := s.readAction()
	j.Merge = action.merges
	deleted := action.deletes.or(o.deleted)

	// The id and the index are read from all rows, as deleted rows need an address too.
	// The document is read only from the rows that are not deleted.
	addressed := f.event
	s.readID(&j, q, action.replaces)
	f.event = f.given(deleted.not())
	q.addDocument()
	written := f.event
	f.event = addressed
	j.Index = s.readIndex(q)
	s.importer.nameKey(&j, q)
	if j.Cursor != nil {
		j.Cursor = &job.Cursor{Column: q.orderedColumn(j.Cursor.Column), Lookback: j.Cursor.Lookback}
	}
	if routing := s.text("routing"); routing != "" {
		j.Routing = q.columnFor(s.sprintf(routing).unwrapped(), "routing")
	}
	if deleted.varies() {
		j.DeletedWhen = quoteName(q.hide(&value{kind: sqlKind, sql: deleted.holds.sql, opaque: deleted.opaque}, "is_delete_action"))
		s.notef(s.at("action"), "the rows that Logstash deleted are those of deleted_when; "+
			"a run fails if they are more than max_deletes, by default 10%% of the documents and at least 10")
	}
	f.event = written
	q.bindID(&j)
	j.Query = q.query()
	j.Logstash = q.shape()
	if j.ID != nil {
		j.ID.Logstash.LogstashRuntime = f.runtime
	} else {
		j.Logstash.LogstashRuntime = f.runtime
	}
	q.checkRunnable(j)

	s.pass("document_type", "mapping types are gone from Elasticsearch")
	s.pass(`timeout pool_max pool_max_per_route resurrect_delay validate_after_inactivity retry_initial_interval retry_max_interval
		retry_on_conflict sniffing sniffing_delay sniffing_path healthcheck_path http_compression compression_level workers flush_size
		idle_flush_time ssl_supported_protocols ssl_cipher_suites`, "a job manages its own requests and retries")
	s.pass("dlq_custom_codes dlq_on_failed_indexname_interpolation drop_error_types silence_errors_in_log failure_type_logging_whitelist",
		"rows that are refused go to `trino2es rejects`")
	s.done()
	return Job{
		Index: j.Index, job: j, input: f.input.At, output: o.plugin.At, findings: f.findings, trino: f.trino, elasticsearch: cluster,
		split: len(q.indexedBy) > 0, partial: o.rows.varies(), label: cmp.Or(peek(f.input, "id"), peek(f.input, "type")),
	}
}

// fixed reads an option that may have placeholders, but must come out the same for every row.
func (s *settings) fixed(name string) string {
	text := s.text(name)
	if v := s.sprintf(text); v.known != nil {
		return *v.known
	}
	s.blockf(s.at(name), "%s is %s, which differs from row to row or from day to day; "+
		"a job has one, so make a job for each value, with a WHERE, or choose a single name", name, text)
	return ""
}
