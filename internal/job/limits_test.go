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

func TestACountMayBeZeroButNotLess(t *testing.T) {
	for _, field := range strings.Fields("max_deletes max_rejected page_rows max_scans pages_at_once docs_per_second max_attempts") {
		_, err := FromJSON([]byte(jobJSON(field, "0")))
		require.NoError(t, err, field)
		_, err = FromJSON([]byte(jobJSON(field, "-1")))
		require.ErrorContains(t, err, field+": ")
		require.ErrorContains(t, err, "-1")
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
		{"many names in one object", series(10_001, "k%d: 1", "\n"), "more names side by side than the limit of 10000"},
		{"one name many times", strings.Repeat("a: 1\n", 40_000), `j.yaml:2: this is not YAML: mapping key "a" already defined`},
		{"many key columns", "key: [" + series(40_000, "k%d", ",") + "]", "key: has 40000 entries"},
		{"comments below deep lists", strings.Repeat("- ", 9000) + "a\n" + strings.Repeat("#\n\n #\n\n", 100_000) + "- b", "j.yaml:1: is indented by 18000"},
		{"brackets that never close", "a: " + strings.Repeat("[", 500_000), "is nested deeper than the limit of 64 levels"},
		{"little but aliases", "a: &a {" + series(200, "k%d: 1", ",") + "}\nb: [" + strings.Repeat("*a, ", 200) + "]", "more than 99% of its values"},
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
