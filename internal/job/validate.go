package job

import (
	"cmp"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"trino2es/internal/sqltype"
)

const maxNameLength = 128

var (
	namePattern  = regexp.MustCompile(`^[\pL\pN_][\pL\pM\pN_. -]*$`)
	topicPattern = regexp.MustCompile(`^[A-Za-z0-9._-]{1,249}$`)
)

var lookupFormats = []string{"string", "json", "avro"}

// maxCounts holds the highest value of each field that is a count.
var maxCounts = map[string]int64{
	"max_rejected":    1e12,
	"max_indices":     10_000,
	"page_rows":       1e9,
	"max_scans":       256,
	"pages_at_once":   256,
	"docs_per_second": 1e9,
	"max_attempts":    1000,
}

// isName checks the length outside the regexp, where a bounded repeat would take megabytes to compile.
func isName(text string) bool {
	return utf8.RuneCountInString(text) <= maxNameLength && namePattern.MatchString(text)
}

// Validate returns the first *Mistake that can be seen without asking a server.
func (j Job) Validate() error {
	if all := mistakesIn(j.validate()); len(all) > 0 {
		return all[0]
	}
	return nil
}

// validate joins every mistake.
func (j Job) validate() error {
	return errors.Join(
		validateQuery(j),
		validateKey(j),
		validateIndex(j),
		validateAlias(j),
		validateName(j),
		validateReading(j),
		validateSchedule(j),
		validateDocuments(j),
		validateLookups(j),
		validateEmbeddings(j),
		validateLimits(j),
	)
}

func validateName(j Job) error {
	switch {
	case j.Name == "":
		return Mistakef("name", "is missing; outside a file a job must say its name")
	case !isName(j.Name):
		return Mistakef("name", "%q will not do; use up to 128 letters, digits, spaces, dots, dashes and underscores", j.Name)
	}
	return nil
}

func validateQuery(j Job) error {
	if j.QueryFile != "" {
		return Mistakef("query_file",
			"is read by the command line, never by a worker; put the SQL in query, as `trino2es schedule-command` does")
	}
	_, err := j.Statement()
	return err
}

func validateKey(j Job) error {
	// A Logstash id names its own columns, which then are the key.
	if len(j.Key) == 0 && (j.ID == nil || j.ID.Logstash == nil) {
		return Mistakef("key", "is missing; list the columns that identify a row, such as key: [id]")
	}
	for i, name := range j.Key {
		if name == "" {
			return Mistakef("key", "has an empty name in it")
		}
		if slices.ContainsFunc(j.Key[:i], func(other string) bool { return strings.EqualFold(other, name) }) {
			return Mistakef("key", "names %q twice", name)
		}
	}
	return nil
}

func validateReading(j Job) error {
	_, zone := sqltype.LoadZone(j.TimeZone)
	_, condition := j.DeleteCondition()
	_, expectations := j.Expectations()
	errs := []error{
		inField("time_zone", zone),
		condition,
		expectations,
		validateConnection("trino", j.Trino),
		validateConnection("elasticsearch", j.Elasticsearch),
	}
	if j.Cursor != nil && j.Cursor.Column == "" {
		errs = append(errs, Mistakef("cursor", "needs a column, such as cursor: {column: updated_at}"))
	}
	if _, err := j.ShortcutsLast(); err != nil {
		errs = append(errs, Mistakef("compare_all_every", "%v, or write always or never", err))
	}
	return errors.Join(errs...)
}

// validateConnection does not quote the value back: it may be a URL with a password in it.
func validateConnection(field, name string) error {
	if name != "" && !isName(name) {
		return Mistakef(field, "must be the name of a connection in the worker's config file, not an address")
	}
	return nil
}

func validateDocuments(j Job) error {
	isObject := func(v jsontext.Value) bool { return len(v) == 0 || v.Kind() == '{' || v.Kind() == 'n' }
	errs := []error{
		mistakeIf(!isObject(j.Mappings), "mappings", "must be an object, such as {properties: {title: {type: text}}}"),
		mistakeIf(!isObject(j.Settings), "settings", "must be an object, such as {number_of_shards: 1}"),
		mistakeIf(j.Merge && j.Pipeline != "", "pipeline",
			"cannot go with merge: the pipeline would run over its own output at each write; do its work in the query"),
		mistakeIf(j.ID != nil && (j.ID.Template == "") == (j.ID.Logstash == nil), "id", "needs either template or logstash"),
	}
	if j.ID != nil && j.ID.Logstash != nil {
		errs = append(errs, j.ID.Logstash.validate())
	}
	if j.Logstash != nil {
		errs = append(errs, j.Logstash.validate())
	}
	return errors.Join(errs...)
}

func validateLookups(j Job) error {
	var errs []error
	for i, l := range j.Lookups {
		at := fmt.Sprintf("lookups.%d", i)
		errs = append(errs,
			mistakeIf(l.Topic == "" || l.Column == "" || l.Into == "", at, "each needs topic, column and into"),
			mistakeIf(l.Topic != "" && !topicPattern.MatchString(l.Topic), at+".topic",
				"%q is not a Kafka topic name; those have letters, digits, dots, dashes and underscores", l.Topic),
			mistakeIf(l.Format != "" && !slices.Contains(lookupFormats, l.Format), at+".format",
				"is %s, not %q", strings.Join(lookupFormats, " or "), l.Format),
			validateConnection(at+".kafka", l.Kafka))
	}
	return errors.Join(errs...)
}

func validateLimits(j Job) error {
	_, deletes := cmp.Or(j.MaxDeletes, "0").countOf(0)
	_, timeout := j.QueryTimeout.Duration()
	within := func(field string, value int64) error {
		most := maxCounts[field]
		return mistakeIf(value < 0 || value > most, field, "must be between 0 and %d, not %d", most, value)
	}
	return errors.Join(
		inField("max_deletes", deletes),
		inField("query_timeout", timeout),
		within("max_rejected", j.Limits().MaxRejected),
		within("max_indices", int64(j.MaxIndices)),
		within("page_rows", j.PageRows),
		within("max_scans", int64(j.MaxScans)),
		within("pages_at_once", int64(j.PagesAtOnce)),
		within("docs_per_second", int64(j.DocsPerSecond)),
		within("max_attempts", int64(j.MaxAttempts)),
	)
}
