package importer

import (
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"slices"

	"trino2es/internal/job"
	"trino2es/internal/logstash/conf"
)

// deliver makes the job that takes the flow's rows to one elasticsearch output.
func (f flow) deliver(output *conf.Plugin) Job {
	f.findings = slices.Clone(f.findings)
	s, j := f.settingsOf(output), f.base
	cluster := s.readElasticsearch()
	j.Index = s.index()
	j.Pipeline = s.fixed("pipeline")
	j.Merge = s.merges()
	s.readTemplate(&j)

	q := newProjection(&f, output.At)
	s.readID(&j, q)
	q.addDocument()
	if j.Cursor != nil {
		j.Cursor = &job.Cursor{Column: q.columnFor(column(j.Cursor.Column), j.Cursor.Column), Lookback: j.Cursor.Lookback}
	}
	if routing := s.text("routing"); routing != "" {
		v := s.sprintf(routing)
		if len(v.parts) == 1 {
			v = v.parts[0].value
		}
		j.Routing = q.columnFor(v, "routing")
	}
	q.bindID(&j)
	j.Query, j.Logstash = q.query(), q.shape()
	if j.ID != nil {
		j.ID.Logstash.LogstashRuntime = f.runtime
	} else {
		j.Logstash.LogstashRuntime = f.runtime
	}

	s.pass("document_type", "mapping types are gone from Elasticsearch")
	s.pass(`timeout pool_max pool_max_per_route resurrect_delay validate_after_inactivity retry_initial_interval retry_max_interval
		retry_on_conflict sniffing sniffing_delay sniffing_path healthcheck_path http_compression compression_level workers flush_size
		idle_flush_time ssl_supported_protocols ssl_cipher_suites`, "a job manages its own requests and retries")
	s.pass("dlq_custom_codes dlq_on_failed_indexname_interpolation drop_error_types silence_errors_in_log failure_type_logging_whitelist",
		"rows that are refused go to `trino2es rejects`")
	s.done()
	return Job{
		Index: j.Index, job: j, input: f.input.At, findings: f.findings, trino: f.trino, elasticsearch: cluster,
		label: cmp.Or(peek(f.input, "id"), peek(f.input, "type")),
	}
}

// fixed reads an option that may have placeholders, but must come out the same for every row.
func (s *settings) fixed(name string) string {
	text := s.text(name)
	if v := s.sprintf(text); v.known != nil {
		return *v.known
	}
	s.blockf(s.at(name), "%s is %s, which differs from row to row or from day to day; a job has one, so make a job for each value, with a WHERE, or choose a single name", name, text)
	return ""
}

func (s *settings) index() string {
	switch {
	case s.text("data_stream") == "true":
		s.blockf(s.at("data_stream"), "a data stream only takes new documents, and a job keeps them equal to rows; name a plain index")
	case s.text("ilm_enabled") == "true" || (s.has("ilm_rollover_alias") && s.text("ilm_enabled") != "false"):
		s.blockf(s.at("ilm_enabled", "ilm_rollover_alias"), "rollover would leave a row's old document in an older index; name a plain index")
	case !s.has("index"):
		s.blockf(s.plugin.At, "there is no index option, so Logstash wrote a data stream or an index a day; name one index")
	}
	s.pass(`ilm_enabled ilm_pattern ilm_policy ilm_rollover_alias data_stream data_stream_type data_stream_dataset data_stream_namespace
		data_stream_auto_routing data_stream_sync_fields`, "a job writes one plain index")
	return s.fixed("index")
}

func (s *settings) merges() bool {
	upserts := s.flag(false, "doc_as_upsert")
	switch action, at := s.fixed("action"), s.at("action"); action {
	case "", "index":
		s.pass("doc_as_upsert", "it did nothing without action => update")
		return false
	case "update":
		if !upserts {
			s.blockf(at, "update without doc_as_upsert passed over rows that had no document, and a job writes every row; if that will do, keep merge: true")
		}
		return true
	case "delete":
		s.blockf(at, "a job does not delete the rows that it reads; leave them out of the query of the job that writes them, and set delete_missing: true there")
	default:
		s.blockf(at, "the action %s is not carried over: a job rewrites a document whose row has changed; if that will do, the draft needs no change for it", action)
	}
	return false
}

// readTemplate copies a template's mappings and settings, which apply when the job creates its index.
func (s *settings) readTemplate(j *job.Job) {
	defer s.pass("manage_template template_name template_overwrite template_api", "a job installs no template")
	if !s.has("template") || !s.flag(true, "manage_template") {
		s.pass("template", "manage_template is false")
		return
	}
	text := s.file("template", problem)
	var template map[string]jsontext.Value
	if err := json.Unmarshal([]byte(text), &template); err != nil {
		if text != "" {
			s.problemf(s.at("template"), "the template is not a JSON object (%v); copy its mappings and settings into the job", err)
		}
		return
	}
	// A composable template has them one level down. An old one has its index pattern there.
	if inner := template["template"]; inner.Kind() == '{' {
		_ = json.Unmarshal(inner, &template) // an object cannot fail
	}
	j.Mappings, j.Settings = template["mappings"], template["settings"]
	var typed map[string]jsontext.Value
	if json.Unmarshal(j.Mappings, &typed) == nil && len(typed) == 1 {
		for _, name := range []string{"_doc", "doc", "_default_"} {
			if typed[name].Kind() == '{' {
				j.Mappings = typed[name]
			}
		}
	}
	for _, name := range []string{"aliases", "composed_of"} {
		if len(template[name]) > len("{ }") {
			s.problemf(s.at("template"), "the template's %s are not carried over; keep the template installed in the cluster", name)
		}
	}
}
