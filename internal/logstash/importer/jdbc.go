package importer

import (
	"errors"
	"slices"
	"strings"
	"unicode/utf8"

	"trino2es/internal/job"
	"trino2es/internal/logstash/conf"
)

func newFlow(im *importer, p *pipeline, input *conf.Plugin) *flow {
	f := &flow{importer: im, pipeline: p, input: input, here: always}
	s := f.settingsOf(input)
	f.runtime = job.LogstashRuntime{
		JVMTimeZone: im.options.JVMTimeZone,
		Version:     job.Scalar(im.options.Version),
		// Later versions let a suffix say what to do about daylight saving.
		JDBCDefaultTimezone: strings.Split(s.text("jdbc_default_timezone"), "[")[0],
	}
	keepsCase := !s.flag(true, "lowercase_column_names")
	if keepsCase {
		f.runtime.LowercaseColumnNames = new(false)
	}
	f.base.TimeZone = im.options.JVMTimeZone // the driver gave its session the JVM's zone
	s.readTrino()
	s.readSchedule()

	written := s.withoutLimit(s.statement())
	sql, compared := s.withoutLastValue(written)
	incremental := sql != written
	sql, renamed := s.nameColumns(sql)
	f.base.Query = sql
	f.event = newEvent(sql, renamed, keepsCase, p.labels())
	tracked := s.trackedColumn()
	s.readCursor(compared, tracked)
	s.readOrder(incremental, tracked)
	s.decorateInput()

	s.pass("jdbc_driver_class jdbc_driver_library", "no JDBC driver is used")
	s.pass("jdbc_paging_enabled jdbc_page_size jdbc_paging_mode jdbc_fetch_size", "a job pages by itself, with no OFFSET")
	s.pass(`jdbc_validate_connection jdbc_validation_timeout jdbc_pool_timeout sequel_opts connection_retry_attempts
		connection_retry_attempts_wait_time statement_retry_attempts statement_retry_attempts_wait_time`,
		"a job has no pool, and Temporal retries its steps")
	s.pass("record_last_run clean_run last_run_metadata_path tracking_column_type plugin_timezone",
		"a cursor is kept in the index, in its column's type")
	s.pass("sql_log_level charset columns_charset prepared_statement_name", "of use only to the JDBC driver")
	s.done()
	return f
}

// statement returns the input's SQL with its parameters filled in.
func (s *settings) statement() string {
	s.statementAt = s.at("statement", "statement_filepath")
	sql := s.text("statement")
	switch {
	case s.has("statement") == s.has("statement_filepath"):
		s.blockf(s.statementAt, "a jdbc input needs either statement or statement_filepath")
	case s.has("statement_filepath"):
		sql, _ = s.file("statement_filepath", blocker)
	}
	sql = s.bindNames(s.bindPositions(tidy(sql)))
	if sql == "" && s.has("statement_filepath") && len(s.of(blocker)) > 0 {
		return sql
	}
	if slices.ContainsFunc(tokenize(sql), func(t token) bool { return t.is(`\`) }) {
		s.blockf(s.statementAt, "the statement has a backslash outside its strings; "+
			"if Logstash ran with config.support_escapes, import again with --support-escapes")
		return sql
	}
	for _, t := range tokenize(sql) {
		// Such as a no-break space or a full-width comma, which come with text that is pasted.
		at := strings.IndexFunc(t.text, func(r rune) bool { return r < ' ' || r > '~' })
		inQuotes := strings.HasPrefix(t.text, "'") || strings.HasPrefix(t.text, `"`)
		if at >= 0 && !inQuotes {
			r, _ := utf8.DecodeRuneInString(t.text[at:])
			s.blockf(s.statementAt, "line %d of the statement has the character %U outside quotes, which Trino refuses; "+
				"take it out, or put the name in double quotes", strings.Count(sql[:t.start], "\n")+1, r)
			return sql
		}
	}
	query, err := job.Job{Query: sql}.Statement()
	if mistake, ok := errors.AsType[*job.Mistake](err); ok {
		s.blockf(s.statementAt, "the statement %s", strings.TrimSuffix(mistake.Message, "; nothing was run"))
		return sql
	}
	return query
}

// decorateInput adds the fields that an input puts on each of its events.
func (s *settings) decorateInput() {
	// A column called type took precedence.
	if kind := s.text("type"); kind != "" && s.get([]string{"type"}) == nil {
		s.set(s.at("type"), "type", constant(kind).fresh())
	}
	s.eachPair("add_field", s.addField)
	s.addTags("tags")
}

// labels lists the fields that a pipeline's inputs set. They serve to route events, so they are never taken for columns behind a *.
func (p *pipeline) labels() map[string]bool {
	labels := map[string]bool{"tags": true, metadata: true}
	for _, input := range plugins(p.Inputs) {
		for _, entry := range input.Settings {
			switch entry.Name {
			case "type":
				labels["type"] = true
			case "add_field":
				for _, pair := range entry.Value.Entries {
					labels[pathOf(pair.Name)[0]] = true
				}
			}
		}
	}
	return labels
}
