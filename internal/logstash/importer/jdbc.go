package importer

import (
	"cmp"
	"errors"
	"regexp"
	"slices"
	"strings"

	"trino2es/internal/job"
	"trino2es/internal/logstash/conf"
	"trino2es/internal/sqltype"
)

// flow is the way of one jdbc input's rows through a pipeline.
type flow struct {
	findings
	event
	importer *importer
	pipeline *pipeline
	input    *conf.Plugin

	// base is what the input decides of each of its jobs. Its query is the bare statement.
	base        job.Job
	statementAt conf.Position
	runtime     job.LogstashRuntime
	trino       connection
}

func newFlow(im *importer, p *pipeline, input *conf.Plugin) *flow {
	f := &flow{importer: im, pipeline: p, input: input}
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

	sql, compared := s.withoutLastValue(s.withoutLimit(s.statement()))
	f.base.Query = sql
	f.event = newEvent(sql, keepsCase, p.labels())
	s.readCursor(compared)
	s.decorateInput()

	s.pass("jdbc_driver_class jdbc_driver_library", "no JDBC driver is used")
	s.pass("jdbc_paging_enabled jdbc_page_size jdbc_paging_mode jdbc_fetch_size", "a job pages by itself, with no OFFSET")
	s.pass(`jdbc_validate_connection jdbc_validation_timeout jdbc_pool_timeout sequel_opts connection_retry_attempts
		connection_retry_attempts_wait_time statement_retry_attempts statement_retry_attempts_wait_time`, "a job has no pool, and Temporal retries its steps")
	s.pass("record_last_run clean_run last_run_metadata_path tracking_column_type plugin_timezone", "a cursor is kept in the index, in its column's type")
	s.pass("sql_log_level charset columns_charset prepared_statement_name", "of use only to the JDBC driver")
	s.done()
	return f
}

func (f *flow) expand(text string) (string, []string) { return f.importer.expand(text) }

// statement returns the input's SQL with its parameters filled in.
func (s *settings) statement() string {
	s.statementAt = s.at("statement", "statement_filepath")
	sql := s.text("statement")
	switch {
	case s.has("statement") == s.has("statement_filepath"):
		s.blockf(s.statementAt, "a jdbc input needs either statement or statement_filepath")
	case s.has("statement_filepath"):
		sql = s.file("statement_filepath", blocker)
	}
	sql = s.bindNames(s.bindPositions(tidy(sql)))
	if sql == "" && s.has("statement_filepath") && len(s.of(blocker)) > 0 {
		return sql
	}
	if slices.ContainsFunc(tokenize(sql), func(t token) bool { return t.is(`\`) }) {
		s.blockf(s.statementAt, "the statement has a backslash outside its strings; if Logstash ran with config.support_escapes, import again with --support-escapes")
		return sql
	}
	query, err := job.Job{Query: sql}.Statement()
	if mistake, ok := errors.AsType[*job.Mistake](err); ok {
		s.blockf(s.statementAt, "the statement %s", strings.TrimSuffix(mistake.Message, "; nothing was run"))
		return sql
	}
	return query
}

// file reads the file that an option names.
func (s *settings) file(name string, missing weight) string {
	at, path := s.at(name), s.text(name)
	matches := s.locate(at, globQuoter.Replace(path))
	if len(matches) == 0 {
		s.add(missing, at, "%s: there is no file at %s; copy it beside this one, and import again", []any{name, path})
		return ""
	}
	text, err := readText(matches[0])
	if err != nil {
		s.add(missing, at, "%s: %v", []any{name, err})
	}
	return text
}

var parameter = regexp.MustCompile(`:\w+`)

// bindNames replaces each :name as Logstash did, as text, so that INTERVAL ':days' DAY works.
func (s *settings) bindNames(sql string) string {
	values := map[string]string{}
	for _, pair := range s.pairs("parameters") {
		if ":"+pair.Name != lastValue {
			values[":"+pair.Name] = s.literal(pair.At, pair.Value)
		}
	}
	grown := len(sql)
	return parameter.ReplaceAllStringFunc(sql, func(name string) string {
		if grown += len(values[name]); grown > conf.MaxBytes {
			return name // the statement is refused for its length
		}
		return cmp.Or(values[name], name)
	})
}

func (s *settings) bindPositions(sql string) string {
	const name = "prepared_statement_bind_values"
	var values []conf.Value
	for _, entry := range s.entries(name) {
		values = append(values, entry.Value.Items...)
	}
	marks := slices.DeleteFunc(tokenize(sql), func(t token) bool { return !t.is("?") })
	if !s.flag(false, "use_prepared_statements") {
		return sql
	}
	if len(marks) != len(values) {
		s.blockf(s.at(name), "the statement has %d question marks and %s has %d values; make them agree", len(marks), name, len(values))
		return sql
	}
	var out strings.Builder
	copied := 0
	for i, mark := range marks {
		text := lastValue
		if values[i].Text != lastValue {
			text = s.literal(s.at(name), values[i])
		}
		out.WriteString(sql[copied:mark.start] + text)
		copied = mark.end
	}
	return out.String() + sql[copied:]
}

func (s *settings) literal(at conf.Position, v conf.Value) string {
	switch v.Kind {
	case conf.Number:
		if strings.HasPrefix(v.Text, "-") {
			return " " + v.Text // after a minus it would begin a comment
		}
		return v.Text
	case conf.Array:
		items := make([]string, len(v.Items))
		for i, item := range v.Items {
			items[i] = s.literal(at, item)
		}
		return "(" + strings.Join(items, ", ") + ")"
	case conf.String:
	default:
		s.blockf(at, "a parameter must be text, a number or a list; write this one into the query")
	}
	return quoteText(s.resolved(at, v.Text))
}

var (
	bareStep = regexp.MustCompile(`(^|[ ,])/`)
	// ordinalDay matches the last day of a month and the nth weekday, which Temporal's calendars lack.
	ordinalDay = regexp.MustCompile(`(?i)[#%]|\bL\b|last|(^|[ ,])-\d`)
)

// readSchedule writes Logstash's cron in a form that cannot be misread: its sixth field is seconds, in front.
func (s *settings) readSchedule() {
	if every := s.text("period", "interval"); every != "" {
		s.base.Schedule = "@every " + every
		return
	}
	at, words := s.at("schedule"), strings.Fields(s.text("schedule"))
	if len(words) == 0 {
		s.notef(at, "there is no schedule, so Logstash ran this once; start the job with `trino2es run`, or give it a schedule")
		return
	}
	zone := cmp.Or(s.importer.options.JVMTimeZone, "UTC")
	if last := len(words) - 1; last >= 5 || (last == 1 && words[0][0] == '@') {
		if _, err := sqltype.LoadZone(words[last]); err == nil {
			zone, words = words[last], words[:last]
		}
	}
	if len(words) == 6 {
		words = append(words, "*")
	}
	cron := bareStep.ReplaceAllString(strings.Replace(strings.Join(words, " "), "@noon", "0 12 * * *", 1), "$1*/")
	if ordinalDay.MatchString(cron) {
		s.blockf(at, "a schedule cannot name the last day of a month or its nth weekday; write plain days, such as 28-31")
	}
	if zone != cmp.Or(s.base.TimeZone, "UTC") {
		cron = "CRON_TZ=" + zone + " " + cron
	}
	s.base.Schedule = cron
	if _, err := s.base.Timetable(); err != nil && !ordinalDay.MatchString(cron) {
		s.blockf(at, "%v", err)
	}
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

// labels lists the fields that a pipeline's inputs set. They route events, so no * is taken to hide one.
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
