package job

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// series joins so many copies of a format, each with its number.
func series(n int, format, separator string) string {
	items := make([]string, n)
	for i := range items {
		items[i] = fmt.Sprintf(format, i)
	}
	return strings.Join(items, separator)
}

// jobJSON is a valid job, with one of its fields replaced or added.
func jobJSON(field, value string) string {
	fields := map[string]string{"name": `"a"`, "query": `"SELECT 1"`, "key": `"a"`, "index": `"a"`}
	fields[field] = value
	var members []string
	for name, value := range fields {
		members = append(members, fmt.Sprintf("%q: %s", name, value))
	}
	return "{" + strings.Join(members, ", ") + "}"
}

func load(t *testing.T, name, text string) error {
	_, err := Load(saveFile(t, name, text))
	return err
}

func TestAFieldMayReachItsLimitButNotPassIt(t *testing.T) {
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
		{"settings", 50_000, repeated(`{"a": [%s1]}`, "1, ", 8), "has more values than the limit of 50000"},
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
			require.NoError(t, read(jobJSON(c.field, c.value(c.limit))), "%s in %s", c.refusal, way)
			require.ErrorContains(t, read(jobJSON(c.field, c.value(c.limit+1))), c.refusal, way)
		}
	}
}

func TestACountMayBeZeroButNotLess(t *testing.T) {
	for _, field := range strings.Fields("max_deletes max_rejected page_rows max_scans pages_at_once docs_per_second max_attempts") {
		_, err := FromJSON([]byte(jobJSON(field, "0")))
		require.NoError(t, err, field)
		_, err = FromJSON([]byte(jobJSON(field, "-1")))
		require.ErrorContains(t, err, field+": ")
		require.ErrorContains(t, err, "-1")
	}
}

func TestAFileMayReachEachLimitButNotPassIt(t *testing.T) {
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
		// The three colons of leastYAML are signs too.
		{120_000, func(n int) error { return loadYAML(leastYAML + "#" + strings.Repeat(",", n-3)) }, "has 120001 of the signs"},
		{1 << 20, func(n int) error {
			const repeated = 300_000
			rest := n - 3*repeated - len("query"+"SELECT 1 id"+"key"+"id"+"index"+"orders"+"settings"+"abcd")
			return loadYAML(fmt.Sprintf("%ssettings: {a: &a %s, b: *a, c: *a, d: %s}", leastYAML, strings.Repeat("x", repeated), strings.Repeat("x", rest)))
		}, "more text than the limit of 1048576 bytes, counting each alias"},
		{20_000, func(n int) error { return loadYAML(leastYAML + strings.Repeat(" # a\n", n)) }, "has 20001 comments"},
		{10_000, func(n int) error { return loadYAML(leastYAML + strings.Repeat(" ", 1000) + strings.Repeat("# ", n)) }, "has 10001 comments and is indented by up to 1000"},
	} {
		require.NoError(t, c.read(c.limit), c.refusal)
		require.ErrorContains(t, c.read(c.limit+1), c.refusal)
	}
}

// Each of these is small on disk, and would take seconds or gigabytes if it were read in the plain way.
func TestCostlyFilesAreRefusedCheaply(t *testing.T) {
	t.Chdir(t.TempDir())
	long := strings.Repeat("x", 400_000)
	merges := "settings:\n  a0: &a0 {x: 1}\n"
	for i := range 30 {
		merges += fmt.Sprintf("  a%d: &a%[1]d {<<: [*a%d, *a%[2]d, *a%[2]d]}\n", i+1, i)
	}
	saveFile(t, "open.sql", "SELECT "+strings.Repeat("/* ", 160_000))
	saveFile(t, "large.sql", "SELECT "+strings.Repeat(long, 10))
	for _, c := range []struct{ what, text, refusal string }{
		{"aliases of long text", "settings: {a: &a " + long + ", b: [" + strings.Repeat("*a, ", 20_000) + "]}", "more text than the limit of 1048576 bytes, counting each alias"},
		{"aliases of a long name", "settings: {a: &a " + long[:1000] + ", b: [" + strings.Repeat("{*a : 1}, ", 20_000) + "]}", "more text than the limit"},
		{"merges of merges", merges, "more values than the limit of 50000, counting each alias"},
		{"a long name over a list", "settings:\n  ? " + long + "\n  : [" + strings.Repeat("1,", 50_000) + "]", "j.yaml:2: has a name of 400000 bytes"},
		{"the same in JSON", `{"` + long + `": [` + strings.Repeat("1,", 50_000) + "1]}", "j.yaml:1: has a name of 400000 bytes"},
		{"a long path over a list", strings.Repeat(`{"`+long[:1000]+`":`, 60) + "[" + strings.Repeat("1,", 49_000) + "1]" + strings.Repeat("}", 60), "is not a field"},
		{"many names", series(70_000, "k%d: 1", "\n"), "more values than the limit of 50000"},
		{"one name many times", strings.Repeat("a: 1\n", 40_000), `j.yaml:2: this is not YAML: mapping key "a" already defined`},
		{"many key columns", "key: [" + series(40_000, "k%d", ",") + "]", "key: has 40000 entries"},
		{"a value in every byte", "{" + strings.Repeat("a,", 500_000) + "}", "the limit for YAML is 120000"},
		{"comments below deep lists", strings.Repeat("- ", 9000) + "a\n" + strings.Repeat("#\n\n #\n\n", 10_000) + "- b", "has 20000 comments and is indented"},
		{"a long tag", "%TAG !a! " + long + "\n---\n[" + strings.Repeat("!a!b 1,", 40_000) + "]", "j.yaml:1: has a %TAG directive"},
		{"a long schedule", leastYAML + "schedule: '" + strings.Repeat("*,", 100_000) + "* * * * *'", "schedule: is 200009 bytes long"},
		{"a long value in a message", leastYAML + "time_zone: " + long, "is not a time zone; write a name such as"},
		{"comments that never close", "query_file: open.sql", "open.sql:1: query: has a /* that is never closed"},
		{"a large query file", "query_file: large.sql", "large.sql is larger than the limit of 1048576 bytes"},
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		err := load(t, "j.yaml", c.text)
		runtime.ReadMemStats(&after)
		require.ErrorContains(t, err, c.refusal, c.what)
		require.Less(t, len(err.Error()), 2000, c.what)
		require.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(100<<20), c.what)
	}
}

func TestOnlyNamesThatPeopleTypeGetASuggestion(t *testing.T) {
	name := strings.Repeat("a", maxMisspeltBytes)
	require.Equal(t, ` (did you mean "schedule"?)`, Suggest("SHEDULES", []string{name, "schedule"}))
	require.Contains(t, Suggest(name, []string{name + "b"}), name+"b")
	require.Empty(t, Suggest(name+"a", []string{name + "b"}))
}
