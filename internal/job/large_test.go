//go:build large

package job

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestLargestFieldsReachTheirLimitsButDoNotPassThem(t *testing.T) {
	t.Chdir(t.TempDir())
	type value = func(n int) string
	number := func(n int) string { return fmt.Sprint(n) }
	// repeated puts n copies of a piece into a format, less the number that the rest of the job counts for.
	repeated := func(format, piece string, rest int) value {
		return func(n int) string { return fmt.Sprintf(format, strings.Repeat(piece, n-rest)) }
	}
	listed := func(format, item string) value {
		return func(n int) string { return fmt.Sprintf(format, series(n, item, ", ")) }
	}
	// The limits hold of the job that a workflow gets too, in which the key is a list.
	finished := func(field, value string) string {
		return strings.Replace(jobJSON(field, value), `"key": "a"`, `"key": ["a"]`, 1)
	}
	for _, c := range []struct {
		field   string
		limit   int
		value   value
		refusal string
	}{
		{"name", 128, repeated(`"%s"`, "é", 0), "up to 128 letters"},
		{"index", 240, repeated(`"é%s"`, "a", 2), "index: is 241 bytes long; the limit is 240"},
		{"query", 500_000, repeated(`"SELECT 1%s"`, " ", 8), "query: is 500001 bytes long; the limit is 500000"},
		{"schedule", 2000, repeated(`"@daily%s"`, " ", 6), "schedule: is 2001 bytes long; the limit is 2000"},
		{"key", 63, listed(`[%s]`, `"c%d"`), "key: has 64 entries; the limit is 63"},
		{"key", 1000, repeated(`"%s"`, "a", 0), "key: has a name of 1001 bytes; the limit is 1000"},
		{"lookups", 1000, listed(`[%s]`, `{"topic": "t", "column": "a", "into": "f%d"}`), "lookups: has 1001 entries; the limit is 1000"},
		{"lookups", 249, repeated(`[{"topic": "%s", "column": "a", "into": "f"}]`, "t", 0), "is not a Kafka topic name"},
		{"logstash", 1000, listed(`{"rename": {%s}}`, `"a%d": "b%[1]d"`), "logstash.rename: has 1001 entries"},
		{"logstash", 1000, listed(`{"remove_field": [%s]}`, `"a%d"`), "logstash.remove_field: has 1001 entries"},
		{"logstash", 1000, listed(`{"json": [%s]}`, `"a%d"`), "logstash.json: has 1001 entries"},
		{"id", 1000, listed(`{"logstash": {"source": [%s]}}`, `"a%d"`), "id.logstash.source: has 1001 entries"},
		{"id", 1000, listed(`{"logstash": {"source": "a", "columns": {%s}}}`, `"a%d": "b"`), "id.logstash.columns: has 1001 entries"},
		{"id", 1000, listed(`{"logstash": {"source": "a", "add_field": {%s}}}`, `"a%d": "b"`), "id.logstash.add_field: has 1001 entries"},
		{"settings", 1000, repeated(`{"%s": 1}`, "a", 0), "has a name of 1001 bytes"},
		{"settings", 50_000, repeated(`{"a": [%s1]}`, "1, ", 9), "has more values than the limit of 50000"},
		{"settings", 64, func(n int) string { return strings.Repeat(`{"a": `, n-1) + "1" + strings.Repeat("}", n-1) }, "nested deeper than the limit of 64 levels"},
		{"max_deletes", 100, func(n int) string { return fmt.Sprintf(`"%d%%"`, n) }, `max_deletes: "101%" is neither a count`},
		{"max_rejected", 1e12, number, "max_rejected: must be between 0 and 1000000000000"},
		{"page_rows", 1e9, number, "page_rows: must be between 0 and 1000000000"},
		{"max_scans", 256, number, "max_scans: must be between 0 and 256"},
		{"pages_at_once", 256, number, "pages_at_once: must be between 0 and 256"},
		{"docs_per_second", 1e9, number, "docs_per_second: must be between 0 and 1000000000"},
		{"max_attempts", 1000, number, "max_attempts: must be between 0 and 1000"},
	} {
		for way, read := range map[string]func(text string) error{
			"a JSON file": func(text string) error { return load(t, "j.json", text) },
			"a YAML file": func(text string) error { return load(t, "j.yaml", "---\n"+text) },
			"an argument": func(text string) error { _, err := FromJSON([]byte(text)); return err },
		} {
			require.NoError(t, read(finished(c.field, c.value(c.limit))), "%s in %s", c.refusal, way)
			require.ErrorContains(t, read(finished(c.field, c.value(c.limit+1))), c.refusal, way)
		}
	}
}

func TestLargestFilesReachEachLimitButDoNotPassIt(t *testing.T) {
	t.Chdir(t.TempDir())
	padded := func(text, pad string, size int) string { return text + strings.Repeat(pad, size-len(text)) }
	loadYAML := func(text string) error { return load(t, "j.yaml", text) }
	for _, c := range []struct {
		limit   int
		read    func(n int) error
		refusal string
	}{
		{1 << 20, func(n int) error { return loadYAML(padded(leastYAML, "#", n)) }, "j.yaml: is larger than the limit of 1048576 bytes"},
		{1 << 20, func(n int) error { return load(t, "j.json", padded(jobJSON("merge", "true"), " ", n)) }, "j.json: is larger than the limit of 1048576 bytes"},
		{2 << 20, func(n int) error { _, err := FromJSON([]byte(padded(jobJSON("merge", "true"), " ", n))); return err }, "is 2097153 bytes of JSON; the limit is 2097152"},
		{500_000, func(n int) error {
			saveFile(t, "q.sql", padded("SELECT 1", ",", n))
			return loadYAML("query_file: q.sql\nkey: a\nindex: a\n")
		}, "query: is 500001 bytes long; the limit is 500000"},
		{1 << 20, func(n int) error {
			const repeated = 300_000
			rest := n - 3*repeated - len("query"+"SELECT 1 id"+"key"+"id"+"index"+"orders"+"settings"+"abcd")
			return loadYAML(fmt.Sprintf("%ssettings: {a: &a %s, b: *a, c: *a, d: %s}", leastYAML, strings.Repeat("x", repeated), strings.Repeat("x", rest)))
		}, "more text than the limit of 1048576 bytes, counting each alias"},
		{1000, func(n int) error { return loadYAML(leastYAML + strings.Repeat(" ", n) + "# a") }, "is indented by 1001 columns"},
		{10_000, func(n int) error { return loadYAML(leastYAML + "settings: {" + series(n, "k%d: 1", ", ") + "}") }, "more names side by side"},
	} {
		require.NoError(t, c.read(c.limit), c.refusal)
		require.ErrorContains(t, c.read(c.limit+1), c.refusal)
	}
}
