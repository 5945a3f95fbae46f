package e2e

import (
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var (
	quotedWords  = regexp.MustCompile("`([^`]+)`")
	givenCommand = regexp.MustCompile("(?m)`trino2es ([^`]+)`|^(?:\\$ )?trino2es ([^#\n]*[^# \n])")
)

// entry is a row of the runbook's table of failures, or a section with commands, as its test goes through it.
type entry struct {
	*env
	trino, search *httpProxy
	// unseen are the messages that it quotes, and untyped the commands that it gives. A test uses up both.
	unseen, untyped map[string]bool
	// job is the file that JOB stands for.
	job string
}

// runbook returns each entry by its first cell or its heading.
func runbook(t *testing.T) map[string]*entry {
	text, err := os.ReadFile("../docs/guides/runbook.md")
	require.NoError(t, err)
	entries := map[string]*entry{}
	add := func(title, messages, commands string) {
		e := &entry{unseen: map[string]bool{}, untyped: map[string]bool{}}
		for _, quoted := range quotedWords.FindAllStringSubmatch(messages, -1) {
			e.unseen[quoted[1]] = true
		}
		for _, command := range givenCommand.FindAllStringSubmatch(commands, -1) {
			e.untyped[command[1]+command[2]] = true
		}
		entries[title] = e
	}
	for _, section := range strings.Split(string(text), "\n## ")[1:] {
		heading, body, _ := strings.Cut(section, "\n")
		if heading != "Failures" {
			if givenCommand.MatchString(body) {
				add(heading, "", body)
			}
			continue
		}
		for _, row := range regexp.MustCompile(`(?m)^\| (.*?) \|.*\|(.*)\|$`).FindAllStringSubmatch(body, -1)[1:] {
			add(row[1], row[1], row[2])
		}
	}
	return entries
}

// playRunbook goes through some entries in turn, each with a job and an index of its own.
func playRunbook(e *env, trino, search *httpProxy, cases map[string]func(*entry)) {
	entries := runbook(e.t)
	for i, title := range slices.Sorted(maps.Keys(cases)) {
		e.t.Run(strings.ReplaceAll(title, "`", ""), func(t *testing.T) {
			r := entries[title]
			require.NotNil(t, r, "the runbook has no such entry")
			r.env, r.trino, r.search = e.With(t), trino, search
			r.Name += "_" + string(rune('a'+i))
			r.Index = r.Name
			defer trino.Restore()
			defer search.Restore()
			cases[title](r)
			assert.NotContains(t, slices.Collect(maps.Values(r.unseen)), true, "messages that the fault did not give: %v", r.unseen)
			assert.NotContains(t, slices.Collect(maps.Values(r.untyped)), true, "commands that the test did not type: %v", r.untyped)
		})
	}
}

// Write saves the entry's job. A staged fault fails it at once.
func (r *entry) Write(query string, fields ...object) {
	r.job = r.Job(query, append([]object{plainIDs, oneAttempt}, fields...)...)
}

// Sees checks that some output has a message that the entry quotes.
func (r *entry) Sees(output, message string) {
	r.t.Helper()
	require.Contains(r.t, r.unseen, message, "the entry does not quote it")
	require.Contains(r.t, output, message)
	r.unseen[message] = false
}

// Fails runs the job, which must fail with a message that the entry quotes.
func (r *entry) Fails(message string, flags ...string) {
	r.t.Helper()
	r.Sees(r.Run(1, append([]string{"run", r.job}, flags...)...).Error, message)
}

// Begin starts a command that the entry gives. more takes the place of N, or else follows the command.
func (r *entry) Begin(command string, more ...string) *process {
	r.t.Helper()
	require.Contains(r.t, r.untyped, command, "the entry does not give it")
	r.untyped[command] = false
	var args []string
	for word := range strings.FieldsSeq(command) {
		switch word {
		case "NAME", "orders":
			args = append(args, r.Name)
		case "JOB", "JOB.yaml", "orders.yaml":
			args = append(args, r.job)
		case "N":
			args, more = append(args, more[0]), more[1:]
		default:
			args = append(args, strings.Trim(word, "'"))
		}
	}
	return r.Start(append(args, more...)...)
}

// Type runs a command that the entry gives to its end, and returns its output.
func (r *entry) Type(status int, command string, more ...string) string {
	r.t.Helper()
	return r.Begin(command, more...).Exits(status).Output()
}

// Resumes types the usual remedy, after which the index must equal a query.
func (r *entry) Resumes(query string, flags ...string) {
	r.t.Helper()
	r.Type(0, "resume NAME", flags...)
	r.RequireIndexEquals(query)
}

// Held starts a command, and returns once its run is about to write.
func (r *entry) Held(command string) (*process, *gate) {
	r.t.Helper()
	held := r.search.Hold(bulksAfter(0))
	p := r.Start(command, r.job, "--json")
	p.Await(held)
	return p, held
}

// Follows types resume while a run is held, and lets the run go on once the command follows it.
func (r *entry) Follows(held *gate) {
	r.t.Helper()
	p := r.Begin("resume NAME")
	r.Eventually("the command to follow the run", func() bool { return p.Exited() || strings.Contains(p.Stderr(), "as the workflow") })
	held.Release()
	p.Exits(0)
}
